"""What Python 3.14 took from the literals of a syntax tree."""

import ast
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.python.idioms import is_mentioned, names_since
from archfix.python.guards import Missing, is_covered
from archfix.python.names import Function, Names
from archfix.python.values import steps_behind
from archfix.text.faults import Fault
from archfix.text.source import Source

_KINDS = ("Str", "Bytes", "Num", "NameConstant", "Ellipsis")
_LITERALS = {f"ast.{kind}" for kind in (*_KINDS, "Constant")}
_GIVE_NODES = ("ast.parse", "ast.walk", "ast.iter_child_nodes")
_MOST_LOOPS = 3
_VISITORS = {"ast.NodeVisitor", "ast.NodeTransformer"}


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not (names := names_since(project, source, "ast", (3, 14), r"\w\.[sn]\b|def visit_")):
        return
    for read in names.nodes(ast.Attribute):
        if read.attr in ("s", "n") and _is_a_node(names, read.value):
            is_given = project.analysis(_may_be_given, read.attr)
            lost = Missing(f"ast.Constant.{read.attr}", "")
            is_open = not (is_given or is_covered(names, read, project.target, name=lost))
            if isinstance(read.ctx, ast.Load) and is_open:
                end = names.span(read).end
                edit = source.replace((end - 1, end), "value")
                yield Fault(source, edit.start, f"a literal's {read.attr} is now value", [edit])
    for owner in names.nodes(ast.ClassDef):
        methods = {node.name: node for node in owner.body if isinstance(node, Function)}
        if _is_a_visitor(names, owner) and not methods.keys() & {"visit_Constant", "visit"}:
            for name in sorted(methods.keys() & {f"visit_{kind}" for kind in _KINDS})[:1]:
                if not is_mentioned(project, "visit_Constant", r"visit_Constant *=(?!=)"):
                    message = f"Python no longer calls {name}: call it from a visit_Constant"
                    yield Fault(source, names.span(methods[name]).start, message)


def _may_be_given(project: Project, field: str) -> bool:
    """Whether the project has nodes of its own, or stores such a field on something else."""
    stores = rf"""(?<!\bself)\.{field} *=(?!=)|setattr\(.*["']{field}["']"""
    pattern = rf"{stores}|\bclass \w+\((?:ast\.)?(?:AST|expr|stmt|Constant)\b"
    return any(is_mentioned(project, word, pattern) for word in ("import ast", "from ast import"))


def _is_a_visitor(names: Names, owner: ast.AST) -> bool:
    return not _VISITORS.isdisjoint(map(names.qualified, getattr(owner, "bases", ())))


def _is_a_node(names: Names, value: ast.expr, depth: int = 0) -> bool:
    """It was tested for being a literal, or is part of a tree that Python parsed or visits."""
    if _is_tested(names, value):
        return True
    for step in steps_behind(names, value):
        if isinstance(step, ast.Call):
            return names.qualified(step.func) in _GIVE_NODES
        if isinstance(step, ast.Name):
            binders = [names.parents[bound.node] for bound in names.bindings(step.id, step)]
            if len(binders) == 1 and isinstance(binders[0], ast.For | ast.comprehension):
                return depth < _MOST_LOOPS and _is_a_node(names, binders[0].iter, depth + 1)
            return _is_visited(names, step)
    return False


def _is_tested(names: Names, value: ast.expr) -> bool:
    around = {value, *names.ancestors(value)}
    for part in (part for outer in around for part in _holding_in(outer, around)):
        if isinstance(part, ast.Call) and names.qualified(part.func) == "builtins.isinstance":
            kinds = [kind for given in part.args[1:] for kind in getattr(given, "elts", [given])]
            is_literal = kinds and all(names.qualified(kind) in _LITERALS for kind in kinds)
            if is_literal and ast.dump(part.args[0]) == ast.dump(value):
                return True
    return False


def _holding_in(outer: ast.AST, inside: set[ast.AST]) -> Iterator[ast.AST]:
    """The tests of `outer` that have passed where one of these nodes runs."""
    tests: list[ast.AST] = [outer]
    if isinstance(outer, ast.If | ast.IfExp):
        body = outer.body if isinstance(outer.body, list) else [outer.body]
        tests = [] if inside.isdisjoint(body) else [outer.test]
    elif isinstance(outer, ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp):
        tests = [test for loop in outer.generators for test in loop.ifs]
    for test in tests:
        yield from (
            test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]
        )


def _is_visited(names: Names, name: ast.Name) -> bool:
    method = names.scopes[name]
    if not (isinstance(method, Function) and method.name.startswith("visit_")):
        return False
    if (kind := method.name.removeprefix("visit_")) not in _KINDS and kind not in vars(ast):
        return False
    binders = [binding.node for binding in names.bindings(name.id, name)]
    return binders == method.args.args[1:2] and _is_a_visitor(names, names.parents[method])
