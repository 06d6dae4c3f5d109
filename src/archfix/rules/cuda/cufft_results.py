"""Result codes that left `cufftResult`. Projects name them in a table of error messages."""

import re
from collections.abc import Iterator

from archfix.cpp.code import Code
from archfix.cpp.editing import under_test
from archfix.project import Project, includes
from archfix.project.symbols import Symbols
from archfix.text.branches import conditions_around
from archfix.text.faults import Fault
from archfix.text.source import Edit, Source, Span

_GONE = r"\bCUFFT_(?:INCOMPLETE_PARAMETER_LIST|PARSE_ERROR|LICENSE_ERROR)\b"
_CUFFT_HEADER = re.compile(r"cufft(?:Xt|w)?\.h")
_TESTS_FOR_THEM = re.compile(rf"VER|{_GONE}")
_CASE = re.compile(r"[ \t]*(case\s+\w+\s*:)((?:(?!\s*(?:case|default)\b)[^{};]*;)*)")
_LEAVES = re.compile(r"(?:[;:}]\s*(?:return|break|throw)\b[^;]*;|\{)\Z")
_ENTRY = re.compile(r"[ \t]*(?:\{[^{}\n]*\},|[A-Z_]+\(\w+\)[;,]?)")
_BY_POSITION = re.compile(r"\s*\w*(?:STR|NAME|QUOTE)\w*\(\w+\),")
_ENTRY_AMONG_OTHERS = rf"[ \t]*(\{{\s*{_GONE}\s*,[^{{}};]*\}},?)[ \t]*"
_VALUES = {
    "CUFFT_INCOMPLETE_PARAMETER_LIST": "(cufftResult)0xA",
    "CUFFT_PARSE_ERROR": "(cufftResult)0xC",
    "CUFFT_LICENSE_ERROR": "(cufftResult)0xF",
}
_OLDER = "CUFFT_VERSION < 12000"


def check(source: Source, project: Project) -> Iterator[Fault]:
    code = project.code(source)
    # Not where a stand-in for cuFFT gives them their values.
    for use in code.find(rf"{_GONE}(?!\s*=(?!=))"):
        tested = any(map(_TESTS_FOR_THEM.search, conditions_around(code.arms_at(use.start()))))
        if tested or Symbols(project, source).owner(Span(*use.span())) != "vendor":
            continue
        # Copies of NVIDIA's helper_cuda.h name them, but only for a file that uses cuFFT.
        if not project.analysis(includes.sees_header, source.path, _CUFFT_HEADER):
            return
        if edits := _guarding(code, use.start()):
            yield Fault(source, use.start(), f"{use[0]} is gone; older cuFFTs keep it", edits)
        elif _is_compared(code, use):
            edit = source.replace(use.span(), f"{_VALUES[use[0]]} /* {use[0]} */")
            yield Fault(source, use.start(), f"{use[0]} is gone; this was its value", [edit])
        else:
            yield Fault(source, use.start(), f"{use[0]} is gone, and cuFFT never returns it now")


def _is_compared(code: Code, use: re.Match[str]) -> bool:
    """In an `if`, where no macro quotes the name or gives it another meaning."""
    statement = re.search(r"\bif\s*\([^;{}()]*[=!]=\Z", code.before(use.start()))
    return bool(statement) and not code.directive_at(use.start())


def _guarding(code: Code, offset: int) -> list[Edit]:
    source = code.source
    if lines := _lines_about(code, offset):
        return under_test(code, lines, _OLDER)
    # A table's entry that shares its line gets one of its own.
    line, indent = source.line_span(offset), source.indent_at(offset)
    entries = code.find(_ENTRY_AMONG_OTHERS, line) if not code.directive_at(offset) else ()
    for entry in (entry for entry in entries if entry.start(1) < offset < entry.end(1)):
        if code.before(entry.start()).endswith((",", "{")) and "/*" not in source[line]:
            before = "\n" if source.text[line.start : entry.start()].strip() else ""
            after = f"\n{indent}" if source.text[entry.end() : line.end].strip() else ""
            guarded = f"#if {_OLDER}\n{indent}{source[Span(*entry.span(1))]}\n#endif"
            return [source.replace(entry.span(), f"{before}{guarded}{after}")]
    return []


def _lines_about(code: Code, offset: int) -> Span | None:
    """The whole lines that concern this result alone."""
    source = code.source
    start, ends = source.line_span(offset).start, []
    if case := _CASE.match(code.text, start):
        # A body that another label falls into, or that itself falls through, must stay.
        own_body = _LEAVES.search(code.before(start)) and _LEAVES.search(case[0])
        ends = [case.end(), case.end(1)] if own_body else [case.end(1)]
    elif (entry := _ENTRY.match(code.text, start)) and not _BY_POSITION.match(entry[0]):
        ends = [entry.end()]
    for end in ends:
        alone = not code.text[end : source.line_span(end).end].strip()
        plain = not re.search(r"#|/\*|\\$", source.text[start : source.line_span(end).end])
        if alone and plain and offset < end and not code.directive_at(offset):
            return Span(start, end)
    return None
