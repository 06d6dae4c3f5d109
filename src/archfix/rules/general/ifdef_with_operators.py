"""`#ifdef A || B`, which tests only `A`."""

import re
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.symbols import Symbols
from archfix.project.symbols.needs import use_without
from archfix.text.branches import reachable
from archfix.text.faults import Fault
from archfix.text.source import Source

_SUSPECT = re.compile(rb"ifn?def[ \t]+\w+\b[ \t]*(?:\|\||&&|or\b|and\b)")
_SHAPE = re.compile(r"\s*\w+(?:\s*(?:\|\||&&|\bor\b|\band\b)\s*(?:defined\s*\(\s*\w+\s*\)|\w+))+")


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not _SUSPECT.search(source.data):
        return
    code = project.code(source)
    for directive in code.directives:
        rest = code.masked[directive.rest.start : directive.rest.end]
        is_test = directive.name in ("ifdef", "ifndef") and reachable(directive.arms[:-1])
        if not is_test or not _SHAPE.fullmatch(rest):
            continue
        names = [name for name in re.findall(r"\w+", rest) if name not in ("defined", "or", "and")]
        signs = [
            {"or": "||", "and": "&&"}.get(sign, sign)
            for sign in re.findall(r"\|\||&&|\bor\b|\band\b", rest)
        ]
        test = " ".join(
            f"{sign} defined({name})".strip()
            for sign, name in zip(["", *signs], names, strict=True)
        )
        if directive.name == "ifndef":
            test = " && ".join(f"!defined({name})" for name in names)
        start = source.text.index(directive.name, directive.span.start)
        arms = directive.arms[-1].siblings
        body = code.masked[directive.span.end : arms[-1].end]
        only_includes = not re.sub(r"#\s*include.*", "", body).strip()
        widens = directive.name == "ifdef" and "&&" not in signs
        edit = source.replace((start, directive.span.end), f"if {test}")
        message = f"#{directive.name} reads only {names[0]}"
        guarded = (entry for entry in code.includes if entry.directive.arms == directive.arms)
        symbols = Symbols(project, source)
        uses = [use_without(symbols, entry, {names[0]: None}) for entry in guarded if only_includes]
        is_needed = widens and bool(uses) and all(uses) and not symbols.sees_unknown_header()
        if not is_needed:
            message += "; repairing it changes which code is compiled"
        yield Fault(source, directive.span.start, message, [edit], not is_needed)
