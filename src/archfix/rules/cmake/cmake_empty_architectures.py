"""An empty `CUDA_ARCHITECTURES`, which is an error once policy CMP0104 is new."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from archfix.builds.cmake import Command
from archfix.project import Project
from archfix.project.build import links
from archfix.project.build.consumers import is_in_a_template
from archfix.project.build.roles import enables_cuda
from archfix.project.build.variables import Variables
from archfix.text.branches import exclusive
from archfix.text.faults import Fault
from archfix.text.source import Source, decode

_VARIABLE = "CMAKE_CUDA_ARCHITECTURES"
_NAMES = (_VARIABLE, "CUDA_ARCHITECTURES")
_OLD_POLICY = re.compile(r"CMP0104\s+OLD")
_NEW_POLICY = re.compile(
    r"(?i)cmake_minimum_required\s*\(\s*VERSION\s+(?:[\d.]+\.\.\.)?(?:3\.(?:1[89]|[2-9]\d)|[4-9])"
    r"|CMP0104\s+NEW"
)
_EMPTY = re.compile(r'CUDA_ARCHITECTURES\s+""')
_NAMES_A_GPU = re.compile(
    r"-gencode|-generate-code|-arch\b|-gpu-architecture|cuda_select_nvcc_arch_flags"
)
_PROJECT_FIRST = re.compile(
    r"(?ims)^[ \t]*project\s*\([^)]*\bCUDA\b.*^[ \t]*cmake_minimum_required"
)


def check(source: Source, project: Project) -> Iterator[Fault]:
    project_first = "CUDA" in source.text and _PROJECT_FIRST.search(source.text)
    if not (project_first or _EMPTY.search(source.text)):
        return
    family = project.analysis(links.family, source)
    if not any(_has_new_policy(project, member, source) for member in family):
        return
    statements = [
        statement for member in family for statement in project.statements(member) if statement.live
    ]
    settings = (s for s in statements if s.variable in _NAMES or _may_be_the_list(s.variable))
    if any(setting.words or setting.mode == "derive" for setting in settings):
        return
    # Where the project tests it, an empty list has a meaning of its own.
    chosen = (s for name in _NAMES for s in Variables(project, family).choosing_by(name))
    is_choice = any(s.command != "message" and s.variable not in _NAMES for s in chosen)
    doubt = "unless an empty list chooses another build" if is_choice else ""
    if any(use.mode == "loop" for use in Variables(project, family).readers(_VARIABLE)):
        doubt = "unless the loop over this list needs it empty"
    if is_in_a_template(project, _VARIABLE):
        doubt = "unless the template that takes this list needs it empty"
    if any("toolchain" in file.path.lower() for file in project.mentioning(_VARIABLE, "cmake")):
        doubt = "unless you build with the toolchain file that sets it"
    # A command that is given the name may fill the variable.
    calls = (s for s in statements if not s.variable and s.command != "mark_as_advanced")
    if any(word.text == _VARIABLE for call in calls for word in call.words):
        return
    if not any(map(enables_cuda, family)) or any(_OLD_POLICY.search(m.text) for m in family):
        return
    # With flags of its own the project wants CMake to add none.
    own_flags = any(_NAMES_A_GPU.search(s.text) for s in statements if s.carries_flags)
    own_flags = own_flags or project.analysis(_is_given_a_gpu_flag)
    policy = project.target.policy()
    value = "OFF" if own_flags else str(min(policy.gpus, default=policy.floor))
    names = ("set", "set_target_properties", "set_property", "project")
    minimums = project.cmake(source).live("cmake_minimum_required")
    first_minimum = min((command.span.start for command in minimums), default=0)
    for command in project.cmake(source).live(*names):
        starts_cuda = command.name == "project" and "CUDA" in command.texts[1:]
        if starts_cuda and command.span.start < first_minimum:
            line = f'{command.cased("set")}({_VARIABLE} {value} CACHE STRING "GPU architectures")'
            # CMake takes that variable as the default, and a cache entry would override it.
            opening, closing = command.cased("if"), command.cased("endif")
            line = f"{opening}(NOT DEFINED ENV{{CUDAARCHS}})\n  {line}\n{closing}()"
            message = (
                f"project() comes before cmake_minimum_required, so {_VARIABLE} gets no default"
            )
            edit = source.insert_line_before(command.span.start, line)
            yield Fault(source, command.span.start, message, [edit], doubt=doubt)
        if not _is_for_the_cpu(project, source, command):
            yield from _empty_values(source, command, value, doubt)


def _is_given_a_gpu_flag(project: Project) -> bool:
    """By a preset or a script, through the cache or the environment."""
    for word in ("CMAKE_CUDA_FLAGS", "CUDAFLAGS"):
        scripts = project.paths_mentioning(word, "shell", "batch", "recipe", "python")
        for path in (*scripts, *project.files.settings_mentioning(word)):
            values = re.findall(rf"{word}[^{{\n]*(?:\{{[^}}]*)?", decode(project.files.data(path)))
            if any(map(_NAMES_A_GPU.search, values)):
                return True
    return False


def _may_be_the_list(variable: str) -> bool:
    """As `CMAKE_${LANGUAGE}_ARCHITECTURES` may."""
    is_computed = "${" in variable and variable.endswith("_ARCHITECTURES")
    return is_computed and fnmatchcase(_VARIABLE, re.sub(r"\$\{\w+\}", "*", variable))


def _is_for_the_cpu(project: Project, source: Source, command: Command) -> bool:
    """Whether it stands in the other arm of the test that turns CUDA on."""
    file = project.cmake(source)
    starts = (s for s in file.statements if s.command == "enable_language" and "CUDA" in s.text)
    own = file.by_span[command.span]
    return any(exclusive(start.guard, statement.guard) for start in starts for statement in own)


def _has_new_policy(project: Project, member: Source, origin: Source) -> bool:
    """A folder's minimum holds in it and below, so it counts only if kernels are built there."""
    if not _NEW_POLICY.search(member.text):
        return False
    is_apart = member.name == "CMakeLists.txt" and not member.is_above(origin.path)
    below = project.analysis(links.descendants, member)
    return not is_apart or any(re.search(r"\.cu\b|CUDA|\$\{", file.text) for file in below)


def _empty_values(source: Source, command: Command, value: str, doubt: str) -> Iterator[Fault]:
    # To CMake itself, the name without CMAKE_ means something only as a property.
    names = (_VARIABLE,) if command.name == "set" else _NAMES
    for name, argument in zip(command.texts, command.arguments[1:], strict=False):
        if name in names and not argument.text:
            edit = source.replace(argument.item.outer, value)
            yield Fault(source, command.span.start, f"{name} may not be empty", [edit], doubt=doubt)
