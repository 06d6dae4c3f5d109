"""`make_pair<A, B>(a, b)`, at the place where a compiler refused it."""

from collections.abc import Iterator

from archfix.cpp.editing import template_use
from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.text.faults import Fault
from archfix.text.source import Source, Span


def fix_from_log(source: Source, hit: Hit, project: Project) -> Iterator[Fault]:
    code, line = project.code(source), hit.line_in(source)
    for name in code.find(r"(?<![\w.>])(make_)(pair|tuple)\b"):
        types = template_use(code, Span(*name.span()))
        call = code.call(types.span) if types else None
        if not types or not call or len(types.arguments) != len(call.arguments):
            continue
        # GCC names the line of the argument, which may be below that of the name.
        if call.span.start <= line.end and line.start < call.span.end:
            message = f"{name[0]}<...> takes only temporaries; {name[2]}<...> takes any value"
            yield Fault(source, name.start(), message, [source.replace(name.span(1), "")])
