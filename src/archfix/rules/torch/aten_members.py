"""`x.toCFloat()`, and CUDA calls on `at::globalContext()`."""

import re
from collections.abc import Iterator

from archfix.cpp.includes import add_include
from archfix.project import Project, includes
from archfix.text.faults import Fault
from archfix.text.source import Source

_TO_NUMBER = re.compile(r"\.(toC(Float|Double|Half|Byte|Char|Short|Int|Long))\s*\(\s*\)")
_ON_CONTEXT = re.compile(
    r"globalContext\s*\(\s*\)\s*\.(getCurrent(?:CUDAStream|DeviceProperties))\b"
)


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not (_TO_NUMBER.search(source.text) or _ON_CONTEXT.search(source.text)):
        return
    code = project.code(source)
    for call in _TO_NUMBER.finditer(code.text):
        if not includes.declares(project, source, call[1]):
            new = f"item().to{call[2]}"
            edit = source.replace(call.span(1), new)
            yield Fault(source, call.start(1), f"{call[1]}() is now {new}()", [edit])
    for call in _ON_CONTEXT.finditer(code.text):
        start = code.operand_before(call.start(1) - 1).start
        edits = [
            source.replace((start, call.start(1)), "at::cuda::"),
            *add_include(code, "ATen/cuda/CUDAContext.h", start),
        ]
        yield Fault(source, start, f"{call[1]} is now in at::cuda", edits)
