"""A header that the compiler did not find, although the project has it."""

import posixpath
from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.text.faults import Fault
from archfix.text.source import Source, Span


def fix_from_log(source: Source, hit: Hit, project: Project) -> Iterator[Fault]:
    header = hit.fields.get("header", "")
    ending = "/" + posixpath.normpath(header.replace("\\", "/")).lstrip("./")
    found = [path for path in project.paths("cpp") if f"/{path}".lower().endswith(ending.lower())]
    if len(found) != 1 or found[0] == source.path:
        return
    spelt = found[0][1 - len(ending) :]
    for include in project.code(source).includes:
        if include.header != header:
            continue
        start, end = include.header_span
        # Windows takes any letter case and either slash.
        respelt = header.replace("\\", "/")[: -len(spelt)] + spelt
        if respelt != header and respelt.lower() == header.replace("\\", "/").lower():
            beside = source.beside(respelt) == found[0]
            edit = source.replace(include.header_span, respelt)
            message = f"the file that this includes is spelt {respelt}"
            yield Fault(source, start, message, [edit], proven=beside and include.quoted)
        elif (relative := posixpath.relpath(found[0], source.folder or ".")) != header:
            # Unsafe: it may be a stand-in for another system, or for a missing dependency.
            edit = source.replace(Span(start - 1, end + 1), f'"{relative}"')
            yield Fault(source, start, f"the project has this header as {found[0]}", [edit])
