"""Holds a rule's edits of flags to what the other readers of those flags allow."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import wraps
from itertools import accumulate
from typing import TypeVar

from archfix.builds.nvcc import VALUE_OPTIONS
from archfix.builds.statements import Statement
from archfix.project.build.readers import Readers
from archfix.project.tree import Project
from archfix.text.branches import any_true
from archfix.text.faults import Fault, Note
from archfix.text.source import Edit, Source

T = TypeVar("T")
_ENTRY = re.compile(r"""[^\s;"']+""")


def heeds_readers(
    check: Callable[[T, Project], Iterable[Fault | Note]],
) -> Callable[[T, Project], Iterator[Fault | Note]]:
    """For a rule that edits flags: drops or demotes the faults that other readers contradict."""

    @wraps(check)
    def heeding(subject: T, project: Project) -> Iterator[Fault | Note]:
        for result in check(subject, project):
            if not isinstance(result, Fault):
                yield result
            elif heeded := _heeded(project, result):
                yield heeded

    return heeding


def _by_start(project: Project, source: Source) -> tuple[list[tuple[int, Statement]], list[int]]:
    """A file's numbered statements by their starts, and the furthest end up to each."""
    ordered = sorted(enumerate(project.flag_statements(source)), key=lambda e: e[1].span.start)
    return ordered, list(accumulate((statement.span.end for _, statement in ordered), max))


def _edited_statements(project: Project, fault: Fault) -> list[Statement]:
    """Every statement that the edits touch, and perhaps a few more."""
    ordered, ends = project.analysis(_by_start, fault.source)
    near: dict[int, Statement] = {}
    for edit in fault.edits:
        stop = bisect_left(ordered, edit.end, key=lambda entry: entry[1].span.start)
        near.update(ordered[bisect_right(ends, edit.start) : stop])
    return [near[number] for number in sorted(near)]


def _heeded(project: Project, fault: Fault) -> Fault | None:
    source = fault.source
    for statement in _edited_statements(project, fault) if source.language != "cpp" else ():
        start, end = statement.span
        edits = [
            e for e in fault.edits if e.path == source.path and e.start < end and start < e.end
        ]
        changed = [
            word
            for word in statement.words
            if word.text not in VALUE_OPTIONS
            and any(edit.start < word.end and word.start < edit.end for edit in edits)
        ]
        grows = any(edit.start == edit.end for edit in edits) and statement.command != "literal"
        if not (changed or grows):
            continue
        readers = Readers.of(project, statement)
        taken_out = [readers.takes_out(word) for word in changed]
        if not readers.passed_on or (changed and all(taken_out)):
            return None
        if readers.subtracted:
            return _by_hand(fault, "the build also takes these entries out of another list")
        if readers.by_position and _changes_length(source, edits):
            return _by_hand(fault, "the build also reads this list by position")
        # Only in Python is it an error to remove what is not there.
        stays_broken = False in taken_out and source.language != "python"
        if readers.filtered or (any_true(taken_out) is not False and not stays_broken):
            message = f"{fault.message}, but the build may edit this list later"
            fault = replace(fault, message=message, unsafe=True)
    return fault


def _changes_length(source: Source, edits: Sequence[Edit]) -> bool:
    old = sum(len(_ENTRY.findall(source.text, edit.start, edit.end)) for edit in edits)
    return old != sum(len(_ENTRY.findall(edit.text)) for edit in edits)


def _by_hand(fault: Fault, reason: str) -> Fault:
    return Fault(fault.source, fault.offset, f"{fault.message}; {reason}, so change it by hand")
