"""A `# distutils: sources` line whose file has moved, and is named by the setup script too."""

import posixpath
import re
from collections.abc import Iterator

from archfix.graphs import folders_above
from archfix.project import Project
from archfix.text.faults import Fault
from archfix.text.source import Source

_HEAD = re.compile(r"(?:[ \t]*(?:#.*)?\n)*")
_DIRECTIVE = re.compile(r"(?m)^# *distutils *: *sources *= *([\w./-]+) *$")


def check(source: Source, project: Project) -> Iterator[Fault]:
    version, head = project.target.library("Cython"), _HEAD.match(source.text)
    if not version or version < (3, 0) or not head:
        return
    for directive in _DIRECTIVE.finditer(head[0]):
        starts = folders_above(source.folder)
        places = [posixpath.normpath(posixpath.join(start, directive[1])) for start in starts]
        if any(map(project.files.may_have, places)):
            continue
        name = posixpath.basename(directive[1])
        # A file that is nowhere in the tree is one that the build makes.
        if not any(f"/{path}".endswith(f"/{name}") for path in project.paths("cpp")):
            continue
        listed = re.compile(rf"""["'/]{re.escape(name)}["']""")
        scripts = (s for s in project.mentioning(source.name, "python") if listed.search(s.text))
        # A script that names the same path, or copies to its folder, may write that file.
        folder = re.escape(posixpath.dirname(directive[1]))
        writes = re.compile(rf"""{re.escape(directive[1])}|\bcopy\w*\(.*["']{folder}/?["']""")
        if any(s.folder in starts and not writes.search(s.text) for s in scripts):
            message = f"{directive[1]} is not there, and the setup script names its own {name}"
            yield Fault(source, directive.start(), message, [source.delete_lines(directive.span())])
