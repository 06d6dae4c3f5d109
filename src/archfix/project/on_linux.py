"""A fix for Windows is worked out without the branches for Linux, whose build reads it too."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import wraps

from archfix.project.build.systems import runs
from archfix.project.tree import Project
from archfix.text.branches import reachable
from archfix.text.faults import Fault
from archfix.text.source import Source

_Check = Callable[[Source, Project], Iterable[Fault]]
_CheckAll = Callable[[Iterable[Source], Project], Iterable[Fault]]


def on_linux(project: Project) -> Project:
    """The same files, as the build for Linux reads them."""
    return project.analysis(_on_linux)


def _on_linux(project: Project) -> Project:
    # A file keeps what was read from it for one target, so these are loaded again.
    target = replace(project.target, os="linux")
    linux = Project(project.files.unparsed(), target, project.cmake_caches)
    linux.include_graph = project.include_graph
    return linux


def checked_on_linux(check: _Check) -> _Check:
    """For a rule whose edits GCC sees: they are safe only if it finds them right there too."""

    @wraps(check)
    def checking(source: Source, project: Project) -> Iterator[Fault]:
        faults = list(check(source, project))
        return _agreed(project, faults, lambda linux: check(linux.files[source.path], linux))

    return checking


def all_checked_on_linux(check_all: _CheckAll) -> _CheckAll:
    @wraps(check_all)
    def checking(sources: Iterable[Source], project: Project) -> Iterator[Fault]:
        paths = [source.path for source in sources]

        def run(tree: Project) -> list[Fault]:
            return list(check_all((tree.files[path] for path in paths), tree))

        return _agreed(project, run(project), run)

    return checking


def _agreed(
    project: Project, faults: list[Fault], again: Callable[[Project], Iterable[Fault]]
) -> Iterator[Fault]:
    if not any(map(_is_safe, faults)):
        yield from faults
        return
    linux = on_linux(project)
    agreed = {_identity(fault) for fault in again(linux) if _is_safe(fault)}
    for fault in faults:
        if _is_safe(fault) and _identity(fault) not in agreed and _is_read(linux, fault):
            message = f"{fault.message}, but the build for Linux may need it as it is"
            fault = replace(fault, message=message, unsafe=True)
        yield fault
    linux.files.forget_some()


def _is_safe(fault: Fault) -> bool:
    return bool(fault.edits) and not fault.unsafe


def _identity(fault: Fault) -> tuple[str, int, str]:
    return fault.source.path, fault.offset, fault.message


def _is_read(linux: Project, fault: Fault) -> bool:
    source = linux.files[fault.source.path]
    if source.language == "cpp":
        return reachable(linux.code(source).arms_at(fault.offset))
    around = (s for s in linux.statements(source) if s.span.holds(fault.offset))
    return any(runs(linux, statement) is not False for statement in around)
