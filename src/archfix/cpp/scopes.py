"""Finds functions and declarations in C++ tokens. It abstains where it would have to guess."""

import re
from bisect import bisect_right
from functools import cached_property
from typing import NamedTuple

from archfix.cpp.code import KEYWORDS, Code
from archfix.text.source import Span

_NOT_NAMES = frozenset({
    "__launch_bounds__", "__attribute__", "__declspec", "decltype", "noexcept", "alignas",
    "__align__", "throw", "C10_LAUNCH_BOUNDS_1", "C10_LAUNCH_BOUNDS_2",
})  # fmt: skip
_AFTER_DECLARED_NAME = re.compile(r"\s*(\[[^\]]*\])?\s*(?:=(?!=)([^;]{0,400})|[;,){(:])")
_OPENS_NO_FUNCTION = re.compile(r"\b(?:namespace|struct|class|union|enum)\s[\w\s:<>,]*\Z")
_TYPE_AT_END = re.compile(
    r"(?<![\w.>])((?:(?:unsigned|signed|long|short)\s+)*[A-Za-z_][\w:]*(?:<[^;{}()]*>)?)"
    r"((?:\s|[*&]|\b(?:const|__restrict__|__restrict|volatile)\b)*)\Z"
)


class Function(NamedTuple):
    name: str
    header: Span
    parameters: list[Span]
    body: Span
    on_device: bool


class Declaration(NamedTuple):
    type: str
    type_span: Span
    indirect: bool
    """A pointer or an array."""
    name_span: Span
    initializer: str
    initializer_span: Span


class Scopes:
    def __init__(self, code: Code) -> None:
        self.code = code
        self._mentions: dict[str, list[Span]] = {}

    @cached_property
    def functions(self) -> list[Function]:
        code, functions = self.code, []
        marks, position, header_start = re.compile(r"[{};(]|#[^\n]*"), 0, 0
        while mark := marks.search(code.text, position):
            position = mark.end()
            if mark[0] == "(":
                position = (code.partner(mark.start()) or mark.start()) + 1
                continue
            if mark[0] == "{" and (function := self._function(header_start, mark.start())):
                functions.append(function)
                position = function.body.end
            header_start = position
        return functions

    def _function(self, start: int, brace: int) -> Function | None:
        code, header = self.code, self.code.trimmed(start, brace)
        if _OPENS_NO_FUNCTION.search(code[header][-200:]):
            return None
        for name in code.find(r"\b(\w+|operator\s*(?:\(\)|[^\w\s(]+))(?=\s*\()", header):
            if name[1] not in _NOT_NAMES and (call := code.call(Span(*name.span()))):
                body = Span(brace, (code.partner(brace) or len(code.text) - 1) + 1)
                on_device = bool(re.search(r"__(?:global|device)__|DEVICE\b", code[header]))
                return Function(name[1], header, call.arguments, body, on_device)
        return None

    @cached_property
    def _starts(self) -> list[int]:
        return [function.header.start for function in self.functions]

    def function_at(self, offset: int) -> Function | None:
        index = bisect_right(self._starts, offset)
        latest = self.functions[index - 1] if index else None
        return latest if latest and offset < latest.body.end else None

    def declaration(self, name: str, offset: int) -> Declaration | None:
        """The declaration that a name refers to: in its function, else outside all functions."""
        function = self.function_at(offset)
        if function:
            local = self.code.uses(name, Span(function.header.start, offset + len(name)))
            if found := next(filter(None, map(self.declared_at, reversed(list(local)))), None):
                return found
        if name not in self._mentions:
            uses = self.code.uses(name)
            self._mentions[name] = [use for use in uses if not self.function_at(use.start)]
        outer = sorted(self._mentions[name], key=lambda use: (use.start > offset, -use.start))
        return next(filter(None, map(self.declared_at, outer)), None)

    def declaration_of(self, expression: Span) -> Declaration | None:
        """The declaration of an expression that is a bare name."""
        text = self.code[expression]
        return self.declaration(text, expression.start) if text.isidentifier() else None

    def declared_at(self, name: Span) -> Declaration | None:
        """The declaration that this mention of a name is, if it is one."""
        text = self.code.text
        after = _AFTER_DECLARED_NAME.match(text, name.end)
        if not after:
            return None
        start = max(name.start - 160, 0)
        before = text[start : name.start]
        # In `float a = 1, *b;` the type of `b` stands before `a`.
        listed = re.search(r"[;{}]\s*([^;{}()]*?[\s*&])\w+\s*(?:[=\[][^;{}()]*)?,[\s*&]*\Z", before)
        match = _TYPE_AT_END.search(before, *(listed.span(1) if listed else (0, len(before))))
        if not match or match[1] in KEYWORDS or not (match[2] or match[1].endswith(">")):
            return None
        opener = before[: match.start()].rstrip()
        if "*" in match[2] or "&" in match[2]:
            after_operator = opener and not re.search(r"[\w;{}(,:]\Z", opener)
            multiplied = after_operator or opener.endswith("return")
            if multiplied or (opener.endswith(("(", ",")) and not self._in_signature(name.start)):
                return None
        stars = before.rpartition(",")[2] if listed else match[2]
        type_span = Span(start + match.start(1), start + match.end(1))
        initializer = self.code.trimmed(*after.span(2)) if after[2] else Span(name.end, name.end)
        indirect = "*" in stars or bool(after[1])
        type_name = " ".join(match[1].split())
        return Declaration(type_name, type_span, indirect, name, after[2] or "", initializer)

    def _in_signature(self, offset: int) -> bool:
        function = self.function_at(offset)
        return not function or offset < function.body.start or "for" in self.code.before(offset, 40)
