"""FindCUDA's GPU detection, which takes a dead list where it sees no GPU."""

import re
from collections.abc import Iterator
from dataclasses import replace

from archfix.builds.cmake import Command
from archfix.builds.statements import references
from archfix.project import Project
from archfix.project.build import links
from archfix.project.build.readers import Readers
from archfix.project.build.variables import Variables
from archfix.text.branches import conditions_around
from archfix.text.faults import Fault
from archfix.text.source import Source
from archfix.toolchain.target import Target

_FALLBACK = "CUDA_COMMON_GPU_ARCHITECTURES"
_SELECT, _DETECT = "cuda_select_nvcc_arch_flags", "cuda_detect_installed_gpus"
_SETS_IT = re.compile(rf"(?i:set)\s*\(\s*{_FALLBACK}\b")
_OWN_DETECTION = re.compile(rf"(?i)(?:function|macro)\s*\(\s*{_DETECT}\b")


def check(source: Source, project: Project) -> Iterator[Fault]:
    target, file = project.target, project.cmake(source)
    selected = references(" ".join(text for call in file.live(_SELECT) for text in call.texts))
    for command in file.live(_SELECT, _DETECT):
        start = command.span.start
        others = (m for m in project.analysis(links.with_settings, (source,)) if m is not source)
        has_own = any(_SETS_IT.search(m.text) and not _OWN_DETECTION.search(m.text) for m in others)
        if _FALLBACK in source.text[:start] or has_own or not _detects(project, source, command):
            continue
        for_selector = command.name == _SELECT or selected.intersection(command.texts)
        archs = _for_selector(target) if for_selector else _plain(target)
        lines = [f"{command.cased('set')}({_FALLBACK} {archs})"]
        if not for_selector:
            # A GPU above this limit would get the list's last entry, which now has no PTX.
            lines.append(f"{command.cased('unset')}(CUDA_LIMIT_GPU_ARCHITECTURE)")
        message = f"with no GPU to detect, this takes a list from 5.3 up; it becomes {archs}"
        if not Variables.around(project, source).writers("CUDA_VERSION"):
            lines = _only_on_new_toolkits(command, lines)
        edit = source.insert_line_before(start, "\n".join(lines))
        is_filtered = _is_recognised(source, command) or (
            not for_selector and _drops_dead_entries(project, source, command)
        )
        if is_filtered:
            message += ", but the build chooses among the entries itself"
        yield Fault(
            source, start, message, [edit], unsafe=is_filtered or bool(target.stranded_gpus)
        )


def _only_on_new_toolkits(style: Command, lines: list[str]) -> list[str]:
    """Older ones keep the list that CMake makes for them, and may not know these entries."""
    opening = f"{style.cased('if')}(NOT CUDA_VERSION OR CUDA_VERSION VERSION_GREATER 12.9)"
    return [opening, *(f"  {line}" for line in lines), f"{style.cased('endif')}()"]


def _is_recognised(source: Source, detection: Command) -> bool:
    """A build may know the list for no GPU by its length, or by an entry that is now dead."""
    result = re.escape("".join(detection.texts[:1])) + r"(?:_readable)?\b"
    dead = r"""(?:"[^"\n]*?|[^\s"]*?)(?<![\d.])[356][^\s)]*"""
    signs = (
        rf"\bLENGTH\s+{result}",
        rf"""\b{result}[}}"]*\s+MATCHES\s+{dead}""",
        rf"""\bFIND\s+["${{]*{result}[}}"]*\s+{dead}""",
        rf"[\s(]{dead}\s+IN_LIST\s+{result}",
    )
    return any(re.search(sign, source.text) for sign in signs)


def _drops_dead_entries(project: Project, source: Source, detection: Command) -> bool:
    call = project.cmake(source).by_span[detection.span][0]
    result = replace(call, mode="set", variable="".join(detection.texts[:1]), words=())
    variables = Variables.around(project, source)

    def tests_of(*names: str) -> str:
        chosen = (statement for name in names for statement in variables.choosing_by(name))
        return " ".join(test for statement in chosen for test in conditions_around(statement.arms))

    loops = (use.variable for use in variables.fed_by(result) if use.mode == "loop")
    is_compared = re.search(r"LESS|GREATER|IN_LIST", tests_of(*loops))
    # The list for no GPU has PTX, and a build may know it by that.
    if is_compared or "PTX" in tests_of(result.variable):
        return True
    return any(map(Readers(project, result).may_pass_over, ("5.3", "53")))


def _for_selector(target: Target) -> str:
    # The selector reads only one digit before the dot.
    asked = {gpu.dotted for gpu in target.gpus if gpu in target.archs and gpu.number < 100}
    return " ".join(sorted({"7.5", "8.0", "8.6+PTX"} | asked - {"8.6"}))


def _plain(target: Target) -> str:
    """The project reads the list itself: it may take only the first, and knows no `+PTX`."""
    return " ".join(gpu.dotted for gpu in target.gpus if gpu in target.archs) or "7.5 8.0 8.6"


def _detects(project: Project, source: Source, command: Command) -> bool:
    """`Auto` is also what the selector makes of an empty list."""
    if command.name == _DETECT:
        family = project.analysis(links.family, source)
        return all(_FALLBACK in m.text for m in family if _OWN_DETECTION.search(m.text))
    given = command.texts[1:]
    variables = Variables.around(project, source)
    writers = (writer for name in references(" ".join(given)) for writer in variables.writers(name))
    values = [
        [word.text for word in w.words] for w in writers if w.carries_flags and w.mode != "append"
    ]
    return any(value in ([], ["Auto"]) for value in [given, *values])
