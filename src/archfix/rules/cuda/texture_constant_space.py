"""The references that archfix has ported move out of a constant memory that is full."""

import re
from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.project.symbols.textures import COMPAT_HEADER
from archfix.text.faults import Fault


def fix_build_from_log(_hit: Hit, project: Project) -> Iterator[Fault]:
    for header in (project.files[p] for p in project.paths("cpp") if p.endswith(COMPAT_HEADER)):
        if space := re.search(r"#define ARCHFIX_TEXREF (__constant__)", header.text):
            edit = header.replace(space.span(1), "__device__")
            yield Fault(header, edit.start, "constant memory has no room for references", [edit])
