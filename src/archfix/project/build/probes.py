"""Sources that a build compiles only to learn whether it can. Mending one changes the answer."""

import posixpath
import re
from fnmatch import fnmatchcase

from archfix.builds.programs import STOPS_THE_BUILD
from archfix.builds.statements import Statement
from archfix.project.tree import Project
from archfix.python.trials import UNIT_NAME, tried_units
from archfix.text.branches import conditions_around

_TRIALS = ("try_compile", "try_run")
_DISCARDS = ("-fsyntax-only", "-o /dev/null", "-o conftest")
_SIGNS = (*_TRIALS, *map(str.upper, _TRIALS), *_DISCARDS)
_ASKED_BY_A_SHELL = re.compile(r"\$[({]shell\s|^(?:el)?if\s")
_TESTED = r"(?m)^\s*if .*{0}|{0}.*&&\s*echo\b"
_LOOP = re.compile(
    r"(?s)\bfor (?P<entry>\w+) in \S*?(?P<glob>[\w-]+/\*\.\w+)\b(?P<body>.{0,1000}?)\bdone\b"
)


def is_only_probed(project: Project, path: str) -> bool:
    """Whether every build that names a file only tries it, and goes on if that fails."""
    name = posixpath.basename(path)
    if name in project.analysis(_tried_by_scripts):
        return all(build.language == "python" for build in project.build_files_mentioning(name))
    if name not in project.analysis(_named_beside_a_probe):
        return _is_tried_in_a_loop(project, path)
    named = re.compile(rf"(?<![\w+-]){re.escape(name)}\b")
    builds = project.build_files_mentioning(name)
    statements = (s for build in builds for s in project.statements(build))
    lines = [
        (statement, text)
        for statement in statements
        for text in (statement.text, *conditions_around(statement.arms))
        if named.search(text)
    ]
    return bool(lines) and all(
        _tries(statement, text) and not _is_required(project, statement, text)
        for statement, text in lines
    )


def _is_tried_in_a_loop(project: Project, path: str) -> bool:
    """As by `for probe in probes/*.c`, which writes a macro for each that compiles."""
    globs = project.analysis(_globs_of_trials)
    if not any(fnmatchcase(f"/{path}", f"*/{glob}") for glob in globs):
        return False
    return not project.build_files_mentioning(posixpath.basename(path))


def _globs_of_trials(project: Project) -> list[str]:
    return [
        loop["glob"]
        for script in project.mentioning("/*.", "shell")
        for loop in _LOOP.finditer(script.text)
        if re.search(_TESTED.format(rf"\$\W?{loop['entry']}\b"), loop["body"])
        and re.search(r"#define|echo\b.*[\s\"'=]-D", loop["body"])
    ]


def _tried_by_scripts(project: Project) -> set[str]:
    """The units that Python names once, in a test such as `if compiles("a.cu")`."""
    return {
        name
        for script in project.mentioning("nvcc", "python")
        for name in tried_units(script)
        if script.text.count(name) == 1
    }


def _named_beside_a_probe(project: Project) -> set[str]:
    """Found by pattern, so that no file is parsed for the other units."""
    builds = (b for sign in _SIGNS for b in project.mentioning(sign, "cmake", "make", "shell"))
    return {
        name
        for build in dict.fromkeys(builds)
        for command in re.findall(
            r"(?i:try_compile|try_run)\s*\([^)]*" if build.language == "cmake" else r"(?m)^.*$",
            build.text,
        )
        if any(sign in command for sign in _SIGNS)
        for name in UNIT_NAME.findall(command)
    }


def _tries(statement: Statement, text: str) -> bool:
    if statement.source.language == "cmake":
        # What a program prints is wanted for itself, as the list of the machine's GPUs is.
        is_used = "COPY_FILE" in text or "RUN_OUTPUT" in text
        return statement.command in _TRIALS and not is_used
    is_asked = text != statement.text or _ASKED_BY_A_SHELL.search(text)
    return bool(is_asked and any(sign in text for sign in _DISCARDS))


def _is_required(project: Project, probe: Statement, text: str) -> bool:
    """Whether some error hangs on the answer."""
    answers = [probe.variable or text]
    if probe.command in _TRIALS:
        answers = [word.text for word in probe.words[: 2 if probe.command == "try_run" else 1]]
    return any(
        any(answer in condition for answer in answers)
        for statement in project.statements(probe.source)
        if STOPS_THE_BUILD.search(statement.text)
        for condition in conditions_around(statement.arms)
    )
