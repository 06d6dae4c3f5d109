"""MSVC flags that reach nvcc bare. nvcc takes `/utf-8` for a second input file."""

import re
from collections.abc import Iterator
from dataclasses import replace

from archfix.builds.editing import adds_nothing, remove_words
from archfix.builds.nvcc import FORWARD, FORWARD_COMMENT, MSVC_FLAG, VALUE_OPTIONS
from archfix.builds.statements import Statement, Word
from archfix.project import Project
from archfix.project.build import links
from archfix.project.build.heeding import heeds_readers
from archfix.project.build.nvcc_arguments import COMPILE_OPTIONS, Line, language_blocks, nvcc_lines
from archfix.project.build.readers import Readers
from archfix.project.build.roles import enables_cuda
from archfix.project.build.targets import suffixes_compiled
from archfix.project.build.unit_languages import kernel_files
from archfix.project.build.variables import Variables
from archfix.text.faults import Fault
from archfix.text.source import Edit, Source

_FORWARDS_EACH = re.compile(r"(?:TRANSFORM|addprefix).*Xcompiler|Xcompiler.*(?:\bfor\b|join\()")
_OPEN_OPTION = re.compile(r"""(?:-Xcompiler|--compiler-options)["']?[\])]+[^/-]*\Z""")
_SETS_SHARED_OPTIONS = re.compile(r"(?i)add_definitions|_compile_options")
_ADDS_A_TARGET = re.compile(r"(?im)^[ \t]*add_(?:library|executable)")


@heeds_readers
def check(source: Source, project: Project) -> Iterator[Fault]:
    if not MSVC_FLAG.search(source.text):
        return
    for line in nvcc_lines(project, source):
        faults = list(_in_nvcc_flags(line))
        if faults and not _is_forwarded_later(project, line.statement):
            yield from (fault for fault in faults if not _follows_an_option(source, fault.offset))
    if source.language == "cmake" and _SETS_SHARED_OPTIONS.search(source.text):
        shared = ("add_definitions", *COMPILE_OPTIONS)
        statements = (s for s in project.flag_statements(source) if s.command in shared)
        found = (fault for s in statements for fault in _in_shared_options(project, s))
        for index, fault in enumerate(found):
            yield fault if index else replace(fault, edits=[*_comment(fault), *fault.edits])


def _is_forwarded_later(project: Project, statement: Statement) -> bool:
    return any(map(_FORWARDS_EACH.search, Readers.of(project, statement).lines()))


def _follows_an_option(source: Source, offset: int) -> bool:
    """Whether an earlier statement ends in the `-Xcompiler` that takes this flag."""
    return bool(_OPEN_OPTION.search(source.text, max(offset - 200, 0), offset))


def _message(words: list[str]) -> str:
    return (
        f"nvcc would take {' '.join(words)} for a file; the host compiler gets it through "
        "-Xcompiler"
    )


def _in_nvcc_flags(line: Line) -> Iterator[Fault]:
    source, arguments = line.statement.source, line.arguments
    ends = {last: (first, value) for first, last, value in line.host_values()}
    index = 0
    while index < len(arguments):
        end = index
        while end < len(arguments) and end not in ends and MSVC_FLAG.fullmatch(arguments[end].text):
            end += 1
        bare = arguments[index:end]
        if bare and not (index and arguments[index - 1].text in VALUE_OPTIONS):
            flags = [argument.text for argument in bare]
            start, pieces = bare[0].span.start, flags
            first, value = ends.get(index - 1, (index, None))
            quoting = {word.item.quoted for part in arguments[first:end] for word in part.words}
            alike = len(quoting) == 1
            if value and alike and re.fullmatch(r"""[^\s"']+""", source[value]):
                start, pieces = arguments[first].span.start, [source[value], *flags]
            if line.also_for_host:
                message = (
                    f"{' '.join(flags)} goes to nvcc too: give extra_compile_args a 'cxx' and an "
                    "'nvcc' list"
                )
                yield Fault(source, bare[0].span.start, message)
            elif alike or len(bare) == 1:
                edit = source.replace((start, bare[-1].span.end), f"-Xcompiler={','.join(pieces)}")
                yield Fault(source, bare[0].span.start, _message(flags), [edit])
            else:
                edits = [source.insert(a.span.start, "-Xcompiler=") for a in bare]
                yield Fault(source, start, _message(flags), edits)
        index = max(end, index + 1)


def _in_shared_options(project: Project, statement: Statement) -> Iterator[Fault]:
    """Options for all languages. A generator expression forwards them for CUDA alone."""
    source, as_definitions = statement.source, statement.command == "add_definitions"
    for holder in [statement] if as_definitions else [statement, *_feeding(project, statement)]:
        flags = (word for word in _for_all_languages(holder) if MSVC_FLAG.fullmatch(word.text))
        bare = [word for word in flags if not _is_forwarded(holder, word)]
        if as_definitions:
            bare = [word for word in bare if not word.text.startswith("/D")]
        if not bare or not _compiles_cuda(project, statement):
            continue
        message = _message([word.text for word in bare])
        if as_definitions:
            edits = _moved_to_options(statement, bare)
            after_a_target = bool(_ADDS_A_TARGET.search(source.text, 0, statement.span.start))
            yield Fault(source, bare[0].start, message, edits, unsafe=after_a_target)
        else:
            edits = [source.insert(word.start, FORWARD) for word in bare]
            yield Fault(source, bare[0].start, message, edits)


def _for_all_languages(statement: Statement) -> list[Word]:
    runs = (run for condition, run in language_blocks(statement) if "COMPILE_LANG" not in condition)
    return [word for run in runs for word in run]


def _is_forwarded(statement: Statement, word: Word) -> bool:
    before = statement.source.text[max(word.start - 14, 0) : word.start]
    return before.rstrip(' ">=;').endswith("-Xcompiler")


def _feeding(project: Project, statement: Statement) -> Iterator[Statement]:
    """The assignments of variables that are used as compile options and as nothing else."""
    passed = {word.text for word in _for_all_languages(statement)}
    variables = Variables(project, [statement.source])
    for name in (name for name in sorted(statement.reads) if f"${{{name}}}" in passed):
        uses = (
            use for use in variables.readers(name) if use.carries_flags and use.variable != name
        )
        if all(use.command in COMPILE_OPTIONS for use in uses):
            yield from (writer for writer in variables.writers(name) if writer.carries_flags)


def _compiles_cuda(project: Project, statement: Statement) -> bool:
    """FindCUDA's commands do not see these options, so only the CUDA language counts."""
    source = statement.source
    private = statement.command != "target_compile_options" or "PRIVATE" in statement.text
    ancestors = project.analysis(links.ancestors, source)
    directory = next((file for file in ancestors if file.name == "CMakeLists.txt"), None)
    kernels = project.analysis(kernel_files)
    below = directory.path.removesuffix(directory.name) if directory else ""
    kernels_below = not directory or any(path.startswith(below) for path in kernels)
    if private and not kernels_below and ".cu" not in source.text:
        return False
    if not any(map(enables_cuda, project.analysis(links.family, source))):
        return False
    suffixes = suffixes_compiled(project, statement)
    return (
        suffixes is None or ".cu" in suffixes or any(k.endswith(tuple(suffixes)) for k in kernels)
    )


def _moved_to_options(statement: Statement, bare: list[Word]) -> list[Edit]:
    """add_definitions takes no generator expressions."""
    source = statement.source
    name = "ADD_COMPILE_OPTIONS" if statement.text[0].isupper() else "add_compile_options"
    command = f"{name}({' '.join(FORWARD + word.text for word in bare)})"
    if adds_nothing(statement, bare):
        return [source.replace(statement.span, command)]
    line = source.indent_at(statement.span.start) + command
    return [*remove_words(statement, bare), source.insert_line_after(statement.span.end, line)]


def _comment(fault: Fault) -> list[Edit]:
    """Once in a file: the expression looks like a typo to whoever has not met it."""
    source = fault.source
    start = min(edit.start for edit in fault.edits if FORWARD in edit.text)
    line = source.line_span(start).start
    in_a_string = source.text.count('"', source.text.rfind("(", 0, start), line) % 2
    if FORWARD_COMMENT in source.text or in_a_string:
        return []
    indent = source.indent_at(start if start > line else fault.offset)
    return [source.insert(line, f"{indent}{FORWARD_COMMENT}\n")]
