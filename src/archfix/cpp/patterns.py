"""Patterns of C++ tokens with holes, such as `$x.type().zeros($size)`.

`$x` stands for one argument or operand, and `$rest...` for any number of arguments. A hole that is
given globs stands for a name, or for a part of one, as in `toC$kind`.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import dropwhile, pairwise, product, takewhile

from archfix.cpp.code import Code
from archfix.cpp.tokens import closing_angle
from archfix.errors import ArchfixError
from archfix.text.source import Edit, Span

_HOLE = re.compile(r"\$(?:\{(\w+)\}|(\w+))")
_PART = re.compile(r'"[^"]*"|\$\w+\.\.\.|(?:\$\{\w+\}|[\w$])+|::|->|\S')
_GLOB = re.compile(r"(?:\w|\?|\[\w+\])*(?:\*(?:\w|\?|\[\w+\])*)?")
_WILDCARD = re.compile(r"\[\w+\]|[*?]")
_ANY = {"?": r"\w", "*": r"\w*"}
_STEP = re.compile(r"\s*(\w+|->|::|\S)")
_GAP = r"(?:[\s\\]|/\*(?:[^*]|\*(?!/)){0,400}\*/|//.*\n)*"
_LONGEST_MATCH = 4000
_MOST_PARTS = 60
_NEAR = 300


@dataclass(frozen=True)
class Match:
    spans: list[Span]
    """One for each part of the pattern."""
    holes: dict[str, Span]

    @property
    def span(self) -> Span:
        return Span(self.spans[0].start, self.spans[-1].end)


def holes_in(text: str) -> list[str]:
    return [hole[1] or hole[2] for hole in _HOLE.finditer(text)]


def _is_word(part: str) -> bool:
    return bool(re.match(r"[\w$]", part))


def _at_a_words_start(expression: str) -> str:
    """With the left edge tested after the plain text, a search can skip ahead to that."""
    plain = re.split(r"\W", expression)[0]
    return rf"{plain}(?<!\w{plain}){expression[len(plain) :]}"


def _rarity(words: set[str]) -> tuple[int, float]:
    """Long words are rare, unless one among them is so short that it is everywhere."""
    lengths = list(map(len, words))
    return min(*lengths, 3), sum(lengths) / len(lengths)


class Pattern:
    def __init__(self, text: str, names: Mapping[str, Sequence[str]]) -> None:
        self.names = names
        self.parts: list[str] = _PART.findall(text)

    def is_open(self, part: str) -> bool:
        """Whether a part is a hole for an expression."""
        return any(hole not in self.names for hole in holes_in(part))

    def check(self, stands_alone: bool) -> None:
        """A pattern that is not a whole argument needs ends that can be found."""
        parts, open_parts = self.parts, list(map(self.is_open, self.parts))
        for glob in (glob for globs in self.names.values() for glob in globs):
            if not _GLOB.fullmatch(glob):
                raise ArchfixError(f"'{glob}' must be a name, with ?, [abc] and at most one *.")
        if not 0 < len(parts) <= _MOST_PARTS or any(part[0] == '"' for part in parts):
            raise ArchfixError(f"old must have 1 to {_MOST_PARTS} tokens, and no string.")
        for part in parts:
            if self.is_open(part) and not re.fullmatch(r"\$\w+(?:\.\.\.)?", part):
                raise ArchfixError(f"a hole inside the name '{part}' needs a list under name.")
            if len(holes_in(part)) > 2:
                raise ArchfixError(f"the name '{part}' has more than two holes.")
        if any(first and second for first, second in pairwise(open_parts)):
            raise ArchfixError("two holes in old need a token between them.")
        if stands_alone and (open_parts[-1] or (open_parts[0] and parts[1] != ".")):
            raise ArchfixError("old cannot end in a hole, and a first hole needs a . after it.")
        if stands_alone and not all(self.trigger_words):
            raise ArchfixError("old needs a name that is spelled out, at least in part.")

    @property
    def trigger_words(self) -> set[str]:
        """A file with a match holds one of these: the spellings of the most telling name."""
        return self._anchor[1]

    @cached_property
    def _anchor(self) -> tuple[int, set[str]]:
        """That name's index among the parts, and its spellings."""
        choices = [(0, {""})]
        for index, part in enumerate(self.parts):
            if _is_word(part) and not self.is_open(part):
                lists = (self.names[hole] for hole in holes_in(part))
                spellings = (_HOLE.sub("{}", part).format(*globs) for globs in product(*lists))
                choices.append((index, {max(_WILDCARD.split(s), key=len) for s in spellings}))
        return max(choices, key=lambda choice: _rarity(choice[1]))

    @cached_property
    def _expressions(self) -> list[re.Pattern[str] | None]:
        return [
            None if self.is_open(part) else re.compile(self._regex(part)) for part in self.parts
        ]

    def _regex(self, part: str) -> str:
        def either(hole: re.Match[str]) -> str:
            globs = self.names[hole[1] or hole[2]]
            globs = [re.sub(r"[?*]", lambda mark: _ANY[mark[0]], glob) for glob in globs]
            return f"({'|'.join(globs if hole.start() else map(_at_a_words_start, globs))})"

        if not _is_word(part):
            return r"\.|->" if part == "." else re.escape(part)
        spelled = _HOLE.sub(either, part)
        return (spelled if part[0] == "$" else _at_a_words_start(spelled)) + r"\b"

    def matches(self, code: Code) -> Iterator[Match]:
        first = int(self._expressions[0] is None)
        for start in (found.start() for found in code.find(r"\s*".join(self._opening))):
            directive = code.directive_at(start)
            limit = min(start + _LONGEST_MATCH, directive.span.end if directive else len(code.text))
            lead = [code.operand_before(start)] if first else []
            if all(span.start < span.end for span in lead):
                rest = self._spans(code, first, Span(start, limit), None, set())
                if rest is not None and (match := self._match(code, lead + rest)):
                    yield match

    @cached_property
    def _opening(self) -> list[str]:
        """The parts that are spelled out, from the first of them to the next hole."""
        spelled = dropwhile(lambda expression: not expression, self._expressions)
        return [f"(?:{part.pattern})" for part in takewhile(bool, spelled) if part]

    def may_match(self, text: str, words: Iterable[str]) -> bool:
        """A look at the plain text around these trigger words, which spares most files a parse."""
        before, after = self._around_the_anchor
        # A search skips ahead only to plain text, so each begins with its word.
        hits = (hit for word in words for hit in re.finditer(word + after, text))
        return any(
            not before or re.compile(before).search(text, max(hit.start() - _NEAR, 0), hit.end())
            for hit in hits
        )

    @cached_property
    def _around_the_anchor(self) -> tuple[str, str]:
        """Between the holes around it: all that is spelled out, and what follows its word."""
        index, words = self._anchor
        if not all(words):
            return "", ""
        earlier = list(takewhile(bool, reversed(self._expressions[: index + 1])))[::-1]
        later = list(takewhile(bool, self._expressions[index + 1 :]))
        spelled = [f"(?:{part.pattern})" for part in (*earlier, *later) if part]
        return _GAP.join(spelled), _GAP.join([r"\w*", *spelled[len(earlier) :]])

    def match_whole(self, code: Code, span: Span) -> Match | None:
        spans = self._spans(code, 0, span, span.end, set())
        return None if spans is None else self._match(code, spans)

    def _spans(
        self, code: Code, index: int, rest: Span, end: int | None, tried: set[tuple[int, int]]
    ) -> list[Span] | None:
        if index == len(self.parts):
            return [] if end in (None, rest.start) else None
        if (index, rest.start) in tried:
            return None
        tried.add((index, rest.start))
        step = _STEP.match(code.text, *rest)
        start = step.start(1) if step else rest.end
        if expression := self._expressions[index]:
            found = expression.match(code.text, start, rest.end)
            ends: Iterator[int] = iter([found.end()] if found else [])
        else:
            ends = _ends_of_hole(code, Span(start, rest.end), self.parts[index].endswith("..."))
        for stop in ends:
            following = self._spans(code, index + 1, Span(stop, rest.end), end, tried)
            if following is not None:
                return [Span(start, stop), *following]
        return None

    def _match(self, code: Code, spans: list[Span]) -> Match | None:
        """`None` if a hole that is written twice has two texts."""
        holes: dict[str, Span] = {}
        for part, expression, span in zip(self.parts, self._expressions, spans, strict=True):
            name = expression.match(code.text, *span) if expression else None
            for number, hole in enumerate(holes_in(part), 1):
                place = Span(*name.span(number)) if name else span
                if code.source[holes.setdefault(hole, place)].split() != code.source[place].split():
                    return None
        return Match(spans, holes)

    def names_in(self, match: Match) -> list[Span]:
        """The names that the pattern spells out, other than namespaces."""
        following = [*self.parts[1:], ""]
        return [
            span
            for part, after, span in zip(self.parts, following, match.spans, strict=True)
            if _is_word(part)
            and not part[0].isdecimal()
            and not self.is_open(part)
            and after != "::"
        ]

    def filled(self, code: Code, match: Match, template: str) -> str:
        """A template with the holes' text in it. `$x.` becomes `$x->` where the code has that."""
        for (hole, _), (part, span) in pairwise(zip(self.parts, match.spans, strict=True)):
            if part == "." and code[span] == "->" and self.is_open(hole):
                template = template.replace(f"{hole}.", f"{hole}->")
        template = re.sub(r"(\$\w+)\.\.\.", r"\1", template)
        return _HOLE.sub(lambda hole: code.source[match.holes[hole[1] or hole[2]]], template)

    def edits(self, code: Code, match: Match, new: str) -> Iterator[Edit]:
        """Changes only the tokens that differ, so that layout and comments stay."""
        source, spans, parts = code.source, match.spans, list(_PART.finditer(new))
        compared = SequenceMatcher(None, self.parts, [part[0] for part in parts], autojunk=False)
        for change, first, last, start, stop in compared.get_opcodes():
            if change == "equal":
                continue
            if change == "delete":
                leads = first == 0 or (self.parts[last - 1] == "," and last < len(spans))
                left = spans[first].start if leads else spans[first - 1].end
                right = spans[last].start if leads and last < len(spans) else spans[last - 1].end
                yield source.replace((left, right), "")
                continue
            text = self.filled(code, match, new[parts[start].start() : parts[stop - 1].end()])
            if change == "replace":
                yield source.replace((spans[first].start, spans[last - 1].end), text)
                continue
            before = new[parts[start - 1].end() : parts[start].start()] if start else ""
            after = new[parts[stop - 1].end() : parts[stop].start()] if stop < len(parts) else ""
            if first == 0 or (after and not before):
                yield source.insert(spans[first].start, text + after)
            else:
                yield source.insert(spans[first - 1].end, before + text)


def _ends_of_hole(code: Code, rest: Span, takes_many: bool) -> Iterator[int]:
    """Each place at which a hole can end with its brackets closed, nearest first."""
    position, previous = rest.start, ""
    if takes_many:
        yield position
    while (step := _STEP.match(code.text, position, rest.end)) and step[1] not in ")]};":
        if step[1] == "," and not takes_many:
            return
        position, at = step.end(), step.start(1)
        if step[1] in "([{":
            position = max(code.partner(at) or rest.end, at) + 1
        elif step[1] == "<" and previous.isidentifier():
            position = max(closing_angle(code, Span(at, rest.end)) + 1, position)
        previous = step[1]
        yield position
