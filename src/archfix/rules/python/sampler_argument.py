"""A `Sampler` that hands its dataset to a base class which takes none."""

import ast
import re
from collections.abc import Iterator

from archfix.graphs import walk
from archfix.project import Project
from archfix.project.python.idioms import is_mentioned, names_since
from archfix.project.python.library_patches import is_supplied
from archfix.python.guards import is_covered
from archfix.text.faults import Fault
from archfix.text.source import Source

_SAMPLERS = ("torch.utils.data.Sampler", "torch.utils.data.sampler.Sampler")


def check(source: Source, project: Project) -> Iterator[Fault]:
    names = names_since(project, source, "torch", (2, 10), r"class \w+\([\w.]*Sampler\b")
    if not names:
        return
    for call in names.nodes(ast.Call):
        owner = names.enclosing(call, ast.ClassDef)
        if not (owner and isinstance(call.func, ast.Attribute) and call.func.attr == "__init__"):
            continue
        bases = [base.value if isinstance(base, ast.Subscript) else base for base in owner.bases]
        receiver = call.func.value
        if isinstance(receiver, ast.Call) and names.qualified(receiver.func) == "builtins.super":
            if len(bases) != 1 or _is_mixed_in(project, owner):
                continue
            kept, receiver = [], bases[0]
        else:
            kept = call.args[:1]
        given = [*call.args[len(kept) :], *(k.value for k in call.keywords)]
        if (
            names.qualified(receiver) not in _SAMPLERS
            or len(given) != 1
            or is_covered(names, call, project.target)
        ):
            continue
        if any(is_supplied(project, f"{sampler}.__init__") for sampler in _SAMPLERS):
            return
        if not isinstance(given[0], ast.Starred) and all(keyword.arg for keyword in call.keywords):
            arguments = (names.span(call.func).end, names.span(call).end)
            edit = source.replace(arguments, f"({''.join(map(names.text, kept))})")
            has_effect = any(isinstance(n, ast.Call | ast.NamedExpr) for n in ast.walk(given[0]))
            message = "Sampler.__init__ no longer takes the dataset, which it never used"
            yield Fault(source, names.span(call).start, message, [edit], unsafe=has_effect)


def _is_mixed_in(project: Project, owner: ast.ClassDef) -> bool:
    """Beside a second base, `super()` may be that one."""
    opens_bases = r"(?:class \w+|\b(?:type|new_class)\(.*,\s*|bases *= *)\("
    is_followed = r"(?:\[.*?\])?\s*,\s*(?:#.*\s*)?[\w*]"

    def heirs(name: str) -> Iterator[str]:
        for source in project.mentioning(name, "python"):
            yield from re.findall(rf"class (\w+)\([\w., ]*\b{name}\)", source.text)
            yield from re.findall(rf"\b{name} as (\w+)", source.text)

    # A variable, by its small letters, may hold any class that its file names.
    mixes = rf"{opens_bases}(?:[^)]*\b{{}}|[a-z_]+(?![\w.])){is_followed}"
    return any(is_mentioned(project, n, mixes.replace("{}", n)) for n in walk([owner.name], heirs))
