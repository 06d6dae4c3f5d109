"""A C variable that several files define without a value, which GCC merged before release 10."""

import re
from collections.abc import Iterator

from archfix.graphs import folders_above
from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.project.build.additions import adding_c_flag, entry_points
from archfix.project.build.owners import units_of
from archfix.text.faults import Fault
from archfix.text.source import Source


def fix_build_from_log(hit: Hit, project: Project) -> Iterator[Fault]:
    name = hit.fields["name"]
    files = (file for file in project.mentioning(name, "cpp") if _is_tentative(name, file, project))
    units = {unit for file in files for unit in units_of(project, file)}
    # C++ has no such definitions, so the flag does nothing there.
    if not units or not all(unit.endswith(".c") for unit in units):
        return
    above = {folder for unit in units for folder in folders_above(unit.rpartition("/")[0])}
    for build in entry_points(project):
        if build.folder in above and (edits := adding_c_flag(project, build, "-fcommon")):
            message = "C files define one variable several times, which needs -fcommon from GCC 10"
            yield Fault(build, 0, message, edits)


def _is_tentative(name: str, source: Source, project: Project) -> bool:
    code = project.code(source)
    for use in code.uses(name):
        statement = re.split("[;{]", code.before(use.start))[-1]
        ends = re.compile(r"\s*(?:\[[^;]*\]\s*)?[;,)]").match(code.text, use.end)
        if ends and not code.brace_depth(use.start) and not re.search("extern|static", statement):
            return True
    return False
