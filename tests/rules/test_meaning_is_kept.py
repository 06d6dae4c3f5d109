"""Working C++ that a fix by spelling would harm, and what the fixes do beside it."""

import pytest
from compilers import assert_builds, assert_fails
from trees import OPTIONS, fixed, plan, snapshot, write

import archfix

TORCH = "#include <torch/extension.h>\n"
C_BUILD = {"Makefile": "a: a.c\n\t$(CC) a.c\n", "a.c": '#include "a.h"\n'}


@pytest.mark.parametrize(
    "text",
    [
        "struct P { char a[4] __attribute__((aligned(16))), b[4]; };",
        "struct W { char t; double v; } __attribute__((packed)) __attribute__((aligned(4)));",
        "struct __attribute__((aligned(4))) W { double v; };",
        "struct W { int bits : 3 __attribute__((aligned(16))); };",
        "double low __attribute__((aligned(4)));",
        'extern "C" float buffer[8] __attribute__((aligned(32)));\nfloat buffer[8];',
        "void die();\n__attribute__((noreturn)) void die() { throw 1; }",
        "void (*die)() __attribute__((noreturn));",
        "void f() __attribute__((aligned(64)));",
        'inline __attribute__((always_inline)) void f(int n) { asm("" :: "i"(n)); }',
        "#include <unistd.h>\nvoid f(Timer t) { t.sleep(1); sleep(10); }",
        "using namespace std;\nint size;\nvoid f(int n) {\n  int a[n];\n  a[0] = size;\n}",
        "struct V { static const int n = 3; };\nvoid f(V v) {\n  int a[v.n];\n  a[0] = 1;\n}",
        "struct __attribute__((aligned(32))) EXPORT V {};",
        "#include <rtos.h>\n__attribute__((noreturn)) void hook() { throw 1; }",
        "#define OPS(X) X(and) X(not)\n#define SAY(x) puts(#x)\nint b = (SAY(1 or 2));",
        "union V { unsigned uint; }; int f(V v) { return v.uint; }",
        "int f(int ulong) { return ulong * 2; }",
        "void f(int n) {\n  float row[n];\n#pragma omp parallel private(row)\n  row[0] = 1;\n}",
        (
            "#define COUNT(x) sizeof(x)\n#define N(y) COUNT(y)\nint f(int n) {\n"
            "  int a[n];\n  return N(a);\n}"
        ),
        "#define BYTES sizeof a\nint f(int n) {\n  int a[n];\n  return BYTES;\n}",
        "int f(int n) {\n  int a[n];\n  return UNSEEN(a);\n}",
        "typedef bool Flag;\nvoid f(int n) {\n  Flag a[n];\n  g(a);\n}",
        (
            "namespace w { __device__ int ceil(int n); } using namespace w;\n"
            "__global__ void k(int n) { ceil(n); }"
        ),
        TORCH
        + "struct B { template <class T> T* data(); };\nlong* f(B b) { auto p = b.data<long>(); }",
        "#define TEXT(x) #x\nconst char* s = TEXT(this and that);",
    ],
)
def test_windows_rules_leave_it(text):
    assert fixed("a.cu", f"{text}\n", os="windows") == f"{text}\n"


@pytest.mark.parametrize(
    "text",
    [
        "static const float ramp[8] __attribute__((aligned(32))) = {1, 2};\n",
        "#include <unistd.h>\nstatic void nap(void) { usleep(10); }\n",
        "static void f(int n) {\n  int a[n];\n  a[0] = 1;\n}\n",
        "static int f(int and, int not) { return and + not; }\n",
    ],
)
def test_a_header_that_c_reads_gets_no_cxx(text):
    assert fixed("a.h", text, C_BUILD, os="windows") == text


def test_windows_rules_leave_other_platforms_alone():
    code = "static int spare __attribute__((unused));\n"
    lists = "project(a CXX)\nif(UNIX)\n  add_library(a posix.cpp)\nendif()\nadd_library(b b.cpp)\n"
    files = {"CMakeLists.txt": lists, "posix.cpp": code, "b.cpp": f"#ifdef __riscv\n{code}#endif\n"}
    assert not plan(files, os="windows").findings


def test_what_windows_gets_runs_the_same_on_linux(tmp_path):
    text = (
        '#include <cstdio>\n#include <cstdlib>\nextern "C" {\n#include <unistd.h>\n}\n'
        'extern "C" void die() __attribute__((noreturn));\nextern "C" void die() { exit(0); }\n'
        "ulong key;\n"
        'static_assert(sizeof key == 8, "");\n'
        'int main() { if (usleep(1)) return 1; puts("ok"); die(); }\n'
    )
    after = fixed("a.cpp", text, os="windows")
    write(tmp_path, {"a.cpp": after})
    assert_builds("cl-standin a.cpp", tmp_path)
    assert assert_builds("g++ -Werror a.cpp && ./a.out", tmp_path) == "ok\n"


def test_a_namespace_that_a_guarded_header_only_adds_to_is_no_reason_to_include_it():
    text = '#include <vector>\n#ifdef WITH_CUDA\n#include "gpu.h"\n#endif\nstd::vector<int> v;\n'
    header = {"gpu.h": "namespace std { template <> struct hash<int2> {}; }\n"}
    assert fixed("a.cpp", text, header, os="windows") == text


@pytest.mark.parametrize(
    "text",
    [
        "#ifdef A && B\n#include <cstddef>\n#endif\n#ifdef A\nstd::size_t n;\n#endif",
        "#ifdef _WIN32 || __linux__\n#include <windows.h>\n#endif\nint main() {}",
        '#ifdef A || B\n#include "fast.h"\n#else\n#include "slow.h"\n#endif\nint x = WHICH;',
        "int main() { int (*cuCtxCreate)(void**, unsigned, int) = old; cuCtxCreate(&c, 0, 0); }",
        (
            "struct P { cudaMemLocation to; void f(); };\n"
            "void P::f() { cudaMemPrefetchAsync(p, 8, to, 0); }"
        ),
        "struct M { int clockRate; };\nint f(M p) { { cudaDeviceProp p; } return p.clockRate; }",
        (
            "struct I { int clockRate; }; I getDeviceProperties();\n"
            "int x = getDeviceProperties().clockRate;"
        ),
        (
            "struct C { int clockRate; }; struct G { cudaDeviceProp p; }; struct R { C p; "
            "} r;\nint x = r.p.clockRate;"
        ),
        "bool f(cudaPointerAttributes a) { return a.memoryType == cudaMemoryTypeHost; }",
        "#include <vecmath.h>\n__global__ void k(double* x) { *x = saturate(*x); }",
        "#include <cub/cub.cuh>\n#if MY_HIP\nnamespace cub = hipcub;\n#endif\ncub::Sum sum;",
        "#ifndef __CUDACC__\ninline double atomicAdd(double* p, double v) { return v; }\n#endif",
        "__device__ double atomicAdd(double* p, double v, int lane) { return v; }",
        "#include <gpu.h>\nvoid f(Gpu g) { cudaMemAdvise(p, n, advice, g.home); }",
        '#include "math_functions.hpp"',
        TORCH + "#include <shim.h>\nvoid f() { THCudaCheck(0); }",
        TORCH
        + "void f(at::Tensor t) { auto s = t.item(); AT_DISPATCH_ALL_TYPES(s.type(), n, g); }",
        "inline float lerp(float t, float a, float b) { return a + t * (b - a); }",
        TORCH + "struct B { int type(); };\nvoid f(B b) { AT_DISPATCH_ALL_TYPES(b.type(), n, g); }",
    ],
)
def test_plain_apply_leaves_it(text):
    others = {"fast.h": "#define WHICH 1\n", "slow.h": "#define WHICH 2\n"}
    others["setup.py"] = "from torch.utils import cpp_extension\n"
    assert fixed("a.cu", f"{text}\n", others) == f"{text}\n"


@pytest.mark.parametrize(
    ("path", "text", "other"),
    [
        ("a.cpp", "#include <emulator.h>\nint main() { return cudaThreadSynchronize(); }", ""),
        ("a.h", "#define SORT(v) thrust::sort(v.begin(), v.end())", '#include "a.h"'),
        ("a.cu", "__device__ float x = FLT_MAX;", 'void f() { nvrtcCreateProgram(read("a.cu")); }'),
        ("a.cpp", "#ifdef A || B\n#include <mpi.h>\n#endif\nint rank = config.mpi_rank;", ""),
    ],
)
def test_code_that_may_not_be_broken_stays(path, text, other):
    assert fixed(path, f"{text}\n", {"b.cpp": other}) == f"{text}\n"


def test_a_compilers_error_proves_a_common_name(tmp_path):
    kernel = "#include <vecmath.h>\n__global__ void k(float* x) { *x = saturate(*x); }\n"
    write(tmp_path, {"outside/vecmath.h": "", "tree/a.cu": kernel})
    tree, build = tmp_path / "tree", "nvcc -I../outside -ptx a.cu"
    assert [finding.fix for finding in archfix.apply(tree, OPTIONS).remaining] == ["unsafe"]
    write(tmp_path, {"log": assert_fails(build, tree)})
    assert not archfix.apply(tree, OPTIONS, log=tmp_path / "log").remaining
    assert b"__saturatef" in snapshot(tree)["a.cu"]


def test_a_build_for_hip_gains_no_cuda_header():
    text = (
        "#if MY_HIP\n#include <hipcub/hipcub.hpp>\n#else\n#include <cub/cub.cuh>\n#endif\n"
        "#if MY_HIP\n#define SUM hipcub::Sum()\n#else\n#define SUM cub::Sum()\n#endif\n"
    )
    assert "#else\n#include <cub/cub.cuh>\n#include <cuda/std/functional>\n" in fixed("a.cuh", text)


@pytest.mark.parametrize(
    "body",
    [
        "cudaGetDeviceProperties(&p, 0); if (n) p = other;",
        "if (n) cudaGetDeviceProperties(&p, n); else cudaGetDeviceProperties(&p, 0);",
        "for (int i = 0; i < n; ++i) cudaGetDeviceProperties(&p, i);",
        "cudaGetDeviceProperties(&p, n); next(n);",
        "cudaGetDeviceProperties(&p, 0); pick(&p);",
    ],
)
def test_properties_that_may_be_another_gpus_are_looked_up(body):
    text = (
        f"void next(int& n);\nint f(int n) {{\n  cudaDeviceProp p;\n  {body}\n"
        f"  return p.clockRate;\n}}\n"
    )
    assert "ClockRate, queryDeviceOrdinal(&p))" in fixed("a.cu", text)


def test_managed_memory_still_counts_as_the_devices():
    text = "bool f(cudaPointerAttributes a) { return a.memoryType != cudaMemoryTypeDevice; }\n"
    both = "(a.type != cudaMemoryTypeDevice && a.type != cudaMemoryTypeManaged)"
    assert both in fixed("a.cu", text)


def test_a_parameter_may_name_the_cpu():
    text = (
        "void move(int device) { cudaMemPrefetchAsync(p, n, device, 0); }\n"
        "void run() { int device; cudaGetDevice(&device); move(device); }\n"
    )
    assert "device == cudaCpuDeviceId ? cudaMemLocationTypeHost" in fixed("a.cu", text)


def test_cccl_fixes_keep_conversions_and_constants(tmp_path):
    text = (
        "#include <cstdio>\n#include <cub/util_macro.cuh>\nconstexpr int least = 4;\n"
        "__global__ void k(int* out, int n) { *out = CUB_MAX(n, least); }\n"
        'int main() { printf("%d", int(thrust::identity<bool>()(7))); }\n'
    )
    write(tmp_path, {"a.cu": fixed("a.cu", text)})
    assert assert_builds("nvcc a.cu && ./a.out", tmp_path) == "1"
    assert fixed("a.cpp", "thrust::identity<bool> f;\n") == "thrust::identity<bool> f;\n"


@pytest.mark.parametrize("check", ['THArgCheck(a, 1, "no")', "THAssert(a)", "MINE(a)"])
def test_a_check_before_else_keeps_both_branches(check, tmp_path):
    text = (
        '#include <c10/util/Exception.h>\n#define MINE(x) THArgCheck(x, 1, "no")\n'
        f"int f(int a, int b) {{\n  if (b) {check};\n  else return 2;\n  return 1;\n}}\n"
        "int main() { return f(0, 0) != 2 || f(1, 1) != 1; }\n"
    )
    bare = (
        "#define TORCH_CHECK(x, ...) if (!(x)) { throw 1; }\n"
        "#define TORCH_INTERNAL_ASSERT TORCH_CHECK\n"
    )
    write(tmp_path, {"a.cpp": fixed("a.cpp", text), "c10/util/Exception.h": bare})
    assert_builds("g++ -I. a.cpp && ./a.out", tmp_path)


def test_the_state_leaves_only_the_function_that_took_it():
    text = TORCH + "static int step(THCState* state, int n);\nint run() { return step(NULL, 1); }\n"
    other = (
        "struct M { int step(int state, int n); };\n"
        "int go(M m, int state) { return m.step(state, 2); }\n"
    )
    (change,) = plan({"a.cpp": text, "other.cpp": other}).changes
    assert b"step(int n)" in change.after and b"step(1)" in change.after


@pytest.mark.parametrize(("cuda", "reported"), [("13.0", False), ("12.1", True)])
def test_code_behind_the_projects_own_version_macro(cuda, reported):
    files = {
        "config.h": "#if CUDART_VERSION < 12020\n#define WITH_TEXREF\n#endif\n",
        "a.cu": '#include "config.h"\n#ifdef WITH_TEXREF\ntexture<int, 1> table;\n#endif\n',
    }
    assert bool(plan(files, cuda=cuda).findings) == reported


def test_a_helper_that_many_files_need_is_written_once(tmp_path):
    unit = (
        "#include <cuda_runtime.h>\nint {}(struct cudaDeviceProp* p) {{ return p->clockRate; }}\n"
    )
    files = {f"src/{path}": unit.format(path[-3]) for path in ("a.c", "b.c", "more/c.c")}
    changes = plan(files).changes
    assert [c.path for c in changes if b"static inline" in c.after] == [
        "src/cuda_device_prop_compat.h"
    ]
    write(tmp_path, {change.path: change.after for change in changes})
    assert_builds(f"gcc -Werror -fsyntax-only -I$CUDA_HOME/include {' '.join(files)}", tmp_path)


@pytest.mark.parametrize(
    ("definition", "is_fixed"),
    [
        ("#define OWN_VERSION CUDA_VERSION", False),
        (
            "#ifdef AS_VERSION\n#define OWN_VERSION AS_VERSION\n#else\n"
            "#define OWN_VERSION CUDA_VERSION\n#endif",
            False,
        ),
        ("#define OWN_VERSION LIBRARY_VERSION", True),
        ("#define OWN_VERSION CUDA_VERSION\n#undef OWN_VERSION", True),
    ],
)
def test_a_macro_for_the_toolkits_version_closes_a_branch(definition, is_fixed):
    unit = '#include "own.h"\n#if OWN_VERSION < 9000\nvoid f() { cudaThreadExit(); }\n#endif\n'
    assert bool(plan({"own.h": f"{definition}\n", "a.cu": unit}).changes) == is_fixed
