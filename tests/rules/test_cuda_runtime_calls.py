"""The runtime's structs and calls that CUDA 13 changed."""

import pytest
from compilers import assert_builds, assert_fails
from trees import fixed, plan, write

PROPERTIES = """\
#include <cuda_runtime_api.h>
struct Context { struct cudaDeviceProp prop; int clockRate; };

// Kilohertz.
double speed(const struct cudaDeviceProp *p, struct Context *context) {
  return (double)p->clockRate + context->prop.memoryClockRate + context->clockRate;
}

int modes(int count) {
  struct cudaDeviceProp all[8];
  int i, sum = 0;
  for (i = 0; i < count; i++) cudaGetDeviceProperties(&all[i], i);
  return all[0].computeMode + all[1].cooperativeMultiDeviceLaunch + sum;
}

struct cudaDeviceProp *fetched(int device);
int spaced(struct cudaDeviceProp *all, struct Context *context, int device) {
  return all [0].clockRate + (all[1]).clockRate + ( *all ).clockRate + context->
      prop.clockRate + context -> prop . clockRate + fetched (device)->clockRate;
}
"""
MEMORY = """\
#include <cuda.h>
#include <cuda_runtime_api.h>
#define CHECK(call) do { if (call) return; } while (0)
void move(float *data, int device, CUcontext *context) {
  CHECK(cudaMemPrefetchAsync(data, 4, device, 0));
  CHECK(cudaMemAdvise(data, 4,
                      cudaMemAdviseSetReadMostly, 0));
  CHECK(cuCtxCreate(context, 0, device));
}
"""


@pytest.mark.parametrize("name", ["a.c", "a.cu"])
@pytest.mark.parametrize("text", [PROPERTIES, MEMORY], ids=["properties", "memory"])
def test_the_fix_builds_on_13_and_still_on_12(name, text, tmp_path):
    build = f"nvcc -c {name} -Xcompiler -Werror=incompatible-pointer-types".removesuffix(
        "" if name == "a.c" else " -Xcompiler -Werror=incompatible-pointer-types"
    )
    assert_fails(build, write(tmp_path, {name: text}))
    write(tmp_path, {name: fixed(name, text)})
    assert_builds(build, tmp_path)
    assert_builds(build, tmp_path, cuda="12.9")


def test_only_fields_of_cuda_device_prop_change():
    after = fixed("a.cu", PROPERTIES)
    assert "+ context->clockRate;" in after and "}\n\n// Kilohertz.\n" in after


@pytest.mark.parametrize(
    "text",
    [
        (
            "#if __CUDA_ARCH__ < 600\n__device__ double atomicAdd(double* a, double v) { return "
            "*a; }\n#endif\n"
        ),
        (
            "#include <thrust/functional.h>\n"
            "namespace cuda { namespace mine { namespace cuda {} thrust::identity<int> same; } }\n"
        ),
        "#include <cub/thread/thread_operators.cuh>\n"
        "struct Half { __device__ float operator()(int x) const { return x; } };\n"
        "cub::TransformInputIterator<float, Half, cub::CountingInputIterator<int>> "
        "halves(cub::CountingInputIterator<int>(0), Half());\n"
        "__device__ int lane() { cub::CTA_SYNC(); return CUB_MAX(cub::LaneId(), 1u); }\n",
        (
            "#include <thrust/functional.h>\nstruct Base {};\n"
            "struct Add : Base, thrust::binary_function<int, int, int> {};\n"
        ),
        '#include <nvToolsExt.h>\nvoid mark() { nvtxRangePushA("a"); }\n',
        (
            "bool on_device(void* p) { cudaPointerAttributes a; cudaPointerGetAttributes(&a, p); "
            "return a.memoryType == 2; }\n"
        ),
    ],
)
@pytest.mark.long
def test_more_shapes_compile(text, tmp_path):
    assert_fails("nvcc -cuda a.cu", write(tmp_path, {"a.cu": text}))
    assert_builds("nvcc -cuda a.cu", write(tmp_path, {"a.cu": fixed("a.cu", text)}))


MEMORY_CALLS = """\
#include <cuda.h>
#include <cuda_runtime_api.h>
void place(void* data, CUdeviceptr pointer, int anywhere, int wanted) {
  CUdevice gpu;
  cuCtxGetDevice(&gpu);
  if (wanted)
    cudaMemPrefetchAsync(data, 8, anywhere,
                         0);
  else cuMemAdvise(pointer, 8, CU_MEM_ADVISE_SET_ACCESSED_BY, CU_DEVICE_CPU);
  for (int i = 0; i < 2; i++)
    cuMemPrefetchAsync(pointer, 8, gpu, 0);
}
"""


@pytest.mark.parametrize("name", ["a.c", "a.cpp"])
def test_memory_calls_build_on_both_sides(name, tmp_path):
    text, build = fixed(name, MEMORY_CALLS), f"nvcc -c {name}"
    assert "{CU_MEM_LOCATION_TYPE_DEVICE, gpu}" in text and "{anywhere == cudaCpuDeviceId" in text
    assert_fails(build, write(tmp_path, {name: MEMORY_CALLS}))
    for cuda in ("12.9", "13.0"):
        assert_builds(build, write(tmp_path, {name: text}), cuda)


def test_memory_type_is_unsafe_where_an_error_meant_host_memory():
    text = (
        "bool on_host(void* p) {\n  cudaPointerAttributes a;\n"
        "  return cudaPointerGetAttributes(&a, p) == cudaErrorInvalidValue || a.memoryType == 1;\n}"
    )
    (finding,) = plan({"a.cu": text}).findings
    assert finding.fix == "unsafe" and "cudaMemoryTypeUnregistered" in finding.message


def test_a_field_that_a_macro_reads_is_listed():
    text = (
        "#define SHOW(label, field) print(label, p.field)\n"
        "void show(cudaDeviceProp p, int clockRate) {\n"
        "  SHOW(clockRate, warpSize);\n  SHOW(0, clockRate);\n}\n"
    )
    assert [(f.line, f.fix) for f in plan({"a.cu": text}).findings] == [(4, "manual")]


def test_a_call_in_a_condition_builds_on_both_sides(tmp_path):
    text = (
        "#include <cuda.h>\nint open(CUcontext* context) {\n"
        "  if (cuCtxCreate(context, 0, 0) != CUDA_SUCCESS)\n  {\n    return 1;\n  }\n"
        "  return 0;\n}\n"
    )
    write(tmp_path, {"a.cpp": fixed("a.cpp", text)})
    for cuda in ("12.9", "13.0"):
        assert_builds("nvcc -c a.cpp", tmp_path, cuda)


@pytest.mark.parametrize(("between", "searches"), [("", False), ("job = job->next;", True)])
def test_a_device_number_in_a_member_is_used_again(between, searches):
    text = (
        "int f(Job* job) {\n  cudaDeviceProp p;\n  cudaGetDeviceProperties(&p, job->gpu);\n"
        f"  {between}\n  return p.clockRate;\n}}\n"
    )
    assert ("Ordinal" in fixed("a.cu", text)) == searches


@pytest.mark.parametrize(
    "line", ["int kept; {}", "{} int kept;", "{} /* a\n b */ int kept;", "int kept; /* a\n b */ {}"]
)
def test_a_guard_takes_in_no_code_that_shares_its_lines(line, tmp_path):
    own = "__device__ double atomicAdd(double* p, double v) { return *p += v; }"
    after = fixed("a.cu", f"{line.format(own)}\nint* user = &kept;\n")
    assert_builds("nvcc -cuda a.cu", write(tmp_path, {"a.cu": after}))


def test_a_product_in_a_loop_macro_declares_nothing():
    text = "int f(int n) { cudaDeviceProp p; REPEAT(n * p) { return p.clockRate; } }\n"
    assert ".clockRate" not in fixed("a.cu", text)


def test_a_call_that_opens_a_block_keeps_its_old_form_too(tmp_path):
    head = "#include <cuda.h>\nvoid f(CUcontext c, CUdevice d) {\n"
    after = fixed(
        "a.cu", f"{head}  if (cuCtxCreate(&c, 0, d)) {{  // Busy.\n    return;\n  }}\n}}\n"
    )
    assert "#else\n  if (cuCtxCreate(&c, 0, d))\n#endif\n  {  // Busy.\n" in after
    assert_builds("nvcc -cuda a.cu", write(tmp_path, {"a.cu": after}))


DEPTH = (
    "void f(int n) {{ CHECK(::cudaDeviceSetLimit(cudaLimitDevRuntimeSyncDepth, {})); {} }}\n".format
)
READ_BACK = "cudaDeviceGetLimit(&n, cudaLimitDevRuntimeSyncDepth);"


@pytest.mark.parametrize(
    ("files", "gpu", "fixes"),
    [
        ({"a.cu": DEPTH("n + 1", "")}, "9.0", ["safe"]),
        ({"a.cu": DEPTH("n", "")}, "8.6", []),
        ({"a.cu": DEPTH("n", "")}, "", ["unsafe"]),
        ({"a.cu": DEPTH("n++", "")}, "9.0", ["unsafe"]),
        ({"a.cu": DEPTH("next()", "")}, "9.0", ["unsafe"]),
        ({"a.cu": DEPTH("n", READ_BACK)}, "9.0", ["unsafe"]),
        ({"a.cu": DEPTH("n", ""), "Makefile": "F = -DCUDA_FORCE_CDP1_IF_SUPPORTED\n"}, "", []),
    ],
)
def test_the_limit_on_waits_goes_only_for_cards_that_refuse_it(files, gpu, fixes):
    findings = plan(files, unsafe=True, **({"gpu": gpu} if gpu else {})).findings
    assert [finding.fix for finding in findings if finding.rule == "sync-depth-limit"] == fixes


LIMIT = "cudaDeviceSetLimit(cudaLimitDevRuntimeSyncDepth, n)"


@pytest.mark.parametrize("body", [f"{LIMIT};", f"if (n) {LIMIT}; else {LIMIT};"])
def test_a_limit_whose_result_is_dropped_gives_no_warning(body, tmp_path):
    text = f"#include <cuda_runtime.h>\nvoid f(int n) {{ {body} }}\n"
    write(tmp_path, {"a.c": fixed("a.c", text, gpu="9.0")})
    assert "(void)(CUDART_VERSION" in (tmp_path / "a.c").read_text()
    assert_builds('gcc -Wall -Werror -I"$CUDA_HOME/include" -c a.c', tmp_path)


@pytest.mark.parametrize(
    "body",
    [f"if ({LIMIT}) on_host();", f"if (n) n = (int){LIMIT};", f"EXPECT_NE(cudaSuccess, {LIMIT});"],
)
def test_a_limit_whose_result_may_choose_a_way_waits(body):
    report = plan({"a.cu": f"void f(int n) {{ {body} }}\n"}, True, gpu="9.0")
    assert b"(void)" not in report.diff
    assert [finding.fix for finding in report.findings] == ["unsafe"]
