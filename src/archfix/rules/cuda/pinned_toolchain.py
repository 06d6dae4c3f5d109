"""Paths to another CUDA, and host compilers that are missing or that nvcc does not take."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from archfix.builds.statements import Statement, Word
from archfix.project import Project
from archfix.project.build.effects import effects_of
from archfix.project.build.pins import (
    PROPS_IMPORT,
    TOOLKIT_FOLDER,
    belongs_to_another_toolkit,
    moved_to_target,
    named_for_another_toolkit,
)
from archfix.text.faults import Fault
from archfix.text.source import Source
from archfix.toolchain import facts
from archfix.toolchain.target import Target
from archfix.toolchain.version import Version

_COMPILER = re.compile(r"g(?<![\w-]g)(?:cc|\+\+)(-\d{1,3}(?:\.\d+)*)(?![\w./-])")
_BY_VARIABLE = re.compile(r"(g(?<![\w-]g)(?:cc|\+\+)|/usr/local/cuda)(-?)\$[({](\w+)[)}]")
_ONLY_LOOKS = re.compile(
    r"(?i)find_(?:path|library|program|file)|wildcard|exists|isdir|apt(?:-get)? |yum |\bln -s"
    r"|update-alternatives"
)


def check(source: Source, project: Project) -> Iterator[Fault]:
    cuda = project.target.cuda
    assert cuda
    if named_for_another_toolkit(project, source):
        return
    if source.language == "msbuild":
        for pin in PROPS_IMPORT.finditer(source.text) if project.target.windows else ():
            if pin[1] != str(cuda):
                message = f"the project imports CUDA {pin[1]}'s build rules"
                yield Fault(source, pin.start(), message, [source.replace(pin.span(1), str(cuda))])
    if not any(pin.search(source.text) for pin in (TOOLKIT_FOLDER, _COMPILER, _BY_VARIABLE)):
        return
    if source.language == "python" and not re.search(r"setup\(|cpp_extension", source.text):
        return
    about_cuda = re.search(r"(?i)cuda|nvcc", source.text)
    for statement in project.flag_statements(source):
        tested = any(
            _ONLY_LOOKS.search(arm.condition) or re.search(r"(?:cuda|gcc|g\+\+)-", arm.condition)
            for arm in statement.arms
        )
        only_looks = tested or _ONLY_LOOKS.search(statement.text)
        if only_looks or belongs_to_another_toolkit(project, statement):
            continue
        faults = list(_folders(statement, project.target))
        if about_cuda:
            faults += _compilers(statement, project.target)
            faults += _through_variables(project, statement, cuda)
        for fault in faults:
            effects = effects_of(project, statement, fault.offset)
            if effects >= {"builds", "alters"}:
                message = f"{fault.message}, but the build also deletes or writes files there"
                yield replace(fault, message=message, unsafe=True)
            elif "builds" in effects:
                yield fault


def _folders(statement: Statement, target: Target) -> Iterator[Fault]:
    source = statement.source
    pins = list(TOOLKIT_FOLDER.finditer(source.text, *statement.span))
    versions = {pin["linux"] or pin["windows"] for pin in pins}
    # Several versions, or the unversioned folder beside one, make a search list.
    if len(versions) > 1 or re.search(r"/usr/local/cuda(?!-)", statement.text):
        return
    for pin in pins:
        in_value = any(word.span.holds(pin.end() - 1) for word in statement.words)
        if in_value and (fault := moved_to_target(source, pin, target)):
            yield fault


def _objection(name: str, before: str, target: Target) -> str | None:
    """Why a compiler such as `g++-7`, written after `before`, cannot be used."""
    cuda, installed = target.cuda, target.versioned_compilers
    assert cuda
    accepted = range(facts.oldest_gcc(cuda), facts.newest_gcc(cuda) + 1)
    if int(name[4:].partition(".")[0]) not in accepted:
        return f"CUDA {cuda} does not work with {name}"
    from_path = not before.endswith("/") or before.endswith("/usr/bin/")
    only_asks = re.search(r"\b(?:which|command -v) \Z", before)
    replaceable = from_path and not only_asks and target.gcc and target.gcc.major in accepted
    if replaceable and installed is not None and name not in installed:
        return f"{name} is not installed, and CUDA {cuda} works with your {name[:3]}"
    return None


def _compilers(statement: Statement, target: Target) -> Iterator[Fault]:
    source = statement.source
    pins = list(_COMPILER.finditer(source.text, *statement.span))
    # Several versions are compared with each other, or searched through.
    for pin in pins if len({pin[1] for pin in pins}) == 1 else ():
        in_value = any(word.span.holds(pin.start()) for word in statement.words)
        before = source.text[statement.span.start : pin.start()]
        if in_value and (message := _objection(pin[0], before, target)):
            yield Fault(source, pin.start(), message, [source.replace(pin.span(1), "")])


def _through_variables(project: Project, statement: Statement, cuda: Version) -> Iterator[Fault]:
    """`g++-$(VERSION)`, where the file gives that variable one literal value."""
    source = statement.source
    for use in _BY_VARIABLE.finditer(source.text, *statement.span):
        values = project.analysis(_values, source)[use[3]]
        pin = re.fullmatch(r"-(\d{1,3}(?:\.\d+)*)", use[2] + values[0].text) if values else None
        if not pin or len(values) > 1:
            continue
        if "cuda" not in use[1]:
            before = source.text[statement.span.start : use.start()]
            if message := _objection(use[1] + pin[0], before, project.target):
                value = (len(source.text[: values[0].start].rstrip(" \t")), values[0].end)
                edit = source.replace((use.end(1), use.end()) if use[2] else value, "")
                yield Fault(source, use.start(), message, [edit])
        elif pin[1] not in (str(cuda), str(cuda.major)) and not project.target.windows:
            edit = source.replace(values[0].span, values[0].text.replace(pin[1], str(cuda)))
            yield Fault(source, use.start(), f"this path names CUDA {pin[1]}, not {cuda}", [edit])


def _values(project: Project, source: Source) -> dict[str, list[Word]]:
    values: dict[str, list[Word]] = defaultdict(list)
    for statement in (
        project.flag_statements(source) if source.language in ("make", "cmake") else ()
    ):
        values[statement.variable] += statement.words
    return values
