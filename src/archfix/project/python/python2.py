"""The built-in names and the methods that only Python 2 has."""

import ast
import re
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.python import modules
from archfix.project.python.idioms import has_own_method, is_mentioned
from archfix.project.python.library_patches import is_supplied
from archfix.python.guards import is_covered
from archfix.python.names import Names
from archfix.python.spelling import spell
from archfix.python.values import value_at
from archfix.text.faults import Fault
from archfix.text.source import Edit

_METHODS = {"iteritems": "items", "itervalues": "values", "iterkeys": "keys"}
_GIVES_GLOBALS = re.compile(
    r"\b(?:run_path|run_module|exec)\((?:[^(),]|\((?:[^()]|\([^()]*\))*\))*,(?!\s*run_name)"
)
OLD_BUILTINS = {
    "xrange": "builtins.range",
    "raw_input": "builtins.input",
    "basestring": "builtins.str",
    "unichr": "builtins.chr",
    "long": "builtins.int",
    "unicode": "builtins.str",
    "reduce": "functools.reduce",
}
_DICTIONARIES = (
    "builtins.dict",
    "builtins.vars",
    "os.environ",
    "collections.OrderedDict",
    "collections.defaultdict",
    "collections.Counter",
)


def old_names(project: Project, names: Names) -> Iterator[Fault]:
    for call in names.nodes(ast.Call):
        if isinstance(call.func, ast.Attribute) and not call.keywords:
            yield from _old_method(project, names, call, call.func)
    for name in names.nodes(ast.Name):
        if name.id in OLD_BUILTINS and not names.bindings(name.id, name):
            if not is_covered(names, name, project.target) and not _may_be_supplied(
                project, names, name.id
            ):
                yield from _old_builtin(names, name)


def _may_be_supplied(project: Project, names: Names, name: str) -> bool:
    if any(is_supplied(project, f"{home}.{name}") for home in ("builtins", "__builtin__")):
        return True
    if is_mentioned(project, "__builtins__", rf"""__builtins__\W{{1,12}}(?:update\W+)?{name}\b"""):
        return True
    if modules.may_come_by_star(project, names, name) or project.analysis(_is_handed_in, name):
        return True
    starred = (names.imported(alias) for alias in names.nodes(ast.alias) if alias.name == "*")
    origins = [origin.partition(".")[0] for origin in starred]
    is_filled = names.derived(modules.fills_globals)
    if not (origins or is_filled):
        return False
    is_foreign = any(origin and not modules.has_module(project, origin) for origin in origins)
    return is_foreign or project.analysis(_is_bound_anywhere, name)


def _is_handed_in(project: Project, name: str) -> bool:
    """Whether a file spells the name as a key, and runs other code with globals of its making."""
    key = re.compile(rf"""["']{name}["'](?:\s*:|\] *=)|[(,]\s*{name}=(?!=)""")
    runners = (s for word in ("runpy", "exec(") for s in project.mentioning(word, "python"))
    return any(_GIVES_GLOBALS.search(s.text) and key.search(s.text) for s in runners)


def _is_bound_anywhere(project: Project, name: str) -> bool:
    return is_mentioned(project, name, rf"(?:import .*|def )\b{name}\b|\b{name} *=(?!=)")


def _old_builtin(names: Names, name: ast.Name) -> Iterator[Fault]:
    if spelled := spell(names, OLD_BUILTINS[name.id], name):
        edit = names.source.replace(names.span(name), spelled[0])
        if names.text(name) == name.id:
            message = f"{name.id} is now {spelled[0]}"
            # str(b"a") is "b'a'", where unicode decoded.
            edits, differs = [edit, *spelled[1]], name.id == "unicode"
            yield Fault(names.source, edit.start, message, edits, unsafe=differs)


def _old_method(
    project: Project, names: Names, call: ast.Call, method: ast.Attribute
) -> Iterator[Fault]:
    source, old = names.source, method.attr
    if (old not in _METHODS or call.args) and (old != "has_key" or len(call.args) != 1):
        return
    value = value_at(names, method.value)
    is_dict = isinstance(value, ast.Dict | ast.DictComp) or (
        names.qualified(getattr(value, "func", value)) in _DICTIONARIES
        or (getattr(value, "attr", "") == "__dict__" and ".__dict__ = " not in source.text)
    )
    if is_covered(names, call, project.target) or (not is_dict and has_own_method(project, old)):
        return
    if old == "has_key":
        edits, cure = [_membership(names, call, method)], "the operator in"
    else:
        end = names.span(method).end
        edits, cure = [source.replace((end - len(old), end), _METHODS[old])], f"{_METHODS[old]}()"
        if _is_stepped_through(names, call):
            span, cure = names.span(call), f"iter() of its {cure}"
            edits += [source.insert(span.start, "iter("), source.insert(span.end, ")")]
    message = f"a dictionary's {old}() is now {cure}"
    hides_iter = len(edits) > 1 and bool(names.bindings("iter", call))
    yield Fault(source, edits[0].start, message, [] if hides_iter else edits, unsafe=not is_dict)


def _is_stepped_through(names: Names, call: ast.Call) -> bool:
    """Whether `next` is given a call's result, which a dictionary's view does not allow."""
    stepped = [step.args[0] for step in names.calls("builtins.next") if step.args]
    stepped += [node.value for node in names.nodes(ast.Attribute) if node.attr == "next"]
    return any(value_at(names, iterator) is call for iterator in stepped)


def _membership(names: Names, call: ast.Call, method: ast.Attribute) -> Edit:
    key, holder = names.text(call.args[0]), names.text(method.value)
    plain = ast.Name | ast.Constant | ast.Attribute | ast.Call | ast.Subscript
    key = key if isinstance(call.args[0], plain) and "\n" not in key else f"({key})"
    holder = holder if isinstance(method.value, plain) and "\n" not in holder else f"({holder})"
    outer = names.parents[call]
    is_bare = isinstance(outer, ast.stmt | ast.BoolOp | ast.IfExp) or isinstance(
        getattr(outer, "op", None), ast.Not
    )
    text = f"{key} in {holder}"
    return names.source.replace(names.span(call), text if is_bare else f"({text})")
