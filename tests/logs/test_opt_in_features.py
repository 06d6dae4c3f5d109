"""The options that nvcc's errors ask for reach the build file."""

import io

import pytest
from compilers import assert_builds, assert_fails
from trees import OPTIONS, snapshot, write

import archfix

SOURCES = {
    "src/fill.cuh": """\
#include <limits>
__global__ void fill(int* out) { *out = std::numeric_limits<int>::max(); }
__global__ void drain(int* out) { *out = std::numeric_limits<int>::min(); }
""",
    "src/fill.cu": '#include "fill.cuh"\n',
    "src/each.cu": "void each() { auto one = [] __device__() { return 1; }; }\n",
}
MAKEFILE = "all: src/fill.o src/each.o\n%.o: %.cu\n\tnvcc {}-c $< -o $@\n"
CMAKE = (
    "cmake_minimum_required(VERSION 3.20)\nproject(p {})\n{}_library(p src/fill.cu src/each.cu)\n"
)
CONFIGURE_AND_MAKE = "cmake -S . -B ../build && make -k -C ../build"
BOTH = ("--expt-relaxed-constexpr", "--extended-lambda")


@pytest.mark.parametrize(
    ("name", "text", "command"),
    [
        ("Makefile", MAKEFILE.format(""), "make -k"),
        ("CMakeLists.txt", CMAKE.format("CUDA", "add"), CONFIGURE_AND_MAKE),
        ("CMakeLists.txt", CMAKE.format("CXX)\nfind_package(CUDA", "cuda_add"), CONFIGURE_AND_MAKE),
    ],
)
@pytest.mark.long
def test_each_option_is_added_once(name, text, command, tmp_path):
    project = write(tmp_path / "project", {**SOURCES, name: text})
    log = write(tmp_path, {"build.log": assert_fails(command, project)}) / "build.log"
    report = archfix.apply(project, OPTIONS, log=log)
    assert [(finding.path, finding.applied) for finding in report.findings] == [(name, True)] * 2
    assert [(project / name).read_text().count(option) for option in BOTH] == [1, 1]
    assert not archfix.apply(project, OPTIONS, log=log).findings
    assert_builds(command, project)


def test_a_build_that_has_the_options_is_left_alone(tmp_path):
    files = {**SOURCES, "Makefile": MAKEFILE.format(" ".join(BOTH) + " ")}
    project = write(tmp_path / "project", files)
    log = write(tmp_path, {"build.log": assert_builds("make", project)}) / "build.log"
    assert not archfix.apply(project, OPTIONS, log=log).findings


def test_another_kind_of_build_gets_advice(tmp_path):
    project = write(tmp_path / "project", {**SOURCES, "build.sh": "nvcc -c src/fill.cu\n"})
    before, output = snapshot(project), assert_fails("sh build.sh", project)
    log = write(tmp_path, {"build.log": output}) / "build.log"
    [finding] = archfix.apply(project, OPTIONS, log=log).findings
    assert finding.fix == "manual" and BOTH[0] in finding.message
    assert snapshot(project) == before
    [cause] = archfix.diagnose(io.BytesIO(output.encode())).causes
    assert cause.rule == "opt-in-features" and BOTH[0] in cause.remedy
