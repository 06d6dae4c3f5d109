"""What the C++ reader takes for live code."""

import pytest

from archfix.cpp.code import Code
from archfix.text.source import Source
from archfix.toolchain.target import Target
from archfix.toolchain.version import Version


def code(text):
    return Code(Source("a.cu", "cpp", text.encode()), Target(cuda=Version(13, 0)))


@pytest.mark.parametrize(
    "text",
    [
        "old();",
        "#define CALL \\\n  old()\n",
        "int n = 1'000; old(); char c = '\"';",
        'auto s = R"x( )" )x"; old();',
        "#ifdef UNKNOWN\nold();\n#endif",
        "#if CUDART_VERSION < 10000\n#else\nold();\n#endif",
        "#if __CUDA_ARCH__ >= 800\nold();\n#endif",
        "#if 0\n#if 1\n#endif\n#elif defined(X) || 1\nold();\n#endif",
    ],
)
def test_live(text):
    assert [text[slice(*use)] for use in code(text).uses("old")] == ["old"]


@pytest.mark.parametrize(
    "text",
    [
        "// old();",
        "// continued \\\nold();",
        "/* \n old(); */",
        'puts("\\" old()");',
        'auto s = R"x( )" old() )x";',
        "bold(); older(); a.old(); a->old();",
        "#if 0\nold();\n#endif",
        "#if CUDART_VERSION < 10000 && defined(UNKNOWN)\nold();\n#endif",
        "#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600\nold();\n#endif",
        "#define MODE 2\n#if MODE == 1\nold();\n#endif",
        "#ifdef _WIN32\nold();\n#endif",
    ],
)
def test_not_live(text):
    assert list(code(text).uses("old")) == []


def test_arguments_split_at_the_top_level_only():
    parsed = code('f(g(1, 2), /* , */ pair<int, int>(3, 4),\n  "a,b", {5, 6});')
    (call,) = parsed.calls("f")
    assert [parsed.source[span] for span in call.arguments] == [
        "g(1, 2)",
        "pair<int, int>(3, 4)",
        '"a,b"',
        "{5, 6}",
    ]


@pytest.mark.parametrize(
    ("before", "operand"),
    [
        ("n = ", "a.b[i]->c()"),
        ("n = ", "a . b [i] -> c ( )"),
        ("n = 1 + ", "ns :: a\n  .b()  // why\n  .c"),
        ("n = ", "f(a)(b)"),
        ("n = ", "std::get<0>(a).b"),
        ("n = ", "Pool<int, 2>::a"),
        ("n = ", "host<a::tuple<int, b<c>> >(a)"),
        ("n = ", "static_cast <const Row&>(a)"),
        ("if(b)", "(*a)"),
        ("n = b<c && d>", "(*a)"),
        ("n = (int)", "a"),
        ("n = (int)", "::a"),
        ("n = b > ", "a"),
        ("n = b ? c : ", "a"),
        ("return ", "(*a)"),
        ("return", "(*a)"),
        ("return ", "::a"),
        ("if (b) ", "(*a)"),
        ("#define A ", "(*a)"),
        ("#define A(a) ", "(a)"),
        ("#define B b\n", "(*a)"),
        ("", "a"),
    ],
)
def test_an_operand_reaches_over_blanks_and_no_further(before, operand):
    parsed = code(f"{before}{operand} .field;")
    assert parsed.source[parsed.operand_before(len(before + operand) + 1)] == operand


@pytest.mark.parametrize(
    "line",
    [
        "#include <a.h> /* one\n   two */",
        "#include <a.h> /* one */ /* two\n*/ // three",
        "#include <a.h> // all of src/*",
        '#define ALL "src/*"',
        """if (c == '"') puts("/*");""",
    ],
)
def test_a_new_line_does_not_land_in_a_comment(line):
    source = code(f"{line}\nint n; /* last */\n").source
    assert source.insert_line_after(0, "#endif").start == len(line) + 1


@pytest.mark.parametrize(
    ("text", "is_guard"),
    [
        ("// Rows.\n#ifndef ROWS_\n#define ROWS_\nint here;\n#endif // ROWS_\n", True),
        ("#pragma once\n#ifndef __rows\n#define __rows 1\nint here;\n#endif\n", True),
        ("#ifndef ROWS\n#define ROWS\nint here;\n#endif\nint other;\n", False),
        ("#ifndef ROWS\n#define ROWS\nint here;\n#else\nint other;\n#endif\n", False),
        ("#ifndef ROWS\n#define ROWS 16\nint here;\n#endif\n", False),
        ("#ifndef ROWS\n#define COLUMNS\nint here;\n#endif\n", False),
    ],
)
def test_a_guard_of_any_name_is_known_by_its_shape(text, is_guard):
    [arm] = code(text).arms_at(text.index("here"))
    assert arm.guards_file == is_guard
