"""`[[rewrite]]`, as a user's own rule has it."""

import pytest
import tomli

from archfix import ArchfixError
from archfix.catalogue.schema import Rule
from archfix.manual import plan_in_memory
from archfix.records import build

HEAD = 'format = 1\nid = "mine"\ntitle = "t"\nreason = "r"\narea = "user"\n[[rewrite]]\n'
ZEROS = 'old = "$x.type().zeros($size)"\nnew = "at::zeros($size, $x.options())"'
SWAP = 'old = "copy($from, $to)"\nnew = "copy2($to, $from)"'


def rewritten(entry, text):
    rule = build(Rule, tomli.loads(HEAD + entry), "mine.toml")
    report = plan_in_memory({"a.cpp": text.encode()}, {}, [rule], False)
    assert not report.skipped
    return report.changes[0].after.decode() if report.changes else text


@pytest.mark.parametrize(
    ("entry", "old", "new"),
    [
        (ZEROS, "a.b[0].type().zeros({n, 2});", "at::zeros({n, 2}, a.b[0].options());"),
        (ZEROS, "p->type()\n  .zeros(n);", "at::zeros(n, p->options());"),
        (ZEROS, "\n#define Z(t) t.type().zeros(1)\n", "\n#define Z(t) at::zeros(1, t.options())\n"),
        (SWAP, "copy(f<1, 2>(a), (b, c));", "copy2((b, c), f<1, 2>(a));"),
        (SWAP, "copy(copy(a, b), c);", "copy2(c, copy2(b, a));"),
        (SWAP, 'copy("a, b", c);', 'copy2(c, "a, b");'),
        (
            'old = "log($level, $rest...)"\nnew = "log2(0, $level, $rest...)"',
            "log( 1, /* why */\n  a, b);",
            "log2( 0, 1, /* why */\n  a, b);",
        ),
        (
            'old = "get$kind()"\nnew = "get<$kind>()"\nname.kind = ["Int", "F*"]',
            "getInt(); getFloat(); getChar();",
            "get<Int>(); get<Float>(); getChar();",
        ),
        ('old = "max($a, $a)"\nnew = "$a"', "max(x, x); max(x, y);", "x; max(x, y);"),
        (
            'old = "$v.len()"\nnew = "$v.size()"\ntype.v = ["Rope"]',
            "lib::Rope r; Chain c; r.len(); c.len();",
            "lib::Rope r; Chain c; r.size(); c.len();",
        ),
    ],
)
def test_a_match_is_rewritten(entry, old, new):
    assert rewritten(entry, f"void f() {{ {old} }}") == f"void f() {{ {new} }}"


@pytest.mark.parametrize(
    "text",
    [
        "void f() { copy(a); copy(a, b, c); recopy(a, b); other::copy(a, b); x.copy(a, b); }",
        'const char* s = "copy(a, b)"; // copy(a, b)',
        "#if 0\nvoid f() { copy(a, b); }\n#endif\n",
        "void copy(int a, int b);\nvoid f() { copy(1, 2); }",
        "void f(Op copy) { copy(1, 2); }",
    ],
)
def test_a_look_alike_stays(text):
    assert rewritten(SWAP, text) == text


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ('old = "f($a)"', "give new"),
        ('old = "f($a)"\nnew = "g($b)"', r"no hole \$b"),
        ('old = "f($a $b)"\nnew = "g()"', "between them"),
        ('old = "f + $a"\nnew = "g"', "cannot end in a hole"),
        ('old = "get$kind()"\nnew = "g"', "needs a list"),
        ('old = "$f()"\nnew = "g"\nname.f = ["*"]', "spelled out"),
        ('old = "$f()"\nnew = "g"\nname.f = ["(a+)+"]', "must be a name"),
        ('old = ""\nnew = "g"', "tokens"),
        ('old = "f()"\nnew = "g"\non-error = "line"', "needs-log"),
    ],
)
def test_a_wrong_entry_is_explained(entry, complaint):
    with pytest.raises(ArchfixError, match=complaint):
        rewritten(entry, "")
