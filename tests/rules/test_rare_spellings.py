"""Faults that are written in an unusual way get the usual fix."""

import pytest
from trees import fixed, plan

CALL = "void f() { cudaThreadSynchronize(); }\n"
OPTION = """\
cmake_minimum_required(VERSION 3.18)
project(p CUDA)
option(WANT_SM86 "" OFF)
if(WANT_SM86)
  string(APPEND CMAKE_CUDA_FLAGS " -gencode=arch=compute_60,code=sm_86")
endif()
"""


@pytest.mark.parametrize(
    ("path", "text", "gone"),
    [
        ("a.cu", f"#define LEVEL 010\n#if LEVEL == 8 && 0x10 == 020\n{CALL}#endif\n", "Thread"),
        ("a.cu", f"char quote = u8'\"'; {CALL}", "Thread"),
        (
            "a.cu",
            f"#ifdef __INTELLISENSE__\nvoid cudaThreadSynchronize();\n#endif\n{CALL}",
            "{ cudaT",
        ),
        ("CMakeLists.txt", "cmake_minimum_required(FATAL_ERROR VERSION 2.8)\n", "2.8)"),
        ("CMakeLists.txt", OPTION, "compute_60"),
        ("Makefile", "F = -arch=sm_35\nk.o:\n\tnvcc $(F) k.cu\n", "35"),
        (
            "Makefile",
            "F = -arch=sm_35\nall: k.o\ng: F = -G -arch=sm_35\nk.o:\n\tnvcc $(F) k.cu\n",
            "35",
        ),
        (
            "Makefile",
            "k:\n\tnvcc -arch=compute_30 -code=sm_30 -code=sm_35 -code=sm_80 k.cu\n",
            "_3",
        ),
    ],
)
def test_the_fault_is_gone(path, text, gone):
    assert gone in text and gone not in fixed(path, text)


def test_a_macro_that_only_a_test_calls_is_supplied():
    (change,) = plan(
        {"a.cu": "#include <cub/cub.cuh>\n#if CUB_MAX(8, 4) > 4\n#endif\n"}, True
    ).changes
    assert b"#define CUB_MAX" in change.after


def test_a_kernel_of_another_name_gets_no_bare_msvc_flag():
    lists = (
        "cmake_minimum_required(VERSION 3.18)\nproject(p CUDA)\nif(MSVC)\n"
        "  add_compile_options(/bigobj)\nendif()\nadd_subdirectory(lib)\n"
    )
    others = {
        "lib/CMakeLists.txt": "set_source_files_properties(k.cc PROPERTIES LANGUAGE CUDA)\n"
        "add_library(k k.cc)\n",
        "lib/k.cc": "__global__ void k() {}\n",
    }
    assert "-Xcompiler" in fixed("CMakeLists.txt", lists, others, os="windows")
