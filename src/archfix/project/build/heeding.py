"""Holds a rule's edits of flags to what the other readers of those flags allow."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import wraps
from itertools import accumulate
from typing import TypeVar

from archfix.builds.make import splits_at_a_comma
from archfix.builds.nvcc import VALUE_OPTIONS
from archfix.builds.statements import Statement, Word
from archfix.project.build import consumers, outside, trials
from archfix.project.build.products import is_library_made, shipped_library
from archfix.project.build.readers import Readers
from archfix.project.build.toolkit_switches import is_for_another_toolkit
from archfix.project.on_linux import on_linux
from archfix.project.tree import Project
from archfix.text.branches import any_true
from archfix.text.faults import Fault, Note
from archfix.text.source import Edit, Source

T = TypeVar("T")
_SYNTAX = re.compile(r'["\\]|\$<|-Xcompiler')
_AFTER_GREP = re.compile(r"\b[ef]?grep\s[^|;&()`]*\Z")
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
                yield _for_linux_too(project, heeded) if project.target.windows else heeded

    return heeding


def _for_linux_too(project: Project, fault: Fault) -> Fault:
    """A fix for MSVC must also suit the readers that stand in a branch for Linux."""
    if (
        fault.unsafe
        or fault.source.language == "cpp"
        or not _adds_syntax(fault.source, fault.edits)
    ):
        return fault
    linux = on_linux(project)
    there = _heeded(linux, replace(fault, source=linux.files[fault.source.path]))
    if there and there.edits and not there.unsafe:
        return fault
    return _unsafe(fault, "the build for Linux may edit this list later")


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
        touched = [
            word
            for word in statement.words
            if any(edit.start < word.end and word.start < edit.end for edit in edits)
        ]
        # An option's value stands for both. GCC's -Werror has none.
        changed = [word for word in touched if word.text not in VALUE_OPTIONS] or touched
        grows = any(edit.start == edit.end for edit in edits) and statement.command != "literal"
        if not (changed or grows):
            continue
        if changed and all(_is_searched_for(source, word) for word in changed):
            return None
        if is_passed_by := is_for_another_toolkit(project, statement):
            return None
        if is_passed_by is None:
            fault = replace(fault, doubt="unless the build's own test of CUDA leads past this")
        readers = Readers.of(project, statement)
        taken_out = [readers.takes_out(word) for word in changed]
        if not readers.passed_on or (changed and all(taken_out)):
            return None
        if trials.only_sets_up_a_check(project, statement):
            return None
        if readers.subtracted:
            return _by_hand(fault, "the build also takes these entries out of another list")
        if len(statement.words) == 1 and _changes_length(source, edits) and readers.as_number:
            return _by_hand(fault, "the build also calculates with this value")
        if readers.by_position and _changes_length(source, edits):
            return _by_hand(fault, "the build also reads this list by position")
        if source.language == "make" and any(_adds_a_bare_comma(statement, e) for e in edits):
            return _by_hand(fault, "a comma here would end the argument of Make's function")
        if statement.command == "add_definitions" and _bares_a_definition(statement, changed):
            return _by_hand(fault, "CMake would take the rest of this string for one value")
        # Only in Python is it an error to remove what is not there.
        stays_broken = False in taken_out and source.language != "python"
        if readers.filtered or (any_true(taken_out) is not False and not stays_broken):
            fault = _unsafe(fault, "the build may edit this list later")
        elif _adds_syntax(source, edits) and not readers.understood:
            fault = _unsafe(fault, "the build also uses this list as text")
        elif doubt := _doubt(project, statement, changed, edits):
            fault = replace(fault, doubt=doubt)
    return fault


def _is_searched_for(source: Source, word: Word) -> bool:
    return bool(_AFTER_GREP.search(source.text, source.line_span(word.start).start, word.start))


def _doubt(project: Project, statement: Statement, changed: list[Word], edits: list[Edit]) -> str:
    new = " ".join(edit.text for edit in edits)
    for word in (word for word in changed if word.text not in new):
        if consumers.is_placeholder(project, statement.source, word.text, new):
            return f"unless the script that replaces {word.text} runs first"
        if word.text.startswith("-l") and outside.has_own_folder(project, statement, word):
            return "unless the folder that the build names for it has one"
        if word.text.startswith("-l") and is_library_made(project, word.text[2:]):
            return "unless the build makes that library itself"
        if word.text.startswith("-l") and (shipped := shipped_library(project, word.text[2:])):
            return f"unless the build links {shipped}"
        if word.text.startswith("-l") and trials.is_tried_first(project, statement, word.text[2:]):
            return "unless the build tries that library, and does without it"
    if path := consumers.file_chosen_by(project, statement, edits):
        return f"unless the build needs {path}, which has no twin for the new value"
    if trials.has_a_fallback(project, statement, edits[0].start):
        return "unless what the build does when this fails is what you want"
    return ""


def _adds_syntax(source: Source, edits: Sequence[Edit]) -> bool:
    """Whether edits bring in what only a shell, CMake's generator or nvcc can read."""
    own = [edit for edit in edits if edit.path == source.path and source.language != "python"]
    old = sum(len(_SYNTAX.findall(source.text, edit.start, edit.end)) for edit in own)
    return old < sum(len(_SYNTAX.findall(edit.text)) for edit in own if "\n" not in edit.text)


def _bares_a_definition(statement: Statement, changed: list[Word]) -> bool:
    """A string that begins with `-DNAME=` is one definition, whatever follows."""
    for item in dict.fromkeys(word.item for word in changed if word.item.quoted):
        words = [word for word in statement.words if word.item == item]
        kept = [word.text for word in words if word not in changed]
        if words[0] in changed and len(kept) > 1 and re.match(r"[-/]D\w+=", kept[0]):
            return True
    return False


def _adds_a_bare_comma(statement: Statement, edit: Edit) -> bool:
    is_new = edit.text.count(",") > statement.source.text.count(",", edit.start, edit.end)
    return is_new and splits_at_a_comma(statement, edit.start)


def _unsafe(fault: Fault, reason: str) -> Fault:
    return replace(fault, message=f"{fault.message}, but {reason}", unsafe=True)


def _changes_length(source: Source, edits: Sequence[Edit]) -> bool:
    old = sum(len(_ENTRY.findall(source.text, edit.start, edit.end)) for edit in edits)
    return old != sum(len(_ENTRY.findall(edit.text)) for edit in edits)


def _by_hand(fault: Fault, reason: str) -> Fault:
    return Fault(fault.source, fault.offset, f"{fault.message}; {reason}, so change it by hand")
