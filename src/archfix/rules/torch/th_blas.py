"""The TH and THC BLAS calls. They keep their names, and a generated header supplies them."""

import re
from collections.abc import Iterator

from archfix.cpp.editing import drop_argument
from archfix.cpp.includes import add_include
from archfix.project import Project
from archfix.project.includes import is_unit
from archfix.project.shared_headers import built_together, shared_header
from archfix.project.symbols import Symbols
from archfix.resources import shipped_text
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

_HEADERS = {
    "th_blas_compat.h": r"\bTH(?:Float|Double)Blas_gem[mv]\b",
    "thc_blas_compat.h": r"\bTHCudaBlas_[SD](?:gemm(?:Batched|StridedBatched)?|gemv)\b",
}


def check(source: Source, project: Project) -> Iterator[Fault]:
    code = project.code(source)
    for header, pattern in _HEADERS.items():
        uses = [Span(*use.span()) for use in code.find(pattern)]
        calls = [
            call
            for use in uses
            if (call := code.call(use)) and Symbols(project, source).owner(use) == "vendor"
        ]
        if not calls or source.name == header:
            continue
        others = (s for s in project.mentioning("Blas_", "cpp") if re.search(pattern, s.text))
        users = built_together(project, source, others) if is_unit(source.path) else []
        start, (path, spelled) = calls[0].span.start, shared_header(source, users, header)
        edits = add_include(code, f'"{spelled}"', start)
        if not edits:
            continue
        if header.startswith("thc"):
            edits += [drop_argument(code, call, 0) for call in calls if call.arguments]
        text = shipped_text("torch", header)
        new_files = {} if path in project.files.languages else {path: text}
        message = f"torch's BLAS wrappers are gone; {header} supplies them"
        yield Fault(source, start, message, edits, new_files=new_files)
