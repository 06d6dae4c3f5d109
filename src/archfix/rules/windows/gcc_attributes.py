"""`__attribute__`, where standard C++ has a plain equivalent."""

import re
from collections.abc import Iterator

from archfix.cpp.code import Call, Code
from archfix.cpp.editing import back_to_mark
from archfix.project import Project, includes
from archfix.text.faults import Fault
from archfix.text.source import Edit, Source

_EQUIVALENTS = {
    r"aligned\s*\((.+)\)": r"alignas(\1)",
    "unused": "[[maybe_unused]]",
    "noreturn": "[[noreturn]]",
    "deprecated": "[[deprecated]]",
    "always_inline|hot|cold": "",
}


def check(source: Source, project: Project) -> Iterator[Fault]:
    code = project.code(source)
    for call in code.calls("__attribute__"):
        if any(arm.is_own_choice for arm in code.arms_at(call.span.start)):
            continue
        if not call.arguments or (
            project.analysis(_may_be_defined) and includes.defines(project, source, "__attribute__")
        ):
            continue
        attribute = re.sub(r"\b__(\w+?)__\b", r"\1", source[call.arguments[0]][1:-1].strip())
        matches = ((re.fullmatch(pattern, attribute), new) for pattern, new in _EQUIVALENTS.items())
        new = next((match.expand(new) for match, new in matches if match), None)
        in_c = source.path.endswith(".c")
        edits = [] if new is None or in_c else _respelled(code, call, new)
        advice = "" if edits else ": put it behind #ifdef __GNUC__, with MSVC's form in the #else"
        message = f"MSVC has no __attribute__(({attribute})){advice}"
        yield Fault(source, call.span.start, message, edits)


def _may_be_defined(project: Project) -> bool:
    """So many files use the word that following their includes would read the whole tree."""
    paths = project.paths_mentioning("__attribute__", "cpp")
    defined = any(re.search(rb"define\s+__attribute__", project.files.data(path)) for path in paths)
    return defined or any("__attribute__" in build.text for build in project.build_files())


def _respelled(code: Code, call: Call, new: str) -> list[Edit]:
    """A standard attribute goes before the whole declaration, or just after `struct`."""
    source, (start, end) = code.source, call.span
    before = code.before(start)
    if new and re.search(r"\b(?:struct|class|union)\Z", before):
        return [source.replace(call.span, new)]
    opening = back_to_mark(code, start, ";{}(,\n") - 1
    runs_on = code.text[opening] == "\n" and re.search(r"[\w*&]\Z", code.before(max(opening, 0)))
    first = code.trimmed(opening + 1, end).start
    leading = code.text[first:start]
    if new and (
        before.endswith("}")
        or (runs_on and not code.directive_at(code.trimmed(max(opening - 200, 0), opening).end - 1))
        or re.search(r"typedef|template|#", leading)
        or (code.text[opening] == "," and not re.match(r"[\w:<>]+[\s*&]+\w", leading))
    ):
        return []
    if first == start:
        return [source.replace((start, end + (not new and source.text[end] == " ")), new)]
    removal = source.replace((code.trimmed(first, start).end, end), "")
    return [source.insert(first, f"{new} "), removal] if new else [removal]
