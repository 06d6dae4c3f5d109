"""Where CMake code asks for the file of a target that the project itself builds."""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

from archfix.builds.cmake import Command
from archfix.builds.statements import Statement
from archfix.project.build import links
from archfix.project.build.consumers import is_in_a_template
from archfix.project.build.variables import Variables
from archfix.project.tree import Project
from archfix.text.source import Source

ASKS_FOR_A_LOCATION = r"(?i:get_target_property)\s*\([^)]*\sLOCATION\s*\)"
# By a name that is computed, or in a template that archfix does not know for one.
_READS_ANY_VARIABLE = re.compile(r"\$\{\w*\$\{|(?i:configure_file)\s*\(\s*(?!\s|\S*\.in\b)")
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
    """Whether custom commands run the file in a variable, and nothing else can read it.

    A generator expression also makes them depend on the target, as they must if they run it.
    """
    variables = Variables.around(project, source)
    word = re.compile(rf"\b{re.escape(variable)}\b")
    mentions = sum(len(word.findall(file.text)) for file in variables.holding(variable))
    runs = [_times_run(reader, f"${{{variable}}}") for reader in variables.readers(variable)]
    is_read_unseen = any(_READS_ANY_VARIABLE.search(file.text) for file in variables.files)
    is_plain = not (is_read_unseen or is_in_a_template(project, variable))
    return is_plain and 0 < sum(runs) == mentions - 1


def _times_run(reader: Statement, reference: str) -> int:
    """As a command's program, or beside that among its dependencies."""
    texts = [word.text for word in reader.words]
    is_custom = reader.command in ("add_custom_command", "add_custom_target")
    as_program = list(pairwise(texts)).count(("COMMAND", reference)) if is_custom else 0
    later = texts[texts.index("DEPENDS") + 1 :] if as_program and "DEPENDS" in texts else []
    return as_program + list(takewhile(lambda text: not _KEYWORD.fullmatch(text), later)).count(
        reference
    )
