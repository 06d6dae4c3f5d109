"""`cmake_policy(SET ... OLD)` for a policy whose old behaviour CMake 4 no longer has."""

import re
from collections.abc import Iterator

from archfix.project import Project
from archfix.text.faults import Fault
from archfix.text.source import Source

_LAST_REMOVED = 65


def check(source: Source, project: Project) -> Iterator[Fault]:
    if "OLD" not in source.text:
        return
    looped = {
        f"${{{statement.variable}}}": " ".join(word.text for word in statement.words)
        for statement in project.statements(source)
        if statement.mode == "loop"
    }
    for command in project.cmake(source).live("cmake_policy"):
        if len(command.texts) == 3 and command.texts[::2] == ["SET", "OLD"]:
            policies = re.findall(r"CMP(\d{4})", looped.get(command.texts[1], command.texts[1]))
            if removed := [f"CMP{number}" for number in policies if int(number) <= _LAST_REMOVED]:
                edit = source.replace(command.arguments[2].item.inner, "NEW")
                message = f"CMake 4 has only the NEW behaviour of {', '.join(removed)}"
                unsafe = len(removed) < len(policies)
                yield Fault(source, command.span.start, message, [edit], unsafe)
