"""A relative entry in an extension's `include_dirs`. ninja compiles from the build folder."""

import posixpath
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from archfix.project import Project
from archfix.project.build.roles import avoids_ninja
from archfix.project.build.search_paths import doubt_about_need, is_needed, lacked_a_header
from archfix.text.faults import Fault
from archfix.text.source import Source

if TYPE_CHECKING:
    import libcst as cst

    from archfix.python.file import PythonFile

_LIST = re.compile(r"include_dirs\s*=\s*(\[[^\]]{0,4000}\](?!\s*(?:\+|if\b))|)")
_MAY_BE_LITERAL = re.compile(r"""[\[,\n]\s*(?:['"](?!/)|[\w.]*join\(|\w+\s*[,\]])""")


def check(source: Source, project: Project) -> Iterator[Fault]:
    if "BuildExtension" not in source.text or avoids_ninja(source):
        return
    # libcst is slow to load, and most scripts list only paths that begin with a variable.
    if all(listed and not _MAY_BE_LITERAL.search(listed) for listed in _LIST.findall(source.text)):
        return
    import libcst as cst

    from archfix.project.build.script_flow import extension_calls, is_rewritten
    from archfix.python.branches import Branches

    branches = source.view(Branches, project.target)
    file = branches.file
    setups = (call for call in file.nodes(cst.Call) if file.called(call) == "setup")
    made_absolute = set(_folders(file, setups).values())
    for node, folder in _folders(file, extension_calls(file)).items():
        if (
            not posixpath.isabs(folder)
            and folder not in made_absolute
            and branches.live(node)
            and is_needed(project, folder)
        ):
            span = file.span(node)
            edit = source.replace(span, f"os.path.abspath({source[span]})")
            message = f"ninja compiles from the build folder, where {source[span]} finds nothing"
            edits = [*file.add_import("import os", "os", span.start), edit]
            doubt = "unless the script completes it later" if is_rewritten(file, node) else ""
            doubt = doubt or doubt_about_need(project, source, folder)
            yield Fault(
                source, span.start, message, edits, doubt="" if lacked_a_header(project) else doubt
            )


def _folders(file: "PythonFile", calls: Iterator["cst.Call"]) -> dict["cst.CSTNode", str]:
    """The `include_dirs` of these calls that are spelled out, as paths from the repository."""
    from archfix.project.build.script_flow import include_dirs_of
    from archfix.python.strings import literal_path

    return {
        node: file.source.beside(path)
        for call in calls
        for node in include_dirs_of(file, call)
        if (path := literal_path(file, node)) is not None
    }
