"""How a Python script reads a list."""

import re
from collections.abc import Iterator
from glob import escape

import libcst as cst

from archfix.builds.uses import kinds
from archfix.builds.uses.kinds import Use
from archfix.builds.uses.script_loops import literals_in, loop_use
from archfix.python.branches import Branches
from archfix.python.file import PythonFile

_KEEPS_THE_LIST = re.compile(
    r"list|tuple|set|sorted|reversed|str|map|enumerate|join|format|split|strip|(?:deep)?copy|values"
    r"|items|get|getenv|setdefault"
)
_ONLY_SHOWS = frozenset({"print", "len", "warn", "warning", "info", "debug", "error", "isinstance"})
_REMOVES = frozenset({"remove", "discard", "difference", "difference_update"})
_SEARCHES = frozenset({"index", "count", "find", "startswith", "endswith"})


def name_uses(branches: Branches, name: str) -> Iterator[Use]:
    """Scopes are not told apart: a namesake's use can only make archfix more careful."""
    file = branches.file
    for node in file.named(name):
        parent = file.parents[node]
        whole = parent if isinstance(parent, cst.Attribute) and parent.attr is node else node
        if use := _use_of(branches, whole, name):
            yield use


def destination_of(branches: Branches, literal: cst.CSTNode) -> Use:
    """Like `_use_of`, but an entry of a table is used only if its key is asked for."""
    file, use = branches.file, _use_of(branches, literal) or Use("whole")
    entry = file.enclosing(literal, cst.DictElement)
    if not entry or use.kind != "whole" or use.into in ("", "extra_compile_args"):
        return use
    key = file.text(entry.key).strip("'\"")
    asked = re.findall(
        rf"""(?<!\w){use.into}\b(?!\s*=[^=])(?:\[["']([^"']*)["']\])?""", file.source.text
    )
    if asked and all(asked) and key not in asked:
        return Use("search")
    # Whether the key is a version of CUDA or of torch cannot be told.
    return use._replace(kind="filter") if re.match(r"\(?\d{1,2}\b", key) else use


def _use_of(branches: Branches, node: cst.CSTNode, name: str = "") -> Use | None:
    """What becomes of an expression's value. `name` is the variable that it reads, if any."""
    file, child = branches.file, node
    found = Use("whole", offset=file.span(node).start, arms=branches.around(node))
    for parent in file.ancestors(node):
        step, into = _step(file, parent, child, name)
        if step and found.kind == "whole":
            found = step._replace(offset=found.offset, arms=found.arms)
        if into is None:
            return found if found.kind != "whole" else None
        if into != _GOES_ON:
            return found._replace(into=into)
        child = parent
    return None


_GOES_ON = "..."
_Step = tuple[Use | None, str | None]
"""What one enclosing node does with the value, and the variable that then has it, if any."""


def _step(file: PythonFile, parent: cst.CSTNode, child: cst.CSTNode, name: str) -> _Step:
    if isinstance(parent, cst.Subscript):
        return _subscript(file, parent, name) if child is parent.value else (None, "")
    if isinstance(parent, cst.Call):
        return (
            _method(file, parent, name) if child is parent.func else _argument(file, parent, child)
        )
    if isinstance(parent, cst.ComparisonTarget):
        return Use("operand" if isinstance(parent.operator, cst.NotIn) else "search"), None
    if isinstance(parent, cst.Comparison):
        return Use("search"), None
    if isinstance(parent, cst.BinaryOperation | cst.AugAssign):
        return _operation(file, parent, child, name)
    if isinstance(parent, cst.For | cst.CompFor):
        if child is not parent.iter:
            return None, None
        use = loop_use(file, parent)
        return use, use.into if use and isinstance(parent, cst.For) else _GOES_ON
    if isinstance(parent, cst.Assign | cst.AnnAssign) and child is parent.value:
        target = parent.targets[0].target if isinstance(parent, cst.Assign) else parent.target
        unpacks = isinstance(target, cst.Tuple | cst.List)
        return (Use("position"), "") if unpacks else (None, _base_name(file, target))
    if isinstance(parent, cst.Return) and (function := file.enclosing(parent, cst.FunctionDef)):
        return None, function.name.value
    if isinstance(parent, cst.Param):
        return None, parent.name.value if child is parent.default else None
    is_test = isinstance(parent, cst.IfExp) and child is parent.test
    is_keyword = isinstance(parent, cst.Arg) and child is parent.keyword
    ends = cst.BaseStatement | cst.BaseSmallStatement | cst.AssignTarget | cst.CompIf
    return None, None if is_test or is_keyword or isinstance(parent, ends) else _GOES_ON


def _base_name(file: PythonFile, target: cst.CSTNode) -> str:
    """Empty for the environment, which other programs read."""
    match = re.fullmatch(r"(?s)(?:\w+\.)*(\w+)(?:\[.*\])?", file.text(target))
    return match[1] if match and match[1] != "environ" else ""


def _subscript(file: PythonFile, node: cst.Subscript, name: str) -> _Step:
    index = file.text(node.slice[0].slice)
    numbers = kinds.integers([bound for bound in index.split(":") if bound.strip()])
    if ":" in index and numbers is not None:
        keeps = kinds.keeping(slice(*(int(b) if b.strip() else None for b in index.split(":"))))
    elif numbers:
        keeps = kinds.picking(numbers)
    elif isinstance(node.slice[0].slice, cst.Slice):
        return Use("position"), _GOES_ON
    else:
        return None, _GOES_ON
    if isinstance(file.parents[node], cst.AssignTarget | cst.Del):
        return Use("position", keeps=kinds.dropping(keeps)), name
    all_but_last = index == ":-1" and f"{name}[-1]" in file.source.text
    if index == ":" or all_but_last:
        return None, _GOES_ON
    return Use("position", keeps=keeps, at_an_end=index in ("0", "-1")), _GOES_ON


def _method(file: PythonFile, call: cst.Call, name: str) -> _Step:
    method = file.called(call)
    if method == name:
        return None, _GOES_ON
    first = call.args[0].value if call.args else None
    if method in _REMOVES and first:
        patterns = tuple(escape(text) for text in literals_in(file, first))
        return Use("removal", patterns=patterns), _GOES_ON if method == "difference" else name
    if method == "replace" and first:
        return Use(
            "removal", patterns=kinds.replaced_text(" ".join(literals_in(file, first)))
        ), _GOES_ON
    if method == "pop" and not isinstance(first, cst.SimpleString):
        numbers = kinds.integers([file.text(first) if first else "-1"])
        return Use(
            "position", keeps=kinds.dropping(kinds.picking(numbers)) if numbers else None
        ), name
    if method == "insert" and first and file.text(first) != "0":
        return Use("position"), name
    if method == "index" and first:
        # It raises an error once the entry is gone, and its result is there to change the entry.
        return Use("removal", patterns=tuple(map(escape, literals_in(file, first)))), name
    if method in _SEARCHES:
        return Use("search"), None
    return Use("filter") if method == "intersection" else None, _GOES_ON


def _argument(file: PythonFile, call: cst.Call, argument: cst.CSTNode) -> _Step:
    function, is_first = file.called(call), argument is call.args[0]
    if function in _REMOVES or (function in ("replace", "sub") and is_first):
        return Use("operand"), None
    if function == "sub" and argument is call.args[-1]:
        expression = " ".join(literals_in(file, call.args[0].value))
        return Use("removal", patterns=kinds.matched_text(expression)), _GOES_ON
    if function in _SEARCHES or function.startswith("assert"):
        return Use("search"), None
    if function in _ONLY_SHOWS:
        return None, None
    if function in ("filter", "intersection", "zip"):
        return Use("position" if function == "zip" else "filter"), _GOES_ON
    if function in ("append", "extend", "insert", "update") and isinstance(
        call.func, cst.Attribute
    ):
        return None, _base_name(file, call.func.value)
    if re.match(r"extra_compile_args *=", file.text(argument)):
        return None, "extra_compile_args"
    for own in file.nodes(cst.FunctionDef):
        if own.name.value == file.text(call.func) and isinstance(argument, cst.Arg):
            names = [parameter.name.value for parameter in own.params.params]
            given = argument.keyword.value if argument.keyword else None
            return None, given or next(iter(names[call.args.index(argument) :]), "")
    sets_a_variable = function == "setdefault" and not isinstance(file.parents[call], cst.Assign)
    return None, _GOES_ON if _KEEPS_THE_LIST.fullmatch(function) and not sets_a_variable else ""


def _operation(
    file: PythonFile, node: cst.BinaryOperation | cst.AugAssign, child: cst.CSTNode, name: str
) -> _Step:
    in_place = isinstance(node, cst.AugAssign)
    left, right = (
        (node.target, node.value) if isinstance(node, cst.AugAssign) else (node.left, node.right)
    )
    if isinstance(node.operator, cst.Subtract | cst.SubtractAssign):
        if child is right:
            return Use("operand"), None
        patterns = tuple(map(escape, literals_in(file, right)))
        return Use("removal", patterns=patterns), name if in_place else _GOES_ON
    step = Use("filter") if isinstance(node.operator, cst.BitAnd | cst.BitAndAssign) else None
    if in_place:
        return step, _base_name(file, left) if child is right else None
    return step, _GOES_ON
