"""Reads the literals of a Python build script as statements."""

import re
from collections.abc import Iterator
from dataclasses import replace

import libcst as cst

from archfix.syntax.python import PythonFile, String
from archfix.syntax.source import Source, Span
from archfix.syntax.statements import (
    Arm,
    Conditionals,
    Item,
    Mode,
    Statement,
    Truth,
    Word,
    all_true,
    any_true,
    negate,
    reachable,
    split_item,
)
from archfix.toolchain.target import Target
from archfix.toolchain.version import COMPARISONS, Version

_SIGNS = {
    cst.Equal: "==",
    cst.NotEqual: "!=",
    cst.LessThan: "<",
    cst.LessThanEqual: "<=",
    cst.GreaterThan: ">",
    cst.GreaterThanEqual: ">=",
}
_TOOLKIT = re.compile(r"(?i)(?:cuda|nvcc|bare_metal)\w*?(?:ver|major|minor)|version\.cuda")
_TORCH = re.compile(r"(?i)torch\W*_*(?:ver|major)")
_CMAKE_SETTING = re.compile(r"-D(\w*ARCH\w*)(?::[A-Z]+)?=")
_TALKS = ("print", "warn", "warning", "info", "error", "write", "replace", "remove", "startswith")
# The 10 of `major * 10 + minor` is no value of the variable.
_COMPUTES = (cst.BinaryOperation, cst.UnaryOperation, cst.AugAssign, cst.Slice)
_PLATFORMS = {
    "sys.platform": ("linux", "win32"),
    "os.name": ("posix", "nt"),
    "platform.system()": ("Linux", "Windows"),
}


def evaluate(file: PythonFile, node: cst.BaseExpression, target: Target) -> Truth:
    """Settles tests of the platform and of the CUDA and torch versions."""
    if isinstance(node, cst.BooleanOperation):
        combine = all_true if isinstance(node.operator, cst.And) else any_true
        return combine(evaluate(file, side, target) for side in (node.left, node.right))
    if isinstance(node, cst.UnaryOperation) and isinstance(node.operator, cst.Not):
        return negate(evaluate(file, node.expression, target))
    text = file.text(node)
    if re.fullmatch(r"(?i)(?:\w+\.)*_?(?:is|on)_?win(?:dows|32)?(?:\(\))?", text):
        return target.windows
    if prefix := re.fullmatch(r"""sys\.platform\.startswith\(['"](\w+)['"]\)""", text):
        return _PLATFORMS["sys.platform"][target.windows].startswith(prefix[1])
    if part := re.fullmatch(r"""['"](darwin|linux|win32)['"] in (?:sys\.)?platform""", text):
        return part[1] == _PLATFORMS["sys.platform"][target.windows]
    if not isinstance(node, cst.Comparison) or len(node.comparisons) != 1:
        return None
    left, right = file.text(node.left), file.text(node.comparisons[0].comparator)
    if re.search(r"\d\.\d", spelled := file.value_of(right)):
        left, right = f"{left} {file.value_of(left)}", spelled
    sign = _SIGNS.get(type(node.comparisons[0].operator))
    numbers = tuple(int(number) for number in re.findall(r"\b\d{1,6}\b", right))[:2]
    if sign and left in _PLATFORMS:
        return COMPARISONS[sign](_PLATFORMS[left][target.windows], right.strip("'\""))
    version = _version_meant(file, left, target)
    if not (sign and version and numbers and numbers[0] < 30):
        return None
    is_minor = "minor" in left.lower() or left.rstrip(")").endswith("[1]")
    return COMPARISONS[sign]((version.minor,) if is_minor else version[: len(numbers)], numbers)


def _version_meant(file: PythonFile, text: str, target: Target) -> Version | None:
    """Whose version an expression holds. A plain `major` is known by where it comes from."""
    plain = re.fullmatch(r"(?i)(?:int\()?(_?(?:major|minor))\)?", text)
    origins = (file.origins_of(plain[1]) if plain else []) or [text]
    if all(map(_TOOLKIT.search, origins)):
        return target.cuda
    return target.torch if all(map(_TORCH.search, origins)) else None


class Branches:
    """The arms of `if` statements and expressions that each node stands in."""

    def __init__(self, source: Source, target: Target) -> None:
        self.file = file = source.view(PythonFile)
        self._arms: dict[cst.CSTNode, Arm] = {}
        for node in file.nodes(cst.If):
            self._add(node.test, node.body, node.orelse, target)
        for choice in file.nodes(cst.IfExp):
            self._add(choice.test, choice.body, choice.orelse, target)

    def _add(
        self,
        test: cst.BaseExpression,
        body: cst.CSTNode,
        orelse: cst.CSTNode | None,
        target: Target,
    ) -> None:
        conditionals, header = Conditionals(), self.file.span(test)
        conditionals.open(header, self.file.text(test), evaluate(self.file, test, target))
        self._arms[body] = conditionals.arms[0]
        if orelse:
            conditionals.switch(header)
            self._arms[orelse] = conditionals.arms[0]

    def around(self, node: cst.CSTNode) -> tuple[Arm, ...]:
        path = reversed([node, *self.file.ancestors(node)])
        return tuple(self._arms[outer] for outer in path if outer in self._arms)

    def live(self, node: cst.CSTNode) -> bool:
        return reachable(self.around(node))


def read_python(source: Source, target: Target) -> list[Statement]:
    """One statement for each list or tuple, and for each literal outside of one."""
    file, branches = source.view(PythonFile), source.view(Branches, target)
    statements = []
    kinds = (cst.List, cst.Tuple, cst.SimpleString, cst.FormattedString, cst.Integer, cst.Name)
    for node in file.nodes(*kinds):
        parent = file.parents[node]
        listed = isinstance(parent, cst.Element) and _is_list(file.parents[parent])
        if isinstance(node, cst.List | cst.Tuple):
            values = [element.value for element in node.elements]
        elif isinstance(node, String | cst.Integer) and not listed:
            values = [node]
        elif isinstance(node, cst.Name) and isinstance(parent, cst.For | cst.CompFor):
            values = []
        else:
            continue
        words = tuple(word for value in values for word in _words(file, value))
        mode, variable, command, span = _destination(file, node)
        function = file.enclosing(node, cst.FunctionDef)
        reads = frozenset(re.findall(r"[A-Za-z_]\w*", file.text(node)) if not values else ())
        scope = function.name.value if function else ""
        arms = branches.around(node)
        statements.append(
            Statement(source, span, command, mode, variable, words, arms, reads, scope)
        )
        statements += _cmake_settings(statements[-1])
    return statements


def _cmake_settings(statement: Statement) -> Iterator[Statement]:
    """Each `"-DNAME=value"` argument, which a script may be handing to CMake."""
    for item in statement.items if statement.mode != "probe" else ():
        if setting := _CMAKE_SETTING.match(statement.source.text, *item.inner):
            value = Item(item.outer, Span(setting.end(), item.inner.end))
            words = tuple(split_item(statement.source, value))
            yield replace(
                statement, command="literal", mode="default", variable=setting[1], words=words
            )


def _is_list(node: cst.CSTNode) -> bool:
    return isinstance(node, cst.List | cst.Tuple)


def _words(file: PythonFile, value: cst.BaseExpression) -> Iterator[Word]:
    item = file.item(value)
    words = list(split_item(file.source, item)) if isinstance(value, String) else []
    yield from words or [Word(file.text(value), *item.outer, item)]


def _variable(file: PythonFile, target: cst.CSTNode) -> str:
    text = file.text(target).replace("'", '"')
    environment = re.fullmatch(r'(?:os\.)?environ\["(\w+)"\]', text)
    return environment[1] if environment else text


def _destination(file: PythonFile, node: cst.BaseExpression) -> tuple[Mode, str, str, Span]:
    """Where a literal goes. The command `statement` means that it is all its statement adds."""
    kind, span = "list" if _is_list(node) else "literal", file.span(node)
    if isinstance(node, cst.Integer) and isinstance(file.parents[node], _COMPUTES):
        return "probe", "", kind, span
    child: cst.CSTNode = node
    for parent in file.ancestors(node):
        if isinstance(parent, cst.Comparison | cst.Raise | cst.Assert | cst.Index | cst.Expr):
            return "probe", "", kind, span
        if isinstance(parent, cst.For | cst.CompFor) and child is parent.iter:
            return "loop", file.text(parent.target), kind, span
        if isinstance(parent, cst.Assign):
            variable = _variable(file, parent.targets[0].target)
            extends = re.search(rf"\b{re.escape(variable)}\s*\+", file.text(parent.value))
            return "append" if extends else "set", variable, kind, span
        if isinstance(parent, cst.AugAssign):
            if parent.value is node:
                return "append", _variable(file, parent.target), "statement", file.span(parent)
            return "append", _variable(file, parent.target), kind, span
        if isinstance(parent, cst.DictElement):
            return ("run" if child is parent.value else "probe"), "", kind, span
        if isinstance(parent, cst.Call) and isinstance(child, cst.Arg):
            if called := _call_destination(file, parent, child, node):
                mode, variable, command = called
                return mode, variable, command or kind, file.span(parent) if command else span
        if isinstance(parent, cst.BaseStatement):
            break
        child = parent
    return "run", "", kind, span


def _call_destination(
    file: PythonFile, call: cst.Call, argument: cst.Arg, node: cst.BaseExpression
) -> tuple[Mode, str, str] | None:
    name = file.called(call)
    if name in _TALKS:
        return "probe", "", ""
    if name in ("append", "extend") and isinstance(call.func, cst.Attribute):
        alone = argument.value is node and isinstance(file.parents[call], cst.Expr)
        return "append", _variable(file, call.func.value), "statement" if alone else ""
    key = call.args[0].value
    if name in ("getenv", "get", "setdefault", "putenv") and isinstance(key, cst.SimpleString):
        return ("probe", "", "") if argument is call.args[0] else ("default", file.content(key), "")
    return None if name in ("list", "tuple", "join") else ("run", "", "")
