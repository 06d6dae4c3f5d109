"""Builds that count on their author's machine: its folders, its compilers and NVIDIA's samples."""

import re
import subprocess
from dataclasses import replace

import pytest
from compilers import assert_builds, environment
from trees import OPTIONS, plan, snapshot, write

import archfix
from archfix.engine import session

KERNEL = {"a.cu": "int n;\n"}
NO_HELPER = "a.cu:1:10: fatal error: helper_cuda.h: No such file or directory"
NO_CUDART = "/usr/bin/ld: cannot find -lcudart: No such file or directory"
NO_RUNTIME = "b.cc:1:10: fatal error: cuda_runtime.h: No such file or directory"
CMAKE = "cmake_minimum_required(VERSION 3.18)\nproject(p)\n"
HELPED = """\
#include <helper_cuda.h>
#include <cutil.h>
int main(int argc, char** argv) {
  const char* words[] = {"a", "--rows=7", "-fast"};
  StopWatchInterface* watch = NULL;
  sdkCreateTimer(&watch), sdkStartTimer(&watch), sdkStopTimer(&watch);
  unsigned timer;
  CUT_SAFE_CALL(cutCreateTimer(&timer))
  cutilCheckError(cutStartTimer(timer));
  printf("%d %d %d %d", getCmdLineArgumentInt(3, words, "rows"), checkCmdLineFlag(3, words, "fast"),
         checkCmdLineFlag(3, words, "row"), sdkGetTimerValue(&watch) >= 0);
  checkCudaErrors(0);
  checkCudaErrors(3);
}
"""


@pytest.fixture
def fixed_by(tmp_path, monkeypatch):
    def run(log, files, nvcc="/usr/local/cuda/bin/nvcc", unsafe=True):
        detect = session.detect_target
        monkeypatch.setattr(
            session, "detect_target", lambda *a, **k: replace(detect(*a, **k), nvcc=nvcc)
        )
        project, options = write(tmp_path / "project", files), replace(OPTIONS, gcc="12")
        options, path = replace(options, unsafe_fixes=unsafe), write(tmp_path, {"log": log}) / "log"
        archfix.apply(project, options, log=path)
        assert not archfix.apply(project, options, log=path).changes
        return {name: data.decode() for name, data in snapshot(project).items()}

    return run


@pytest.mark.parametrize(
    ("log", "old", "new"),
    [
        ("", "HOME_ = /soft/cuda/9.2.88\na:\n\t$(HOME_)/bin/nvcc a.cu\n", ("/soft/cuda/9.2.88",)),
        ("", "a:\n\tg++ a.o -L/depot/cuda-8.0/lib64/ -lcudart\n", ("/depot/cuda-8.0",)),
        ("", "a:\n\t/opt/cuda/13.0/bin/nvcc a.cu\n", ()),
        ("", "a:\n\tnvcc -I$(TOP)/cuda/2.1/include -Ilib/cuda/2.1 a.cu\n", ()),
        ("", "ifdef CLUSTER\nNVCC = /soft/cuda/9.2/bin/nvcc\nendif\na:\n\t$(NVCC) a.cu\n", ()),
        ("", "clean:\n\trm -r /tmp/cuda-9.2\n", ()),
        ("make: /opt/gpu/bin/nvcc: No such file", "a:\n\t/opt/gpu/bin/nvcc a.cu\n", ("/opt/gpu",)),
        (
            "make: /opt/gpu/bin/nvcc: No such file",
            "TOP = /opt/gpu\nOTHER = /opt/gpus\na:\n\t$(TOP)/bin/nvcc -I$(OTHER) a.cu\n",
            ("/opt/gpu\n", "/usr/local/cuda\n"),
        ),
        (
            "/usr/bin/clang: No such file or directory",
            "HOST ?= /usr/bin/clang\na:\n\tnvcc -ccbin $(HOST) a.cu\n",
            ("/usr/bin/clang", "gcc"),
        ),
        ("make: icpc: Command not found", "CXX = icpc\na:\n\t$(CXX) b.cc\n", ("icpc", "g++")),
        (NO_CUDART, "a:\n\tg++ -c b.cc\n\tg++ b.o\n", ("+ b.o", "+ -L/usr/local/cuda/lib64 b.o")),
        (
            NO_RUNTIME,
            "a:\n\tg++ -c b.cc\n\tnvcc a.cu b.o\n",
            ("g++", "g++ -I/usr/local/cuda/include"),
        ),
        (
            "ld: cannot find -lcutil_x86_64",
            "a:\n\tnvcc a.cu -lcutil_x86_64\n",
            (" -lcutil_x86_64", ""),
        ),
        ("ld: cannot find -lblur", "a:\n\tg++ b.o -lblur\n", ()),
    ],
)
def test_a_makefile_is_pointed_at_this_machine(log, old, new, fixed_by):
    expected = old.replace(*(*new, "/usr/local/cuda")[:2]) if new else old
    assert fixed_by(log, {**KERNEL, "Makefile": old})["Makefile"] == expected


@pytest.mark.parametrize(
    ("name", "head", "arch"), [("config.h", "", 75), ("rules", "", 75), ("a.h", "#define A\n", 35)]
)
def test_what_a_makefile_includes_is_read_as_make(name, head, arch, fixed_by):
    makefile = f"include {name}\na:\n\tnvcc $(FLAGS) a.cu\n"
    files = {**KERNEL, "Makefile": makefile, name: f"{head}FLAGS = -arch=sm_35\n"}
    assert fixed_by("", files)[name] == f"{head}FLAGS = -arch=sm_{arch}\n"


def test_cmake_is_told_of_the_toolkits_libraries(fixed_by):
    files = fixed_by(NO_CUDART, {"CMakeLists.txt": CMAKE})
    assert files["CMakeLists.txt"] == f"{CMAKE}link_directories(/usr/local/cuda/lib64)\n"


@pytest.mark.parametrize(("log", "unsafe"), [("", False), (NO_CUDART, True)])
def test_the_usual_folder_is_not_assumed(log, unsafe, fixed_by):
    makefile = "a:\n\tg++ b.o -lcudart\n" if log else "a:\n\t/soft/cuda/9.2/bin/nvcc a.cu\n"
    files = {**KERNEL, "Makefile": makefile}
    assert fixed_by(log, files, nvcc="/opt/conda/bin/nvcc", unsafe=unsafe) == files


def test_a_path_into_the_samples_is_reported():
    makefile = "a.o:\n\tnvcc -I$(CUDA_HOME)/samples/common/inc -c a.cu\n"
    files = {"a.cu": "#include <helper_cuda.h>\n", "Makefile": makefile}
    assert [(f.rule, f.fix) for f in plan(files, True).findings] == [("samples-headers", "manual")]
    assert not plan({**files, "common/inc/helper_cuda.h": ""}).findings


def test_the_stand_in_for_the_samples_helpers_works(fixed_by, tmp_path):
    assert fixed_by(NO_HELPER, {"a.cu": HELPED})["a.cu"].count("#include") == 1
    project = tmp_path / "project"
    assert_builds("g++ -Wall -Werror -I$CUDA_HOME/include -x c++ a.cu -o a", project)
    run = subprocess.run(project / "a", capture_output=True, text=True, env=environment())
    assert (run.returncode, run.stdout) == (1, "7 1 0 1")
    assert run.stderr.startswith("a.cu:12: 3")


@pytest.mark.parametrize(
    "files",
    [
        {"a.cu": "#include <helper_cuda.h>\nvoid f() { sdkLoadPGM(0); }\n"},
        {"a.cu": "#include <helper_cuda.h>\n", "inc/helper_cuda.h": ""},
        {"a.c": "#include <helper_cuda.h>\n"},
    ],
)
def test_the_stand_in_is_only_for_what_it_covers(files, fixed_by):
    assert "archfix_samples.h" not in fixed_by(NO_HELPER, files)


def test_another_toolkits_headers_are_found_through_cuda_home(fixed_by):
    files = fixed_by(NO_RUNTIME, {"CMakeLists.txt": CMAKE}, nvcc="/opt/conda/bin/nvcc")
    assert files["CMakeLists.txt"] == f"{CMAKE}include_directories($ENV{{CUDA_HOME}}/include)\n"


@pytest.mark.parametrize(
    ("setting", "others", "new"),
    [
        ("CUDA = /opt/absent/cuda", {}, "/usr/local/cuda"),
        ("CC := /opt/absent/bin/gcc  # old", {}, "gcc"),
        ("CC = /opt/absent/bin/nvcc", {}, "/usr/local/cuda/bin/nvcc"),
        ("CUDA = /usr/lib", {}, ""),
        ("CUDA = HERE/cuda-12.1", {"cuda-12.1/bin/nvcc": ""}, ""),
        ("CC = /opt/absent/aarch64-linux-gnu/bin/gcc", {}, ""),
        ("CC = gcc # CC = /opt/absent/bin/gcc", {}, ""),
        ("CUDA = /opt/absent\nget:\n\tconda create -p $(CUDA)", {}, ""),
        ("DATA = /opt/absent/cuda", {}, ""),
        ("CUDA ?= /opt/absent/cuda", {}, ""),
        ("ifdef CLUSTER\nCUDA = /opt/absent/cuda\nendif", {}, ""),
        ("CUDA = /opt/absent/cuda", {"get.sh": "sh run --toolkitpath=/opt/absent/cuda\n"}, ""),
    ],
)
def test_a_tool_that_this_machine_lacks_needs_no_log(setting, others, new, tmp_path, monkeypatch):
    detect, here = session.detect_target, {"versioned_compilers": frozenset()}
    here["nvcc"] = "/usr/local/cuda/bin/nvcc"
    monkeypatch.setattr(session, "detect_target", lambda *a, **k: replace(detect(*a, **k), **here))
    setting = setting.replace("HERE", tmp_path.as_posix())
    recipes = "\na: a.cu\n\t$(CUDA)/bin/nvcc -c a.cu\n\t$(CC) -c b.c\n"
    write(tmp_path, {"Makefile": setting + recipes, **others})
    archfix.apply(tmp_path, replace(OPTIONS, gcc="12"))
    expected = re.sub(r"/opt/\S+", new, setting) if new else setting
    assert (tmp_path / "Makefile").read_text() == expected + recipes
