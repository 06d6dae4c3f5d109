"""What a build does when it is given no options."""

import re
from collections.abc import Iterator

from archfix.builds.statements import Statement
from archfix.project.build.variables import Variables
from archfix.project.tree import Project
from archfix.text.branches import Arm, Truth

_SWITCH = re.compile(r"(?:ifdef )?(\w+)|ifeq *\(\$[({](\w+)[)}], *(?i:1|ON|yes|true)\)")
_OFF = re.compile(r"(?i)OFF|FALSE|NO|0")


def switches_left_off(project: Project, statement: Statement) -> Iterator[str]:
    """The variables that a statement waits for, and that no build file turns on by itself."""
    variables = Variables.around(project, statement.source)

    def turns_on(writer: Statement) -> bool:
        return not all(_OFF.fullmatch(word.text) for word in writer.words)

    def is_never_on(name: str) -> bool:
        writers = variables.writers(name)
        return bool(writers) and not any(map(turns_on, writers))

    for name in _switches_around(statement):
        turning = filter(turns_on, variables.writers(name))
        if all(any(map(is_never_on, _switches_around(writer))) for writer in turning):
            yield name


def waits_for_an_option(project: Project, statement: Statement) -> bool:
    """Whether one of those switches is the project's own, unlike `Torch_FOUND`."""
    variables = Variables.around(project, statement.source)
    return any(map(variables.writers, switches_left_off(project, statement)))


def _switches_around(statement: Statement) -> Iterator[str]:
    tests = (_SWITCH.fullmatch(arm.condition.strip()) for arm in statement.guard)
    return (test[1] or test[2] for test in tests if test)


def runs_by_default(project: Project, statement: Statement) -> bool:
    """Whether only Make's tests of variables that no file sets stand around it, and it passes."""
    variables = Variables.around(project, statement.source)

    def holds(arm: Arm) -> Truth:
        test = re.fullmatch(r"if(n?)def\s+(\w+)", arm.condition)
        return bool(test[1]) if test and not variables.writers(test[2]) else arm.holds

    return all(
        holds(arm) and all(holds(earlier) is False for earlier in arm.earlier)
        for arm in statement.guard
    )
