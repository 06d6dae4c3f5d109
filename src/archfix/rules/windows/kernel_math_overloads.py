"""`floor` and `ceil` in kernels, where MSVC's `<cmath>` offers overloads for the host only."""

import re
from collections.abc import Iterator

from archfix.cpp.code import Code
from archfix.cpp.editing import wrap
from archfix.project import Project
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

_INTEGER = re.compile(r"(?:unsigned|signed|long|short|int|size_t|u?int\d+_t| )+")
_CASTS = re.compile(r"\((\w+)\)(?=\s*[\w(])|static_cast<(\w+)>")


def check(source: Source, project: Project) -> Iterator[Fault]:
    if "__global__" not in source.text and "__device__" not in source.text:
        return
    code, cuda = project.code(source), project.target.cuda
    lacks_overloads = cuda and (10, 1) <= cuda < (11, 3)
    for name in ("floor", "ceil"):
        for call in code.calls(name):
            start = call.span.start
            function = project.scopes(source).function_at(start)
            in_device_code = function and function.on_device and start >= function.body.start
            if not in_device_code or len(call.arguments) != 1:
                continue
            types = _operand_types(project, code, call.arguments[0])
            floating = {name for name in types if not _INTEGER.fullmatch(name)}
            message = f"on Windows this {name} is a host function"
            if floating == {"float"} and lacks_overloads:
                qualifier = len("std::") * code.text.endswith("std::", 0, start)
                edit = source.replace((start - qualifier, start + len(name)), f"{name}f")
                yield Fault(source, start, message, [edit])
            elif not floating or (lacks_overloads and not floating & {"double", "?"}):
                # A template's type may be double, so floorf would lose precision.
                edits = wrap(code, call.arguments[0], "static_cast<double>(", ")")
                yield Fault(source, start, message, edits)


def _operand_types(project: Project, code: Code, span: Span) -> set[str]:
    """The types of an expression's operands; `?` stands for any that cannot be told."""
    casts = list(_CASTS.finditer(code.text, *span))
    types = {cast[1] or cast[2] for cast in casts}
    for word in code.find(r"(?<![\w.])(?:\d[\w.]*|\.\d\w*|[A-Za-z_]\w*(?:\.\w+|\s*\()?)", span):
        if any(cast.start() <= word.start() < cast.end() for cast in casts):
            continue
        if re.match(r"[\d.]", word[0]):
            types.add(
                "int" if word[0].isdigit() else "float" if word[0].endswith("f") else "double"
            )
        elif re.match(r"(?:threadIdx|blockIdx|blockDim|gridDim)\.", word[0]):
            types.add("int")
        else:
            declared = project.scopes(code.source).declaration_of(Span(*word.span()))
            types.add(declared.type if declared and declared.type != "auto" else "?")
    return types
