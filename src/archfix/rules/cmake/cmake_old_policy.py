"""`cmake_policy(SET ... OLD)` for a policy whose old behaviour CMake 4 no longer has."""

import re
from collections.abc import Iterator
from dataclasses import replace

from archfix.builds.statements import Statement
from archfix.project import Project
from archfix.project.build import policies
from archfix.project.build.variables import Variables
from archfix.text.faults import Fault
from archfix.text.source import Source

_LAST_REMOVED = 65
_ASKS_ABOUT_CMAKE = re.compile(r"\bPOLICY\b|CMAKE_(?:MAJOR_|MINOR_)?VERSION")


def check(source: Source, project: Project) -> Iterator[Fault]:
    if "OLD" not in source.text:
        return
    for command in project.cmake(source).live("cmake_policy"):
        if len(command.texts) == 3 and command.texts[::2] == ["SET", "OLD"]:
            named = Variables(project, [source]).expanded(command.texts[1])
            numbers = [int(number) for number in re.findall(r"CMP(\d{4})", named)]
            if removed := [number for number in numbers if number <= _LAST_REMOVED]:
                edit = source.replace(command.arguments[2].item.inner, "NEW")
                names = ", ".join(f"CMP{number:04}" for number in removed)
                message = f"CMake 4 has only the NEW behaviour of {names}"
                fault = Fault(source, command.span.start, message, [edit], removed != numbers)
                cured = policies.turned_new(project, fault, removed)
                # A cure would also reach the builds in which the policy was never OLD.
                statements = project.statements(source)
                is_chosen = any(s.span == command.span and _is_chosen(s) for s in statements)
                yield replace(cured, unsafe=cured.unsafe or (is_chosen and len(cured.edits) > 1))


def _is_chosen(statement: Statement) -> bool:
    """Whether anything but CMake's own version decides if a statement runs."""
    tests = (test.condition for arm in statement.guard for test in (*arm.earlier, arm))
    terms = (term for test in tests for term in re.split(r"\b(?:AND|OR)\b", test))
    return not all(map(_ASKS_ABOUT_CMAKE.search, terms))
