"""`device_vector<int>{count, 0}`, which is a list now that Thrust's vectors take one."""

import re
from collections.abc import Iterator

from archfix.cpp.editing import template_use
from archfix.project import Project
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

_VECTOR = r"thrust::(?:device|host)_vector\b"
_LENGTH = r"[\w.>-]*(?:\.|->)(?:size|length)\(\)"
_COUNT = rf"{_LENGTH}|[nN]|(?:n_|num)\w+|\w*(?:[sS]ize|[cC]ount|[lL]ength|SIZE|COUNT)_?"
_FILL = r"(?:0(?:\.0*)?|-1)[a-zA-Z]*|true|false"
_BRACES = re.compile(rf"\s*(?:\w+\s*)?(\{{)\s*(?:{_LENGTH}|(?:{_COUNT})\s*,\s*(?:{_FILL}))\s*(\}})")


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not re.search(r"_vector\s*<[^;{}()]*>\s*(?:\w+\s*)?\{", source.text):
        return
    code = project.code(source)
    for name in code.find(_VECTOR):
        vector = template_use(code, Span(*name.span()))
        if vector and (braces := _BRACES.match(code.text, vector.span.end)):
            edits = [source.replace(braces.span(1), "("), source.replace(braces.span(2), ")")]
            # A member's initializer cannot stand in parentheses.
            is_member = project.scopes(source).block_at(name.start()).kind == "class"
            message = "these braces now list the elements, where older Thrust took a size"
            yield Fault(source, braces.start(1), message, [] if is_member else edits)
