"""`THCCeilDiv(t.numel(), 512L)`: on Windows, `int64_t` is not `long`."""

from collections.abc import Iterator

from archfix.project import Project
from archfix.project.ceil_div import keeps_linux_as_it_is, mismatched, widen
from archfix.project.symbols import Symbols
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

_NAMES = ("THCCeilDiv", "THCRoundUp", "at::ceil_div", "at::round_up", "at::cuda::ATenCeilDiv")


def check(source: Source, project: Project) -> Iterator[Fault]:
    code = project.code(source)
    for name in _NAMES:
        for call in code.calls(name):
            # The project's own function of this name may take any two types.
            use = Span(call.span.start, call.span.start + len(name))
            declared = Symbols(project, source).declarations(use)
            is_own = any("TH" not in entry.code.source.name for entry in declared)
            if not is_own and mismatched(project, code, call):
                message = "the arguments have different types on Windows; they all become int64_t"
                unsafe = not keeps_linux_as_it_is(project, code, call)
                yield Fault(source, call.span.start, message, widen(project, code, call), unsafe)
