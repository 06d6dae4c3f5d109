"""`raise StopIteration` in a generator, which Python 3.7 made an error."""

import ast
import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

from archfix.project import Project
from archfix.project.build.roles import is_test
from archfix.project.python.idioms import is_mentioned, names_since
from archfix.project.python.modules import files_matching
from archfix.python.guards import is_covered
from archfix.python.handlers import survives
from archfix.python.names import Names
from archfix.python.values import method_of
from archfix.text.faults import Fault
from archfix.text.source import Source

_BARE = re.compile(r"""raise StopIteration(?:\(\s*(["'][^"']*["'])?\s*\))?""")
_RUNS_ON_PYTHON_2 = re.compile(r"__future__ import (?!annotations)|(?:import|from) six\b")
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
        bare = _BARE.fullmatch(names.text(stop))
        if not bare or names.bindings("StopIteration", stop) or _may_be_caught(names, stop):
            continue
        if not is_covered(names, stop, project.target):
            # In Python 2 a generator returns no value.
            value = bare[1] if bare[1] and not _RUNS_ON_PYTHON_2.search(source.text) else ""
            edit = source.replace(names.span(stop), f"return {value}".strip())
            message = "in a generator this is a RuntimeError now, and return ends it"
            yield Fault(source, edit.start, message, [edit], doubt=_doubt(project, function))


def _may_be_caught(names: Names, stop: ast.Raise) -> bool:
    around = [
        stop,
        *takewhile(lambda outer: outer is not names.scopes[stop], names.ancestors(stop)),
    ]
    return any(
        (isinstance(outer, ast.With) and not _only_opens_files(names, outer))
        or (isinstance(outer, ast.Try) and outer.handlers and inner in outer.body)
        for inner, outer in pairwise(around)
    )


def _only_opens_files(names: Names, block: ast.With) -> bool:
    managers = (item.context_expr for item in block.items)
    return all(
        isinstance(m, ast.Call) and names.qualified(m.func) == "builtins.open" for m in managers
    )


def _doubt(project: Project, generator: ast.FunctionDef) -> str:
    if generator.decorator_list and not all(map(_only_binds, generator.decorator_list)):
        return "unless its decorator hands the exception on"
    catches = r"except [^:\n]*\bRuntimeError\b|raises\(RuntimeError"
    # A special method is called without its name.
    word = "RuntimeError" if generator.name.startswith("__") else generator.name
    is_counted_on = is_mentioned(project, word, catches) or (
        project.analysis(_has_a_caller_that_goes_on, generator.name)
    )
    return "unless a caller counts on the error" if is_counted_on else ""


def _has_a_caller_that_goes_on(project: Project, name: str) -> bool:
    return any(
        name in (method_of(call), getattr(call.func, "id", ""))
        and any(survives(names, use, ("RuntimeError",)) for use in _uses_of_result(names, call))
        for names in files_matching(project, name, r"\bexcept\b")
        for call in names.nodes(ast.Call)
    )


def _uses_of_result(names: Names, call: ast.Call) -> Iterator[ast.expr]:
    """A generator runs where it is read: also under a name, or in a function that is given it."""
    uses = [call, *(read for read in names.reads() if names.value_of(read) is call)]
    yield from uses
    for use in uses:
        taker = names.enclosing(use, ast.Call)
        if not taker or not isinstance(taker.func, ast.Name):
            continue
        for function in (binding.node for binding in names.bindings(taker.func.id, taker)):
            if isinstance(function, ast.FunctionDef):
                own = [parameter.arg for parameter in function.args.args]
                given = dict(zip(own, taker.args, strict=False))
                given.update((k.arg, k.value) for k in taker.keywords if k.arg)
                reads = (node for node in ast.walk(function) if isinstance(node, ast.Name))
                yield from (read for read in reads if given.get(read.id) is use)


def _only_binds(decorator: ast.expr) -> bool:
    return getattr(decorator, "id", "") in ("staticmethod", "classmethod", "property")
