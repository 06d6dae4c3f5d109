"""Shapes of the Windows faults beyond each rule's own example."""

import re

import pytest
from compilers import assert_builds, assert_fails
from trees import fixed, plan, write

import archfix
from archfix.builds.nvcc import FORWARD_COMMENT, split_windows

FORWARD = "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=>"
PROJECT = "cmake_minimum_required(VERSION 3.18)\nproject(a CXX CUDA)\n"
SCRIPT = (
    "from torch.utils.cpp_extension import CUDAExtension\n"
    "CUDAExtension('a', [], extra_compile_args={{'nvcc': [{}]}})\n"
)
TORCH = "#include <torch/extension.h>\n"


def flags(text):
    return f'set(CMAKE_CUDA_FLAGS "${{CMAKE_CUDA_FLAGS}} {text}")\n'


def options(text):
    return f"<CudaCompile>\n  <AdditionalOptions>{text}</AdditionalOptions>\n</CudaCompile>\n"


CMAKE = [
    (flags("/utf-8 /MP"), flags("-Xcompiler=/utf-8,/MP")),
    (flags("-Xcompiler=/EHsc /bigobj"), flags("-Xcompiler=/EHsc,/bigobj")),
    (
        'set(CMAKE_CUDA_FLAGS "-Xcompiler "/EHsc /bigobj"")\n',
        'set(CMAKE_CUDA_FLAGS "-Xcompiler=/EHsc,/bigobj")\n',
    ),
    (flags("-DX='a b'"), flags(r"-DX=\"a b\"")),
    (flags("-DX=1,2"), flags(r"-DX=\"1\\,2\"")),
    (flags("-I${CUDA_TOOLKIT_ROOT_DIR}/include"), flags(r"-I\"${CUDA_TOOLKIT_ROOT_DIR}/include\"")),
    (flags("-DA -DB -DA") + flags("-DB"), flags("-DA -DB")),
    (
        "if(X)\n  " + flags("-DA -O2") + "endif()\n" + flags("-DA"),
        "if(X)\n  " + flags("-O2") + "endif()\n" + flags("-DA"),
    ),
    (
        flags(r"-Xcompiler \"/wd1 /bigobj /wd1\" -Xcompiler /bigobj"),
        flags(r"-Xcompiler \"/wd1 /bigobj\""),
    ),
    (
        "list(APPEND CUDA_NVCC_FLAGS -Xcompiler /MD /bigobj)\n",
        "list(APPEND CUDA_NVCC_FLAGS -Xcompiler=/MD,/bigobj)\n",
    ),
    ("ADD_DEFINITIONS(/utf-8)\n", f"ADD_COMPILE_OPTIONS({FORWARD}/utf-8)\n"),
    (
        "set(W /MP)\nadd_compile_options(${W})\n",
        f"set(W {FORWARD}/MP)\nadd_compile_options(${{W}})\n",
    ),
    (
        "add_library(a k.cu)\ntarget_compile_options(a PRIVATE /EHsc)\n",
        f"add_library(a k.cu)\ntarget_compile_options(a PRIVATE {FORWARD}/EHsc)\n",
    ),
    (
        "add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:/MP>)\n",
        "add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=/MP>)\n",
    ),
    (
        'add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler /MP /EHsc>")\n',
        'add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=/MP,/EHsc>")\n',
    ),
]


@pytest.mark.parametrize(("old", "new"), CMAKE)
def test_cmake_flags(old, new):
    after = fixed("CMakeLists.txt", PROJECT + old, {"k.cu": ""}, os="windows")
    assert after.replace(f"{FORWARD_COMMENT}\n", "") == PROJECT + new
    assert fixed("CMakeLists.txt", PROJECT + old, {"k.cu": ""}) == PROJECT + old


@pytest.mark.parametrize(
    "text",
    [
        flags("-DX -UX -DX"),
        flags("-Xcompiler /MD -Xcompiler /MT -Xcompiler /MD"),
        flags("-DA") + 'set(CMAKE_CUDA_FLAGS "-DA")\n',
        "add_definitions(-DA /DB)\nadd_definitions(-DA)\n",
        "if(X)\n" + flags("-DA") + "endif()\nif(Z)\n" + flags("-DA") + "endif()\n",
        "if(X)\n" + flags("-DA=1") + "else()\n" + flags("-DA=2") + "endif()\n",
        flags(r"-Xcompiler \"/wd 4068 /wd 4244\" -ccbin /usr/bin/g++"),
        "file(GLOB HOST *.cc)\nadd_library(b ${HOST})\ntarget_compile_options(b PRIVATE /MP)\n",
        'add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:SHELL:-Xcompiler /MP>")\n',
        "add_compile_options($<${gnu}:-Wall -Wextra>)\n",
    ],
)
def test_cmake_look_alikes(text):
    assert plan({"CMakeLists.txt": PROJECT + text, "k.cu": ""}, os="windows").findings == []


def test_a_project_without_cuda_keeps_its_msvc_flags():
    lists = PROJECT.replace(" CUDA", "") + "add_compile_options(/utf-8)\n"
    assert plan({"CMakeLists.txt": lists}, os="windows").findings == []


def test_repeats_are_seen_across_included_files_and_two_values_are_reported():
    files = {
        "CMakeLists.txt": PROJECT + flags("-DA -DN=1") + "include(more.cmake)\n",
        "more.cmake": flags("-DA -DN=2"),
    }
    report = plan(files, os="windows")
    assert report.changes[0].after.decode() == flags("-DN=2")
    assert ["-DN=1" in finding.message for finding in report.remaining] == [True]


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (
            "Makefile",
            "F = /EHsc\nH = /MP\nk:\n\t$(NVCC) $(F) -Xcompiler $(H) k.cu\n",
            "F = -Xcompiler=/EHsc\nH = /MP\nk:\n\t$(NVCC) $(F) -Xcompiler $(H) k.cu\n",
        ),
        ("b.bat", "nvcc -Xcompiler /MD /EHsc -c k.cu\n", "nvcc -Xcompiler=/MD,/EHsc -c k.cu\n"),
        (
            "b.bat",
            "nvcc -IC:\\Program Files\\My SDK\\include k.cu\n",
            'nvcc -I"C:\\Program Files\\My SDK\\include" k.cu\n',
        ),
        (
            "b.bat",
            "nvcc -I%CUDA_PATH%\\include -DT=unsigned int k.cu\n",
            'nvcc -I"%CUDA_PATH%\\include" -DT="unsigned int" k.cu\n',
        ),
        (
            "b.bat",
            'nvcc -I"C:\\a b\\" -I"%~dp0" -c k.cu\n',
            'nvcc -I"C:\\a b" -I"%~dp0." -c k.cu\n',
        ),
        ("b.bat", 'nvcc -DX=\\"a b\\" k.cu\n', 'nvcc "-DX=\\"a b\\"" k.cu\n'),
        (
            "a.vcxproj",
            options("--use-local-env 2015 /bigobj"),
            options("--use-local-env -Xcompiler=/bigobj"),
        ),
        ("a.props", options('-I"$(ProjectDir)" -O2'), options('-I"$(ProjectDir)." -O2')),
        (
            "setup.py",
            SCRIPT.format("'-Xcompiler', '/MD', '/EHsc'"),
            SCRIPT.format("'-Xcompiler=/MD,/EHsc'"),
        ),
        ("setup.py", SCRIPT.format("'-O2', '/utf-8'"), SCRIPT.format("'-O2', '-Xcompiler=/utf-8'")),
        (
            "setup.py",
            SCRIPT.format("'-Xcompiler=\"/MD /EHsc\"'"),
            SCRIPT.format("'-Xcompiler=/MD,/EHsc'"),
        ),
        ("a.cpp", "#if A and not B\n#endif\n", "#if A && !B\n#endif\n"),
        ("a.cpp", "void f(int x __attribute__((unused)));\n", "void f([[maybe_unused]] int x);\n"),
        (
            "a.cu",
            "__device__ int f(int n) { return ceil(n / 2); }\n",
            "__device__ int f(int n) { return ceil(static_cast<double>(n / 2)); }\n",
        ),
        (
            "a.cpp",
            "void f(int n) {\n  int a[n];\n  g(a);\n}\n",
            (
                "#include <vector>\nvoid f(int n) {\n  std::vector<int> a_storage(n + 1);"
                "  // + 1: an empty one gives null\n"
                "  int* a = a_storage.data();\n  g(a);\n}\n"
            ),
        ),
    ],
)
def test_other_files(path, old, new):
    assert fixed(path, old, os="windows") == new


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.cpp", "void f(int n) {\n  p =\n      new Box[n];\n  return sizes[n];\n}\n"),
        ("a.cpp", "void f() {\n  constexpr auto v = name();\n  char text[v.size()];\n}\n"),
        ("a.cu", "template <typename T> __device__ int f(T x) { return floor(x); }\n"),
        ("a.cu", "__device__ int f(float x) { return floor(x); }\n"),
        (
            "a.cpp",
            TORCH + "double pi = M_PI;\nlong rows = t.size(0);\nauto p = t.data<long long>();\n",
        ),
        ("shader.h", "uint lane [[thread_index_in_simdgroup]];\n"),
        ("a.vcxproj", "<ClCompile><AdditionalOptions>/utf-8</AdditionalOptions></ClCompile>"),
    ],
)
def test_source_look_alikes(path, text):
    assert plan({path: text}, os="windows").findings == []


def test_long_is_followed_through_a_kernel_launch_into_another_file():
    files = {
        "a.cu": TORCH
        + (
            '#include "k.cuh"\nvoid f(at::Tensor t) {\n  long rows = t.size(0);\n'
            "  pick<<<1, 1>>>(t.data<long>(), rows);\n  long n = t.item<long>();\n}\n"
        ),
        "k.cuh": (
            "__global__ void pick(const long *index, long rows) {\n"
            "  const long *next = index + 1;\n  long i = index[0];\n}\n"
        ),
    }
    after = "".join(change.after.decode() for change in plan(files, os="windows").changes)
    assert re.findall(r"long \W*(\w+)", after) == ["rows", "rows"] and "<long>" not in after


def test_a_flow_that_cannot_be_followed_is_reported():
    report = plan(
        {"a.cpp": TORCH + "void f(at::Tensor t) { elsewhere(t.data_ptr<long>()); }\n"}, os="windows"
    )
    assert not report.changes and "elsewhere()" in report.findings[0].message


def test_bigobj_is_added_on_a_logs_evidence(tmp_path):
    lists = "cmake_minimum_required(VERSION 3.18)\nproject(a CXX)\nadd_library(a big.cpp)\n"
    write(tmp_path, {"CMakeLists.txt": lists, "big.cpp": "// NEEDS_MANY_SECTIONS\n"})
    write(tmp_path, {"build.log": assert_fails("cmake-standin", tmp_path)})
    windows = archfix.Options(os="windows")
    assert not archfix.apply(tmp_path, windows).changes
    assert archfix.apply(tmp_path, windows, log=tmp_path / "build.log").changes
    assert_builds("cmake-standin && cmake -B linux && cmake --build linux", tmp_path)


@pytest.mark.parametrize(
    ("line", "arguments"),
    [
        ("-DX=a b", ["-DX=a", "b"]),
        ('-DX="a b" ""', ["-DX=a b", ""]),
        ("'-DX=a b'", ["'-DX=a", "b'"]),
        (r"-DX=\"a b\"", ['-DX="a', 'b"']),
        ('"-DX="a b""', ["-DX=a", "b"]),
        (r'"-IC:\a b\" -c', ['-IC:\\a b" -c']),
        (r'"-IC:\a b\\" -c', ["-IC:\\a b\\", "-c"]),
    ],
)
def test_windows_command_line_splitting(line, arguments):
    assert list(split_windows(line)) == arguments


def test_an_integer_is_cast_for_ceil_on_any_cuda():
    kernel = "__device__ int f(int n) {{ return ceil({}); }}\n".format
    assert fixed("a.cu", kernel("n"), os="windows") == kernel("static_cast<double>(n)")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "void f(int a,\n  int b) __attribute__((noreturn));",
            "[[noreturn]] void f(int a,\n  int b);",
        ),
        ("void f(int a, int b __attribute__((unused)));", "void f(int a, [[maybe_unused]] int b);"),
        (
            "#define N 1\nint a __attribute__((unused));",
            "#define N 1\n[[maybe_unused]] int a;",
        ),
        ("#define DECLARE(a, b) static void __attribute__((unused)) a(b) {}", None),
        ("int a, *b __attribute__((unused)) = 0;", None),
        ("static void\nf() __attribute__((unused));", "[[maybe_unused]] static void\nf();"),
    ],
)
def test_an_attribute_moves_only_to_the_start_of_its_declaration(old, new, tmp_path):
    after = fixed("a.cpp", f"{old}\n", os="windows")
    assert after == f"{new or old}\n"
    assert_builds("g++ -Werror -fsyntax-only a.cpp", write(tmp_path, {"a.cpp": after}))


def test_an_alias_that_a_macro_may_paste_keeps_its_name():
    text = "#define VECTOR(T, name) struct name##2 { T x, y; };\nVECTOR(unsigned, uint)\n"
    assert fixed("a.cpp", text, os="windows").endswith("VECTOR(unsigned, uint)\n")


def test_a_template_parameter_is_a_constant_length():
    text = (
        "template <class T, unsigned Dim>\nvoid fill(T value) {\n"
        "  Grid< T , Dim , Pack< 2 > > *grid = new Grid< T , Dim , Pack< 2 > >();\n"
        "  int index[Dim];\n}\n"
    )
    assert not plan({"a.cpp": text}, os="windows").findings
