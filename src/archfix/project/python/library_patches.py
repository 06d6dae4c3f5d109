"""The names that a project puts into a library itself, so that they are not missing."""

import ast
import re
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.build.roles import configures_sphinx, is_test
from archfix.project.python.modules import STORES_AN_ENTRY, files_matching
from archfix.python.dotted import starts_of
from archfix.python.import_lines import import_lines
from archfix.python.names import Function, Names, read_names
from archfix.text.source import Source

# Each begins with plain text, to which a search can skip ahead.
_SIGNS_OF_A_PATCH = (
    r"setattr\(\s*(?!self\b|cls\b)",
    rf"sys\.modules{STORES_AN_ENTRY}",
    rf"\.__dict__(?<!self\.__dict__){STORES_AN_ENTRY}",
    rf"vars\((?!self\b)\w+\){STORES_AN_ENTRY}",
)
_SIGNS_OF_A_LOOP = ("__all__", r"dir\((?<!\wdir\()", r"__name__\s*,")


def is_supplied(project: Project, name: str) -> bool:
    """Whether the project may put a name, or a module above it, into its library."""
    by_a_hook = f"{name.partition('.')[0]}.__getattr__"
    return any(project.analysis(_is_set, start) for start in (*starts_of(name), by_a_hook))


def _is_set(project: Project, name: str) -> bool:
    module, _, last = name.rpartition(".")
    if module:
        for names in files_matching(project, f".{last}.__", r"__(?:kw)?defaults__ *=", module):
            if name in (names.qualified(target.value) for target in names.assigned_attributes()):
                return True
        assigned = rf"\.{last}(?:, *\w+\.[\w.]+)* *=(?!=)"
        for names in files_matching(project, f".{last}", assigned, module):
            targets = [target for target in names.assigned_attributes() if target.attr == last]
            if name in map(names.qualified, targets):
                return True
            handed = (value for target in targets for value in _may_hold(names, target.value))
            if module in map(names.qualified, handed):
                return True
    return any(_patches(source, name) for source in project.analysis(_patchers))


def _may_hold(names: Names, holder: ast.expr) -> list[ast.expr]:
    return [*_handed_as(names, holder), *_taken_in_turn(names, holder)]


def _taken_in_turn(names: Names, holder: ast.expr) -> list[ast.expr]:
    """For the variable of a loop, whatever the table that it goes through names."""
    bindings = names.bindings(holder.id, holder) if isinstance(holder, ast.Name) else []
    loops = ((b.node, names.enclosing(b.node, ast.For)) for b in bindings)
    heads = (loop.iter for node, loop in loops if loop and node in ast.walk(loop.target))
    parts = (part for head in heads for part in ast.walk(head) if isinstance(part, ast.expr))
    entries = (entry for part in parts for entry in ast.walk(names.value_of(part)))
    # `np` in `np.zeros` is no entry.
    return [
        entry
        for entry in entries
        if isinstance(entry, ast.Name | ast.Attribute)
        and not isinstance(names.parents[entry], ast.Attribute)
    ]


def _handed_as(names: Names, holder: ast.expr) -> list[ast.expr]:
    """For a parameter, its function's defaults and every argument of the file's calls of it."""
    function = names.scopes[holder]
    if not (isinstance(holder, ast.Name) and isinstance(function, Function)):
        return []
    if not any(isinstance(b.node, ast.arg) for b in names.bindings(holder.id, holder)):
        return []
    calls = (c for c in names.nodes(ast.Call) if getattr(c.func, "id", "") == function.name)
    given = (value for call in calls for value in (*call.args, *(k.value for k in call.keywords)))
    return [*function.args.defaults, *filter(None, function.args.kw_defaults), *given]


def _patches(source: Source, name: str) -> bool:
    (module, _, last), text = name.rpartition("."), source.text
    if name.partition(".")[0] not in text:
        return False
    named = rf"""["'](?:{re.escape(name)}|{last})["']|\b{last}="""
    may_be_named = any(last + mark in text for mark in "\"'=")
    if may_be_named and re.search(named, text):
        return not {module, "sys.modules"}.isdisjoint(source.view(_patched_by))
    # Or in a loop, as in `for name in abc.__all__: setattr(collections, name, ...)`.
    return (
        source.view(_may_loop)
        and source.view(_patches_an_import)
        and module in source.view(_patched_by)
    )


def _may_loop(source: Source) -> bool:
    return any(re.search(sign, source.text) for sign in _SIGNS_OF_A_LOOP)


def _patches_an_import(source: Source) -> bool:
    """Most files set the attributes of plain objects alone, and are not parsed."""
    lines = import_lines(source)
    bound = {alias or name.partition(".")[0] for line in lines for name, alias in line.names}
    rows = (row for row in source.text.split("\n") if "__dict__" in row)
    owners = {owner for row in rows for owner in re.findall(r"(\w+)[\w.]*\.__dict__", row)}
    return not bound.isdisjoint({*re.findall(r"setattr\([\s(]*(\w+)", source.text), *owners})


def _patched_by(source: Source) -> set[str]:
    names = read_names(source)
    return set(_patched_in(names)) - {""} if names else set()


def _patchers(project: Project) -> list[Source]:
    """The files that may change a module's contents by name."""
    words = ("setattr", "sys.modules", ".__dict__", "vars(")
    holders = {source for word in words for source in project.mentioning(word, "python")}
    # What a test or the docs mock is still missing everywhere else.
    holders = {source for source in holders if not configures_sphinx(source)}
    mockers = (s for s in project.mentioning("patch.object(", "python") if not is_test(s))
    return [*(source for source in holders if source.view(_may_patch)), *mockers]


def _may_patch(source: Source) -> bool:
    return any(re.search(sign, source.text) for sign in _SIGNS_OF_A_PATCH)


def _patched_in(names: Names) -> Iterator[str]:
    calls = names.calls(
        "builtins.setattr", "builtins.vars", "unittest.mock.patch.object", "mock.patch.object"
    )
    for holder in (call.args[0] for call in calls if call.args):
        yield from map(names.qualified, (holder, *_may_hold(names, holder)))
    tables = (node for node in names.nodes(ast.Attribute) if node.attr in ("modules", "__dict__"))
    yield from (names.qualified(table).removesuffix(".__dict__") for table in tables)
