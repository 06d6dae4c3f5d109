"""Where the include for a replaced name goes, when it may belong in another file."""

from collections.abc import Iterator
from typing import NamedTuple

from archfix.cpp.code import Code, Include
from archfix.cpp.includes import CCCL_FOLDERS, add_include, chooses_a_gpu
from archfix.graphs import walk
from archfix.project.tree import Project
from archfix.text.branches import has_own_choice
from archfix.text.source import Edit


class _Reading(NamedTuple):
    path: str
    only_for_gpu: bool


def include_for(project: Project, code: Code, header: str, needed_at: int) -> list[Edit]:
    """Where only a GPU build gives a file Thrust and CUB, the new header goes beside theirs.

    The CPU build may never look at the name, as when a macro drops its arguments.
    """
    is_unguarded = header.startswith(CCCL_FOLDERS) and not has_own_choice(code.arms_at(needed_at))
    suppliers = project.analysis(_guarded_suppliers, code.source.path) if is_unguarded else []
    if not suppliers:
        return add_include(code, header, needed_at) if header else []
    by_arms = {(path, include.directive.arms): include for path, include in suppliers}
    return [
        edit
        for (path, _), include in by_arms.items()
        for edit in _after(project, path, include, header)
    ]


def _after(project: Project, path: str, supplier: Include, header: str) -> Iterator[Edit]:
    source, (start, end) = project.files[path], supplier.directive.span
    beside = (i for i in project.includes(path) if i.directive.arms == supplier.directive.arms)
    if not any(include.header == header for include in beside):
        yield source.insert_line_after(end, f"{source.indent_at(start)}#include <{header}>")


def _guarded_suppliers(project: Project, start: str) -> list[tuple[str, Include]]:
    """The includes of CCCL that a file comes to. Empty unless each is for a GPU build alone."""
    graph, found = project.include_graph, []

    def following(reading: _Reading) -> Iterator[_Reading]:
        for include in project.includes(reading.path):
            only_for_gpu = reading.only_for_gpu or chooses_a_gpu(include.directive.arms)
            paths = graph.resolve(include.header, reading.path.rpartition("/")[0])
            yield from (_Reading(path, only_for_gpu) for path in paths)

    for path, only_for_gpu in walk([_Reading(start, False)], following):
        for include in project.includes(path):
            if include.header.startswith(CCCL_FOLDERS) and not graph.resolve(include.header, ""):
                if not (only_for_gpu or chooses_a_gpu(include.directive.arms)):
                    return []
                found.append((path, include))
    return found
