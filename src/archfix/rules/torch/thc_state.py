"""`THCState`, which carried nothing that today's calls need."""

import re
from collections import defaultdict
from collections.abc import Iterator

from archfix.cpp.code import Code
from archfix.cpp.editing import drop_argument, enclosing_call, statement_around
from archfix.project import Project, includes
from archfix.text.faults import Fault
from archfix.text.source import Edit, Source, Span

_DECLARATION = r"(?:\bconst\s+)?\bTHCState\s*\*\s*(?:const\s+)?(\w*)"
_STATE_ITSELF = r"(?:at::)?globalContext\(\)\s*\.\s*(?:lazyInitCUDA|getTHCState|thc_state)\(\)"
_TAKES_STATE = re.compile(r"\b(\w+)\s*\((?=[^;{}]{0,4000}?THCState)")
_STATE_ARGUMENT = re.compile(rf"\w*[sS]tate\w*|NULL|nullptr|{_DECLARATION}|{_STATE_ITSELF}")


def check(source: Source, project: Project) -> Iterator[Fault]:
    code = project.code(source)
    for declaration in code.find(_DECLARATION):
        if includes.defines(project, source, "THCState"):
            return
        name, start = declaration[1], declaration.start()
        function = project.scopes(source).function_at(start)
        scope_end = function.body.end if function else len(code.text)
        if re.compile(r"\s*[,)]").match(code.text, declaration.end()):
            edits = _drop_parameter(project, code, start)
            in_prototype = not function and not code.directive_at(start)
            scope_end = declaration.end() if in_prototype else scope_end
        else:
            statement = statement_around(code, Span(*declaration.span()))
            edits = [source.delete_lines(statement, comment="//")] if statement else []
        users = _users(code, name, Span(declaration.end(), scope_end))
        if blocker := next((use for use in users if not _is_passed_on(project, code, use)), None):
            # Calls that other rules rewrite lose the argument first; this waits for the next pass.
            line = source.line_of(blocker.start)
            message = f"THCState is gone; remove it once line {line} no longer needs '{name}'"
            yield Fault(source, start, message)
        else:
            yield Fault(source, start, "THCState is gone, and nothing needs it", edits)


def _users(code: Code, name: str, within: Span) -> list[Span]:
    """The uses of a state variable, without the declarations of others of the same name."""
    uses = code.uses(name, within) if name else ()
    return [use for use in uses if not re.search(r"THCState\s*\*\s*\Z", code.before(use.start))]


def _is_passed_on(project: Project, code: Code, use: Span) -> bool:
    """Whether a use only hands the state to one of the project's functions, which loses it too."""
    found = enclosing_call(code, use.start)
    if not found or use not in found[1].arguments:
        local = project.scopes(code.source).declaration(code[use], use.start)
        return local is not None and local.type != "THCState"
    return found[0] in project.analysis(_taking_state)


def _taking_state(project: Project) -> set[str]:
    texts = (source.text for source in project.mentioning("THCState", "cpp"))
    return {name for text in texts for name in _TAKES_STATE.findall(text)}


def _drop_parameter(project: Project, code: Code, start: int) -> list[Edit]:
    found = enclosing_call(code, start)
    if not found:
        return []
    name, signature = found
    index = next(i for i, parameter in enumerate(signature.arguments) if parameter.end > start)
    return project.analysis(_drop_everywhere, name, index)


def _drop_everywhere(project: Project, name: str, index: int) -> list[Edit]:
    edits = []
    for source in project.mentioning(name, "cpp"):
        other = project.code(source)
        for use in source.view(_calls_by_name, other).get(name, ()):
            call = other.call(use)
            if (
                call
                and call.arguments[index:]
                and _STATE_ARGUMENT.fullmatch(other[call.arguments[index]])
            ):
                edits.append(drop_argument(other, call, index))
    return edits


def _calls_by_name(_source: Source, code: Code) -> dict[str, list[Span]]:
    calls = defaultdict(list)
    for use in code.find(r"\b(\w+)(?=(\s*(?:<[^;()]{0,200}>)?)\s*\()"):
        calls[use[1]].append(Span(use.start(), use.end(2)))
    return calls
