"""A file that also builds without CUDA must still do so after it has been given CUDA headers."""

import pytest
from compilers import assert_builds, assert_fails
from trees import fixed, write

TOP = "#include <ATen/core/Tensor.h>\n"
CALL = "THCudaCheck(cudaGetLastError());"
SOURCES = {
    "beside other includes": (
        '#ifdef WITH_GPU\n  #include "THC.h"\n  extern THCState* state;\n#endif\n'
        f"#ifdef WITH_GPU\nvoid f() {{ {CALL} THCudaFree(state, 0); }}\n#endif\n"
    ),
    "around a function": f"#if defined(USE_CUDA)\nvoid f() {{ {CALL} }}\n#endif\n",
    "after an else": f"void f() {{\n#ifndef WITH_GPU\n#else\n  {CALL}\n#endif\n}}\n",
    "inside a function": f"void f() {{\n#ifdef WITH_GPU\n  {CALL}\n  {CALL}\n#endif\n}}\n",
}
WITH_CUDA = "torch-c++ -DWITH_GPU -DUSE_CUDA a.cpp"


@pytest.mark.torch
@pytest.mark.parametrize("place", SOURCES)
def test_both_builds_pass(place, tmp_path):
    assert_fails(WITH_CUDA, write(tmp_path, {"a.cpp": TOP + SOURCES[place]}))
    after = fixed("a.cpp", TOP + SOURCES[place])
    assert after.count("CUDAException.h") == 1
    assert_builds(WITH_CUDA, write(tmp_path, {"a.cpp": after}))
    assert "/cuda/" not in assert_builds("torch-c++ -M a.cpp | grep -E 'ATen|c10'", tmp_path)


def test_a_file_that_needs_the_toolkit_anyway_gets_a_plain_include():
    text = TOP + "#include <cuda_runtime.h>\n" + SOURCES["inside a function"]
    assert fixed("a.cpp", text).count("#ifdef") == 1


def test_a_header_of_the_projects_own_stays():
    text = TOP + '#include "THCounter.h"\n#include "THC.h"\n'
    assert fixed("a.cpp", text, {"THC.h": ""}) == text


@pytest.mark.torch
def test_a_header_that_still_ships_gets_its_folder(tmp_path):
    text, command = TOP + '#include "THCAtomics.cuh"\n', "nvcc -I$TORCH_INCLUDE -std=c++20 -M a.cu"
    assert_fails(command, write(tmp_path, {"a.cu": text}))
    assert_builds(command, write(tmp_path, {"a.cu": fixed("a.cu", text)}))
