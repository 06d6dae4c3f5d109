"""Who else reads the list that a statement fills, and what that allows an edit to do."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property, wraps
from glob import escape
from typing import NamedTuple, TypeVar

from archfix.builds.nvcc import VALUE_OPTIONS
from archfix.builds.statements import Statement, Word, references
from archfix.builds.uses.cmake import cmake_uses
from archfix.builds.uses.commands import command_uses, holder_of
from archfix.builds.uses.kinds import Use
from archfix.graphs import closure
from archfix.project.build import links
from archfix.project.build.variables import Variables
from archfix.project.tree import Project
from archfix.text.branches import Truth, any_true, exclusive, reachable, runs_whenever
from archfix.text.faults import Fault, Note
from archfix.text.source import Edit, Source

T = TypeVar("T")
Result = TypeVar("Result", bound=Fault | Note)
READ_BY_TOOLS = re.compile(
    r"CC|CXX|CPP|LD\w*|(?:C|CXX|CPP|CUDA|NVCC\w*)_?FLAGS|(?:\w+_|[CV])?PATH|CUDA_?(?:HOME|ROOT)"
    r"|CUDA\w*CXX|NVCC_CCBIN|CMAKE_\w+|CUDA_(?:TOOLKIT|HOST|NVCC)_\w+|CUDAToolkit_ROOT|CUDA_ARCHITECTURES"
    r"|CUDAARCHS|TORCH_CUDA_ARCH_LIST"
)
_ENTRY = re.compile(r"""[^\s;"']+""")


class _Reading(NamedTuple):
    name: str
    source: Source
    use: Use


class Readers:
    def __init__(self, project: Project, statement: Statement) -> None:
        self.project = project
        self.statement = statement

    @classmethod
    def of(cls, project: Project, statement: Statement) -> "Readers":
        return project.analysis(cls, statement)

    @cached_property
    def passed_on(self) -> bool:
        """False for a list that is only searched, or subtracted from another."""
        readings = closure(self._own, lambda reading: self._after(reading, entries_too=True))
        return any(self._is_last(reading) for reading in readings)

    @cached_property
    def subtracted(self) -> bool:
        """Whether its entries are taken out of another list."""
        entries = (r for each in self._readings for r in self._after(each, entries_too=True))
        return any(reading.use.kind == "operand" for reading in entries)

    @property
    def by_position(self) -> bool:
        return any(reading.use.kind == "position" for reading in self._readings)

    @property
    def filtered(self) -> bool:
        """Whether some test decides which of the entries are used."""
        return any(r.use.kind == "filter" and self._is_only_way(r) for r in self._readings)

    def takes_out(self, word: Word) -> Truth:
        """Whether the build removes or overwrites a word before it uses the list."""
        removals = (r for r in self._readings if r.use.kind == "removal" and self._hits(r, word))
        return any_true([*map(self._is_certain, removals), self._drops_by_position(word)])

    def _hits(self, reading: _Reading, word: Word) -> bool:
        texts = (word.text, self.statement.source[word.item.inner])
        patterns = list(reading.use.patterns)
        for name in references(" ".join(patterns)):
            writers = Variables.around(self.project, reading.source).feeding([name])
            patterns += [escape(other.text) for writer in writers for other in writer.words]
        return any(fnmatchcase(text, pattern) for text in texts for pattern in patterns)

    def _drops_by_position(self, word: Word) -> Truth:
        statement = self.statement
        by_item = statement.source.language == "python" and statement.command != "literal"
        entries = statement.items if by_item else statement.words
        if statement.mode == "append" or (statement.reads and statement.mode != "run"):
            return False
        left: Sequence[int] = range(len(entries))
        for reading in self._readings:
            if reading.use.keeps and self._is_certain(reading):
                left = reading.use.keeps(left)
        return all(entries[index] not in (word, word.item) for index in left)

    def _is_certain(self, reading: _Reading) -> Truth:
        guard = tuple(arm for arm in reading.use.arms if arm.taken is None)
        return (runs_whenever(guard, self.statement.guard) and self._is_only_way(reading)) or None

    def _is_only_way(self, reading: _Reading) -> bool:
        """False where a use makes a copy, and the list also goes on as it is."""
        others = (other.use for other in self._readings if other.name == reading.name)
        return reading.use.into == reading.name or not any(
            use.kind in ("whole", "each") and use.into != reading.name for use in others
        )

    def _is_last(self, reading: _Reading) -> bool:
        if reading.use.kind in ("search", "operand"):
            return False
        name = reading.use.into
        others = (r for r in self._after(reading, entries_too=True) if r.use.into != name)
        return not name or bool(READ_BY_TOOLS.fullmatch(name)) or not any(others)

    @cached_property
    def _own(self) -> list[_Reading]:
        """The statement itself, as the use that fills the first variable."""
        statement, source = self.statement, self.statement.source
        use = Use("each" if statement.mode == "loop" else "whole", holder_of(statement))
        if source.language == "python":
            use = _python_destination(self.project, statement)
        return [_Reading("", source, use._replace(offset=statement.span.start))]

    @cached_property
    def _readings(self) -> list[_Reading]:
        """Every use of the list, also under the other names that it gets."""
        return closure(self._own, lambda reading: self._after(reading, entries_too=False))

    def _after(self, reading: _Reading, entries_too: bool) -> Iterator[_Reading]:
        name, origin = reading.use.into, reading.source
        ends = ("search", "operand") if entries_too else ("search", "operand", "each")
        if not name or reading.use.kind in ends:
            return
        for source in _files_around(self.project, origin, name):
            in_order = source is origin and source.language not in ("make", "python")
            for use in self.project.analysis(_uses, source, name):
                too_early = in_order and use.offset <= reading.use.offset
                is_called_later = too_early and source.view(_has_functions)
                if (not too_early or is_called_later) and not exclusive(
                    use.arms, self.statement.arms
                ):
                    yield _Reading(name, source, use)


def _has_functions(source: Source) -> bool:
    return bool(re.search(r"(?im)^\s*(?:function|macro)\b|\(\)\s*\{", source.text))


def _files_around(project: Project, origin: Source, name: str) -> list[Source]:
    if origin.language == "python":
        importers = [] if origin.name == "setup.py" else project.analysis(links.parents, origin)
        return [origin, *(importer for importer in importers if name in importer.text)]
    return Variables.around(project, origin).holding(name)


def _uses(project: Project, source: Source, name: str) -> list[Use]:
    if not (statements := project.statements(source)):
        return []
    if source.language == "python":
        from archfix.builds.uses.scripts import name_uses
        from archfix.python.branches import Branches

        uses = name_uses(source.view(Branches, project.target), name)
    elif source.language == "cmake":
        uses = cmake_uses(project.cmake(source), name)
    else:
        uses = command_uses(statements, name)
    return [use for use in uses if reachable(use.arms)]


def _python_destination(project: Project, statement: Statement) -> Use:
    from archfix.builds.uses.scripts import use_of
    from archfix.python.branches import Branches

    branches = statement.source.view(Branches, project.target)
    node = branches.file.literal_at(statement.items[0].outer) if statement.items else None
    return (use_of(branches, node) if node else None) or Use("whole")


def heeds_readers(
    check: Callable[[T, Project], Iterable[Result]],
) -> Callable[[T, Project], Iterator[Result]]:
    """For a rule that edits flags: drops or demotes the faults that other readers contradict."""

    @wraps(check)
    def heeding(subject: T, project: Project) -> Iterator[Result]:
        for result in check(subject, project):
            if not isinstance(result, Fault):
                yield result
            elif heeded := _heeded(project, result):
                yield heeded  # type: ignore[misc]

    return heeding


def _heeded(project: Project, fault: Fault) -> Fault | None:
    source = fault.source
    for statement in project.flag_statements(source) if source.language != "cpp" else ():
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
        if any_true(taken_out) is not False and not stays_broken:
            message = f"{fault.message}, but the build may edit this list later"
            fault = replace(fault, message=message, unsafe=True)
    return fault


def _changes_length(source: Source, edits: Sequence[Edit]) -> bool:
    old = sum(len(_ENTRY.findall(source.text, edit.start, edit.end)) for edit in edits)
    return old != sum(len(_ENTRY.findall(edit.text)) for edit in edits)


def _by_hand(fault: Fault, reason: str) -> Fault:
    return Fault(fault.source, fault.offset, f"{fault.message}; {reason}, so change it by hand")
