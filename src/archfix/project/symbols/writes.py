"""Where a variable gets its values."""

import re
from collections.abc import Iterator

from archfix.cpp.declarations import Declaration
from archfix.cpp.tokens import shape_of
from archfix.project.symbols import macros, sight
from archfix.project.symbols.macros import Place
from archfix.project.symbols.model import Symbols
from archfix.text.source import Span

_WRITTEN_AFTER = re.compile(
    r"(?:\s*(?:(?:\.|->)\s*\w+|\[[^\]]*\]))*\s*(?:(?:<<|>>|[-+*/%&|^])?=(?!=)|\+\+|--)"
)
_WRITTEN_BEFORE = re.compile(r"(?:\+\+|--|>>|(?:[(,={]|\*\s*\)|return)\s*&|&\s*\w+\s*=)\Z")


def changes(symbols: Symbols, variable: Declaration, within: Span) -> Iterator[Span]:
    """The mentions of a variable that may give it another value."""
    code = symbols.code
    for use in code.uses(variable.name, within):
        if use == variable.name_span or variable not in symbols.declarations(use):
            continue
        for there, span in macros.expansions(symbols.project, Place(code, use)):
            is_written = _WRITTEN_AFTER.match(there.text, span.end)
            if is_written or _WRITTEN_BEFORE.search(there.before(span.start, 40)):
                yield use
                break
        else:
            if _is_passed_by_reference(symbols, use):
                yield use


def last_change(symbols: Symbols, variable: Declaration, offset: int) -> tuple[Span, Span] | None:
    """The change that gave a local variable its value at an offset, on every path to there.

    With it comes the stretch of code that may run in between.
    """
    if not variable.is_local or variable.kind != "variable" or "static" in variable.qualifiers:
        return None
    if variable.levels or "&" in variable.qualifiers:
        return None
    written = list(changes(symbols, variable, variable.statement.block.inside))
    earlier = [change for change in written if change.end <= offset]
    if not earlier:
        return None
    statement = symbols.scopes.statement_at(earlier[-1].start)
    shape = shape_of([t for t in statement.tokens if t.start <= earlier[-1].start])
    lead = symbols.code.text[statement.span.start : earlier[-1].start]
    is_conditional = re.match(r"(?:else|for|while|do|case|default) |if \(\) .", shape)
    if is_conditional or re.search(r"\?|&&|\|\|", lead) or not statement.block.inside.holds(offset):
        return None
    # A loop around the offset may run all of itself first.
    around = statement.block.statement_at(offset)
    is_loop = re.search(r"\b(?:for|while|do|goto)\b", symbols.code[around.span])
    between = Span(earlier[-1].end, around.span.end if is_loop else offset)
    if any(between.holds(change.start) for change in written):
        return None
    return earlier[-1], between


def _is_passed_by_reference(symbols: Symbols, use: Span) -> bool:
    callee, index, argument = macros.argument_at(symbols.code, use.start) or ("", 0, None)
    if argument != use:
        return False
    functions = sight.all_in_sight(symbols.project, symbols.source.path, callee)
    taken = (
        parameter
        for function in functions
        for parameter in symbols.parameters(function)[index : index + 1]
    )
    return callee in ("swap", "ref", "tie") or any(
        entry and "&" in entry.qualifiers and "const" not in entry.qualifiers for entry in taken
    )
