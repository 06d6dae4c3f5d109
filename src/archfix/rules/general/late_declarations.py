"""A function that a template calls before its declaration, as older compilers allowed."""

from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.project.build.additions import adding_cxx_flag, outermost_builds
from archfix.text.faults import Fault


def fix_build_from_log(_hit: Hit, project: Project) -> Iterator[Fault]:
    for build in outermost_builds(project):
        if edits := adding_cxx_flag(project, build, "-fpermissive"):
            yield Fault(build, 0, "a template calls a function that is declared after it", edits)
