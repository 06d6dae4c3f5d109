"""Parses CMake with the grammar in `grammars/cmake.lark`."""

from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from archfix.resources import data_folder
from archfix.text.source import MAX_NESTING, Item, ParseError, Source, Span, check_nesting

if TYPE_CHECKING:
    from lark import Lark, Token

_TRIVIA = ("BLANK", "LINE_COMMENT", "BRACKET_COMMENT", "BOM")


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

    grammar = (data_folder("grammars") / "cmake.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", keep_all_tokens=True, **options)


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
    from lark import Tree, UnexpectedInput

    try:
        tree = _quick_parser().parse(source.text)
    except UnexpectedInput as error:
        at_end = getattr(getattr(error, "token", None), "type", "") == "$END"
        where = "a command is never closed" if at_end else f"syntax error on line {error.line}"
        raise ParseError(source.path, f"not valid CMake: {where}") from error
    commands = []
    for node in tree.children:
        if isinstance(node, Tree):
            name, _, *inside, close = cast("list[Token]", node.children)
            if len(inside) > MAX_NESTING:
                steps = ((token.type == "OPEN") - (token.type == "CLOSE") for token in inside)
                check_nesting(source, max(accumulate(steps)))
            span = Span(name.start_pos or 0, close.end_pos or 0)
            commands.append(Command(name.lower(), str(name), span, tuple(map(_argument, inside))))
    return commands


def _argument(token: "Token") -> Argument:
    start, end, text = token.start_pos or 0, token.end_pos or 0, token.value
    if token.type == "UNQUOTED":
        span = Span(start, end)
        return Argument(text, Item(span, span), token.type)
    left = right = 0
    if token.type == "QUOTED":
        left = right = 1
    elif token.type == "BRACKET":
        right = text.index("[", 1) + 1
        left = right + text.startswith("\n", right)
    item = Item(Span(start, end), Span(start + left, end - right))
    return Argument(text[left : len(text) - right], item, token.type)
