"""`__builtins__.name = value` in a setup script, which pip no longer runs as the main program."""

import ast
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.build.roles import is_setup_script
from archfix.project.python.idioms import names_since
from archfix.python.guards import is_covered
from archfix.python.spelling import after_imports
from archfix.text.faults import Fault
from archfix.text.source import Source


def check(source: Source, project: Project) -> Iterator[Fault]:
    names = names_since(project, source, "sys", (3, 0), r"__builtins__\.\w+ *=")
    if not names or not is_setup_script(source) or not names.is_free("builtins"):
        return
    uses = [node for node in names.nodes(ast.Name) if node.id == "__builtins__"]
    parents = [names.parents[use] for use in uses]
    # Any other use may be the script's own test of what it has.
    if not all(isinstance(p, ast.Attribute) and isinstance(p.ctx, ast.Store) for p in parents):
        return
    for use in uses:
        if not is_covered(names, use, project.target) and (
            added := after_imports(names, use, "import builtins")
        ):
            edit = source.replace(names.span(use), "builtins")
            yield Fault(source, edit.start, "__builtins__ is a dictionary under pip", [edit, added])
