"""`t.get<0>()` on Thrust's tuple, which now has only the free function."""

import re
from collections.abc import Iterator

from archfix.project import Project, includes
from archfix.project.symbols import Symbols, foreign
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

_MEMBER = re.compile(r"(\.|->)\s*(?:template\s+)?get\s*<\s*(\d+|[A-Z]\w*)\s*>\s*\(\s*\)")
_OF_THRUST = re.compile(r"thrust[/\\]")
_OF_BOOSTS_TUPLE = re.compile(r"boost[/\\]tuple")
_MAKES_THRUSTS_TUPLES = re.compile(r"thrust::tuple|zip_iterator|namespace thrust;")


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not _MEMBER.search(source.text):
        return
    makes_tuples = _MAKES_THRUSTS_TUPLES.search(source.text)
    if not (makes_tuples or project.analysis(includes.sees_header, source.path, _OF_THRUST)):
        return
    if project.analysis(foreign.is_vendored, source.path, "thrust"):
        return
    symbols = Symbols(project, source)
    for call in symbols.code.find(_MEMBER.pattern):
        receiver = symbols.code.operand_before(call.start())
        if receiver.start == receiver.end or _is_a_type(symbols, Span(*call.span(2))):
            continue
        opening = f"thrust::get<{call[2]}>({'*' if call[1] == '->' else ''}"
        edits = [source.replace((receiver.start, call.end()), f"{opening}{source[receiver]})")]
        message = "Thrust's tuple has no member get"
        held = symbols.type_of(receiver)
        # A bare `tuple` may come from any `using namespace`.
        is_unknown = not held or held.is_placeholder or held.name == "tuple"
        if held and held.name == "thrust::tuple" and not held.body:
            yield Fault(source, call.start(), message, edits)
        elif is_unknown and makes_tuples and call[2].isdigit():
            # Beside Boost's tuple, an error at one call says nothing of the next.
            mixed = project.analysis(includes.sees_header, source.path, _OF_BOOSTS_TUPLE)
            doubt = "unless this is another library's tuple"
            message += f", {doubt}" if mixed else ""
            yield Fault(source, call.start(), message, edits, unsafe=mixed, doubt=doubt)


def _is_a_type(symbols: Symbols, index: Span) -> bool:
    """As in `value.get<T>()`, whose receiver is slow to follow and is no tuple of Thrust's."""
    found = symbols.scopes.local(symbols.code[index], index.start)
    return any(
        e.kind in ("alias", "class") or (e.kind == "placeholder" and not e.type) for e in found
    )
