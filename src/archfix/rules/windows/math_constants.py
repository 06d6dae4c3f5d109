"""`M_PI` and its kin, which MSVC defines only under `_USE_MATH_DEFINES`."""

import re
from collections.abc import Iterator

from archfix.project import Project, includes
from archfix.project.build.model import require_flag
from archfix.project.build.owners import is_compiled
from archfix.text.faults import Fault
from archfix.text.source import Source

_CONSTANT = r"\bM_(?:PI(?:_[24])?|[12]_PI|2_SQRTPI|SQRT2|SQRT1_2|LN2|LN10|LOG2E|LOG10E|E)\b"
# These reach ATen/core/MT19937RNGEngine.h, which supplies the constants for MSVC.
_TORCH_DEFINES_IT = re.compile(
    r"ATen/(?:ATen|Context|cuda/CUDAContext)\.h|torch/(?:extension|torch|all|types|script)\.h"
)


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not re.search(_CONSTANT, source.text):
        return
    use = next(project.code(source).find(_CONSTANT), None)
    if not use or not is_compiled(project, source):
        return
    if any(
        _TORCH_DEFINES_IT.match(header) and not includes.resolve(project, header, source.folder)
        for header in includes.headers_seen(project, source)
    ):
        return
    if includes.defines(project, source, use[0]):
        return
    # nvcc includes <math.h> before the first line of a .cu file, so a #define there is too late.
    if source.path.endswith(".cu") or not includes.defines(project, source, "_USE_MATH_DEFINES"):
        reason = f"MSVC hides {use[0]}"
        yield from require_flag(project, source, use.start(), "-D_USE_MATH_DEFINES", reason)
