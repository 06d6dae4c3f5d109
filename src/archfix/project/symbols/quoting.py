"""Code that a macro also turns into text, so that its spelling shows."""

import re
from collections.abc import Iterator

from archfix.cpp.code import Code
from archfix.project.symbols import macros
from archfix.project.symbols.macros import Place
from archfix.project.symbols.model import Symbols
from archfix.text.source import Span

# These run their argument, and print it only as a check fails.
_OF_A_LIBRARY = re.compile(
    r"(?:AT|C10|TORCH|TH|CUB|THRUST|PYBIND11|BOOST|CV|ASSERT|EXPECT|D?CHECK|REQUIRE)(?:_\w+)?"
    r"|\w*(?:ASSERT|CHECK|ENFORCE|LIKELY)\w*|TEST\w*|LOG\w*|MIN|MAX"
)


def is_quoted(symbols: Symbols, offset: int) -> bool:
    """Through brackets of any depth. A macro from an unknown header may do anything."""
    project, code = symbols.project, symbols.code
    # A macro's body shows where its name is expanded and then quoted.
    macro = symbols.scopes.macro_at(offset)
    for use in code.uses(macro.name) if macro and not macro.parameters else ():
        if macros.is_only_text(project, Place(code, use), at_all=True):
            return True
    for callee, argument in _arguments_around(symbols, offset):
        if macros.is_only_text(project, Place(code, argument), at_all=True):
            return True
        may_be_macro = len(callee) > 2 and callee.isupper() and not _OF_A_LIBRARY.fullmatch(callee)
        if may_be_macro and not symbols.defines(callee) and symbols.sees_unknown_header():
            return True
    return False


def _arguments_around(symbols: Symbols, offset: int) -> Iterator[tuple[str, Span]]:
    code = symbols.code
    for statement in symbols.scopes.inwards(offset):
        opening = statement.block.inside.start - 1
        if statement.block.kind == "brackets" and (name := _name_before(code, opening)):
            call = code.call(name)
            arguments = call.arguments if call else ()
            yield from ((code[name], span) for span in arguments if span.holds(offset))


def _name_before(code: Code, bracket: int) -> Span | None:
    name = re.compile(r"\b(\w+)\s*\Z").search(code.text, max(bracket - 100, 0), bracket)
    return Span(*name.span(1)) if name else None
