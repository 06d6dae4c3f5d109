"""`raise StopIteration` in a generator, which Python 3.7 made an error."""

import ast
import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

from archfix.project import Project
from archfix.project.build.roles import is_test
from archfix.project.python.idioms import is_mentioned, names_since
from archfix.python.guards import is_covered
from archfix.python.names import Names
from archfix.text.faults import Fault
from archfix.text.source import Source

_BARE = re.compile(r"""raise StopIteration(?:\(\s*(?:["'][^"']*["'])?\s*\))?""")
_MAY_END_A_GENERATOR = re.compile(
    r"\bdef (?!(?:__)?next)\w+\((?:(?!\bdef ).)*?raise StopIteration", re.S
)


def check(source: Source, project: Project) -> Iterator[Fault]:
    # A test may be about this very error.
    if not source.has("yield") or is_test(source) or not _MAY_END_A_GENERATOR.search(source.text):
        return
    if not (names := names_since(project, source, "sys", (3, 7), "")):
        return
    yields = (*names.nodes(ast.Yield), *names.nodes(ast.YieldFrom))
    generators = {names.scopes[node] for node in yields}
    for stop in names.nodes(ast.Raise):
        function = names.scopes[stop]
        if not (function in generators and isinstance(function, ast.FunctionDef)):
            continue
        is_plain = _BARE.fullmatch(names.text(stop)) and not names.bindings("StopIteration", stop)
        if (
            is_plain
            and not _may_be_caught(names, stop)
            and not is_covered(names, stop, project.target)
        ):
            edit = source.replace(names.span(stop), "return")
            message = "in a generator this is a RuntimeError now, and return ends it"
            yield Fault(source, edit.start, message, [edit], doubt=_doubt(project, function))


def _may_be_caught(names: Names, stop: ast.Raise) -> bool:
    around = [
        stop,
        *takewhile(lambda outer: outer is not names.scopes[stop], names.ancestors(stop)),
    ]
    return any(
        isinstance(outer, ast.With)
        or (isinstance(outer, ast.Try) and outer.handlers and inner in outer.body)
        for inner, outer in pairwise(around)
    )


def _doubt(project: Project, generator: ast.FunctionDef) -> str:
    if generator.decorator_list and not all(map(_only_binds, generator.decorator_list)):
        return "unless its decorator hands the exception on"
    catches = r"except [^:\n]*\bRuntimeError\b|raises\(RuntimeError"
    # A special method is called without its name.
    word = "RuntimeError" if generator.name.startswith("__") else generator.name
    return "unless a caller counts on the error" if is_mentioned(project, word, catches) else ""


def _only_binds(decorator: ast.expr) -> bool:
    return getattr(decorator, "id", "") in ("staticmethod", "classmethod", "property")
