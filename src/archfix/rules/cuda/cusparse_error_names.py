"""A project's own `cusparseGetErrorString`, from before cuSPARSE had one."""

import re
from collections.abc import Iterator

from archfix.cpp.declarations import Declaration
from archfix.project import Project, includes
from archfix.project.symbols import Symbols, lookup
from archfix.text.branches import conditions_around
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

_CUSPARSE = re.compile(r"cusparse(?:_v2)?\.h")


def check(source: Source, project: Project) -> Iterator[Fault]:
    symbols = Symbols(project, source)
    for name in ("cusparseGetErrorString", "cusparseGetErrorName"):
        for function in symbols.functions_named(name):
            own = function.declaration
            mentions = list(_mentions(project, own)) if _has_a_twin(symbols, own) else []
            if mentions and _clashes(own, mentions):
                new = name.replace("cusparse", "ownCusparse")
                edits = [there.source.replace(use, new) for there, use in mentions]
                message = f"cuSPARSE has its own {name} now; this one becomes {new}"
                yield Fault(source, own.name_span.start, message, edits)


def _has_a_twin(symbols: Symbols, own: Declaration) -> bool:
    """Whether it is compiled beside cuSPARSE's function, with the same parameter."""
    code, source = symbols.code, symbols.source
    call = code.call(own.name_span)
    is_alike = call and ["cusparseStatus_t" in code[part] for part in call.arguments] == [True]
    arms = (arm for arm in code.arms_at(own.name_span.start) if arm.is_own_choice)
    if not is_alike or any("VER" in test for test in conditions_around(arms)):
        return False
    return includes.sees_header(symbols.project, source.path, _CUSPARSE)


def _mentions(project: Project, own: Declaration) -> Iterator[tuple[Symbols, Span]]:
    """Its declarations and calls."""
    symbols = Symbols(project, own.code.source)
    for there, call in symbols.mentions_of(own):
        use = Span(call.span.start, call.span.start + len(own.name))
        if there.scopes.declared_at(use) or there.declarations(use):
            yield there, use


def _clashes(own: Declaration, mentions: list[tuple[Symbols, Span]]) -> bool:
    """At file scope only `static` is refused. In a namespace, a bare call finds both functions."""
    kind = own.statement.block.kind
    if kind == "file":
        return "static" in own.qualifiers
    calls = ((there, use) for there, use in mentions if not there.scopes.declared_at(use))
    is_bare = (lookup.qualifiers_of(there.code, use) is None for there, use in calls)
    return kind == "namespace" and not own.owners and any(is_bare)
