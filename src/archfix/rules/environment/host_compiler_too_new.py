"""Kernels that are pinned to C++11, in which nvcc cannot read a new GCC's headers."""

from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.project.build.standards import raise_standards
from archfix.text.faults import Fault


def fix_build_from_log(hit: Hit, project: Project) -> Iterator[Fault]:
    kernels = [path for path in project.paths("cpp") if path.endswith(".cu")]
    if "gcc" in hit.fields and kernels:
        files = [file for file in project.build_files() if file.language != "python"]
        reason = f"nvcc reads the headers of GCC {hit.fields['gcc']} only as C++14 or newer"
        yield from raise_standards(project, files, 14, reason, kernels)
