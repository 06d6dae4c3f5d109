"""`thrust::identity<T>`, which some code uses as a cast. The other names are a table."""

import re
from collections.abc import Iterator

from archfix.catalogue.schema import Rename
from archfix.cpp.code import Code
from archfix.project import Project
from archfix.project.tables import renamed
from archfix.text.faults import Fault
from archfix.text.source import Source

_OLD = "thrust::identity"
_IDENTITY = Rename(_OLD, "::cuda::std::identity", "cuda/std/functional", template_arguments="drop")
_CAST = Rename(_OLD, "cub::CastOp", "cub/thread/thread_operators.cuh")
_TYPED = re.compile(rf"{_OLD}\s*<(?!\s*(?:void\s*)?>)")
# These compute in the type that the functor returns, so a sum of chars would overflow without it.
_TAKES_ITS_TYPE = re.compile(r"transform_(?:iterator|(?:in|ex)clusive_scan)\b[^;{}]*\Z")


def check(source: Source, project: Project) -> Iterator[Fault]:
    if _OLD not in source.text:
        return
    code = project.code(source)
    for entry in (_IDENTITY, _CAST):
        for fault in renamed(entry, source, project):
            if _is_cast(code, fault.offset) == (entry is _CAST):
                yield fault


def _is_cast(code: Code, offset: int) -> bool:
    return bool(
        _TYPED.match(code.text, offset) and _TAKES_ITS_TYPE.search(code.before(offset, 500))
    )
