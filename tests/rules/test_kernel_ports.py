"""Warp masks that can be proved, reductions in lockstep, and waits inside a kernel."""

import pytest
from compilers import assert_builds, assert_fails
from trees import fixed, plan, write

SUM = "__device__ int sum(int v) { return __shfl_down(v, 1); }\n"
NESTED = "__global__ void child() {{}}\n__global__ void parent(int* x) {{\n{}\n}}\n".format
WAIT = "  child<<<1, 1>>>();\n  cudaDeviceSynchronize();"
MAKEFILE = {"Makefile": "a.o: a.cu\n\tnvcc -arch=sm_86 -rdc=true -c a.cu\n"}


@pytest.mark.parametrize(
    ("rest", "fix"),
    [
        ("__global__ void k(int* x, int n) { if (n) *x = sum(*x); }", "safe"),
        ("", "unsafe"),
        ("__global__ void k(int* x) { if (threadIdx.x < 32) *x = sum(*x); }", "unsafe"),
        ("__global__ void k(int* x) { *x = sum(*x); run(sum); }", "unsafe"),
        (
            "__global__ void k(int* x) { *x = sum(*x); }\n// As <hip/hip_runtime.h> has it.",
            "unsafe",
        ),
    ],
)
def test_a_mask_is_safe_only_where_every_lane_provably_arrives(rest, fix):
    (finding,) = plan({"a.cu": f"{SUM}{rest}\n"}).findings
    assert finding.fix == fix


@pytest.mark.parametrize(
    ("steps", "listed"),
    [
        ("for (int d = 16; d; d /= 2) s[t] += s[t + d];", True),
        ("s[t] += s[t + 2]; s[t] += s[t + 1];", True),
        ("s[t] += s[t + 2]; __syncwarp(); s[t] += s[t + 1];", False),
        ("s[t] = s[t + 2]; at[t] = at[t + 2]; __syncwarp(); s[t] = s[t + 1];", False),
        ("for (int d = 64; d; d /= 2) { if (t < d) s[t] += s[t + d]; __syncthreads(); }", False),
    ],
)
def test_a_reduction_in_lockstep_is_named(steps, listed):
    report = plan(
        {"a.cu": f"__device__ void sum(volatile float* s, int* at, int t) {{\n{steps}\n}}\n"}
    )
    assert any("a.cu:2" in note and "__syncwarp" in note for note in report.notes) == listed


@pytest.mark.parametrize(
    ("body", "goes"),
    [
        (WAIT, True),
        (f"  if (*x) {{\n{WAIT}\n  }}", True),
        (f"  while (*x) {{\n{WAIT}\n  }}", False),
        (f"{WAIT}\n  *x = 1;", False),
        ("  child<<<1, 1>>>();\n  *x = cudaDeviceSynchronize();", False),
    ],
)
def test_only_a_kernels_last_wait_goes(body, goes):
    assert ("Synchronize" not in fixed("a.cu", NESTED(body), unsafe=True)) == goes


@pytest.mark.parametrize(
    ("local", "goes"),
    [
        ("Saver saver{x};", False),
        ("Saver savers[1] = {{x}};", False),
        ("Outer outer{{x}};", False),
        ("auto saver = Saver{x};", False),
        ("SAVE(x);", False),
        ("{ Saver saver{x}; }", True),
        ("Saver* saver = nullptr; int sizes[2]; dim3 grid(1); cudaStream_t stream;", True),
    ],
)
def test_a_wait_stays_for_a_destructor_that_runs_after_it(local, goes):
    header = (
        "struct Saver { int* p; __device__ ~Saver() { p[1] = p[0]; } };\n"
        "struct Outer { Saver inner; };\n#define SAVE(p) Saver saver{p}\n"
    )
    files = {"saver.h": header, "a.cu": '#include "saver.h"\n' + NESTED(f"  {local}\n{WAIT}")}
    assert [finding.fix for finding in plan(files).findings] == ["unsafe" if goes else "manual"]


def test_the_old_interface_is_offered_below_hopper(tmp_path):
    files = {"a.cu": NESTED(f"{WAIT}\n  *x = 1;"), **MAKEFILE}
    assert [finding.fix for finding in plan(files, gpu="8.6 9.0").remaining][:1] == ["manual"]
    assert_fails("make", write(tmp_path, files))
    changes = plan(files, unsafe=True, gpu="8.6").changes
    assert_builds("make", write(tmp_path, {change.path: change.after for change in changes}))


def test_a_template_is_no_warp_vote():
    assert not plan({"a.cu": "template <bool... B> bool all = __all<B...>::value;\n"}).findings


def test_functions_that_only_call_each_other_prove_no_mask():
    text = (
        "template <int A, int B> __device__ int take(int v) { return __shfl(v, 0, A); }\n"
        "template <int A> __device__ int take(int v) { return take<A, 32>(v); }\n"
    )
    assert not plan({"a.cuh": text}).diff
    assert plan({"a.cu": f"{text}__global__ void k(int* p) {{ *p = take<32>(*p); }}\n"}).diff
