"""Evaluates the condition of a CMake `if()` as far as the target settles it."""

import re
from collections.abc import Mapping, Sequence

from archfix.builds.cmake import Argument
from archfix.builds.toolkit_guards import ToolkitVariables
from archfix.text.branches import Truth, all_true, any_true, negate
from archfix.toolchain.target import Target
from archfix.toolchain.version import COMPARISONS

_SIGNS = {"LESS": "<", "GREATER": ">", "EQUAL": "==", "LESS_EQUAL": "<=", "GREATER_EQUAL": ">="}
_FALSE = re.compile(r"(?i)|0|OFF|NO|FALSE|N|IGNORE|(?:.*-)?NOTFOUND")
_TRUE = re.compile(r"(?i)ON|YES|TRUE|Y|[1-9]\d*")
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_RESULT = re.compile(r"(?i)(?:^|_)(?:FOUND|HAVE|HAS|AVAILABLE|DETECTED)(?:_|$)")
_MAX_VALUE = 4096


def _target_variables(target: Target) -> dict[str, str]:
    """The variables that CMake itself sets for this target."""
    windows, unix = ("1", "") if target.windows else ("", "1")
    known = dict.fromkeys(("WIN32", "MSVC", "CMAKE_HOST_WIN32"), windows)
    known |= dict.fromkeys(("UNIX", "CMAKE_HOST_UNIX"), unix)
    known |= dict.fromkeys(("APPLE", "MINGW", "CYGWIN"), "")
    known["CMAKE_SYSTEM_NAME"] = known["CMAKE_HOST_SYSTEM_NAME"] = target.os.capitalize()
    if target.windows:
        known["CMAKE_CXX_COMPILER_ID"] = known["CMAKE_C_COMPILER_ID"] = "MSVC"
        known["CMAKE_COMPILER_IS_GNUCXX"] = known["CMAKE_COMPILER_IS_GNUCC"] = ""
    if cuda := target.cuda:
        known["CUDA_VERSION"] = known["CUDA_VERSION_STRING"] = str(cuda)
        # These two carry nvcc's build number, which is never 0.
        known["CMAKE_CUDA_COMPILER_VERSION"] = known["CUDAToolkit_VERSION"] = f"{cuda}.1"
        for prefix in ("CUDA", "CUDAToolkit"):
            known[f"{prefix}_VERSION_MAJOR"] = str(cuda.major)
            known[f"{prefix}_VERSION_MINOR"] = str(cuda.minor)
    if cmake := target.cmake:
        known["CMAKE_VERSION"] = f"{cmake}.0"
        known["CMAKE_MAJOR_VERSION"], known["CMAKE_MINOR_VERSION"] = map(str, cmake)
    return known


class Scope:
    """The variables whose value is certain at one point of a file."""

    def __init__(self, target: Target, given: Mapping[str, str] | None = None) -> None:
        self._fixed = {**_target_variables(target), **(given or {})}
        self._values: dict[str, str] = {}
        self._awaited: set[str] = set()
        self.toolkit = ToolkitVariables(target.cuda)

    def assign(self, name: str, value: str | None) -> None:
        if value is None or len(value) > _MAX_VALUE:
            self._values.pop(name, None)
        else:
            self._values[name] = value
            if _RESULT.search(name):
                self._awaited.add(name)

    def forget_results(self, arguments: Sequence[str]) -> None:
        """After a command that may set a variable: one that it is given, or one like CUDA_FOUND."""
        for name in self._awaited.union(arguments):
            self._values.pop(name, None)
        self._awaited.clear()

    def value(self, name: str) -> str | None:
        return self._fixed.get(name, self._values.get(name))

    def expand(self, text: str) -> str | None:
        if any(self.value(name) is None for name in _VARIABLE.findall(text)):
            return None
        expanded = _VARIABLE.sub(lambda match: self.value(match[1]) or "", text)
        return None if "$" in expanded or "@" in expanded else expanded

    def evaluate(self, arguments: Sequence[Argument]) -> Truth:
        # CMake reduces parentheses first, then tests, then NOT, then AND and OR left to right.
        result: Truth = True
        combine, start, depth = all_true, 0, 0
        for index, argument in enumerate(arguments):
            depth += (argument.kind == "OPEN") - (argument.kind == "CLOSE")
            if depth == 0 and argument.kind == "UNQUOTED" and argument.text in ("AND", "OR"):
                result = combine([result, self._term(arguments[start:index])])
                combine, start = (all_true if argument.text == "AND" else any_true), index + 1
        return combine([result, self._term(arguments[start:])])

    def _term(self, arguments: Sequence[Argument]) -> Truth:
        if not arguments:
            return None
        if arguments[0].text == "NOT" and arguments[0].kind == "UNQUOTED":
            return negate(self._term(arguments[1:])) if len(arguments) < 200 else None
        if arguments[0].kind == "OPEN" and arguments[-1].kind == "CLOSE":
            return self.evaluate(arguments[1:-1])
        if len(arguments) == 3:
            return self._test(*arguments)
        if len(arguments) > 1:
            return None
        value = self._operand(arguments[0])
        if value is None:
            text = arguments[0].text
            return False if _FALSE.fullmatch(text) else True if _TRUE.fullmatch(text) else None
        return not _FALSE.fullmatch(value)

    def _operand(self, argument: Argument) -> str | None:
        if argument.kind == "UNQUOTED" and re.fullmatch(r"[A-Za-z_]\w*", argument.text):
            return self.value(argument.text)
        return self.expand(argument.text)

    def _test(self, left: Argument, operator: Argument, right: Argument) -> Truth:
        first, second = self._operand(left), self._operand(right)
        sign = _SIGNS.get(operator.text.removeprefix("VERSION_"))
        if second is None and not sign and re.fullmatch(r"[A-Z][a-z]+|MSVC|GNU", right.text):
            second = right.text
        if operator.text == "STREQUAL" and right.text == "MSVC":
            second = right.text
        if second is None:
            return None
        if first is None:
            return self.toolkit.compare(left.text.strip("${}"), sign, second) if sign else None
        if operator.text == "STREQUAL":
            return first == second
        if operator.text == "MATCHES":
            # Only patterns without repetition, which mean the same here and cannot backtrack.
            plain = re.fullmatch(r"\^?(?:[\w .|]|\\\\\.|\[\w+\])*\$?", right.text)
            return bool(re.search(right.text.replace("\\\\", "\\"), first)) if plain else None
        if not sign:
            return None
        if operator.text.startswith("VERSION_"):
            return COMPARISONS[sign](_components(first), _components(second))
        numbers = [re.match(r"\d+(?:\.\d+)?", side) for side in (first, second)]
        if not (numbers[0] and numbers[1]):
            return None
        return COMPARISONS[sign](float(numbers[0][0]), float(numbers[1][0]))


def _components(version: str) -> list[int]:
    return ([int(part) for part in re.findall(r"\d{1,9}", version)] + [0] * 4)[:4]
