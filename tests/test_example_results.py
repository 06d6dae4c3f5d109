"""An example that can run on the CPU prints after its fix what it printed on the old toolchain."""

from typing import NamedTuple

import pytest
from compilers import TORCH as TORCH_PACKAGE
from compilers import assert_builds, need
from trees import plan, write

from archfix.catalogue import load_catalogue

GXX = "g++ -w -I. -x c++ driver.cu -o program"
NVCC = "nvcc -w driver.cu -o program"
WITH_CUDA = f"{GXX} -I$CUDA_HOME/include -I$CUDA_HOME/include/cccl"
LIB = "$TORCH_INCLUDE/../lib"
TORCH = f"{GXX} -std=c++20 -I$TORCH_INCLUDE -L{LIB} -lc10 -Wl,-rpath,{LIB}"
ON_HOST = "#include <cuda_runtime.h>\n#undef __device__\n#define __device__ __host__\n"
THROWN = "#define THROWS(call) [] { try { call; } catch (...) { return 1; } return 0; }()\n"
OLD_CHECK = "#define {}(holds, ...) if (!(holds)) throw 1\n".format
RUNTIME = """
#include <cuda.h>
#include <cuda_runtime.h>
CUresult cuCtxCreate(CUcontext*,
#if CUDA_VERSION >= 13000
  CUctxCreateParams*,
#endif
  unsigned, CUdevice) { return CUDA_SUCCESS; }
int where = 9;
#if CUDART_VERSION >= 13000
cudaError_t cudaMemPrefetchAsync(const void*, size_t, cudaMemLocation to, unsigned, cudaStream_t) {
  where = to.type == cudaMemLocationTypeHost ? -1 : to.id;
  return cudaSuccess;
}
cudaError_t cudaGetDeviceProperties(cudaDeviceProp*, int) { return cudaSuccess; }
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr what, int device) {
  *value = what == cudaDevAttrClockRate ? 1000 + device : 0;
  return cudaSuccess;
}
#else
cudaError_t cudaMemPrefetchAsync(const void*, size_t, int to, cudaStream_t) {
  where = to;
  return cudaSuccess;
}
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* p, int device) {
  p->clockRate = 1000 + device;
  return cudaSuccess;
}
#endif
"""


class Run(NamedTuple):
    values: str
    """What the driver prints, as the right side of a `<<`."""
    build: str = GXX
    old_build: str = ""
    old_cuda: str = "13.0"
    prelude: str = ""
    old_prelude: str = ""
    """What the old toolchain had, where it cannot be installed."""


RUNS = {
    "backend-include-guard": Run("sides", old_build=f"{GXX} -DWITH_CUDA"),
    "ceil-div-types": Run(
        "blocks({})",
        prelude="#include <THC/THCDeviceUtils.cuh>\n"
        "int64_t Tensor::numel() const { return 5000; }\n",
    ),
    "gcc-attributes": Run("sizeof(Tile) << alignof(Tile) << __alignof__(scratch)"),
    "ifdef-with-operators": Run("sizeof size", f"{GXX} -DWITH_HIP", f"{GXX} -DWITH_CUDA"),
    "mixed-clocks": Run(
        "(start <= std::chrono::steady_clock::now())",
        old_prelude="#include <chrono>\n#define high_resolution_clock steady_clock\n",
    ),
    "operator-names": Run("inside(5, true) << inside(9, true) << inside(9, false)"),
    "unistd-header": Run('appears(".") << appears("absent")'),
    "unsigned-aliases": Run("count - 1"),
    "variable-length-arrays": Run("first(3)"),
    "cccl-names": Run(
        "combine(2, 5)",
        NVCC,
        old_cuda="12.9",
        prelude="#include <cub/thread/thread_operators.cuh>\n#include <cuda/functional>\n"
        + ON_HOST,
    ),
    "cuda-call-signatures": Run(
        "(prepare(0, 0, 4), where)", WITH_CUDA, old_cuda="12.9", prelude=RUNTIME
    ),
    "cuda-struct-fields": Run("kilohertz(2)", WITH_CUDA, old_cuda="12.9", prelude=RUNTIME),
    "cufft-results": Run(
        "name(CUFFT_INVALID_DEVICE) << name(CUFFT_SUCCESS)", WITH_CUDA, old_cuda="12.9"
    ),
    "own-lerp": Run(
        "lerp(10.f, 20.f, 0.25f)",
        f"{NVCC} -std=c++20 --expt-relaxed-constexpr",
        f"{NVCC} -std=c++14",
    ),
    "thrust-functor-bases": Run("Twice()(4)", f"{WITH_CUDA} -D__device__=", old_cuda="12.9"),
    "at-check": Run(
        "THROWS(resize(0)) << THROWS(resize(1))",
        TORCH,
        prelude=THROWN,
        old_prelude=OLD_CHECK("AT_CHECK"),
    ),
    "th-arg-check": Run(
        "THROWS(check(3)) << THROWS(check(4))",
        TORCH,
        prelude=THROWN,
        old_prelude=OLD_CHECK("THArgCheck"),
    ),
    "thc-ceil-div": Run(
        "blocks(64) << blocks(65)",
        TORCH,
        old_prelude="#define THCCeilDiv(a, b) ((a + b - 1) / b)\n",
    ),
    "thc-state": Run("launch(600)", TORCH, old_prelude="struct THCState {}* state;\n"),
}


@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=[pytest.mark.torch] * (run.build == TORCH)) for n, run in RUNS.items()],
)
@pytest.mark.long
def test_the_example_prints_the_same(name, tmp_path):
    example, run = load_catalogue()[name].example, RUNS[name]
    old = {**example.shared, **example.broken}
    changes = plan(old, **example.target).changes
    new = old | {change.path: change.after for change in changes}
    assert changes

    def printed(files, prelude, build, cuda):
        includes = "".join(f'#include "{path}"\n' for path in example.broken)
        driver = f"{run.prelude}{prelude}{includes}#include <iostream>\n"
        driver += f"int main() {{ std::cout << {run.values}; }}\n"
        folder = write(tmp_path / str(files is old), {**files, "driver.cu": driver})
        if run.build == TORCH or "cufft" in name:
            need(TORCH_PACKAGE, "the torch extra")
        assert_builds(build, folder, cuda)
        return assert_builds("./program", folder, cuda)

    before = printed(old, run.old_prelude, run.old_build or run.build, run.old_cuda)
    assert printed(new, "", run.build, "13.0") == before != ""
