"""Shapes of the CUDA and CMake faults beyond each rule's own example."""

import pytest
from compilers import assert_builds, assert_fails
from trees import fixed, plan, write

import archfix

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
def test_more_shapes_compile(text, tmp_path):
    assert_fails("nvcc -cuda a.cu", write(tmp_path, {"a.cu": text}))
    assert_builds("nvcc -cuda a.cu", write(tmp_path, {"a.cu": fixed("a.cu", text)}))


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


THRUST = "#include <thrust/pair.h>\n"
HEAD = "cmake_minimum_required(VERSION 3.18)\n"


@pytest.mark.parametrize(
    "lists",
    [
        f"{HEAD}project(a CXX CUDA)\nset(CMAKE_CXX_STANDARD 11)\nadd_library(a a.cu)\n",
        (
            f"{HEAD}project(a CXX CUDA)\nset(STD 14)\nadd_library(a a.cu)\n"
            f"set_target_properties(a PROPERTIES CUDA_STANDARD ${{STD}})\n"
        ),
        (
            "CMAKE_MINIMUM_REQUIRED(VERSION 2.8)\nproject(a CXX)\nfind_package(CUDA REQUIRED)\n"
            'set(CMAKE_CXX_FLAGS "-std=c++11")\ncuda_add_library(a a.cu b.cpp)\n'
        ),
        "project(a CXX CUDA)\ncmake_minimum_required(VERSION 3.18)\nadd_library(a a.cu)\n",
        "project(a CXX)\ninclude_directories(.)\nadd_library(a c.cpp)\n",
        (
            f"{HEAD}project(a CXX CUDA)\nfind_package(CUDAToolkit)\nadd_library(a SHARED c.cpp)\n"
            "target_link_libraries(a PRIVATE CUDA::nvToolsExt)\n"
        ),
    ],
)
def test_cmake_projects_build(lists, tmp_path):
    sources = {
        name: THRUST * (name != "c.cpp") for name in ("a.cu", "b.cpp", "c.cpp") if name in lists
    }
    write(tmp_path, {"CMakeLists.txt": lists, **sources})
    # The wheels have no unversioned libcudart.so for the find modules.
    build = "cmake -B {0} -DCUDA_CUDART_LIBRARY=$CUDART -DCUDA_CUDART=$CUDART && cmake --build {0}"
    assert_fails(build.format("before"), tmp_path)
    archfix.apply(tmp_path, archfix.Options(cuda="13.0", cmake="4.0"))
    assert_builds(build.format("after"), tmp_path)


def test_cxx17_is_only_for_builds_whose_compiler_sees_cccl():
    files = {
        "a/Makefile": "CXXFLAGS = -std=c++11\nNVCCFLAGS = -std=c++11\n",
        "a/kernel.cu": '#include "shared.h"\n',
        "a/host.cpp": '#include "shared.h"\n',
        "a/shared.h": f"#ifdef __CUDACC__\n{THRUST}#endif\n",
        "b/Makefile": "NVCCFLAGS = -std=c++11\n",
        "b/plain.cu": "",
    }
    changes = [(change.path, change.after) for change in plan(files).changes]
    assert changes == [("a/Makefile", b"CXXFLAGS = -std=c++11\nNVCCFLAGS = -std=c++17\n")]


def test_a_vendored_cub_keeps_its_names():
    files = {"a.cu": "#include <cub/cub.cuh>\ncub::Sum sum;\n", "ext/cub/cub.cuh": ""}
    assert plan(files).findings == []


def test_fetched_dependencies_get_the_policy_remedy():
    report = plan({"CMakeLists.txt": f"{HEAD}FetchContent_Declare(x URL x.zip)\n"})
    assert "CMAKE_POLICY_VERSION_MINIMUM=3.5" in report.notes[0] and not report.findings


def test_ifdef_with_operators_is_unsafe_around_code():
    (finding,) = plan({"a.cpp": "#ifdef A || B\nint x;\n#endif\n"}).findings
    assert finding.fix == "unsafe"


def test_a_simple_project_needs_no_minimum_version(tmp_path):
    files = {"CMakeLists.txt": "project(a CXX)\nadd_library(a c.cpp)\n", "c.cpp": ""}
    assert_builds("cmake -B out", write(tmp_path, files))
    assert plan(files).findings == []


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


def test_a_log_shows_a_missing_standard_header(tmp_path):
    files = {"types.h": "#define BYTE std::uint8_t\n", "a.cpp": '#include "types.h"\nBYTE b;\n'}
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


@pytest.mark.parametrize("given", ["", " ${ARCHS}"])
def test_gpu_detection_by_default(given):
    start, call = 'set(ARCHS "Auto" CACHE STRING "")\n', f"cuda_select_nvcc_arch_flags(F{given})\n"
    fallback = "set(CUDA_COMMON_GPU_ARCHITECTURES 7.5 8.0 8.6+PTX 9.0)\n"
    assert fixed("a.cmake", start + call, gpu="9.0") == start + fallback + call


DETECTION = f"""\
{HEAD}project(a CXX CUDA)
include(FindCUDA/select_compute_arch)
CUDA_DETECT_INSTALLED_GPUS(GPUS)
string(STRIP "${{GPUS}}" GPUS)
string(REPLACE "." "" CMAKE_CUDA_ARCHITECTURES "${{GPUS}}")
message("chosen: ${{CMAKE_CUDA_ARCHITECTURES}}.")
add_library(a a.cu)
"""


def test_a_project_that_reads_the_detected_gpus_itself(tmp_path):
    build = "CUDA_VISIBLE_DEVICES= cmake -B {0} && cmake --build {0}".format
    write(tmp_path, {"CMakeLists.txt": DETECTION, "a.cu": ""})
    assert_fails(build("before"), tmp_path)
    write(tmp_path, {"CMakeLists.txt": fixed("CMakeLists.txt", DETECTION, gpu="8.9")})
    assert "chosen: 89." in assert_builds(build("after"), tmp_path)
    assert "chosen: 120." in assert_builds("cmake after -DCUDA_GPU_DETECT_OUTPUT=12.0", tmp_path)


def test_detection_for_the_selector_keeps_its_ptx():
    text = "cuda_detect_installed_gpus(GPUS)\ncuda_select_nvcc_arch_flags(F ${GPUS})\n"
    assert fixed("a.cmake", text) == f"set(CUDA_COMMON_GPU_ARCHITECTURES 7.5 8.0 8.6+PTX)\n{text}"


def test_a_detection_function_of_the_projects_own_stays():
    own = "function(cuda_detect_installed_gpus out)\nendfunction()\n"
    assert not plan({"a.cmake": f"{own}cuda_detect_installed_gpus(GPUS)\n"}).findings


def test_native_gets_a_note_and_no_edit():
    report = plan({"CMakeLists.txt": f"{HEAD}set(CMAKE_CUDA_ARCHITECTURES native)\n"})
    assert not report.findings and report.notes[0].startswith("CMakeLists.txt:2 builds for")


def test_a_script_with_settings_for_several_toolkits_stays():
    arm = (
        "  cu{0}{1}) export CUDA_HOME=/usr/local/cuda-{0}.{1} TORCH_CUDA_ARCH_LIST=6.1 ;;\n".format
    )
    assert plan({"release.sh": f"case $1 in\n{arm(10, 2)}{arm(11, 3)}esac\n"}).findings == []
    assert plan({"build.sh": "#/usr/local/cuda-9.0\n/usr/local/cuda-10.2/bin/nvcc a.cu\n"}).changes


def test_inline_ptx_gets_sync_and_a_mask(tmp_path):
    kernel = '__global__ void f(int* x) {{ asm({} : "+r"(*x)); }} // shfl.up.b32\n'.format
    old = kernel(
        r'"{.reg .pred p;\tshfl.up.b32 %0|p, %0, 1, 0;" /* vote.any.pred */ '
        '"vote.ballot.b32 %0, p ;}"'
    )
    assert_fails("nvcc -cubin a.cu", write(tmp_path, {"a.cu": old}))
    assert not plan({"a.cu": old}).changes
    new = fixed("a.cu", old, unsafe=True)
    assert r"\tshfl.sync.up.b32 %0|p, %0, 1, 0, 0xffffffff;" in new and "/* vote.any.pred */" in new
    assert_builds("nvcc -cubin a.cu", write(tmp_path, {"a.cu": new}))
    split = plan({"a.cu": kernel('"shfl.up.b32 %0, " "%0, 1, 0;"')}, unsafe=True)
    assert [(f.rule, f.fix) for f in split.findings] == [("warp-sync", "manual")]


def test_a_ballot_of_all_active_lanes(tmp_path):
    kernel = "__global__ void f(unsigned* x) {{ *x = {}; }}\n".format
    (change,) = plan({"a.cu": kernel("__ballot(1)")}, unsafe=True).changes
    assert change.after.decode() == kernel("__activemask()")
    assert_builds("nvcc -cubin a.cu", write(tmp_path, {"a.cu": change.after}))


@pytest.mark.parametrize(
    ("body", "mask"),
    [
        ("if (threadIdx.x < 4) { x[0]++; CALL; }", "__activemask()"),
        (
            "int i = blockIdx.x * 64 + threadIdx.x, j = 0; if (x[i]) j++; else CALL;",
            "__activemask()",
        ),
        (
            "for (int i = threadIdx.x; i < n; i += 64) for (int j = 0; j < 2; j++) CALL;",
            "__activemask()",
        ),
        ("int t = threadIdx.x % 32; int u = t + 1; while (u < n) { CALL; }", "__activemask()"),
        ("if (threadIdx.x == 0) { x[0]++; } CALL;", "0xffffffff"),
        ("if (threadIdx.x == 0) x[0]++; CALL;", "0xffffffff"),
        ("if (threadIdx.x < 32) CALL;", "0xffffffff"),
        ("int warp = threadIdx.x / warpSize; if (warp == 0) { CALL; }", "0xffffffff"),
        ("for (int step = 16; step > n; step /= 2) CALL;", "0xffffffff"),
    ],
)
def test_the_mask_names_only_lanes_that_come(body, mask):
    kernel = f"__global__ void f(int* x, int n) {{ {body} }}\n"
    after = fixed("a.cu", kernel.replace("CALL", "*x = __any(*x)"), unsafe=True)
    assert after == kernel.replace("CALL", f"*x = __any_sync({mask}, *x)")


def test_inline_ptx_in_a_branch_of_some_lanes_is_listed():
    text = 'void f(int* x) { if (threadIdx.x) asm("shfl.up.b32 %0, %0, 1, 0;" : "+r"(*x)); }'
    assert [finding.fix for finding in plan({"a.cu": text}, unsafe=True).findings] == ["manual"]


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


@pytest.mark.parametrize(
    "body",
    [
        'asm("{.reg .pred p; vote.ballot.sync.b32 %0, p, -1;}" : "=r"(*x));',
        '#ifdef NEW\nasm("shfl.sync.up.b32 %0, %0, 1, 0, -1;" : "+r"(*x));\n'
        '#else\nasm("shfl.up.b32 %0, %0, 1, 0;" : "+r"(*x));\n#endif',
    ],
)
def test_inline_ptx_that_has_its_sync_stays(body, tmp_path):
    files = {"a.cu": f"__global__ void f(int* x) {{\n{body}\n}}\n"}
    assert_builds("nvcc -DNEW -cubin a.cu", write(tmp_path, files))
    assert not plan(files, unsafe=True).findings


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


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("src/HIP/vote.cuh", "int f() { return __ballot(1); }\n"),
        ("scripts/CI/make.sh", "nvcc -arch=sm_70 a.cu\n"),
        ("linux_cu102.cmake", "set(CMAKE_CUDA_COMPILER /usr/local/cuda-10.2/bin/nvcc)\n"),
        ("ci/wheel.sh", "nvcc -arch=sm_70 a.cu\n"),
        ("packaging/conda.py", 'flags = "-gencode=arch=compute_50,code=sm_50"\n'),
        ("prepare.sh", "dnf install cuda-nvcc-12-8\nnvcc -arch=sm_70 a.cu\n"),
        ("a.cmake", "find_package(CUDAToolkit OPTIONAL_COMPONENTS nvToolsExt)\n"),
        ("a.cmake", "find_and_import(nvToolsExt ALT nvToolsExt64)\n"),
        ("a.py", "path = ctypes.util.find_library('nvToolsExt')\n"),
        (
            "a.cu",
            "#ifdef __HIP_ARCH__\n__device__ double atomicAdd(double* p, double v) {}\n#endif\n",
        ),
        ("a.cmake", "if(NOT NVTX3_DIR)\n  target_link_libraries(a nvToolsExt)\nendif()\n"),
    ],
)
def test_files_for_another_toolchain(path, text):
    assert not plan({path: text}, unsafe=True).findings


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


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("V = -5\nCXX := g++$(V)", "V =\nCXX := g++$(V)"),
        ("V = 4.8\nCXX := g++-$(V)", "V = 4.8\nCXX := g++"),
        (
            "V ?= 8.0\nCUDA_HOME := /usr/local/cuda-$(V)",
            "V ?= 13.0\nCUDA_HOME := /usr/local/cuda-$(V)",
        ),
        ("V = 12\nCXX := g++-$(V)", "V = 12\nCXX := g++-$(V)"),
        ("V = $(shell ./pick)\nCXX := g++-$(V)", "V = $(shell ./pick)\nCXX := g++-$(V)"),
    ],
)
def test_a_pin_that_a_variable_holds(old, new):
    rule = "\na.o:\n\tnvcc -ccbin $(CXX) -c a.cu\n"
    assert fixed("Makefile", old + rule) == new + rule


@pytest.mark.parametrize(
    "text",
    [
        "float shade(float x) { return saturate(x); }\n",
        "__device__ int times(int mul24) { return mul24 + math::mul24(1, 2); }\n",
    ],
)
def test_a_name_like_an_old_intrinsic_stays(text):
    assert not plan({"a.cu": text}).findings


def test_an_internal_header_stays_where_nvcc_compiles_the_cpp_file():
    source = {"a.cpp": "#include <cuda_runtime.h>\n#include <device_functions.h>\n"}
    makefile = "a.o: a.cpp\n\tnvcc {} -c a.cpp\n".format
    assert not plan({**source, "Makefile": makefile("-x cu")}).findings
    assert (
        plan({**source, "Makefile": makefile("")}).changes[0].after
        == b"#include <cuda_runtime.h>\n"
    )


@pytest.mark.parametrize(("include", "builds"), [("cstdio", True), ("cub/cub.cuh", False)])
def test_the_flag_for_old_dynamic_parallelism_does_not_suit_cub(include, builds, tmp_path):
    files = {
        "Makefile": "a.o:\n\tnvcc -rdc=true -DCUDA_FORCE_CDP1_IF_SUPPORTED -c a.cu\n",
        "a.cu": f"#include <{include}>\n__global__ void child() {{}}\n"
        "__global__ void parent() { child<<<1, 1>>>(); cudaDeviceSynchronize(); }\n",
    }
    (assert_builds if builds else assert_fails)("make", write(tmp_path, files))
    assert [f.rule for f in plan(files).findings] == ["device-side-sync"] * (not builds)


def test_a_minimum_in_each_branch_comes_before_its_project():
    branch = "  cmake_minimum_required(VERSION 3.18)\n  project(a LANGUAGES {})\n".format
    lists = f"if(ON_NVIDIA)\n{branch('CUDA')}else()\n{branch('HIP')}endif()\n"
    assert plan({"CMakeLists.txt": lists}).findings == []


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
