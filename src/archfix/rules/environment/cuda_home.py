"""A build that looks for nvcc, or for CUDA's headers, where the log shows them not to be."""

import re
from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.project.build.absent_paths import spellings_of
from archfix.project.build.additions import adding_search_folder, outermost_builds
from archfix.project.build.pins import USUAL_TOOLKIT, has_usual_toolkit
from archfix.text.faults import Fault

_CUDA_HOME = {"make": "$(CUDA_HOME)", "cmake": "$ENV{CUDA_HOME}"}
_NVCC = re.compile(r"(?<![\w.:/-])(/[\w./-]*?)/+bin/+nvcc\b")


def fix_build_from_log(hit: Hit, project: Project) -> Iterator[Fault]:
    is_usual = has_usual_toolkit(project.target)
    if hit.fields.get("header", "").startswith("cuda"):
        for build in outermost_builds(project):
            # Any other path would be this machine's alone.
            home = USUAL_TOOLKIT if is_usual else _CUDA_HOME.get(build.language)
            if edits := adding_search_folder(project, build, "-I", f"{home}/include"):
                yield Fault(build, 0, "the host compiler is not told of CUDA's headers", edits)
    absent = _NVCC.search(hit.evidence)
    if not (is_usual and absent) or absent[1] in (USUAL_TOOLKIT, "/usr"):
        return
    for build, span in spellings_of(project, absent[1], then="/|"):
        message = f"{absent[1]} holds no nvcc, and {USUAL_TOOLKIT} does"
        yield Fault(build, span.start, message, [build.replace(span, USUAL_TOOLKIT)])
