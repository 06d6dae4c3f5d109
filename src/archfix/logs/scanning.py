"""Matches a log against the catalogue's signatures, in bounded memory."""

import re
from bisect import bisect
from collections import deque
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import count
from typing import BinaryIO, NamedTuple

from archfix.catalogue import Rule
from archfix.catalogue.bounded_patterns import BoundedPatterns, finder
from archfix.catalogue.schema import Signature
from archfix.logs import vendor_names
from archfix.logs.dependencies import Dependencies
from archfix.logs.diagnostics import Diagnostic, follows_a_warning, note_in, read_diagnostic
from archfix.logs.first_error import FirstError
from archfix.logs.hits import Hit, Scan
from archfix.logs.left_out import left_out_in
from archfix.logs.literals import Sieve
from archfix.logs.reading import WINDOW, excerpt, lines_in, pieces
from archfix.logs.toolchain import read_toolchain
from archfix.logs.translations import MARKS
from archfix.logs.unexplained import nvcc_misreads_the_compilers_header
from archfix.text.word_search import WordSearch

# A line is looked at only if it holds one of these, or text that a signature requires.
_ALARMS = [
    "error:", "error ", "error]", "fatal", "undefined", "not found", "no such", "cannot ",
    "could not", "failed", "killed", "unsupported", "has been removed", "mismatch", "exception",
    "is not recognized", "***", "错误", "无法", "未定义", "没有那个", "multiple definition",
    "assertionerror", "permission denied", "format error", ".pyx:", ".pxd:",
]  # fmt: skip
_ALARMING = WordSearch(_ALARMS)
_PLACE = re.compile(
    r"((?:[A-Za-z]:)?[^\s:()'\"<>|]+\.\w{1,4})(?::(\d+)(?::\d+)?:|\((\d+)(?:,\d+)?\) ?:| : fatal)"
)
_NVCC_COMMAND = re.compile(r"""(?i)nvcc(?:\.exe)?["']?,? +['"]?-""")
# CMake indents a message below its heading, and only the heading says that it is a warning.
_IN_CMAKE_WARNING = re.compile(
    r"CMake (?:\w+ )?Warning.{0,500}"
    r"(?:\n(?!.*CMake Error)(?:#\d+ [\d.]+)?(?:  +(?![ \[]|-- ).*|[ \r]?))+\Z"
)
# GCC quotes the line of an #error below the error itself.
_QUOTED_SOURCE = re.compile(r" *\d+ \| ")
_RAISED_BY = " raised by: "
_LONGEST_WARNING = 1000
_MOST_HITS = 200
_MOST_ERRORS = 2000
_NEAR = WINDOW // 2
_TOOLCHAIN_TEXT = 1 << 21


class _Match(NamedTuple):
    rule: Rule
    signature: Signature
    text: re.Match[str]

    def yields_to(self, other: "_Match") -> bool:
        """Of two signatures that match in one place, the earlier or the more exact one counts."""
        if self.signature.rank in ("generic", "lead") and other.signature.rank == "cause":
            return True
        if self.signature.rank == "family" and other.signature.rank in ("cause", "generic", "hint"):
            return True
        order = self.rule.signature.index
        return other.rule is self.rule and order(other.signature) < order(self.signature)

    def as_hit(self, error: Diagnostic | None, position: int) -> Hit:
        line, (start, end) = self.text.string, self.text.span()
        path, number = "", 0
        if places := list(_PLACE.finditer(line, max(start - WINDOW, 0), end)):
            path, number = places[-1][1], int((places[-1][2] or places[-1][3] or "0")[:9])
        # A note may point anywhere, and a CMake message is below its place.
        if error and (error.tool == "cmake" or note_in(line) or line in error.notes):
            path, number = error.path, error.line
        fields = {name: value for name, value in self.text.groupdict().items() if value}
        evidence = excerpt(line, self.text)
        return Hit(self.rule, self.signature, fields, evidence, path, number, error, position)


def _knows_the_name(rule: Rule, text: re.Match[str]) -> bool:
    """Some patterns match any name, and leave it to a table to say whether it is theirs."""
    if rule.id == vendor_names.RULE:
        return vendor_names.is_cudas(text["name"])
    listed = text.groupdict().get("listed")
    return not listed or listed in rule.included_names


@lru_cache(maxsize=4)
def _searches_for(patterns: tuple[str, ...]) -> tuple[Sieve, WordSearch[str]]:
    """`build` reads a log in each round, with the same patterns."""
    sieve = Sieve(patterns)
    return sieve, WordSearch(sorted({*_ALARMS, *MARKS, "nvcc", *sieve.by_word}))


class Scanner:
    def __init__(self, rules: Iterable[Rule]) -> None:
        bounded = BoundedPatterns()
        self._signatures = [
            (rule, entry, finder(rule, entry.pattern, bounded))
            for rule in rules
            for entry in rule.signature
        ]
        patterns = tuple(entry.pattern for _, entry, _ in self._signatures)
        self._sieve, self._alarms = _searches_for(patterns)
        self._recent_commands: deque[str] = deque(maxlen=16)
        self._commands_wanted = -1
        self._error: Diagnostic | None = None
        self._positions = count()
        self._scan = Scan()
        self._first_error = FirstError(self._scan)

    def scan(self, stream: BinaryIO) -> Scan:
        read, tail, dependencies = 0, "", Dependencies()
        for piece in pieces(stream):
            dependencies.read(piece)
            self._scan.left_out += left_out_in(piece)
            tail = (tail + piece[-WINDOW:])[-WINDOW:]
            if read < _TOOLCHAIN_TEXT:
                self._scan.toolchain = read_toolchain(piece) | self._scan.toolchain
                read += len(piece)
            for start, end in self._alarming_lines(piece):
                known = self._scan.first_error
                if _IN_CMAKE_WARNING.search(piece, max(start - _LONGEST_WARNING, 0), end):
                    continue
                for line in lines_in(piece[start:end]):
                    if not (note_in(line) and follows_a_warning(piece, start)):
                        self._read(line, piece, start, end)
                self._first_error.note_pips_report(piece, start, end)
                if not known:
                    self._first_error.add_cmake_message(piece, end)
        self._first_error.note_end(tail)
        self._scan.dependencies = list(dependencies.found())
        return self._scan

    def _read(self, line: str, piece: str, start: int, end: int) -> None:
        errors, error = self._scan.diagnostics, None
        if len(errors) < _MOST_ERRORS and (error := read_diagnostic(line, piece, start, end)):
            errors.append(error)
        last = errors[-1] if errors else None
        said = note_in(line) or line
        goes_on = last and (said in last.notes or (line and line in last.message))
        self._error = error or (last if goes_on else None)
        self._look_at(line)
        if error and error.tool == "python" and error.notes:
            # A TypeError says little without the code that raised it.
            for match in self._matches(f"{line}{_RAISED_BY}{'; '.join(error.notes)}"):
                if _RAISED_BY in match.signature.pattern:
                    self._record(match)
        if error and error.tool == "cmake":
            # CMake wraps at any blank. What one line holds is matched when that line is read.
            near = piece[start : end + len(error.message) + WINDOW]
            for match in self._matches(error.message):
                if match.text[0] not in near:
                    self._record(match)
            if line.lower().endswith("(message):"):
                whole = self._matches(f"{line} {error.message}")
                for match in (match for match in whole if match.text.start() < len(line)):
                    self._record(match)

    def _alarming_lines(self, piece: str) -> Iterator[tuple[int, int]]:
        end = 0
        # U+0130 is the one letter that lower() makes longer, which would shift the offsets.
        plain = piece.replace("\u0130", "I").replace("\xa0", " ").replace("\uff1a", ":").lower()
        for start in self._alarms.starts_in(plain):
            if start >= end:
                end = piece.find("\n", start) % (len(piece) + 1)
                yield piece.rfind("\n", 0, start) + 1, end

    def _look_at(self, line: str) -> None:
        scan, lowered = self._scan, line.lower()
        if "nvcc" in lowered and _NVCC_COMMAND.search(line):
            self._recent_commands.append(line)
            if self._commands_wanted > 0:
                self._commands_wanted -= 1
                scan.nvcc_commands.append(line)
        alarming = bool(_ALARMING.starts_in(lowered))
        if not alarming and " -" in line and len(line) > WINDOW:
            return
        self._first_error.note(line if alarming else "")
        for match in self._matches(line):
            self._record(match)

    def _matches(self, line: str) -> Iterator[_Match]:
        candidates = (self._signatures[index] for index in self._sieve.passing(line))
        matches = [
            _Match(rule, signature, text)
            for rule, signature, find in candidates
            for text in find(line)
            if _knows_the_name(rule, text)
        ]
        matches.sort(key=lambda match: match.text.start())
        starts = [match.text.start() for match in matches]
        for match, start in zip(matches, starts, strict=True):
            near = matches[bisect(starts, start - _NEAR) : bisect(starts, start + _NEAR - 1)]
            if not any(map(match.yields_to, near)):
                yield match

    def _record(self, match: _Match) -> None:
        scan, (rule, signature, text) = self._scan, match
        before = text.string[max(text.start() - WINDOW, 0) : text.end()].lower()
        only_warns = before.rfind("warning") > before.rfind("error")
        needs_an_error = signature.rank in ("cause", "generic", "family") and not signature.warning
        if only_warns and needs_an_error:
            return
        # The general rules are about faults in the project's source.
        if rule.area == "general" and nvcc_misreads_the_compilers_header(self._error):
            return
        if "nvcc fatal" in before and self._commands_wanted < 0:
            scan.nvcc_commands, self._commands_wanted = list(reversed(self._recent_commands)), 4
        if scan.counts[rule.id] and _QUOTED_SOURCE.match(text.string):
            return
        scan.counts[rule.id] += signature.rank not in ("consequence", "family", "lead")
        if self._error and signature.rank not in ("family", "lead"):
            scan.explained.add(self._error)
        hits = scan.hits[rule.id]
        if len(hits) < _MOST_HITS:
            hit = match.as_hit(self._error, next(self._positions))
            place = (hit.evidence, hit.path, hit.line)
            if all((known.evidence, known.path, known.line) != place for known in hits):
                hits.append(hit)
