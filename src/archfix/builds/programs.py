"""The programs that a statement runs, and what each does with its arguments."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from archfix.builds.statements import Statement, Word
from archfix.text.source import Source, Span

Effect = Literal["builds", "alters", "other"]
"""A path selects what a build uses; or it is deleted, moved or written to; or neither is known."""

_ENDS_COMMAND = re.compile(r"(?:;|&&|\||\s\d?>)(?![^(]*\))")
_TOKEN = re.compile(r"""(?:"[^"\n]*"|'[^'\n]*'|[^\s;&|\\]|\\[^\n])+|[;&|]+""")
_LOGICAL_LINE = re.compile(r"(?:[^\n\\]|\\.)+", re.DOTALL)
_WRAPPER = re.compile(
    r"(?i)|sudo|env|time|nice|nohup|exec|ccache|call|then|else|do|[({]|-\w*|(?:-D)?\w+\+?=.*"
    r"|\$[({](?:EXEC|VERBOSE|Q|AT|SUDO|CCACHE)[)}]"
)
_BUILDER = re.compile(
    r"(?:[\w.]+-)*(?:nvcc|gcc|g\+\+|cc|c\+\+|clang(?:\+\+)?|ld|gfortran)(?:-[\d.]+|-?\$.*)?"
    r"|cl|link|icp?[cx]|mpi(?:cc|cxx|c\+\+|f90)|ptxas|nvlink|fatbinary|bin2c|nvc(?:\+\+)?|swig|mex"
    r"|[cgnq]?make|ninja|meson|scons|bazel|msbuild|configure|libtool|python[\d.]*|pip[\d.]*"
    r"|[$%][({]?\w*(?:cc|cxx|cpp|ld|link(?:er)?|compiler?|make|python|cu|gpp)\w*[)}%]?"
)
_ALTERER = re.compile(
    r"rm|rmdir|rd|del|erase|unlink|shred|mv|move|ren|rename|chmod|chown|mkdir|md|touch|tar|unzip"
    r"|find|xargs|sed|patch|tee|apt(?:-get)?|yum|dnf|dpkg|rpm|update-alternatives|.*uninstall.*"
    r"|\$[({](?:rm|mv|mkdir)\w*[)}]"
)
_COPIER = re.compile(r"cp|[xs]?copy|robocopy|rsync|install|ln|\$[({](?:cp|install|ln)\w*[)}]")
DESTINATION = re.compile(r"(?i)prefix|dest(?:dir|ination)?\b|install|output|--(?:lib|bin)dir")
"""In the name of a variable or an option that says where results go."""
STOPS_THE_BUILD = re.compile(r"FATAL_ERROR|SEND_ERROR|\$[({]error\s|\bexit [1-9]")
_CMAKE_BUILDS = re.compile(
    r"(?:cuda_|target_)\w+|(?:include|link)_(?:directories|libraries)|find_package"
    r"|add_(?:definitions|compile_\w+|link_options|library|executable)"
)
_PYTHON_ALTERS = re.compile(
    r"\b(?:rmtree|remove|unlink|rmdir|rename|move|copy\w*|symlink|makedirs|mkdir|system|Popen"
    r"|run|(?:check_)?call)\((?:[^()]|\([^()]*\)|\()*\Z"
)


class _Token(NamedTuple):
    text: str
    span: Span


def effect_at(statement: Statement, offset: int) -> Effect:
    """What the command does with the argument at an offset."""
    source = statement.source
    if source.language == "python":
        before = source.text[max(offset - 300, 0) : offset]
        if not (call := _PYTHON_ALTERS.search(before)):
            return "builds"
        runs_a_build = re.match(r"""\w+\(\s*\[?\s*f?["'](?:\S*/)?(?:nvcc|c?make)\b""", call[0])
        return "builds" if runs_a_build and not DESTINATION.search(call[0]) else "alters"
    if source.language == "cmake" and "COMMAND" not in statement.text:
        if statement.command in ("install", "file", "configure_file"):
            return _cmake_file_effect(statement, offset)
        return "builds" if _CMAKE_BUILDS.fullmatch(statement.command) else "other"
    for command in _commands(source, statement.span):
        for index, token in enumerate(command):
            if token.span.holds(offset):
                return _effect(command, index)
    return "other"


def runs_a_builder(source: Source, span: Span) -> bool:
    """Whether a stretch of a script or a recipe starts a compiler or a build tool."""
    lines = (Span(*line.span()) for line in _LOGICAL_LINE.finditer(source.text, *span))
    commands = (command for line in lines for command in _commands(source, line))
    with_program = (c for c in commands if not all(_WRAPPER.fullmatch(t.text) for t in c))
    return any(_effect(command, 0) == "builds" for command in with_program)


def first_command(recipe: Statement) -> list[Word]:
    ending = _ENDS_COMMAND.search(recipe.source.text, *recipe.span)
    return [word for word in recipe.words if not ending or word.start < ending.start()]


def _cmake_file_effect(statement: Statement, offset: int) -> Effect:
    before = statement.source.text[statement.span.start : offset]
    alters = re.search(r"\b(?:REMOVE\w*|RENAME|WRITE|APPEND|MAKE_DIRECTORY|DESTINATION)\b", before)
    return "alters" if alters else "other"


def _commands(source: Source, span: Span) -> Iterator[list[_Token]]:
    command: list[_Token] = []
    for match in _TOKEN.finditer(source.text, *span):
        if match[0][0] in ";&|" or match[0] == "COMMAND":
            yield command
            command = []
        else:
            command.append(_Token(match[0], Span(*match.span())))
    yield command


def _effect(command: Sequence[_Token], index: int) -> Effect:
    texts = [token.text.lstrip("@+(").strip("\"'") for token in command]
    texts[0] = texts[0].removeprefix("-")
    start = next((at for at, text in enumerate(texts) if not _WRAPPER.fullmatch(text)), len(texts))
    if start == len(texts):
        return "builds"
    program = re.split(r"[/\\]", texts[start])[-1].strip('"').lower().removesuffix(".exe")
    before = texts[index - 1] if index else ""
    if _ALTERER.fullmatch(program) or before in ("-o", ">", ">>") or texts[index][:1] == ">":
        return "alters"
    if _COPIER.fullmatch(program):
        return "alters" if index == len(texts) - 1 or before == "-t" else "other"
    if texts[start + 1 : start + 2] == ["-E"] and "cmake" in program:
        return "alters"
    option, equals, _ = texts[index].partition("=")
    named_by = option if equals else before if before.startswith("--") else ""
    if DESTINATION.search(named_by.replace("PREFIX_PATH", "")) or "uninstall" in texts:
        return "alters"
    return "builds" if _BUILDER.fullmatch(program) else "other"
