"""Reads each unit in the compiler's order, up to the first use of a name that no header brought."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from archfix.graphs import closure, walk
from archfix.project import includes
from archfix.project.build.reach import reached
from archfix.project.tree import Project
from archfix.text.branches import has_own_choice
from archfix.text.source import MAX_NESTING, Span

UseIn = Callable[[str, bool], Span | None]
"""A file's first use of the names. The flag says whether one in a macro counts."""


class _Reading(NamedTuple):
    has_names: bool
    """Whether they may be there after the file, once the needs are met."""
    needs: tuple[tuple[str, Span], ...] = ()


def may_arrive_in(project: Project, path: str, lacking: re.Pattern[str]) -> bool:
    """Whether a file sees a header that is neither the project's nor among the `lacking`."""
    return _sees_outer_header(project, path, lacking, False)


def first_needs(
    project: Project, users: Iterable[str], lacking: re.Pattern[str], use_in: UseIn
) -> dict[str, Span]:
    """The files in which an include serves every unit above these users, each with its use."""
    readings: dict[tuple[str, bool], _Reading] = {}

    def read(path: str, with_macros: bool, depth: int) -> _Reading:
        if (path, with_macros) not in readings:
            # Headers may include each other.
            readings[path, with_macros] = _Reading(depth > MAX_NESTING)
            if depth <= MAX_NESTING:
                readings[path, with_macros] = read_anew(path, with_macros, depth)
        return readings[path, with_macros]

    def read_anew(path: str, with_macros: bool, depth: int) -> _Reading:
        use, needs = use_in(path, with_macros), list[tuple[str, Span]]()
        for include in includes.live_in(project, path):
            if use and use.start < include.header_span.start:
                break
            paths = includes.resolve(project, include.header, path.rpartition("/")[0])
            if not paths and not lacking.fullmatch(include.header):
                return _Reading(True, tuple(needs))
            for inner in (read(other, with_macros, depth + 1) for other in paths):
                needs += inner.needs
                # What a header under an `#ifdef` gains, the other builds still lack.
                if inner.has_names and not (inner.needs and has_own_choice(include.directive.arms)):
                    return _Reading(True, tuple(needs))
        return _Reading(bool(use), (*needs, (path, use)) if use else tuple(needs))

    def unserving(path: str) -> Iterator[str]:
        includers = project.include_graph.includers(path)
        return (p for p in includers if path in project.analysis(_read_without, p, lacking))

    found: dict[str, Span] = {}
    for unit in closure(users, unserving):
        if _is_compiled_alone(project, unit) and _once_had_them(project, unit, lacking):
            # A macro needs the names only where it is used, which may be after any include.
            with_macros = not project.analysis(may_arrive_in, unit, lacking)
            if (needs := read(unit, with_macros, 0).needs) and reached(project, unit):
                found.update(needs)
    return found


def _read_without(project: Project, path: str, lacking: re.Pattern[str]) -> set[str]:
    """The headers that a file includes before the names may have arrived. This prunes the walk."""
    found: set[str] = set()
    for include in includes.live_in(project, path):
        paths = includes.resolve(project, include.header, path.rpartition("/")[0])
        found.update(paths)
        is_foreign = not paths and not lacking.fullmatch(include.header)
        if is_foreign or any(project.analysis(may_arrive_in, other, lacking) for other in paths):
            break
    return found


def _once_had_them(project: Project, unit: str, lacking: re.Pattern[str]) -> bool:
    """With no header of the system's, it is text for some other reader, such as cffi's."""
    return unit.endswith(".cu") or _sees_outer_header(project, unit, lacking, True)


def _sees_outer_header(project: Project, path: str, lacking: re.Pattern[str], among: bool) -> bool:
    """One from outside the tree. Many units share a header, which is walked once."""
    return _names_outer_header(project, path, lacking, among) or any(
        project.analysis(_leads_to_outer_header, other, lacking, among)
        for other in includes.included_live(project, path)
    )


def _leads_to_outer_header(
    project: Project, path: str, lacking: re.Pattern[str], among: bool
) -> bool:
    paths = walk([path], partial(includes.included_live, project))
    return any(_names_outer_header(project, other, lacking, among) for other in paths)


def _names_outer_header(project: Project, path: str, lacking: re.Pattern[str], among: bool) -> bool:
    headers = (i.header for i in includes.live_in(project, path))
    fitting = (header for header in headers if bool(lacking.fullmatch(header)) == among)
    return any(not includes.resolve(project, h, path.rpartition("/")[0]) for h in fitting)


def _is_compiled_alone(project: Project, path: str) -> bool:
    """A .cu file that another file includes is a header in all but name."""
    is_root = includes.is_unit(path) and not includes.is_included(project, path)
    return is_root and b"#pragma once" not in project.files.data(path)
