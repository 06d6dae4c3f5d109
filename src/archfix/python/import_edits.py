"""Takes names out of an import statement, and puts other lines in their place."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from archfix.python.names import Import, Names
from archfix.python.spelling import replace_statement
from archfix.text.source import Edit

_FROM = re.compile(r"from\s+([\w.]+)\s+import(?! \*)")
Replacements = Mapping[ast.alias, Sequence[str]]


def import_edits(names: Names, replacements: Replacements) -> list[Edit]:
    """The aliases are of one statement. Empty where the new lines cannot stand there."""
    statement = names.parents[next(iter(replacements))]
    assert isinstance(statement, Import)
    lines = _joined(line for alias in statement.names for line in replacements.get(alias, ()))
    if len(replacements) < len(statement.names):
        # The rest keeps its layout, so it goes in after the new lines are indented.
        edit = replace_statement(names, statement, ["\0", *lines])
        rest = _without(names, statement, replacements)
        return [edit._replace(text=edit.text.replace("\0", rest))] if edit else []
    edit = _other_module(names, statement, lines) or replace_statement(names, statement, lines)
    return [edit] if edit else []


def _joined(lines: Iterable[str]) -> list[str]:
    """With one `from` for each module."""
    taken: dict[str, list[str]] = defaultdict(list)
    for line in lines:
        head = _FROM.match(line) if "\n" not in line else None
        taken[head[0] if head else line].append(line[head.end() :] if head else "")
    return [head + ",".join(filter(None, tails)) for head, tails in taken.items()]


def _other_module(names: Names, statement: Import, lines: Sequence[str]) -> Edit | None:
    """Where all the names move together, only the module's is changed."""
    old = _FROM.match(names.source.text, names.span(statement).start)
    new = _FROM.match(lines[0]) if len(lines) == 1 else None
    if old and new and lines[0] == f"{new[0]} {', '.join(map(ast.unparse, statement.names))}":
        return names.source.replace(old.span(1), new[1])
    return None


def _without(names: Names, statement: Import, gone: Replacements) -> str:
    text, whole = names.source.text, names.span(statement)
    spans = [names.span(alias) for alias in statement.names]
    *inner, last = (index for index, alias in enumerate(statement.names) if alias not in gone)
    kept = "".join(text[spans[index].start : spans[index + 1].start] for index in inner)
    stop, resume = spans[last].end, spans[-1].end
    line_ends = [names.source.line_span(span.end).end for span in spans[last:]]
    # Where the names after it have lines of their own, the last that stays keeps its comment.
    if line_ends[1:] and line_ends[0] < line_ends[1] and line_ends[-1] < whole.end:
        stop, resume = line_ends[0], line_ends[-1]
    opening, closing = text[whole.start : spans[0].start], text[resume : whole.end]
    return opening + kept + text[spans[last].start : stop] + closing
