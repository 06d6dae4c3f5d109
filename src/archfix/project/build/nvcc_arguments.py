"""Finds the words that reach nvcc, and groups them into the arguments that it will see."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from archfix.builds.nvcc import HOST_OPTIONS
from archfix.builds.statements import Statement, Word, references
from archfix.graphs import closure
from archfix.project import Project
from archfix.project.build import links
from archfix.project.build.script_flags import flags_in
from archfix.project.build.variables import Variables
from archfix.text.source import Source, Span

CUDA_FLAG_VARIABLES = re.compile(r"CMAKE_CUDA_FLAGS\w*|CUDA_NVCC_FLAGS\w*")
COMPILE_OPTIONS = ("add_compile_options", "target_compile_options")
_NVCC = re.compile(r"""(?i)[@"]{0,3}(?:(?:.*[/\\])?nvcc(?:\.exe)?|\$[({]?NVCC[)}]?|%NVCC%)"?""")
_HOST_COMPILER = re.compile(
    r"""\$[({]?(?:CC|CXX)\b|^@?(?:\S*/)?(?:cl|g?cc|[cg]\+\+|clang(?:\+\+)?|mpi\w+)(?:-\d+)?\s"""
    r"|CMAKE_C(?:XX)?_FLAGS"
)
_SHELL_OPERATORS = ("&&", "||", "|", ">", ">>", "2>&1")
_SUSPECT_IN_PYTHON = re.compile(
    r"""["'](?:/[A-Za-z]|-Xcompiler|--use-local-env|-D\w+=[^\n]{0,80}[ ,])"""
)


class Argument(NamedTuple):
    text: str
    """As written, with any quotes inside it."""
    words: tuple[Word, ...]

    @property
    def span(self) -> Span:
        return Span(self.words[0].start, self.words[-1].end)


class Line(NamedTuple):
    """A statement's arguments for nvcc."""

    statement: Statement
    arguments: list[Argument]
    parsed_again: bool
    """The text is split at spaces once more, by a shell or by Windows."""
    also_for_host: bool = False

    def host_values(self) -> Iterator[tuple[int, int, Span]]:
        """Each `-Xcompiler`: its first and last argument, and where its value is."""
        for index, argument in enumerate(self.arguments):
            option, equals, _ = argument.text.partition("=")
            if option in HOST_OPTIONS and equals:
                yield index, index, Span(argument.span.start + len(option) + 1, argument.span.end)
            elif option in HOST_OPTIONS and index + 1 < len(self.arguments):
                yield index, index + 1, self.arguments[index + 1].span


def language_blocks(statement: Statement) -> Iterator[tuple[str, list[Word]]]:
    """A CMake statement's words, with the generator-expression condition that each run is under."""
    conditions: list[str] = []
    run: list[Word] = []
    for word in statement.words:
        opens = word.text.startswith("$<") and word.text.endswith(":")
        if opens or word.text == ">":
            yield " ".join(conditions), run
            conditions, run = [*conditions, word.text] if opens else conditions[:-1], []
        elif word.text != "SHELL:":
            run.append(word)
    yield " ".join(conditions), run


def _for_cuda_only(condition: str) -> bool:
    return bool(re.search(r"COMPILE_LANG\w*:CUDA\b", condition)) and "NOT" not in condition


def nvcc_lines(project: Project, source: Source) -> list[Line]:
    return project.analysis(_nvcc_lines, source)


def _nvcc_lines(project: Project, source: Source) -> list[Line]:
    if source.language == "python":
        return list(_python_lines(project, source))
    lines = []
    for statement in project.flag_statements(source):
        if statement.command in COMPILE_OPTIONS:
            blocks = (
                words
                for condition, words in language_blocks(statement)
                if _for_cuda_only(condition)
            )
            lines += [
                _line(statement, words, by_item="SHELL:" not in statement.text, again=False)
                for words in blocks
            ]
        elif words := _words_for_nvcc(project, statement):
            one_string = source.language == "cmake" or (
                statement.command == "assign"
                and len(statement.items) == 1
                and source.language != "make"
            )
            in_list = statement.variable.startswith("CUDA_NVCC_FLAGS")
            listed = in_list or statement.command.startswith("cuda_")
            lines.append(_line(statement, words, by_item=not one_string, again=not listed))
    return lines


def _python_lines(project: Project, source: Source) -> Iterator[Line]:
    flags = flags_in(project, source) if _SUSPECT_IN_PYTHON.search(source.text) else []
    flags = [flag for flag in flags if "nvcc" in flag.compilers]
    for statement, group in groupby(flags, key=lambda flag: flag.statement):
        found = list(group)
        line = _line(statement, [flag.word for flag in found], by_item=True, again=False)
        yield line._replace(also_for_host="cxx" in found[0].compilers)


def _line(statement: Statement, words: list[Word], by_item: bool, again: bool) -> Line:
    groups: list[list[Word]] = []
    for word in words:
        so_far = statement.source.text[groups[-1][0].start : groups[-1][-1].end] if groups else ""
        same_item = bool(groups) and groups[-1][-1].item == word.item
        gap = statement.source.text[groups[-1][-1].end : word.start] if groups else ""
        quote_open = same_item and (so_far.count('"') % 2 or so_far.count("'") % 2)
        if quote_open or (by_item and same_item and ";" not in gap):
            groups[-1].append(word)
        else:
            groups.append([word])
    arguments = [Argument(statement.source.text[g[0].start : g[-1].end], tuple(g)) for g in groups]
    return Line(statement, arguments, again)


def _words_for_nvcc(project: Project, statement: Statement) -> list[Word]:
    if statement.source.language == "msbuild":
        for_nvcc = (statement.command, statement.variable) == ("CudaCompile", "AdditionalOptions")
    elif statement.variable:
        for_nvcc = statement.variable in project.analysis(_nvcc_variables, statement.source)
    else:
        return _after_nvcc(statement)
    return list(statement.words) if for_nvcc else []


def _after_nvcc(statement: Statement) -> list[Word]:
    words, in_cmake = statement.words, statement.source.language == "cmake"
    if in_cmake and not statement.command.startswith("cuda_"):
        return []
    for index, word in enumerate(words):
        if word.text == "OPTIONS" if in_cmake else _NVCC.fullmatch(word.text):
            rest = words[index + 1 :]
            end = next((i for i, later in enumerate(rest) if later.text in _SHELL_OPERATORS), None)
            return list(rest[:end])
    return []


def _passed_whole(words: Sequence[Word]) -> Iterator[str]:
    """The variables that words hand to nvcc itself, and not as the value of `-Xcompiler`."""
    forwarded = None
    for before, word in zip([None, *words], words, strict=False):
        if before and before.text.rstrip("=").endswith(HOST_OPTIONS):
            forwarded = word.item if word.item != before.item else None
        elif word.item != forwarded and re.fullmatch(r"\$[({]?\w+[)}]?|%\w+%", word.text):
            yield from references(word.text)


def _nvcc_variables(project: Project, source: Source) -> set[str]:
    family = project.analysis(links.family, source) if source.language == "make" else [source]
    statements = [statement for member in family for statement in project.flag_statements(member)]
    direct = [s.variable for s in statements if CUDA_FLAG_VARIABLES.fullmatch(s.variable)]
    direct += [name for s in statements if not s.variable for name in _passed_whole(_after_nvcc(s))]
    for statement in (s for s in statements if s.command in COMPILE_OPTIONS):
        direct += [
            name
            for condition, words in language_blocks(statement)
            if _for_cuda_only(condition)
            for name in _passed_whole(words)
        ]

    def feeding(name: str) -> Iterator[str]:
        writers = Variables(project, family).writers(name)
        return (read for s in writers if s.carries_flags for read in _passed_whole(s.words))

    # A variable that the host compiler reads too cannot be given nvcc's spellings.
    shared = {
        name
        for s in statements
        if _HOST_COMPILER.search(s.text)
        and not _after_nvcc(s)
        and not re.search(r"(?i)nv|cuda", s.variable)
        for name in (*s.reads, s.variable)
    }
    return set(closure(direct, feeding)) - shared
