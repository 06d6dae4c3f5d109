"""`exec` in a function, whose results Python 3.13 no longer leaves in `locals()`."""

import ast
import re
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.python.idioms import names_since
from archfix.python.calls import add_argument
from archfix.python.guards import is_covered
from archfix.python.names import Function, Names
from archfix.text.faults import Fault
from archfix.text.source import Source


def check(source: Source, project: Project) -> Iterator[Fault]:
    names = names_since(project, source, "sys", (3, 13), r"locals\(\)(?:\[|\.get\()")
    if not names:
        return
    runs = list(names.calls("builtins.exec"))
    for run in runs:
        scope = names.scopes[run]
        if not isinstance(scope, Function) or len(run.args) != 1 or run.keywords:
            continue
        reads = [
            call
            for call in names.calls("builtins.locals")
            if names.scopes[call] is scope
            and call.lineno > run.lineno
            and _reads_result(names, call)
        ]
        if not reads or is_covered(names, run, project.target):
            continue
        statement, edits = names.parents[run], []
        name = next(filter(names.is_free, ("namespace", "exec_namespace")), "")
        start = names.span(run).start
        is_alone = not source.text[source.line_span(start).start : start].strip()
        is_only = sum(names.scopes[other] is scope for other in runs) == 1
        others = (call for call in names.calls("builtins.locals", "builtins.vars") if not call.args)
        # Another reader would get the new variable too.
        is_only &= all(call in reads for call in others if names.scopes[call] is scope)
        if name and is_alone and is_only and isinstance(statement, ast.Expr):
            first = next(s for s in scope.body if s is statement or s in names.ancestors(statement))
            # Outside any `if` or loop, so that every later read finds it.
            edits = [
                source.insert_line_before(names.span(first).start, f"{name} = locals()"),
                add_argument(names, run, f"globals(), {name}"),
                *(source.replace(names.span(read), name) for read in reads),
            ]
            if first is not statement:
                # The code may read what was set since, such as a loop's variable.
                edits.append(source.insert_line_before(start, f"{name}.update(locals())"))
        message = "exec() no longer fills locals(): give it a dictionary, and read that"
        yield Fault(source, start, message, edits)


def _reads_result(names: Names, call: ast.Call) -> bool:
    """Whether `locals()` is asked for a name that the function itself does not bind."""
    key = re.match(r"""(?:\[|\.get\()["'](\w+)["']""", names.source.text[names.span(call).end :])
    if not key:
        return False
    binders = (binding.node for binding in names.bindings(key[1], call))
    return not any(names.scopes[call] in names.ancestors(binder) for binder in binders)
