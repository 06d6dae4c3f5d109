"""The TH and THC headers, and the includes that `THC.h` used to bring along."""

import re
from collections.abc import Iterator

from archfix.cpp.code import Code, Include
from archfix.project import Project, includes
from archfix.text.branches import conditions_around
from archfix.text.faults import Fault
from archfix.text.source import Source

# torch once put the folders TH and THC themselves on the include path.
_TH_HEADER = re.compile(r"(?:THC?/.*|THC(?:[A-Z]\w*)?|TH)\.(?:h|hpp|cuh)")
_CODE_LINE = re.compile(r"(?m)^[ \t]*[^#\s]")
_STILL_SHIPPED = ("THCAtomics.cuh", "THCDeviceUtils.cuh")
_SUCCESSORS = {
    "THCThrustAllocator.cuh": "ATen/cuda/ThrustAllocator.h",
    "THCNumerics.cuh": "ATen/NumericUtils.h",
}
_BRINGS_ATEN = re.compile(
    r"ATen/ATen\.h|torch/(?:extension|torch|all|script|types|serialize/tensor)\.h"
)


def check(source: Source, project: Project) -> Iterator[Fault]:
    code = project.code(source)
    gone = [
        include
        for include in code.includes
        if _TH_HEADER.fullmatch(include.header) and not include.header.endswith(_STILL_SHIPPED)
        if not includes.resolve(project, include.header, source.folder)
        if not any("__has_include" in test for test in conditions_around(include.directive.arms))
    ]
    present: set[str] = set()
    for include in gone:
        present.update(_included_in_time(project, code, include))
        wanted = [
            header
            for header in _replacements(project, code, include.header)
            if header not in present
        ]
        present.update(wanted)
        span = include.directive.span
        if wanted:
            edit = source.replace(span, "\n".join(f"#include <{header}>" for header in wanted))
        else:
            edit = source.delete_lines(span, comment="//")
        yield Fault(source, span.start, f"<{include.header}> is gone", [edit])


def _included_in_time(project: Project, code: Code, gone: Include) -> Iterator[str]:
    """The headers that come before any of the project's own code that follows an include."""
    after = gone.directive.span.end
    for include in code.includes:
        if include.directive.span.start > after:
            code_between = _CODE_LINE.search(code.text, after, include.directive.span.start)
            if code_between or includes.resolve(project, include.header, code.source.folder):
                return
        if not include.directive.arms[1:]:
            yield include.header


def _replacements(project: Project, code: Code, header: str) -> Iterator[str]:
    has_aten = any(map(_BRINGS_ATEN.match, includes.headers_seen(project, code.source)))
    if not has_aten and re.search(r"\b(?:at::|AT_)", code.text):
        yield "ATen/ATen.h"
    if header.startswith("THC"):
        # It brings the CUDA runtime, cuBLAS and the current stream, as THC.h did.
        yield _SUCCESSORS.get(header.removeprefix("THC/"), "ATen/cuda/CUDAContext.h")
