"""`thrust::unary_function` and `binary_function` as base classes."""

import re
from collections.abc import Iterator

from archfix.project import Project, includes
from archfix.text.faults import Fault
from archfix.text.source import Source

_BASE = (
    r"(?:(?:public|private|protected)\s+)?(?:::)?thrust::(?:unary|binary)_function\s*"
    r"<(?:[^<>;{]|<(?:[^<>;{]|<[^<>;{]*>)*>)*>"
)


def check(source: Source, project: Project) -> Iterator[Fault]:
    code = project.code(source)
    if includes.resolve(project, "thrust/version.h", source.folder):
        return
    # Code that names the typedefs of the base has to spell the types out.
    typedefs = next(code.find(r"\b(?:argument_type|result_type)\b"), None)
    for base in code.find(_BASE):
        before = code.trimmed(max(base.start() - 200, 0), base.start()).end - 1
        comma = re.compile(r"\s*,\s*").match(code.text, base.end())
        message = "Thrust's functor base classes are gone, and nothing needs them"
        if code.text[before] not in ":,":
            yield Fault(source, base.start(), f"{message}: remove this use")
            continue
        start = base.start() if comma else code.trimmed(max(before - 200, 0), before).end
        edit = source.replace((start, comma.end() if comma else base.end()), "")
        yield Fault(source, base.start(), message, [edit], unsafe=typedefs is not None)
