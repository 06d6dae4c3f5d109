"""Evaluates tests on a project's own variable for the CUDA version.

Build files cut the version out of `nvcc --version` in many ways, so a variable is recognised by
its name or origin, and its format is taken from the number it is compared with.
"""

import re

from archfix.builds.statements import references
from archfix.text.branches import Truth
from archfix.toolchain.version import COMPARISONS, Version

_NAME = re.compile(
    r"(?i)(?:cuda|nvcc|ctk)(?:toolkit|_toolkit|_compiler|_sdk|_rt)?_?(?:ver|major|minor|release)"
)
_ASKS_NVCC = re.compile(r"(?i)nvcc[^|\n]{0,40}(?:--version|-V\b)")
_SECOND_FIELD = re.compile(r"(?i)minor|cut -d ?\S+ -f ?2(?![\d,-])[^|]*$|word 2,")
TEST_OPERATORS = {"-ge": ">=", "-gt": ">", "-le": "<=", "-lt": "<", "-eq": "==", "-ne": "!="}


def mentions_toolkit_version(text: str) -> bool:
    return bool(_NAME.search(text) or _ASKS_NVCC.search(text) or "version.cuda" in text)


class ToolkitVariables:
    def __init__(self, cuda: Version | None) -> None:
        self._cuda = cuda
        self._is_minor: dict[str, bool] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._is_minor or bool(_NAME.search(name))

    def learn(self, name: str, value: str) -> None:
        """Notes a variable that is computed from nvcc's banner or from another such variable."""
        version_like = re.search(r"(?i)ver|major|minor|release", name)
        derived = version_like and any(read in self for read in references(value))
        if derived or _ASKS_NVCC.search(value):
            cuts_minor = _SECOND_FIELD.search(value) and re.search(r"-d ?['\"]?\.|subst \.", value)
            self._is_minor[name] = bool(cuts_minor) and "major" not in name.lower()

    def compare(self, name: str, sign: str, literal: str) -> Truth:
        match = re.fullmatch(r"V?0*(\d{1,6})(?:\.(\d{1,4}))?(?:\.\d+)?", literal)
        if name not in self or not self._cuda or not match:
            return None
        major, minor = self._cuda
        number = int(match[1])
        if self._is_minor.get(name) or "minor" in name.lower():
            return COMPARISONS[sign](minor, number)
        if match[2]:
            return COMPARISONS[sign]((major, minor), (number, int(match[2])))
        if number < 30:
            return COMPARISONS[sign](major, number)
        if number < 300:
            return COMPARISONS[sign](major * 10 + minor, number)
        if number < 3000:
            return None
        return COMPARISONS[sign](major * 1000 + minor * 10, number)
