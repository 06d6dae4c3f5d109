"""Reads the command lines in Makefiles and scripts: their words, assignments and tests."""

import re
from collections.abc import Iterator

from archfix.builds.statements import Mode, Statement, Word, references, split_item
from archfix.builds.toolkit_guards import TEST_OPERATORS, ToolkitVariables
from archfix.text.branches import Arm, Truth, all_true, any_true
from archfix.text.source import Item, Source, Span

_QUOTED = r""""(?:[^"\\\n]|\\.)*"|'[^'\n]*'"""
_TOKEN = re.compile(rf"""(?:{_QUOTED}|[^\s\\;]|\\[^\n])+|;""", re.DOTALL)
_BATCH_TOKEN = re.compile(r"""(?:"[^"\n]*"|[^\s^]|\^[^\n])+""")
_WHOLLY_QUOTED = re.compile(_QUOTED, re.DOTALL)
_SETTING = re.compile(r"(?:-D)?(?!arch=|code=)([A-Za-z_]\w*)(?::[A-Z]+)?(\+?)=")
_DECLARERS = ("export", "local", "readonly", "declare", "ARG", "ENV")
_FALLBACK = re.compile(r"\$\{(\w+):?[-=]([^{}]*)\}")
_BUILDS_NOTHING = re.compile(
    r"[@+-]*(?:\S*/)?"
    r"(?:echo|printf|sed|grep|awk|cuobjdump|nvdisasm|nvprune|rem|\$\((?:info|warning|error))",
    re.IGNORECASE,
)
_OPERAND = r"""["']?0?(?:\$+[({]?|%)(\w+)[)}%]?["']?"""
_COMPARISON = re.compile(
    rf"""{_OPERAND}\s*\\?["']?(-[a-z]{{2}}|[<>=!]=|[<>=])["']?\s*["']?([\d.]+)["']?"""
)
_COMPARING_FUNCTION = re.compile(rf"""\bver\w*_([gl][te])\s+{_OPERAND}\s+["']?([\d.]+)["']?""")


def _item(source: Source, span: Span) -> Item:
    quoted = span.end - span.start > 1 and _WHOLLY_QUOTED.fullmatch(source.text, *span)
    return Item(span, Span(span.start + 1, span.end - 1) if quoted else span)


def tokens(source: Source, span: Span) -> list[Span]:
    pattern = _BATCH_TOKEN if source.language == "batch" else _TOKEN
    return [Span(*match.span()) for match in pattern.finditer(source.text, *span)]


def words_in(source: Source, span: Span) -> tuple[Word, ...]:
    """A quoted token is one item of several words; any other token is one word."""
    words: list[Word] = []
    for token in tokens(source, span):
        item = _item(source, token)
        if item.quoted:
            words += split_item(source, item)
        elif source[token] != ";":
            words.append(Word(source[token], *token, item))
    return tuple(words)


def read_command(source: Source, span: Span, arms: tuple[Arm, ...]) -> Iterator[Statement]:
    """The command itself, then each `NAME=value`, `-DNAME=value` and `${NAME:-value}` in it."""
    words, text = words_in(source, span), source[span]
    if not words:
        return
    if _BUILDS_NOTHING.fullmatch(words[0].text):
        yield Statement(source, span, words[0].text, "probe", "", words, arms, references(text))
        return
    line = tokens(source, span)
    alone = len(line) == 1 or (len(line) == 2 and words[0].text in _DECLARERS)
    command, settings = "assign" if alone else "setting", []
    for token in line:
        setting = _SETTING.match(source.text, *token)
        if not setting:
            continue
        value = Span(setting.end(), token.end)
        item = _item(source, value)
        fallback = _FALLBACK.fullmatch(source.text, *item.inner)
        if fallback:
            item = _item(source, Span(*fallback.span(2)))
        mode: Mode = "default" if fallback else "append" if setting[2] else "set"
        values, reads = tuple(split_item(source, item)), references(source[value])
        settings.append(Statement(source, span, command, mode, setting[1], values, arms, reads))
    if not (alone and settings):
        yield Statement(source, span, words[0].text, "run", "", words, arms, references(text))
    yield from settings


def evaluate_test(text: str, toolkit: ToolkitVariables) -> Truth:
    """Evaluates comparisons of the CUDA version by `test`, `[`, `expr`, `bc` or a `version_ge`."""
    return any_true(
        all_true(_compare(term, toolkit) for term in re.split(r"&&|\s-a\s", alternative))
        for alternative in re.split(r"\|\||\s-o\s", text)
    )


def _compare(term: str, toolkit: ToolkitVariables) -> Truth:
    if "! " in term:
        return None
    if call := _COMPARING_FUNCTION.search(term):
        return toolkit.compare(call[2], TEST_OPERATORS[f"-{call[1]}"], call[3])
    if not (match := _COMPARISON.search(term)):
        return None
    sign = {**TEST_OPERATORS, "=": "=="}.get(match[2], match[2])
    return None if sign.startswith("-") else toolkit.compare(match[1], sign, match[3])
