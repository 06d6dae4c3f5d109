"""Which files are read, and what survives a fix."""

import os

import pytest
from trees import BROKEN, FIXED, OLD_KERNEL, OLD_MAKEFILE, OPTIONS, posix_only, snapshot, write

from archfix import apply, check
from archfix.workspace.listing import MAX_FILE_BYTES

CMAKE = "set(CMAKE_CUDA_ARCHITECTURES {})\n"
LANGUAGES = {
    "Makefile": "# {note}\nGEN = -arch=sm_{arch}\n",
    "CMakeLists.txt": "# {note}\nSET(CMAKE_CUDA_ARCHITECTURES {arch})\n",
    "build.sh": "# {note}\nnvcc -arch=sm_{arch} a.cu\n",
    "build.bat": "REM {note}\nNVCC -arch=sm_{arch} a.cu\n",
    "app.vcxproj": (
        "<!-- {note} -->\n<CodeGeneration>compute_{arch},compute_{arch}</CodeGeneration>\n"
    ),
    "setup.py": "# {note}\nflags = ['-arch=sm_{arch}']\n",
}
SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "mixed ends": lambda text: text.replace("\n", "\r\n", 1).encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "gbk": lambda text: text.encode("gbk"),
    "shift-jis": lambda text: text.encode("shift_jis"),
}


def changed(folder):
    return [change.path for change in check(folder, OPTIONS).changes]


@pytest.mark.parametrize("path", LANGUAGES)
@pytest.mark.parametrize("saved", SAVED)
def test_only_the_fixed_bytes_change(tmp_path, path, saved):
    old, new = (SAVED[saved](LANGUAGES[path].format(note="中文", arch=arch)) for arch in (35, 75))
    apply(write(tmp_path, {path: old}), OPTIONS)
    assert snapshot(tmp_path) == {path: new}


@posix_only
def test_modes_and_links_survive(project, tmp_path):
    outside = write(tmp_path / "outside", BROKEN)
    (project / "Makefile").chmod(0o751)
    links = {"alias.cu": "kernel.cu", "out.cu": outside / "kernel.cu", "out": outside, "loop": "."}
    for name, destination in {**links, "self.cu": "self.cu"}.items():
        (project / name).symlink_to(destination)
    os.mkfifo(project / "pipe.cu")

    assert [change.path for change in apply(project, OPTIONS).changes] == list(BROKEN)
    assert (project / "Makefile").stat().st_mode & 0o777 == 0o751
    assert all((project / name).is_symlink() for name in links)
    assert (project / "alias.cu").read_bytes() == FIXED["kernel.cu"]
    assert snapshot(outside) == BROKEN


@posix_only
@pytest.mark.parametrize("destination", ["../common/own.h", "../../outside.h"])
def test_a_header_that_is_a_link_is_the_projects(tmp_path, destination):
    unit = "#include <cuda_runtime.h>\n#include <math_functions.h>\n"
    write(tmp_path, {"outside.h": OLD_KERNEL})
    tree = write(tmp_path / "tree", {"a.cpp": unit, "common/own.h": "", "include/other.h": ""})
    assert changed(tree) == ["a.cpp"]
    (tree / "include/math_functions.h").symlink_to(destination)
    assert changed(tree) == []


@posix_only
def test_names_are_seen_through_a_link_and_its_destination_is_fixed_once(tmp_path):
    own = "inline int cudaThreadExit() { return cudaThreadSynchronize(); }\n"
    unit = '#include "alias.h"\nint n = cudaThreadExit();\n'
    write(tmp_path, {"a.cu": unit, "common/own.h": own})
    (tmp_path / "alias.h").symlink_to("common/own.h")
    report = check(tmp_path, OPTIONS)
    assert [(finding.path, finding.fix) for finding in report.findings] == [
        ("common/own.h", "safe")
    ]


def test_build_folders_and_environments_are_skipped(project):
    markers = ["out/CMakeCache.txt", "env/pyvenv.cfg", "conda/conda-meta/history"]
    copies = ["out", "env/lib", "conda/lib", "build/lib.linux-x86_64", "node_modules/x"]
    write(project, dict.fromkeys(markers, ""))
    write(project, {f"{folder}/Makefile": OLD_MAKEFILE for folder in [*copies, "build"]})
    assert changed(project) == ["Makefile", "build/Makefile", "kernel.cu"]


def test_vendored_code_is_fixed_where_the_build_reaches_it(tmp_path):
    files = {f"third_party/{name}/CMakeLists.txt": CMAKE.format(35) for name in ("used", "idle")}
    write(tmp_path, {"CMakeLists.txt": "add_subdirectory(third_party/used)\n", **files})
    assert changed(tmp_path) == ["third_party/used/CMakeLists.txt"]
    assert check(tmp_path, OPTIONS).unreached == ["third_party/idle/CMakeLists.txt"]


@pytest.mark.parametrize(
    ("path", "make", "reason"),
    [
        ("big.cu", lambda: OLD_KERNEL + " " * MAX_FILE_BYTES, "limit of 8 MiB"),
        ("blob.cu", lambda: OLD_KERNEL + "\0", "binary"),
        ("wide.cu", lambda: OLD_KERNEL.encode("utf-16"), "UTF-16"),
        ("mac.cu", lambda: OLD_KERNEL.replace("\n", "\r"), "bare CR"),
        ("deep.cu", lambda: "#if A\n" * 500 + OLD_KERNEL, "limit of 100"),
        ("deep.cmake", lambda: "if(A)\n" * 500 + CMAKE.format(35), "limit of 100"),
        ("deep.py", lambda: "x = " + "[" * 5000 + "'-arch=sm_35'" + "]" * 5000, "limit of 100"),
        ("open.cmake", lambda: CMAKE.format(35) + "set(", "not valid CMake"),
        ("setup.py", lambda: "flags = ['-arch=sm_35']\nexec 'x' in y z\n", "Python"),
    ],
)
def test_a_file_that_cannot_be_read_is_named(project, path, make, reason):
    report = check(write(project, {path: make()}), OPTIONS)
    assert [entry.path for entry in report.skipped] == [path]
    assert reason in report.skipped[0].reason
    assert [change.path for change in report.changes] == list(BROKEN)


@pytest.mark.parametrize(
    ("start", "is_read"),
    [
        ("#!/bin/sh\n", True),
        ("#!/usr/bin/env bash\r\n", True),
        ("#! /bin/sh\n# Generated by GNU Autoconf 2.69.\n", False),
        ("#!/bin/csh\n", False),
        ("How to build:\n", False),
    ],
)
def test_a_script_without_a_suffix_is_known_by_its_first_line(tmp_path, start, is_read):
    write(tmp_path, {"tools/build": f"{start}nvcc -arch=sm_35 a.cu\n"})
    assert changed(tmp_path) == (["tools/build"] if is_read else [])


def test_the_attribute_files_of_macos_and_installers_are_passed_over(tmp_path):
    files = {"._kernel.cu": b"\0\5\26\7", "install": b"#!/bin/sh\n" + b"exit\n" * 100 + b"\0"}
    assert not check(write(tmp_path, files), OPTIONS).skipped
