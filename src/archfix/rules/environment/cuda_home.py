"""A build that looks for nvcc, or for CUDA's headers, where the log shows them not to be."""

import re
from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.project.build.absent_paths import spellings_of
from archfix.project.build.additions import adding_search_folder, outermost_builds
from archfix.project.build.pins import USUAL_TOOLKIT, has_usual_toolkit
from archfix.text.faults import Fault

_NVCC = re.compile(r"(?<![\w.:/-])(/[\w./-]*?)/+bin/+nvcc\b")


def fix_build_from_log(hit: Hit, project: Project) -> Iterator[Fault]:
    if not has_usual_toolkit(project.target):
        return
    if hit.fields.get("header", "").startswith("cuda"):
        for build in outermost_builds(project):
            if edits := adding_search_folder(project, build, "-I", f"{USUAL_TOOLKIT}/include"):
                yield Fault(build, 0, "the host compiler is not told of CUDA's headers", edits)
    absent = _NVCC.search(hit.evidence)
    if not absent or absent[1] in (USUAL_TOOLKIT, "/usr"):
        return
    for build, span in spellings_of(project, absent[1], then="/|"):
        message = f"{absent[1]} holds no nvcc, and {USUAL_TOOLKIT} does"
        yield Fault(build, span.start, message, [build.replace(span, USUAL_TOOLKIT)])
