"""Where the include for a replaced name goes, when it may belong in another file."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from archfix.cpp.code import Code, Include
from archfix.cpp.includes import CCCL_FOLDERS, add_include
from archfix.graphs import walk
from archfix.project.tree import Project
from archfix.text.branches import Arm, conditions_around, has_own_choice
from archfix.text.source import Edit

_CUDA_SWITCH = re.compile(r"(?:WITH|USE|HAVE|HAS|ENABLE|NO)_(?:CUDA|GPU)\b|CPU_ONLY|__CUDACC__")


class _Reading(NamedTuple):
    path: str
    only_for_gpu: bool


def include_for(project: Project, code: Code, header: str, needed_at: int) -> list[Edit]:
    """Where only a GPU build gives a file CUB, the new header goes beside that include.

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
    """The includes of CUB that a file comes to. Empty unless only a CUDA build gets any of CCCL."""
    graph, found = project.include_graph, []

    def following(reading: _Reading) -> Iterator[_Reading]:
        for include in project.includes(reading.path):
            only_for_gpu = reading.only_for_gpu or _is_for_cuda_builds(include.directive.arms)
            paths = graph.resolve(include.header, reading.path.rpartition("/")[0])
            yield from (_Reading(path, only_for_gpu) for path in paths)

    for path, only_for_gpu in walk([_Reading(start, False)], following):
        for include in project.includes(path):
            if include.header.startswith(CCCL_FOLDERS) and not graph.resolve(include.header, ""):
                if not (only_for_gpu or _is_for_cuda_builds(include.directive.arms)):
                    return []
                found += [(path, include)] if include.header.startswith("cub/") else []
    codes = ((project.code(project.files[path]), include) for path, include in found)
    return [] if any(code.brace_depth(i.directive.span.start) for code, i in codes) else found


def _is_for_cuda_builds(arms: tuple[Arm, ...]) -> bool:
    return any(map(_CUDA_SWITCH.search, conditions_around(a for a in arms if a.is_own_choice)))
