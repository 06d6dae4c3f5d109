"""Calls that torch 0.4 had, compiled against the real headers."""

import pytest
from compilers import assert_builds, assert_fails
from trees import fixed, plan, write

CALLS = [
    ("x.type().tensor({n, 2});", "at::empty({n, 2}, x.options());"),
    ("p->type().tensor();", "at::empty({0}, p->options());"),
    (
        "x.type().toScalarType(at::kInt).tensor(x.sizes()).zero_();",
        "at::empty(x.sizes(), x.type().toScalarType(at::kInt)).zero_();",
    ),
    ("at::CUDA(at::kFloat).randn({n});", "at::randn({n}, at::CUDA(at::kFloat));"),
    (
        "at::CPU(at::kInt).tensorFromBlob(&n, {1});",
        "at::from_blob(&n, {1}, at::CPU(at::kInt));",
    ),
    ("auto& kind = x.type(); kind.ones({n});", "auto& kind = x.type(); at::ones({n}, kind);"),
    ("at::full(x.type(), {n},\n  2);", "at::full({n},\n  2, x.options());"),
    (
        "at::cat({at::zeros(x.type(), {x.type().ones({1}).size(0)}), x});",
        "at::cat({at::zeros({at::ones({1}, x.options()).size(0)}, x.options()), x});",
    ),
    ("x.type( ).zeros ({n});", "at::zeros ({n}, x.options());"),
    ("at::ones (x.type (), {n});", "at::ones ({n}, x.options ());"),
    ("at::CPU(at::kInt) .ones({n});", "at::ones({n}, at::CPU(at::kInt));"),
    ("x.min().toCFloat ();", "x.min().item ().toFloat();"),
    (
        "at::globalContext () .getCurrentDeviceProperties();",
        "at::cuda::getCurrentDeviceProperties();",
    ),
    ("x.type ().zeros ({2});", "at::zeros ({2}, x.options());"),
    ("at::CUDA (at::kInt).ones({n});", "at::ones({n}, at::CUDA (at::kInt));"),
    (
        "at :: globalContext().getCurrentCUDAStream();",
        "at :: cuda::getCurrentCUDAStream();",
    ),
    ("x.t() .type().ones({n});", "at::ones({n}, x.t().options());"),
    (
        "std::get<0>(x.max(0)).type().ones({n});",
        "at::ones({n}, std::get<0>(x.max(0)).options());",
    ),
    ("x.toType(p->type());", "x.to(p->type());"),
    ("x.max().toCLong();", "x.max().item().toLong();"),
    ("at::globalContext().getCurrentCUDAStream();", "at::cuda::getCurrentCUDAStream();"),
]
HEADER = "#include <ATen/ATen.h>\n"
CONTEXT = "#include <ATen/cuda/CUDAContext.h>\n"


def function(lines):
    return "void f(at::Tensor x, at::Tensor* p, int n) {\n" + "\n".join(lines) + "\n}\n"


OLD, NEW = map(function, zip(*CALLS, strict=True))


def test_each_call_is_rewritten():
    assert fixed("a.cpp", HEADER + OLD) == HEADER + CONTEXT + NEW


@pytest.mark.torch
def test_each_call_fails_before_and_all_build_after(tmp_path):
    write(tmp_path, {"old.cpp": HEADER + OLD, "new.cpp": fixed("a.cpp", HEADER + OLD)})
    log = assert_fails("torch-c++ old.cpp", tmp_path)
    lines = (OLD[: OLD.index(old)].count("\n") + 2 for old, _ in CALLS)
    assert [line for line in lines if f"old.cpp:{line}:" not in log] == []
    assert_builds("torch-c++ new.cpp", tmp_path)


@pytest.mark.parametrize(
    "line",
    [
        "x.toType(at::kFloat); x.toType(x.type().scalarType()); x.toType(x.scalar_type());",
        "cv::Mat::zeros(size, image.type()); at::zeros(x.sizes(), x.type());",
        "at::arange(n, x.type()); at::zeros_like(x, x.type()); pool.zeros(n); get().tensor();",
        "struct Kind { int zeros(int); }; struct Cell { Kind type(); } b; b.type().zeros(1);",
        "struct Value { Value toType(Kind) const; } value; value.toType(node->type());",
        "// x.type().tensor({n});",
    ],
)
def test_look_alikes_stay(line):
    assert not plan({"a.cpp": HEADER + function([line])}).findings


def test_a_tensor_with_strides_gets_advice():
    report = plan({"a.cpp": HEADER + function(["x.type().tensor({n}, {2});"])})
    assert not report.changes and "empty_strided" in report.findings[0].message


ASSERTS = """\
#include <c10/util/Exception.h>
#define SMALL(x) AT_ASSERT(x < 9)
#define BOTH(x) AT_ASSERT(x > 0){0} \\
  SMALL(x)
void f(int n) {{
  BOTH(n){0}  // why
  if (n == 1) AT_ERROR("one", n){0}
  else AT_ASSERTM(n != 2,
                  "two (or so)"){0}
}}
""".format


@pytest.mark.torch
def test_asserts_get_their_semicolons(tmp_path):
    assert_fails("torch-c++ a.cpp", write(tmp_path, {"a.cpp": ASSERTS("")}))
    assert fixed("a.cpp", ASSERTS("")) == ASSERTS(";")
    assert_builds("torch-c++ a.cpp", write(tmp_path, {"a.cpp": ASSERTS(";")}))
