"""A build that looks for nvcc, or for CUDA's headers, where the log shows them not to be."""

import re
from collections.abc import Iterator

from archfix.builds.statements import Statement, references
from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.project.build.absent_paths import absent_toolkits, spellings_of
from archfix.project.build.additions import adding_search_folder, outermost_builds, recipes_of
from archfix.project.build.pins import USUAL_TOOLKIT, has_usual_toolkit
from archfix.project.build.variables import Variables
from archfix.text.faults import Fault
from archfix.text.source import Source

_CUDA_HOME = {"make": "$(CUDA_HOME)", "cmake": "$ENV{CUDA_HOME}"}
_SEARCHED = re.compile(r"\$[({](\w+)[)}]/+include\b")
_SETS_CUDA_HOME = re.compile(r"\bCUDA_HOME[ \t]*(:*=)")
_NVCC = re.compile(r"(?<![\w.:/-])(/[\w./-]*?)/+bin/+nvcc\b")


def fix_build_from_log(hit: Hit, project: Project) -> Iterator[Fault]:
    header, absent = hit.fields.get("header", ""), _NVCC.search(hit.evidence)
    for build in outermost_builds(project) if header.startswith("cu") else ():
        dead = list(absent_toolkits(project, build, "include"))
        for root in dead:
            yield from _retargeted(project, root)
        if header.startswith("cuda"):
            yield from _searching(project, build, {root.variable for root in dead})
    if not absent or absent[1] in (USUAL_TOOLKIT, "/usr"):
        return
    if has_usual_toolkit(project.target):
        for build, span in spellings_of(project, absent[1], then="/|"):
            message = f"{absent[1]} holds no nvcc, and {USUAL_TOOLKIT} does"
            yield Fault(build, span.start, message, [build.replace(span, USUAL_TOOLKIT)])
        return
    for build in project.mentioning(absent[1], "make"):
        for root in absent_toolkits(project, build, "bin"):
            if root.words[0].text.rstrip("/") == absent[1]:
                yield from _retargeted(project, root)


def _home(project: Project, build: Source) -> str:
    """Any other path would be this machine's alone."""
    usual = has_usual_toolkit(project.target)
    return USUAL_TOOLKIT if usual else _CUDA_HOME.get(build.language, "")


def _searching(project: Project, build: Source, retargeted: set[str]) -> Iterator[Fault]:
    """A recipe that searches a root's `include` needs only that root to be right."""
    home, variables = _home(project, build), Variables.around(project, build)

    def is_told(recipe: Statement) -> bool:
        texts = (s.text for s in (recipe, *variables.feeding(references(recipe.text))))
        names = {name for text in texts for name in _SEARCHED.findall(text)}
        values = (word.text for name in names for s in variables.writers(name) for word in s.words)
        return bool(names & retargeted) or home in values

    told = list(filter(is_told, recipes_of(project, build))) if build.language == "make" else []
    edits = [
        edit
        for edit in adding_search_folder(project, build, "-I", f"{home}/include")
        if not any(r.source.path == edit.path and r.span.holds(edit.start) for r in told)
    ]
    if first := min(edits, default=None):
        message = "the host compiler is not told of CUDA's headers"
        yield Fault(project.files[first.path], first.start, message, edits)


def _retargeted(project: Project, root: Statement) -> Iterator[Fault]:
    build, (word,) = root.source, root.words
    home = _home(project, build)
    message = f"{word.text} is not this machine's toolkit; the build gets {home}"
    if home == USUAL_TOOLKIT or not Variables.around(project, build).writers("CUDA_HOME"):
        yield Fault(build, word.start, message, [build.replace(word.span, home)])
    elif sign := _SETS_CUDA_HOME.search(build.text, root.span.start, word.start):
        # With `?=` the environment's value counts.
        yield Fault(build, word.start, message, [build.replace(sign.span(1), "?=")])
