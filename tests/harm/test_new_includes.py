"""Code that a new `#include` would break, and where such a line may go."""

import pytest
from compilers import assert_builds, assert_fails
from snippets import SURROUNDINGS, THRUST
from trees import Pair, fixed, plan, write

SUM = "{}#define SUM(r, x) r.Reduce(x, cub::Sum())\n"
EITHER = '#ifdef A || B\n#include "fake.h"\n#endif\nint main() {{ return {}(0); }}\n'
SORTS = "#include <thrust/pair.h>\n#define SORT(p) thrust::sort(p, p)\n"
TWO_BUILDS = {
    "gpu.h": "#ifdef WITH_CUDA\n#include <cub/thread/thread_operators.cuh>\n"
    "#define ON_GPU(...) __VA_ARGS__\n#else\n#define ON_GPU(...)\n#endif\n",
    "sum.cu": '#include <cstdio>\n#include "gpu.h"\n'
    'int main() { int n = 0; ON_GPU(n = cub::Sum()(1, 2)); std::printf("sum %d", n); }\n',
}
NEEDS_A_CLASS = '#ifdef WITH_CUDA\n#include "pipe.h"\n#endif\n#include "b.h"\nvoid f(Pipe* p);\n'

PAIRS = {
    **{
        f"a call that C makes without a prototype, unlike {reason}": Pair(
            {
                "a.c": '#ifdef MSDOS || unix\n#include "pad.h"\n#endif\n'
                "int f(void) { return pad_width(5, 8); }\n",
                "pad.h": "int pad_width(int length);\n",
            },
            changes,
            gcc="12",
        )
        for reason, changes in {
            "one of an inline function": {"pad.h": "static int pad_width(int a, int b) {}\n"},
            "one in a strict build": {"Makefile": "a: a.c\n\tgcc -Werror=implicit a.c\n"},
        }.items()
    },
    "a name that only a dropped assertion uses": Pair(
        {
            "Makefile": "a:\n\tnvcc -DNDEBUG a.cu\n",
            "a.cu": (
                "#include <thrust/pair.h>\nvoid f(int* a) {\n"
                "  assert(thrust::is_sorted(a, a));\n}\n"
            ),
        },
        {"Makefile": "a:\n\tnvcc a.cu\n"},
    ),
    "declarations that cffi reads": Pair(
        {"cdef.c": "uint32_t size(void);\n"},
        {"cdef.c": "#include <stdio.h>\nuint32_t size(void);\n"},
    ),
    "a limit in a branch for NVRTC": Pair(
        {
            "a.h": "#ifdef __CUDACC_RTC__\nfloat most = FLT_MAX;\n#endif\n",
            "a.cu": '#include "a.h"\n',
        },
        {"a.h": "float most = FLT_MAX;\n"},
    ),
    "a header that the build forces": Pair(
        {
            "a.cpp": "#include <vector>\nuint32_t n;\n",
            "Makefile": "a:\n\tg++ -include stdint.h a.cpp\n",
        },
        {"Makefile": "-include a.d\na:\n\tg++ a.cpp\n"},
    ),
    "a macro that wraps NVTX": Pair(
        {"a.cu": f"#define nvtxRangeAround(x) x\n{THRUST}"},
        {"a.cu": f"#define nvtxMarkA(x)\n{THRUST}"},
    ),
    "a macro for CUB in a file without it": Pair(
        {"a.cu": SUM.format("")},
        {"a.cu": SUM.format("#include <cub/cub.cuh>\n") + "void f() { SUM(r, 1); }\n"},
    ),
    "a header that only overrides the C library": Pair(
        {"a.c": EITHER.format("clock_gettime"), "fake.h": "#define clock_gettime(a) 0\n"},
        {"a.c": EITHER.format("FAKE_CLOCK"), "fake.h": "#define FAKE_CLOCK(a) 0\n"},
    ),
    "a kernel that is embedded for NVRTC": Pair(
        {"Makefile": "k.h: k.cu\n\txxd -i k.cu > k.h\n", "a.cpp": "int r = nvrtcCreateProgram();\n"}
        | {"k.cu": "__device__ float most = FLT_MAX;\n"},
        {"Makefile": "k.o: k.cu\n\tnvcc -c k.cu\n"},
    ),
    "a macro that is never used": Pair(
        {"a.cu": SORTS}, {"a.cu": SORTS + "void f() { SORT(p); }\n"}
    ),
}
LOOK_ALIKES = {
    "an overload behind #ifdef": {
        "a.cpp": '#ifdef A || B\n#include "fast.h"\n#endif\ndouble x = sqrt(2);\n',
        "fast.h": "float sqrt(int);\n",
    },
}


@pytest.mark.parametrize("name", PAIRS)
def test_only_the_twin_is_fixed(name):
    PAIRS[name].check()


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_a_look_alike_gets_no_edit(name):
    assert not plan(LOOK_ALIKES[name]).changes


def test_a_build_without_cub_gains_no_thrust(tmp_path):
    text = "#include <cuda_runtime.h>\n#ifdef USE_CUB\n#include <cub/cub.cuh>\n#endif\n"
    text += "void f() {\n#ifdef USE_CUB\n  cub::CountingInputIterator<int> it(0);\n#endif\n}\n"
    write(tmp_path, {"a.cu": fixed("a.cu", text)})
    assert_builds("nvcc -std=c++14 -c a.cu && nvcc -DUSE_CUB -c a.cu", tmp_path)


def test_a_cpu_build_gains_no_header_of_the_toolkit(tmp_path):
    on_gpu, on_cpu = "nvcc -DWITH_CUDA sum.cu && ./a.out", "g++ -x c++ sum.cu && ./a.out"
    assert_fails(on_gpu, write(tmp_path, TWO_BUILDS))
    write(tmp_path, {change.path: change.after for change in plan(TWO_BUILDS).changes})
    assert "sum 3" in assert_builds(on_gpu, tmp_path)
    assert "cuda" not in assert_builds("g++ -x c++ -MM -MG sum.cu", tmp_path).lower()
    assert "sum 0" in assert_builds(on_cpu, tmp_path)


def test_a_switch_for_debugging_gets_no_header():
    files = TWO_BUILDS | {"gpu.h": TWO_BUILDS["gpu.h"].replace("WITH_CUDA", "GPU_DEBUG")}
    assert [change.path for change in plan(files).changes] == ["sum.cu"]


def test_a_file_that_always_has_cub_gets_the_header_itself():
    files = TWO_BUILDS | {"sum.cu": "#include <cub/cub.cuh>\n" + TWO_BUILDS["sum.cu"]}
    assert [change.path for change in plan(files).changes] == ["sum.cu"]


def test_a_new_header_follows_the_switch_of_cub():
    start = "#include <thrust/pair.h>\n#if HAS_SCANS()\n#include <cub/cub.cuh>\n"
    result = fixed("a.cu", f"{start}cub::Sum sum;\n#endif\n")
    assert result.startswith(f"{start}#include <cuda/std/functional>\n")


def test_a_class_that_is_declared_ahead_needs_no_header():
    files = {"a.cu": NEEDS_A_CLASS, "pipe.h": "class Pipe { int n; };\n"}
    assert plan(files | {"b.h": ""}, os="windows").findings
    assert not plan(files | {"b.h": "class Pipe;\n"}, os="windows").findings


@pytest.mark.parametrize("guard", ["#if defined(__HIP__)\n#else\n{}#endif\n", "{}"])
def test_a_build_for_amd_gains_no_header_of_nvidias(guard, tmp_path):
    text = "#include <utility>\n" + guard.format('#include "cub/cub.cuh"\n')
    text += "int f() {\n#ifdef __HIP__\n  return 0;\n#else\n  return cub::Sum()(1, 2);\n#endif\n}\n"
    write(tmp_path, {"a.cu": fixed("a.cu", text)})
    listing = "g++ -x c++ -M -MG a.cu"
    assert "cuda/std/functional" in assert_builds(listing, tmp_path)
    assert "cuda/std/functional" not in assert_builds(f"{listing} -D__HIP__", tmp_path)


def test_a_namespace_that_a_guarded_header_only_adds_to_is_no_reason_to_include_it():
    text = '#include <vector>\n#ifdef WITH_CUDA\n#include "gpu.h"\n#endif\nstd::vector<int> v;\n'
    header = {"gpu.h": "namespace std { template <> struct hash<int2> {}; }\n"}
    assert fixed("a.cpp", text, header, os="windows") == text


@pytest.mark.parametrize(
    "text",
    [
        "#ifdef A && B\n#include <cstddef>\n#endif\n#ifdef A\nstd::size_t n;\n#endif",
        "#ifdef _WIN32 || __linux__\n#include <windows.h>\n#endif\nint main() {}",
        '#ifdef A || B\n#include "fast.h"\n#else\n#include "slow.h"\n#endif\nint x = WHICH;',
    ],
)
def test_plain_apply_leaves_it(text):
    assert fixed("a.cu", f"{text}\n", SURROUNDINGS) == f"{text}\n"


@pytest.mark.parametrize(
    ("path", "text", "other"),
    [
        ("a.h", "#define SORT(v) thrust::sort(v.begin(), v.end())", '#include "a.h"'),
        ("a.cu", "__device__ float x = FLT_MAX;", 'void f() { nvrtcCreateProgram(read("a.cu")); }'),
        ("a.cpp", "#ifdef A || B\n#include <mpi.h>\n#endif\nint rank = config.mpi_rank;", ""),
    ],
)
def test_code_that_may_not_be_broken_stays(path, text, other):
    assert fixed(path, f"{text}\n", {"b.cpp": other}) == f"{text}\n"


def test_a_build_for_hip_gains_no_cuda_header():
    text = (
        "#if MY_HIP\n#include <hipcub/hipcub.hpp>\n#else\n#include <cub/cub.cuh>\n#endif\n"
        "#if MY_HIP\n#define SUM hipcub::Sum()\n#else\n#define SUM cub::Sum()\n#endif\n"
    )
    assert "#else\n#include <cub/cub.cuh>\n#include <cuda/std/functional>\n" in fixed("a.cuh", text)


def test_the_standard_of_1998_gets_the_header_of_c():
    makefile = {"Makefile": "a:\n\tg++ -std=c++98 a.cpp\n"}
    assert "<stdint.h>" in fixed("a.cpp", "#include <vector>\nuint32_t n;\n", makefile)


def test_a_header_under_a_switch_does_not_serve_its_includer():
    text = '#ifdef DUMP\n#include "dump.cuh"\n#endif\nfloat most = FLT_MAX;\n'
    report = plan({"a.cu": text, "dump.cuh": "float top = FLT_MAX;\n"})
    assert [change.path for change in report.changes] == ["a.cu", "dump.cuh"]
