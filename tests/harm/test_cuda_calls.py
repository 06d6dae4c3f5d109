"""Fixes to the calls and fields of CUDA and CCCL keep what the code does."""

import pytest
from compilers import assert_builds, assert_fails
from snippets import SURROUNDINGS
from trees import Pair, fixed, plan, write

MAPPED = "#define {}\nint f(cudaDeviceProp p) {{ return p.clockRate; }}\n".format

SETS_DEPTH = "check(cudaDeviceSetLimit(cudaLimitDevRuntimeSyncDepth, 8));"
PREFETCHES = (
    "#define WHERE {}\nvoid f(void* p) {{\n  cudaMemPrefetchAsync(p, 4, WHERE);\n}}\n".format
)
QUOTES = (
    '__global__ void scale_rows() {{}}\n{}void f() {{ cudaFuncSetCacheConfig("scale_rows", 1); }}\n'
)
WITH_MORE_FIELDS = (
    "#define MORE(X) X({})\n#define DECLARE(name) int name;\n"
    "struct Profile : cudaDeviceProp {{ MORE(DECLARE) }};\n"
    "int f(Profile p) {{ return p.clockRate; }}\n"
).format

PAIRS = {
    "a field that a macro gives to a subclass": Pair(
        {"a.cu": WITH_MORE_FIELDS("clockRate")}, {"a.cu": WITH_MORE_FIELDS("price")}
    ),
    "a limit whose error a function notes": Pair(
        {"a.cu": f"void check(int e) {{ on_gpu = !e; }}\nvoid f() {{ {SETS_DEPTH} }}\n"},
        {"a.cu": f"void check(int e) {{ if (e) abort(); }}\nvoid f() {{ {SETS_DEPTH} }}\n"},
        gpu="9.0",
    ),
    "a quoted kernel that a macro overloads": Pair(
        {
            "a.cu": QUOTES.format(
                "#define FOR_INT(n) __global__ void n(int) {}\nFOR_INT(scale_rows)\n"
            )
        },
        {"a.cu": QUOTES.format("")},
    ),
    "a limit whose error a macro throws to a handler": Pair(
        {
            "a.cu": f"#define check(e) if (e) throw 1\nvoid f() {{ {SETS_DEPTH} }}\n",
            "b.cpp": "void g() { try { f(); } catch (...) {} }\n",
        },
        {"b.cpp": None},
        gpu="9.0",
    ),
    "a limit whose error a macro returns": Pair(
        {"a.cu": f"#define check(e) if (e) return 1\nint f() {{ {SETS_DEPTH} }}\n"},
        {"a.cu": f"#define check(e) if (e) return 1\nint main() {{ {SETS_DEPTH} }}\n"},
        gpu="9.0",
    ),
    "a macro that holds two of the new arguments": Pair(
        {"a.cu": PREFETCHES("host, 0")}, {"a.cu": PREFETCHES("pick(1, 0)")}
    ),
    "a limit whose failure is caught": Pair(
        {"a.cu": f"void f() {{ try {{ {SETS_DEPTH} }} catch (...) {{}} }}\n"},
        {"a.cu": f"void f() {{ {SETS_DEPTH} }}\n"},
        gpu="9.0",
    ),
    "names that are mapped to HIP's": Pair(
        {"a.cu": MAPPED("cudaMalloc hipMalloc")}, {"a.cu": MAPPED("cudaThreadExit2 0")}
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_only_the_twin_is_fixed(name):
    PAIRS[name].check()


def test_a_helper_that_nothing_calls_draws_no_warning(tmp_path):
    old = "int main() {\n  cudaDeviceProp p;\n  cudaGetDeviceProperties(&p, 0);\n"
    old += "#ifdef VERBOSE\n  return p.clockRate;\n#endif\n}\n"
    write(tmp_path, {"a.cu": fixed("a.cu", old)})
    assert_builds("nvcc -Werror all-warnings -c a.cu && nvcc -DVERBOSE -c a.cu", tmp_path)


def test_the_helpers_for_a_field_suit_c89():
    code = (
        "#include <cuda_runtime_api.h>\nint f(struct cudaDeviceProp *p) { return p->clockRate; }\n"
    )
    diff = plan({"Makefile": "a: a.c\n\tgcc -std=c89 a.c\n", "a.c": code}).diff
    assert b"static __inline int" in diff and b" inline " not in diff


def test_an_old_form_is_not_defined_beside_an_unknown_header():
    text = "void f(int* p) {\n" + "  cudaMemPrefetchAsync(p, 4, 0);\n" * 4 + "}\n"
    assert "static inline" in fixed("a.cu", text)
    assert "static inline" not in fixed("a.cu", f"#include <kit/kit.h>\n{text}")


def test_a_macro_that_is_never_used_needs_no_cuda(tmp_path):
    text = "#define RATE(out) { cudaDeviceProp p; out = p.clockRate; }\nint main() {}\n"
    assert_builds("g++ -fsyntax-only a.cpp", write(tmp_path, {"a.cpp": fixed("a.cpp", text)}))


def test_two_headers_of_one_name_get_helpers_of_two_names():
    text = "inline int {}(cudaDeviceProp p) {{ return p.clockRate; }}\n".format
    diff = plan({"a/info.h": text("f"), "b/info.h": text("g")}).diff
    assert b"int a_info_hDeviceAttribute" in diff and b"int b_info_hDeviceAttribute" in diff


def test_a_helper_does_not_part_a_function_from_its_linkage():
    text = '#ifdef A\nextern "C" API()\n#else\nextern "C"\n#endif\n'
    function = "int f(cudaDeviceProp p) { return p.clockRate; }\n"
    (change,) = plan({"a.cu": text + function}).changes
    assert 'extern "C"\n#endif\nint f(' in change.after.decode()


@pytest.mark.parametrize(
    "text",
    [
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
        "#include <gpu.h>\nvoid f(Gpu g) { cudaMemAdvise(p, n, advice, g.home); }",
    ],
)
def test_plain_apply_leaves_it(text):
    assert fixed("a.cu", f"{text}\n", SURROUNDINGS) == f"{text}\n"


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


def test_a_helper_may_go_unused_where_warnings_are_errors(tmp_path):
    text = "#define TRACE(...)\nvoid f(cudaDeviceProp& p) { TRACE(p.clockRate); }\n"
    makefile = {"Makefile": "a:\n\tnvcc -Werror all-warnings -cuda a.cu\n"}
    assert_builds("make", write(tmp_path, {"a.cu": fixed("a.cu", text, makefile), **makefile}))


STUBS = """\
#if WITH_CUDA
#include <cuda_runtime.h>
#else
{}
inline int cudaMemPrefetchAsync(const void*, int, int, int) {{ return 0; }}
inline int cudaThreadSynchronize() {{ return 0; }}
#endif
""".format
ON_STUBS = '#include "stubs.h"\nvoid f(void* p, int gpu) {{\n  {};\n}}\n'.format


def test_a_call_is_fixed_for_cuda_and_kept_for_the_stubs_of_a_cpu_build(tmp_path):
    files = {"stubs.h": STUBS(""), "a.cpp": ON_STUBS("cudaMemPrefetchAsync(p, 4, gpu, 0)")}
    with_cuda = "nvcc -DWITH_CUDA -c a.cpp"
    assert_fails(with_cuda, write(tmp_path, files))
    write(tmp_path, {"a.cpp": fixed("a.cpp", files["a.cpp"], {"stubs.h": files["stubs.h"]})})
    assert_builds(f"{with_cuda} && g++ -c a.cpp", tmp_path)


@pytest.mark.parametrize(
    ("claim", "call", "expected"),
    [
        ("#define CUDART_VERSION 13000", "cudaMemPrefetchAsync(p, 4, gpu, 0)", []),
        ("", "cudaThreadSynchronize()", ["unsafe"]),
    ],
)
def test_no_safe_fix_asks_the_stubs_for_what_they_lack(claim, call, expected):
    report = plan({"stubs.h": STUBS(claim), "a.cpp": ON_STUBS(call)})
    assert [finding.fix for finding in report.findings] == expected
