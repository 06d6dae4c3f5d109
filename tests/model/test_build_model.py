"""Who compiles a file, on which system, and in which language."""

import pytest

from archfix.project import Project
from archfix.project.build.model import Build
from archfix.project.files import Files
from archfix.text.languages import language_of
from archfix.toolchain.target import Target
from archfix.toolchain.version import Version


def build_of(path, files, os="linux"):
    data = {name: text.encode() for name, text in {path: "", **files}.items()}
    loaded = Files({name: language_of(name) for name in sorted(data)}, data.get)
    return Build(Project(loaded, Target(Version(13, 0), os=os), {}), loaded[path])


@pytest.mark.parametrize(
    ("path", "name", "text", "languages"),
    [
        ("a.c", "Makefile", "a.o: a.c\n\t$(CC) -c $<\n", "c"),
        ("a.c", "Makefile", "a.o: a.c\n\tnvcc -c a.c\n", "c"),
        ("a.c", "Makefile", "a: a.o\n\tg++ $^ -o $@\n", "c"),
        ("a.c", "Makefile", "CC = g++\na: a.o\n\t$(CC) $^ -o $@\n", "c++"),
        ("a.c", "Makefile", "CC = g++\n%.o: %.c\n\t$(CC) -c $<\n", "c++"),
        ("a.c", "Makefile", "SRC = $(wildcard *.c)\na: $(SRC)\n\t$(CXX) $^\n", "c++"),
        ("a.cpp", "Makefile", "F = -x cu\n%.o: %.cpp\n\tnvcc $(F) -c $<\n", "cuda"),
        ("a.cu", "Makefile", "a: a.cu\n\tnvcc a.cu\nb: a.cu\n\thipcc a.cu\n", "cuda hip"),
        ("a.cpp", "build.sh", "hipcc a.cpp\n", "hip"),
        ("a.c", "setup.py", "from torch.utils import cpp_extension\nsources = ['a.c']\n", "c++"),
        ("a.c", "CMakeLists.txt", "add_library(a a.c)\n", "c"),
        (
            "a.c",
            "CMakeLists.txt",
            "set_source_files_properties(a.c PROPERTIES LANGUAGE CXX)",
            "c++",
        ),
        (
            "a.cu",
            "CMakeLists.txt",
            "file(GLOB S *.cu)\nif(AMD)\n"
            "set_source_files_properties(${S} PROPERTIES LANGUAGE HIP)\nendif()\n",
            "cuda hip",
        ),
    ],
)
def test_languages(path, name, text, languages):
    assert build_of(path, {name: text}).languages == set(languages.split())


def test_a_header_has_the_languages_of_its_units():
    files = {"a.c": '#include "a.h"\n', "b.cu": '#include "a.h"\n'}
    assert build_of("a.h", files).languages == {"c", "cuda"}
    assert build_of("b.h", files).languages == set()


@pytest.mark.parametrize(
    ("condition", "compiled"),
    [
        ("WIN32", True),
        ("WITH_TOOLS", None),
        ("UNIX", False),
        ("NOT WIN32", False),
        ("ANDROID OR APPLE", False),
        ("ANDROID OR WITH_TOOLS", None),
        ("NOT ANDROID", True),
        ("MY_OS_LINUX", False),
        ("NOT MY_OS_WINDOWS", False),
        ('MY_CPU STREQUAL "riscv64"', False),
        ('CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|x86_64"', None),
    ],
)
def test_conditions_for_other_platforms(condition, compiled):
    guarded = f"if({condition})\n{{}}\nendif()\n"
    listed = {"CMakeLists.txt": guarded.format("add_library(a sub/a.c)")}
    assert build_of("sub/a.c", listed, "windows").compiled is compiled
    nested = {
        "CMakeLists.txt": guarded.format("add_subdirectory(sub)"),
        "sub/CMakeLists.txt": "add_library(a a.c)\n",
    }
    assert build_of("sub/a.c", nested, "windows").compiled is compiled


def test_a_folder_named_for_a_platform_yields_to_a_build_that_lists_it():
    assert build_of("arm/a.c", {"CMakeLists.txt": "project(a)\n"}, "windows").compiled is False
    assert build_of("arm/a.c", {"CMakeLists.txt": "add_library(a arm/a.c)\n"}, "windows").compiled
    assert build_of("arm/a.c", {"CMakeLists.txt": "project(a)\n"}).compiled is None


def test_a_makefile_is_for_linux_where_windows_has_another_build():
    files = {"tool/Makefile": "a: a.c\n\tgcc a.c\n"}
    assert build_of("tool/a.c", files, "windows").compiled
    files["CMakeLists.txt"] = "add_library(b b.c)\n"
    assert build_of("tool/a.c", files, "windows").compiled is False
    assert build_of("tool/a.c", files).compiled
    files["tool/a.vcxproj"] = '<ClCompile Include="a.c" />'
    assert build_of("tool/a.c", files, "windows").compiled


def test_a_header_is_compiled_where_a_live_include_reaches_it():
    files = {
        "CMakeLists.txt": "add_library(a a.c)\n",
        "a.c": '#include "all.h"\n#ifdef __APPLE__\n#include "one.h"\n#endif\n',
    }
    assert build_of("all.h", files, "windows").compiled
    assert build_of("one.h", files, "windows").compiled is False


def test_flags():
    files = {"CMakeLists.txt": "project(a CUDA)\n# /utf-8\nadd_library(a a.cu)\n"}
    build = build_of("a.cu", files, "windows")
    assert not build.has_flag("utf-8")
    [(_, for_msvc)], [(_, for_nvcc)] = (
        build.add_flag("msvc", "/utf-8"),
        build.add_flag("nvcc", "-G"),
    )
    assert "if(MSVC)" in for_msvc.text
    assert "CMAKE_CUDA_FLAGS" in for_nvcc.text
    [(_, definition)] = build.add_flag("msvc", "-DX")
    assert definition.text == "if(MSVC)\n  add_definitions(-DX)\nendif()\n"
