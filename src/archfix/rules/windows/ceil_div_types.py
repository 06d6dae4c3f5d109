"""`THCCeilDiv(t.numel(), 512L)`: on Windows, `int64_t` is not `long`."""

from collections.abc import Iterator

from archfix.project import Project
from archfix.project.ceil_div import mismatched, widen
from archfix.text.faults import Fault
from archfix.text.source import Source

_NAMES = ("THCCeilDiv", "THCRoundUp", "at::ceil_div", "at::round_up", "at::cuda::ATenCeilDiv")


def check(source: Source, project: Project) -> Iterator[Fault]:
    code = project.code(source)
    for name in _NAMES:
        for call in code.calls(name):
            is_definition = code.defines_macro_at(call.span.start)
            if not is_definition and mismatched(project, code, call):
                message = "the arguments have different types on Windows; they all become int64_t"
                yield Fault(source, call.span.start, message, widen(project, code, call))
