"""Edits to build files read like a maintainer's, and stay out of what the build does not run."""

import pytest
from trees import fixed, plan

OLD, NEW = (f"-gencode=arch=compute_{n},code=sm_{n}" for n in (35, 80))
FOR_CUDA = "$<$<COMPILE_LANGUAGE:CUDA>:{}>".format
OPTIONS = "target_compile_options(a PRIVATE {})\n".format


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.cmake", OPTIONS(f"{FOR_CUDA(OLD)} {FOR_CUDA(NEW)}"), OPTIONS(FOR_CUDA(NEW))),
        ("a.cmake", OPTIONS(f'"{FOR_CUDA("SHELL:" + OLD)}" {NEW}'), OPTIONS(NEW)),
        ("a.cmake", OPTIONS(f'"SHELL:{OLD}" {NEW}'), OPTIONS(NEW)),
        ("a.cmake", OPTIONS(FOR_CUDA(f"{OLD} {NEW}")), OPTIONS(FOR_CUDA(NEW))),
        ("a.cmake", OPTIONS(FOR_CUDA("-Xptxas=-abi=no")), ""),
        ("a.cmake", f"set(F {OLD})\nlist(APPEND F {NEW})\n", f'set(F "")\nlist(APPEND F {NEW})\n'),
        ("Makefile", f"F = {OLD}\nF += {NEW}\n", f"F =\nF += {NEW}\n"),
    ],
)
def test_a_removal_leaves_nothing_empty(path, old, new):
    assert fixed(path, old) == new


def test_forwarded_flags_get_one_comment():
    text = "project(a CUDA)\nadd_compile_options(/MP)\nadd_compile_options(/bigobj)\n"
    after = fixed("CMakeLists.txt", text, {"a.cu": ""}, os="windows", cmake="3.28")
    assert (after.count("-Xcompiler=>"), after.count("\n# ")) == (2, 1)


def test_archfix_does_not_report_its_own_helper():
    script = (
        "from torch.utils.cpp_extension import CUDAExtension\n"
        "CUDAExtension('a', ['a.cu'], extra_compile_args={'cxx': ['/O2'], 'nvcc': []})\n"
    )
    report = plan({"setup.py": script, "a.cu": "// 中\nint a;\n"}, os="windows")
    assert report.changes and not report.remaining


@pytest.mark.parametrize(
    ("option", "outer", "edited"),
    [
        ('option(TESTS "" OFF)', "", False),
        ('option(TESTS "" OFF)', "set(TESTS ON)", True),
        ('option(TESTS "" ON)', "", True),
        ('option(TESTS "" ${PROJECT_IS_TOP_LEVEL})', "", False),
        ('cmake_dependent_option(TESTS "" ON "PROJECT_IS_TOP_LEVEL;MORE" OFF)', "", False),
    ],
)
def test_vendored_tests_are_edited_only_if_the_build_reads_them(option, outer, edited):
    old = "cmake_minimum_required(VERSION 2.8)\n"
    files = {
        "CMakeLists.txt": f"{outer}\nadd_subdirectory(third_party/lib)\n",
        "third_party/lib/CMakeLists.txt": f"{option}\nif(TESTS)\nadd_subdirectory(test)\nendif()\n",
        "third_party/lib/test/CMakeLists.txt": f"{old}add_subdirectory(mock)\n",
        "third_party/lib/test/mock/CMakeLists.txt": old,
        "third_party/lib/test/a.cu": "void f() { cudaThreadSynchronize(); }\n",
    }
    assert sum("/test/" in change.path for change in plan(files).changes) == 3 * edited
