"""A kernel template that one unit launches and another defines, which CUDA 13 does not link."""

import re
from collections.abc import Iterable, Iterator

from archfix.cpp.declarations import Declaration
from archfix.cpp.tokens import shape_of
from archfix.project import Project
from archfix.project.build.model import Build
from archfix.project.symbols import sight
from archfix.text.faults import Fault
from archfix.text.source import Source

_OPTIONS = "-static-global-template-stub=false -device-entity-has-hidden-visibility=false"
_MAY_ONLY_DECLARE = re.compile(
    r"template\s*<[^;{}]{1,400}>\s*(?:\w+\s+){0,3}__global__\b[^;{}]{1,2000}\)\s*;"
)


def check_all(sources: Iterable[Source], project: Project) -> Iterator[Fault]:
    for source in (source for source in sources if _MAY_ONLY_DECLARE.search(source.text)):
        scopes = project.scopes(source)
        marked = (scopes.statement_at(use.start) for use in scopes.code.uses("__global__"))
        declared = (entry for statement in marked for entry in scopes.declared(statement))
        names = {e.name for e in declared if _is_kernel_template(e) and not e.statement.body}
        for unit in Build(project, source).units if names else ():
            for name in sorted(names):
                yield from _launch_without_body(project, project.files[unit], name)


def _is_kernel_template(entry: Declaration) -> bool:
    return "__global__" in entry.qualifiers and "template <> " in shape_of(entry.statement.tokens)


def _has_body(declared: Iterable[Declaration]) -> bool:
    return any(_is_kernel_template(entry) and entry.statement.body for entry in declared)


def _launch_without_body(project: Project, unit: Source, name: str) -> Iterator[Fault]:
    launches = project.code(unit).find(rf"\b{name}\s*(?:<[^;<]*>\s*)?<<\s*<")
    launch = next(launches, None)
    if not launch or _has_body(next(sight.in_sight(project, unit.path, name))):
        return
    mentions = project.mentioning(name, "cpp")
    definers = [s for s in mentions if _has_body(sight.declared_in(project, s.path, name))]
    if not definers:
        return
    # Both sides of the link need the options.
    sides = [Build(project, source) for source in (unit, *definers)]
    if any(side.links_device_code for side in sides):
        return
    message = f"{unit.name} launches the kernel template {name}, which another file defines"
    edits = dict.fromkeys(added for side in sides for added in side.add_flag("nvcc", _OPTIONS))
    for build, edit in edits:
        yield Fault(build, edit.start, message, [edit])
    if not edits:
        yield Fault(unit, launch.start(), f"{message}: add {_OPTIONS} to nvcc's flags")
