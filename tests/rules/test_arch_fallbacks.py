"""Builds whose architectures are chosen by the CUDA version, and that end before this one."""

import pytest
from compilers import assert_builds, assert_fails
from trees import OPTIONS, fixed, plan, write

import archfix

START = "cmake_minimum_required(VERSION 3.10)\nproject(p CXX)\nfind_package(CUDA)\n"
RUNGS = """\
set(GPUS "" CACHE STRING "What to build for")
if(CUDA_VERSION_MAJOR MATCHES 10)
  set(GPUS "60 70")
endif(CUDA_VERSION_MAJOR MATCHES 10)
if(CUDA_VERSION_MAJOR EQUAL 8)
  set(GPUS "35 52")
elseif(CUDA_VERSION VERSION_LESS 10.0)
  set(GPUS "35 70")
endif()
"""
DEFAULT = 'if(NOT GPUS)\n  set(GPUS "{}")\nendif()\n'.format
SPLIT = 'string(REPLACE " " ";" GPUS ${GPUS})\n'
LOOP = """\
foreach(g ${GPUS})
  list(APPEND CUDA_NVCC_FLAGS -gencode=arch=compute_${g},code=sm_${g})
endforeach()
"""
PASTED = "list(APPEND CUDA_NVCC_FLAGS -arch=sm_${GPUS})\n"
LIBRARY = "cuda_add_library(k k.cu)\n"
KERNEL = {"k.cu": "__global__ void k() {}\n"}
BUILD = "cmake -S . -B ../{0} {1} && make VERBOSE=1 -C ../{0}".format


@pytest.mark.parametrize(
    ("rungs", "use"), [(RUNGS, SPLIT + LOOP), (RUNGS.replace('"60 70"', '"70"'), PASTED)]
)
@pytest.mark.long
def test_an_empty_list_that_stops_the_build_gets_a_default(rungs, use, tmp_path):
    files = {**KERNEL, "CMakeLists.txt": START + rungs + use + LIBRARY}
    project = write(tmp_path / "project", files)
    assert_fails(BUILD("before", ""), project)
    archfix.apply(project, OPTIONS)
    after = START + rungs + DEFAULT(75) + use + LIBRARY
    assert (project / "CMakeLists.txt").read_text() == after
    assert "sm_75" in assert_builds(BUILD("after", ""), project)
    assert "sm_75" not in assert_builds(BUILD("chosen", "-DGPUS=86"), project)


def test_an_empty_list_that_builds_is_filled_only_for_a_gpu(tmp_path):
    text = START + RUNGS + LOOP + LIBRARY
    project = write(tmp_path / "project", {**KERNEL, "CMakeLists.txt": text})
    assert_builds(BUILD("build", ""), project)
    assert not archfix.check(project, OPTIONS).findings
    assert DEFAULT("75 86") in fixed("CMakeLists.txt", text, gpu="8.6")
    assert not plan({"CMakeLists.txt": text}, gpu="8.6").notes


@pytest.mark.parametrize(
    "rungs",
    [
        RUNGS + 'if(NOT GPUS)\n  message(FATAL_ERROR "Pass -DGPUS")\nendif()\n',
        RUNGS + "execute_process(COMMAND probe OUTPUT_VARIABLE GPUS)\n",
        RUNGS + "detect_gpus(GPUS)\n",
        RUNGS.replace('GPUS ""', 'GPUS "80"'),
        "if(CUDA_VERSION_MAJOR EQUAL 14)\n  set(GPUS 120)\nendif()\n",
    ],
)
def test_a_list_that_the_project_looks_after_stays(rungs):
    assert not plan({"CMakeLists.txt": START + rungs + SPLIT + LOOP}).findings


def test_the_default_takes_the_style_of_the_file():
    def styled(text):
        return text.replace("endif(", "ENDIF(").replace("\nif(", "\nIF(").replace("\n", "\r\n")

    after = fixed("CMakeLists.txt", styled(START + RUNGS + SPLIT + LOOP))
    assert after == styled(START + RUNGS + DEFAULT(75) + SPLIT + LOOP)


def test_a_makefile_gets_advice():
    makefile = "ifeq ($(CUDA_MAJOR),9)\nSM = 70\nendif\nk.o:\n\tnvcc -arch=sm_$(SM) -c k.cu\n"
    [finding] = plan({"Makefile": makefile}).findings
    assert "build with SM=75" in finding.message


@pytest.mark.parametrize("flag", ["-arch=sm_$(SM)", "-arch=$(SM)", "-arch ${SM}"])
def test_the_advised_value_is_spelt_as_the_makefile_needs_it(flag, tmp_path):
    files = {**KERNEL, "Makefile": f"k.o:\n\tnvcc {flag} -c k.cu\n"}
    assert_fails("make", write(tmp_path, files))
    [finding] = plan(files, gpu="8.6").findings
    setting = finding.message.rpartition("build with ")[2]
    assert "-arch" in (log := assert_builds(f"make {setting}", tmp_path)) and "sm_86" in log


@pytest.mark.parametrize(
    "flags",
    [
        "ifneq ($(DARWIN),)\nCCFLAGS := -arch $(OS_ARCH)\nendif\n",
        "CCFLAGS := -arch $(OS_ARCH)\n",
        "ifdef TUNED\nFLAGS := -arch=sm_$(SM)\nendif\n",
    ],
)
def test_a_variable_that_a_plain_build_does_not_need(flags, tmp_path):
    files = {**KERNEL, "Makefile": flags + "k.o:\n\tnvcc $(FLAGS) -c k.cu\n"}
    assert_builds("make", write(tmp_path, files))
    assert not plan(files).findings
