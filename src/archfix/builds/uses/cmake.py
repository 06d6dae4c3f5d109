"""How a CMake file reads a list."""

import re
from collections.abc import Iterator
from glob import escape

from archfix.builds.cmake import Command
from archfix.builds.cmake_statements import CMakeFile
from archfix.builds.statements import references
from archfix.builds.uses import kinds
from archfix.builds.uses.kinds import Use


def cmake_uses(file: CMakeFile, name: str) -> Iterator[Use]:
    word = re.search(r"\w+", name)
    candidates = file.by_word.get(word[0], []) if word else file.commands
    commands = [(c, arms) for c, arms in candidates if any(name in text for text in c.texts)]
    measured = any(command.texts[:2] == ["LENGTH", name] for command, _ in commands) and any(
        c.name == "math" or "RANGE" in c.texts for c, _ in file.commands
    )
    for command, arms in commands:
        uses = list(_inspections(command, name, measured))
        parts = reversed(file.by_span.get(command.span, ()))
        reader = next((statement for statement in parts if name in statement.reads), None)
        if not uses and reader and reader.command != "message":
            uses = [Use("each" if reader.mode == "loop" else "whole", reader.variable)]
        yield from (use._replace(offset=command.span.start, arms=arms) for use in uses)


def _inspections(command: Command, name: str, measured: bool) -> Iterator[Use]:
    texts = command.texts
    if command.name == "list" and len(texts) > 1:
        if texts[1] == name:
            yield from _on_list(texts[0], name, texts[2:], measured)
        elif name in references(" ".join(texts[2:])):
            if texts[0] in ("REMOVE_ITEM", "FILTER", "FIND"):
                yield Use("search" if texts[0] == "FIND" else "operand")
    elif command.name == "string" and len(texts) > 3:
        yield from _on_string(texts, name)
    elif re.search(r"remove|filter|exclude|drop|strip", command.name) and name in texts:
        yield Use(
            "removal", name, tuple(t if t[:1] == "$" else escape(t) for t in texts if t != name)
        )
    elif command.name == "math" and name in references(" ".join(texts)):
        yield Use("number")
    elif command.name == "remove_definitions":
        yield Use("operand")
    elif command.name == "foreach" and "ZIP_LISTS" in texts and name in texts:
        yield Use("position", texts[0])
    elif command.name in ("if", "elseif", "while"):
        for index, text in enumerate(texts):
            sides = " ".join(texts[max(index - 1, 0) : index + 2])
            if text in ("IN_LIST", "MATCHES") and re.search(rf"\b{re.escape(name)}\b", sides):
                yield Use("search")


def _on_list(action: str, name: str, rest: list[str], measured: bool) -> Iterator[Use]:
    numbers = kinds.integers(rest[:-1] if action in ("GET", "SUBLIST") else rest)
    if action == "REMOVE_ITEM":
        entries = (entry for text in rest for entry in text.split(";"))
        yield Use("removal", name, tuple(e if e[:1] == "$" else escape(e) for e in entries))
    elif action == "FILTER":
        excluded = kinds.matched_text(rest[-1]) if rest[:1] == ["EXCLUDE"] else ()
        yield Use("removal", name, excluded) if excluded else Use("filter", name)
    elif action == "FIND":
        yield Use("search")
    elif action == "GET" and rest:
        if numbers in ([0], [-1]):
            yield kinds.end_of_list(rest[-1], numbers[0])
        elif numbers:
            yield Use("position", rest[-1], keeps=kinds.picking(numbers))
        else:
            # An index that is worked out from the length runs over the list, or to its end.
            yield Use("whole" if measured else "position", rest[-1])
    elif action == "SUBLIST" and len(rest) == 3:
        part = slice(numbers[0], None if numbers[1] < 0 else sum(numbers)) if numbers else None
        yield Use("position", rest[-1], keeps=kinds.keeping(part) if part else None)
    elif action == "REMOVE_AT":
        yield Use(
            "position", name, keeps=kinds.dropping(kinds.picking(numbers)) if numbers else None
        )
    elif action == "REVERSE" or (action == "SORT" and "DESCENDING" in rest):
        yield Use("whole", name, keeps=kinds.keeping(slice(None, None, -1)))
    elif action == "POP_FRONT":
        yield Use("position", name, keeps=kinds.keeping(slice(len(rest) or 1, None)))
        yield from (Use("whole", output) for output in rest)
    elif action == "POP_BACK" and not rest:
        yield Use("position", name, keeps=kinds.keeping(slice(-1)))
    elif action == "TRANSFORM" and rest[:1] == ["REPLACE"] and len(rest) > 1:
        yield Use("removal", name, kinds.matched_text(rest[1]) if "\\" not in rest[-1] else ())
    elif (action == "INSERT" and rest[:1] != ["0"]) or {"AT", "FOR"} & set(rest):
        yield Use("position", name)


def _on_string(texts: list[str], name: str) -> Iterator[Use]:
    by_expression = texts[:2] == ["REGEX", "REPLACE"]
    if (by_expression or texts[0] == "REPLACE") and len(texts) > 4 + by_expression:
        old, new, output, *inputs = texts[1 + by_expression :]
        if name in references(old):
            yield Use("operand")
        if name in references(" ".join(inputs)):
            patterns = kinds.matched_text(old) if by_expression else kinds.replaced_text(old)
            yield Use("removal", output, patterns if "\\" not in new else ())
    elif texts[0] == "FIND" and name in references(" ".join(texts)):
        yield Use("search")
    elif texts[0] == "SUBSTRING" and name in references(texts[1]) and texts[2] not in ("0", "1"):
        yield Use("position", texts[-1])
