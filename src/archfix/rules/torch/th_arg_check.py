"""`THArgCheck(condition, position, format, ...)` and `THError`, which took printf formats."""

import re
from collections.abc import Iterator

from archfix.cpp.code import Call, Code
from archfix.cpp.editing import braces_before_else
from archfix.cpp.includes import add_include
from archfix.project import Project, includes
from archfix.project.symbols import Symbols
from archfix.text.faults import Fault
from archfix.text.source import Edit, Source, Span

_PLACEHOLDER = re.compile(r"%%|%[-+ #0-9.]*(?:ll|l|z|h)?[diufgesxc]")
_BRINGS_TORCH_CHECK = ("ATen/", "torch/", "THC/THC.h", "TH/TH.h")
# How many arguments each macro takes before its format.
_LEADING = {"THArgCheck": 2, "THAssertMsg": 1, "THError": 0}


def check(source: Source, project: Project) -> Iterator[Fault]:
    code = project.code(source)
    for name, leading in _LEADING.items():
        for call in code.calls(name):
            start, arguments = call.span.start, call.arguments
            use = Span(start, start + len(name))
            if len(arguments) <= leading or Symbols(project, source).owner(use) != "vendor":
                continue
            edits = [source.replace(use, "TORCH_CHECK")]
            if leading == 2:
                edits.append(source.replace((arguments[1].start, arguments[2].start), ""))
            elif leading == 0:
                edits.append(source.insert(arguments[0].start, "false, "))
            edits = braces_before_else(code, call, edits + _streamed(code, call, leading))
            seen = includes.headers_seen(project, source)
            if not any(header.startswith(_BRINGS_TORCH_CHECK) for header in seen):
                edits += add_include(code, "c10/util/Exception.h", start)
            yield Fault(source, start, f"{name} is now TORCH_CHECK", edits)


def _streamed(code: Code, call: Call, leading: int) -> list[Edit]:
    """TORCH_CHECK joins its arguments, so each value moves to its placeholder."""
    source, (format_span, *values) = code.source, call.arguments[leading:]
    texts = iter([source[value] for value in values])
    marks = _PLACEHOLDER.findall(source[format_span])
    if not values or len(marks) - marks.count("%%") != len(values):
        return []
    joined = _PLACEHOLDER.sub(
        lambda mark: "%" if mark[0] == "%%" else f'", {next(texts)}, "', source[format_span]
    )
    joined = joined.removesuffix(', ""').removeprefix('"", ')
    return [source.replace(Span(format_span.start, values[-1].end), joined)]
