"""An old `-std` that nvcc passes to the host compiler, while it reads the code as C++17 itself."""

import re
from collections.abc import Iterable, Iterator

from archfix.builds.statements import Statement, references
from archfix.graphs import closure
from archfix.project import Project
from archfix.project.build import links
from archfix.project.build.cccl import cccl_units
from archfix.project.build.heeding import heeds_readers
from archfix.project.build.nvcc_options import adding_nvcc_options
from archfix.project.build.standards import nvcc_commands, propagates_host_flags, standard_of
from archfix.project.build.variables import Variables
from archfix.text.branches import conditions_around
from archfix.text.faults import Fault
from archfix.text.source import Source

_STANDARD = re.compile(r"(?<![\w-])(?:--?std[=\s;]+(?:c|gnu)\+\+(\d\w)|-ansi\b)")
_PASSED_ON = re.compile(
    r"""(?:\$\(addprefix\s+)?(?:-Xcompiler|--compiler-options)"?(?P<gap>[=\s;]+)"""
    r"""(?:\\?"[^"]*"|'[^']*'|[^\s;]+)"""
)
_NVCC_FLAGS = re.compile(r"CMAKE_CUDA_FLAGS\w*|CUDA_NVCC_FLAGS\w*")
# These two spare a large project the parsing of every build file.
_KEPT_APART = re.compile(r"(?im)^[ \t]*set\s*\(\s*CUDA_PROPAGATE_HOST_FLAGS\s+(?:OFF|FALSE)")
_HAS_A_PART = re.compile(r"(?i)cuda|nvcc|\.cu\b|-Xcompiler|-compiler-op|-std|-ansi|CXX_STANDARD")
_SETTLED_ON_LINUX = re.compile(r"(?i)|.*(?:GNU|UNIX|Linux|MSVC|WIN32).*")


@heeds_readers
def check_all(sources: Iterable[Source], project: Project) -> Iterator[Fault]:
    suspects = [
        source
        for source in sources
        if any(_number(flag) < 17 for flag in _STANDARD.finditer(source.text))
    ]
    for top in links.tops(project, suspects):
        family = project.analysis(links.descendants, top)
        text = "".join(member.text for member in family)
        propagated = "cuda_add_" in text.lower() and not _KEPT_APART.search(text)
        if "CUDA_STANDARD" in text or not (propagated or _PASSED_ON.search(text)):
            continue
        members = [member for member in family if _HAS_A_PART.search(member.text)]
        statements = [s for member in members for s in project.flag_statements(member)]
        if (
            faults := list(_faults(statements, Variables(project, members)))
        ) and not project.analysis(_rises_to_17):
            yield from faults


def _number(flag: re.Match[str]) -> int:
    return standard_of(flag[1] or "98")


def _rises_to_17(project: Project) -> bool:
    """The rule for Thrust and CUB raises the host's standard, which cures this too."""
    users = (
        s
        for word in ("thrust/", "cub/", "cooperative_groups")
        for s in project.mentioning(word, "cpp")
    )
    cuda = project.target.cuda
    return cuda is not None and cuda.major >= 13 and bool(cccl_units(project, users))


def _faults(statements: list[Statement], variables: Variables) -> Iterator[Fault]:
    def given_to_nvcc(statement: Statement) -> Iterator[Statement]:
        names = references(_PASSED_ON.sub("", statement.text))
        return (writer for name in sorted(names) for writer in variables.writers(name))

    roots = [
        *nvcc_commands(statements),
        *(s for s in statements if _NVCC_FLAGS.fullmatch(s.variable)),
    ]
    for_nvcc = closure(roots, given_to_nvcc)
    # CMake gives nvcc the C++ standard where its own CUDA language is in use.
    inherits = any("CXX_STANDARD" in s.variable for s in statements) and any(
        s.variable.startswith("CMAKE_CUDA_FLAGS") for s in roots
    )
    if inherits or any("-std" in _PASSED_ON.sub("", s.text) for s in for_nvcc):
        return
    for statement in for_nvcc:
        source = statement.source
        # These make no host code.
        if any(re.fullmatch("--?(?:ptx|cubin|fatbin)", word.text) for word in statement.words):
            continue
        for passed in _PASSED_ON.finditer(source.text, *statement.span):
            feeders = variables.feeding(references(passed[0]))
            flag = _flag_for_nvcc([passed[0], *(s.text for s in feeders)])
            if flag and any(word.start == passed.start() for word in statement.words):
                edit = source.insert(passed.start(), flag + (";" if ";" in passed["gap"] else " "))
                yield Fault(
                    source,
                    passed.start(),
                    f"only the host compiler gets {flag}; nvcc needs it too",
                    [edit],
                )
    if propagates_host_flags(statements):
        yield from _propagated(variables.project, statements)


def _propagated(project: Project, statements: list[Statement]) -> Iterator[Fault]:
    pins = [
        s
        for s in statements
        if s.variable.startswith("CMAKE_CXX_FLAGS") and _STANDARD.search(s.text)
    ]
    flag = _flag_for_nvcc([pin.text for pin in pins])
    # FindCUDA moves this one spelling over to nvcc by itself.
    moves = any(pin.variable == "CMAKE_CXX_FLAGS" and "-std=c++11" in pin.text for pin in pins)
    conditions = (condition for pin in pins for condition in conditions_around(pin.guard))
    if not flag or moves or not all(map(_SETTLED_ON_LINUX.fullmatch, conditions)):
        return
    for source in dict.fromkeys(s.source for s in statements if s.command.startswith("cuda_add_")):
        if edit := adding_nvcc_options(project, source, flag):
            message = f"FindCUDA gives {flag} to the host compiler alone"
            yield Fault(source, edit.start, message, [edit])


def _flag_for_nvcc(texts: list[str]) -> str:
    """Empty unless the texts name one standard, and an old one."""
    numbers = {_number(flag) for text in texts for flag in _STANDARD.finditer(text)}
    return f"-std=c++{min(numbers):02}" if len(numbers) == 1 and min(numbers) < 17 else ""
