"""The edits that GCC spells out itself. Its guesses at a misspelt name are never followed."""

import re
from collections.abc import Iterator

from archfix.cpp.code import Code
from archfix.cpp.includes import add_include
from archfix.cpp.scopes import Scopes
from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.text.faults import Fault
from archfix.text.source import Source


def fix_from_log(source: Source, hit: Hit, project: Project) -> Iterator[Fault]:
    code, line = project.code(source), hit.line_in(source)
    if header := hit.fields.get("header"):
        missed = re.search(r"'(?:std::)?(\w+)'", hit.error.message if hit.error else "")
        # The first use, as the log may name only a later one.
        first = next(code.uses(missed[1]), None) if missed else None
        if first and (edits := add_include(code, header, first.start)):
            yield Fault(source, first.start, f"{code[first]} needs <{header}>", edits)
    elif member := hit.fields.get("member"):
        # Without the note, it may as well be a function that is declared too late.
        unsure = "this->" not in hit.evidence
        if unsure and _is_a_variable(code, member):
            return
        for call in code.calls(member, line):
            start = call.span.start
            is_free = unsure and not _may_be_inherited(project.scopes(source), code, start)
            if not (is_free or code.before(start).endswith("::")):
                message = f"{member} is in a base class that depends on a template parameter"
                yield Fault(source, start, message, [source.insert(start, "this->")], unsure)
    elif last := hit.fields.get("type"):
        for name in code.find(rf"(?<![\w:])(?:\w+(?:<[^;()]*>)?::)+{last}\b(?!::)", line):
            if not code.before(name.start()).endswith("typename"):
                message = f"{last} depends on a template parameter, so it needs typename"
                yield Fault(
                    source, name.start(), message, [source.insert(name.start(), "typename ")]
                )
                return


def _may_be_inherited(scopes: Scopes, code: Code, offset: int) -> bool:
    """Only a member function has a `this`, and only a class with a base inherits."""
    if any(block.bases for block in scopes.block_at(offset).outwards() if block.kind == "class"):
        return True
    function = scopes.function_at(offset)
    return bool(function and re.search(r">\s*::\s*~?\w+\s*\(", code[function.header]))


def _is_a_variable(code: Code, name: str) -> bool:
    """`Type<T> name(1, 2);` is read as a call where the type's header is missing."""
    return any(code.find(rf"(?<!-)>\s*{name}\s*\(\s*[\d.-]"))
