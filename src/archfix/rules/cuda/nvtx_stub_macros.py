"""Macros that stand in for NVTX calls, and clash with the NVTX header that CCCL 3 includes."""

from collections.abc import Iterator

from archfix.project import Project
from archfix.project.build.cccl import CCCL_HEADER
from archfix.project.build.model import Build
from archfix.project.build.owners import units_of
from archfix.project.includes import headers_seen, is_unit
from archfix.text.faults import Fault
from archfix.text.source import Source


def check(source: Source, project: Project) -> Iterator[Fault]:
    disabled = ("DISABLE_NVTX", "NVTX_DISABLE")
    if "define nvtx" not in source.text or any(word in source.text for word in disabled):
        return
    code = project.code(source)
    stub = next(code.find(r"#\s*define\s+(nvtx(?:Range|Mark|Name|Domain|Initialize)\w*)\("), None)
    if not stub:
        return
    later = [
        include.header for include in code.includes if include.directive.span.start > stub.start()
    ]
    for unit in units_of(project, source) if not is_unit(source.path) else ():
        later += headers_seen(project, project.files[unit])
    if any(map(CCCL_HEADER.match, later)) and not Build(project, source).has_flag(
        "|".join(disabled)
    ):
        edit = source.insert_line_before(stub.start(), "#define CCCL_DISABLE_NVTX")
        message = f"Thrust and CUB now include NVTX, which this {stub[1]} macro breaks"
        yield Fault(source, stub.start(), message, [edit])
