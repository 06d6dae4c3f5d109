"""Takes the terminals of a Lark grammar as regular expressions, without loading Lark."""

import re

from archfix.resources import data_folder

_TERMINAL = re.compile(r"(?m)^([A-Z_]+)(?:\.\d+)?: (.*)")
_PIECE = re.compile(r"""/((?:[^/\\]|\\.)+)/|"\\?(.)"|([A-Z_]+)|(\()| """)


def grammar_text(name: str) -> str:
    return (data_folder("grammars") / f"{name}.lark").read_text(encoding="utf-8")


def terminals(grammar: str) -> dict[str, str]:
    """A terminal is made of patterns, single characters and the terminals above it."""
    found: dict[str, str] = {}

    def translated(piece: re.Match[str]) -> str:
        pattern, character, name, opening = piece.groups()
        if pattern:
            return f"(?:{pattern})"
        return found[name] if name else "(?:" if opening else re.escape(character or "")

    for name, definition in _TERMINAL.findall(grammar):
        found[name] = f"(?:{_PIECE.sub(translated, definition)})"
    return found
