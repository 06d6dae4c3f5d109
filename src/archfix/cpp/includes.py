"""Where a new include goes."""

import re

from archfix.cpp.code import Code, Include
from archfix.text.branches import Arm, runs_whenever
from archfix.text.source import Edit, Source
from archfix.toolchain.target import Target

NEEDS_TOOLKIT = re.compile(r"^(?:ATen|c10)/cuda/|^THC|^cuda[\w.]*\.h|^thrust/|^cub/|^cuda/")
CCCL_FOLDERS = ("thrust/", "cub/", "cuda/")
NAMES_A_VENDOR = re.compile(r"(?i)hip|rocm|amd|nvidia|musa|sycl|cuda(?!_arch|rt_v|_ver|cc_ver)")
_NAMES_OTHER_MAKER = re.compile(r"(?i)(?<![a-z])(?:hip(?:cc)?|rocm|amd|musa|sycl)(?![a-z])")
# A default for a macro begins like a guard. It may configure the header, so it is passed whole.
_GUARD = re.compile(
    r"\s*#\s*(?:pragma\s+once|ifndef\s+(\w+)\s*#\s*define\s+\1\b(?!\()(?:[^\n]*\n\s*#\s*endif)?)"
)
_NAMES_GPU = re.compile(r"(?i)cuda(?!_arch)|gpu|cpu_only")


def read_includes(path: str, data: bytes, target: Target) -> list[Include]:
    """A file's live includes. What follows the last of them is not read."""
    end = data.find(b"\n", data.rfind(b"include") + 1)
    return Code(Source(path, "cpp", data[: end + 1] if end >= 0 else data), target).includes


def add_include(code: Code, header: str, needed_at: int) -> list[Edit]:
    """Includes a header beside its kin, where code at `needed_at` is sure to see it.

    `header` is written without brackets, or with its own double quotes.
    """
    arms = code.arms_at(needed_at)
    earlier = [include for include in code.includes if include.directive.span.end <= needed_at]
    visible = [include for include in earlier if runs_whenever(include.directive.arms, arms)]
    switch = _gpu_switch(code, header, arms, earlier)
    switched = [include for include in earlier if switch and _only_under(include, switch)]
    for_nvidia = [include for include in earlier if _is_for_nvidia(include, arms)]
    if any(i.header == header.strip('"') for i in (*visible, *switched, *for_nvidia)):
        return []
    line = f"#include {header}" if header.startswith('"') else f"#include <{header}>"
    if switch:
        return [_under_the_switch(code, line, switch, _anchor(code, switched, header), visible)]
    if NEEDS_TOOLKIT.search(header) and (by_maker := _by_maker(arms)):
        anchor = _anchor(code, for_nvidia, header)
        return [_under_the_switch(code, line, by_maker[0], anchor, visible)]
    if anchor := _anchor(code, visible, header):
        return [code.source.insert_line_after(anchor.directive.span.end, line)]
    return [insert_at_top(code, line)]


def _gpu_switch(
    code: Code, header: str, arms: tuple[Arm, ...], earlier: list[Include]
) -> Arm | None:
    """The `#if` that keeps a CUDA header from a build for the CPU or for another maker's GPU."""
    if not NEEDS_TOOLKIT.search(header):
        return None
    from_toolkit = [include for include in earlier if NEEDS_TOOLKIT.search(include.header)]
    is_kernel = code.source.path.endswith((".cu", ".cuh"))
    for arm in _choices(arms):
        if _NAMES_OTHER_MAKER.search(" ".join(_tests(arm))):
            return arm
    # A build for AMD has Thrust too, so CUB's own switch is the one to follow.
    cubs = [include for include in from_toolkit if include.header.startswith("cub/")]
    for arm in _choices(arms) if cubs and header.startswith("cuda/") else ():
        if all(_only_under(include, arm) for include in cubs):
            return arm
    # Thrust and CUB need C++17, which the runtime's own headers do not.
    if header.startswith(CCCL_FOLDERS) and cubs:
        from_toolkit = [i for i in from_toolkit if i.header.startswith(CCCL_FOLDERS)]
    if any(not _choices(include.directive.arms) for include in from_toolkit):
        return None
    alone = len(_choices(arms)) == 1
    for arm in _choices(arms):
        guards_others = any(_only_under(include, arm) for include in from_toolkit)
        if guards_others or (not is_kernel and (_NAMES_GPU.search(" ".join(_tests(arm))) or alone)):
            return arm
    return None


def _by_maker(arms: tuple[Arm, ...]) -> list[Arm]:
    """Those that the target takes, and that a build for another maker's GPU may not."""
    return [arm for arm in arms if arm.taken and _NAMES_OTHER_MAKER.search(" ".join(_tests(arm)))]


def _is_for_nvidia(include: Include, needed_in: tuple[Arm, ...]) -> bool:
    arms = include.directive.arms
    is_seen = runs_whenever(tuple(_choices(arms)), needed_in)
    return bool(is_seen and NEEDS_TOOLKIT.search(include.header) and _by_maker(arms))


def _tests(arm: Arm) -> list[str]:
    return [other.condition for other in (*arm.earlier, arm)]


def _choices(arms: tuple[Arm, ...]) -> list[Arm]:
    return [arm for arm in arms if arm.is_own_choice]


def _only_under(include: Include, switch: Arm) -> bool:
    return [_tests(arm) for arm in _choices(include.directive.arms)] == [_tests(switch)]


def _under_the_switch(
    code: Code, line: str, switch: Arm, anchor: Include | None, visible: list[Include]
) -> Edit:
    source = code.source
    if anchor:
        start, end = anchor.directive.span
        return source.insert_line_after(end, source.indent_at(start) + line)
    if code.brace_depth(switch.header.start) == 0:
        return source.insert_line_after(switch.header.end, line)
    # Last among the includes, as any of them may define the switch.
    lines = "\n".join([*(source[arm.header] for arm in (*switch.earlier, switch)), line, "#endif"])
    ends = (i.directive.span.end for i in visible if code.brace_depth(i.directive.span.start) == 0)
    last = max(ends, default=0)
    return source.insert_line_after(last, lines) if last else insert_at_top(code, lines)


def _library(header: str) -> str:
    return re.sub(r"^(?:ATen|c10|THC?)$", "torch", header.partition("/")[0])


def _anchor(code: Code, visible: list[Include], header: str) -> Include | None:
    def outside_braces(include: Include) -> bool:
        return code.brace_depth(include.directive.span.start) == 0

    def rank(include: Include) -> tuple[int, bool, bool, int]:
        kin = _library(include.header) == _library(header)
        same_style = include.quoted == header.startswith('"')
        return -len(include.directive.arms), kin, same_style, include.directive.span.start

    return next(filter(outside_braces, sorted(visible, key=rank, reverse=True)), None)


def insert_at_top(code: Code, lines: str) -> Edit:
    """Inserts before the first code, but after the licence comment and the include guard."""
    if opening := _GUARD.match(code.masked):
        spaced = code.source.text.startswith("\n\n", code.source.line_span(opening.end()).end)
        return code.source.insert_line_after(opening.end(), f"\n{lines}" if spaced else lines)
    first = len(code.masked) - len(code.masked.lstrip())
    return code.source.insert(code.masked.rfind("\n", 0, first) + 1, f"{lines}\n")
