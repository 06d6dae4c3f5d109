"""`.empty()` on a smart pointer, at the one place where a compiler said so."""

import re
from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.project.symbols import Symbols, lookup, sight
from archfix.project.symbols.known_types import Type, element_of
from archfix.text.faults import Fault
from archfix.text.source import Source

_CONTAINERS = re.compile(
    r"(?:std::)?(?:__\w+::)?"
    r"(?:vector|deque|list|(?:unordered_)?(?:multi)?(?:map|set)|(?:basic_)?string|queue|stack|array)"
    r"\b"
)


def fix_from_log(source: Source, hit: Hit, project: Project) -> Iterator[Fault]:
    symbols, code = Symbols(project, source), project.code(source)
    line = hit.line_in(source)
    calls = list(code.find(r"\.\s*empty\s*\(\s*\)", line))
    for call in calls:
        pointer = code.operand_before(call.start())
        declared = symbols.type_of(pointer)
        if ("_ptr" not in declared.name) if declared else len(calls) > 1:
            continue
        name, negated = source[pointer], code.text.endswith("!", 0, pointer.start)
        pointee = element_of(declared) or _named_in_log(hit.fields.get("pointee", ""))
        if _has_empty(symbols, pointee):
            test = f"({name} && !{name}->empty())" if negated else f"(!{name} || {name}->empty())"
        else:
            test = f"({name} != nullptr)" if negated else f"!{name}"
        start = pointer.start - negated
        if code.text[start - 1] == "(" and code.text[call.end()] == ")" and test.startswith("("):
            test = test[1:-1]
        message = f"{name} is a smart pointer, which has no empty()"
        yield Fault(source, start, message, [source.replace((start, call.end()), test)])


def _named_in_log(pointee: str) -> Type:
    spelled = re.sub(r"^[<\s]*(?:const |class |struct )*", "", pointee)
    return Type(re.split(r"[<>,\s']", spelled)[0])


def _has_empty(symbols: Symbols, pointee: Type) -> bool:
    """Whether a type, or a base of it, has an `empty()` of its own."""
    project, name = symbols.project, pointee.short_name
    bodies = [pointee.body] if pointee.body else []
    if not bodies and name.isidentifier() and not _CONTAINERS.match(pointee.name):
        # A header that only points to a class often does not include its definition.
        paths = project.paths_mentioning(name, "cpp")
        declared = (entry for path in paths for entry in sight.declared_in(project, path, name))
        bodies = list(filter(None, map(lookup.body_of, declared)))
    holders = [symbols.types.holder(Type(name, body=body), "empty") for body in bodies]
    found = holders or [(pointee, [])]
    return any(own or (not type_.body and _CONTAINERS.match(type_.name)) for type_, own in found)
