"""Cures for CMake code that already asks for the CUDA version. They keep older toolkits working."""

import re

from archfix.builds.editing import adds_nothing
from archfix.project import Project
from archfix.project.archs.lists import ArchList
from archfix.project.archs.respelling import Revision
from archfix.text.branches import Arm
from archfix.text.source import Edit, Source, Span
from archfix.toolchain import facts
from archfix.toolchain.arch import Arch

_FULL_VERSION = re.compile(r"\b(?:CUDA_VERSION|CMAKE_CUDA_COMPILER_VERSION|CUDAToolkit_VERSION)\b")
_LOWER_BOUND = re.compile(
    r"(\S+) (?:VERSION_)?GREATER(?:_EQUAL)? [\d.]+|NOT (\S+) (?:VERSION_)?LESS [\d.]+"
)
_EQUALITY = re.compile(r"(\S+) (?:VERSION_)?EQUAL (\d+)")


def _keyword(source: Source, arm: Arm, word: str) -> str:
    """A command's name and opening parenthesis, in the style of an arm's header."""
    name, blank = re.findall(r"^(\w+)(\s*)", source[arm.header])[0]
    return f"{word.upper() if name.isupper() else word}{blank}("


def _body(source: Source, arm: Arm) -> Span:
    return Span(source.line_span(arm.header.end).end + 1, source.line_span(arm.end).start)


def _closed_plainly(source: Source, arm: Arm) -> bool:
    """CMake warns if `endif(...)` repeats a condition that has changed."""
    return bool(re.compile(r"\w+\s*\(\s*\)").match(source.text, arm.siblings[-1].end))


def bound_guards(project: Project, arch_list: ArchList, revision: Revision) -> Revision:
    """Gives `if(CUDA >= 9)` an upper bound, where deleting dead entries would leave it empty."""
    source = arch_list.statement.source
    edits, dropped = list(revision.edits), dict(revision.dropped)
    arms = {statement.arms[-1] for statement in dropped if statement.arms}
    for arm in arms if source.language == "cmake" else ():
        variable = _FULL_VERSION.search(arm.condition)
        inside = [statement for statement in project.statements(source) if arm in statement.arms]
        emptied = all(s in dropped and adds_nothing(s, dropped[s]) for s in inside)
        archs = [
            arch for slot in arch_list.slots if slot.statement in inside for arch in slot.named
        ]
        if not (variable and emptied and len(arm.siblings) == 1 and _closed_plainly(source, arm)):
            continue
        if max(archs) < min(project.target.archs):
            bound = f" AND {variable[0]} VERSION_LESS {min(map(facts.dropped_in, archs))}"
            if " OR " in arm.condition:
                edits.append(source.insert(source.text.index("(", arm.header.start), "("))
                bound = f"){bound}"
            condition_end = arm.header.start + len(source[arm.header][:-1].rstrip(" "))
            edits.append(source.insert(condition_end, bound))
            dropped = {s: words for s, words in dropped.items() if s not in inside}
    return Revision(revision.outputs, edits, dropped)


def raise_floor(project: Project, arch_list: ArchList, floor: Arch) -> list[Edit]:
    """Adds a rung for this CUDA to a ladder that sets the lowest architecture."""
    slot, source = arch_list.slots[0], arch_list.statement.source
    number = slot.spell(floor, True, False)[0]
    arm = slot.statement.arms[-1] if slot.statement.arms else None
    bound = _LOWER_BOUND.fullmatch(arm.condition) if arm and arm.taken else None
    in_body = arm and _body(source, arm).holds(slot.span.start)
    if not (arm and bound and in_body and _closed_plainly(source, arm)):
        return [source.replace(slot.span, number)]
    body, since = _body(source, arm), (project.target.cuda or facts.NEWEST_CUDA).major
    before, after = Span(body.start, slot.span.start), Span(slot.span.end, body.end)
    copy = source[before] + number + source[after]
    opening = Span(arm.header.start, source.text.index("(", arm.header.start) + 1)
    rung = f"{source[opening]}{bound[1] or bound[2]} VERSION_GREATER_EQUAL {since})\n{copy}"
    old_rung = source.indent_at(opening.start) + _keyword(source, arm, "elseif")
    return [source.replace(opening, rung + old_rung)]


def extend_equality_ladder(project: Project, arch_list: ArchList) -> list[Edit]:
    """A newer CUDA falls into the `else()` that was meant for old ones: gives it the top rung.

    The rung is copied as it is, and the next pass filters it.
    """
    source, arms, cuda = arch_list.statement.source, arch_list.statement.arms, project.target.cuda
    in_else = arms and arms[-1].taken and not arms[-1].condition
    if source.language != "cmake" or not in_else or not cuda:
        return []
    fallback = arms[-1]
    rungs = [
        (match, arm) for arm in fallback.earlier if (match := _EQUALITY.fullmatch(arm.condition))
    ]
    if not rungs:
        return []
    test, newest = max(rungs, key=lambda rung: int(rung[0][2]))
    if not 8 <= int(test[2]) < cuda.major or not source[_body(source, newest)]:
        return []
    header = f"{_keyword(source, fallback, 'elseif')}{test[1]} GREATER_EQUAL {cuda.major})"
    rung = f"{source.indent_at(fallback.header.start)}{header}\n{source[_body(source, newest)]}"
    return [source.insert(source.line_span(fallback.header.start).start, rung)]
