"""The generated table of CUDA's names, and what is said and fixed with it."""

import io
import re
import runpy
from pathlib import Path

import pytest
from compilers import assert_builds, assert_fails, environment
from trees import ROOT, fixed, plan, write

import archfix
from archfix.toolchain.cuda_names import library_lifetimes, lifetimes
from archfix.toolchain.version import Version

GRAPH = """\
#include <cuda.h>
void chain(cudaGraph_t g, cudaGraphNode_t a, cudaStream_t s, cudaStreamCaptureStatus* status) {
  size_t n = 0;
  cudaGraphAddDependencies(g, &a, &a, 1);
  cudaGraphGetEdges(g, nullptr, nullptr, &n);
  cuGraphNodeGetDependencies(a, nullptr, &n);
  cudaStreamUpdateCaptureDependencies(s, &a, 1);
  cudaStreamUpdateCaptureDependencies(s, &a, n, 0);
  cudaStreamGetCaptureInfo(s, status, nullptr, nullptr, nullptr, &n);
  cudaStreamGetCaptureInfo(s, status);
}
"""


def test_the_table_agrees_with_the_installed_headers():
    tool = runpy.run_path(str(ROOT / "patches/cuda/write_names.py"))
    folder = environment()["CUDA_HOME"] + "/include"
    declared = tool["declared_in"](tool["preprocessed"](folder, "cuda_runtime.h cuda.h", "-dD"))
    listed = {
        name
        for name, life in lifetimes().items()
        if re.match(r"cuda[._]", life.header) and life.first <= Version(13, 0) <= life.last
    }
    assert declared == listed


@pytest.mark.parametrize(
    ("release", "name", "said"),
    [
        ("13.0", "cusolverDnGetrf", "is gone: CUDA 12.9 has it"),
        ("12.1", "cuGreenCtxCreate", "too old for cuGreenCtxCreate: 12.4 has it"),
        ("12.8", "cuGreenCtxCreate", "needs <cuda.h>"),
        ("9.0", "cudaGraphLaunch", "11.8 has it, and this is 9.0"),
        ("11.8", "__dp4a", "architecture 61"),
    ],
)
def test_diagnose_says_why_a_name_is_unknown(release, name, said):
    log = f"Cuda compilation tools, release {release}\n"
    log += f'a.cu(1): error: identifier "{name}" is undefined'
    (cause,) = archfix.diagnose(io.BytesIO(log.encode())).causes
    assert said in cause.message


def test_another_name_has_no_known_cause():
    log = b'a.cu(1): error: identifier "cudaMyOwnHelper" is undefined'
    assert not archfix.diagnose(io.BytesIO(log)).causes


@pytest.mark.parametrize(
    ("cuda", "before", "count"),
    [
        ("12.1", "", 1),
        ("12.3", "", 0),
        ("12.4", "", 0),
        ("12.1", "typedef int CUgreenCtx;\n", 0),
        ("12.1", '#include "generated.h"\n', 0),
    ],
)
def test_a_name_that_is_too_new_is_reported_on_evidence(cuda, before, count):
    text = f"#include <cuda.h>\n{before}CUgreenCtx context;\n"
    assert len(plan({"a.cu": text}, cuda=cuda).findings) == count


def test_a_name_with_its_own_rule_is_reported_once():
    report = plan({"a.cu": "void f() { cudaThreadExit(); }\n"})
    assert [finding.rule for finding in report.findings] == ["cuda-thread-api"]


def test_graph_calls_get_their_edge_data(tmp_path):
    assert_fails("nvcc -cuda a.cu", write(tmp_path, {"a.cu": GRAPH}))
    ported = fixed("a.cu", GRAPH)
    assert ported.count("NULL") == 6
    for cuda in ("13.0", "12.9"):
        assert_builds("nvcc -cuda a.cu", write(tmp_path, {"a.cu": ported}), cuda)


def test_a_new_call_of_the_old_length_stays():
    text = "void f(cudaStream_t s) { cudaStreamUpdateCaptureDependencies(s, 0, 0, 1); }\n"
    assert fixed("a.cu", text) == text


@pytest.mark.parametrize(
    ("log", "said"),
    [
        ("a.cu:1:10: fatal error: thrust/future.h: No such file", "is gone: CUDA 12.9 has it"),
        ("a.cc:1:10: fatal error: c10/util/either.h: No such file", "is gone: torch 2."),
        ("a.cc:1:10: fatal error: c10/core/SymInt.h: No such file", "torch 1.12 has it, and 1.11"),
        ("/torch-2.4/a.cc:1:10: fatal error: c10/core/SymInt.h: No such file", "does not find"),
        ('a.cu(1): error: identifier "cudnnBackendExecute" is undefined', "cuDNN is too old"),
        ('a.cu(1): error: identifier "cudnnAlgorithm_t" is undefined', "cuDNN 8.9 has it"),
    ],
)
def test_diagnose_knows_the_releases_of_other_libraries(log, said):
    (cause,) = archfix.diagnose(io.BytesIO(log.encode())).causes
    assert said in cause.message


def test_the_table_agrees_with_the_installed_thrust_and_cub():
    folder = Path(environment()["CUDA_HOME"], "include/cccl")
    for header, life in library_lifetimes("cuda").items():
        assert (folder / header).exists() == (life.first <= Version(13, 0) <= life.last), header


@pytest.mark.parametrize(
    ("files", "target", "count"),
    [
        ({"a.cu": "#include <thrust/future.h>\n"}, {"cuda": "12.9"}, 0),
        ({"a.cu": "#include <thrust/future.h>\n", "lib/thrust/future.h": ""}, {}, 0),
        (
            {"a.cu": "#include <thrust/future.h>\n", "Makefile": "a:\n\tnvcc -Ilib/thrust a.cu\n"},
            {},
            0,
        ),
        ({"a.cc": "#include <c10/util/either.h>\n"}, {"torch": "2.14"}, 1),
        ({"a.cc": "#include <c10/util/either.h>\n"}, {"torch": "1.13"}, 0),
        ({"a.cc": "#include <c10/core/SymInt.h>\n"}, {"torch": "1.10"}, 1),
        ({"a.cc": "// #include <c10/util/either.h>\n"}, {"torch": "2.14"}, 0),
    ],
)
def test_a_header_that_the_target_lacks_is_reported(files, target, count):
    assert [f.rule for f in plan(files, **target).findings].count("unknown-header") == count
