"""Whether another value of a variable wins before anything reads this one."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator

from archfix.builds.statements import Statement
from archfix.project.build.variables import READ_BY_TOOLS
from archfix.project.tree import Project
from archfix.text.branches import runs_whenever
from archfix.text.source import Source

# Python's handlers and the shell's functions are no branches, but may not run either.
_ANOTHER_BLOCK = re.compile(r"(?m)^\s*(?:except\b|for |while |\}$)|\(\) *\{")
_ASSIGNS = ("set", "assign", "list", "literal", "unset")


def is_overwritten(project: Project, own: Statement, reads: Iterable[tuple[Source, int]]) -> bool:
    """`reads` are the places where the statement's value is used."""
    source = own.source

    def rivals(others: Iterable[Statement]) -> Iterator[Statement]:
        for other in others:
            if (other.scope, other.rule) == (own.scope, own.rule):
                if runs_whenever(other.guard, own.guard):
                    yield other

    if "PARENT_SCOPE" in own.text or own.command not in _ASSIGNS or own.mode == "loop":
        return False
    if own.mode == "default":
        writers = rivals(project.analysis(_by_variable, source).get(own.variable, ()))
        earlier = (other for other in writers if other.span < own.span and other.mode != "append")
        is_set = any(other.carries_flags and other.words and not other.reads for other in earlier)
        return is_set and source.language in ("make", "cmake")
    replacing = project.analysis(_replacing, source, own.variable)
    later = replacing[bisect_left(replacing, own.span.end, key=lambda other: other.span.start) :]
    if not (winner := next(rivals(later), None)) or "CACHE" in winner.text:
        return False
    if _ANOTHER_BLOCK.search(source.text, own.span.end, winner.span.start):
        return False
    if READ_BY_TOOLS.fullmatch(own.variable) or "export" in own.text:
        between = (s for s in project.statements(source) if own.span < s.span < winner.span)
        if not all(s.variable or (s.mode, s.command) == ("probe", "literal") for s in between):
            return False
    end = source.line_span(winner.span.end).end
    return not any(file is not source or own.span.start < offset < end for file, offset in reads)


def _replacing(project: Project, source: Source, name: str) -> list[Statement]:
    """The statements after which a variable's earlier value is gone, in order."""
    writers = project.analysis(_by_variable, source).get(name, ())
    found = (w for w in writers if w.command == "unset" or (w.replaces and w.command in _ASSIGNS))
    return sorted(found, key=lambda writer: writer.span.start)


def _by_variable(project: Project, source: Source) -> dict[str, list[Statement]]:
    index = defaultdict(list)
    for statement in project.statements(source):
        if statement.live and statement.variable and "PARENT_SCOPE" not in statement.text:
            index[statement.variable].append(statement)
    return index
