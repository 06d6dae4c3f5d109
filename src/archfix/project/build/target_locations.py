"""Where CMake code asks for the file of a target that the project itself builds."""

import re
from collections.abc import Iterator

from archfix.builds.cmake import Command
from archfix.builds.statements import Statement
from archfix.project.build import links
from archfix.project.build.consumers import is_in_a_template
from archfix.project.build.variables import Variables
from archfix.project.tree import Project
from archfix.text.source import Source

ASKS_FOR_A_LOCATION = r"(?i:get_target_property)\s*\([^)]*\sLOCATION\s*\)"
_KEYWORD = re.compile(r"[A-Z_]{4,}")


def location_reads(project: Project, source: Source) -> Iterator[Command]:
    if not re.search(ASKS_FOR_A_LOCATION, source.text):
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
            yield command


def is_only_run(project: Project, source: Source, variable: str) -> bool:
    """Whether a variable goes only where a generator expression gives the same path."""
    variables = Variables.around(project, source)
    readers = variables.readers(variable)
    word = re.compile(rf"\b{re.escape(variable)}\b")
    mentions = sum(len(word.findall(file.text)) for file in variables.holding(variable))
    expansions = sum(reader.text.count(f"${{{variable}}}") for reader in readers)
    is_plain = mentions == expansions + 1 and not is_in_a_template(project, variable)
    return is_plain and all(_takes_expressions(reader, variable) for reader in readers)


def _takes_expressions(reader: Statement, variable: str) -> bool:
    if reader.command not in ("add_custom_command", "add_custom_target"):
        return False
    section = ""
    for word in reader.words:
        if _KEYWORD.fullmatch(word.text):
            section = word.text
        elif f"${{{variable}}}" in word.text and section not in ("COMMAND", "ARGS", "DEPENDS"):
            return False
    return True
