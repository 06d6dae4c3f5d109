"""cuBLAS's legacy header, in a file that includes the new one too."""

import re
from collections.abc import Iterator

from archfix.project import Project, includes
from archfix.text.branches import has_own_choice, runs_whenever
from archfix.text.faults import Fault
from archfix.text.source import Source

_ONLY_LEGACY = r"\bcublas(?:Init|Shutdown|GetError|Alloc|Free|SetKernelStream|Status)\b"


def check(source: Source, project: Project) -> Iterator[Fault]:
    if "cublas_v2.h" not in source.text or includes.resolve(project, "cublas.h", source.folder):
        return
    # cublas_v2.h knows the other header only by its guard.
    if re.search(r"#\s*undef\s+CUBLAS_H_\b", project.code(source).masked):
        return
    lines = project.code(source).includes
    new = [line.directive for line in lines if line.header == "cublas_v2.h"]
    for old in (line.directive for line in lines if line.header == "cublas.h"):
        if not any(runs_whenever(other.arms, old.arms) for other in new):
            continue
        paths = includes.downwards(project, *includes.upwards(project, source.path))
        uses = (
            use for path in paths for use in project.code(project.files[path]).find(_ONLY_LEGACY)
        )
        problem = "cublas.h cannot be included beside cublas_v2.h"
        if use := next(uses, None):
            yield Fault(source, old.span.start, f"{problem}: replace {use[0]}, and then drop it")
        else:
            is_chosen = has_own_choice(old.arms)
            doubt = "unless the build passes over it" if is_chosen else ""
            edit = source.delete_lines(old.span, "//")
            yield Fault(source, old.span.start, f"{problem}, and goes", [edit], doubt=doubt)
