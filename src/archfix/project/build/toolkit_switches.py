"""Switches that a build sets by the toolkit's version, and the branches that they close."""

import re

from archfix.builds.statements import Statement, references
from archfix.builds.toolkit_guards import mentions_toolkit_version
from archfix.project.build.variables import Variables
from archfix.project.tree import Project
from archfix.text.branches import Arm, Truth, conditions_around

_VALUE = r"""\$[({]?(?P<name>\w+)[)}]?"""
_TESTS = {
    "cmake": (r"(?P<not>NOT )?(?:\$\{)?(?P<name>\w+)\}?",),
    "make": (
        r"(?:else )?if(?P<not>n)?def\s+(?P<name>\w+)",
        rf"(?:else )?if(?P<not>n)?eq\s*\({_VALUE}, *(?P<other>\w*)\)",
    ),
    "shell": (
        rf"""(?:el)?if \[+ "?{_VALUE}"? (?:==?|-eq|(?P<not>!=|-ne)) "?(?P<other>\w*)"? \]+;?""",
        rf"""(?:el)?if \[+ (?:-n|(?P<not>-z)) "?{_VALUE}"? \]+;?""",
    ),
}
_OFF_IN_CMAKE = re.compile(r"(?i)|0|OFF|NO|FALSE")


def is_for_another_toolkit(project: Project, statement: Statement) -> Truth:
    """`None` where that hangs on the test of the version being reached, as under `if(WITH_GPU)`."""
    for arm in statement.guard:
        for tested in (*arm.earlier, arm):
            holds, is_sure = project.analysis(_outcome, statement, tested)
            if holds is (tested is not arm):
                return is_sure or None
    return False


def _outcome(project: Project, statement: Statement, arm: Arm) -> tuple[Truth, bool]:
    """Whether an arm's test of such a switch passes, and whether every build sets it so."""
    source = statement.source
    tests = (re.fullmatch(test, arm.condition.strip()) for test in _TESTS.get(source.language, ()))
    if not (found := next(filter(None, tests), None)):
        return None, False
    test = found.groupdict()
    files = Variables.around(project, source).holding(test["name"])
    writers = [s for file in files for s in project.statements(file) if s.variable == test["name"]]
    by_version = [writer for writer in writers if _follows_the_version(project, writer)]
    if not by_version or len({writer.source for writer in writers}) > 1:
        return None, False
    earlier = [s for s in writers if s.source is not source or s.span.start < arm.header.start]

    def passes(writer: Statement | None) -> bool:
        value = " ".join(word.text for word in writer.words) if writer else ""
        if (other := test.get("other")) is not None:
            return (value == other) != bool(test["not"])
        is_on = not _OFF_IN_CMAKE.fullmatch(value) if source.language == "cmake" else bool(value)
        return is_on != bool(test["not"])

    if not (last := next((writer for writer in reversed(earlier) if writer.live), None)):
        # A switch that the version only turns off is turned on by a search, or by the user.
        is_own = earlier and all(passes(writer) != passes(None) for writer in earlier)
        return (passes(None), True) if is_own and "FOUND" not in test["name"] else (None, False)
    if not last.replaces or last.reads or (last.guard and last not in by_version):
        return None, False
    return passes(last), not (last.guard or last.scope)


def _follows_the_version(project: Project, writer: Statement) -> bool:
    tests = " ".join(conditions_around(arm for arm in writer.arms if arm.taken is not None))
    origins = Variables(project, [writer.source]).feeding(references(tests))
    return any(map(mentions_toolkit_version, (tests, *(origin.text for origin in origins))))
