"""A home-made `atomicAdd(double*, double)`, which CUDA has had itself since 8.0."""

import re
from collections.abc import Iterator

from archfix.project import Project, includes
from archfix.project.symbols import Symbols
from archfix.text.faults import Fault
from archfix.text.source import Source

_GUARD = "defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600"
_DEFINITION = re.compile(r"double\s+atomicAdd\s*\(\s*double\b")
_OWN_GUARD = re.compile(r"(?i)atomic(?!\w*_(?:H|CUH|HPP))")
_BELOW_PASCAL = re.compile(r"\(?\s*__CUDA_ARCH__\s*<\s*600\s*\)?")


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not _DEFINITION.search(source.text):
        return
    code = project.code(source)
    for function in Symbols(project, source).functions_named("atomicAdd"):
        start = function.header.start
        if not _DEFINITION.search(code[function.header]):
            continue
        in_namespace = function.declaration.statement.block.kind != "file"
        # CUDA declares its own in the host pass, and for architectures from 6.0.
        clashes = any(code.reachable_with(start, {"__CUDA_ARCH__": arch}) for arch in (None, 750))
        arms = code.arms_at(start)
        guarded = any(_OWN_GUARD.search(arm.condition) for arm in arms)
        is_renamed = Symbols(project, source).is_macro("atomicAdd")
        if in_namespace or is_renamed or "template" in code[function.header]:
            continue
        if not clashes or guarded or not includes.compiled_by_nvcc(project, source):
            continue
        if arms and _BELOW_PASCAL.fullmatch(arms[-1].condition) and len(arms[-1].siblings) == 1:
            edits = [source.replace(arms[-1].header, f"#if {_GUARD}")]
        else:
            edits = [
                source.insert(source.line_span(start).start, f"#if {_GUARD}\n"),
                source.insert_line_after(function.body.end, "#endif"),
            ]
        yield Fault(source, start, "CUDA defines atomicAdd for double itself from sm_60", edits)
