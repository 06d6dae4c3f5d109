"""Instructions in a project's kernels that older cards lack."""

import re

from archfix.cpp.code import comments
from archfix.project import Project
from archfix.project.build.reach import reached
from archfix.text.source import Span
from archfix.toolchain.arch import Arch

_SINCE = {
    "__reduce_": (80, r"__reduce_(?:add|min|max|and|or|xor)_sync"),
    "redux.sync": (80, r"redux\.sync"),
    "cp.async": (80, r"cp\.async\."),
    "mbarrier.": (80, r"mbarrier\.(?:init|arrive)"),
    "m16n8k": (80, r"mma\.sync\.aligned\.m16n8k(?:16|32)"),
    "tf32": (80, r"precision::tf32|(?:mma|cvt)\.[\w.]*tf32"),
    ".e4m3": (89, r"(?:mma|cvt)\.[\w.]*e4m3"),
    ".e5m2": (89, r"(?:mma|cvt)\.[\w.]*e5m2"),
}


def used_between(project: Project, older: Arch, newer: Arch) -> str:
    """One that only the newer card has, and that no test of `__CUDA_ARCH__` spares the older."""
    macros = {"__CUDA_ARCH__": 10 * older.number}
    for word, (since, pattern) in _SINCE.items():
        holders = project.mentioning(word, "cpp") if older.number < since <= newer.number else ()
        for source in (holder for holder in holders if reached(project, holder.path)):
            code = project.code(source)
            # Inline PTX is in strings, which the masked text lacks.
            remarks = [Span(*comment.span()) for comment in comments(source.text)]
            for use in re.finditer(pattern, source.text):
                is_comment = any(remark.holds(use.start()) for remark in remarks)
                if not is_comment and code.reachable_with(use.start(), macros):
                    return use[0].strip(".")
    return ""
