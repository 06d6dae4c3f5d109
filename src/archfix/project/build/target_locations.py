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
_READS_ANY_VARIABLE = re.compile(
    r"\$\{\w*\$\{|(?i:configure_file)\s*\(\s*(?!\s|\S*\.in\b|[^)]*COPYONLY)"
)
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


def takes_an_expression(project: Project, source: Source, read: Command) -> bool:
    """Whether only commands that need the built file get a LOCATION, and nothing else reads it.

    `$<TARGET_FILE>` also makes a command depend on the target, which could close a cycle.
    """
    variable, target, _ = read.texts
    # Its siblings do not see a folder's variable.
    files = links.descendants(project, source) if source.name == "CMakeLists.txt" else None
    variables = Variables(project, files) if files else Variables.around(project, source)
    word = re.compile(rf"\b{re.escape(variable)}\b")
    mentions = sum(len(word.findall(file.text)) for file in variables.holding(variable))
    uses = sum(_uses_in(reader, variable, target) for reader in variables.readers(variable))
    is_read_unseen = any(_READS_ANY_VARIABLE.search(file.text) for file in variables.files)
    is_plain = not (is_read_unseen or is_in_a_template(project, variable))
    return is_plain and 0 < uses == mentions - 1


def _uses_in(reader: Statement, variable: str, target: str) -> int:
    """In a step after the target's own link; else as a command's program, or its dependency."""
    texts, reference = [word.text for word in reader.words], f"${{{variable}}}"
    if reader.command not in ("add_custom_command", "add_custom_target"):
        return 0
    if texts[:3] == ["TARGET", target, "POST_BUILD"]:
        return sum(reference in text for text in takewhile("COMMENT".__ne__, texts))
    as_program = list(pairwise(texts)).count(("COMMAND", reference))
    later = texts[texts.index("DEPENDS") + 1 :] if as_program and "DEPENDS" in texts else []
    needed = takewhile(lambda text: not _KEYWORD.fullmatch(text), later)
    return as_program + list(needed).count(reference)
