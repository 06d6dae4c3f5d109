"""`x.type().zeros(sizes)` and `at::zeros(x.type(), sizes)`, as torch 0.4 had them."""

import re
from collections.abc import Iterator

from archfix.cpp.code import Call, Code
from archfix.cpp.editing import drop_argument
from archfix.project import Project, includes
from archfix.text.faults import Fault
from archfix.text.source import Edit, Source, Span

# Each method's function, and the counts of arguments for which the two mean the same.
_METHODS = {
    "tensor": ("empty", (0, 1)),
    "tensorFromBlob": ("from_blob", (2, 3, 4)),
    **{name: (name, (1,)) for name in ("zeros", "ones", "rand", "randn")},
}
_METHOD = rf"\.({'|'.join(_METHODS)}|toType)\s*\("
_FUNCTION = r"(?:at|torch)::(?:zeros|ones|empty|full|randn?|arange|eye)\b"
_TYPE = re.compile(
    r"(?:.*(?:\.|->)type\s*\(\s*\)|(?:at::|torch::)?(?:CUDA|CPU)\s*\(.*\))"
    r"(?:\s*\.(?:toScalarType|toBackend|cpu|cuda)\s*\([^()]*(?:\(\))?\))*",
    re.DOTALL,
)
_NAMES_A_TYPE = re.compile(r"type\s*\(\s*\)|C(?:UDA|PU)\s*\(")
_LONGEST_TYPE = 300


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not _NAMES_A_TYPE.search(source.text):
        return
    code = project.code(source)
    for name in code.find(_METHOD):
        call, converts = code.call(Span(*name.span(1))), name[1] == "toType"
        if not call or (converts and len(call.arguments) != 1):
            continue
        kind = call.arguments[0] if converts else code.operand_before(name.start())
        if not _is_type(project, code, kind) or includes.declares(project, source, name[1]):
            continue
        if converts:
            edit = source.replace(name.span(1), "to")
            yield Fault(source, name.start(1), "toType takes only a scalar type", [edit])
        else:
            yield _method_as_function(code, kind, name[1], call)
    for name in code.find(_FUNCTION):
        call = code.call(Span(*name.span()))
        if call and len(call.arguments) > 1 and _is_type(project, code, call.arguments[0]):
            edits = [drop_argument(code, call, 0), _as_last_argument(code, call.arguments[0], call)]
            yield Fault(source, name.start(), f"{name[0]} takes the type last", edits)


def _is_type(project: Project, code: Code, span: Span) -> bool:
    text = code[span]
    if text.isidentifier():
        declared = project.scopes(code.source).declaration(text, span.start)
        text = declared.initializer.strip() if declared else ""
    return len(text) < _LONGEST_TYPE and bool(_TYPE.fullmatch(text))


def _method_as_function(code: Code, owner: Span, method: str, call: Call) -> Fault:
    source, (function, counts) = code.source, _METHODS[method]
    if len(call.arguments) not in counts:
        advice = f"a type has no {method}(); use at::empty_strided or at::from_blob"
        return Fault(source, call.span.start, advice)
    name = Span(owner.start, call.span.start + len(method))
    edits = [source.replace(name, f"at::{function}"), _as_last_argument(code, owner, call)]
    return Fault(source, call.span.start, f"a type's {method}() is now at::{function}", edits)


def _as_last_argument(code: Code, kind: Span, call: Call) -> Edit:
    options = re.sub(r"\btype\s*\(\s*\)\Z", "options()", code.source[kind])
    if not call.arguments:
        return code.source.insert(call.span.end - 1, f"{{0}}, {options}")
    return code.source.insert(call.arguments[-1].end, f", {options}")
