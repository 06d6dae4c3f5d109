"""A global `size`, `data` or `byte` beside `using namespace std`, which has one too now."""

import re
from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project, includes
from archfix.text.faults import Fault
from archfix.text.source import Source


def fix_from_log(source: Source, hit: Hit, project: Project) -> Iterator[Fault]:
    name, code = hit.fields.get("nvcc") or hit.fields["gcc"], project.code(source)
    if not _is_global(project, source, name):
        return
    for use in code.uses(name, hit.line_in(source)):
        declared = project.scopes(source).declared_at(use)
        if code.before(use.start).endswith("::") or (declared and declared.type != "const"):
            continue
        edit = source.insert(use.start, " ::" if code.text[use.start - 1] == ":" else "::")
        yield Fault(
            source, use.start, f"{name} clashes with std::{name}; it becomes ::{name}", [edit]
        )


def _is_global(project: Project, source: Source, name: str) -> bool:
    paths = includes.surroundings(project, source.path)
    holders = (path for path in paths if name.encode() in project.files.data(path))
    return any(
        not code.brace_depth(use.start) and re.compile(r"\s*[;=,\[{:]").match(code.text, use.end)
        for code in (project.code(project.files[path]) for path in holders)
        for use in code.uses(name)
    )
