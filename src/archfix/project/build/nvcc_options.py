"""Gives nvcc one more option, in the build files that compile some units."""

import posixpath
import re

from archfix.builds.editing import line_before_branches
from archfix.graphs import folders_above
from archfix.project import Project
from archfix.project.build.owners import build_files_of
from archfix.text.source import Edit, Source


def builds_of(project: Project, units: list[str]) -> list[Source]:
    return list(dict.fromkeys(build for unit in units for build in build_files_of(project, unit)))


def adding_options(project: Project, units: list[str], options: str) -> list[tuple[Source, Edit]]:
    """Empty where neither Make nor CMake builds the units."""
    above = {folder for unit in units for folder in folders_above(posixpath.dirname(unit))}
    owners = (build for build in builds_of(project, units) if build.folder in above)
    return [(build, edit) for build in owners if (edit := _new_line(project, build, options))]


def _new_line(project: Project, build: Source, options: str) -> Edit | None:
    statements = project.flag_statements(build)
    if build.name.lower() in ("makefile", "gnumakefile") and project.statements(build):
        # nvcc reads this variable itself, whatever the recipes call their flags.
        line = f"export NVCC_APPEND_FLAGS += {options}\n"
        return line_before_branches(project.statements(build)[0], line)
    targets = [
        s for s in statements if re.fullmatch(r"(?:cuda_)?add_(?:library|executable)", s.command)
    ]
    if by_find_cuda := [target for target in targets if target.command.startswith("cuda_")]:
        return line_before_branches(by_find_cuda[0], f"list(APPEND CUDA_NVCC_FLAGS {options})")
    if targets:
        return line_before_branches(targets[0], f'string(APPEND CMAKE_CUDA_FLAGS " {options}")')
    return None
