"""The model of C++ names, asked directly. `@` marks the place that a question is about."""

import re

import pytest

from archfix.project import Project
from archfix.project.files import Files
from archfix.project.symbols import Symbols
from archfix.project.symbols.lanes import may_diverge
from archfix.text.languages import language_of
from archfix.text.source import Span
from archfix.toolchain.target import Target
from archfix.toolchain.version import Version

TARGET = Target(Version(13, 0), Version(2, 14), None, None, "linux", ())


def marked(text, others=None, path="a.cu"):
    """The symbols of a file, and the span between two marks, or that of the name after one."""
    start, plain = text.index("@"), text.replace("@", "")
    is_closed = text.count("@") == 2
    end = text.rindex("@") - 1 if is_closed else re.compile(r"[\w:]+").match(plain, start).end()
    data = {name: body.encode() for name, body in {path: plain, **(others or {})}.items()}
    project = Project(Files({name: language_of(name) for name in data}, data.get), TARGET, {})
    return Symbols(project, project.files[path]), Span(start, end)


@pytest.mark.parametrize(
    "text",
    [
        "void g() { int a = 1, *b, f[2]; @f; }",
        "void g(float (*f)(float)) { @f(1); }",
        "void g() { auto f = [](int x) { return x; }; @f(1); }",
        "void g() { run([&](auto f) { @f(1); }); }",
        "void g() { run([f = make()] { @f(1); }); }",
        "void g() { auto [e, f] = pair(); @f(1); }",
        "void g() { for (auto& f : all) if (x) @f(1); }",
        "void g() { if (auto f = find()) {} else if (y) {} else @f(1); }",
        "void g() { try {} catch (Error const& f) { @f(1); } }",
        "void g() { switch (x) { case 1: Op f; @f(1); } }",
        "template <class f> void g() { @f(1); }",
        "struct A { void g() { @f(1); } Op f; };",
        "struct A { int f(int); void g(); }; void A::g() { @f(1); }",
        "struct A { int f(int); }; struct B : public A {}; struct C : B { void g() { @f(1); } };",
        "struct A { A(Op f) : x{1}, y(@f(1)) {} };",
        "struct A { union { Op f; }; void g() { @f(1); } };",
        "struct A { friend int f(A) { return 1; } }; int g() { return @f(a); }",
        "enum { e, f }; int x = @f;",
        "namespace n { int f(int); } using namespace n; int x = @f(1);",
        "namespace n { int f(int); } using n::f; int x = @f(1);",
        "namespace n { int f(int); } namespace n { namespace m { int x = @f(1); } }",
        "namespace { inline namespace v1 { int f(int); } } int x = @f(1);",
        "typedef int (*f)(int); @f x;",
        "typedef struct { int x; } e, *f; @f x;",
        "using f = int; @f x;",
        'extern "C" { API __launch_bounds__(32) int f(int); } int x = @f(1);',
        "#define f(x) x\nint x = @f(1);",
        "#define CALL(f) @f(1)\n",
        "#define MAKE(T) T f(T x) { return x; }\nMAKE(int)\nint x = @f(1);",
        "#define MAKE(name) int name(int);\n#define ONE(n) MAKE(n)\nONE(f)\nint x = @f(1);",
        "#define MAKE(T) int as_##T(T x) { return x; }\nMAKE(f)\nint x = @as_f(1);",
        "#define TEXT(x) #x\nconst char* x = TEXT(@f);",
        "#ifdef A\nvoid g(int a) {\n#else\nvoid g() {\n#endif\nOp f; { @f(1); } }",
        "namespace mine { namespace cub { struct Sum {}; } @cub::Sum x; }",
    ],
)
def test_a_name_of_the_project(text):
    symbols, use = marked(text)
    assert symbols.owner(use) == "project"


@pytest.mark.parametrize(
    "text",
    [
        "void g() { { Op f; } @f(1); }",
        "void g() { @f(1); Op f; }",
        "void h(Op f) {} void g() { @f(1); }",
        "void g() { for (Op f : all) {} @f(1); }",
        "void g() { run([](Op f) {}, @f(1)); }",
        "void g() { x = a * f(2); return b * @f(1); }",
        "void g() { if (a < b && c > f(2)) @f(1); }",
        "void g() {\n  Py_BEGIN_ALLOW_THREADS\n  @f();\n}",
        "struct A { int f(int); }; void g() { @f(1); }",
        "namespace n { int f(int); } void g() { @f(1); }",
        "namespace n { int f(int); } void h() { using namespace n; } void g() { @f(1); }",
        "enum class E { f }; int x = @f(1);",
        "#if CUDART_VERSION < 9000\nint f(int);\n#endif\nint x = @f(1);",
        "#define TWICE(x) x * f(x)\nint g() { return @f(1); }",
        "#define FOR_TYPE(T) template void g<T>(T x);\nFOR_TYPE(@f)",
        "using std::f; int x = @f(1);",
        "namespace cub { struct Mine {}; } struct Sum {}; @cub::Sum x;",
    ],
)
def test_a_name_of_the_vendor(text):
    symbols, use = marked(text)
    assert symbols.owner(use) == "vendor"


@pytest.mark.parametrize(
    ("text", "others", "owner"),
    [
        (
            '#include "b.h"\nint x = @f(1);',
            {"b.h": '#include "c.h"', "c.h": "int f(int);"},
            "project",
        ),
        ('#if 0\n#include "b.h"\n#endif\nint x = @f(1);', {"b.h": "int f(int);"}, "vendor"),
        ("int x = @f(1);", {"b.cu": "static int f(int);"}, "vendor"),
        ("int x = @f(1);", {"b.cu": 'int f(int);\n#include "a.cu"'}, "project"),
        ("int x = @f(1);", {"Makefile": "FLAGS = -Df=g"}, "project"),
        ("int x = @f(1);", {"Makefile": "A = -include b.h", "b.h": "int f(int);"}, "project"),
        ("int x = @f(1);", {"Makefile": "A = -include absent.h"}, "unknown"),
        ("#include <vector>\n#include <cuda_fp16.h>\nint x = @f(1);", {}, "vendor"),
        ("#include <vecmath.h>\nint x = @f(1);", {}, "unknown"),
        ("#include CONFIG\nint x = @f(1);", {}, "unknown"),
        ("using namespace glm; int x = @f(1);", {}, "unknown"),
        ("namespace n { struct V {}; int f(V); } int g(n::V v) { return @f(v); }", {}, "unknown"),
        ("namespace cub = hipcub; @cub::Sum x;", {}, "unknown"),
        ("struct A { int f(); }; void g(A* a) { a->@f(); }", {}, "project"),
        ("struct A { int f(); }; void g(at::Tensor t) { t.@f(); }", {}, "vendor"),
        ("struct A { int f(); }; template <class T> void g(T t) { t.@f(); }", {}, "unknown"),
        ("struct A : cudaDeviceProp {}; int g(A a) { return a.@f; }", {}, "vendor"),
    ],
)
def test_the_owner_of_a_common_name(text, others, owner):
    symbols, use = marked(text, others)
    assert symbols.owner(use, common=True) == owner


@pytest.mark.parametrize(
    ("expression", "name", "levels"),
    [
        ("n * 2 + threadIdx.x", "unsigned", 0),
        ("n * 0.5f", "float", 0),
        ("n / 2.0", "double", 0),
        ("(long)n + 1", "long", 0),
        ("static_cast<unsigned long long>(n)", "unsigned long long", 0),
        ("-(n + WIDTH) << 2", "long", 0),
        ("n < 3", "bool", 0),
        ("n ? 1 : 2.f", "float", 0),
        ("t.size(0) * n", "int64_t", 0),
        ("&n", "int", 1),
        ("rows[1] + n", "float", 1),
        ("*rows[1]", "float", 0),
        ("gpus[0].props", "cudaDeviceProp", 0),
        ("first()->props", "cudaDeviceProp", 0),
        ("held->props", "cudaDeviceProp", 0),
        ("each.index", "size_t", 0),
        ("copy", "Gpu", 0),
        ("other.props", "Cached", 0),
        ("unseen.index", "size_t", 0),
        ("unseen.props", None, 0),
        ("unseen(n)", None, 0),
        ("n + unseen", None, 0),
    ],
)
def test_the_type_of_an_expression(expression, name, levels):
    header = (
        "#define WIDTH 4L\ntypedef size_t Index;\nstruct Cached {};\n"
        "struct Gpu { cudaDeviceProp props; Index index; };\n"
        "typedef struct { Cached props; } Report;\nGpu* first();\n"
    )
    text = (
        '#include "b.h"\n'
        "void f(const int n, at::Tensor t, std::vector<Gpu>& gpus, Report other) {\n"
        "  float scale, *rows[4]; std::unique_ptr<Gpu> held; auto copy = gpus.front();\n"
        f"  for (const auto& each : gpus) use(@{expression}@);\n}}\n"
    )
    symbols, span = marked(text, {"b.h": header})
    found = symbols.type_of(span)
    assert (found and (found.name, found.levels)) == (name and (name, levels))


@pytest.mark.parametrize(
    ("text", "space"),
    [
        ("__global__ void f() { if (a) { @x; } }", "device"),
        ("template <> __device__ float f<float>(float) { @x; }", "device"),
        ("#define BOTH __host__ __device__\nstruct A { BOTH int operator()() { @x; } };", "both"),
        ("void f() { run([=] __device__(int i) { @x; }); }", "device"),
        ("__global__ void f() { auto g = [&] { @x; }; }", "device"),
        ("__device__ void g() {} void f() { @x; }", "host"),
        ("int y = @x;", None),
    ],
)
def test_where_code_runs(text, space):
    symbols, use = marked(text)
    assert symbols.space_at(use.start) == space


def test_the_callers_of_a_function_are_not_those_of_its_namesakes():
    others = {
        "b.cu": "int step(int); void g() { step(1); step<<<1, 1>>>(2); }",
        "c.cu": "struct M { int step(int); }; void h(M m, Op step) { m.step(3); step(4); }",
    }
    symbols, name = marked("int @step(int n) { return n; }", others)
    calls = symbols.callers_of(symbols.scopes.declared_at(name))
    assert [there.code[call.arguments[0]] for there, call in calls] == ["1", "2"]


@pytest.mark.parametrize(
    ("body", "diverges"),
    [
        ("@vote;", False),
        ("for (int d = 16; d > 0; d /= 2) @vote;", False),
        ("if (n > 3 && blockIdx.x == 0) @vote;", False),
        ("int tid = threadIdx.x; if (tid < 32) @vote;", False),
        ("if (threadIdx.x >= n) return; @vote;", False),
        ("if (threadIdx.x < 7) x[0] = 1; @vote;", False),
        ("if (threadIdx.x < 7) @vote;", True),
        ("if (threadIdx.x < 7) {} else { @vote; }", True),
        ("int tid = threadIdx.x; if (tid + 1 < 32) @vote;", True),
        ("int i; i = x[threadIdx.x]; while (i--) @vote;", True),
        ("int i = 0; if (threadIdx.x) i = 1; if (i) @vote;", True),
        ("do { @vote; } while (x[threadIdx.x]);", True),
        ("x[0] = threadIdx.x < 16 ? f(@vote) : 0;", True),
        ("if (threadIdx.x < n && @vote) x[0] = 1;", True),
        ("for (int i = 0; i < n; ++i) { if (x[threadIdx.x]) continue; @vote; }", True),
        ("for (;;) { @vote; if (x[threadIdx.x]) break; }", True),
        ("switch (threadIdx.x) { case 0: @vote; }", True),
        ("if (unseen()) @vote;", True),
    ],
)
def test_whether_lanes_part(body, diverges):
    symbols, use = marked(f"__global__ void k(int* x, int n) {{ {body} }}")
    assert may_diverge(symbols, use.start) == diverges


@pytest.mark.parametrize(
    ("call", "diverges"),
    [("sum(4);", False), ("if (threadIdx.x) sum(4);", True), ("sum(threadIdx.x);", True)],
)
def test_lanes_part_in_a_caller(call, diverges):
    text = f"__device__ void sum(int n) {{ if (n) @vote; }}\n__global__ void k() {{ {call} }}"
    symbols, use = marked(text)
    assert may_diverge(symbols, use.start) == diverges
