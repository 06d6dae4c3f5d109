"""A build that looks for nvcc, or for CUDA's headers, where the log shows them not to be."""

import re
from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.project.build.absent_paths import absent_toolkits, spellings_of
from archfix.project.build.additions import adding_search_folder, outermost_builds
from archfix.project.build.pins import USUAL_TOOLKIT, has_usual_toolkit
from archfix.text.faults import Fault
from archfix.text.source import Source

_CUDA_HOME = {"make": "$(CUDA_HOME)", "cmake": "$ENV{CUDA_HOME}"}
_NVCC = re.compile(r"(?<![\w.:/-])(/[\w./-]*?)/+bin/+nvcc\b")


def fix_build_from_log(hit: Hit, project: Project) -> Iterator[Fault]:
    is_usual, absent = has_usual_toolkit(project.target), _NVCC.search(hit.evidence)
    if hit.fields.get("header", "").startswith("cu"):
        faults = list(_dead_roots(project, "include"))
        yield from faults or (_searching(project) if "cuda" in hit.fields["header"] else ())
    if not absent or absent[1] in (USUAL_TOOLKIT, "/usr"):
        return
    if not is_usual:
        yield from _dead_roots(project, "bin", absent[1])
        return
    for build, span in spellings_of(project, absent[1], then="/|"):
        message = f"{absent[1]} holds no nvcc, and {USUAL_TOOLKIT} does"
        yield Fault(build, span.start, message, [build.replace(span, USUAL_TOOLKIT)])


def _home(project: Project, build: Source) -> str | None:
    """Any other path would be this machine's alone."""
    return USUAL_TOOLKIT if has_usual_toolkit(project.target) else _CUDA_HOME.get(build.language)


def _searching(project: Project) -> Iterator[Fault]:
    for build in outermost_builds(project):
        if edits := adding_search_folder(project, build, "-I", f"{_home(project, build)}/include"):
            first = min(edits)
            message = "the host compiler is not told of CUDA's headers"
            yield Fault(project.files[first.path], first.start, message, edits)


def _dead_roots(project: Project, part: str, path: str = "") -> Iterator[Fault]:
    for statement in absent_toolkits(project, part):
        build, (word,) = statement.source, statement.words
        if path and word.text.rstrip("/") != path:
            continue
        home = _home(project, build) or ""
        edit = build.replace(word.span, home)
        if statement.variable in home:
            # The environment's value then counts.
            edit = build.replace((statement.span.start, word.start), f"{statement.variable} ?= ")
        if statement.mode != "default" or statement.variable not in home:
            message = f"{word.text} is not this machine's toolkit; the build gets {home}"
            yield Fault(build, word.start, message, [edit])
