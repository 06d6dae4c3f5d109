"""A `-D` or a host flag that reaches nvcc twice on one path through the CMake code."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from archfix.builds.editing import remove_spans, remove_words
from archfix.builds.statements import Statement, Word
from archfix.project import Project
from archfix.project.build import links
from archfix.project.build.consumers import is_in_a_template
from archfix.project.build.heeding import heeds_readers
from archfix.project.build.nvcc_arguments import CUDA_FLAG_VARIABLES, Line, nvcc_lines
from archfix.project.build.variables import Variables
from archfix.project.on_linux import all_checked_on_linux
from archfix.text.branches import Arm, exclusive, runs_whenever
from archfix.text.faults import Fault
from archfix.text.source import MAX_NESTING, Source, Span

_DIRECTORY = "directory"
# Any command but those that are known not to.
_READS_THE_FLAGS = re.compile(
    r"(?im)^[ \t]*(?!(?:set\w*|unset|list|string|option|message|(?:else|end)?if|else|file"
    r"|include\w*|(?:end)?foreach|link_\w+|target_\w+|find_\w+|enable_\w+|cmake_\w+|project"
    r"|add_(?!subdirectory)\w+)\s*\()\w+\s*\("
)
_NEEDS_BOTH = re.compile(
    r"(?i)remove_definitions|check_source_\w+\s*\(\s*CUDA|"
    r"try_(?:run|compile)\s*\((?![^)]*\.c(?:c|pp|xx)?\b)|set_(?:directory_properties|property\s*\(\s*DIRECTORY)"
)
_HOST_FAMILY = re.compile(
    r"-Xcompiler [-/](?:w[de](\d\w*)|f(?!p:)|m|W(?=[a-z])|[A-Z](?=[A-Za-z0-9]{0,2}-?$)|\w+)"
)


class Flag(NamedTuple):
    text: str
    """`-DNAME=value`, `-UNAME`, or a host flag after `-Xcompiler `."""
    channel: str
    """The variable that carries it, or the directory's own definitions."""
    guard: tuple[Arm, ...]
    statement: Statement
    span: Span
    words: tuple[Word, ...]
    siblings: tuple[Span, ...] = ()
    """All the host flags of the same `-Xcompiler` value."""

    @property
    def subject(self) -> str:
        """Flags with one subject can undo each other: a macro, or a family such as /MD and /MT.

        GCC's `-f` flags are one family, as some stand for several others. So are `-m` and `-W`.
        """
        if not self.siblings:
            return self.text[2:].partition("=")[0]
        family = _HOST_FAMILY.match(self.text)
        return (family[1] or family[0]) if family else self.text


@heeds_readers
@all_checked_on_linux
def check_all(sources: Iterable[Source], project: Project) -> Iterator[Fault]:
    roots = dict.fromkeys(project.analysis(links.ancestors, source)[-1] for source in sources)
    repeats: dict[Statement, dict[Span, Flag]] = defaultdict(dict)
    for root in roots:
        yield from _walk(project, root, {}, (), repeats, [])
    for statement, flags in repeats.items():
        family = project.analysis(links.family, statement.source)
        # A probe gets the flags, but not the folder's definitions.
        is_undone = any(_NEEDS_BOTH.search(member.text) for member in family)
        if is_undone and any(flag.text.startswith("-D") for flag in flags.values()):
            continue
        if _is_reset_below(project, statement.source):
            continue
        # Whoever else takes these flags gets no definitions from CMake.
        if is_in_a_template(project, statement.variable):
            continue
        readers = Variables.around(project, statement.source).readers(statement.variable)
        if all(r.variable == statement.variable or r.command == "message" for r in readers):
            yield _removal(statement, list(flags.values()))


def _is_reset_below(project: Project, source: Source) -> bool:
    """Whether a subfolder starts its flags anew, and so gets only one of the two."""
    below = (f for f in links.descendants(project, source)[1:] if f.name == "CMakeLists.txt")
    settings = (s for file in below if "FLAGS" in file.text for s in project.flag_statements(file))
    return any(s.replaces and CUDA_FLAG_VARIABLES.fullmatch(s.variable) for s in settings)


def _matters(project: Project, source: Source, own_scope: bool) -> bool:
    """Whether a file, with those that it pulls in, can change what nvcc gets here or below."""
    texts = (member.text.lower() for member in links.descendants(project, source))
    words = ("cuda_flags", "cuda_nvcc_flags", *(() if own_scope else ("_definitions",)))
    return any(word in text for text in texts for word in words)


def _walk(
    project: Project,
    source: Source,
    seen: dict[str, list[Flag]],
    outer: tuple[Arm, ...],
    repeats: dict[Statement, dict[Span, Flag]],
    stack: list[Source],
) -> Iterator[Fault]:
    """`seen` holds the flags so far by their subject, each once."""
    if source in stack or len(stack) > MAX_NESTING:
        return
    found = nvcc_lines(project, source) if "FLAGS" in source.text else []
    lines = {line.statement: line for line in found}
    shared = bool(lines) and len(project.analysis(links.links_to, source)) > 1
    in_a_subfolder = any(file.name == "CMakeLists.txt" for file in [*stack, source][1:])
    for statement in project.statements(source):
        if not statement.live or statement.scope:
            continue
        guard = outer + statement.guard
        own_scope = statement.command == "add_subdirectory"
        for child in links.linked_by(project, statement):
            if project.analysis(_matters, child, own_scope):
                scope = (
                    {subject: [*flags] for subject, flags in seen.items()} if own_scope else seen
                )
                yield from _walk(project, child, scope, guard, repeats, [*stack, source])
        if statement.command == "remove_definitions":
            _forget(seen, _DIRECTORY)
        elif statement.replaces or statement.mode in ("derive", "remove"):
            _forget(seen, statement.variable)
        # Other folders read these too, and they have other definitions.
        if re.search(r"\sPARENT_SCOPE\b", statement.text) or (
            in_a_subfolder and re.search(r"\sCACHE\s", statement.text)
        ):
            continue
        for flag in _flags(statement, lines.get(statement), guard):
            kin = seen.setdefault(flag.subject, [])
            yield from _compare(flag, kin, defaultdict(dict) if shared else repeats)
            if not any(other[:3] == flag[:3] for other in kin):
                kin.append(flag)


def _forget(seen: dict[str, list[Flag]], channel: str) -> None:
    for flags in seen.values() if channel == _DIRECTORY or "FLAGS" in channel else ():
        flags[:] = [flag for flag in flags if flag.channel != channel]


def _flags(statement: Statement, line: Line | None, guard: tuple[Arm, ...]) -> Iterator[Flag]:
    if statement.command in ("add_definitions", "add_compile_definitions"):
        for word in statement.words:
            text = word.text if statement.command == "add_definitions" else f"-D{word.text}"
            if re.match(r"[-/][DU]\w", text) and "$<" not in statement.text:
                yield Flag(f"-{text[1:]}", _DIRECTORY, guard, statement, word.span, (word,))
    channel = statement.variable
    if not line or not CUDA_FLAG_VARIABLES.fullmatch(channel) or statement.mode == "default":
        return
    values = {last: (first, value) for first, last, value in line.host_values()}
    for index, argument in enumerate(line.arguments):
        if index in values:
            first, value = values[index]
            words = tuple(word for part in line.arguments[first : index + 1] for word in part.words)
            pieces = list(re.compile(r"""[^\s,"'\\]+""").finditer(statement.source.text, *value))
            spans = tuple(Span(*piece.span()) for piece in pieces)
            # A flag with an operand of its own, such as `/wd 4068`, cannot be judged alone.
            if all(re.fullmatch(r"[-/](?!W[lpa]$)[\w:=+.-]+", piece[0]) for piece in pieces):
                for piece, span in zip(pieces, spans, strict=True):
                    text = f"-Xcompiler {piece[0]}"
                    yield Flag(text, channel, guard, statement, span, words, spans)
        elif re.match(r"-[DU]\w", argument.text) and "${" not in argument.text:
            yield Flag(argument.text, channel, guard, statement, argument.span, argument.words)


def _covers(flag: Flag, other: Flag) -> bool:
    """Whether `flag` reaches nvcc whenever `other` does."""
    channel = flag.channel == _DIRECTORY or other.channel.startswith(flag.channel)
    return channel and runs_whenever(flag.guard, other.guard)


def _compare(
    flag: Flag, kin: list[Flag], repeats: dict[Statement, dict[Span, Flag]]
) -> Iterator[Fault]:
    related = [other for other in kin if not exclusive(other.guard, flag.guard)]
    together = [other for other in related if _covers(other, flag) or _covers(flag, other)]
    if any(other.text != flag.text for other in related):
        rival = together[-1] if together else None
        if rival and {rival.text[:2], flag.text[:2]} == {"-D"} and _value(rival) != _value(flag):
            origin = rival.statement.source
            where = f"{origin.path}:{origin.line_of(rival.span.start)}"
            if {rival.channel, flag.channel} != {_DIRECTORY} or "${" not in rival.text + flag.text:
                message = f"{flag.text} contradicts {rival.text} at {where}: keep one"
                yield Fault(flag.statement.source, flag.span.start, message)
        return
    for other in together:
        if other.span in repeats.get(other.statement, ()):
            continue
        # CMake merges its own definitions, and the host compiler needs them too.
        if flag.channel != _DIRECTORY and _covers(other, flag):
            repeats[flag.statement][flag.span] = flag
            return
        if (
            other.channel != _DIRECTORY
            and other.statement.source is flag.statement.source
            and not _READS_THE_FLAGS.search(
                flag.statement.source.text, other.span.end, flag.span.start
            )
        ):
            repeats[other.statement][other.span] = other


def _value(flag: Flag) -> str:
    return re.sub(r'[\\"]', "", flag.text.partition("=")[2]) if "=" in flag.text else "1"


def _removal(statement: Statement, flags: list[Flag]) -> Fault:
    source, doomed = statement.source, {flag.span for flag in flags}
    words = [word for flag in flags if doomed.issuperset(flag.siblings) for word in flag.words]
    edits = remove_words(statement, words)
    for siblings in {flag.siblings for flag in flags if not doomed.issuperset(flag.siblings)}:
        edits += remove_spans(source, siblings, doomed, whole_lines=False)
    names = ", ".join(dict.fromkeys(flag.text for flag in flags))
    return Fault(source, min(doomed).start, f"{names} reaches nvcc twice", edits)
