"""Reading the `LOCATION` of a target that the project builds."""

import re
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.build import links
from archfix.text.faults import Fault
from archfix.text.source import Source


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not re.search(r"(?i:get_target_property)\s*\([^)]*\sLOCATION\s*\)", source.text):
        return
    built = {
        statement.words[0].text
        for member in project.analysis(links.family, source)
        for statement in project.flag_statements(member)
        if re.fullmatch(r"(?:cuda_)?add_(?:library|executable)", statement.command)
        if statement.words and "IMPORTED" not in statement.text
    }
    for command in project.cmake(source).live("get_target_property"):
        if command.texts[2:] == ["LOCATION"] and command.texts[1] in built:
            variable, target, _ = command.texts
            replacement = f"{command.cased('set')}({variable} $<TARGET_FILE:{target}>)"
            edit = source.replace(command.span, replacement)
            message = f"the LOCATION of {target} can no longer be read"
            yield Fault(source, command.span.start, message, [edit])
