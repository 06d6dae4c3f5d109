"""Warp intrinsics and inline PTX that need a mask."""

import pytest
from compilers import assert_builds, assert_fails
from trees import fixed, plan, write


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


IN_A_BRANCH = '__global__ void f(int* x) {{ if (threadIdx.x) asm({} : "+r"(*x)); }}\n'.format


def test_inline_ptx_in_a_branch_of_some_lanes_names_those(tmp_path):
    old = IN_A_BRANCH('"shfl.up.b32 %0, %0, 1, 0;" "shfl.down.b32 %0, %0, 1, 31 ;"')
    assert_fails("nvcc -cubin a.cu", write(tmp_path, {"a.cu": old}))
    assert not plan({"a.cu": old}).changes
    new = fixed("a.cu", old, unsafe=True)
    assert new.count("activemask.b32") == 2 and "0xffffffff" not in new
    assert_builds("nvcc -cubin a.cu", write(tmp_path, {"a.cu": new}))


@pytest.mark.parametrize("predicate", ["@p ", "@!%p1\\t", '@p " "'])
def test_predicated_ptx_in_a_branch_of_some_lanes_is_listed(predicate):
    text = IN_A_BRANCH(f'"{predicate}shfl.up.b32 %0, %0, 1, 0;"')
    assert [finding.fix for finding in plan({"a.cu": text}, unsafe=True).findings] == ["manual"]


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


@pytest.mark.parametrize(
    "text",
    [
        "float shade(float x) { return saturate(x); }\n",
        "__device__ int times(int mul24) { return mul24 + math::mul24(1, 2); }\n",
    ],
)
def test_a_name_like_an_old_intrinsic_stays(text):
    assert not plan({"a.cu": text}).findings


def test_a_conversion_keeps_its_rounding(tmp_path):
    instructions = {
        "float2int(*x)": "cvt.rzi.s32.f32",
        "float2uint(*x, cudaRoundMinInf)": "cvt.rmi.u32.f32",
        "float2int(*x, cudaRoundNearest)": "cvt.rni.s32.f32",
        "uint2float(*i)": "cvt.rn.f32.u32",
        "int2float(*i, cudaRoundPosInf)": "cvt.rp.f32.s32",
        "int2float(*i, cudaRoundZero)": "cvt.rz.f32.s32",
    }
    kernel = "__global__ void f{}(float* x, int* i, double* y) {{ *y = {}; }}\n".format
    old = "".join(kernel(*numbered) for numbered in enumerate(instructions))
    assert_fails("nvcc -ptx a.cu", write(tmp_path, {"a.cu": old}))
    ptx = assert_builds(
        "nvcc -ptx a.cu && cat a.ptx", write(tmp_path, {"a.cu": fixed("a.cu", old)})
    )
    kernels = zip(instructions.values(), ptx.split(".entry")[1:], strict=True)
    assert all(instruction in code for instruction, code in kernels)


def test_a_call_is_ported_beside_an_overload_for_old_cards(tmp_path):
    own = "__device__ int __shfl(int x, int lane, int* shared) { return shared[lane]; }\n"
    kernel = "__global__ void f(int* x) { *x = __shfl(*x, 0); }\n"
    old = f"#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ < 300\n{own}#endif\n{kernel}"
    assert_fails("nvcc -cubin a.cu", write(tmp_path, {"a.cu": old}))
    assert not plan({"a.cu": old}).changes
    assert_builds("nvcc -c a.cu", write(tmp_path, {"a.cu": fixed("a.cu", old, unsafe=True)}))
    assert not plan({"a.cu": own + kernel}).findings


@pytest.mark.parametrize(
    ("setting", "mask"),
    [
        ("int n = __popc(__ballot_sync(~0u, x));", "0xffffffff"),
        ("int n = __popc(x);", "__activemask()"),
        ("int n = x; n = __shfl_sync(~0u, n, 3);", "0xffffffff"),
        ("int n = __shfl_sync(0xffffu << (x & 16), x, 0);", "__activemask()"),
        ("int n = x;\n#ifdef B\nn = __shfl_sync(~0u, n, 0);\n#endif\n", "__activemask()"),
        ("int n = x; int& r = n; n = __shfl_sync(~0u, n, 0); r = x;", "__activemask()"),
        ("const unsigned all = 0xffffffffUL; int n = __shfl_sync(all, x, 0);", "0xffffffff"),
        ("int n = __shfl_sync(~0u, x, x);", "__activemask()"),
        ("int n = __shfl_sync(~0u, x, 0, 16);", "__activemask()"),
        ("int n = x; if (*p) n = __shfl_sync(~0u, n, 3);", "__activemask()"),
        ("int n = x; n = __shfl_sync(~0u, n, 3) + x;", "__activemask()"),
    ],
)
def test_a_count_of_votes_and_a_broadcast_are_the_same_for_all_lanes(setting, mask):
    text = f"__global__ void k(int* p) {{\n  int x = threadIdx.x;\n  {setting}\n"
    text += "  if (n) p[x] = __shfl_down(x, 1);\n}\n"
    assert f"__shfl_down_sync({mask}, x" in fixed("a.cu", text, unsafe=True)


OWN_SHUFFLE = """\
__device__ inline {wide} __shfl_xor({wide} value, int mask, int width = 32) {{
  int2 halves = *reinterpret_cast<int2*>(&value);
  halves = make_int2({inner}halves.x, mask, width), {inner}halves.y, mask, width));
  return *reinterpret_cast<{wide}*>(&halves);
}}
__global__ void swap({wide}* all) {{ all[threadIdx.x] = __shfl_xor(all[threadIdx.x], 1); }}
""".format


@pytest.mark.parametrize("wide", ["double", "unsigned long long"])
def test_the_callers_of_a_home_made_shuffle_get_cudas(wide, tmp_path):
    new = fixed("a.cu", OWN_SHUFFLE(wide=wide, inner="__shfl_xor("), unsafe=True)
    ptx = assert_builds(
        "nvcc -c a.cu && nvcc -ptx a.cu && cat a.ptx", write(tmp_path, {"a.cu": new})
    )
    assert ptx.count("shfl.sync.bfly") == 2


@pytest.mark.parametrize(
    "text",
    [
        OWN_SHUFFLE(wide="double", inner="__shfl_xor_sync(~0u, "),
        "__device__ int __shfl_xor(int v, int m, int) { return __shfl_xor_sync(~0u, v, m); }\n"
        + OWN_SHUFFLE(wide="double", inner="__shfl_xor("),
        OWN_SHUFFLE(wide="double2", inner="__shfl_xor("),
        f"namespace own {{\n{OWN_SHUFFLE(wide='double', inner='__shfl_xor(')}}}\n",
    ],
)
def test_a_shuffle_that_may_work_or_is_not_cudas_twin_stays(text):
    assert "own-shuffle" not in {finding.rule for finding in plan({"a.cu": text}).findings}


BY_VERSION = """#if CUDA_VERSION < 9000
#define FIRST(x) __shfl(x, 0)
#else
#define FIRST(x) __shfl_sync(~0u, x, 0)
#endif
"""
KERNEL_WITH_FIRST = "__global__ void k(int* x) { *x = FIRST(*x); }\n"


def test_the_header_that_tests_cuda_version_gets_its_definition():
    unit = {"a.cu": '#include "a.cuh"\n' + KERNEL_WITH_FIRST}
    assert fixed("a.cuh", BY_VERSION, unit) == "#include <cuda.h>\n" + BY_VERSION


@pytest.mark.parametrize(
    "files",
    [
        {"a.cu": BY_VERSION + "__global__ void k() {}\n"},
        {"a.cu": f"{BY_VERSION}#ifdef FAST\n{KERNEL_WITH_FIRST}#endif\n"},
        {"a.cu": f"{BY_VERSION}template <int N> {KERNEL_WITH_FIRST}"},
        {"a.cu": "#include <cuda.h>\n" + BY_VERSION + KERNEL_WITH_FIRST},
        {"a.cu": "#include <thrust/sort.h>\n" + BY_VERSION + KERNEL_WITH_FIRST},
        {"a.cu": "#define CUDA_VERSION 9000\n" + BY_VERSION + KERNEL_WITH_FIRST},
        {
            "a.cu": BY_VERSION + KERNEL_WITH_FIRST,
            "Makefile": "a:\n\tnvcc -DCUDA_VERSION=9000 a.cu\n",
        },
        {"a.cu": BY_VERSION.replace("if ", "if defined(CUDA_VERSION) && ") + KERNEL_WITH_FIRST},
    ],
)
def test_cuda_version_needs_no_header(files):
    assert not plan(files).findings


def test_a_blank_may_follow_a_vote_without_underscores():
    old = "__global__ void f(int* x) { if (any (*x)) *x = 1; }\n"
    assert "(bool)__any_sync (0xffffffff, bool(*x))" in fixed("a.cu", old, unsafe=True)


def test_votes_without_underscores_keep_their_types(tmp_path):
    kernel = "__global__ void f(float* x) {{ *x = {}; if (*x) *x = {} + {}; }}\n".format
    old = kernel("any(*x)", "all(*x > 1)", "ballot(*x)")
    assert "'vote' without" in assert_fails("nvcc -cubin a.cu", write(tmp_path, {"a.cu": old}))
    assert not plan({"a.cu": old}).changes
    new = fixed("a.cu", old, unsafe=True)
    assert "(bool)__any_sync(0xffffffff, bool(*x))" in new
    assert_builds("nvcc -cubin a.cu", write(tmp_path, {"a.cu": new}))


@pytest.mark.parametrize(
    "text",
    [
        "__device__ bool any(int2 v);\n__global__ void f(int2* x) { x->x = any(*x); }\n",
        "#include <glm/glm.hpp>\nusing namespace glm;\n__device__ int f(V v) { return any(v); }",
        "__device__ bool f(Group g) { return g.any(1) && cg::all(2); }\n",
        "__global__ void k();\nbool f(int x) { return all(x); }\n",
    ],
)
def test_another_any_stays(text):
    assert not plan({"a.cu": text}, unsafe=True).findings
