"""Macros that stand in for NVTX calls, and clash with the NVTX header that CCCL 3 includes."""

import re
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.build.cccl import CCCL_HEADER
from archfix.project.build.model import Build
from archfix.project.build.owners import units_of
from archfix.project.includes import headers_seen, is_unit
from archfix.project.symbols import macros
from archfix.text.faults import Fault
from archfix.text.source import Source

_DECLARED_BY_NVTX = re.compile(
    r"nvtx(?:Domain)?(?:(?:RangePush|RangeStart|Mark)(?:A|W|Ex)|RangePop|RangeEnd"
    r"|Name(?:Category|OsThread)[AW])"
    r"|nvtxDomain(?:(?:Create|RegisterString)[AW]|Destroy|Resource(?:Create|Destroy))"
    r"|nvtxInitialize"
)
_DISABLES_IT = "#ifndef CCCL_DISABLE_NVTX\n#define CCCL_DISABLE_NVTX\n#endif"


def check(source: Source, project: Project) -> Iterator[Fault]:
    disabled = ("DISABLE_NVTX", "NVTX_DISABLE")
    if any(word in source.text for word in disabled):
        return
    code = project.code(source)
    stubs = (m for m in macros.defined_in(project, code) if _DECLARED_BY_NVTX.fullmatch(m.name))
    if not (stub := next((macro for macro in stubs if macro.body.head[3:]), None)):
        return
    start = stub.body.head[0].start
    later = [include.header for include in code.includes if include.directive.span.start > start]
    for unit in units_of(project, source) if not is_unit(source.path) else ():
        later += headers_seen(project, project.files[unit])
    if any(map(CCCL_HEADER.match, later)) and not Build(project, source).has_flag(
        "|".join(disabled)
    ):
        edit = source.insert_line_before(start, _DISABLES_IT)
        message = f"Thrust and CUB now include NVTX, which this {stub.name} macro breaks"
        yield Fault(source, start, message, [edit])
