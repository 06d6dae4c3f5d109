"""Arrays whose length is known only at run time, which are a GCC extension."""

import re
from collections.abc import Iterator

from archfix.cpp.code import Code
from archfix.cpp.includes import add_include
from archfix.project import Project
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

_ARRAY = re.compile(
    r"(?m)^[ \t]+(?P<type>(?:(?:const|unsigned|long) )*[A-Za-z_][\w:]*(?:<[^;\n]*>)?[ *]+)"
    r"(?P<name>\w+)\[(?P<length>[^\]\n]*[a-z][^\]\n]*)\](?P<rest>[^;\n]*);"
)
_INDEX = re.compile(r"\[[^\]\na-z]{0,200}[a-z][^\n]*")
_NOT_TYPES = ("return", "delete", "else", "static", "case", "new")


def _arrays(text: str) -> Iterator[re.Match[str]]:
    # A pattern that starts with a plain character is the quicker one to search for.
    for index in _INDEX.finditer(text):
        array = _ARRAY.match(text, text.rfind("\n", 0, index.start()) + 1)
        if array and array["type"].split()[0] not in _NOT_TYPES:
            yield array


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not any(_arrays(source.text)):
        return
    code = project.code(source)
    for array in _arrays(code.text):
        name, element = array["name"], array["type"].strip()
        function = project.scopes(source).function_at(array.start("name"))
        if not function or function.on_device:
            continue
        opens_statement = code.before(array.start("type")).endswith((";", "{", "}"))
        if not opens_statement or not _varies(project, code, Span(*array.span("length"))):
            continue
        later = Span(array.end(), function.body.end)
        message = f"MSVC has no variable-length arrays, and '{name}' is one"
        measured = re.search(rf"(?:sizeof\s*\(?|&|:)\s*{name}\b(?!\s*\[)", code[later])
        zeroed = re.fullmatch(r"\s*(?:=\s*)?(?:\{\s*0?\s*\})?", array["rest"])
        if source.path.endswith(".c") or measured or not zeroed or element == "bool":
            yield Fault(source, array.start("name"), f"{message}: allocate it")
            continue
        length = source[Span(*array.span("length"))]
        if all(code.text[use.end] == "[" for use in code.uses(name, later)):
            new = f"std::vector<{element}> {name}({length});"
        else:
            indent = source.indent_at(array.start("name"))
            new = (
                f"std::vector<{element}> {name}_storage({length});\n"
                f"{indent}{element}* {name} = {name}_storage.data();"
            )
        edits = [
            source.replace((array.start("type"), array.end()), new),
            *add_include(code, "vector", array.start()),
        ]
        yield Fault(source, array.start("name"), message, edits)


def _varies(project: Project, code: Code, span: Span, depth: int = 0) -> bool:
    """True only where a length certainly depends on a run-time value."""
    if "sizeof" in code[span] or depth > 8:
        return False
    scopes = project.scopes(code.source)
    for word in code.find(r"(?<![\w:.])[A-Za-z_]\w*\b(?!\s*(?:::|\())", span):
        if any(code.find(rf"template\s*<[^;{{}}()]{{0,400}}\w\s+{word[0]}\s*[,>=]")):
            continue
        declared = scopes.declaration(word[0], word.start())
        function = scopes.function_at(declared.name_span.start) if declared else None
        if not declared or not function or "array" in declared.type:
            continue
        if any(parameter.holds(declared.name_span.start) for parameter in function.parameters):
            return True
        line = code.source.line_span(declared.type_span.start)
        qualifiers = code.text[line.start : declared.name_span.start]
        if declared.name_span.start > function.body.start and "constexpr" not in qualifiers:
            mutable = "const" not in qualifiers or "&" in qualifiers
            if mutable or _varies(project, code, declared.initializer_span, depth + 1):
                return True
    return False
