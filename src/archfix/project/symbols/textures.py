"""The texture and surface references of a tree, however their types are spelled."""

import re
from collections.abc import Iterator

from archfix.cpp.declarations import Declaration
from archfix.cpp.editing import template_use
from archfix.project import Project
from archfix.project.symbols import sight
from archfix.project.symbols.lookup import qualifiers_of
from archfix.project.symbols.model import Symbols
from archfix.text.source import Source, Span

COMPAT_HEADER = "texture_references_compat.h"
_TEMPLATE = r"(?:texture|surface)(?<![\w.].{7})(?=\s*<)"
_ASM = r"\b_*asm_*(?:\s+_*volatile_*)?"
_ACCESS = r"\b(?:tex|tld4|txq|suld|sust|sured|suq)\.[^;\[]{0,200}"


def is_cudas(symbols: Symbols, use: Span) -> bool:
    """Whether a name is the one that CUDA had, and that archfix's header brings back."""
    found = symbols.declarations(use)
    if not found:
        return not symbols.is_own(use) and not qualifiers_of(symbols.code, use)
    return all(entry.code.source.name == COMPAT_HEADER for entry in found)


def type_mentions(project: Project, source: Source) -> list[Span]:
    """Where a file names the templates themselves."""
    return project.analysis(_type_mentions, source)


def _type_mentions(project: Project, source: Source) -> list[Span]:
    is_named = "texture" in source.text or "surface" in source.text
    if source.name == COMPAT_HEADER or not (is_named and re.search(_TEMPLATE, source.text)):
        return []
    symbols = Symbols(project, source)
    uses = (Span(*match.span()) for match in symbols.code.find(_TEMPLATE))
    return [use for use in uses if is_cudas(symbols, use) and _takes_arguments(symbols, use)]


def _takes_arguments(symbols: Symbols, use: Span) -> bool:
    """`surface < limit` compares."""
    return template_use(symbols.code, use) is not None


def references(project: Project, sources: list[Source]) -> Iterator[Declaration]:
    """The variables that these files declare as references, and those that their typedefs give."""
    mentions = [(source, use) for source in sources for use in type_mentions(project, source)]
    seen: set[Declaration] = set()
    for source, use in mentions:
        scopes = project.scopes(source)
        found = scopes.declared_with(use.start)
        macro = scopes.macro_at(use.start)
        if macro and not found:
            found = [entry for entry in scopes.outer(macro.name) if _is_a_type(entry, use)]
        for entry in (entry for entry in found if entry not in seen):
            seen.add(entry)
            if entry.kind in ("alias", "macro"):
                mentions += _mentions_of(project, entry)
            elif _is_storage(project, entry):
                yield entry
                definitions = [
                    other for other in _outside_its_class(project, entry) if other not in seen
                ]
                seen.update(definitions)
                yield from definitions


def _outside_its_class(project: Project, member: Declaration) -> Iterator[Declaration]:
    """The definitions of a static member."""
    block = member.statement.block
    for path in project.paths_mentioning(member.name, "cpp") if block.kind == "class" else ():
        for entry in sight.declared_in(project, path, member.name):
            if block.names and entry.owners[-1:] == (block.names[-1].text,):
                yield entry


def _is_a_type(macro: Declaration, template: Span) -> bool:
    return macro.kind == "macro" and macro.initializer.start == template.start


def _mentions_of(project: Project, alias: Declaration) -> Iterator[tuple[Source, Span]]:
    for source in project.mentioning(alias.name, "cpp") if not alias.levels else ():
        symbols = Symbols(project, source)
        for use in symbols.code.uses(alias.name):
            found = symbols.declarations(use)
            if any(entry.name_span == alias.name_span for entry in found):
                yield source, use


def _is_storage(project: Project, entry: Declaration) -> bool:
    if entry.levels or "&" in entry.qualifiers:
        return False
    # `texture<float> t(true)` reads like a function, but its parameters have no names.
    is_constructed = entry.kind == "function" and not entry.statement.body
    parameters = project.scopes(entry.code.source).parameters(entry) if is_constructed else []
    return entry.kind == "variable" or (bool(parameters) and not any(parameters))


def uses_in_ptx(project: Project, reference: Declaration) -> Iterator[tuple[Source, int]]:
    """The instructions of inline PTX that name a reference, where the target compiles them."""
    operand = rf"""\[[\s"]*{re.escape(reference.name)}[\s"]*[,\]]"""
    for source in project.mentioning(reference.name, "cpp"):
        if "asm" not in source.text:
            continue
        code = project.code(source)
        for call in filter(None, (code.call(Span(*word.span())) for word in code.find(_ASM))):
            if found := re.search(_ACCESS + operand, source[call.span]):
                yield source, call.span.start + found.start()
