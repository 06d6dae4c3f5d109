"""Builds that have an answer of their own, each beside a twin that has none and is fixed."""

import pytest
from trees import assert_only_the_twin_is_fixed

HEAD = "cmake_minimum_required(VERSION 3.18)\nproject(a CXX CUDA)\n"
THRUST = "#include <thrust/sort.h>\n"
PROBE = {"probe.cpp": "#include <nvToolsExt.h>\n"}
TRIED = f"{HEAD}try_compile(HAS_IT b ${{CMAKE_SOURCE_DIR}}/probe.cpp)\n"
OPTIONAL_GPU = {
    "CMakeLists.txt": f"{HEAD}set(CMAKE_CXX_STANDARD 11)\nadd_executable(a a.cpp)\n"
    "if(WITH_GPU)\n  target_sources(a PRIVATE gpu.cu)\nendif()\n",
    "gpu.cu": THRUST,
}
TWO_GOALS = "F = -std=c++14\nall: a\na: a.cu\n\tnvcc $(F) $<\nb: b.cu\n\tnvcc $(F) $<\n"
PINNED = "DIR = /usr/local/cuda-10.2\nifneq ($(wildcard $(DIR)/lib64),)\n{}\nendif\n"
PINNED += "a:\n\t$(DIR)/bin/nvcc $(F) a.cu\n"
CANDIDATES = "ALL = sm_35 sm_80\nf = {}\n"
CANDIDATES += "ARCH = $(foreach a,$(ALL),$(call f,$(a)))\na:\n\tnvcc -arch=$(ARCH) a.cu\n"
MAXIMUM = "struct Max {};\nCUB_NAMESPACE_END\nauto larger = cub::Max();\n"
REPEATED = "add_definitions(-DA)\nset(CMAKE_CUDA_FLAGS -DA{})\n"
ARRAY = "using namespace std;\n{}\nvoid f(int n) {{\n  int a[n];\n  a[0] = 1;\n}}\n"

# The project that works, and what makes it one that does not.
LINUX = {
    "a probe of CMake's": (
        {"CMakeLists.txt": TRIED, **PROBE},
        {"CMakeLists.txt": f"{TRIED}if(NOT HAS_IT)\n  message(FATAL_ERROR no)\nendif()\n"},
    ),
    "a probe that is no source": (
        {"CMakeLists.txt": TRIED, **PROBE},
        {"CMakeLists.txt": f"{TRIED}add_executable(a probe.cpp)\n"},
    ),
    "a probe of Make's": (
        {"Makefile": "OLD := $(shell g++ -fsyntax-only probe.cpp && echo 1)\n", **PROBE},
        {"Makefile": "lint:\n\tg++ -fsyntax-only probe.cpp\n"},
    ),
    "a probe of a script's": (
        {"setup.sh": "if g++ probe.cpp -o /dev/null; then\n  OLD=1\nfi\n", **PROBE},
        {"setup.sh": "if g++ probe.cpp -o a; then\n  echo built\nfi\n"},
    ),
    "exception specifications beside an optional unit": (
        {**OPTIONAL_GPU, "a.cpp": "void f() throw(Error) {}\n"},
        {"a.cpp": "void f() { if (bad) throw(error); }\n"},
    ),
    "its own byte beside a goal that must be named": (
        {
            "Makefile": TWO_GOALS,
            "a.cu": "using namespace std;\ntypedef unsigned char byte;\n",
            "b.cu": THRUST,
        },
        {"Makefile": TWO_GOALS.replace("all: a", "all: a b")},
    ),
    "a toolkit whose absence chooses the CPU": (
        {"Makefile": PINNED.format("F = -DUSE_GPU")},
        {"Makefile": PINNED.format("F = -L$(DIR)/lib64")},
    ),
    "a toolkit that is not required": (
        {"Makefile": PINNED.format("F = -DUSE_GPU")},
        {"Makefile": PINNED.format("F = -DUSE_GPU\nelse\n$(error no CUDA)")},
    ),
    "a folder that is added from beside it": (
        {
            "cmake/CMakeLists.txt": f"{HEAD}add_subdirectory(../lib lib)\n",
            "lib/CMakeLists.txt": "project(lib C)\ninclude_directories(.)\n",
        },
        {"cmake/CMakeLists.txt": HEAD},
    ),
    "Thrust if it is found": (
        {
            "Makefile": "a:\n\tg++ -I$(CUDA_HOME)/include a.cpp\n",
            "a.cpp": f"#if __has_include(<thrust/sort.h>)\n{THRUST}#endif\n",
        },
        {"a.cpp": THRUST},
    ),
    "its own target for NVTX": (
        {
            "CMakeLists.txt": f"{HEAD}include(own)\ntarget_link_libraries(a CUDA::nvToolsExt)\n",
            "own.cmake": "add_library(CUDA::nvToolsExt INTERFACE IMPORTED)\n",
        },
        {"own.cmake": ""},
    ),
    "architectures that Make tries": (
        {"Makefile": CANDIDATES.format("$(shell nvcc -arch=$(1) --dryrun a.cu && echo $(1))")},
        {"Makefile": CANDIDATES.format("$(1)")},
    ),
    "a name that it adds to CUB": (
        {"a.cu": f"CUB_NAMESPACE_BEGIN\n{MAXIMUM}"},
        {"a.cu": "struct Max {};\nauto larger = cub::Max();\n"},
    ),
}
WINDOWS = {
    "a flag in the cache": (
        {
            "CMakeLists.txt": f"{HEAD}add_subdirectory(b)\n",
            "b/CMakeLists.txt": REPEATED.format(' CACHE STRING "" FORCE'),
        },
        {"b/CMakeLists.txt": REPEATED.format("")},
    ),
    "a second macro after a comma": (
        {"Makefile": "a:\n\tnvcc a.cu -DT=double,fused\n", "a.cu": "#ifdef fused\n#endif\n"},
        {"a.cu": ""},
    ),
    "a template that <vector> has too": (
        {"a.cpp": ARRAY.format("template <class T> void swap(T& a, T& b) {}")},
        {"a.cpp": ARRAY.format("void swap(int& a, int& b) {}")},
    ),
}


@pytest.mark.parametrize("name", [*LINUX, *WINDOWS])
def test_only_the_twin_is_fixed(name):
    assert_only_the_twin_is_fixed(
        *(LINUX | WINDOWS)[name], os="windows" if name in WINDOWS else "linux"
    )
