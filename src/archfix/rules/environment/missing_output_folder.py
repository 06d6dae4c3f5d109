"""A folder for objects or programs that a makefile names and never makes."""

import posixpath
import re
from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.project.build.additions import entry_points
from archfix.project.build.variables import Variables
from archfix.text.faults import Fault


def fix_build_from_log(hit: Hit, project: Project) -> Iterator[Fault]:
    folder = posixpath.normpath(hit.fields["folder"])
    if not re.fullmatch(r"[\w.+-][\w./+-]*", folder) or project.target.windows:
        return
    # A makefile may put the path together from several variables.
    parts = [re.compile(rf"(?<![\w.-]){re.escape(p)}(?![\w.-])") for p in folder.split("/")]
    line = f"$(shell mkdir -p {folder})"
    for build in (build for build in entry_points(project) if build.language == "make"):
        leaves_the_tree = build.beside(folder).startswith("..")
        if line in build.text or leaves_the_tree:
            continue
        variables = Variables.around(project, build)
        texts = (variables.expanded(s.text) for s in project.statements(build) if s.live)
        if any(all(part.search(text) for part in parts) for text in texts):
            edit = build.insert_line_after(len(build.text.rstrip()), f"\n{line}")
            yield Fault(build, 0, f"nothing makes the folder {folder}", [edit])
