"""Gives nvcc one more option, in a Makefile, a CMake file or a setup script."""

import re

from archfix.builds.editing import line_before_branches
from archfix.project import Project
from archfix.project.build.additions import adding_nvcc_option_to_script
from archfix.text.source import Edit, Source


def adding_nvcc_options(project: Project, build: Source, options: str) -> Edit | None:
    if build.language == "python":
        return None if options in build.text else adding_nvcc_option_to_script(build, options)
    statements = project.flag_statements(build)
    if build.name.lower() in ("makefile", "gnumakefile") and project.statements(build):
        # nvcc reads this variable itself, whatever the recipes call their flags.
        line = f"export NVCC_APPEND_FLAGS += {options}\n"
        return line_before_branches(project.statements(build)[0], line)
    targets = [
        s for s in statements if re.fullmatch(r"(?:cuda_)?add_(?:library|executable)", s.command)
    ]
    # Just before the first target, since find_package(CUDA) and set() may empty the list.
    if by_find_cuda := [target for target in targets if target.command.startswith("cuda_")]:
        return line_before_branches(by_find_cuda[0], f"list(APPEND CUDA_NVCC_FLAGS {options})")
    if targets:
        return line_before_branches(targets[0], f'string(APPEND CMAKE_CUDA_FLAGS " {options}")')
    return None
