"""Torch extensions and C++ that build as they are, each beside a twin that does not."""

import pytest
from trees import assert_only_the_twin_is_fixed, fixed, plan

SETUP = (
    "from torch.utils.cpp_extension import BuildExtension, CppExtension\n"
    "CppExtension('a', ['a.cpp'], {})\n"
).format
OPTIONAL = (
    "cmake_minimum_required(VERSION 3.20)\nproject(a CXX)\nset(CMAKE_CXX_STANDARD 14)\n"
    "add_executable(tool tool.cpp)\nfind_package(Torch {})\nif(Torch_FOUND)\n"
    "  add_executable(a a.cpp)\n  target_link_libraries(a ${{TORCH_LIBRARIES}})\n{}endif()\n"
).format
WITH_A_TOOL = {"CMakeLists.txt": OPTIONAL("QUIET", ""), "tool.cpp": ""}
TORCH = "#include <torch/torch.h>\n"
DISPATCH = (
    "#include <ATen/Dispatch.h>\nc10::Scalar one;\n"
    'template <class T> void f(T x) {{ AT_DISPATCH_ALL_TYPES(x.type(), "f", [&] {{ {} }}); }}\n'
).format
CHECKED = {
    "CMakeLists.txt": "configure_file(${CMAKE_SOURCE_DIR}/settings.cmake ${OUT}/config.h)\n",
    "a.cpp": f'{TORCH}#include "config.h"\nvoid f() {{ CHECK_EQ(1, 1); }}\n',
}
TWO_HEADERS = {"a.cpp": '#include "a.h"\n', "include/a.h": "", "cpu/a.h": ""}
LABEL = '{}\n#define LABEL(s) ("format: "s)\nauto label = LABEL("a");\n'.format
GATED = (
    "import os\nimport torch\nfrom setuptools import setup\n"
    "from torch.utils.cpp_extension import CUDAExtension\n{}\n"
    "if torch.cuda.is_available():\n    modules = [CUDAExtension('a', ['a.cu'])]\n{}setup()\n"
).format
OWN_LIST = "os.environ.setdefault('TORCH_CUDA_ARCH_LIST', '8.6')"

# The project that works, and what makes it one that does not.
CASES = {
    "torch that CMake may not find": (
        WITH_A_TOOL | {"a.cpp": TORCH},
        {"CMakeLists.txt": OPTIONAL("REQUIRED", "")},
    ),
    "torch whose absence is no error": (
        WITH_A_TOOL | {"a.cpp": TORCH},
        {"CMakeLists.txt": OPTIONAL("", "else()\n  message(FATAL_ERROR missing)\n")},
    ),
    "headers that hold only macros": (
        {
            "setup.py": SETUP("extra_compile_args=['-std=c++14']"),
            "a.cpp": "#include <torch/version.h>\n",
        },
        {"a.cpp": "#include <c10/util/Half.h>\n"},
    ),
    "the stable interface": (
        {
            "setup.py": SETUP("extra_compile_args=['-std=c++17']"),
            "a.cpp": "#include <torch/csrc/stable/tensor.h>\n",
        },
        {"a.cpp": f"#include <torch/csrc/stable/tensor.h>\n{TORCH}"},
    ),
    "small headers in a CMake project": (
        {"CMakeLists.txt": OPTIONAL("REQUIRED", ""), "a.cpp": "#include <c10/macros/Export.h>\n"},
        {"a.cpp": TORCH},
    ),
    "a dispatch on what may be a Scalar": (
        {"a.cpp": DISPATCH("")},
        {"a.cpp": DISPATCH("x.dim();")},
    ),
    "a dispatch beside a Scalar": (
        {"a.cpp": DISPATCH("")},
        {"a.cpp": DISPATCH("").replace("c10::Scalar", "c10::ScalarType")},
    ),
    "a template that has the macro": (
        CHECKED | {"settings.cmake": "#define CHECK_EQ(a, b) assert(a == b)\n"},
        {"settings.cmake": "#cmakedefine01 STRICT\n"},
    ),
    "a template that cannot be read": (CHECKED, {"settings.cmake": ""}),
    "a folder that would hide another's header": (
        TWO_HEADERS | {"setup.py": SETUP("include_dirs=['include', join(here, 'cpu')]")},
        {"setup.py": SETUP("include_dirs=['include', 'cpu']")},
    ),
    "a flag that would hide another folder's header": (
        TWO_HEADERS | {"setup.py": SETUP("extra_compile_args=['-Iinclude', f'-I{here}/cpu']")},
        {"setup.py": SETUP("extra_compile_args=['-Iinclude']")},
    ),
    "a folder beside ninja's": (
        {"setup.py": SETUP("extra_compile_args=['-I../made']"), "a.cpp": ""},
        {"setup.py": SETUP("extra_compile_args=['-Imade']")},
    ),
    "a parameter that is also a suffix": (
        {"a.cu": LABEL("using namespace std::literals;")},
        {"a.cu": LABEL("")},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_only_the_twin_is_fixed(name):
    assert_only_the_twin_is_fixed(*CASES[name])


@pytest.mark.parametrize("name", [name for name in CASES if "folder" in name])
def test_a_missing_header_settles_the_need_for_a_folder(name):
    assert plan(
        CASES[name][0], log="a.cpp:1:10: fatal error: a.h: No such file or directory\n"
    ).diff


@pytest.mark.parametrize(
    ("setting", "otherwise", "gpu", "opens"),
    [
        (OWN_LIST, "", "", False),
        ("os.environ['TORCH_CUDA_ARCH_LIST'] = '8.6'", "", "", False),
        ("os.environ.update(TORCH_CUDA_ARCH_LIST='8.6')", "", "", False),
        (f"# {OWN_LIST}", "", "", True),
        ("", f"    {OWN_LIST}\n", "", True),
        (OWN_LIST, "else:\n    raise OSError\n", "", True),
        (OWN_LIST, "", "8.6", True),
    ],
)
def test_a_scripts_own_list_is_no_request_for_kernels(setting, otherwise, gpu, opens):
    after = fixed("setup.py", GATED(setting, otherwise), gpu=gpu)
    assert "FORCE_CUDA" in after
    assert ("getenv('TORCH_CUDA_ARCH_LIST')" in after) == opens


@pytest.mark.parametrize(
    ("element", "is_fixed"),
    [
        ("std::unique_ptr<Loud>", False),
        ("std::pair<int, Loud>", False),
        ("Holder", False),
        ("std::ofstream", False),
        ("std::pair<int, Loud*>", True),
        ("Node", True),
        ("std::string", True),
    ],
)
def test_an_array_keeps_the_order_of_its_destructors(element, is_fixed):
    text = (
        "#include <memory>\nstruct Loud { ~Loud(); };\nstruct Holder { Loud two[2]; };\n"
        "struct Node { Loud* owner; Node* next; bool flag; };\n"
        f"void f(int n) {{\n  {element} a[n];\n}}\n"
    )
    assert (fixed("a.cpp", text, os="windows") != text) == is_fixed


def test_mingw_keeps_its_own_unistd_header():
    text = "#include <unistd.h>\n"
    crossed = {"Makefile": "CROSS ?= x86_64-w64-mingw32-\na.exe:\n\t$(CROSS)g++ a.cpp\n"}
    assert fixed("a.cpp", text, crossed, os="windows") == text
    assert fixed("a.cpp", text, os="windows") == f"#ifndef _WIN32\n{text}#endif\n"
