"""Who else reads the list that a statement fills."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from glob import escape
from typing import NamedTuple

from archfix.builds.statements import Statement, Word, references
from archfix.builds.uses.cmake import cmake_uses
from archfix.builds.uses.commands import command_uses, holder_of
from archfix.builds.uses.kinds import Kind, Use
from archfix.graphs import closure, walk
from archfix.project.build import consumers, links
from archfix.project.build.overwriting import is_overwritten
from archfix.project.build.variables import READ_BY_TOOLS, Variables
from archfix.project.tree import Project
from archfix.text.branches import Arm, Truth, any_true, exclusive, reachable, runs_whenever
from archfix.text.source import Source

_ONLY_LOOKS = ("search", "operand")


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
        return any(map(self._is_last, self._followed(entries_too=True)))

    @cached_property
    def subtracted(self) -> bool:
        """Whether its entries are taken out of another list."""
        if "operand" not in self._kinds:
            return False
        loops = (reading for reading in self._readings if reading.use.kind == "each")
        entries = (r for loop in loops for r in self._after(loop, entries_too=True))
        return any(reading.use.kind == "operand" for reading in (*self._readings, *entries))

    @property
    def by_position(self) -> bool:
        """The first and the last of a list that is also used whole are its lowest and highest."""
        picks = self._of_kind("position")
        return any(not pick.use.at_an_end or self._is_only_way(pick) for pick in picks)

    @property
    def filtered(self) -> bool:
        """Whether some test decides which of the entries are used."""
        return any(map(self._is_only_way, self._of_kind("filter")))

    def may_pass_over(self, first: str) -> bool:
        """Whether the build may do without the first entry of a list that it is given."""
        removals = (p for reading in self._of_kind("removal") for p in reading.use.patterns)
        if self.filtered or any(fnmatchcase(first, pattern) for pattern in removals):
            return True
        if not any(map(self._is_only_way, self._of_kind("position"))):
            return False
        uses = (reading.use for reading in self._readings)
        return any(
            list(use.keeps(range(9)))[:1] != [0] if use.keeps else use.kind == "position"
            for use in uses
        )

    @property
    def as_number(self) -> bool:
        """Whether the build calculates with the whole value."""

        def onwards(reading: _Reading) -> Iterable[_Reading]:
            is_whole = reading.use.kind in ("whole", "removal") and reading.use.into
            return (r for r in self._readings if is_whole and r.name == reading.use.into)

        readings = walk(self._own, onwards) if "number" in self._kinds else ()
        return any(reading.use.kind == "number" for reading in readings)

    @property
    def understood(self) -> bool:
        """Whether every use hands the list to a compiler, so that quotes in it are only quotes."""
        project, readings = self.project, self._readings
        if consumers.may_read_options(project, self.statement):
            return False
        names = {reading.use.into for reading in readings} - {""}
        return not any(
            consumers.is_pasted(project, self.statement.source, name) for name in names
        ) and all(
            consumers.is_understood(project, source, use.offset, name)
            for name, source, use in readings
            if name and use.kind == "whole" and source.language != "python"
        )

    def takes_out(self, word: Word) -> Truth:
        """Whether the build removes or overwrites a word before it uses the list."""
        if self._is_overwritten:
            return True
        removals = (r for r in self._of_kind("removal") if self._hits(r, word))
        return any_true([*map(self._is_certain, removals), self._drops_by_position(word)])

    def lines(self) -> Iterator[str]:
        """The lines on which the list is read."""
        return (r.source[r.source.line_span(r.use.offset)] for r in self._readings[1:])

    @cached_property
    def _is_overwritten(self) -> bool:
        reads = ((r.source, r.use.offset) for r in self._followed(entries_too=False) if r.name)
        return is_overwritten(self.project, self.statement, reads)

    def _hits(self, reading: _Reading, word: Word) -> bool:
        item = self.statement.source[word.item.inner]
        patterns = list(reading.use.patterns)
        for name in references(" ".join(patterns)):
            writers = Variables.around(self.project, reading.source).feeding([name])
            patterns += [escape(other.text) for writer in writers for other in writer.words]
        return any(fnmatchcase(word.text, pattern) or pattern == item for pattern in patterns)

    def _drops_by_position(self, word: Word) -> Truth:
        statement = self.statement
        by_item = statement.source.language == "python" and statement.command != "literal"
        entries = statement.items if by_item else statement.words
        if "keeps" not in self._kinds:
            return False
        if statement.mode == "append" or (statement.reads and statement.mode != "run"):
            return False
        is_one_value = len(entries) == 1 and statement.command not in ("list", "set")
        held: dict[str, Sequence[int]] = {"": range(len(entries))}
        used: set[int] = set()
        for name, _, use in self._readings:
            left = held.get(name, ())
            is_sure = runs_whenever(_open(use), statement.guard)
            # An index into one value counts its letters, or its parts.
            if use.keeps and (is_sure or use.into != name) and not is_one_value:
                left = use.keeps(left)
            if use.kind in _ONLY_LOOKS:
                continue
            if use.kind == "each" or not use.into:
                used.update(left)
            else:
                held[use.into] = left if use.into == name else [*held.get(use.into, ()), *left]
        read = {reading.name for reading in self._readings if reading.use.into != reading.name}
        for name, left in held.items():
            if name and (name not in read or READ_BY_TOOLS.fullmatch(name)):
                used.update(left)
        has_picks = any(reading.use.keeps for reading in self._readings)
        return has_picks and all(entries[index] not in (word, word.item) for index in used)

    def _is_certain(self, reading: _Reading) -> Truth:
        always = runs_whenever(_open(reading.use), self.statement.guard)
        return (always and self._is_only_way(reading)) or None

    def _is_only_way(self, reading: _Reading) -> bool:
        """False where a use makes a copy, and the list also goes on as it is."""
        others = (other.use for other in self._readings if other.name == reading.name)
        return reading.use.into == reading.name or not any(
            use.kind in ("whole", "each") and use.into != reading.name for use in others
        )

    def _is_last(self, reading: _Reading) -> bool:
        if reading.use.kind in _ONLY_LOOKS:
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
        return list(self._followed(entries_too=False))

    @cached_property
    def _kinds(self) -> set[str]:
        """What any use of its variables does. Most lists need no closer look than this."""
        use = self._own[0].use
        later = self.project.analysis(_kinds_from, self.statement.source, use.into)
        return _kinds_in([use]) | later

    def _of_kind(self, kind: Kind) -> Iterator[_Reading]:
        return (r for r in (self._readings if kind in self._kinds else ()) if r.use.kind == kind)

    def _followed(self, entries_too: bool) -> Iterator[_Reading]:
        found, followed = list(self._own), set[str]()
        seen = set(found)
        yield from self._own
        for reading in found:
            for after in (
                self._after(reading, entries_too) if reading.use.into not in followed else ()
            ):
                followed.add(after.name)
                if after not in seen:
                    seen.add(after)
                    found.append(after)
                    yield after

    def _after(self, reading: _Reading, entries_too: bool) -> Iterator[_Reading]:
        name, origin = reading.use.into, reading.source
        ends = _ONLY_LOOKS if entries_too else (*_ONLY_LOOKS, "each")
        if not name or reading.use.kind in ends:
            return
        for source in _files_around(self.project, self.statement.source, name):
            in_order = source is origin and source.language not in ("make", "python")
            uses = self.project.analysis(_uses, source, name)
            if in_order and not source.view(_has_functions):
                uses = uses[bisect_right(uses, reading.use.offset, key=lambda use: use.offset) :]
            for use in uses:
                if not exclusive(use.arms, self.statement.arms):
                    yield _Reading(name, source, use)


def _kinds_from(project: Project, origin: Source, start: str) -> set[str]:
    """Of all uses of a variable, and of the variables that it goes into, wherever they stand."""
    kinds: set[str] = set()

    def filled_from(name: str) -> list[str]:
        own, filled = project.analysis(_summary, origin, name)
        kinds.update(own)
        return filled

    closure([start] if start else [], filled_from)
    return kinds


def _summary(project: Project, origin: Source, name: str) -> tuple[set[str], list[str]]:
    files = _files_around(project, origin, name)
    uses = [use for source in files for use in project.analysis(_uses, source, name)]
    return _kinds_in(uses), sorted({use.into for use in uses if use.kind not in _ONLY_LOOKS} - {""})


def _kinds_in(uses: list[Use]) -> set[str]:
    return {use.kind for use in uses} | {"keeps" for use in uses if use.keeps}


def _open(use: Use) -> tuple[Arm, ...]:
    return tuple(arm for arm in use.arms if arm.taken is None)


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
    return sorted((use for use in uses if reachable(use.arms)), key=lambda use: use.offset)


def _python_destination(project: Project, statement: Statement) -> Use:
    from archfix.builds.uses.scripts import destination_of
    from archfix.python.branches import Branches

    branches = statement.source.view(Branches, project.target)
    node = branches.file.literal_at(statement.items[0].outer) if statement.items else None
    return destination_of(branches, node) if node else Use("whole")
