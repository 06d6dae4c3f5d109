"""Variables that name the architecture, and that have no value with this CUDA."""

import re
from collections.abc import Iterator

from archfix.builds.statements import Statement
from archfix.builds.toolkit_guards import mentions_toolkit_version
from archfix.project import Project
from archfix.project.archs.tracing import Trace, Use
from archfix.text.faults import Fault


def missing_defaults(trace: Trace) -> Iterator[Fault]:
    """CMake has a list for each old CUDA. The newest is copied, and the next pass filters it."""
    project, cuda = trace.project, trace.project.target.cuda
    for name, (use, writers) in trace.without_value.items():
        rungs = [
            writer for writer in writers if 0 < _cuda_of(writer) <= (cuda.major if cuda else 0)
        ]
        if rungs and _needs_a_value(project, name, use, rungs[-1], writers):
            newest, last = max(rungs, key=_cuda_of), rungs[-1]
            source, arm = last.source, last.arms[-1].siblings[-1]
            end = next(c for c, _ in project.cmake(source).commands if c.span.start == arm.end)
            outer, inner = source.indent_at(arm.end), source.indent_at(last.span.start)
            lines = (
                f"{outer}{end.cased('if')}(NOT {name})",
                inner + newest.text,
                f"{outer}{end.cased('endif')}()",
            )
            edit = source.insert_line_after(end.span.end, "\n".join(lines))
            message = f"{name} has a default only for older toolkits; CUDA {cuda} gets one"
            yield Fault(source, last.span.start, message, [edit])


def unset_in_make(trace: Trace) -> Iterator[Fault]:
    policy = trace.project.target.policy()
    for name, reader in trace.unset.items():
        # Under a condition, it belongs to an option that a plain build does not take.
        if reader.guard or re.search(rf"(?m)^[ \t]*(?:else )?if.*\b{name}\b", reader.source.text):
            continue
        whole = re.search(rf"(?:-arch|-architecture)([= ])\W?\$[({{]{name}\b", reader.text)
        # Apple's compilers take `-arch x86_64`.
        if whole and whole[1] == " " and not re.search(r"(?i)nv|cu|gpu", reader.text):
            continue
        arch = next(iter(policy.gpus), policy.floor)
        value = f"sm_{arch}" if whole else str(arch)
        advice = f"build with {name}={value}" + (
            "" if policy.gpus else ", or with your GPU's number"
        )
        message = f"{name} names the GPU architecture and has no default: {advice}"
        yield Fault(reader.source, reader.span.start, message)


def _cuda_of(writer: Statement) -> int:
    """The newest major release that a literal list is kept for, or 0."""
    arm = writer.arms[-1] if writer.arms and writer.words and not writer.reads else None
    if not arm or arm.holds is not False or not mentions_toolkit_version(arm.condition):
        return 0
    if arm.siblings[-1].end < 0 or not arm.siblings[-1].condition:
        return 0
    return max(map(int, re.findall(r"(?<![\w.])\d{1,3}\b", arm.condition)), default=0)


def _needs_a_value(
    project: Project, name: str, use: Use, last: Statement, writers: list[Statement]
) -> bool:
    """A loop over an empty list leaves nvcc its own default, which builds."""
    later = (c for c, _ in project.cmake(last.source).commands if c.span.start > last.span.start)
    tests = (command for command in later if command.name in ("if", "elseif"))
    if any(re.search(rf"\b{re.escape(name)}\b", " ".join(test.texts)) for test in tests):
        return False
    calls = (s for s in project.statements(last.source) if s.live and s.mode in ("run", "probe"))
    # A command that is given the name may fill the variable.
    if any(word.text == name for call in calls for word in call.words):
        return False
    # string() lacks an argument when a bare variable is empty.
    bare = (w for w in writers if w.live and w.command == "string" and w.mode == "derive")
    stops = any(len(w.items) == 1 and not w.items[0].quoted for w in bare)
    return use.single or stops or bool(project.target.gpus)
