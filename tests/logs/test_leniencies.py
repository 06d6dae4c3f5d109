"""What older tools let through. Each log is a real tool's, and each cure is the one advised."""

import io

import pytest
from compilers import assert_builds, assert_fails
from trees import write

import archfix

START = "cmake_minimum_required(VERSION 2.8...3.10)\nproject(a C)\n"
LIBRARY = "add_library(a a.c)\n"
LAMBDA = """\
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
int sum(int* x) {{
  auto add = [] __device__ (int a, int b) {} {{ return a + b; }};
  return thrust::reduce(thrust::device, x, x + 2, 0, add);
}}
""".format


def first_cause(log):
    return archfix.diagnose(io.BytesIO(log.encode())).causes[0]


@pytest.mark.parametrize(
    ("lists", "said"),
    [
        (LIBRARY + "target_link_libraries(a m)\ntarget_link_libraries(a PUBLIC dl)", "without"),
        ("enable_testing()\nadd_library(test a.c)", "called test"),
        (LIBRARY + "target_link_libraries(a a)", "a links to itself"),
        (LIBRARY + "add_dependencies(a docs)", "names docs"),
        (LIBRARY + 'target_link_libraries(a "-lm ")', "a space"),
    ],
)
def test_cmake_policies_that_have_no_old_behaviour(lists, said, tmp_path):
    write(tmp_path, {"CMakeLists.txt": f"{START}{lists}\n", "a.c": ""})
    cause = first_cause(assert_fails("cmake -B out", tmp_path))
    assert cause.rule == "cmake-old-behaviour" and said in cause.message


@pytest.mark.parametrize(
    ("rule", "flags", "broken", "cured"),
    [
        ("device-lambda-result", "--extended-lambda -Ofc=max", LAMBDA(""), LAMBDA("-> int")),
        (
            "now-built-in",
            "",
            "#include <cuda_fp16.h>\n__device__ __half atomicAdd(__half*, __half) { return 0; }\n",
            "#include <cuda_fp16.h>\n",
        ),
        (
            "now-built-in",
            "",
            "#if __CUDACC_VER__ > 0\n#endif\n",
            "#if __CUDACC_VER_MAJOR__\n#endif\n",
        ),
    ],
)
@pytest.mark.long
def test_kernels(rule, flags, broken, cured, tmp_path):
    command = f"nvcc {flags} -c k.cu"
    assert first_cause(assert_fails(command, write(tmp_path, {"k.cu": broken}))).rule == rule
    assert_builds(command, write(tmp_path, {"k.cu": cured}))


@pytest.mark.parametrize(
    ("command", "text", "wrong", "right", "said"),
    [
        ("nvcc {} -c k.cu", "", "-Ofast", "-Xcompiler=-Ofast", "-Ofast"),
        *(
            (command, text, "-std=c++11", "-std=c++14", "C++14")
            for command in ("nvcc {} -c k.cu", "g++ {} -x c++ -c k.cu")
            for text in ("constexpr void f() {}\n", "constexpr int f(int x) { x++; return x; }\n")
        ),
    ],
)
def test_a_wrong_flag(command, text, wrong, right, said, tmp_path):
    log = assert_fails(command.format(wrong), write(tmp_path, {"k.cu": text}))
    assert said in first_cause(log).message
    assert_builds(command.format(right), tmp_path)


def test_a_warning_made_an_error(tmp_path):
    write(tmp_path, {"a.c": "void f(void) { int unused; }\n"})
    command = "gcc -Wall -Werror -c a.c"
    assert "-Wno-error=unused-variable" in first_cause(assert_fails(command, tmp_path)).remedy
    assert_builds(f"{command} -Wno-error=unused-variable", tmp_path)


def test_an_exact_cuda_version(tmp_path):
    lists = START + "find_package(CUDA 9.0 EXACT REQUIRED)\n"
    log = assert_fails(
        "cmake -B out -DCUDA_CUDART_LIBRARY=$CUDART", write(tmp_path, {"CMakeLists.txt": lists})
    )
    assert first_cause(log).rule == "cuda-version-pinned"


def test_a_toolchain_is_not_read_from_what_is_missing_or_deleted():
    log = (
        "rm -f *.o a.exe\n"
        "a.h:9:10: fatal error: /usr/local/cuda-10.1/include/cuda.h: No such file or directory\n"
        '    9 | #include "/usr/local/cuda-10.1/include/cuda.h"\n      |          ^~~~~~~~\n'
    )
    diagnosis = archfix.diagnose(io.BytesIO(log.encode()))
    assert diagnosis.toolchain == {"os": "linux"}
    assert [cause.rule for cause in diagnosis.causes] == ["pinned-include"]
