"""The project's own version of a function that CUDA now has gives way, from this release on."""

import re
from collections.abc import Iterator

from archfix.cpp.editing import back_to_mark, under_test
from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.text.faults import Fault
from archfix.text.source import Source, Span


def fix_from_log(source: Source, hit: Hit, project: Project) -> Iterator[Fault]:
    code, cuda, name = project.code(source), project.target.cuda, hit.fields.get("name")
    for head in code.calls(name, hit.line_in(source)) if name else ():
        body = re.compile(r"\s*\{").match(code.text, head.span.end)
        end = code.partner(body.end() - 1) if body else None
        if not (cuda and end) or code.directive_at(end):
            continue
        start = code.trimmed(back_to_mark(code, head.span.start, ";{}"), end).start
        if code.arms_at(start) == code.arms_at(end):
            test = f"CUDART_VERSION < {cuda.major * 1000 + cuda.minor * 10}"
            edits = under_test(code, Span(start, end + 1), test)
            yield Fault(
                source, start, f"CUDA {cuda} has this {name} itself; the project's gives way", edits
            )
