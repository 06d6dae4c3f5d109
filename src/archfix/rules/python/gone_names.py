"""A name that the target's libraries lack, and for which no table has a successor."""

import ast
from collections.abc import Iterable, Iterator

from archfix.project import Project
from archfix.project.python.gone import survey, version_of
from archfix.project.python.gone_uses import Use
from archfix.project.tables.python_names import (
    Fix,
    doubt_about_use,
    is_droppable,
    left_after_dropping,
    replaced,
    with_imports_joined,
)
from archfix.python.import_edits import import_edits
from archfix.text.faults import Fault, Note
from archfix.text.source import Source
from archfix.toolchain.interpreter import LIBRARIES


def check_all(_sources: Iterable[Source], project: Project) -> Iterator[Fault | Note]:
    found = survey(project)
    fixes = (_fix(use, project) for uses in found.uses.values() for use in uses)
    yield from with_imports_joined(filter(None, fixes))
    for path in found.uses if found.moved else ():
        yield from replaced(found.moved, project.files[path], project)
    if found.unchecked and project.target.python:
        yield Note(
            f"What the project takes from {', '.join(sorted(found.unchecked))} was not checked, "
            "as the target's Python could not tell. Install it there, or add --python PATH or "
            "--library NAME=VERSION."
        )
    if found.unparsed:
        more = f" and {len(found.unparsed) - 1} more" if len(found.unparsed) > 1 else ""
        yield Note(
            f"The names in {found.unparsed[0]}{more} were not checked: that is Python 2, "
            "or newer than the Python that runs archfix."
        )


def _fix(use: Use, project: Project) -> Fix | None:
    """`None` where a table has the answer, or nothing may be wrong."""
    source, start = use.names.source, use.names.span(use.node).start
    top, version = use.name.partition(".")[0], version_of(project.target, use.name)
    owner = "the target"
    if version and top != "apex":
        owner = f"{LIBRARIES.get(top, 'Python')} {version}"
    message = f"{use.name} is not in {owner}"
    if isinstance(use.node, ast.alias) and is_droppable(use, project):
        doubt = doubt_about_use(use, project)
        message += ", and nothing uses this import" + (f"; {doubt}" if doubt else "")
        replacements = {use.node: left_after_dropping(use, use.node)}
        edits = import_edits(use.names, replacements)
        return Fix(use, Fault(source, start, message, edits, unsafe=bool(doubt)), replacements)
    message += ": look up its successor in the release notes"
    # An add-on, such as `quaternion`, may put its own name into the library.
    may_be_added = use.names.imports(use.name.rpartition(".")[2])
    return None if use.entry or may_be_added else Fix(use, Fault(source, start, message), {})
