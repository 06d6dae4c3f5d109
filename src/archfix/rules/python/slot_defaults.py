"""A name that a class both lists in `__slots__` and binds."""

import ast
import re
from collections.abc import Iterator
from itertools import chain

from archfix.builds.editing import remove_spans
from archfix.project import Project
from archfix.project.python.idioms import names_since
from archfix.python.guards import is_covered
from archfix.python.names import Function, Names
from archfix.text.faults import Fault
from archfix.text.source import Edit, Source

_Listed = ast.Tuple | ast.List
_LISTS_SLOTS = re.compile(r"__slots__ *= *[(\[]([^)\]]*)")
_BINDS = re.compile(r"\n[ \t]+(?:def )?(\w+) *[=(]")
_HAS_A_SETTER = re.compile(r"@(\w+)\.setter|(\w+) = property\((?:.*fset=|[\w.]+, (?!None|doc=))")
# Python lets a class both list and bind these.
_SPECIAL = ("__dict__", "__weakref__", "__qualname__", "__classcell__")


def check(source: Source, project: Project) -> Iterator[Fault]:
    names = _may_clash(source.text) and names_since(project, source, "builtins", (3, 3), "")
    if not names:
        return
    for owner in names.nodes(ast.ClassDef):
        slots = _slots_of(names, owner)
        bound = _bound_in(owner).difference(_SPECIAL)
        clashing = [slot for slot in slots.elts if _text_of(slot) in bound] if slots else []
        if not (slots and clashing) or is_covered(names, owner, project.target):
            continue
        is_plain = not owner.keywords and all(
            names.qualified(base) == "builtins.object" for base in owner.bases
        )
        doubt = "" if is_plain else "unless its metaclass takes the default out"
        message = f"{_text_of(clashing[0])} is both a slot and a variable of {owner.name}"
        is_left_read_only = is_plain and _is_stored_without_a_dict(owner, slots, clashing)
        edits = [] if is_left_read_only else _without(names, slots, clashing)
        yield Fault(source, names.span(slots).start, message, edits, doubt=doubt)


def _is_stored_without_a_dict(owner: ast.ClassDef, slots: _Listed, doomed: list[ast.expr]) -> bool:
    attributes = (node for node in ast.walk(owner) if isinstance(node, ast.Attribute))
    stored = {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}
    stored -= set(chain.from_iterable(_HAS_A_SETTER.findall(ast.unparse(owner))))
    has_dict = "__dict__" in map(_text_of, slots.elts)
    return not has_dict and not stored.isdisjoint(map(_text_of, doomed))


def _may_clash(text: str) -> bool:
    """Few classes with slots do, and parsing is slow."""
    listed = set(re.findall(r"\w+", " ".join(_LISTS_SLOTS.findall(text))))
    return not listed.isdisjoint(_BINDS.findall(text))


def _without(names: Names, slots: _Listed, doomed: list[ast.expr]) -> list[Edit]:
    kept = [slot for slot in slots.elts if slot not in doomed]
    if len(kept) < 2 and isinstance(slots, ast.Tuple):
        return [
            names.source.replace(
                names.span(slots), f"({''.join(f'{names.text(s)},' for s in kept)})"
            )
        ]
    spans = list(map(names.span, slots.elts))
    return list(remove_spans(names.source, spans, set(map(names.span, doomed))))


def _slots_of(names: Names, owner: ast.ClassDef) -> _Listed | None:
    """None unless they are written out, and the class's body leaves them so."""
    if any(names.text(s).startswith("__slots__.") for s in owner.body if isinstance(s, ast.Expr)):
        return None
    setters = (s for s in owner.body if isinstance(s, ast.Assign))
    values = [s.value for s in setters if names.text(s.targets[0]) == "__slots__"]
    return values[0] if len(values) == 1 and isinstance(values[0], _Listed) else None


def _bound_in(owner: ast.ClassDef) -> set[str]:
    """What its body binds under no condition, and does not delete."""
    bound: set[str] = set()
    for statement in owner.body:
        if isinstance(statement, Function):
            bound.add(statement.name)
        elif isinstance(statement, ast.Assign):
            bound.update(target.id for target in statement.targets if isinstance(target, ast.Name))
    deleted = (n for n in ast.walk(owner) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Del))
    return bound - {name.id for name in deleted}


def _text_of(slot: ast.expr) -> object:
    return slot.value if isinstance(slot, ast.Constant) else None
