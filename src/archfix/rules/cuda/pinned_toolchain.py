"""Paths to another CUDA, and host compilers that are missing or that nvcc does not take."""

import re
from collections.abc import Iterator
from dataclasses import replace

from archfix.builds.platforms import names_a_mac
from archfix.builds.statements import Statement
from archfix.project import Project
from archfix.project.build.absent_paths import WHOLE_PATH, absent_tool
from archfix.project.build.effects import effects_of, switches_code_on
from archfix.project.build.heeding import heeds_readers
from archfix.project.build.outside import path_setter
from archfix.project.build.pins import (
    PROPS_IMPORT,
    SITE_TOOLKIT_FOLDER,
    TOOLKIT_FOLDER,
    USUAL_TOOLKIT,
    belongs_to_another_toolkit,
    has_usual_toolkit,
    moved_to_target,
    named_for_another_toolkit,
)
from archfix.project.build.roles import builds_with_torch, is_setup_script
from archfix.project.build.variables import Variables
from archfix.text.faults import Fault
from archfix.text.source import Edit, Source
from archfix.toolchain import facts
from archfix.toolchain.target import Target
from archfix.toolchain.version import Version

_COMPILER = re.compile(r"g(?<![\w-]g)(?:cc|\+\+)(-\d{1,3}(?:\.\d+)*)(?![\w./-])")
_BY_VARIABLE = re.compile(r"(g(?<![\w-]g)(?:cc|\+\+)|/usr/local/cuda)(-?)\$[({](\w+)[)}]")
_INSTALLERS_VARIABLE = re.compile(r"\$\(CUDA_PATH_V(\d+_\d)\)")
_CHOOSES_THE_HOST = re.compile(r"(?i)ccbin|compiler-bindir|HOST_?C(?:OMPILER|XX)")
_NAMED_FOR_A_VERSION = re.compile(
    r"(?i)(?:cuda|nvcc|gcc|[cg]xx)_?\d|(?<![a-z])(?:old|legacy)(?![a-z])"
)
_PUBLISHES = re.compile(r"\b(?:auditwheel repair|twine upload)\b")
_SETS_THE_PATH = re.compile(r"\bPATH *[:+]?=|\bmodule (?:load|add)\b|\b(?:conda|source) activate")
_ONLY_LOOKS = re.compile(
    r"(?i)find_(?:path|library|program|file)|wildcard|exists|isdir|apt(?:-get)? |yum |\bln -s"
    r"|update-alternatives"
)


@heeds_readers
def check(source: Source, project: Project) -> Iterator[Fault]:
    cuda = project.target.cuda
    assert cuda
    if named_for_another_toolkit(project, source):
        return
    if source.language == "msbuild" and project.target.windows:
        yield from _in_project_file(source, cuda)
    if source.language == "python" and not (is_setup_script(source) or builds_with_torch(source)):
        return
    pins = (TOOLKIT_FOLDER, _COMPILER, _BY_VARIABLE, SITE_TOOLKIT_FOLDER, WHOLE_PATH)
    if not any(pin.search(source.text) for pin in pins):
        return
    about_cuda = re.search(r"(?i)cuda|nvcc", source.text)
    for statement in project.flag_statements(source):
        tested = any(
            _ONLY_LOOKS.search(arm.condition) or re.search(r"(?:cuda|gcc|g\+\+)-", arm.condition)
            for arm in statement.arms
        )
        only_looks = tested or _ONLY_LOOKS.search(statement.text)
        if only_looks or _NAMED_FOR_A_VERSION.search(statement.variable):
            continue
        faults = [*_folders(statement, project.target), *_site_folders(statement, project.target)]
        if about_cuda:
            faults += (
                *_compilers(project, statement),
                *_through_variables(project, statement, cuda),
            )
            faults = faults or list(absent_tool(project, statement))
        if not faults or belongs_to_another_toolkit(project, statement):
            continue
        for fault in faults:
            effects = effects_of(project, statement, fault.offset)
            if effects >= {"builds", "alters"}:
                message = f"{fault.message}, but the build also deletes or writes files there"
                yield replace(fault, message=message, unsafe=True)
            elif "builds" in effects and _PUBLISHES.search(source.text):
                message = f"{fault.message}, but the script makes packages for that toolkit"
                yield replace(fault, message=message, unsafe=True)
            elif "builds" in effects and switches_code_on(project, statement):
                message = f"{fault.message}, but the build may compile other code once it is there"
                yield replace(fault, message=message, unsafe=True)
            elif "builds" in effects:
                yield fault


def _in_project_file(source: Source, cuda: Version) -> Iterator[Fault]:
    for pin in PROPS_IMPORT.finditer(source.text):
        if pin[1] != str(cuda):
            message = f"the project imports CUDA {pin[1]}'s build rules"
            yield Fault(source, pin.start(), message, [source.replace(pin.span(1), str(cuda))])
    pins, own = list(_INSTALLERS_VARIABLE.finditer(source.text)), f"{cuda.major}_{cuda.minor}"
    # With several, or with a test of one, the project takes whichever is installed.
    is_tested = re.search(r'Condition\s*=\s*"[^"]*CUDA_PATH_V', source.text)
    for pin in pins if len({pin[1] for pin in pins}) == 1 and not is_tested else ():
        if pin[1] != own:
            message = f"this variable names CUDA {pin[1].replace('_', '.')}, not {cuda}"
            yield Fault(source, pin.start(), message, [source.replace(pin.span(1), own)])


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


def _site_folders(statement: Statement, target: Target) -> Iterator[Fault]:
    """Under a condition, such a path is one of several machines' and may never be used."""
    source = statement.source
    if target.windows or statement.guard or source.language not in ("make", "cmake"):
        return
    pins = list(SITE_TOOLKIT_FOLDER.finditer(source.text, *statement.span))
    if len({pin[0] for pin in pins}) > 1 or USUAL_TOOLKIT + "/" in statement.text:
        return
    # The environment wins over `?=`, so the build may work as it is.
    is_sure = has_usual_toolkit(target) and statement.mode != "default"
    for pin in pins:
        in_value = any(word.span.holds(pin.end() - 1) for word in statement.words)
        if in_value and pin["version"] != str(target.cuda):
            message = f"this path names CUDA {pin['version']}, not {target.cuda}"
            edit = source.replace(pin.span(), USUAL_TOOLKIT)
            may_work = not is_sure or bool(target.has_file(pin[0]))
            yield Fault(source, pin.start(), message, [edit], unsafe=may_work)


def _unfit(
    project: Project, statement: Statement, name: str, at: int, edit: Edit
) -> Iterator[Fault]:
    """The fault, if any, of a compiler such as `g++-7` that is written at an offset."""
    source, target = statement.source, project.target
    before = source.text[statement.span.start : at]
    cuda, installed = target.cuda, target.versioned_compilers
    assert cuda
    accepted = range(facts.oldest_gcc(cuda), facts.newest_gcc(cuda) + 1)
    major = int(name[4:].partition(".")[0])
    from_path = not before.endswith("/") or before.endswith("/usr/bin/")
    if not from_path and any(names_a_mac(arm.condition) for arm in statement.guard):
        return
    only_asks = re.search(r"\b(?:which|command -v) \Z", before)
    if major not in accepted and "allow-unsupported-compiler" not in source.text:
        is_obsolete = installed is None and from_path and major < accepted.start
        if is_obsolete or _is_for_nvcc(project, statement):
            yield Fault(source, at, f"CUDA {cuda} does not work with {name}", [edit])
            return
    replaceable = from_path and not only_asks and target.gcc and target.gcc.major in accepted
    is_missing = installed is not None and name not in installed
    if replaceable and is_missing and not _SETS_THE_PATH.search(source.text):
        message = f"{name} is not installed, and CUDA {cuda} works with your {name[:3]}"
        script = path_setter(project, source)
        doubt = f"unless {script.name} puts it on the PATH" if script else ""
        yield Fault(source, at, message, [edit], doubt=doubt)


def _is_for_nvcc(project: Project, statement: Statement) -> bool:
    """A compiler for host code alone may have any version."""
    source = statement.source
    uses = Variables.around(project, source).fed_by(statement)
    if any(_CHOOSES_THE_HOST.search(use.text) for use in uses):
        return True
    # FindCUDA and torch hand their own C compiler to nvcc.
    by_find_cuda = statement.variable.startswith("CMAKE_C") and "cuda_add_" in source.text.lower()
    for_another_build = source.language != "make" and statement.variable in ("CC", "CXX")
    return by_find_cuda or (for_another_build and bool(re.search(r"setup|pip|cmake", source.text)))


def _compilers(project: Project, statement: Statement) -> Iterator[Fault]:
    source = statement.source
    pins = list(_COMPILER.finditer(source.text, *statement.span))
    # Several versions are compared with each other, or searched through.
    for pin in pins if len({pin[1] for pin in pins}) == 1 else ():
        in_value = any(word.span.holds(pin.start()) for word in statement.words)
        before = source.text[statement.span.start : pin.start()]
        is_folder = re.search(r"(?:\s-[LI]\S*|/(?:lib\d*|include|share)/)\Z", before)
        if in_value and not is_folder:
            edit = source.replace(pin.span(1), "")
            yield from _unfit(project, statement, pin[0], pin.start(), edit)


def _through_variables(project: Project, statement: Statement, cuda: Version) -> Iterator[Fault]:
    """`g++-$(VERSION)`, where the file gives that variable one literal value."""
    source = statement.source
    for use in _BY_VARIABLE.finditer(source.text, *statement.span):
        writers = Variables(project, [source]).writers(use[3])
        values = [word for w in writers if source.language in ("make", "cmake") for word in w.words]
        pin = re.fullmatch(r"-(\d{1,3}(?:\.\d+)*)", use[2] + values[0].text) if values else None
        if not pin or len(values) > 1:
            continue
        if "cuda" not in use[1]:
            value = (len(source.text[: values[0].start].rstrip(" \t")), values[0].end)
            edit = source.replace((use.end(1), use.end()) if use[2] else value, "")
            yield from _unfit(project, statement, use[1] + pin[0], use.start(), edit)
        elif pin[1] not in (str(cuda), str(cuda.major)) and not project.target.windows:
            edit = source.replace(values[0].span, values[0].text.replace(pin[1], str(cuda)))
            yield Fault(source, use.start(), f"this path names CUDA {pin[1]}, not {cuda}", [edit])
