"""A kernel template that one unit launches and another defines, which CUDA 13 does not link."""

import re
from collections.abc import Iterable, Iterator

from archfix.cpp.code import Code
from archfix.project import Project, includes
from archfix.project.build.model import Build
from archfix.project.build.owners import units_of
from archfix.text.faults import Fault
from archfix.text.source import Source

_OPTIONS = "-static-global-template-stub=false -device-entity-has-hidden-visibility=false"
_LINKS_THEM = re.compile(
    r"(?im)^[^#\n]*(?:-rdc[= ;]true|relocatable-device-code[= ;]true|(?<![\w-])-(?:dc|-device-c)\b"
    r"|SEPARABLE_COMPILATION\W+(?:ON|TRUE|1)|static-global-template-stub)"
)
_TEMPLATE = r"template\s*<[^;{}]{1,400}>\s*(?:\w+\s+){0,3}__global__\b"
_MAY_ONLY_DECLARE = re.compile(_TEMPLATE + r"[^;{}]{1,2000}\)\s*;")


def check_all(sources: Iterable[Source], project: Project) -> Iterator[Fault]:
    for source in (source for source in sources if _MAY_ONLY_DECLARE.search(source.text)):
        names = {name for name, has_body in _templates(project.code(source)) if not has_body}
        for unit in units_of(project, source) if names else ():
            for name in sorted(names):
                yield from _launch_without_body(project, project.files[unit], name)


def _templates(code: Code) -> Iterator[tuple[str, bool]]:
    """Each kernel template's name, and whether its body follows."""
    for match in code.find(_TEMPLATE + r"([^;{}]*)([;{])"):
        if name := re.search(r"\b(?!__)(\w+)\s*(?:<[^()]*>\s*)?\(", match[1]):
            yield name[1], match[2] == "{"


def _launch_without_body(project: Project, unit: Source, name: str) -> Iterator[Fault]:
    launches = project.code(unit).find(rf"\b{name}\s*(?:<[^;<]*>\s*)?<<\s*<")
    launch = next(launches, None)
    seen = includes.code_mentioning(project, unit, name)
    if not launch or any((name, True) in _templates(code) for code in seen):
        return
    mentions = project.mentioning(name, "cpp")
    definers = [other for other in mentions if (name, True) in _templates(project.code(other))]
    if not definers:
        return
    # Both sides of the link need the options.
    sides = [Build(project, source) for source in (unit, *definers)]
    builds = [build for side in sides for build in side.files]
    if any(_LINKS_THEM.search(build.text) for build in builds or project.build_files()):
        return
    message = f"{unit.name} launches the kernel template {name}, which another file defines"
    edits = dict.fromkeys(added for side in sides for added in side.add_flag("nvcc", _OPTIONS))
    for build, edit in edits:
        yield Fault(build, edit.start, message, [edit])
    if not edits:
        yield Fault(unit, launch.start(), f"{message}: add {_OPTIONS} to nvcc's flags")
