"""Attributes that a kernel may read before their reference is bound again.

A reference took its attributes at each launch, and an object takes them when it is made.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from archfix.cpp.blocks import Statement
from archfix.graphs import closure, walk
from archfix.project import Project
from archfix.project.symbols import sight
from archfix.project.symbols.macros import Place
from archfix.project.symbols.model import Symbols
from archfix.project.symbols.textures import COMPAT_HEADER
from archfix.text.source import Span

_SETTING = (
    r"(\.|->)\s*(?:addressMode\s*\[[^\]]*\]|filterMode|normalized|sRGB|maxAnisotropy"
    r"|mipmap\w+|m(?:in|ax)MipmapLevelClamp)\s*=(?!=)"
)
_LAUNCH = "<<<"
_CALLEE = r"\b(?!cuda[A-Z])([A-Za-z_]\w*)\s*(?:<[^;(){}]*>\s*)?\("


class Setting(NamedTuple):
    owner: Span
    is_pointer: bool
    end: int
    """Where the expression that holds the assignment ends."""


def late_settings(symbols: Symbols) -> Iterator[Setting]:
    """Of several in a row for one reference, the last."""
    code = symbols.code
    for setting in code.find(_SETTING):
        owner = code.operand_before(setting.start())
        statement = symbols.scopes.statement_at(owner.start)
        end = _end_of_expression(statement)
        if end is None or "ARCHFIX_TEXREF" in code[statement.span]:
            continue
        if symbols.scopes.declared(statement) or not code.text[setting.end() : end].strip():
            continue
        places = closure([Place(code, owner)], lambda place: _given_for(symbols.project, place))
        if not any(_is_reference(symbols.project, place) for place in places):
            continue
        another = re.compile(rf"[\s\\]*{re.escape(code[owner])}\s*{_SETTING}")
        is_plain = statement.tokens[0].start == owner.start
        if is_plain and another.match(code.text, statement.span.end, statement.block.inside.end):
            continue
        if not _is_bound_next(symbols, owner, statement):
            yield Setting(owner, setting[1] == "->", end)


def _end_of_expression(statement: Statement) -> int | None:
    last = statement.tokens[-1]
    if last.text == ";":
        return last.start
    return last.end if statement.block.kind == "macro" and not statement.body else None


def _is_reference(project: Project, place: Place) -> bool:
    found = Symbols(project, place.code.source).type_of(place.span)
    if not found or found.name not in ("texture", "textureReference"):
        return False
    return not found.body or found.body.code.source.name == COMPAT_HEADER


def _given_for(project: Project, place: Place) -> Iterator[Place]:
    """The arguments that a parameter of a macro or of a template stands for."""
    symbols = Symbols(project, place.code.source)
    name = place.code[place.span].strip("() ")
    macro = symbols.scopes.macro_at(place.span.start)
    function = symbols.scopes.function_at(place.span.start)
    if macro and name in macro.parameters:
        index = macro.parameters.index(name)
        users = (project.code(source) for source in project.mentioning(macro.name, "cpp"))
        calls = [(code, call) for code in users for call in code.calls(macro.name)]
    elif function and symbols.scopes.in_template(place.span.start):
        names = [entry and entry.name for entry in symbols.parameters(function.declaration)]
        if name not in names:
            return
        index = names.index(name)
        calls = [(there.code, call) for there, call in symbols.callers_of(function.declaration)]
    else:
        return
    for code, call in calls:
        yield from (Place(code, argument) for argument in call.arguments[index : index + 1])


def _is_bound_next(symbols: Symbols, owner: Span, statement: Statement) -> bool:
    """Whether its function binds it next, under no further test and before any launch."""
    code, scopes = symbols.code, symbols.scopes
    function, macro = scopes.function_at(owner.start), scopes.macro_at(owner.start)
    end = (macro.body.inside if macro else function.body if function else statement.span).end
    binds = rf"cudaBind\w+\s*\([^;]*(?<!\w){re.escape(code[owner].strip('() '))}(?!\w)"
    bind = next(code.find(binds, Span(statement.span.end, end)), None)
    if not bind:
        return False
    around = (entry for entry in scopes.inwards(bind.start()) if not entry.span.holds(owner.start))
    if any(_may_skip(entry, bind.start()) for entry in around):
        return False
    between = Span(statement.span.end, bind.start())
    reached = walk(_callees(Place(code, between)), symbols.project.cached(_called_by))
    return _LAUNCH not in reached


def _may_skip(statement: Statement, offset: int) -> bool:
    first, *rest = statement.tokens
    is_tested = first.text == "if" and rest[0].span.holds(offset)
    return first.text in ("if", "else", "switch") and not is_tested


def _callees(place: Place) -> set[str]:
    names = {call[1] for call in place.code.find(_CALLEE, place.span)}
    return names | {_LAUNCH} if _LAUNCH in place.code[place.span] else names


def _called_by(project: Project, name: str) -> set[str]:
    """By any of the tree's functions and macros of that name."""
    paths = project.paths_mentioning(name, "cpp") if name != _LAUNCH else ()
    entries = (entry for path in paths for entry in sight.declared_in(project, path, name))
    bodies = (
        Place(entry.code, entry.statement.body.inside)
        for entry in entries
        if entry.kind in ("function", "macro") and entry.statement.body
    )
    return set().union(*map(_callees, bodies))
