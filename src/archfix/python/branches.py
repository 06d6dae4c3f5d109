"""The branches of a Python file that the target takes."""

import re

import libcst as cst

from archfix.python.file import PythonFile
from archfix.text.branches import Arm, Conditionals, Truth, all_true, any_true, negate, reachable
from archfix.text.source import Source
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
_FOR_ANOTHER_GPU = re.compile(
    r"(?:bool\()?torch\.version\.hip(?: is not None)?\)?|torch\.backends\.mps\.is_available\(\)"
)
_PLATFORMS = {
    "sys.platform": {"linux": "linux", "windows": "win32"},
    "os.name": {"linux": "posix", "windows": "nt"},
    "platform.system()": {"linux": "Linux", "windows": "Windows"},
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
    if target.cuda and _FOR_ANOTHER_GPU.fullmatch(file.value_of(text)):
        return None if any(p.name.value == text for p in file.nodes(cst.Param)) else False
    if prefix := re.fullmatch(r"""sys\.platform\.startswith\(['"](\w+)['"]\)""", text):
        return _PLATFORMS["sys.platform"][target.os].startswith(prefix[1])
    if start := re.fullmatch(r"""(.*)\.startswith\(['"](\d+)\.?['"]\)""", text):
        version = _version_meant(file, start[1], target)
        return str(version).startswith(start[2]) if version else None
    if part := re.fullmatch(r"""['"](darwin|linux|win32)['"] in (?:sys\.)?platform""", text):
        return part[1] == _PLATFORMS["sys.platform"][target.os]
    if not isinstance(node, cst.Comparison) or len(node.comparisons) != 1:
        return None
    left, right = file.text(node.left), file.text(node.comparisons[0].comparator)
    if re.search(r"\d\.\d", spelled := file.value_of(right)):
        left, right = f"{left} {file.value_of(left)}", spelled
    sign = _SIGNS.get(type(node.comparisons[0].operator))
    numbers = tuple(int(number) for number in re.findall(r"\b\d{1,6}\b", right))[:2]
    if sign and left in _PLATFORMS:
        return COMPARISONS[sign](_PLATFORMS[left][target.os], right.strip("'\""))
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
            self._add_rest(node)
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

    def _add_rest(self, node: cst.If) -> None:
        """What follows a branch that is sure to `return` is its `else`."""
        arm, block = self._arms[node.body], self.file.parents[node]
        leaves = re.match(r"return\b", self.file.text(node.body.body[-1]))
        if arm.taken and leaves and isinstance(block, cst.IndentedBlock):
            rest = Conditionals()
            rest.open(arm.header, "", False)
            following = block.body[block.body.index(node) + 1 :]
            self._arms.update(dict.fromkeys(following, rest.arms[0]))

    def around(self, node: cst.CSTNode) -> tuple[Arm, ...]:
        path = reversed([node, *self.file.ancestors(node)])
        return tuple(self._arms[outer] for outer in path if outer in self._arms)

    def live(self, node: cst.CSTNode) -> bool:
        return reachable(self.around(node))
