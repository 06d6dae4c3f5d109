"""Edits of a call's arguments and of a list's elements."""

from collections.abc import Sequence

import libcst as cst

from archfix.python.file import PythonFile
from archfix.text.source import Edit, Span


def keyword_value(call: cst.Call, keyword: str) -> cst.BaseExpression | None:
    values = (arg.value for arg in call.args if arg.keyword and arg.keyword.value == keyword)
    return next(values, None)


def add_keyword(file: PythonFile, call: cst.Call, keyword: str, value: str) -> Edit:
    source, last = file.source, call.args[-1].value
    end = max(file.span(node).end for node in (last, *last.rpar))
    start = file.span(call.args[-1]).start
    margin = source.text[source.line_span(start).start : start]
    gap = " " if margin.strip() else f"\n{margin}"
    # Replacing the last character makes two additions to one call take turns.
    return source.replace((end - 1, end), f"{source.text[end - 1]},{gap}{keyword}={value}")


def extend_keyword(file: PythonFile, call: cst.Call, keyword: str, element: str) -> list[Edit]:
    """Adds to the list that a keyword takes. Empty where `**options` may be giving it."""
    source, given = file.source, keyword_value(call, keyword)
    if not given:
        is_hidden = any(argument.star for argument in call.args)
        return [] if is_hidden else [add_keyword(file, call, keyword, f"[{element}]")]
    if isinstance(given, cst.List) and given.elements:
        last = file.span(given.elements[-1].value)
        return [source.replace(last, f"{source[last]}, {element}")]
    text = file.text(given)
    if isinstance(given, cst.IfExp | cst.BooleanOperation):
        text = f"({text})"
    added = f"[{element}]" if text in ("[]", "None") else f"[*{text}, {element}]"
    return [source.replace(file.span(given), added)]


def remove_elements(
    file: PythonFile, node: cst.List, doomed: Sequence[cst.BaseElement]
) -> list[Edit]:
    """The elements must stand side by side."""
    spans = [file.whole_span(element.value) for element in node.elements]
    first, last = node.elements.index(doomed[0]), node.elements.index(doomed[-1])
    if last + 1 < len(spans):
        gone = Span(spans[first].start, spans[last + 1].start)
    elif first:
        gone = Span(spans[first - 1].end, spans[last].end)
    else:
        return [file.source.replace(file.span(node), "[]")]
    return [file.source.replace(gone, "")]
