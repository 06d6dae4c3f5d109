"""A pinned C++ standard below the one that torch's headers need."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from archfix.builds.editing import remove_words
from archfix.builds.statements import Statement
from archfix.project import Project, includes
from archfix.project.build import links
from archfix.project.build.heeding import heeds_readers
from archfix.project.build.libtorch import asks_python, builds_without_torch, finder_for, is_opt_in
from archfix.project.build.reach import may_be_listed_by
from archfix.project.build.readers import Readers
from archfix.project.build.script_flags import flags_in
from archfix.project.build.standards import raise_standards, standard_of
from archfix.project.old_dialect import any_refused_by_cxx17, first_refused_by_cxx20
from archfix.project.torch_headers import doubt_about_standard, lack_torch, torch_units
from archfix.python.names import Names, read_names
from archfix.text.faults import Fault
from archfix.text.source import Source
from archfix.toolchain import facts
from archfix.toolchain.target import Target

_PIN = re.compile(r"(--?std=(?:c|gnu)\+\+|[-/]std:c\+\+)(\w\w)")
_PIN_BY_NAME = re.compile(r"(?<!-)(-std=(?:c|gnu)\+\+|[-/]std:c\+\+)\{(\w+)\}")
_ASKS_FOR_A_STANDARD = re.compile(
    r"CXX_STANDARD(?!_REQUIRED|\s+1\d\b)|_std_(?:2|\$)|\+\+(?:2|latest|\$)|torch_compile_options"
)


@heeds_readers
def check(source: Source, project: Project) -> Iterator[Fault]:
    torch = project.target.torch
    assert torch
    needed = facts.torch_standard(torch)
    reason = f"torch {torch} needs C++{needed}"
    if source.language == "python":
        if any(standard_of(pin[2]) < needed for pin in _PIN.finditer(source.text)):
            paths = project.analysis(_code_in_reach, source)
            if "load_inline" in source.text or not lack_torch(project, paths):
                yield from _in_script(project, source, paths, needed, reason)
        if _PIN_BY_NAME.search(source.text):
            yield from _in_variables(project, source, needed, reason)
    elif "TORCH_LIBRARIES" in source.text or asks_python(source):
        yield from _in_cmake(project, source, needed, reason)


def _code_in_reach(project: Project, script: Source) -> list[str]:
    return includes.downwards(project, *may_be_listed_by(project, script))


def _in_cmake(project: Project, linker: Source, needed: int, reason: str) -> Iterator[Fault]:
    """A standard that a folder above sets is for other code too, so the target gets its own."""
    finder, units = finder_for(project, linker), project.analysis(torch_units)
    if not finder and not (units and asks_python(linker)):
        return
    files = links.descendants(project, linker)
    faults = list(raise_standards(project, files, needed, reason, units))
    doubt = "" if finder else "unless CMake compiles no code for torch"
    if finder and is_opt_in(project, finder, linker):
        doubt = "unless torch stays switched off"
    if faults and not doubt and builds_without_torch(project, linker, units):
        doubt = "unless CMake finds no torch"
    if units and not faults and needed > _usual_standard(project.target):
        faults = list(_unset(project, linker, needed, reason))
    for fault in faults:
        pin = fault.source.text[fault.offset : fault.offset + 2]
        standard = standard_of(pin) if pin[0].isdecimal() else _usual_standard(project.target)
        yield replace(fault, doubt=doubt or project.analysis(_doubt_about_units, standard))


def _doubt_about_units(project: Project, standard: int) -> str:
    paths = includes.downwards(project, *project.analysis(torch_units))
    return doubt_about_standard(project, paths, standard)


def _asks_for_a_standard(project: Project) -> bool:
    return any(_ASKS_FOR_A_STANDARD.search(build.text) for build in project.build_files())


def _usual_standard(target: Target) -> int:
    """What the host's compiler takes when it is given none."""
    return 20 if target.gcc and target.gcc >= (16, 0) and not target.windows else 17


def _unset(project: Project, source: Source, needed: int, reason: str) -> Iterator[Fault]:
    """TorchConfig.cmake sets its standard on torch alone, and not on what links to it."""
    if project.analysis(_asks_for_a_standard):
        return
    for link in project.cmake(source).live("target_link_libraries"):
        # A target with `::` is imported, and compiles nothing here.
        if "${TORCH_LIBRARIES}" in link.texts[1:] and "::" not in link.texts[0]:
            scope = "INTERFACE" if link.texts[1] == "INTERFACE" else "PUBLIC"
            feature = f"{link.cased('target_compile_features')}({link.texts[0]} {scope}"
            line = f"{source.indent_at(link.span.start)}{feature} cxx_std_{needed})"
            edit = source.insert_line_after(link.span.end, line)
            yield Fault(source, link.span.start, f"{reason}, and the target lacks it", [edit])


def _code_given(project: Project, statement: Statement) -> list[str]:
    """The sources and headers of the extensions that get a flag. Empty unless all are known."""
    from archfix.project.build.script_flow import extension_calls, sources_of
    from archfix.python.file import PythonFile

    file = statement.source.view(PythonFile)
    every = list(extension_calls(file, also_plain=True))
    calls = [call for call in every if file.span(call).holds(statement.span.start)]
    if not calls and statement.variable:
        name = re.compile(rf"\b{re.escape(statement.variable)}\b")
        calls = [call for call in every if name.search(file.text(call))]
        # Through another variable, it may reach any extension.
        reads = re.findall(rf"{name.pattern}(?! *\+?=[^=])", file.source.text)
        if len(reads) > len(calls):
            return []
    lists = [sources_of(project, file, call) for call in calls]
    if any(p.endswith(".pyx") and project.files[p].has("extern") for p in chain(*lists)):
        return []
    return includes.downwards(project, *chain(*lists)) if all(lists) else []


def _in_script(
    project: Project, source: Source, paths: list[str], needed: int, reason: str
) -> Iterator[Fault]:
    for statement, word, compilers, jit, _ in flags_in(project, source):
        match = _PIN.fullmatch(word.text)
        if not match or standard_of(match[2]) >= needed:
            continue
        if lack_torch(project, given := _code_given(project, statement)):
            continue
        # torch does not recognise --std=, and adds its own flag after it, except for JIT C++.
        if word.text.startswith("--") and not (jit and "cxx" in compilers):
            continue
        if (":" in match[1]) != project.target.windows and "nvcc" not in compilers:
            continue
        if statement.command == "literal" or Readers.of(project, statement).by_position:
            edits = [source.replace(word.span, f"{match[1]}{needed}")]
        else:
            edits = remove_words(statement, [word])
        known = given or ([] if "load_inline" in source.text else paths)
        doubt = doubt_about_standard(project, known, standard_of(match[2]))
        if _is_shared_with_an_option(statement):
            doubt = doubt or "unless only the extension that needs no torch is built"
        elif old := _old_code_sharing(project, statement, known, standard_of(match[2])):
            doubt = doubt or f"unless only {old} gets this standard, and needs it"
        message = f"{reason}, and {word.text} overrides its own flag"
        yield Fault(source, word.start, message, edits, doubt=doubt)


def _sharing_with_a_plain_extension(names: Names, statement: Statement) -> list[ast.Call]:
    """The extensions for torch that get a list, if one that is not for torch gets it too."""
    reads = (read for read in names.reads() if read.id == statement.variable)
    calls = (o for read in reads for o in names.ancestors(read) if isinstance(o, ast.Call))
    takers = [call for call in calls if names.text(call.func).endswith("Extension")]
    torchs = [call for call in takers if names.qualified(call.func).startswith("torch.")]
    return torchs if len(torchs) < len(takers) else []


def _old_code_sharing(project: Project, pin: Statement, paths: list[str], standard: int) -> str:
    """A file without torch that may need the old standard, if a plain extension shares it."""
    names = pin.source.view(read_names) if pin.variable else None
    if not names or not _sharing_with_a_plain_extension(names, pin):
        return ""
    units = filter(includes.is_unit, paths)
    groups = (includes.downwards(project, unit) for unit in units)
    plain = [path for group in groups if lack_torch(project, group) for path in group]
    old = any_refused_by_cxx17(project, plain) if standard < 17 else ""
    return old or first_refused_by_cxx20(project, plain)


def _is_shared_with_an_option(statement: Statement) -> bool:
    """Whether a plain extension gets a list, and those for torch only if the user asks."""
    if not statement.variable or not (names := statement.source.view(read_names)):
        return False
    torchs = _sharing_with_a_plain_extension(names, statement)
    choices = (names.enclosing(call, ast.If) for call in torchs)
    return bool(torchs) and all(
        choice and re.search("env|argv", names.text(names.value_of(choice.test)))
        for choice in choices
    )


def _in_variables(project: Project, source: Source, needed: int, reason: str) -> Iterator[Fault]:
    """`f"-std=c++{standard}"`, where the script sets that name only to numbers that are too low."""
    paths = project.analysis(_code_in_reach, source)
    if lack_torch(project, paths) or not (names := source.view(read_names)):
        return
    pins = (_PIN_BY_NAME.fullmatch(flag.word.text) for flag in flags_in(project, source))
    for name in sorted({pin[2] for pin in pins if pin}):
        mentions = [node for node in names.nodes(ast.Name) if node.id == name]
        setters = [names.parents[node] for node in mentions if isinstance(node.ctx, ast.Store)]
        values = [s.value for s in setters if isinstance(s, ast.Assign)]
        numbers = [v for v in values if isinstance(v, ast.Constant)]
        standards = [standard_of(str(number.value)) for number in numbers]
        if not numbers or len(numbers) < len(setters) or max(standards) >= needed:
            continue
        doubt = doubt_about_standard(project, paths, max(standards))
        if len(re.findall(r"(?<!Build)Extension\(|\bload(?:_inline)?\(", source.text)) > 1:
            doubt = "unless only an extension without torch's headers gets it"
        reads = (node for node in mentions if isinstance(node.ctx, ast.Load))
        if not all(_is_pasted_or_printed(names, node) for node in reads):
            doubt = f"unless {name} also decides other things"
        for number in numbers:
            text = names.text(number).replace(str(number.value), str(needed))
            edit = source.replace(names.span(number), text)
            message = f"{reason}, and {name} overrides its own flag"
            yield Fault(source, edit.start, message, [edit], doubt=doubt)


def _is_pasted_or_printed(names: Names, read: ast.Name) -> bool:
    text, call = names.enclosing(read, ast.JoinedStr), names.enclosing(read, ast.Call)
    is_printed = call and names.qualified(call.func) == "builtins.print"
    return bool(is_printed or (text and _PIN_BY_NAME.search(names.text(text))))
