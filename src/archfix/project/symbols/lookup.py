"""Finds the declarations that a name refers to."""

import re
from itertools import chain

from archfix.cpp.blocks import Block
from archfix.cpp.code import KEYWORDS, Code
from archfix.cpp.declarations import Declaration
from archfix.cpp.mentions import may_define_class
from archfix.graphs import closure
from archfix.project import Project
from archfix.project.symbols.sight import all_in_sight, files_in_sight, in_sight
from archfix.text.source import Span

_QUALIFIER = re.compile(r"(?:\b(\w+)\s*(?:<[^;{}()]*>\s*)?)?::\s*\Z")
_LAST_NAME = re.compile(r"\w+\Z")


def last_name(code: Code, use: Span) -> Span:
    """`c` in `a::b::c`."""
    match = _LAST_NAME.search(code.text, *use)
    return Span(*match.span()) if match else use


def qualifiers_of(code: Code, name: Span) -> list[Span] | None:
    """The names before `::`. Empty for `::name`, and `None` where there is no `::`."""
    found: list[Span] | None = None
    start = name.start
    while code.before(start, 2) == "::":
        found = found or []
        link = _QUALIFIER.search(code.text, max(start - 200, 0), start)
        spaced = link and code.text[link.end(1) : link.end(1) + 1].isspace()
        if not link or not link[1] or link[1] in KEYWORDS or (spaced and link[0][-1] == ":"):
            break
        found.insert(0, Span(*link.span(1)))
        start = link.start()
    return found


def home_of(project: Project, entry: Declaration) -> tuple[str, ...]:
    """The namespaces and classes that a declaration belongs to."""
    if entry.kind == "macro":
        return ()
    path = project.scopes(entry.code.source).path_of(entry.statement.block)
    if "friend" in entry.qualifiers:
        return path[:-1]
    return path if entry.kind == "import" else (*path, *entry.owners)


def declarations_of(project: Project, code: Code, use: Span) -> list[Declaration]:
    """For a name that is not behind a `.` or `->`. There are several for overloads."""
    span, scopes = last_name(code, use), project.scopes(code.source)
    name, qualifiers = code[span], qualifiers_of(code, span)
    if qualifiers is None and (local := scopes.local(name, span.start)):
        return local
    written = None if qualifiers is None else [code[qualifier] for qualifier in qualifiers]
    for candidates in in_sight(project, code.source.path, name):
        homes = {entry: home_of(project, entry) for entry in candidates}
        visible = [
            entry
            for entry, home in homes.items()
            if entry.kind == "macro" or _reaches(project, code, span.start, written, home)
        ]
        if visible:
            depth = max(len(homes[entry]) for entry in visible)
            return [e for e in visible if len(homes[e]) == depth or e.kind in ("macro", "function")]
    return []


def _reaches(
    project: Project, code: Code, offset: int, written: list[str] | None, home: tuple[str, ...]
) -> bool:
    if written == []:
        return not home
    unwritten = set(home)
    if written:
        if not home or home[-1] not in _with_bases(project, code.source.path, written[-1:]):
            return False
        unwritten -= {home[-1], *written}
    scopes = project.scopes(code.source)
    around = list(scopes.path_of(scopes.block_at(offset))) if unwritten else []
    if unwritten and (function := scopes.function_at(offset)):
        around += function.declaration.owners
    if unwritten := unwritten.difference(around):
        unwritten -= set(_with_bases(project, code.source.path, around))
    return not unwritten or unwritten <= opened_namespaces(project, code, offset)


def opened_namespaces(project: Project, code: Code, offset: int) -> set[str]:
    own = project.scopes(code.source).opened_namespaces
    names = {name for span, names in own if span.holds(offset) for name in names}
    return names | project.analysis(_opened_elsewhere, code.source.path)


def _opened_elsewhere(project: Project, path: str) -> set[str]:
    others = (other for other in files_in_sight(project, path, "using namespace") if other != path)
    return {
        name
        for other in others
        for _, names in project.scopes(project.files[other]).opened_namespaces
        for name in names
    }


def opened_in(project: Project, path: str, namespace: str) -> set[str]:
    """The namespaces whose names a directive inside another one lends to that."""
    found = set()
    for other in files_in_sight(project, path, "using namespace"):
        scopes = project.scopes(project.files[other])
        for directive in scopes.code.find(r"using\s+namespace\s+[\w:]*?(\w+)\s*;"):
            block = scopes.block_at(directive.start())
            if block.kind == "namespace" and scopes.path_of(block)[-1:] == (namespace,):
                found.add(directive[1])
    return found


def body_of(entry: Declaration) -> Block | None:
    """The block of a class."""
    children = entry.statement.children if entry.kind == "class" else ()
    return next((c for c in children if c.names and c.names[-1].span == entry.name_span), None)


def classes_named(project: Project, path: str, name: str) -> list[Block]:
    return project.analysis(_classes_named, path, name)


def _classes_named(project: Project, path: str, name: str) -> list[Block]:
    found = chain(*in_sight(project, path, name, may_define_class))
    return list(filter(None, map(body_of, found)))


def _with_bases(project: Project, path: str, names: list[str]) -> list[str]:
    def bases(name: str) -> list[str]:
        return [base for body in classes_named(project, path, name) for base in body.bases]

    return closure(names, bases)


def members_named(project: Project, path: str, name: str) -> list[Declaration]:
    """Those of every class in sight."""
    found = all_in_sight(project, path, name)
    return [entry for entry in found if entry.statement.block.kind == "class" or entry.owners]
