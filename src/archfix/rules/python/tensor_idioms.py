"""Ways to use a tensor that torch 0.4 to 2.0 ended."""

import ast
import re
from collections.abc import Iterator
from functools import partial

from archfix.project import Project
from archfix.project.python.idioms import names_since
from archfix.project.python.modules import classes_with
from archfix.python.calls import is_spread
from archfix.python.guards import is_covered
from archfix.python.names import Names
from archfix.python.values import method_of, origin_of, steps_behind, value_at
from archfix.text.faults import Fault
from archfix.text.source import Source

_LOSS = re.compile(r"torch\.nn\.(?:\w+Loss|functional\.(?:\w+_loss|\w*cross_entropy\w*|kl_div))")
_STILL_REDUCES = re.compile(r"(?:weight|ignore_index|size_average)=|reduction='(?:sum|mean)'$")
_REDUCTIONS = ("mean", "sum", "norm", "max", "min")
_SOUNDS_LIKE_A_LOSS = re.compile(r"(?i)loss|^err|cost")
_BYTE_TENSORS = ("torch.ByteTensor", "torch.cuda.ByteTensor")
_KEEPS_A_TYPE = ("unsqueeze", "expand", "expand_as", "view", "repeat", "cuda", "contiguous")


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not re.search(r"(?:from|import) +torch\b", source.text):
        return
    for since, word, pattern, faults in (
        ((1, 0), ".data", r"\.data\[0\]", partial(_indexed_scalars, project)),
        ((1, 7), "].view(-1)", r"\.\s*t\s*\(", _views_of_a_transpose),
        ((2, 0), ".masked_", r"ByteTensor|\.\s*byte\b", partial(_byte_masks, project)),
    ):
        if source.has(word) and (names := names_since(project, source, "torch", since, pattern)):
            yield from (
                fault
                for node, fault in faults(names)
                if not is_covered(names, node, project.target)
            )


def _indexed_scalars(project: Project, names: Names) -> Iterator[tuple[ast.AST, Fault]]:
    differentiated = set(re.findall(r"\b(\w+)\.backward\(\)", names.source.text))
    for node in names.nodes(ast.Subscript):
        data = node.value
        if not (isinstance(data, ast.Attribute) and isinstance(node.ctx, ast.Load)):
            continue
        if data.attr != "data" or not names.text(node).endswith(".data[0]"):
            continue
        is_certain = _is_scalar(names, data.value) and not project.analysis(_changes_a_reduction)
        if is_certain or _may_be_scalar(data.value, differentiated):
            end = names.span(node).end
            edit = names.source.replace((end - len("data[0]"), end), "item()")
            message = "a tensor without dimensions takes no index: use item()"
            message += "" if is_certain else ", if this is one"
            yield node, Fault(names.source, edit.start, message, [edit], unsafe=not is_certain)


def _changes_a_reduction(project: Project) -> bool:
    """Of a loss that was made elsewhere."""
    holders = project.mentioning(".reduction", "python")
    return any(
        re.search(r"""(?<!\bself)\.reduction *=(?!=| *(?:\d|["'](?:mean|sum)))""", holder.text)
        for holder in holders
    )


def _may_be_scalar(node: ast.expr, differentiated: set[str]) -> bool:
    if isinstance(node, ast.Call) and method_of(node) in _REDUCTIONS:
        return not (node.args or node.keywords)
    named = node.func if isinstance(node, ast.Call) else node
    last_name = getattr(named, "id", "") or getattr(named, "attr", "")
    return bool(_SOUNDS_LIKE_A_LOSS.search(last_name)) or last_name in differentiated


def _is_scalar(names: Names, node: ast.expr) -> bool:
    """Whether a loss or a reduction of torch's gave it, with no argument that keeps a dimension."""
    call = value_at(names, node)
    if not isinstance(call, ast.Call) or is_spread(call):
        return False
    if isinstance(node, ast.Name) and node.id in names.derived(_reshaped_in_place):
        return False
    callee = names.qualified(call.func)
    if callee.removeprefix("torch.") in _REDUCTIONS and callee.startswith("torch."):
        return len(call.args) == 1 and not call.keywords
    if isinstance(maker := value_at(names, call.func), ast.Call):
        is_changed = any(target.attr == "reduction" for target in names.assigned_attributes())
        is_plain = not (maker.args or maker.keywords or is_changed)
        return is_plain and bool(_LOSS.fullmatch(names.qualified(maker.func)))
    is_plain = len(call.args) == 2 and all(
        map(_STILL_REDUCES.match, map(ast.unparse, call.keywords))
    )
    return is_plain and ".functional." in callee and bool(_LOSS.fullmatch(callee))


def _reshaped_in_place(names: Names) -> set[str]:
    return set(re.findall(r"\b(\w+)\.(?:unsqueeze|resize|resize_as|set)_\(", names.source.text))


def _views_of_a_transpose(names: Names) -> Iterator[tuple[ast.AST, Fault]]:
    """A comparison now keeps its operand's strides, so rows of its result are not side by side."""
    for call in names.nodes(ast.Call):
        if method_of(call) != "view" or not names.text(call).endswith("].view(-1)"):
            continue
        steps = list(steps_behind(names, call))[1:]
        rows = getattr(steps[0], "slice", None)
        if isinstance(rows, ast.Slice) and list(map(method_of, steps[1:3])) == ["eq", "t"]:
            end = names.span(call.func).end
            edit = names.source.replace((end - len("view"), end), "reshape")
            message = "these rows of a transposed tensor have no flat view: use reshape"
            yield call, Fault(names.source, edit.start, message, [edit])


def _byte_masks(project: Project, names: Names) -> Iterator[tuple[ast.AST, Fault]]:
    for call in names.nodes(ast.Call):
        if not re.fullmatch(r"masked_(?:fill_?|select|scatter_?)", method_of(call)):
            continue
        if (callee := names.qualified(call.func)) and not callee.startswith("torch."):
            continue
        # As a function of torch's, it takes the tensor first.
        position = 1 if callee else 0
        for mask in call.args[position : position + 1]:
            origin = origin_of(names, mask, _KEEPS_A_TYPE)
            maker = names.qualified(getattr(origin, "func", origin))
            if method_of(origin) == "byte" or maker in _BYTE_TENSORS:
                edit = names.source.insert(names.span(mask).end, ".bool()")
                message = "a mask must hold booleans, and this one holds bytes"
                owners = () if callee else project.analysis(classes_with, method_of(call))
                doubt = f"unless this is the method of {owners[0].name}" if owners else ""
                yield call, Fault(names.source, edit.start, message, [edit], doubt=doubt)
