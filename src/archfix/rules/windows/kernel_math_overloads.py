"""`floor` and `ceil` in kernels, where MSVC's `<cmath>` offers overloads for the host only."""

from collections.abc import Iterator

from archfix.cpp.editing import wrap
from archfix.project import Project
from archfix.project.build.model import Build
from archfix.project.symbols import Symbols, lookup
from archfix.project.symbols.known_types import Type
from archfix.text.faults import Fault
from archfix.text.source import Source, Span


def check(source: Source, project: Project) -> Iterator[Fault]:
    if "__global__" not in source.text and "__device__" not in source.text:
        return
    symbols, code, cuda = Symbols(project, source), project.code(source), project.target.cuda
    lacks_overloads = cuda and (10, 1) <= cuda < (11, 3)
    for name in ("floor", "ceil"):
        for call in code.calls(name):
            start, use = call.span.start, Span(call.span.start, call.span.start + len(name))
            if symbols.space_at(start) not in ("device", "both") or len(call.arguments) != 1:
                continue
            types = symbols.types.operands(call.arguments[0])
            others = [found for found in types if not (found and found.is_integer)]
            if not all(found and (found.number == "float" or _is_open(found)) for found in others):
                continue
            scopes = [code[scope] for scope in lookup.qualifiers_of(code, use) or ()]
            if (others and not lacks_overloads) or scopes not in ([], ["std"]):
                continue
            if (owner := symbols.owner(use, common=True)) == "project":
                continue
            if others and all(found and found.number for found in others):
                qualifier = len("std::") if code.text.endswith("std::", 0, start) else 0
                edits = [source.replace((start - qualifier, use.end), f"{name}f")]
            else:
                # A template's type may be double, so floorf would lose precision.
                cast = "(double)" if Build(project, source).is_read_as_c else "static_cast<double>"
                edits = wrap(code, call.arguments[0], f"{cast}(", ")")
            message = f"on Windows this {name} is a host function"
            yield Fault(source, start, message, edits, unproven=name if owner == "unknown" else "")


def _is_open(found: Type) -> bool:
    """A template's type, or the one that torch's dispatch macros choose."""
    return not found.levels and (found.is_placeholder or found.name.endswith("scalar_t"))
