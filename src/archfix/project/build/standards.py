"""Raises a pinned C++ standard in CMake, Make and scripts."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache
from itertools import chain

from archfix.builds.statements import Statement, references
from archfix.builds.uses.commands import command_uses
from archfix.graphs import closure
from archfix.project import Project
from archfix.project.build.targets import may_compile, suffixes_compiled, targets_of
from archfix.project.build.variables import Variables
from archfix.text.branches import exclusive
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

_DRAFTS = {"98": 3, "0x": 11, "1y": 14, "1z": 17, "2a": 20, "2b": 23, "2c": 26}
_UNKNOWN = 99
_FLAG = re.compile(r"(?<![\w-])(?:--?std[=\s;]+(?:c|gnu)|[-/]std:c)\+\+(\d\w|\$[({]\w+[)}])")
_WHOLE_VALUE = re.compile(r"(?<![\w-])--?std=(\$[({]\w+[)}])")
_FOR_NVCC = re.compile(r"(?i)nvcc|cuda|nvcu|cu_?flags|ccflags|nv_?flags")
_RUNS_NVCC = re.compile(r"(?i)nvcc|\.cu\b|^cuda_add_")


def standard_of(text: str) -> int:
    return _DRAFTS.get(text) or (int(text) if text.isdecimal() else _UNKNOWN)


def raise_standards(
    project: Project, sources: Sequence[Source], needed: int, reason: str, units: Sequence[str]
) -> Iterator[Fault]:
    """Raises the settings that may reach these units, or with none given, any unit."""
    variables = Variables(project, sources)
    host_too = not units or not all(unit.endswith(".cu") for unit in units)
    # Only where an old standard is found are the other files parsed.
    everything = cache(lambda: list(chain(*map(project.cached(_flag_statements), sources))))
    naming = chain(*(project.analysis(_naming_a_standard, source) for source in sources))
    for statement in filter(_chooses_a_standard, naming):
        pins = [
            (holder, span)
            for holder, span in _pins(statement, variables)
            if standard_of(holder.source[span]) < needed
        ]
        given = (unit for unit in units if may_compile(project, statement, unit))
        if pins and units and all(_is_overruled(variables, statement, u, needed) for u in given):
            continue
        edits = [holder.source.replace(span, str(needed)) for holder, span in pins]
        if pins and (host_too or _reaches_nvcc(statement, everything(), variables)):
            for (holder, span), edit in zip(pins, edits, strict=True):
                yield Fault(holder.source, span.start, reason, [edit])
        elif pins and _inherited_by_cuda(statement, everything()):
            source, (start, end) = statement.source, statement.span
            if statement.command == "set":
                command = f"{statement.text[:3]}(CMAKE_CUDA_STANDARD {needed})"
                edits = [source.insert_line_after(end, source.indent_at(start) + command)]
            yield Fault(source, start, reason, edits)


def _flag_statements(project: Project, source: Source) -> list[Statement]:
    return list(project.flag_statements(source))


def _naming_a_standard(project: Project, source: Source) -> list[Statement]:
    if not any(word in source.text for word in ("std", "STANDARD")):
        return []
    statements = project.flag_statements(source)
    return [s for s in statements if "std" in s.text or "STANDARD" in s.variable]


def _is_overruled(variables: Variables, pin: Statement, unit: str, needed: int) -> bool:
    """Whether a unit gets a high enough standard from a setting that is nearer to it."""
    project, name = variables.project, posixpath.basename(unit)
    if suffixes_compiled(project, pin) and not pin.variable:
        return False
    if unit.endswith(".cu") and _is_outbid(variables, pin, unit, needed):
        return True
    made = posixpath.splitext(name)[0] + ".o"
    globbing = (f for f in variables.holding("GLOB") if f.is_above(unit) and f is not pin.source)
    files = dict.fromkeys([*variables.holding(name), *variables.holding(made), *globbing])
    for other in chain(*map(project.cached(_naming_a_standard), files)):
        if other is pin or other.source.language != pin.source.language or other.guard:
            continue
        asked = [standard_of(holder.source[span]) for holder, span in _pins(other, variables)]
        if "STANDARD" in pin.variable:
            asked += map(int, re.findall(r"_std_(\d\d)\b", other.text))
        for_cuda = re.search(r"CUDA_STANDARD|cuda_std|LANGUAGE:CUDA", other.text)
        fits = other.source.language != "cmake" or bool(for_cuda) == unit.endswith(".cu")
        if not (asked and fits and min(asked) >= needed):
            continue
        if other.rule and other.variable == pin.variable:
            # As in `a.o: CXXFLAGS += -std=c++17`.
            if made in map(posixpath.basename, targets_of(other.rule)):
                return True
        elif other.variable == pin.variable and pin.command == "set" and other.source is pin.source:
            # A target takes the value that the variable has when the target is made.
            if pin.span < other.span and pin.source.text.find(name) > other.span.end:
                return True
        elif suffixes_compiled(project, other) and may_compile(project, other, unit):
            return other.source.language == "cmake" or _comes_last(other, pin, variables)
    return False


def _is_outbid(variables: Variables, pin: Statement, unit: str, needed: int) -> bool:
    """Whether a higher standard follows a variable wherever a makefile gives it to a kernel."""

    def ends_high(statement: Statement, after: str) -> bool:
        names = [after in references(word.text) for word in statement.words]
        later = statement.words[len(names) - names[::-1].index(True) if any(names) else 0 :]
        flags = [standard_of(flag) for word in later for flag in _FLAG.findall(word.text)]
        return not statement.guard and any(needed <= flag < _UNKNOWN for flag in flags[-1:])

    def is_settled(name: str) -> bool:
        added = (w for w in variables.writers(name) if w.mode == "append" and w.span > pin.span)
        return any(w.source is pin.source and not w.rule and ends_high(w, name) for w in added)

    def passing_on(name: str) -> list[Statement]:
        readers = () if is_settled(name) else variables.readers(name)
        return [reader for reader in readers if not ends_high(reader, name)]

    if pin.source.language != "make" or not pin.variable:
        return False
    names = closure([pin.variable], lambda name: (s.variable for s in passing_on(name)))
    reached = {statement for name in names if name for statement in passing_on(name)}
    commands = (use for use in variables.fed_by(pin) if use.mode == "run")
    compiling = [command for command in commands if may_compile(variables.project, command, unit)]
    return bool(compiling) and reached.isdisjoint(compiling)


def _comes_last(command: Statement, pin: Statement, variables: Variables) -> bool:
    """Of several standards on a command line, the last one counts."""
    words = (variables.expanded(word.text) for word in command.words)
    last = [text for text in words if _FLAG.search(text)][-1:]
    return not command.variable and not any(
        word.text in text.split() for text in last for word in pin.words if _FLAG.search(word.text)
    )


def _chooses_a_standard(statement: Statement) -> bool:
    """False for another vendor's flags, and for code that only passes on a flag that it found."""
    passes_on = any(re.search(r"MATCHES .*-std", arm.condition) for arm in statement.arms)
    return not passes_on and not re.search(r"(?i)hip|rocm", statement.variable)


def _reaches_nvcc(statement: Statement, statements: list[Statement], variables: Variables) -> bool:
    if statement.source.language != "cmake":
        readers = _given_the_standard(statement, variables)
        runs = nvcc_commands(statements)
        return any(reader in runs or _FOR_NVCC.search(reader.variable) for reader in readers)
    if statement.command in ("add_definitions", "add_compile_options", "target_compile_options"):
        return "COMPILE_LANGUAGE:CXX" not in statement.text
    if statement.variable.startswith("CMAKE_CXX_FLAGS"):
        return propagates_host_flags(
            [other for other in statements if not exclusive(other.guard, statement.guard)]
        )
    return bool(_FOR_NVCC.search(statement.variable or statement.command))


def _given_the_standard(pin: Statement, variables: Variables) -> list[Statement]:
    """As `fed_by`, but not past a statement that takes the flag out of the list."""
    flags = _FLAG.search(pin.text)

    def hands_on(reader: Statement, name: str) -> bool:
        # A second mention may be the same standard in another spelling.
        if not flags or (reader.text.count("std") != 1 and "filter-out" not in reader.text):
            return True
        uses = list(command_uses([reader], name))
        return not uses or not all(
            any(fnmatchcase(flags[0], f"{pattern}*") for pattern in use.patterns) for use in uses
        )

    def takers(name: str) -> list[Statement]:
        return [reader for reader in variables.readers(name) if hands_on(reader, name)]

    names = closure([pin.variable], lambda name: (taker.variable for taker in takers(name)))
    return [pin, *(taker for name in names for taker in takers(name))]


def nvcc_commands(statements: list[Statement]) -> list[Statement]:
    """The commands that run nvcc, also under another name, as after `CC = nvcc`."""
    names = {s.variable for s in statements if s.words and "nvcc" in s.words[0].text.lower()}
    commands = (statement for statement in statements if not statement.variable)
    return [s for s in commands if _RUNS_NVCC.search(s.text) or references(s.command) & names]


def propagates_host_flags(statements: list[Statement]) -> bool:
    """FindCUDA hands the host flags on to nvcc unless it is told not to."""
    kept_apart = any(
        s.variable == "CUDA_PROPAGATE_HOST_FLAGS"
        and re.search(r"(?i)\b(?:OFF|FALSE|NO|0)\b", s.text)
        for s in statements
    )
    return not kept_apart and any(other.command.startswith("cuda_add_") for other in statements)


def _inherited_by_cuda(statement: Statement, statements: list[Statement]) -> bool:
    """CMake compiles CUDA with the C++ standard where no CUDA standard is set."""
    if not statement.variable.endswith("CXX_STANDARD"):
        return False
    enabled = any(
        s.command in ("project", "enable_language") and re.search(r"\bCUDA\b", s.text)
        for s in statements
    )
    return enabled and not any(other.variable.endswith("CUDA_STANDARD") for other in statements)


def _pins(statement: Statement, variables: Variables) -> Iterator[tuple[Statement, Span]]:
    """Where a statement's standard is written: in itself, or in the variable that it reads."""
    source, words = statement.source, statement.words
    spans = [
        Span(*flag.span(1))
        for pattern in (_FLAG, _WHOLE_VALUE)
        for flag in pattern.finditer(source.text, *statement.span)
        if any(word.span.holds(flag.end() - 1) for word in words)
    ]
    if re.fullmatch(r"(?:CMAKE_)?(?:CUDA|CXX)_STANDARD", statement.variable):
        spans += [word.span for word in words[:1]]
    for span in spans:
        if not (names := references(source[span])):
            yield statement, span
        for other in (writer for name in names for writer in variables.writers(name)):
            if other.carries_flags and len(other.words) == 1:
                word = other.words[0]
                dialect = re.match(r"(?:c|gnu)\+\+", word.text)
                yield other, Span(word.start + (dialect.end() if dialect else 0), word.end)
