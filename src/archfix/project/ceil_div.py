"""Gives the arguments of `THCCeilDiv` or `at::ceil_div`, and the `std::min` around it, one type."""

import re

from archfix.cpp.code import Call, Code
from archfix.cpp.editing import wrap
from archfix.project import Project
from archfix.project.symbols import Symbols
from archfix.project.symbols.known_types import common_type
from archfix.text.source import Edit, Span

_LITERAL = re.compile(r"(\d\w*?)([uUlL]*)")
_LONG_CAST = re.compile(
    r"\(\s*(long)\s*\)\s*[\w.:>()-]+|static_cast<\s*(long)\s*>\s*\(.*\)", re.DOTALL
)


def _integer_type(project: Project, code: Code, span: Span) -> str | None:
    operands = Symbols(project, code.source).types.operands(span)
    # A product with a tensor's size is that wide, whatever integer the other factor is.
    if any(operand and operand.number == "int64_t" for operand in operands):
        return "int64_t"
    found = common_type(operands)
    return (found.number or found.name) if found else None


def mismatched(project: Project, code: Code, call: Call) -> bool:
    """Whether the call, or the `std::min` around it, mixes types on this target."""
    if len(call.arguments) != 2:
        return False
    operands = call.arguments + _sibling_operands(code, call)
    types = [_integer_type(project, code, operand) for operand in operands]
    windows = project.target.windows
    same_as_int64 = "long long" if windows else "long"
    same = {same_as_int64: "int64_t", f"unsigned {same_as_int64}": "size_t", "uint64_t": "size_t"}
    known = {same.get(name, name) for name in types if name}
    # A value of unknown type beside 512L is a tensor's size far more often than a long.
    return len(known) > 1 or (windows and None in types[:2] and "long" in known)


def keeps_linux_as_it_is(project: Project, code: Code, call: Call) -> bool:
    """Whether every operand that has a known type is an `int64_t` there already."""
    operands = call.arguments + _sibling_operands(code, call)
    types = {_integer_type(project, code, operand) for operand in operands}
    return types <= {"long", "int64_t", None}


def _sibling_operands(code: Code, call: Call) -> list[Span]:
    nearby = Span(max(call.span.start - 300, 0), call.span.start)
    for name in code.find(r"\bstd::(?:min|max)\b", nearby):
        outer = code.call(Span(*name.span()))
        if outer and call.span in outer.arguments:
            return [argument for argument in outer.arguments if argument != call.span]
    return []


def widen(project: Project, code: Code, call: Call) -> list[Edit]:
    edits: list[Edit] = []
    for operand in call.arguments + _sibling_operands(code, call):
        text = code[operand]
        if literal := _LITERAL.fullmatch(text):
            edits.append(code.source.replace(operand, f"int64_t{{{literal[1]}}}"))
        elif cast := _LONG_CAST.fullmatch(code.text, *operand):
            edits.append(code.source.replace(cast.span(cast.lastindex or 0), "int64_t"))
        elif _integer_type(project, code, operand) != "int64_t":
            edits += wrap(code, operand, "static_cast<int64_t>(", ")")
    return edits
