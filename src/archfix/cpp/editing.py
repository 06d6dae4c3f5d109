"""Edits that many C++ rules need: arguments and statements."""

import re
from collections.abc import Sequence

from archfix.cpp.code import Call, Code
from archfix.cpp.tokens import closing_angle, span_of, split, tokens_in
from archfix.text.branches import runs_whenever
from archfix.text.source import Edit, Span

_THEN_ELSE = re.compile(r"\s*;(?=\s*else\b)")


def drop_argument(code: Code, call: Call, index: int) -> Edit:
    arguments = call.arguments
    if index + 1 < len(arguments):
        return code.source.replace((arguments[index].start, arguments[index + 1].start), "")
    start = arguments[index - 1].end if index else arguments[index].start
    return code.source.replace((start, arguments[index].end), "")


def template_use(code: Code, name: Span) -> Call | None:
    """A name with the `<...>` that follows it, whose arguments are read like those of a call."""
    opening = re.compile(r"\s*<").match(code.text, name.end)
    close = opening and closing_angle(code, Span(opening.end() - 1, len(code.text)))
    if not opening or not close:
        return None
    parts = split(tokens_in(code, Span(opening.end(), close)))
    return Call(Span(name.start, close + 1), [span_of(part) for part in parts if part])


def wrap(code: Code, span: Span, before: str, after: str) -> list[Edit]:
    return [code.source.insert(span.start, before), code.source.insert(span.end, after)]


def under_test(code: Code, span: Span, test: str) -> list[Edit]:
    """Puts `#if` and `#endif` around a span, and keeps out any code that shares its lines."""
    source, line = code.source, code.source.line_span(span.start)
    before = source.text[line.start : span.start]
    if code.text[line.start : span.start].strip() or "*/" in before:
        opening = source.replace((line.start + len(before.rstrip()), span.start), f"\n#if {test}\n")
    else:
        opening = source.insert(line.start, f"#if {test}\n")
    closing = source.insert_line_after(span.end, "#endif")
    if code.text[span.end : closing.start].strip(" ;\t\n"):
        closing = source.insert(span.end, "\n#endif\n")
    return [opening, closing]


def braces_before_else(code: Code, call: Call, edits: list[Edit]) -> list[Edit]:
    """For edits that turn a call into a bare `if`, which `; else` cannot follow."""
    source, directive = code.source, code.directive_at(call.span.start)
    if directive and not code.text[call.span.end : directive.span.end].strip():
        # The project's own macro ends in it, and is used before an `else` in its turn.
        uses = code.calls(code[directive.rest].partition("(")[0].strip())
        starts_body = code.before(call.span.start, 1) == ")" and "if" not in code[directive.rest]
        if starts_body and any(_THEN_ELSE.match(code.text, use.span.end) for use in uses):
            ending = source.insert(call.span.end, "; } while (0)")
            return [source.insert(call.span.start, "do { "), *edits, ending]
    if semicolon := _THEN_ELSE.match(code.text, call.span.end):
        return [source.insert(call.span.start, "{ "), *edits, source.insert(semicolon.end(), " }")]
    return edits


def without_base(code: Code, base: Span) -> Edit:
    """Takes one entry out of a class's list of bases."""
    access = re.compile(r"(?:\b(?:public|private|protected|virtual)\s+)*(?:::)?\Z")
    found = access.search(code.text, max(base.start - 100, 0), base.start)
    start = found.start() if found else base.start
    if comma := re.compile(r"\s*,\s*").match(code.text, base.end):
        return code.source.replace((start, comma.end()), "")
    mark = code.trimmed(max(start - 200, 0), start).end - 1
    return code.source.replace((code.trimmed(max(mark - 200, 0), mark).end, base.end), "")


def back_to_mark(code: Code, offset: int, marks: str) -> int:
    """The offset just after the nearest earlier mark, or 0. Closed parentheses are stepped over."""
    while offset and code.text[offset - 1] not in marks:
        closes = code.text[offset - 1] == ")"
        offset = (code.partner(offset - 1) or offset - 1) if closes else offset - 1
    return offset


def statement_around(code: Code, span: Span) -> Span | None:
    """The whole statement that holds a span, if it stands directly in a block."""
    start = back_to_mark(code, span.start, ";{}")
    end = code.text.find(";", span.end)
    statement = code.trimmed(start, end + 1)
    text = code[statement]
    compound = re.match(r"(?:if|else|for|while|do|case|default|switch)\b", text) or "#" in text
    if end < 0 or compound or "{" in text or code.directive_at(span.start):
        return None
    return statement if text.count("(") == text.count(")") else None


def lines_of_statement(code: Code, span: Span) -> Span | None:
    """The whole lines that an `#if` can repeat around a span, such as the body of a bare `if`."""
    source, end = code.source, code.text.find(";", span.end)
    if end < 0 or code.directive_at(span.start):
        return None
    for part in (statement_around(code, span) or Span(span.start, end), span):
        lines = Span(source.line_span(part.start).start, source.line_span(part.end).end)
        since_last = re.split(r"[;{}]", code.before(lines.start, 2000))[-1]
        in_parentheses = since_last.count("(") > since_last.count(")")
        whole = not in_parentheses and code[lines].count("(") == code[lines].count(")")
        # The brace of `if (f(a)) {` is left out, so that it stands once.
        if code[lines].rstrip().endswith("{") and part is span:
            lines = Span(lines.start, code.trimmed(lines.start, code.text.rindex("{", *lines)).end)
        if whole and not re.search(r"[#{}]|/\*|\*/", source[lines]):
            return lines
    return None


def top_level_start(code: Code, offset: int) -> int:
    """Where lines can go before the outermost declaration around an offset, and its comment."""
    start = position = 0
    marks = re.compile(r"[{(;]|#[^\n]*")
    while mark := marks.search(code.masked, position, offset):
        partner = code.partner(mark.start()) or 0
        if partner >= offset:
            break
        position = max(partner + 1, mark.end())
        if directive := code.directive_at(mark.start()):
            if directive.span.holds(offset):
                break
            # A directive may stand inside a declaration, as after `extern "C"`.
            is_inside = code.text[start : mark.start()].rstrip().endswith(('"', ")"))
            position = directive.span.end
            start = start if is_inside and "extern" in code.text[start : mark.start()] else position
        elif mark[0] == ";" or (
            mark[0] == "{" and not code.masked[position:offset].lstrip().startswith(";")
        ):
            start = position
    if not start:
        return code.masked.rfind("\n", 0, len(code.masked) - len(code.masked.lstrip())) + 1
    blanks = re.compile(r"[^\n]*\n(?:[ \t]*\n)*").match(code.masked, start, offset)
    if not blanks:
        return start
    next_line = code.masked.index("\n", start) + 1
    own_lines = re.compile(r"(?:[ \t]*\n)*").match(code.source.text, next_line)
    return own_lines.end() if own_lines else start


def above_all(code: Code, uses: Sequence[Span], lines: str) -> list[Edit]:
    """Puts lines before the declaration with the first use, if that serves every use."""
    start = top_level_start(code, uses[0].start)
    serves_all = all(runs_whenever(code.arms_at(start), code.arms_at(use.start)) for use in uses)
    return [code.source.insert(start, lines)] if serves_all else []


def after_the_includes(code: Code, use: int, lines: str) -> list[Edit]:
    """Puts lines below the last include that is read whenever a use is, for every later use."""
    before = (line.directive for line in code.includes if line.directive.span.end < use)
    arms = code.arms_at(use)
    plain = [d for d in before if runs_whenever(d.arms, arms) and not code.brace_depth(d.span.end)]
    return [code.source.insert_line_after(line.span.end, lines) for line in plain[-1:]]


def enclosing_call(code: Code, offset: int) -> tuple[str, Call] | None:
    """The innermost call or kernel launch that has an offset among its arguments, and its name."""
    position = code.opening_around(offset) + 1
    callee = re.compile(r"(\w+)\s*(?:<[^;()<>]*>\s*)?(?:<<<[^;]*>>>\s*)?\(\Z")
    start = max(position - 400, 0)
    if not code.text[start : position - 1].rstrip().endswith(">"):
        # A plain name cannot begin before these, which saves trying each word of the stretch.
        start = max(start, *(code.text.rfind(mark, start, position - 1) for mark in ";(){},"))
    name = callee.search(code.text, start, position) if position else None
    call = code.call(Span(name.start(), position - 1)) if name else None
    return (name[1], call) if name and call else None
