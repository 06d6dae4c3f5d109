"""What the project's macros do with their arguments."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from archfix.cpp.blocks import CONTROLS
from archfix.cpp.code import Call, Code, may_use
from archfix.cpp.editing import enclosing_call
from archfix.cpp.scopes import Macro
from archfix.cpp.tokens import split, tokens_in
from archfix.graphs import closure
from archfix.project import Project, includes
from archfix.project.symbols.sight import files_in_sight, macros_in_sight
from archfix.text.source import Span, decode, encode

_DEFINITION = re.compile(rb"#[ \t]*define[ \t]+(\w+)\(((?:[^\n]*\\\r?\n)*[^\n]*)")
_CALLEE = re.compile(rb"\b(\w+)[\s\\]*\(")
_LONGEST_PROLOGUE = 4000
_PASTED = re.compile(r"\b\w+(?:\s*##\s*\w+)+")


class Place(NamedTuple):
    code: Code
    span: Span


def argument_at(code: Code, offset: int) -> tuple[str, int, Span] | None:
    """The callee, the position and the span of the innermost argument around an offset."""
    name, call = enclosing_call(code, offset) or ("", None)
    arguments = call.arguments if call else []
    index = bisect_right(arguments, offset, key=lambda argument: argument.start) - 1
    return (
        (name, index, arguments[index]) if index >= 0 and arguments[index].holds(offset) else None
    )


def called_by_any_definition(project: Project, name: str) -> list[str]:
    """What the tree's macros of a name may call, in any file and any branch."""
    bodies = project.analysis(_bodies).get(encode(name), ())
    return [decode(callee) for body in bodies for callee in _CALLEE.findall(body)]


def _bodies(project: Project) -> dict[bytes, list[bytes]]:
    index = defaultdict(list)
    for path in project.paths("cpp"):
        for name, body in _DEFINITION.findall(project.files.data(path)):
            index[name].append(body)
    return index


def landings(project: Project, place: Place) -> list[Place] | None:
    """Where the body of a macro mentions the argument that holds a place.

    `None` where the place is not in an argument of one of the project's macros.
    """
    name, index, _ = argument_at(place.code, place.span.start) or ("", 0, None)
    if name in ("", *CONTROLS):
        return None
    macros = [
        macro
        for entry in macros_in_sight(project, place.code.source.path, name)
        if entry.suffixes
        if (macro := project.scopes(entry.code.source).macro_at(entry.name_span.start))
    ]
    if not macros:
        return None
    return [
        Place(macro.body.code, Span(*use.span()))
        for macro in macros
        for parameter in macro.parameters[index : index + 1] or macro.parameters[-1:]
        for use in macro.body.code.find(rf"\b{re.escape(parameter)}\b", macro.body.inside)
    ]


def expansions(project: Project, place: Place) -> list[Place]:
    """A place, and every place that macros carry it to as a whole argument."""

    def onwards(current: Place) -> list[Place]:
        found = argument_at(current.code, current.span.start)
        inner = current.code[found[2]].strip("() \t\n") if found else ""
        is_whole = found and (inner == current.code[current.span] or found[2] == current.span)
        return (is_whole and landings(project, current)) or []

    return closure([place], onwards)


def is_only_text(project: Project, place: Place, at_all: bool = False, depth: int = 0) -> bool:
    """Whether macros only quote or paste it, so that it is never looked up.

    With `at_all`, whether they do so even once, so that its spelling matters.
    """
    places = landings(project, place) if depth < 8 else None
    # A macro that drops its argument may have another definition, in a build that is not seen.
    return bool(places) and (any if at_all else all)(
        code.before(span.start, 1) == "#"
        or re.compile(r"\s*##").match(code.text, span.end)
        or is_only_text(project, Place(code, span), at_all, depth + 1)
        for code, span in places or ()
    )


def may_spread(project: Project, code: Code, call: Call) -> bool:
    """Whether a macro among a call's arguments may stand for several of them."""
    words = (code[argument].partition("(")[0].strip() for argument in call.arguments)
    names = filter(str.isidentifier, words)
    found = (macro for name in names for macro in macros_in_sight(project, code.source.path, name))
    bodies = (tokens_in(macro.code, macro.initializer) for macro in found)
    return "__VA_ARGS__" in code[call.span] or any(len(split(body)) > 1 for body in bodies)


def may_open_a_block(project: Project, code: Code, offset: int) -> bool:
    """Whether earlier macros or headers may leave a brace open, as `BEGIN_NAMESPACE` does."""
    earlier = (include for include in code.includes if include.directive.span.start < offset)
    headers = (includes.resolve(project, i.header, code.source.folder)[:1] for i in earlier)
    depth = sum(
        project.analysis(_namespaces_left_open, path) for found in headers for path in found
    )
    for use in code.find(r"(?m)^[ \t]*([A-Z][A-Z\d_]{2,})\b", Span(0, offset)):
        found = macros_in_sight(project, code.source.path, use[1])
        if bodies := [macro.code[macro.initializer] for macro in found]:
            depth += max((body.count("{") - body.count("}") for body in bodies), key=abs)
        elif re.search("NAMESPACE|BEGIN|END|(?<![A-Z])NS", use[1]):
            depth += -1 if re.search("END|CLOSE|POP", use[1]) else 1
    return depth > 0


def _namespaces_left_open(project: Project, path: str) -> int:
    """By a short prologue, or closed by its epilogue."""
    if len(project.files.data(path)) > _LONGEST_PROLOGUE:
        return 0
    text = project.code(project.files[path]).text
    return text.count("{") - text.count("}")


def is_never_expanded(project: Project, code: Code, offset: int) -> bool:
    """Whether an offset is in the body of a macro that the tree names nowhere else."""
    macro = project.scopes(code.source).macro_at(offset)
    if not macro or len(list(code.uses(macro.name))) > 1:
        return False
    return project.paths_mentioning(macro.name, "cpp") == [code.source.path]


def defined_in(project: Project, code: Code) -> Iterator[Macro]:
    """The macros that a file defines on this target."""
    scopes = project.scopes(code.source)
    starts = (d.rest.start + 1 for d in code.directives if d.name == "define" and d.live)
    return filter(None, map(scopes.macro_at, starts))


def makes(project: Project, path: str, name: str) -> bool:
    """Whether a macro declares a name that it is given, or that it pastes together."""
    for other in files_in_sight(project, path, name):
        code = project.code(project.files[other])
        for use in code.uses(name):
            if code.before(use.start, 1) in "(," and _is_declared_through(project, code, use):
                return True
    return any(_pastes(project, path, name))


def _is_declared_through(project: Project, code: Code, use: Span) -> bool:
    callee, _, argument = argument_at(code, use.start) or ("", 0, None)
    if argument != use:
        return False
    # `#define EACH(X) X(name)` hands it to any macro.
    macro = project.scopes(code.source).macro_at(use.start)
    if macro and callee in macro.parameters:
        return True
    places = expansions(project, Place(code, use))[1:]
    declared = (project.scopes(code.source).declared_at(span) for code, span in places)
    return any(entry and entry.kind != "placeholder" for entry in declared)


def _pastes(project: Project, path: str, name: str) -> Iterator[bool]:
    for home, macro, pattern in project.analysis(_pastes_below, path):
        if not (parts := re.fullmatch(pattern, name)):
            continue
        # The plain text rules out nearly all, and then neither file is parsed.
        for other in project.analysis(_may_use_all, path, parts.groups() or (macro,)):
            source = project.files[other]
            # `EACH(AS_ENUM)` calls it with whatever that list holds.
            if parts[0] not in parts.groups() and re.search(rf"\(\s*{macro}\s*\)", source.text):
                yield True
            if macro in source.text and (macro, pattern) in project.analysis(_pasted_in, home):
                code = project.code(source)
                given = ({code[span] for span in call.arguments} for call in code.calls(macro))
                yield any(arguments.issuperset(parts.groups()) for arguments in given)


def _may_use_all(project: Project, path: str, words: tuple[str, ...]) -> list[str]:
    """Of the files in sight."""
    holders = files_in_sight(project, path, max(words, key=len))
    return [p for p in holders if all(may_use(project.files[p].text, word) for word in words)]


def _pastes_below(project: Project, path: str) -> list[tuple[str, str, str]]:
    pasting = project.files.mentioning("##", "cpp")
    below = filter(pasting.__contains__, project.analysis(includes.downwards, path))
    return [(home, *entry) for home in below for entry in project.analysis(_pastes_written, home)]


def _pastes_written(project: Project, path: str) -> list[tuple[str, str]]:
    """As `_pasted_in`, but from the bytes: in any branch, and whatever the pasted name is for."""
    found = []
    for macro, rest in _DEFINITION.findall(project.files.data(path)):
        listed, _, body = decode(rest if b"##" in rest else b"").replace("\\", " ").partition(")")
        parameters = [*re.findall(r"\w+", listed), "__VA_ARGS__"]
        for pasted in _PASTED.findall(body):
            found.append((decode(macro), _pattern_for(pasted, parameters)))
    return list(dict.fromkeys(found))


def _pattern_for(pasted: str, parameters: list[str]) -> str:
    parts = re.findall(r"\w+", pasted)
    return "".join(r"(\w+)" if part in parameters else part for part in parts)


def _pasted_in(project: Project, path: str) -> list[tuple[str, str]]:
    """Each macro that declares a pasted name, and a pattern for the names that it can make."""
    scopes, found = project.scopes(project.files[path]), []
    for pasted in _PASTED.finditer(scopes.code.text):
        macro = scopes.macro_at(pasted.start())
        if macro and scopes.declared_at(Span(*pasted.span())):
            found.append((macro.name, _pattern_for(pasted[0], macro.parameters)))
    return found
