"""How Makefiles, shell scripts and batch files read a list."""

import re
from collections.abc import Iterator, Sequence

from archfix.builds.make import closing_index
from archfix.builds.statements import Statement
from archfix.builds.uses import kinds
from archfix.builds.uses.kinds import Use

_MAKE_FUNCTION = re.compile(
    r"\$[({](filter-out|filter|findstring|patsubst|subst|wordlist|words?|(?:first|last)word)\s"
)
_SEARCHES = re.compile(r"findstring|filter|grep|findstr|=~|\*")
_PIPE = re.compile(
    r"""["']?\s*\|\s*(?:tr [^|]*\|\s*)?(sed|e?grep|findstr|cut|awk|head|tail)\b([^|`]*)"""
)
_SED = re.compile(r"s([/|#@])(.*?)\1(.*?)\1")
_OPENS_A_PATTERN = re.compile(
    r"\$\{\w+(?:\[[@*]\])?(?://?|##?|%%?)[^/}]*\Z|grep\s+-\w*v[^|]*\Z|!\w+:\Z"
    r"""|\b(?:sed|perl)\s[^|;]*["'\s]s?([/|#@])(?:(?!\1)[^\s"'])*\Z"""
)
_SLICE = re.compile(r"\[[@*]\]: ?(-?\d+)(?::(\d+))?\}")


def command_uses(statements: Sequence[Statement], name: str) -> Iterator[Use]:
    reference = re.compile(rf"(?:\$\$?[({{]?|[%!]){re.escape(name)}\b")
    element = re.compile(rf"""(?:unset\s+["']?)?{re.escape(name)}\[(\d+)\]""")
    for arm in dict.fromkeys(arm for statement in statements for arm in statement.arms):
        if reference.search(arm.condition) and _SEARCHES.search(arm.condition):
            yield Use("search", offset=arm.header.start)
    for statement in (statement for statement in statements if name in statement.text):
        uses = []
        if changed := element.match(statement.text):
            uses = [Use("position", name, keeps=kinds.dropping(kinds.picking([int(changed[1])])))]
        elif name in statement.reads or f"{name}[" in statement.text:
            found = reference.finditer(statement.source.text, *statement.span)
            uses = [use for match in found if (use := _at(statement, match))]
        yield from (use._replace(offset=statement.span.start, arms=statement.arms) for use in uses)


def holder_of(statement: Statement) -> str:
    """The variable that a statement fills, also as a shell's array or from a command's output."""
    if statement.variable:
        return statement.variable if statement.command != "setting" else ""
    filled = re.match(r"""(?:\w+ )?(\w+)\+?="?(?:\$?\(|`)""", statement.text)
    return filled[1] if filled and statement.source.language == "shell" else ""


def _at(statement: Statement, match: re.Match[str]) -> Use | None:
    text, end = statement.source.text, statement.span.end
    into = holder_of(statement)
    before, after = text[statement.span.start : match.start()], text[match.end() : end]
    if statement.source.language == "make" and (use := _in_function(statement, match.start())):
        return use._replace(into=into)
    if _OPENS_A_PATTERN.search(before):
        return Use("operand")
    if before.count("$((") > before.count("))") or re.search(r"\bexpr\s[^`)|;]*\Z", before):
        return Use("number")
    if use := _expansion(after) or _piped(after):
        return use._replace(into=into)
    if re.match(r"set\s+--\s|(?i:for /f)", statement.text):
        return Use("position")
    if statement.mode == "probe" and statement.command != "rule" and ">" not in statement.text:
        return Use("search") if "grep" in statement.command else None
    return Use("each" if statement.mode == "loop" else "whole", into)


def _expansion(after: str) -> Use | None:
    """What follows the name in `${name/old/new}`, `${name[@]:2}`, `$(name:old=new)` and so on."""
    if part := _SLICE.match(after):
        start = int(part[1])
        return Use("position", keeps=kinds.keeping(slice(start, part[2] and start + int(part[2]))))
    if index := re.match(r"\[(\d+)\]", after):
        return Use("position", keeps=kinds.picking([int(index[1])])) if index[1] != "0" else None
    if re.match(r":~?[1-9]\d*[:,}%!]", after):
        return Use("position")
    if re.match(r"(?:\[[@*]\])?(?:##?|%%?)\*?[ ;]\*?\}", after):
        return Use("position")
    old = re.match(
        r"(?:\[[@*]\])?(?://?|##?|%%?)([^/}\s][^/}]*)(?:/[^}]*)?\}|:(?![-=?+]\W?\})([^=)}\n]+)=",
        after,
    )
    return Use("removal", patterns=kinds.replaced_text(old[1] or old[2])) if old else None


def _piped(after: str) -> Use | None:
    if not (pipe := _PIPE.match(after.lstrip(")}%!"))):
        return None
    program, arguments = pipe.groups()
    if program == "sed":
        return Use("removal", patterns=sed_patterns(arguments))
    if "grep" in program or program == "findstr":
        only_asks = program == "findstr" or re.search(r"-\w*[qc]", arguments)
        return Use("search" if only_asks else "filter")
    takes_an_end = re.fullmatch(r"\s*-n? ?1\W*", arguments)
    return None if takes_an_end else Use("position")


def sed_patterns(script: str) -> tuple[str, ...]:
    """What the `s` commands of a script for sed may replace."""
    edits = (edit for edit in _SED.finditer(script) if not re.search(r"\\\d|&", edit[3]))
    return tuple(pattern for edit in edits for pattern in kinds.matched_text(edit[2]))


def _in_function(statement: Statement, offset: int) -> Use | None:
    """The innermost of make's functions around a reference that does more than hand it on."""
    text, end = statement.source.text, statement.span.end
    for call in reversed(list(_MAKE_FUNCTION.finditer(text, statement.span.start, offset))):
        start, position, arguments = call.end(), -1, list[str]()
        while True:
            stop = closing_index(text, start, end, ",")
            position = len(arguments) if start <= offset < stop else position
            arguments.append(text[start:stop].strip())
            if stop >= end or text[stop] != ",":
                break
            start = stop + 1
        if position >= 0 and (use := _by_function(call[1], arguments, position)):
            return use
    return None


def _by_function(function: str, arguments: list[str], position: int) -> Use | None:
    first, is_subject = arguments[0], position == len(arguments) - 1
    if function in ("findstring", "words"):
        return Use("search")
    if function == "filter":
        return Use("filter") if not is_subject or re.search(r"[\d$]", first) else None
    if function == "firstword" or (function == "word" and first == "1"):
        return kinds.end_of_list("", 0)
    if function == "lastword" or (function == "word" and re.match(r"\$.words ", first)):
        return kinds.end_of_list("", -1)
    if function in ("word", "wordlist"):
        if not is_subject:
            return None
        start, stop = kinds.integers([first]), kinds.integers(arguments[-2:-1])
        part = slice(start[0] - 1, stop[0] if stop else None) if start else None
        return Use("position", keeps=kinds.keeping(part) if part else None)
    if position == 0:
        return Use("operand")
    if function == "filter-out":
        return Use("removal", patterns=tuple(first.replace("%", "*").split()))
    patterns = kinds.replaced_text(first.replace("%", " "))
    names_entries = any(re.search(r"[\d$]|^-", pattern) for pattern in patterns)
    return Use("removal", patterns=patterns) if is_subject and names_entries else None
