"""Recognises a loop that tests each architecture before it uses it."""

import re

from archfix.builds.statements import Statement, references
from archfix.project import Project
from archfix.project.build.variables import Variables
from archfix.text.source import Source

_ECHOES_ON_SUCCESS = re.compile(r"\$[({]shell\s.*(?:&&|\bthen)\s*echo\b", re.DOTALL)


def filter_on(project: Project, name: str, reader: Statement) -> tuple[bool, str]:
    """Whether the project tests a value before it uses it, and the bound it tests against."""
    statements = project.analysis(trials_in, reader.source)
    variable = rf"""["$({{]*\b{re.escape(name)}\b[)}}"]*"""
    probes = (statement for statement in statements if statement.mode == "probe")
    if any(re.search(rf"(?:sm|compute)_{variable}", probe.text) for probe in probes):
        return True, ""
    if reader.source.language == "make" and _is_tried_by_make(project, name, reader):
        return True, ""
    if reader.source.language in ("make", "shell") and _is_screened(statements, name, reader):
        return True, ""
    skips = [
        arm
        for s in statements
        if s.command == "continue" and s.scope == reader.scope
        for arm in s.arms[-1:]
    ]
    lowest = min(project.target.archs, default=(0,))[0]
    comparison = rf"{variable} (?:VERSION_)?(GREATER_EQUAL|LESS|GREATER|IN_LIST|in) (\S+)"
    for arm in (*reader.arms, *skips):
        if not (test := re.search(comparison, arm.condition)):
            continue
        operator, bound = test[1], test[2].strip('"${}()')
        if not bound[:1].isdecimal():
            return True, bound if operator in ("GREATER_EQUAL", "LESS") else ""
        keeps_higher = (operator == "LESS") == (arm in skips or "NOT" in arm.condition)
        if (
            bound.isdecimal()
            and keeps_higher
            and int(bound) + (5 if operator == "GREATER" else 0) >= lowest
        ):
            return True, ""
    names_some = re.compile(rf'{variable} (?:MATCHES|(?:STR)?EQUAL) "?[\^(\[]*\d')
    turned_away = [*skips, *(arm for arm in reader.arms if arm.condition.startswith("NOT "))]
    only_if = (arm for arm in turned_away if len(arm.siblings) == 1)
    return any(names_some.search(arm.condition) for arm in only_if), ""


def _is_tried_by_make(project: Project, name: str, reader: Statement) -> bool:
    """Whether a loop gives its entries to a `$(shell ... && echo)`, itself or through `call`."""
    if "foreach" not in reader.text or name not in reader.text:
        return False
    called = re.findall(r"\$[({]call\s+([\w-]+),", reader.text)
    variables = Variables.around(project, reader.source)
    texts = [reader.text, *(w.text for function in called for w in variables.writers(function))]
    return any(map(_ECHOES_ON_SUCCESS.search, texts))


def _is_screened(trials: list[Statement], name: str, reader: Statement) -> bool:
    """A command line's ways to pass over some turns of a loop."""
    if not any(loop in reader.source.text for loop in (f"for {name} in ", f"foreach {name}")):
        return False
    skips = [arm for trial in trials if trial.command == "continue" for arm in trial.arms[-1:]]
    only_if = [arm for arm in reader.arms if len(arm.siblings) == 1]
    tests = [
        arm.condition
        for arm in (*skips, *only_if)
        if not re.search(r" ==? | -n ", arm.condition) or arm in skips
    ]
    jumps = (trial for trial in trials if trial.command == "continue")
    tests += [reader.source[reader.source.line_span(jump.span.start)] for jump in jumps]
    tests += re.findall(r"\$[({]if\s+\$[({](?:shell|filter|findstring)[^\n]*", reader.text)
    return any(name in references(test) for test in tests)


def trials_in(project: Project, source: Source) -> list[Statement]:
    """The statements that try a flag out, or skip a turn of a loop."""
    pattern = re.compile(r"continue|execute_process|try_\w+|\w*check_\w+")
    return [
        statement
        for statement in project.statements(source)
        if pattern.fullmatch(statement.command)
    ]
