"""An old `-std` that nvcc passes to the host compiler, while it reads the code as C++17 itself."""

import re
from collections.abc import Iterable, Iterator

from archfix.builds.statements import Statement, references
from archfix.graphs import walk
from archfix.project import Project
from archfix.project.build import links
from archfix.project.build.cccl import cccl_units
from archfix.project.build.heeding import heeds_readers
from archfix.project.build.nvcc_arguments import CUDA_FLAG_VARIABLES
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
# These spare a large project the parsing of every build file.
_MARKS = {
    "adds targets": re.compile("cuda_add_"),
    "kept apart": re.compile(r"(?m)^[ \t]*set\s*\(\s*cuda_propagate_host_flags\s+(?:off|false)"),
    "has a part": re.compile(r"cuda|nvcc|\.cu\b|-xcompiler|-compiler-op|-std|-ansi|cxx_standard"),
}
_FOR_THE_DEVICE_ALONE = re.compile("--?(?:ptx|cubin|fatbin|optix-ir|ltoir)")
_TAKES_IT_OUT = re.compile(r"(?:filter-out|subst|REMOVE_ITEM|REPLACE)\b[^,\n]*-std")
_SETTLED_ON_LINUX = re.compile(r"(?i)|.*(?:GNU|UNIX|Linux|MSVC|WIN32).*")


@heeds_readers
def check_all(sources: Iterable[Source], project: Project) -> Iterator[Fault]:
    suspects = [
        source
        for source in sources
        if any(_number(flag) < 17 for flag in _STANDARD.finditer(source.text))
    ]
    for root in links.root_files(project, suspects):
        family = project.analysis(links.descendants, root)
        marks = set().union(*(member.view(_marks) for member in family))
        propagated = "adds targets" in marks and "kept apart" not in marks
        if "own standard" in marks or not (propagated or "passed on" in marks):
            continue
        members = [member for member in family if "has a part" in member.view(_marks)]
        statements = [s for member in members for s in project.flag_statements(member)]
        if (
            faults := list(_faults(statements, Variables(project, members)))
        ) and not project.analysis(_rises_to_17):
            yield from faults


def _marks(source: Source) -> set[str]:
    text, lowered = source.text, source.text.lower()
    found = {name for name, pattern in _MARKS.items() if pattern.search(lowered)}
    if "CUDA_STANDARD" in text:
        found.add("own standard")
    if "compiler" in text and _PASSED_ON.search(text):
        found.add("passed on")
    return found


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
    followed: set[str] = set()

    def given_to_nvcc(statement: Statement) -> list[Statement]:
        names = references(_PASSED_ON.sub("", statement.text)) - followed
        followed.update(names)
        return [writer for name in sorted(names) for writer in variables.writers(name)]

    roots = [
        *nvcc_commands(statements),
        *(s for s in statements if CUDA_FLAG_VARIABLES.fullmatch(s.variable)),
    ]
    # CMake gives nvcc the C++ standard where its own CUDA language is in use.
    inherits = any("CXX_STANDARD" in s.variable for s in statements) and any(
        s.variable.startswith("CMAKE_CUDA_FLAGS") for s in roots
    )
    if inherits:
        return
    for_nvcc = []
    for statement in walk(roots, given_to_nvcc):
        if "-std" in _PASSED_ON.sub("", statement.text):
            return
        for_nvcc.append(statement)
    overriding = _last_new_standards(for_nvcc)
    for statement in for_nvcc:
        source = statement.source
        # CMake reads its own variables for every kernel.
        is_own = statement.variable and not CUDA_FLAG_VARIABLES.fullmatch(statement.variable)
        readers = variables.readers(statement.variable) if is_own else []
        if _makes_no_host_code(statement) or (readers and all(map(_makes_no_host_code, readers))):
            continue
        for passed in _PASSED_ON.finditer(source.text, *statement.span):
            if passed.start() < overriding.get((source, statement.variable), 0):
                continue
            feeders = variables.feeding(references(passed[0]))
            texts = [passed[0], *(feeder.text for feeder in feeders)]
            flag = "" if any(map(_TAKES_IT_OUT.search, texts)) else _flag_for_nvcc(texts)
            if flag and any(word.start == passed.start() for word in statement.words):
                written = _following_its_variable(flag, feeders)
                edit = source.insert(
                    passed.start(), written + (";" if ";" in passed["gap"] else " ")
                )
                yield Fault(
                    source,
                    passed.start(),
                    f"only the host compiler gets {flag}; nvcc needs it too",
                    [edit],
                )
    project = variables.project
    if propagates_host_flags(statements) and not _is_kept_apart_by_a_script(project):
        targets = (s for s in statements if s.command.startswith("cuda_add_"))
        for source in dict.fromkeys(target.source for target in targets):
            # What a sibling folder sets does not reach this one.
            near = {source, *project.analysis(links.with_settings, (source,))}
            yield from _propagated(project, source, [s for s in statements if s.source in near])


def _makes_no_host_code(statement: Statement) -> bool:
    return any(_FOR_THE_DEVICE_ALONE.fullmatch(word.text) for word in statement.words)


def _is_kept_apart_by_a_script(project: Project) -> bool:
    scripts = project.mentioning("-DCUDA_PROPAGATE_HOST_FLAGS", "shell", "make", "python")
    return any(re.search(r"HOST_FLAGS(?::BOOL)?=(?i:off|false|no|0)", s.text) for s in scripts)


def _last_new_standards(statements: list[Statement]) -> dict[tuple[Source, str], int]:
    """Where each variable always gets C++17 or later for the host, which takes the last one."""
    places = [
        (passed.start(), s.source, s.variable)
        for s in statements
        if s.variable and not s.guard
        for passed in _PASSED_ON.finditer(s.source.text, *s.span)
        if any(_number(flag) >= 17 for flag in _STANDARD.finditer(passed[0]))
    ]
    return {(source, name): start for start, source, name in sorted(places, key=lambda p: p[0])}


def _following_its_variable(flag: str, feeders: list[Statement]) -> str:
    """The user may give make another standard, which nvcc must then get too."""
    in_make = (s for s in feeders if s.source.language == "make")
    holder = next((s.variable for s in in_make if flag in s.text), "")
    return f"$(filter -std=c++%,$({holder}))" if holder else flag


def _propagated(project: Project, source: Source, statements: list[Statement]) -> Iterator[Fault]:
    # A target takes the flags as they are when it is added.
    targets = [s for s in statements if s.source is source and s.command.startswith("cuda_add_")]
    end = max(len(source.text) if target.scope else target.span.start for target in targets)
    pins = [
        s
        for s in statements
        if s.variable.startswith("CMAKE_CXX_FLAGS") and _STANDARD.search(s.text)
        if s.source is not source or s.span.start < end
    ]
    flag = _flag_for_nvcc([pin.text for pin in pins])
    # FindCUDA moves this one spelling over to nvcc by itself.
    moves = any(pin.variable == "CMAKE_CXX_FLAGS" and "-std=c++11" in pin.text for pin in pins)
    conditions = (condition for pin in pins for condition in conditions_around(pin.guard))
    if not flag or moves or not all(map(_SETTLED_ON_LINUX.fullmatch, conditions)):
        return
    if edit := adding_nvcc_options(project, source, flag):
        message = f"FindCUDA gives {flag} to the host compiler alone"
        yield Fault(source, edit.start, message, [edit])


def _flag_for_nvcc(texts: list[str]) -> str:
    """Empty unless the texts name one standard, and an old one."""
    numbers = {_number(flag) for text in texts for flag in _STANDARD.finditer(text)}
    return f"-std=c++{min(numbers):02}" if len(numbers) == 1 and min(numbers) < 17 else ""
