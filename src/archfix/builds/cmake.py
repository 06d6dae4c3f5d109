"""Parses CMake with the grammar in `grammars/cmake.lark`.

Well-formed commands are scanned with the grammar's terminals alone, which is five times as fast.
Lark reads all else: templates, and the files whose error must be named.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from archfix.builds.grammar import grammar_text, terminals
from archfix.text.source import MAX_NESTING, Item, ParseError, Source, Span, check_nesting

if TYPE_CHECKING:
    from lark import Lark, Token

_TRIVIA = ("BLANK", "LINE_COMMENT", "BRACKET_COMMENT", "BOM")
_ARGUMENT_KINDS = ("BRACKET", "QUOTED", "UNQUOTED", "OPEN", "CLOSE")


class Argument(NamedTuple):
    text: str
    """Without its quotes or brackets; escapes stay as written."""
    item: Item
    kind: str


@dataclass(frozen=True)
class Command:
    name: str
    """In lower case."""
    written_name: str
    span: Span
    arguments: tuple[Argument, ...]

    @property
    def texts(self) -> list[str]:
        return [argument.text for argument in self.arguments]

    def cased(self, name: str) -> str:
        """Another command's name, in the letter case of this one."""
        return name.upper() if self.written_name.isupper() else name


def _parser(**options: Any) -> "Lark":
    from lark import Lark

    return Lark(grammar_text("cmake"), parser="lalr", keep_all_tokens=True, **options)


_quick_parser = cache(_parser)


@cache
def _lossless_parser() -> tuple["Lark", list["Token"]]:
    trivia: list[Token] = []
    return _parser(lexer_callbacks=dict.fromkeys(_TRIVIA, trivia.append)), trivia


def all_tokens(text: str) -> list["Token"]:
    """Parses a file and gives every token in order. Joined, they are the file."""
    parser, trivia = _lossless_parser()
    trivia.clear()
    tokens = [*parser.parse(text).scan_values(lambda _: True), *trivia]
    return sorted(tokens, key=lambda token: token.start_pos or 0)


def read_commands(source: Source) -> list[Command]:
    scanned = scan_commands(source.text)
    return parse_commands(source) if scanned is None else scanned


@cache
def _scanners() -> tuple[re.Pattern[str], re.Pattern[str]]:
    """For a command's opening, and for an argument. Both always match, so neither backtracks."""
    named = terminals(grammar_text("cmake"))
    gap = "(?:{BLANK}|{BRACKET_COMMENT}|{LINE_COMMENT})*".format_map(named)
    kinds = "|".join(f"(?P<{kind}>{named[kind]})" for kind in _ARGUMENT_KINDS)
    opening = rf"{gap}(?:(?P<NAME>{named['NAME']})[ \t\n]*\()?"
    return re.compile(opening), re.compile(f"{gap}(?:{kinds})?")


def scan_commands(text: str) -> list[Command] | None:
    """`None` for a text that is not merely a row of commands."""
    openings, tokens = _scanners()
    commands, end = [], 0
    while (opening := openings.match(text, end)) and (name := opening["NAME"]):
        arguments, depth = [], 0
        for token in tokens.finditer(text, opening.end()):
            kind, end = token.lastgroup or "", token.end()
            if kind == "CLOSE" and not depth:
                break
            depth += (kind == "OPEN") - (kind == "CLOSE")
            if kind not in _ARGUMENT_KINDS or depth > MAX_NESTING:
                return None
            arguments.append(_argument(kind, token[kind], end))
        span = Span(opening.start("NAME"), end)
        commands.append(Command(name.lower(), name, span, tuple(arguments)))
    return commands if opening and opening.end() == len(text) else None


def parse_commands(source: Source) -> list[Command]:
    from lark import Tree, UnexpectedInput

    try:
        tree = _quick_parser().parse(source.text)
    except UnexpectedInput as error:
        at_end = getattr(getattr(error, "token", None), "type", "") == "$END"
        where = "a command is never closed" if at_end else f"syntax error on line {error.line}"
        raise ParseError(source.path, f"not valid CMake: {where}") from error
    nodes = (node for node in tree.children if isinstance(node, Tree))
    return [_command(source, cast("list[Token]", node.children)) for node in nodes]


def _command(source: Source, tokens: Iterable["Token"]) -> Command:
    name, _, *inside, close = tokens
    steps = ((token.type == "OPEN") - (token.type == "CLOSE") for token in inside)
    check_nesting(source, max(accumulate(steps), default=0))
    arguments = tuple(_argument(token.type, token.value, token.end_pos or 0) for token in inside)
    span = Span(name.start_pos or 0, close.end_pos or 0)
    return Command(name.lower(), str(name), span, arguments)


def _argument(kind: str, text: str, end: int) -> Argument:
    outer = Span(end - len(text), end)
    if kind not in ("QUOTED", "BRACKET"):
        return Argument(text, Item(outer, outer), kind)
    left = right = 1
    if kind == "BRACKET":
        right = text.index("[", 1) + 1
        left = right + text.startswith("\n", right)
    return Argument(text[left:-right], Item(outer, Span(outer.start + left, end - right)), kind)
