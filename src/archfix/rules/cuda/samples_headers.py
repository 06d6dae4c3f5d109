"""A project that takes a header from the toolkit's samples, or from the old SDK."""

import posixpath
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from archfix.project import Project, includes
from archfix.project.build.owners import build_files_of, units_of
from archfix.project.sample_helpers import (
    STAND_IN,
    missing_includes,
    stand_in_text,
    uncovered_names,
)
from archfix.project.shared_headers import shared_header
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

if TYPE_CHECKING:
    from archfix.logs.hits import Hit

_HELPER = re.compile(r"helper_(?:cuda|functions|math|timer|string|image|gl)\w*\.h")
_SAMPLES_FOLDER = re.compile(r"""common/inc/?["']?$""")


def check(source: Source, project: Project) -> Iterator[Fault]:
    words = (word for statement in project.flag_statements(source) for word in statement.words)
    path = next((word for word in words if _SAMPLES_FOLDER.search(word.text)), None)
    if path and (header := project.analysis(_missing_headers).get(source)):
        message = (
            f"the toolkit no longer holds the samples' {header}: clone "
            "github.com/NVIDIA/cuda-samples, and point this path at its Common folder; for the "
            "usual checks and timers, `archfix build --unsafe-fixes` has a stand-in"
        )
        yield Fault(source, path.start, message)


def fix_build_from_log(hit: "Hit", project: Project) -> Iterator[Fault]:
    """Only a compiler can show that no folder outside the tree supplies the header."""
    missing = missing_includes(project)
    if not any(include.header.endswith(hit.fields["header"]) for _, include in missing):
        return
    users = list(dict.fromkeys(source for source, _ in missing))
    is_c = any(unit.endswith(".c") for user in users for unit in units_of(project, user))
    if is_c or any(uncovered_names(project, users)):
        return
    supplied = set()
    for source, include in missing:
        path, relative = shared_header(source, users, STAND_IN)
        start, end = include.header_span
        edit = source.replace(Span(start - 1, end + 1), f'"{relative}"')
        if (source, include.directive.arms) in supplied:
            edit = source.delete_lines(include.directive.span, comment="//")
        supplied.add((source, include.directive.arms))
        new_files = {} if path in project.files.languages else {path: stand_in_text()}
        name = posixpath.basename(include.header)
        message = f"{name} is the samples'; {STAND_IN} supplies its checks and timers"
        yield Fault(source, start, message, [edit], new_files=new_files)


def _missing_headers(project: Project) -> dict[Source, str]:
    """By the build file that compiles their includer."""
    return {
        build: include.header
        for source in project.mentioning("helper_", "cpp")
        for include in project.code(source).includes
        if _HELPER.fullmatch(include.header)
        and not includes.resolve(project, include.header, source.folder)
        for unit in units_of(project, source)
        for build in build_files_of(project, unit)
    }
