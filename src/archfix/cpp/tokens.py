"""One level of C++ code as tokens, in which each pair of brackets counts as one."""

import re
from typing import NamedTuple

from archfix.cpp.code import Code
from archfix.text.source import Span

_TOKEN = re.compile(
    r"""\.?\d(?:[eEpP][-+]|[\w.'])*|\w+|" *"|' *'|<<<|\.\.\.|::|->|\#\#|\+\+|--|&&|\|\|"""
    r"|(?:<<|>>|[-+*/%&|^!<>=])=?|\S"
)
_GROUPS = {"(": "()", "[": "[]", "{": "{}"}
_ANGLE_MARK = re.compile(r"->|<<|<=|&&(?!\s*[>,.])|\|\||[<>?;()\[\]{}]")
_TAKES_CONDITIONS = re.compile(r"template|\w*(?:enable_if|conditional)\w*")
_LONGEST_TEMPLATE = 2000


class Token(NamedTuple):
    """A group's text is its brackets alone: `()`, `[]`, `{}`, `<>`, `[[]]` or `<<<>>>`."""

    text: str
    start: int
    end: int

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    @property
    def inside(self) -> Span:
        return Span(self.start + 1, self.end - 1)

    @property
    def is_name(self) -> bool:
        return self.text.isidentifier()


def tokens_in(code: Code, span: Span) -> list[Token]:
    tokens: list[Token] = []
    position, text = span.start, code.text
    while match := _TOKEN.search(text, position, span.end):
        word, (start, position) = match[0], match.span()
        if word in _GROUPS and start < (close := code.partner(start) or 0) < span.end:
            word, position = "[[]]" if text.startswith("[[", start) else _GROUPS[word], close + 1
        elif word == "<<<" and (close := text.find(">>>", start, span.end)) > 0:
            word, position = "<<<>>>", close + 3
        elif word == "<" and tokens and tokens[-1].is_name and tokens[-1].text != "operator":
            if close := closing_angle(code, Span(start, span.end), tokens[-1].text):
                word, position = "<>", close + 1
        elif word[0] in "\"'":
            word = word[0] * 2
        tokens.append(Token(word, start, position))
    return tokens


def closing_angle(code: Code, span: Span, name: str = "") -> int:
    """Where the template arguments end that open a span, or 0 if its `<` is a comparison."""
    position, depth = span.start + 1, 1
    limit = min(span.end, span.start + _LONGEST_TEMPLATE)
    while mark := _ANGLE_MARK.search(code.text, position, limit):
        position, sign = max(code.partner(mark.start()) or 0, mark.start()) + 1, mark[0]
        position = max(position, mark.end())
        if sign in ";)]}" or (sign in ("&&", "||", "?") and not _TAKES_CONDITIONS.fullmatch(name)):
            break
        depth += (sign == "<") - (sign == ">")
        if not depth:
            return 0 if re.match(r"=|\s*\d", code.text[position : position + 8]) else mark.start()
    return 0


def split(tokens: list[Token], separator: str = ",") -> list[list[Token]]:
    parts: list[list[Token]] = [[]]
    for token in tokens:
        if token.text == separator:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts if tokens else []


def span_of(tokens: list[Token]) -> Span:
    return Span(tokens[0].start, tokens[-1].end)


def shape_of(tokens: list[Token]) -> str:
    """The tokens' texts, each followed by one blank, for a regular expression to read."""
    return "".join(f"{token.text} " for token in tokens)
