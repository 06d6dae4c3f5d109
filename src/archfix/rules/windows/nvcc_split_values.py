"""`-D` and `-Xcompiler` values, and paths, that fall apart on the way to nvcc."""

import re
from collections.abc import Iterator

from archfix.builds.nvcc import INPUT_FILE, MSVC_FLAG
from archfix.builds.statements import references
from archfix.project import Project
from archfix.project.build.heeding import heeds_readers
from archfix.project.build.nvcc_arguments import COMPILE_OPTIONS, Argument, Line, nvcc_lines
from archfix.project.symbols.switches import is_tested
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

_PATH_OPTION = re.compile(r"-I|-L|(?:-ccbin|-isystem|--compiler-bindir|--include-path|--keep-dir)=")
_SPACED_FOLDER = re.compile(
    r"(?i)\$[({](?:ENV\{)?(?:CUDA_PATH|CUDA_TOOLKIT_ROOT_DIR|CudaToolkit\w*Dir|ProgramFiles)"
    r"|(?:%|\$ENV\{)(?:CUDA_PATH|ProgramFiles)"
)
_FOLDER_VARIABLE = r"\$\((?:Project|Solution|Out|Int|Target|MSBuildThisFile)Dir\)|%~dp0"
_ENDS_IN_BACKSLASH = re.compile(rf'"[^"\n]*?(?:(?<!\\)(\\)|{_FOLDER_VARIABLE})(")(?=[\s<]|$)')
# A redirection, or a word that ends in a suffix, a wildcard or a variable.
_MAY_BE_AN_INPUT = re.compile(r"^\d[<>]|(?:\.[A-Za-z]\w*|[*?}`%]|\$[\w<@^]+|\$\([^()]*\))$")
_JOINED_HOST_VALUE = re.compile(r"""-Xcompiler(?: +|=(?=\\?["']))\\?["']?([^"']+?)\\?["']?""")
_NESTED_HOST_VALUE = re.compile(r'-Xcompiler[ =]"([^"\n]+)"')


@heeds_readers
def check(source: Source, project: Project) -> Iterator[Fault]:
    lines = nvcc_lines(project, source)
    for line in lines:
        if source.language in ("batch", "msbuild") and (eaten := list(_eaten_quotes(line))):
            yield from eaten
            continue
        yield from _host_values(line, lines)
        for index, argument in enumerate(line.arguments):
            if argument.text.startswith("-D") and "=" in argument.text:
                yield from _definition(project, line, index)
            elif line.parsed_again:
                yield from _path(line, index)


def _quote(line: Line, argument: Argument) -> str | None:
    """How a double quote is written here, or `None` where the text is one argument already."""
    language, quoted = line.statement.source.language, argument.words[0].item.quoted
    if language == "cmake":
        return '\\"' if quoted else None
    if quoted and line.statement.command == "assign" and language != "make":
        return '"' if language == "batch" else '\\"'
    return None if quoted else '"'


def _eaten_quotes(line: Line) -> Iterator[Fault]:
    source = line.statement.source
    for match in _ENDS_IN_BACKSLASH.finditer(source.text, *line.statement.span):
        first = line.statement.words[0].item.outer.start
        opens = source.text.count('"', first, match.start()) % 2 == 0
        if opens and source.text[match.start() - 1] != "\\":
            if match[1]:
                edit = source.replace(match.span(1), "")
            else:
                edit = source.insert(match.start(2), ".")
            message = "the path's last backslash escapes its closing quote"
            yield Fault(source, match.start(), message, [edit])


def _host_values(line: Line, lines: list[Line]) -> Iterator[Fault]:
    statement, source = line.statement, line.statement.source
    message = "this -Xcompiler value would be split; commas keep it together"
    whole_arguments = not line.parsed_again and not statement.variable.startswith("CUDA_NVCC")
    for argument in line.arguments if whole_arguments else ():
        # One argument with a space in it, or quotes that the outer string does not escape.
        if " " in argument.text and (joined := _JOINED_HOST_VALUE.fullmatch(argument.text)):
            yield _with_commas(source, argument.span, joined[1], message)
    loses_repeats = statement.command in COMPILE_OPTIONS and "SHELL:" not in statement.text
    for first, last, value in line.host_values():
        start = line.arguments[first].span.start
        item, last_item = line.arguments[first].words[0].item, line.arguments[last].words[0].item
        if line.parsed_again and re.fullmatch(r"'[^']* [^']*'", source[value]):
            yield _with_commas(source, Span(start, value.end), source[value][1:-1], message)
        elif line.parsed_again and source.text[value.start - 1] == "'" and " " in source[value]:
            yield _with_commas(source, Span(start, value.end + 1), source[value], message)
        elif source.language == "cmake" and (
            nested := _NESTED_HOST_VALUE.match(source.text, start)
        ):
            if item.quoted and item.outer.end == nested.start(1):
                yield _with_commas(source, Span(*nested.span()), nested[1], message)
        elif first != last and loses_repeats:
            if item.quoted == last_item.quoted and _separate_host_values(lines) > 1:
                reason = "CMake drops a repeated -Xcompiler, which leaves its value bare"
                yield _with_commas(source, Span(start, value.end), source[value], reason)


def _separate_host_values(lines: list[Line]) -> int:
    """How often the compile options hold `-Xcompiler` as an argument of its own."""
    options = (line for line in lines if line.statement.command in COMPILE_OPTIONS)
    return sum(first != last for line in options for first, last, _ in line.host_values())


def _with_commas(source: Source, span: Span, value: str, message: str) -> Fault:
    edit = source.replace(span, f"-Xcompiler={','.join(value.split())}")
    # A variable may be empty or hold blanks, and the quotes also kept the shell from these marks.
    needs_quotes = references(value) or re.search(r"""[\\"'()*;&|]""", value)
    return Fault(source, span.start, message, [edit], unsafe=bool(needs_quotes))


def _continuation(line: Line, index: int) -> list[Argument]:
    """The bare words after an argument, which can only have been meant as part of it."""
    found, item = list[Argument](), line.arguments[index].words[0].item
    for argument in line.arguments[index + 1 :]:
        text = argument.text
        if not re.match(r"[\w(]", text) or INPUT_FILE.fullmatch(text) or MSVC_FLAG.fullmatch(text):
            break
        gap = line.statement.source.text[
            (found or [line.arguments[index]])[-1].span.end : argument.span.start
        ]
        if _MAY_BE_AN_INPUT.search(text) or ";" in gap:
            break
        if line.statement.source.language == "cmake" and argument.words[0].item != item:
            break
        found.append(argument)
    return found


def _definition(project: Project, line: Line, index: int) -> Iterator[Fault]:
    argument, source = line.arguments[index], line.statement.source
    name, _, value = argument.text.partition("=")
    start, end = argument.span.start + len(name) + 1, argument.span.end
    quote, message = _quote(line, argument), f"the value of {name} would be split"
    escaped_quote = '\\\\\\"' if source.language == "cmake" else '\\"'
    rest = _continuation(line, index) if not re.search("[\"']", value) else []
    if source.language == "python" and '"' in value and " " in value:
        advice = "since torch does not escape its quotes: define it in a header"
        yield Fault(source, start, f"{message}, {advice}")
    elif not quote or (not line.parsed_again and not rest):
        if _splits_at_comma(project, value) and not line.also_for_host:
            backslash = "\\\\" if source.language in ("cmake", "python") else "\\"
            edit = source.replace((start, end), value.replace(",", f"{backslash},"))
            yield Fault(source, start, message, [edit])
    elif rest:
        edits = [source.insert(start, quote), source.insert(rest[-1].span.end, quote)]
        yield Fault(source, start, message, edits)
    elif re.fullmatch(r"""'[^'"]* [^'"]*'""", value):
        edit = source.replace((start, end), f"{quote}{value[1:-1]}{quote}")
        yield Fault(source, start, message, [edit])
    elif value.startswith(escaped_quote):
        close = source.text.find(escaped_quote, start + len(escaped_quote), line.statement.span.end)
        if close > 0 and " " in source.text[start:close]:
            edits = [
                source.insert(argument.span.start, quote),
                source.insert(close + len(escaped_quote), quote),
            ]
            yield Fault(source, start, message, edits)
    elif _splits_at_comma(project, value):
        backslash = "\\\\" if source.language == "cmake" else "\\"
        escaped = value.replace(",", f"{backslash},")
        edit = source.replace((start, end), f"{quote}{escaped}{quote}")
        yield Fault(source, start, message, [edit])


def _splits_at_comma(project: Project, value: str) -> bool:
    """`-DA=1,B=2` is nvcc's own way to define two macros."""
    may_be_one = "," in value and not re.search(
        r"""["'\\$]|,[A-Za-z_]\w*=|,[A-Z_][A-Z_0-9]*$|^\d+,[a-z_]""", value
    )
    return may_be_one and not any(is_tested(project, name) for name in value.split(",")[1:])


def _path(line: Line, index: int) -> Iterator[Fault]:
    argument, source = line.arguments[index], line.statement.source
    option = _PATH_OPTION.match(argument.text)
    previous = line.arguments[index - 1].text if index else ""
    is_path = option or _PATH_OPTION.fullmatch(re.sub(r"(?<=\w\w)$", "=", previous))
    quote = _quote(line, argument)
    if not is_path or not quote or '"' in argument.text or argument.text in ("-I", "-L"):
        return
    start = argument.span.start + (option.end() if option else 0)
    rest = _continuation(line, index)
    while rest and not re.search(r"[/\\]", rest[-1].text) and line.statement.mode == "run":
        rest.pop()
    unix_default = re.search(r"CUDA_PATH\s*[?:]?=\s*/", source.text)
    variable = re.escape(line.statement.variable)
    is_pasted = (
        source.language == "make"
        and variable
        and re.search(rf'"[^"\s]*\$[({{]{variable}[)}}]\\?"', source.text)
    )
    has_quotes = (
        re.search(r"""CUDA_PATH\s*[?:]?=\s*["']""", source.text) and source.language == "make"
    )
    # Quotes would keep the shell from expanding a wildcard.
    is_fine = unix_default or is_pasted or has_quotes or "*" in argument.text
    if rest or (_SPACED_FOLDER.match(source.text, start) and not is_fine):
        end = (rest or [argument])[-1].span.end
        closing = source.replace((end - (source.text[end - 1] == "\\"), end), quote)
        message = "this path has spaces on Windows, and needs quotes"
        yield Fault(source, start, message, [source.insert(start, quote), closing])
