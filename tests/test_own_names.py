"""Seeded: a rule leaves its own example alone once the project defines the name in question."""

import random
import re

import pytest

from archfix.catalogue import load_catalogue
from archfix.manual import plan_in_memory

RULES = load_catalogue()
# For a member, the name is that of its class.
NAMES = {
    "bare-intrinsics": "mul24 saturate syncthreads float2int int2float",
    "cccl-names": "cub::Sum cub::Max",
    "cuda-call-signatures": "cuCtxCreate cudaMemPrefetchAsync",
    "cuda-struct-fields": "cudaDeviceProp",
    "cuda-thread-api": "cudaThreadSynchronize",
    "cudnn-wrappers": "cudnnOpsInferVersionCheck cudnnGetConvolutionForwardAlgorithm "
    "CUDNN_CONVOLUTION_FWD_PREFER_FASTEST",
    "cufft-compatibility": "cufftSetCompatibilityMode",
    "cufft-results": "CUFFT_PARSE_ERROR",
    "cusparse-algorithms": "CUSPARSE_MV_ALG_DEFAULT CUSPARSE_CSRMM_ALG1",
    "cusparse-wrappers": "cusparseScsrmv",
    "device-side-sync": "cudaDeviceSynchronize",
    "jit-targets": "CU_TARGET_COMPUTE_20",
    "quoted-symbols": "cudaMemcpyToSymbol",
    "standard-includes": "FLT_MAX uint32_t",
    "sync-depth-limit": "cudaDeviceSetLimit",
    "texture-references": "texture cudaBindTexture",
    "thrust-experimental": "thrust::random::experimental::normal_distribution",
    "thrust-functor-bases": "thrust::unary_function",
    "thrust-includes": "thrust::sort",
    "warp-sync": "__shfl_down",
    "mixed-clocks": "std::chrono::high_resolution_clock",
    "numpy-c-names": "PyArray_DOUBLE NPY_IN_ARRAY PyArray_DATA PyArray_SIZE PyArray_FromDims "
    "PyArray_GETPTR2",
    "import-array": "import_array import_umath",
    "python-c-names": "Py_TYPE",
    "wide-strings": "PyUnicode_FromUnicode PyUnicode_AS_UNICODE PyUnicode_GET_SIZE",
    "assert-semicolons": "AT_ASSERT AT_ASSERTM",
    "at-check": "AT_CHECK",
    "at-dispatch-type": "AT_DISPATCH_FLOATING_TYPES",
    "aten-macros": "AT_INDEX_ERROR AT_DISPATCH_ALL_TYPES_AND_HALF",
    "aten-members": "at::Tensor",
    "check-macros": "CHECK_EQ",
    "th-arg-check": "THArgCheck",
    "th-blas": "THFloatBlas_gemm",
    "thc-calls": "THCudaCheck",
    "thc-ceil-div": "THCCeilDiv",
    "thc-state": "THCState",
    "torch-stream-include": "at::cuda::getCurrentCUDAStream",
    "type-factories": "at::Tensor at::zeros",
    "ceil-div-types": "THCCeilDiv",
    "kernel-math-overloads": "floor",
    "long-tensor-data": "at::Tensor",
    "math-constants": "M_PI",
    "unsigned-aliases": "uint",
}
ABOUT_NO_NAME = """
unseen-cuda-version format-lengths frame-fields
atomic-add-double backend-include-guard cccl-standard conforming-preprocessor cuda-headers
cusparse-error-names complex-keyword
gcc-attributes ifdef-with-operators internal-headers kernel-template-stubs nvtx-stub-macros
operator-names own-lerp pinned-include source-code-page thc-headers torch-moved-headers
unistd-header variable-length-arrays cccl-include-path thrust-in-host-code
opened-thrust both-cublas-headers thrust-tuple-get own-shuffle transposed-view thrust-braces
"""
TYPES = {
    "cudaDeviceProp",
    "Tensor",
    "THCState",
    "texture",
    "uint",
    "uint32_t",
    "high_resolution_clock",
}
MEMBERS = "{{ Tensor sum(), type(); float toCFloat(); }};"
AS_TYPE = [f"struct {{}} {MEMBERS}", f"template <class T = int> class {{}} final : Base {MEMBERS}"]
AS_VALUE = [
    "Own {};",
    "const ns::Own<int, 2>& {} = make(1, 2);",
    "Own first = 1, *second, {}{{}};",
    "static int (*{})(int) = nullptr;",
    "auto {} = [](auto... all) {{ return 0; }};",
]
AS_PARAMETER = ["Own {}", "const Own<a, b>& {}", "int (*{})(int)"]
FUNCTION = re.compile(r"(?m)^((?:__\w+__ )?[\w:*]+(?: \w+\*)? \w+\()([^\n]*?\) \{)")


def definition(name, generator):
    *scopes, last = name.split("::")
    text = generator.choice(AS_TYPE if last in TYPES else AS_VALUE).format(last)
    return "".join(f"namespace {scope} {{ " for scope in scopes) + text + " }" * len(scopes)


def with_own(names, text, place, generator):
    """`None` where this kind of definition could not hold for the whole example."""
    head = re.match(r"(?:#include.*\n)*", text)[0]
    body, own = text[len(head) :], " ".join(definition(name, generator) for name in names)
    is_plain = not any("::" in name for name in names)
    bare = FUNCTION.sub("{", re.sub(r"(?s)(\) \{).*?\}\n(?!  )", r"\1", body))
    in_bodies = is_plain and not any(name in bare or name in TYPES for name in names)
    if place == "namespace":
        return f"{head}namespace own {{\n{own}\n{body}}}\n"
    if place == "opened" and is_plain:
        return f"{head}namespace own {{ {own} }}\nusing namespace own;\n{body}"
    if place == "member" and is_plain:
        return f"{head}struct Base {{ {own} }};\nstruct Outer : Base {{\n{body}}};\n"
    if place == "local" and in_bodies:
        return head + FUNCTION.sub(lambda function: f"{function[0]} {own}", body)
    if place == "parameter" and in_bodies:
        listed = ", ".join(generator.choice(AS_PARAMETER).format(name) for name in names)
        return head + FUNCTION.sub(rf"\1{listed}, \2", body).replace(", )", ")")
    return None


def edited(rule, files):
    data = {path: text.encode() for path, text in {**rule.example.shared, **files}.items()}
    report = plan_in_memory(data, rule.example.target, [rule], unsafe_fixes=True)
    assert not report.skipped
    return report.diff.decode()


def test_every_rule_that_edits_for_a_name_is_here():
    editing = (
        r
        for r in RULES.values()
        if r.example and r.fix != "manual" and "cpp" in r.languages and not r.example.log
    )
    assert {rule.id for rule in editing} == {*NAMES, *ABOUT_NO_NAME.split()}


@pytest.mark.parametrize("name", NAMES)
def test_the_example_stays_when_the_name_is_the_projects(name):
    rule, generator = RULES[name], random.Random(name)
    ((path, text),) = rule.example.broken.items()
    for place in ("local", "parameter", "member", "namespace", "opened") * 4:
        if changed := with_own(NAMES[name].split(), text, place, generator):
            assert edited(rule, {path: changed}) == "", changed


@pytest.mark.parametrize("name", NAMES)
def test_another_name_in_the_same_places_hides_nothing(name):
    rule, generator = RULES[name], random.Random(name)
    ((path, text),) = rule.example.broken.items()
    for place in ("local", "namespace", "opened"):
        changed = with_own(["unrelated"], text, place, generator)
        assert edited(rule, {path: changed}) != "", changed
