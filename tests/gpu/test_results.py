"""Fixed programs compute what they should. Without a GPU, every test ends in a skip."""

import shutil
import sys
from pathlib import Path

import pytest
from compilers import assert_builds, assert_fails, environment
from trees import TARGET, archfix, archfix_json, write

from archfix.catalogue import load_catalogue
from archfix.toolchain.probes import installed_gpus

pytestmark = pytest.mark.gpu
PROGRAMS = Path(__file__).parent / "programs"
MAKEFILE = "app: main.cu\n\tnvcc {} main.cu -o app\n"
REPORTING_KERNEL = """\
#include <stdio.h>
__global__ void idle() {}
int main() {
  idle<<<1, 1>>>();
  cudaError_t error = cudaGetLastError();
  puts(cudaGetErrorString(error));
  return error;
}
"""


def the_gpu():
    return next(iter(installed_gpus()), None) or pytest.skip("needs a GPU")


def applied_rules(project, *flags):
    findings = archfix_json("apply", "--repo", project, *flags)["findings"]
    assert all(finding["applied"] for finding in findings)
    return {finding["rule"] for finding in findings}


@pytest.mark.parametrize("rule", sorted(path.stem for path in PROGRAMS.glob("*.cu")))
@pytest.mark.slow
def test_a_fixed_program_passes_its_own_checks(rule, tmp_path):
    shutil.copy(PROGRAMS / f"{rule}.cu", tmp_path / "main.cu")
    shutil.copy(PROGRAMS / "expect.h", tmp_path)
    assert_fails("make", write(tmp_path, {"Makefile": MAKEFILE.format("-arch=sm_75")}))
    assert rule in applied_rules(tmp_path, *TARGET, "--unsafe-fixes")
    assert_builds("make", tmp_path)
    the_gpu()
    assert_builds("./app", tmp_path)


def test_a_kernel_template_from_another_file_runs(tmp_path):
    the_gpu()
    example = load_catalogue()["kernel-template-stubs"].example
    main = """\
#include "expect.h"
template <typename T> __global__ void fill(T* out);
int main() {
  int* out = zeroed<int>(1);
  fill<int><<<1, 1>>>(out);
  assert(fetched(out) == 1);
}
"""
    shutil.copy(PROGRAMS / "expect.h", tmp_path)
    write(tmp_path, {**example.shared, **example.broken, "main.cu": main})
    assert applied_rules(tmp_path, *TARGET) == {"kernel-template-stubs"}
    assert_builds("make && ./app", tmp_path)


def test_kernels_launch_kernels_where_the_limit_on_waits_is_refused(tmp_path):
    gpu = the_gpu()
    if gpu.number < 90:
        pytest.skip("needs a GPU from 9.0")
    main = """\
#include "expect.h"
__global__ void count(int* out, int depth) {
  atomicAdd(out, 1);
  if (depth) count<<<1, 1>>>(out, depth - 1);
}
int main() {
  int* out = zeroed<int>(1);
  cudaDeviceSetLimit(cudaLimitDevRuntimeSyncDepth, 8);
  count<<<1, 1>>>(out, 7);
  assert(fetched(out) == 8);
}
"""
    shutil.copy(PROGRAMS / "expect.h", tmp_path)
    write(tmp_path, {"Makefile": MAKEFILE.format("-arch=native -rdc=true"), "main.cu": main})
    assert_builds("make && ! ./app", tmp_path)
    assert applied_rules(tmp_path, *TARGET, "--gpu", gpu.dotted) == {"sync-depth-limit"}
    assert_builds("make -B && ./app", tmp_path)


def test_a_kernel_without_its_last_wait_still_ends_after_its_children(tmp_path):
    main = """\
#include "expect.h"
__global__ void late(int* out) {
  for (long long start = clock64(); clock64() - start < 50000000;) {}
  *out = 21;
}
__global__ void parent(int* out) {
  late<<<1, 1>>>(out);
  cudaDeviceSynchronize();
}
__global__ void twice(int* out) { *out *= 2; }
int main() {
  int* out = zeroed<int>(1);
  parent<<<1, 1>>>(out);
  twice<<<1, 1>>>(out);
  assert(fetched(out) == 42);
}
"""
    the_gpu()
    shutil.copy(PROGRAMS / "expect.h", tmp_path)
    write(tmp_path, {"Makefile": MAKEFILE.format("-arch=native -rdc=true"), "main.cu": main})
    assert_fails("make", tmp_path)
    assert applied_rules(tmp_path, *TARGET, "--unsafe-fixes") == {"device-side-sync"}
    assert_builds("make && ./app", tmp_path)


@pytest.mark.parametrize(
    "flags", ["-arch=sm_35", "-gencode arch=compute_35,code=[sm_35,compute_35]"]
)
def test_a_list_that_had_ptx_runs_on_this_gpu(flags, tmp_path):
    the_gpu()
    write(tmp_path, {"Makefile": MAKEFILE.format(flags), "main.cu": REPORTING_KERNEL})
    assert applied_rules(tmp_path, *TARGET) == {"cuda-arch"}
    assert_builds("make && ./app", tmp_path)


def test_the_advice_for_a_list_without_ptx_leads_to_a_program_that_runs(tmp_path):
    gpu = the_gpu()
    if gpu.number == 75:
        pytest.skip("needs a GPU that the default list leaves out")
    makefile = MAKEFILE.format(
        "-gencode arch=compute_35,code=sm_35 -gencode arch=compute_75,code=sm_75"
    )
    write(tmp_path, {"Makefile": makefile, "main.cu": REPORTING_KERNEL})
    assert f"--gpu {gpu.dotted}" in archfix("apply", "--repo", tmp_path, *TARGET).stdout
    log = assert_fails("make && ./app", tmp_path)
    assert archfix_json("diagnose", "-", stdin=log)["causes"][0]["rule"] == "no-kernel-image"

    assert applied_rules(tmp_path, *TARGET, "--gpu", gpu.dotted) == {"cuda-arch"}
    assert_builds("make -B && ./app", tmp_path)


def test_doctor_sees_the_gpu_and_its_driver(tmp_path):
    gpu = the_gpu()
    checks = archfix_json("doctor", cwd=tmp_path, env=environment())["checks"]
    details = {check["name"]: check["detail"] for check in checks if check["status"] == "ok"}
    assert gpu.dotted in details["GPU"] and "CUDA up to" in details["driver"]


@pytest.mark.torch
@pytest.mark.slow
def test_a_thc_extension_agrees_with_torch(tmp_path):
    the_gpu()
    project = shutil.copytree(PROGRAMS / "thc", tmp_path / "thc")
    assert_fails("python setup.py build_ext --inplace", project)
    rules = applied_rules(project, "--cuda", "13.0", "--python", sys.executable)
    assert rules >= {"th-blas", "thc-calls", "thc-ceil-div", "thc-state", "at-dispatch-type"}
    assert_builds("python setup.py build_ext --inplace && python compare.py", project)
