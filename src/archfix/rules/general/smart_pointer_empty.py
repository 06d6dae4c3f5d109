"""`.empty()` on a smart pointer, at the one place where a compiler said so."""

import re
from collections.abc import Iterator

from archfix.cpp.code import Code
from archfix.logs.hits import Hit
from archfix.project import Project, includes
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

_CONTAINERS = re.compile(
    r"std::(?:__\w+::)?"
    r"(?:vector|deque|list|(?:unordered_)?(?:multi)?(?:map|set)|(?:basic_)?string|queue|stack|array)"
    r"\b"
)
_EMPTY_METHOD = r"\w\s+empty\s*\(\s*\)\s*(?:const|[;{]|noexcept)(?<!return empty\(\);)"


def fix_from_log(source: Source, hit: Hit, project: Project) -> Iterator[Fault]:
    code = project.code(source)
    line = hit.line_in(source)
    calls = list(code.find(r"\.\s*empty\s*\(\s*\)", line))
    for call in calls:
        pointer = code.operand_before(call.start())
        declared = _declared_type(project, code, pointer)
        if ("_ptr" not in declared) if declared else len(calls) > 1:
            continue
        name, negated = source[pointer], code.text.endswith("!", 0, pointer.start)
        pointee = declared.partition("_ptr")[2] or hit.fields.get("pointee", "")
        if _has_empty(project, pointee):
            test = f"({name} && !{name}->empty())" if negated else f"(!{name} || {name}->empty())"
        else:
            test = f"({name} != nullptr)" if negated else f"!{name}"
        start = pointer.start - negated
        if code.text[start - 1] == "(" and code.text[call.end()] == ")" and test.startswith("("):
            test = test[1:-1]
        message = f"{name} is a smart pointer, which has no empty()"
        yield Fault(source, start, message, [source.replace((start, call.end()), test)])


def _declared_type(project: Project, code: Code, pointer: Span) -> str:
    name = re.split(r"\W+", code[pointer])[-1]
    local = project.scopes(code.source).declaration(name, pointer.start) if name else None
    if local:
        return "" if local.type == "auto" else local.type
    member = re.compile(rf"(\w+\s*<[^;()]*>)\s*{name}\s*[;={{]")
    candidates = includes.code_mentioning(project, code.source, name) if name else ()
    found = (member.search(other.text) for other in candidates)
    return next((match[1] for match in found if match), "")


def _has_empty(project: Project, pointee: str) -> bool:
    """Whether a type, or a base of it, has an `empty()` of its own."""
    spelled = re.sub(r"^[<\s]*(?:const |class |struct )*", "", pointee)
    if _CONTAINERS.match(spelled):
        return True
    name = re.split(r"[<>,\s']", spelled)[0].rpartition("::")[2]
    opening = rf"\b(?:class|struct)\s+(?:\w+\s+)?{name}\b\s*(?:final\s*)?(:[^;{{]*)?\{{"
    for source in project.mentioning(name, "cpp") if name.isidentifier() else ():
        code = project.code(source)
        for definition in code.find(opening):
            body = Span(definition.end(), code.partner(definition.end() - 1) or definition.end())
            bases = re.findall(r"public\s+([\w:]+)", definition[1] or "")
            if any(code.find(_EMPTY_METHOD, body)):
                return True
            if any(_has_empty(project, base) for base in bases if base.rpartition("::")[2] != name):
                return True
    return False
