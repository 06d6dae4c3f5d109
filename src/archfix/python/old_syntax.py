"""Reads what `ast` cannot: Python 2 and Cython, as text without strings and comments."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from archfix.python.names import Names, read_as, read_names
from archfix.text.source import Edit, Source, Span

_QUOTED = re.compile(
    "|".join(
        [
            "#.*",
            *(rf"{q * 3}[^{q}\\]*(?:(?:\\[\s\S]|{q}(?!{q * 2}))[^{q}\\]*)*{q * 3}" for q in "\"'"),
            *(rf"{q}[^{q}\\\n]*(?:\\[\s\S][^{q}\\\n]*)*{q}" for q in "\"'"),
        ]
    )
)
_PRINT = re.compile(
    r"(?m)(?:^|(?<=[:;]))[ \t]*(print)[ \t]*(?=>>|[\"'`]|(?<=[ \t])[\w\[{])(?!i[nfs]\b|and\b|or\b)"
)
_BARE_PRINT = re.compile(r"(?m)^[ \t]*(print)[ \t]*$(?!\s*[)\]},])")
_EXCEPT = re.compile(r"(?m)^[ \t]*except +(?:[\w.]+|\([^()]*\))( *, *)\w+ *:")
_RAISE = re.compile(r"(?m)(?:^|(?<=[:;]))[ \t]*raise +[\w.]+( *, *)")
_EXEC = re.compile(r"(?m)^[ \t]*exec( +)(?=[\w\"'])")
_OCTAL = re.compile(r"(?<![\w.])(?<![eE][-+])0(?=0*[1-7][0-7]*(?![\w.]))")
_LONG = re.compile(r"(?<![\w.])(?:0[xX][\da-fA-F]+|\d+)([lL])\b")
_ALL_ROUND = bytes.maketrans(b"[{}]", b"(())")

# Each begins with plain text, to which a search can skip ahead.
_SIGNS_OF_AGE = [
    r"async\b(?<!\wasync)(?!\s+(?:def|for|with)\b)",
    r"print(?<![\w.]print)[ \t]*(?:>>|[\"'`]|(?<=[ \t])[\w\[{])",
    r"except +(?:[\w.]+|\([^()]*\)) *, *\w+ *:",
    r"raise +[\w.]+ *,",
    r"exec(?<![\w.]exec) +[\w\"']",
    r"0(?<![\w.]0)(?<![eE][-+]0)(?:0*[1-7]|[xX][\da-fA-F]+[lL]\b)",
    r"L(?<=\dL)\b",
    r"l(?<=\dl)\b",
    "<>",
    "`",
    "\t",
]


def looks_old(source: Source) -> bool:
    """False for a file that has nothing to mend. It is far quicker than parsing."""
    code = bare_code(source)
    return any(re.search(sign, code) for sign in _SIGNS_OF_AGE)


def bare_code(source: Source) -> str:
    """With "" for each string and comment. Offsets are lost, so it is short and quickly made."""
    return _QUOTED.sub('""', source.text)


def without_prose(source: Source) -> str:
    """As bare code, but with the strings that may have code in braces."""
    return _QUOTED.sub(lambda m: m[0] if m[0][0] != "#" and "{" in m[0] else '""', source.text)


def logical_lines(code: str) -> list[str]:
    """Of bare code. The lines that brackets or a backslash hold together are joined."""
    code = code.replace("\\\n", " ")
    brackets = code.encode(errors="replace").translate(_ALL_ROUND).split(b"\n")
    found, parts, depth = [], [], 0
    for line, marks in zip(code.split("\n"), brackets, strict=True):
        parts.append(line)
        depth += marks.count(b"(") - marks.count(b")")
        if depth <= 0:
            found.append(" ".join(parts))
            parts, depth = [], 0
    return [*found, " ".join(parts)]


def masked(source: Source) -> str:
    """Comments become blanks, and each string one run of quotes."""
    return _QUOTED.sub(lambda m: (" " if m[0][0] == "#" else '"') * len(m[0]), source.text)


def _rest_of_statement(code: str, start: int) -> tuple[int, list[int]]:
    """Its end, and its commas outside brackets."""
    depth, commas, end = 0, [], len(code)
    for mark in re.compile(r"\\\n|[()\[\]{},;\n]").finditer(code, start):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        if not depth and mark[0] == ",":
            commas.append(mark.start())
        if not depth and mark[0] in ";\n":
            end = mark.start()
            break
    return start + len(code[start:end].rstrip()), commas


def _python_3_edits(source: Source) -> Iterator[Edit]:
    """Respells what Python 3 cannot parse."""
    code = source.view(masked)
    for match in _PRINT.finditer(code):
        start, options = match.end(), []
        end, commas = _rest_of_statement(code, start)
        stop = end
        if commas and commas[-1] == end - 1:
            stop = commas.pop()
            options.append('end=" "')
        if code.startswith(">>", start):
            options.append(f"file={source.text[start + 2 : commas[0] if commas else stop].strip()}")
            start = commas[0] + 1 if commas else stop
        start = stop - len(code[start:stop].lstrip())
        yield source.replace((match.end(1), start), "(")
        comma = ", " if options and start < stop else ""
        yield source.replace((stop, end), f"{comma}{', '.join(options)})")
    for match in _BARE_PRINT.finditer(code):
        yield source.insert(match.end(1), "()")
    for match in _EXCEPT.finditer(code):
        yield source.replace(match.span(1), " as ")
    for match in (*_RAISE.finditer(code), *_EXEC.finditer(code)):
        end, commas = _rest_of_statement(code, match.end())
        if not commas and not re.search(r"^\(| in ", code[match.end() : end]):
            yield from (source.replace(match.span(1), "("), source.insert(end, ")"))
    for match in _OCTAL.finditer(code):
        yield source.replace(match.span(), "0o")
    for match in re.finditer(r"<>", code):
        yield source.replace(match.span(), "!=")
    for match in _LONG.finditer(code):
        yield source.replace(match.span(1), "")
    for match in re.finditer(r"`([^`\n]+)`", code):
        yield source.replace((match.start(), match.start(1)), "repr(")
        yield source.replace((match.end(1), match.end()), ")")


def _indentation_edits(source: Source) -> Iterator[Edit]:
    """Python 2 let a tab stand for the blanks up to the next multiple of eight."""
    for match in re.finditer(r"(?m)^ *\t[ \t]*(?=[^\s])", source.view(masked)):
        if not source[Span(*match.span())].strip():
            yield source.replace(match.span(), match[0].expandtabs(8))


def mended(source: Source, edits: Iterable[Edit] = ()) -> list[Edit]:
    """With these edits, all that make a file parse. Empty if it still does not."""
    given = sorted(edits)
    for further in ((), _python_3_edits(source), _indentation_edits(source)):
        given = sorted([*given, *further])
        is_disjoint = all(first.end <= second.start for first, second in pairwise(given))
        if given and is_disjoint and source.edited(given).view(read_names):
            return given
    return []


def read_python_2(source: Source) -> Names | None:
    """The names of a file, with its old statements read as others of the same length."""
    code, letters = source.view(masked), list(source.text)

    def write(start: int, text: str) -> None:
        letters[start : start + len(text)] = text

    for match in _PRINT.finditer(code):
        write(match.start(1), "_ =  ")
        if code.startswith(">>", match.end()):
            write(match.end(), "  ")
    for match in _EXEC.finditer(code):
        write(match.start(1) - len("exec"), "_ = ")
    for match in (*_EXCEPT.finditer(code), *_RAISE.finditer(code)):
        _, later = _rest_of_statement(code, match.end()) if match.re is _RAISE else (0, [])
        for comma in (code.index(",", match.start(1)), *later):
            write(comma, "|")
    for pattern, text in ((_OCTAL, "1"), ("<>", "!="), (r'(?i)\bur(?=")', " r")):
        for match in re.finditer(pattern, code):
            write(match.start(), text)
    for match in _LONG.finditer(code):
        write(match.start(1), " ")
    for match in re.finditer(r"\blambda *\([\w\s,()]*\) *:", code):
        write(match.start(), re.sub("[()]", " ", match[0]))
    return read_as(source, "".join(letters))
