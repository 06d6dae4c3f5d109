"""The CMake grammar, judged by real CMake."""

import random
import shutil
import subprocess
from pathlib import Path

import pytest
from compilers import CMAKE_BIN, need

from archfix.builds.cmake import all_tokens, parse_commands, read_commands, scan_commands
from archfix.text.source import ParseError, Source, decode

PIECES = [
    *("a", "-DX=1", "=", "[", "]", "[=", "x[1]", "'", "@v@", "$(M)", "é", "\\ ", "\\(", '\\"'),
    *(
        '"q r"',
        '""',
        '"a#b(c)"',
        '"l\nm"',
        '-DX="a b"',
        'a"b"c',
        "[[b c]]",
        "[=[]]\n]=]",
        "[[\nx]]",
    ),
    *("(", ")", "(a (b))", "# c\n", "#[[ c ]]", "#[=[ ]] ]=]", " ", " ", " ", "\t", "\n"),
]
PRINTER = """\
function(show)
  set(i 0)
  while(i LESS ARGC)
    string(HEX "${ARGV${i}}" hex)
    message("<${hex}>")
    math(EXPR i "${i} + 1")
  endwhile()
endfunction()
"""


@pytest.fixture(scope="module")
def cmake():
    return need(shutil.which("cmake", path=CMAKE_BIN), "the test extra's CMake")


def commands(text):
    return read_commands(Source("a.cmake", "cmake", text.encode()))


def value_of(argument):
    if argument.kind == "BRACKET":
        return argument.text
    return argument.text.replace("\\ ", " ").replace("\\(", "(").replace('\\"', '"')


@pytest.mark.long
def test_cmakes_own_modules_print_back(cmake, tmp_path):
    (tmp_path / "root.cmake").write_text('message("${CMAKE_ROOT}")')
    done = subprocess.run([cmake, "-P", tmp_path / "root.cmake"], capture_output=True, text=True)
    modules = list(Path(done.stderr.strip(), "Modules").rglob("*.cmake"))
    assert len(modules) > 500
    for module in modules:
        text = decode(module.read_bytes())
        assert "".join(all_tokens(text)) == text, module
    for module in modules[::10]:
        source = Source(module.name, "cmake", module.read_bytes())
        assert scan_commands(source.text) in (parse_commands(source), None), module


def test_arguments_split_as_in_cmake(cmake, tmp_path):
    generator, compared = random.Random(1), 0
    for _ in range(300):
        call = f"show({''.join(generator.choices(PIECES, k=generator.randint(1, 7)))})\n"
        (tmp_path / "a.cmake").write_bytes((PRINTER + call).encode())
        done = subprocess.run([cmake, "-P", tmp_path / "a.cmake"], capture_output=True, text=True)
        if done.returncode == 0:
            lines = (line for line in done.stderr.splitlines() if line.startswith("<"))
            expected = [bytes.fromhex(line[1:-1]).decode() for line in lines]
            assert list(map(value_of, commands(call)[0].arguments)) == expected, call
            assert "".join(all_tokens(call)) == call
            compared += 1
    assert compared > 150


def test_the_scanner_reads_what_lark_reads():
    generator, scanned = random.Random(2), 0
    for _ in range(3000):
        before, inside, after = ("".join(generator.choices(PIECES, k=k)) for k in (1, 6, 1))
        text = f"{before}a({inside}){after}\nB (c)"
        if (quick := scan_commands(text)) is not None:
            assert quick == parse_commands(Source("a.cmake", "cmake", text.encode())), text
            scanned += 1
    assert scanned > 50


def test_any_letter_case_and_template_lines():
    parsed = commands("@PACKAGE_INIT@\nSET (A 1)\nIf((A) AND B)\nendif()\n")
    assert [(command.name, command.texts) for command in parsed] == [
        ("set", ["A", "1"]),
        ("if", ["(", "A", ")", "AND", "B"]),
        ("endif", []),
    ]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("set(A 1)\nset(B", "never closed"),
        ('set(A 1)\nset(B "x)\n', "line 2"),
        ("if(" + "(" * 200 + ")" * 201, "limit of 100"),
    ],
)
def test_bad_input_names_its_cause(text, reason):
    with pytest.raises(ParseError, match=reason):
        commands(text)
