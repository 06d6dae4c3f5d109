"""A search path into the toolkit's samples, in a project that takes a header from there."""

import re
from collections.abc import Iterator

from archfix.project import Project, includes
from archfix.project.build.owners import build_files_of, units_of
from archfix.text.faults import Fault
from archfix.text.source import Source

_HELPER = re.compile(r"helper_(?:cuda|functions|math|timer|string|image|gl)\w*\.h")
_SAMPLES_FOLDER = re.compile(r"""common/inc/?["']?$""")


def check(source: Source, project: Project) -> Iterator[Fault]:
    words = (word for statement in project.flag_statements(source) for word in statement.words)
    path = next((word for word in words if _SAMPLES_FOLDER.search(word.text)), None)
    if path and (header := project.analysis(_missing_headers).get(source)):
        message = (
            f"the toolkit no longer holds the samples' {header}: clone "
            "github.com/NVIDIA/cuda-samples, and point this path at its Common folder"
        )
        yield Fault(source, path.start, message)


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
