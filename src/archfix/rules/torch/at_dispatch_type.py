"""`AT_DISPATCH_*(x.type(), ...)`, which must now be given `x.scalar_type()`."""

import re
from collections.abc import Iterator

from archfix.cpp.code import Code
from archfix.project import Project, includes
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

_ANY_TYPE_CALL = re.compile(r"type\s*\((?<![\w]type\()\s*\)")
_TYPE_CALL = re.compile(r"(?:\.|->)\s*(type)\s*\(\s*\)\Z")


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not _ANY_TYPE_CALL.search(source.text):
        return
    code = project.code(source)
    for name in code.find(r"\b\w*DISPATCH\w*"):
        call = code.call(Span(*name.span()))
        if call and not code.defines_macro_at(name.start()):
            # The tensor's type comes before the name and the lambda.
            faults = [
                fault
                for argument in call.arguments[:-1]
                for fault in _in_argument(project, code, argument)
            ]
            if faults and _dispatches(project, source, name[0]):
                yield from faults


def _in_argument(project: Project, code: Code, argument: Span) -> Iterator[Fault]:
    if match := _TYPE_CALL.search(code.text, *argument):
        edit = code.source.replace(match.span(1), "scalar_type")
        message = "the dispatch macros take scalar_type(), not type()"
        yield Fault(code.source, match.start(1), message, [edit])
    elif code[argument].isidentifier():
        yield from _through_variable(project, code, argument)


def _dispatches(project: Project, source: Source, macro: str) -> bool:
    """Whether a macro is torch's, or the project's wrapper around torch's."""
    if macro.startswith("AT_DISPATCH_") and not includes.defines(project, source, macro):
        return True
    wrapper = re.compile(rf"#\s*define\s+{macro}\(.*\bAT_DISPATCH_")
    defining = includes.code_mentioning(project, source, f"define {macro}")
    return any(wrapper.search(code.text) for code in defining)


def _through_variable(project: Project, code: Code, argument: Span) -> Iterator[Fault]:
    declared = project.scopes(code.source).declaration(code[argument], argument.start)
    if declared and _TYPE_CALL.search(declared.initializer.strip()):
        edit = code.source.insert(argument.end, ".scalarType()")
        yield Fault(code.source, argument.start, "the dispatch macros take a ScalarType", [edit])
