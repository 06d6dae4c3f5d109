"""Builds that work because a part is left out, each beside a twin that is broken and is fixed."""

import subprocess

import pytest
from compilers import environment
from trees import assert_only_the_twin_is_fixed, fixed, plan, write

HEAD = "cmake_minimum_required(VERSION 3.18)\nproject(a CXX)\n"
NVTX = HEAD + "find_library(NVTX nvToolsExt)\nset(LIBS ${{NVTX}})\n{}"
LINK = "target_link_libraries(a ${LIBS})\n"
FIND = HEAD + "find_path(FOLDER nvToolsExt.h{})\nadd_executable(a a.cpp)\n"
PROBE = "X := $(shell g++ $(CPPFLAGS) -E -include thrust/version.h /dev/null && echo yes)\n"
HOST_THRUST = "CPPFLAGS = -I$(CUDA_HOME)/include\n{}a: a.cpp\n\tg++ $(CPPFLAGS) a.cpp\n"
RUNTIME = (
    HEAD + "set(ROOT /usr/local/cuda-10.2)\ninclude_directories(${{ROOT}}/include)\n"
    "find_library(CUDART cudart PATHS ${{ROOT}}/lib64 NO_DEFAULT_PATH{})\n"
    "if(CUDART)\n  add_definitions(-DGPU)\nendif()\n"
)
ASKS_NVCC = (
    "CUDA=/usr/local/cuda-9.0\nif $CUDA/bin/nvcc --version; then\n"
    "  $CUDA/bin/nvcc -DGPU a.cu\nelse\n  {}\nfi\n"
)
TWO_TARGETS = {
    "Makefile": "STD = -std=c++11\ncpu: a.cpp\n\tg++ $(STD) a.cpp\ngpu: k.cu\n\tnvcc $(STD) k.cu\n",
    "k.cu": "#include <thrust/sort.h>\n",
}
STEPPED = "int main() {{ bool other = false; {} seen = 0; seen++; }}\n"
SIZE = "template <class C> int {}(const C& c) {{ return c.size(); }}\n"
ASKS_IN_PYTHON = 'import subprocess\nif subprocess.call(["nvcc", "-arch=sm_30", "a.cu"]):\n    {}\n'
SUM = "{}#define SUM(r, x) r.Reduce(x, cub::Sum())\n"
EXTENSION = "from torch.utils.cpp_extension import BuildExtension, CppExtension, CUDAExtension\n"
STANDARD = EXTENSION + "CppExtension('a', ['a.cpp'], extra_compile_args=['-std=c++17'])\n"
FOLDER = EXTENSION + "CppExtension('a', ['a.cpp'], include_dirs=['include'])\n"
EITHER = '#ifdef A || B\n#include "fake.h"\n#endif\nint main() {{ return {}(0); }}\n'
GATED = {
    "setup.py": f"import setuptools, torch\n{EXTENSION}if torch.cuda.is_available():\n"
    "    made = CUDAExtension('a', ['k.cu'])\nelse:\n    made = CppExtension('a', [])\n"
    "setup(ext_modules=[made])\n",
    "k.cu": "texture<float, 1> t;\n__global__ void k(float* p) { *p = tex1Dfetch(t, 0); }\n",
}
LINUX = {
    "a library that is tested under another name": (
        {"CMakeLists.txt": NVTX.format(f"if(LIBS)\n  {LINK}endif()\n")},
        {"CMakeLists.txt": NVTX.format(LINK)},
    ),
    "a search that knows the header's new folder": (
        {
            "CMakeLists.txt": FIND.format(" PATH_SUFFIXES nvtx3"),
            "a.cpp": "#include <nvToolsExt.h>\n",
        },
        {"CMakeLists.txt": FIND.format("")},
    ),
    "Thrust after a probe": (
        {"Makefile": HOST_THRUST.format(PROBE), "a.cpp": "#include <thrust/sort.h>\n"},
        {"Makefile": HOST_THRUST.format("")},
    ),
    "a runtime that need not be found": (
        {"CMakeLists.txt": RUNTIME.format("")},
        {"CMakeLists.txt": RUNTIME.format(" REQUIRED")},
    ),
    "an nvcc that need not answer": (
        {"build.sh": ASKS_NVCC.format("g++ a.cpp")},
        {"build.sh": ASKS_NVCC.format("exit 1")},
    ),
    "a bool that is counted up": (
        TWO_TARGETS | {"a.cpp": STEPPED.format("bool")},
        {"a.cpp": STEPPED.format("int")},
    ),
    "a template that an argument brings from std": (
        TWO_TARGETS | {"a.cpp": SIZE.format("size")},
        {"a.cpp": SIZE.format("apply")},
    ),
    "an architecture that Python only asks about": (
        {"build.py": ASKS_IN_PYTHON.format("flags.append('-DNEW')")},
        {"build.py": ASKS_IN_PYTHON.format("raise SystemExit")},
    ),
    "a macro for CUB in a file without it": (
        {"a.cu": SUM.format("")},
        {"a.cu": SUM.format("#include <cub/cub.cuh>\n") + "void f() { SUM(r, 1); }\n"},
    ),
    "only DLPack of torch": (
        {"setup.py": STANDARD, "a.cpp": "#include <ATen/dlpack.h>\n"},
        {"a.cpp": "#include <ATen/ATen.h>\n"},
    ),
    "a copy of what torch brings": (
        {
            "setup.py": FOLDER,
            "a.cpp": "#include <pybind11/stl.h>\n",
            "include/pybind11/stl.h": "",
            "include/own.h": "",
        },
        {"a.cpp": "#include <own.h>\n"},
    ),
    "a header that only overrides the C library": (
        {"a.c": EITHER.format("clock_gettime"), "fake.h": "#define clock_gettime(a) 0\n"},
        {"a.c": EITHER.format("FAKE_CLOCK"), "fake.h": "#define FAKE_CLOCK(a) 0\n"},
    ),
    "kernels that would not compile": (GATED, {"k.cu": "", "examples/demo.cu": GATED["k.cu"]}),
}
EXPORTED = "{}\nExported int __attribute__((deprecated)) f() {{ return 1; }}\n"
APPENDED = 'string(APPEND CMAKE_CUDA_FLAGS " {}")\n'
FINITE = "-Xcompiler=-fno-finite-math-only"
WINDOWS = {
    "a flag that undoes another": (
        {
            "CMakeLists.txt": HEAD
            + APPENDED.format(FINITE)
            + APPENDED.format(f"-Xcompiler=-ffast-math {FINITE}")
        },
        {"CMakeLists.txt": HEAD + APPENDED.format(FINITE) * 2},
    ),
    "linkage in a macro of mixed case": (
        {"a.cpp": EXPORTED.format('#define Exported extern "C"')},
        {"a.cpp": EXPORTED.format("").replace("Exported", "static")},
    ),
}


@pytest.mark.parametrize("name", [*LINUX, *WINDOWS])
def test_only_the_twin_is_fixed(name):
    assert_only_the_twin_is_fixed(
        *(LINUX | WINDOWS)[name], os="windows" if name in WINDOWS else "linux"
    )


def test_the_kernels_of_a_folder_with_a_longer_name_do_not_count():
    files = {"ops/setup.py": GATED["setup.py"], "ops/k.cu": "", "ops2/k.cu": GATED["k.cu"]}
    assert b"FORCE_CUDA" in plan(files).diff


def test_a_request_for_the_gpu_opens_the_way_to_any_kernels():
    assert b"FORCE_CUDA" in plan(GATED, gpu="8.6").diff
    assert b"FORCE_CUDA" in plan(GATED, unsafe=True).diff


@pytest.mark.parametrize(
    ("body", "is_added"),
    [
        ("*p = __reduce_add_sync(~0u, 1);", False),
        ('asm("cp.async.wait_all;");', False),
        ('\n#if __CUDA_ARCH__ >= 800\nasm("cp.async.wait_all;");\n#endif\n', True),
        ("options.tf32 = false;", True),
        ("/* As __reduce_add_sync does. */", True),
    ],
)
def test_an_older_card_is_added_only_where_it_has_the_instructions(body, is_added):
    makefile = "a: a.cu\n\tnvcc -gencode arch=compute_80,code=sm_80 a.cu\n"
    kernel = {"a.cu": f"__global__ void k(int* p) {{ {body} }}\n"}
    assert ("sm_75" in fixed("Makefile", makefile, kernel, gpu="7.5")) == is_added


def test_a_check_of_a_struct_keeps_the_standard_that_it_had():
    text = "cmake_minimum_required(VERSION 3.1)\nset(CMAKE_C_STANDARD 99)\n"
    text += 'check_struct_has_member("struct stat" st_mtim sys/stat.h HAS_IT)\n'
    assert "3.1...3.5" in fixed("CMakeLists.txt", text)


@pytest.mark.parametrize("given", [[], ["STD=-std=c++20"]])
def test_nvcc_follows_a_standard_that_the_user_may_set(tmp_path, given):
    makefile = "STD ?= -std=c++14\na:\n\tnvcc -Xcompiler $(STD) a.cu\n"
    write(tmp_path, {"Makefile": fixed("Makefile", makefile)})
    command = subprocess.check_output(["make", "-n", *given], cwd=tmp_path, env=environment())
    flag = b"-std=c++20" if given else b"-std=c++14"
    assert command.split()[1:4] == [flag, b"-Xcompiler", flag]
