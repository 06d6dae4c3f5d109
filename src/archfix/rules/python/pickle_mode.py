"""A file that is opened as text, and only given to pickle, which needs bytes in Python 3."""

import ast
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.python.idioms import names_since, open_calls
from archfix.project.python.imports import runs_with_torch
from archfix.python.calls import add_argument, is_spread
from archfix.python.guards import is_covered
from archfix.python.handlers import survives
from archfix.python.names import Names
from archfix.python.spelling import restring
from archfix.text.faults import Fault
from archfix.text.source import Source

_FILE_POSITIONS = {"pickle.load": 0, "pickle.dump": 1}
_AS_TEXT = r"""(?m)\bopen *\((?!.*["'][rwa+]+b)"""


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not runs_with_torch(project, source):
        return
    if not (names := names_since(project, source, "builtins", (3, 0), _AS_TEXT)):
        return
    for call in open_calls(project, names, "builtins.open"):
        if call.keywords or is_spread(call) or len(call.args) not in (1, 2):
            continue
        mode = getattr(call.args[1], "value", None) if call.args[1:] else "r"
        uses = _uses_of(names, call) if mode in ("r", "w", "a") else []
        if uses and all(_is_pickles(project, names, use) for use in uses):
            if call.args[1:]:
                edit = restring(names, call.args[1], f"{mode}b")
            else:
                edit = add_argument(names, call, "'rb'")
            yield Fault(source, names.span(call).start, "pickle needs a binary file", [edit])


def _uses_of(names: Names, opening: ast.Call) -> list[ast.expr]:
    """The call itself, or the reads of the name that `with` gives it."""
    item = names.parents[opening]
    if not (isinstance(item, ast.withitem) and isinstance(item.optional_vars, ast.Name)):
        return [opening]
    inside = (node for node in ast.walk(names.parents[item]) if isinstance(node, ast.Name))
    return [n for n in inside if n.id == item.optional_vars.id and n is not item.optional_vars]


def _is_pickles(project: Project, names: Names, file: ast.expr) -> bool:
    call = names.parents[file]
    if not isinstance(call, ast.Call) or is_covered(names, call, project.target):
        return False
    if survives(names, call, ("UnicodeDecodeError", "ValueError")):
        return False
    position = _FILE_POSITIONS.get(names.qualified(call.func))
    return position is not None and call.args[position : position + 1] == [file]
