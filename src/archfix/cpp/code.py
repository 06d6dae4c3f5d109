"""Reads C, C++ and CUDA as tokens, macro bodies included, each within its `#if` arms.

Comments, string contents and unreachable arms are blanked in place. What is left has the offsets
of the file, so tokens are found by pattern and only the stretches that matter are walked.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from archfix.cpp.brackets import pair_brackets
from archfix.cpp.preprocessor import Macros, evaluate, may_take, number_in, target_macros
from archfix.text.branches import Arm, Conditionals, Truth, reachable
from archfix.text.source import Source, Span, check_nesting
from archfix.toolchain.target import Target

_NOISE = re.compile(
    r"""(//[^\n\\]*(?:\\.?[^\n\\]*)*|/\*.*?(?:\*/|\Z)"""
    r"""|"(?<=R")([^\s()\\"]{0,16})\(.*?(?:\)\2"|\Z)"""
    r"""|"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|'(?:(?<![0-9a-fA-F]')|(?<=\bu8'))(?:[^'\\\n]|\\.){1,8}')""",
    re.DOTALL,
)
_DIRECTIVE = re.compile(r"\n[ \t]*(#[ \t]*(\w*)([^\n]*))")
_OPENS_A_GUARD = re.compile(
    r"\s*(?:#\s*pragma\s+once\s*)?(#\s*ifndef\s+(\w+))\s*#\s*define\s+\2"
    r"(?:[ \t]+1)?[ \t]*\n(?!\s*#\s*endif)"
)
_CODE = re.compile(r"\S")
_HEADER = re.compile(r"""\s*([<"])([^>"\n]+)[>"]""")
_ARGUMENT_MARK = re.compile(r"[()\[\]{},]|(?<=\w)<[\w\s:*&,]{0,200}>(?=\s*(?:[({]|::))")
_NUMBER = re.compile(r"0[0-7]{0,9}|[1-9][0-9]{0,8}")
_MACRO = re.compile(r"\s*(\w+)(.*)")
_CONDITIONS = {"if": "{}", "ifdef": "defined {}", "ifndef": "!defined {}", "elif": "{}"}
_ACCESSORS = (".", "->", "::")
# Nested four deep. `a < b && c > (d)` is none.
_TEMPLATE_ARGUMENTS = r"<(?:[\w\s:*,]|&(?=\s*[,>])" + r"|<(?:[\w\s:*,&]" * 3 + ")*>" * 4
_LAST_LINK = re.compile(rf"(?:\b(?:\w+_cast\s+|\w+)(?:{_TEMPLATE_ARGUMENTS})?|[.)\]]|->|::)\Z")
_CONTROL_BEFORE = re.compile(r"\b(?:if|for|while)\s*\Z")
_AFTER_WORD_OR_DOT = re.compile(r"(?<=[\w.])|(?<=->)")
_TOKEN = re.compile(r"\w+|::|->|\S")
# Words that stand before a name without being its type or part of it.
KEYWORDS = frozenset({
    "return", "else", "new", "delete", "case", "goto", "sizeof", "throw", "typename", "do",
    "define", "using", "namespace", "not", "and", "or",
})  # fmt: skip


class Directive(NamedTuple):
    name: str
    span: Span
    rest: Span
    arms: tuple[Arm, ...]

    @property
    def live(self) -> bool:
        return reachable(self.arms)


class Include(NamedTuple):
    header: str
    header_span: Span
    quoted: bool
    directive: Directive


class Call(NamedTuple):
    span: Span
    """From the name to the closing parenthesis."""
    arguments: list[Span]


def mask(text: str) -> str:
    """Blanks comments and string contents, and joins continued lines."""
    # In threes: code, a comment or a string, and the delimiter of a raw string.
    parts = _NOISE.split(text)
    parts[1::3] = [
        " " * len(noise)
        if noise[0] == "/" or len(noise) < 2
        else noise[0] + " " * (len(noise) - 2) + noise[0]
        for noise in parts[1::3]
    ]
    del parts[2::3]
    return "".join(parts).replace("\\\n", "  ")


def comments(text: str) -> Iterator[re.Match[str]]:
    return (match for match in _NOISE.finditer(text) if match[0][0] == "/")


@lru_cache(maxsize=4096)
def _pattern_of(name: str) -> re.Pattern[str]:
    return re.compile(r"\s*::\s*".join(map(re.escape, name.split("::"))) + r"\b")


def may_use(text: str, name: str) -> bool:
    """Whether `Code.uses` can find a name, judged by a file's plain text."""
    starts = (use.start() for use in _pattern_of(name).finditer(text)) if name in text else ()
    return any(not _AFTER_WORD_OR_DOT.match(text, start) for start in starts)


class Code:
    def __init__(self, source: Source, target: Target) -> None:
        self.source = source
        self.target = target
        self.masked = mask(source.text)
        self._calls: dict[Span, Call | None] = {}
        self.macros = target_macros(target)
        self.directives = list(self._read_directives())
        self._directive_starts = [directive.span.start for directive in self.directives]

    def _read_directives(self) -> Iterator[Directive]:
        """A conditional directive carries the arms that are open after it."""
        conditionals, macros = Conditionals(), dict(self.macros)
        guard = _OPENS_A_GUARD.match(self.masked)
        for match in _DIRECTIVE.finditer("\n" + self.masked):
            name, rest = match[2], match[3]
            span = Span(match.start(1) - 1, match.start(1) - 1 + len(match[1].rstrip()))
            if name in _CONDITIONS:
                operand = rest if name in ("if", "elif") else "".join(_TOKEN.findall(rest)[:1])
                condition = _CONDITIONS[name].format(operand.strip())
                enter = conditionals.switch if name == "elif" else conditionals.open
                enter(span, condition, self._holds(condition, macros))
                check_nesting(self.source, len(conditionals.arms))
                if guard and guard.start(1) == span.start:
                    conditionals.arms[-1].wraps_file = True
            elif name == "else":
                conditionals.switch(span)
            elif name == "endif":
                if len(conditionals.arms) == 1:
                    first, *others = conditionals.arms[0].siblings
                    first.wraps_file &= not (others or _CODE.search(self.masked, span.end))
                conditionals.close(span.start)
            elif name in ("define", "undef") and (macro := _MACRO.match(rest)):
                value = macro[2].strip()
                if conditionals.taken is not False:
                    macros.pop(macro[1], None)
                if name == "define" and all(a.taken or a.guards_file for a in conditionals.arms):
                    macros[macro[1]] = number_in(value) if _NUMBER.fullmatch(value) else True
            start = min(match.start(3) - 1, span.end)
            yield Directive(name, span, Span(start, span.end), conditionals.arms)

    def _holds(self, condition: str, macros: Macros) -> Truth:
        if "__CUDA_ARCH__" not in condition or not self.target.archs:
            return evaluate(condition, macros)
        # The file is compiled once for the host and once for each architecture.
        passes = [None, *{arch.number * 10 for arch in self.target.archs}]
        results = {evaluate(condition, {**macros, "__CUDA_ARCH__": value}) for value in passes}
        return results.pop() if len(results) == 1 else None

    @cached_property
    def text(self) -> str:
        """The code that the target compiles, with `#define` lines and no other directive."""
        pieces, position, live = [], 0, True
        for directive in self.directives:
            start, end = directive.span
            pieces.append(self.masked[position:start] if live else " " * (start - position))
            live = directive.live
            keep = live and directive.name == "define"
            pieces.append(self.masked[start:end] if keep else " " * (end - start))
            position = end
        tail = self.masked[position:]
        return "".join([*pieces, tail if live else " " * len(tail)])

    @cached_property
    def includes(self) -> list[Include]:
        """The includes that the target can reach."""
        found = []
        for directive in self.directives:
            wanted = directive.name == "include" and directive.live
            if wanted and (match := _HEADER.match(self.source.text, directive.rest.start)):
                found.append(Include(match[2], Span(*match.span(2)), match[1] == '"', directive))
        return found

    @property
    def names_a_scope(self) -> bool:
        """As only C++ does. The colons of an `asm` do not count."""
        return bool(re.search(r"::\s*[\w~]", self.text))

    def __getitem__(self, span: Span) -> str:
        return self.text[span.start : span.end]

    def find(self, pattern: str, within: Span | None = None) -> Iterator[re.Match[str]]:
        return re.compile(pattern).finditer(self.text, *(within or (0, len(self.text))))

    def uses(self, name: str, within: Span | None = None) -> Iterator[Span]:
        """Where a name stands as a whole token, and not as a member of something."""
        for match in _pattern_of(name).finditer(self.text, *(within or (0, len(self.text)))):
            if not _AFTER_WORD_OR_DOT.match(self.text, match.start()):
                yield Span(*match.span())

    def before(self, offset: int, length: int = 200) -> str:
        """The code just before an offset, without the blanks that end it."""
        end = offset
        while end and self.text[end - 1].isspace():
            end -= 1
        return self.text[max(end - length, 0) : end]

    def defines_macro_at(self, offset: int) -> bool:
        """Whether the name at an offset is the one that a `#define` introduces."""
        return self.before(offset).endswith("define")

    def directive_at(self, offset: int) -> Directive | None:
        index = bisect_right(self._directive_starts, offset)
        latest = self.directives[index - 1] if index else None
        return latest if latest and latest.span.holds(offset) else None

    def arms_at(self, offset: int) -> tuple[Arm, ...]:
        index = bisect_right(self._directive_starts, offset)
        return self.directives[index - 1].arms if index else ()

    def reachable_with(self, offset: int, macros: Macros) -> bool:
        """Whether an offset can be compiled when these macros are known as well."""
        arms = self.arms_at(offset)
        return not arms or may_take(arms, {**self.macros, **macros})

    def has_alternative(self, offset: int, name: str) -> bool:
        """Whether another arm of an enclosing `#if` uses `name`: the project chooses itself."""
        return any(
            name in self.source.text[other.header.end : other.end]
            for arm in self.arms_at(offset)
            if arm.taken is None
            for other in arm.siblings
            if other is not arm and other.taken is not False
        )

    @cached_property
    def _partners(self) -> dict[int, int]:
        return pair_brackets(self.text, ((entry.name, entry.span) for entry in self.directives))

    def partner(self, offset: int) -> int | None:
        """The offset of the bracket that matches the one at `offset`."""
        return self._partners.get(offset)

    @cached_property
    def _marks(self) -> list[tuple[int, int]]:
        """After each bracket, the parenthesis that is open there, or -1 for none."""
        marks, opened = [(-1, -1)], [-1]
        for mark in re.finditer(r"[(){}]", self.text):
            at = mark.start()
            if mark[0] in "({" and self.partner(at) is not None:
                opened.append(at if mark[0] == "(" else -1)
            elif mark[0] in ")}" and self.partner(at) is not None and len(opened) > 1:
                opened.pop()
            marks.append((at, opened[-1]))
        return marks

    def opening_around(self, offset: int) -> int:
        """The innermost parenthesis around an offset within its braces, or -1."""
        return self._marks[bisect_left(self._marks, (offset, -1)) - 1][1]

    def brace_depth(self, offset: int) -> int:
        return self.text.count("{", 0, offset) - self.text.count("}", 0, offset)

    def trimmed(self, start: int, end: int) -> Span:
        text = self.text[start:end]
        end = start + len(text.rstrip())
        return Span(end - len(text.strip()), end)

    def call(self, name: Span) -> Call | None:
        """The call that a name begins, or `None` if no parenthesis follows it."""
        if name not in self._calls:
            self._calls[name] = self._read_call(name)
        return self._calls[name]

    def _read_call(self, name: Span) -> Call | None:
        opening = re.compile(r"\s*\(").match(self.text, name.end)
        close = self.partner(opening.end() - 1) if opening else None
        if not opening or close is None:
            return None
        arguments, start = [], opening.end()
        position = start
        while mark := _ARGUMENT_MARK.search(self.text, position, close):
            position = max(self.partner(mark.start()) or 0, mark.end())
            if mark[0] == ",":
                arguments.append(self.trimmed(start, mark.start()))
                start = mark.end()
        if arguments or self.text[start:close].strip():
            arguments.append(self.trimmed(start, close))
        return Call(Span(name.start, close + 1), arguments)

    def calls(self, name: str, within: Span | None = None) -> Iterator[Call]:
        return filter(None, map(self.call, self.uses(name, within)))

    def operand_before(self, end: int) -> Span:
        """The postfix expression, such as `a.b[i]->c()`, that ends at an offset."""
        start = end = self.trimmed(max(end - 200, 0), end).end
        while (earlier := self._link_before(start, first=start == end)) is not None:
            start = earlier
        return Span(start, end)

    def _link_before(self, start: int, first: bool) -> int | None:
        """Where the name, accessor or bracket pair starts that continues an operand leftwards."""
        end = self.trimmed(max(start - 200, 0), start).end
        link = _LAST_LINK.search(self.text, max(end - 200, 0), end)
        if (
            not link
            or link[0] in KEYWORDS
            or self.directive_at(end - 1) != self.directive_at(start)
        ):
            return None
        left, right = link[0], "." if first else self.text[start]
        if right in ".-":
            joins = left not in _ACCESSORS
        elif right in "([:":
            # Only a blank tells `f(a)(b)` from `if (a) (b)`, and `F(b)` from `#define F (b)`.
            apart = left == ")" or self.defines_macro_at(link.start())
            joins = left not in _ACCESSORS and not (apart and (end < start or right == ":"))
        else:
            joins = left in _ACCESSORS
        if not joins:
            return None
        if left not in ")]":
            return link.start()
        opening = self.partner(link.start())
        is_condition = opening and _CONTROL_BEFORE.search(self.text, max(opening - 20, 0), opening)
        return None if is_condition else opening
