"""Gives the arguments of `THCCeilDiv` or `at::ceil_div`, and the `std::min` around it, one type."""

import re

from archfix.cpp.code import Call, Code
from archfix.cpp.editing import wrap
from archfix.project import Project
from archfix.text.source import Edit, Span

_LITERAL = re.compile(r"(\d\w*?)([uUlL]*)")
_CAST = re.compile(
    r"\(\s*([\w: ]+?)\s*\)\s*[\w.:>()-]+"
    r"|(?:static_cast<\s*([\w: ]+?)\s*>|(\w+_t|int))\s*[({].*[)}]",
    re.DOTALL,
)
_LONG_CAST = re.compile(
    r"\(\s*(long)\s*\)\s*[\w.:>()-]+|static_cast<\s*(long)\s*>\s*\(.*\)", re.DOTALL
)
_ALIASES = {
    "long int": "long",
    "std::int64_t": "int64_t",
    "int32_t": "int",
    "unsigned int": "unsigned",
}


def type_of(project: Project, code: Code, span: Span, depth: int = 0) -> str | None:
    """The integer type of a simple expression, or `None` if it cannot be told."""
    text = code[span]
    if literal := _LITERAL.fullmatch(text):
        return {"": "int", "l": "long", "ll": "long long"}.get(literal[2].lower(), "unsigned")
    if cast := _CAST.fullmatch(text):
        name = cast[cast.lastindex or 0]
        return _ALIASES.get(name, name)
    if re.search(r"(?:\.|->)\s*(?:numel\s*\(|(?:size|stride)\s*\(\s*[^\s)])", text):
        return "int64_t"
    if not re.fullmatch(r"[\w\s*+/()-]+", text) or re.search(r"\w\s*\(", text) or depth > 8:
        return None
    operands = {
        _named_type(project, code, Span(*word.span()), depth) for word in code.find(r"\w+", span)
    }
    ranked = [name for name in ("int64_t", "long", "int") if name in operands]
    if "int64_t" in operands or (ranked and operands <= set(ranked)):
        return ranked[0]
    return operands.pop() if len(operands) == 1 else None


def _named_type(project: Project, code: Code, word: Span, depth: int) -> str | None:
    if code[word][0].isdigit():
        return type_of(project, code, word)
    if macro := re.search(rf"#\s*define\s+{code[word]}\s+(\d+)\s*\n", code.text):
        return type_of(project, code, Span(*macro.span(1)))
    declared = project.scopes(code.source).declaration(code[word], word.start)
    if not declared or declared.indirect:
        return None
    if declared.type != "auto":
        return _ALIASES.get(declared.type, declared.type)
    return type_of(project, code, declared.initializer_span, depth + 1)


def mismatched(project: Project, code: Code, call: Call) -> bool:
    """Whether the call, or the `std::min` around it, mixes types on this target."""
    if len(call.arguments) != 2:
        return False
    operands = call.arguments + _sibling_operands(code, call)
    types = [type_of(project, code, operand) for operand in operands]
    windows = project.target.windows
    same_as_int64 = "long long" if windows else "long"
    known = {"int64_t" if name == same_as_int64 else name for name in types if name}
    # A value of unknown type beside 512L is a tensor's size far more often than a long.
    return len(known) > 1 or (windows and None in types[:2] and "long" in known)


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
        elif type_of(project, code, operand) != "int64_t":
            edits += wrap(code, operand, "static_cast<int64_t>(", ")")
    return edits
