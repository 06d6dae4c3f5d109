"""Removes and adds words of a statement in the style of the file."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, pairwise

from archfix.builds.statements import Statement, Word, references
from archfix.text.source import Edit, Item, Source, Span

# What may follow the last element on a line that can be deleted whole.
_LINE_TAIL = {
    "cmake": re.compile(r"[ \t]*(?:#(?!\[=*\[).*)?"),
    "python": re.compile(r"[ \t]*,?[ \t]*(?:#.*)?"),
    "batch": re.compile(r"[ \t]*\^"),
}
_CONTINUATION = re.compile(r"[ \t]*\\")
_SHORT_COMMENT = re.compile(r"(?:\A|\n[ \t]*)\n[ \t]*(#(?!\[).*\n(?:[ \t]*#.*\n)?)\Z")
_NEXT_CODE = re.compile(r"\n(?P<indent>[ \t]*)(?P<code>[^\s#].*)")


def remove_words(statement: Statement, doomed: Collection[Word]) -> list[Edit]:
    """Deletes words with their separators, and the statement itself if it then adds nothing."""
    source, doomed = statement.source, set(doomed)
    if not doomed:
        return []
    if source.language == "cmake":
        doomed = _with_emptied_expressions(statement.words, doomed)
    if adds_nothing(statement, doomed):
        return [_delete_statement(statement)]
    left = len(statement.words) - len(doomed)
    if not left and statement.command == "set" and not any(i.quoted for i in statement.items):
        return [source.replace((statement.words[0].start, statement.words[-1].end), '""')]
    if not left and source.language == "make" and statement.command == "assign":
        start = len(source.text[: statement.words[0].item.outer.start].rstrip(" \t"))
        return [source.replace((start, statement.span.end), "")]
    if source.language == "cmake" and "$<" in statement.text and '"' not in statement.text:
        # A generator expression may span several arguments, and its brackets touch their words.
        spans = [word.span for word in statement.words]
        return list(remove_spans(source, spans, {word.span for word in doomed}))
    edits: list[Edit] = []
    emptied = set()
    for item, group in groupby(statement.words, key=lambda word: word.item):
        words = list(group)
        if doomed.issuperset(words) and (left or source.language == "python" or not item.quoted):
            emptied.add(item.outer)
        else:
            gone = {word.span for word in words if word in doomed}
            edits += remove_spans(source, [word.span for word in words], gone, whole_lines=False)
    return edits + list(remove_spans(source, [item.outer for item in statement.items], emptied))


def _with_emptied_expressions(words: Sequence[Word], doomed: set[Word]) -> set[Word]:
    """Adds each `$<condition:`, `SHELL:` and `>` that would be left with nothing to hold."""
    kept: list[Word] = []
    for index, word in enumerate(words):
        closes = word.text == ">" and index and words[index - 1] in doomed
        if closes and kept and kept[-1].text == "SHELL:":
            doomed.add(kept.pop())
        if closes and kept and kept[-1].text.startswith("$<") and kept[-1].text.endswith(":"):
            doomed |= {kept.pop(), word}
        elif word not in doomed:
            kept.append(word)
    left = [word.item for word in kept]
    return doomed | {word for word in kept if word.text == "SHELL:" and left.count(word.item) == 1}


def adds_nothing(statement: Statement, without: Collection[Word]) -> bool:
    left = [word for word in statement.words if word not in without]
    if statement.source.language == "python":
        return not left and statement.mode == "append" and statement.command == "statement"
    if statement.command in ("add_definitions", "add_compile_definitions", "add_compile_options"):
        return not left
    if statement.command in ("target_compile_options", "target_link_libraries"):
        return all(word.text in ("PRIVATE", "PUBLIC", "INTERFACE") for word in left[1:])
    if statement.mode == "append":
        return not left
    only_itself = len(left) == 1 and re.fullmatch(r"\$[({]?\w+[)}]?|%\w+%", left[0].text)
    return (
        statement.mode == "set"
        and statement.command in ("set", "assign")
        and bool(only_itself)
        and references(left[0].text) == {statement.variable}
        and not re.search(r"\b(?:CACHE|PARENT_SCOPE|export)\b", statement.text)
    )


def _delete_statement(statement: Statement) -> Edit:
    """Python and the shell allow no empty block, so a block's only statement becomes a no-op."""
    source = statement.source
    before = source.text[: statement.span.start].rstrip()
    if source.language == "python" and re.search(r":[ \t]*(?:#.*)?(?:\n\s*#.*)*\Z", before[-400:]):
        return _delete_first_of_block(source, statement.span, header_end=len(before))
    if source.language == "shell" and before.endswith(("then", "else", "do", "{", "&&", "||")):
        return source.replace(statement.span, ":")
    return source.delete_lines(statement.span, comment="#")


def _delete_first_of_block(source: Source, span: Span, header_end: int) -> Edit:
    header, line = source.line_span(header_end), source.line_span(span.start)
    alone = re.fullmatch(r"\s*(?:#.*)?", source.text[span.end : source.line_span(span.end).end])
    following = _NEXT_CODE.search(source.text, span.end)
    goes_on = following and len(following["indent"]) >= span.start - line.start
    if alone and not goes_on and source[header].strip() == "else:":
        return source.delete_lines((header.start, span.end), comment="#")
    # A statement that adds flags may be deleted too, in the same pass.
    stays = following and not re.search(r"\+=|\.(?:append|extend)\b", following["code"])
    if alone and goes_on and stays and header != line:
        return source.delete_lines(span, comment="#")
    return source.replace(span, "pass")


def remove_spans(
    source: Source, spans: Sequence[Span], doomed: Collection[Span], whole_lines: bool = True
) -> Iterator[Edit]:
    """Deletes elements of a separated sequence, each run of them with one of its separators."""
    for is_doomed, group in groupby(range(len(spans)), key=lambda index: spans[index] in doomed):
        if not is_doomed:
            continue
        run = list(group)
        start, end = spans[run[0]].start, spans[run[-1]].end
        previous = spans[run[0] - 1].end if run[0] else None
        following = spans[run[-1] + 1].start if run[-1] + 1 < len(spans) else None
        first_line, last_line = source.line_span(start), source.line_span(end)
        tail = _LINE_TAIL.get(source.language, _CONTINUATION)
        opens_line = not source.text[first_line.start : start].strip()
        ends_line = tail.fullmatch(source.text, end, last_line.end)
        if whole_lines and opens_line and ends_line and not _opens_recipe(source, start, previous):
            yield source.replace((first_line.start, last_line.end + 1), "")
        elif following is not None and (previous in (None, start) or not ends_line):
            glued = following == end and previous not in (None, start)
            yield source.replace((previous or 0, end) if glued else (start, following), "")
        elif previous is not None and "#" not in source.text[previous:start]:
            yield source.replace((previous, end), "")
        else:
            comma = re.compile(r"\s*," if source.language == "python" else "")
            trailing = comma.match(source.text, end)
            yield source.replace((start, trailing.end() if trailing else end), "")


def _opens_recipe(source: Source, start: int, previous: int | None) -> bool:
    after_tab = source.text[start - 2 : start] == "\n\t"
    return previous is None and source.language == "make" and after_tab


def fills_items(statement: Statement, words: Sequence[Word]) -> bool:
    """Whether the words are all there is in their items."""
    text = statement.source.text
    first, last = words[0], words[-1]
    around = text[first.item.inner.start : first.start] + text[last.end : last.item.inner.end]
    return not around.strip()


def item_separator(statement: Statement, item: Item) -> str:
    """What to put before an item that is added after `item`, or in its place."""
    source = statement.source
    comma = "," if source.language == "python" else ""
    line = source.line_span(item.outer.start)
    if source.text[line.start : item.outer.start].strip() or line.start <= statement.span.start:
        return f"{comma} "
    joiner = {"cmake": "", "python": ",", "batch": " ^"}.get(source.language, " \\")
    return f"{joiner}\n{source.indent_at(item.outer.start)}"


def word_separator(statement: Statement, item: Item, default: str) -> str:
    """The separator that the words inside an item already use."""
    words = [word for word in statement.words if word.item == item]
    gaps = (statement.source.text[left.end : right.start] for left, right in pairwise(words))
    last = next((gap for gap in reversed(list(gaps)) if gap), default)
    return last if last.strip(" ;") == "" else " "


def insert_word_after(statement: Statement, word: Word, text: str) -> Edit:
    """Adds a word as an item of its own where `word` is one, and else inside the same item."""
    source, item = statement.source, word.item
    if not fills_items(statement, [word]):
        return source.insert(word.end, word_separator(statement, item, " ") + text)
    opening = source.text[item.outer.start : word.start]
    closing = source.text[word.end : item.outer.end]
    separator = item_separator(statement, item)
    return source.insert(item.outer.end, f"{separator}{opening}{text}{closing}")


def line_before_branches(statement: Statement, line: str) -> Edit:
    """Adds a line before a statement and outside the branches that a build may skip."""
    source, guard = statement.source, [arm for arm in statement.arms if not arm.taken]
    if source.language == "cmake" and statement.text[0].isupper():
        command, bracket, rest = line.partition("(")
        line = command.upper() + bracket + rest
    start = guard[0].siblings[0].header.start if guard else statement.span.start
    # A short comment right above belongs to the statement. One that opens the file does not.
    above = max(source.line_span(start).start - 300, 0), source.line_span(start).start
    if comment := _SHORT_COMMENT.search(source.text, *above):
        start = comment.start(1)
    return source.insert_line_before(start, line)
