"""Shapes of the faults in CUDA sources beyond each rule's own example."""

import pytest
from compilers import assert_builds, assert_fails
from trees import fixed, plan, write

import archfix

HEAD = "cmake_minimum_required(VERSION 3.18)\n"


@pytest.mark.parametrize(
    ("healthy_on", "broken_on", "text"),
    [
        ("13.0", "12.9", "#include <thrust/device_ptr.h>\nfloat most = FLT_MAX;\n"),
        (
            "13.0",
            "13.2",
            "#include <thrust/device_ptr.h>\nint size(int* a) { return thrust::distance(a, a); }\n",
        ),
        (
            "13.0",
            "13.2",
            "#include <thrust/system/cuda/detail/par.h>\nauto policy = thrust::cuda::par;\n",
        ),
    ],
)
def test_includes_follow_the_version(healthy_on, broken_on, text, tmp_path):
    assert fixed("a.cu", text, cuda=healthy_on) == text
    assert_builds("nvcc -ptx a.cu", write(tmp_path, {"a.cu": text}), healthy_on)
    assert_fails("nvcc -ptx a.cu", tmp_path, broken_on)
    assert_builds(
        "nvcc -ptx a.cu", write(tmp_path, {"a.cu": fixed("a.cu", text, cuda=broken_on)}), broken_on
    )


def test_a_vendored_cub_keeps_its_names():
    files = {"a.cu": "#include <cub/cub.cuh>\ncub::Sum sum;\n", "ext/cub/cub.cuh": ""}
    assert plan(files).findings == []


def test_ifdef_with_operators_is_unsafe_around_code():
    (finding,) = plan({"a.cpp": "#ifdef A || B\nint x;\n#endif\n"}).findings
    assert finding.fix == "unsafe"


def test_one_include_serves_the_headers_above_it(tmp_path):
    files = {
        "types.h": "#ifndef TYPES_\n#define TYPES_\n#define BYTE std::uint8_t\n#endif\n",
        "table.h": '#include "types.h"\n#include <memory>\nstd::uint32_t size;\n',
        "a.cpp": '#include "table.h"\nBYTE b;\n',
    }
    assert_fails("g++ -c a.cpp", write(tmp_path, files))
    [change] = plan(files).changes
    assert change.path == "types.h"
    assert_builds("g++ -c a.cpp", write(tmp_path, {change.path: change.after}))


@pytest.mark.parametrize(("gcc", "is_added"), [("12", False), ("13", True)])
def test_a_header_gets_what_its_includers_do_not_bring(gcc, is_added):
    files = {
        "leaf.h": "uint8_t flags;\n",
        "middle.h": '#include <string>\n#include "leaf.h"\n#include <cstdint>\n',
        "a.cpp": '#include "middle.h"\n',
    }
    assert bool(plan(files, gcc=gcc).diff) == is_added
    files["a.cpp"] = f"#include <kit/kit.h>\n{files['a.cpp']}"
    assert not plan(files, gcc=gcc).diff


def test_a_log_shows_a_missing_standard_header(tmp_path):
    files = {"types.h": "#include <new>\nstd::uint8_t b;\n", "a.cpp": '#include "types.h"\n'}
    write(tmp_path, {"log": assert_fails("g++ -c a.cpp", write(tmp_path, files))})
    archfix.apply(tmp_path, archfix.Options(cuda="13.0"), log=tmp_path / "log")
    assert_builds("g++ -c a.cpp", tmp_path)


@pytest.mark.parametrize(
    "files",
    [
        {"part.cu": "uint32_t n;\n", "all.cu": '#include <cstdint>\n#include "part.cu"\n'},
        {"a.cu": '#include "cub/cub/cub.cuh"\nauto sum = cub::Sum();\n'},
        {
            "sorter/main.cu": "#include <thrust/pair.h>\n",
            "sorter/Makefile": "all:\n\tnvcc main.cu\n",
            "other/Makefile": "x:\n\tnvcc -std=c++11 main.cu\n",
        },
        {
            "a.cu": "#include <thrust/pair.h>\n",
            "CMakeLists.txt": HEAD
            + 'if(F MATCHES "-std=c..11")\n  list(APPEND nvcc_flags --std c++11)\nendif()\n',
        },
    ],
    ids=["included unit", "own cub", "another main.cu", "passed on"],
)
def test_look_alikes_across_files(files):
    assert plan(files).findings == []


def test_an_include_in_a_comment_reaches_nothing():
    files = {
        "Makefile": "a.o:\n\tnvcc -Iexternal/lib -c a.cu\n",
        "a.cu": "/**\n * #include <all.cuh>\n */\n// #include <all.cuh>\n",
        "external/lib/all.cuh": "texture<float> weights;\n",
    }
    assert (plan(files).findings, plan(files).unreached) == ([], ["external/lib/all.cuh"])


@pytest.mark.parametrize(
    "text",
    [
        "#ifdef USE_AMD_ROCM\nint f(int x) { return __shfl(x, 0); }\n#endif\n",
        "#include <hip/hip_runtime.h>\n#define SHUFFLE(x) __shfl_xor(x, 1)\n",
        "extern Create *cuCtxCreate;\nvoid f() { cuCtxCreate(&context, 0, 0); }\n",
        "#include <cufft.h>\n#ifdef NO_CUDA\nenum { CUFFT_PARSE_ERROR = 12 };\n#endif\n",
        "typedef A cudaPointerAttributes;\nint f(cudaPointerAttributes a) { return a.memoryType; }",
        "#define nvtxPayloadMark(x) mark(x)\n#include <cub/cub.cuh>\n",
    ],
)
def test_code_that_only_looks_old(text):
    assert not plan({"a.cu": text}, unsafe=True).findings


def test_a_cu_file_between_two_others_is_a_header_too(tmp_path):
    files = {
        "leaf.cu": "uint32_t size();\n",
        "middle.cu": 'namespace inner {\n#include "leaf.cu"\n}\n',
        "main.cu": '#include <stdint.h>\n#include "middle.cu"\n',
    }
    assert_builds("nvcc -cuda main.cu", write(tmp_path, files))
    assert not plan(files).findings


def test_cu_files_that_are_headers_get_names_from_their_includer():
    files = {
        "part.cu": "#pragma once\nuint32_t size();\n",
        "parts.cu": '#pragma once\n#include "part.cu"\n',
        "main.cu": '#include <cstdint>\n#include "parts.cu"\n',
    }
    assert not plan(files).findings


def test_an_internal_header_stays_where_nvcc_compiles_the_cpp_file():
    source = {"a.cpp": "#include <cuda_runtime.h>\n#include <device_functions.h>\n"}
    makefile = "a.o: a.cpp\n\tnvcc {} -c a.cpp\n".format
    assert not plan({**source, "Makefile": makefile("-x cu")}).findings
    assert (
        plan({**source, "Makefile": makefile("")}).changes[0].after
        == b"#include <cuda_runtime.h>\n"
    )
