"""A global address in a 32-bit register. What was meant instead takes a judgement."""

import re
from collections.abc import Iterator

from archfix.project import Project
from archfix.text.branches import conditions_around
from archfix.text.faults import Fault
from archfix.text.source import Source

_ACCESS = re.compile(
    r"""\b(?:prefetch|ld|st)\.global[^;"\[]{0,200}\[%(\d{1,2})[^;"]{0,200};(?:\\[nt])*"\s*"""
    r"(:[^;]{1,1000});"
)
_CONSTRAINT = re.compile(r"""([\w"=+]+)\s*\((?:[^()]|\([^()]*\))*\)""")
_POINTER_SIZE = re.compile(r"(?i)32|64|i386|pointer|ptr")


def check(source: Source, project: Project) -> Iterator[Fault]:
    for access in _ACCESS.finditer(source.text):
        operand = int(access[1])
        if _CONSTRAINT.findall(access[2])[operand : operand + 1] != ['"r"']:
            continue
        code, start = project.code(source), access.start()
        for_32_bits = any(map(_POINTER_SIZE.search, conditions_around(code.arms_at(start))))
        if code.text[access.start(2)] == ":" and not for_32_bits:
            message = f'%{operand} is a 32-bit address: pass a pointer, with "l" in place of "r"'
            yield Fault(source, start, message)
