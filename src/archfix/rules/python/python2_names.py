"""Python 2's built-in names and methods, in code that runs with torch."""

import ast
import re
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.python import modules
from archfix.project.python.idioms import names_since
from archfix.project.python.imports import runs_with_torch
from archfix.project.python.python2 import old_names
from archfix.python.guards import is_covered
from archfix.python.names import Function, Names
from archfix.python.values import method_of, value_at
from archfix.text.faults import Fault
from archfix.text.source import Source

# Each begins with plain text, to which a search can skip ahead.
_SIGNS = [
    *(
        rf"{name}(?<![\w.]{name})"
        for name in ("xrange", "raw_input", "basestring", "unichr", "unicode")
    ),
    r"long(?<![\w.]long) *[(,)]",
    r"\.(?:iter(?:items|keys|values)|has_key|next)\(",
]
_CALLS_REDUCE = re.compile(r"reduce(?<![\w.]reduce)(?<!def reduce)\(")
_BINDS_REDUCE = re.compile(r"\n(?:def reduce\(|from functools import [\w, ]*\breduce\b(?! as))")
_ALIAS = re.compile(r"\b__next__ = next\b")
_ANOTHER_AS_NEXT = re.compile(
    r"(?m)^    next = (?!__next__$|None)"
    r"|self\.next = (?:lambda|[\w.]*partial\(|(?!self\.__next__$)\w+\.[\w.]+(?: if |$))"
)
_HANDS_OVER = ("return self.next()", "return self.__next__()", "return next(self)")


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not runs_with_torch(project, source) or not _has_a_sign(source):
        return
    names = names_since(project, source, "builtins", (3, 0), "")
    if names and source.name != "setup.py":
        yield from old_names(project, names)
        yield from _next_methods(project, names)


def _has_a_sign(source: Source) -> bool:
    lacks_reduce = _CALLS_REDUCE.search(source.text) and not _BINDS_REDUCE.search(source.text)
    return bool(lacks_reduce) or any(re.search(sign, source.text) for sign in _SIGNS)


def _next_methods(project: Project, names: Names) -> Iterator[Fault]:
    """A DataLoader's iterator kept `next()` until torch 1.13."""
    if not project.target.torch or project.target.torch < (1, 13):
        return
    for call in names.nodes(ast.Call):
        is_bare = method_of(call) == "next" and not (call.args or call.keywords)
        if not is_bare or not isinstance(call.func, ast.Attribute):
            continue
        iterator = call.func.value
        values: list[ast.AST] = [value_at(names, iterator)]
        if values == [iterator] and isinstance(iterator, ast.Name | ast.Attribute):
            values = _all_values(names, iterator)
        if not values or not all(_is_an_iterator(names, value) for value in values):
            continue
        has_an_answer = is_covered(names, call, project.target) and not _only_tried(names, call)
        if not has_an_answer and not names.bindings("next", call):
            edit = names.source.replace(names.span(call), f"next({names.text(iterator)})")
            message = "an iterator has no method next()"
            own = project.analysis(_iterator_with_own_next)
            own = own or _stored_elsewhere(project, iterator)
            if own := own or _heir_that_stores(project, names, iterator):
                message += f", unless this is a {own}"
            yield Fault(names.source, edit.start, message, [edit], unsafe=bool(own))


def _iterator_with_own_next(project: Project) -> str:
    """A class whose `next()` and `__next__()` are two things, as neither only calls the other."""
    for own, other in (("next", "__next__"), ("__next__", "next")):
        for owner in project.analysis(modules.classes_with, own):
            methods = modules.methods_of(project, owner, other)
            steps = {_code_of(methods[name]) for name in (own, other) if name in methods}
            if len(steps) > 1 and steps.isdisjoint(_HANDS_OVER):
                return owner.name
    for owner in project.analysis(modules.classes_with, "__next__"):
        if _ANOTHER_AS_NEXT.search(ast.unparse(owner)):
            return owner.name
        # A wrapper hands next() on to what it holds.
        is_a_wrapper = "__getattr__" in modules.methods_of(project, owner, "__getattr__")
        if is_a_wrapper and project.analysis(modules.classes_with, "next"):
            return owner.name
    # A base's `__next__ = next` is bound to that base's method, and not to an override.
    owners = project.analysis(modules.classes_with, "next")
    aliased = {owner.name for owner in owners if _ALIAS.search(ast.unparse(owner))}
    heirs = (owner for owner in owners if aliased.intersection(modules.bases_of(owner)))
    return next((heir.name for heir in heirs if "__next__" not in ast.unparse(heir)), "")


def _stored_elsewhere(project: Project, iterator: ast.expr) -> str:
    """A class with `next()`, an instance of which any file puts in an attribute of this name."""
    if isinstance(iterator, ast.Attribute):
        for owner in project.analysis(modules.classes_with, "next"):
            stores = rf"\.{iterator.attr} *= *[\w.]*\b{owner.name}\("
            if any(modules.files_matching(project, owner.name, stores)):
                return owner.name
    return ""


def _heir_that_stores(project: Project, names: Names, iterator: ast.expr) -> str:
    """A subclass that puts something else in this attribute, such as a tar file."""
    owner = next((o for o in names.ancestors(iterator) if isinstance(o, ast.ClassDef)), None)
    if not (owner and isinstance(iterator, ast.Attribute)):
        return ""
    heir = rf"class (\w+)\([^)]*\b{owner.name}\b"
    stores = rf"self\.{iterator.attr} *=(?!=| *(?:None\b|[\w.]*\b(?:iter|enumerate|cycle)\())"
    files = modules.files_matching(project, owner.name, stores)
    found = (re.search(heir, file.source.text) for file in files)
    return next((match[1] for match in found if match), "")


def _code_of(method: Function) -> str:
    return "\n".join(map(ast.unparse, method.body[bool(ast.get_docstring(method)) :]))


def _only_tried(names: Names, call: ast.Call) -> bool:
    """A handler that starts the iterator again and calls `next()` on it is no answer."""
    tries = (outer for outer in names.ancestors(call) if isinstance(outer, ast.Try))
    handlers = (handler for outer in tries for handler in outer.handlers)
    return any(method_of(node) == "next" for handler in handlers for node in ast.walk(handler))


def _all_values(names: Names, variable: ast.Name | ast.Attribute) -> list[ast.AST]:
    if isinstance(variable, ast.Name):
        targets = [binding.node for binding in names.bindings(variable.id, variable)]
    else:
        stores = names.assigned_attributes()
        targets = [node for node in stores if ast.unparse(node) == ast.unparse(variable)]
    setters = (names.parents[target] for target in targets)
    return [setter.value if isinstance(setter, ast.Assign) else setter for setter in setters]


def _is_an_iterator(names: Names, value: ast.AST) -> bool:
    makers = ("builtins.iter", "builtins.enumerate", "itertools.cycle")
    return isinstance(value, ast.Call) and names.qualified(value.func) in makers
