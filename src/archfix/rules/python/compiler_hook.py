"""A setup script that replaces `new_compiler` where `build_ext` no longer looks it up."""

import re
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.python.idioms import names_since
from archfix.python.guards import is_covered
from archfix.text.faults import Fault
from archfix.text.source import Source


def check(source: Source, project: Project) -> Iterator[Fault]:
    names = names_since(project, source, "setuptools", (76, 0), r"\.new_compiler *=(?!=)")
    if not names or re.search(r"build_ext\.new_compiler *=", source.text):
        return
    for node in names.assigned_attributes():
        if not names.qualified(node).endswith("distutils.ccompiler.new_compiler"):
            continue
        # A patch that is made before build_ext is imported still takes effect.
        if names.scopes[node] is not names.module and not is_covered(names, node, project.target):
            message = (
                "build_ext has its own reference to new_compiler, so this hook is never "
                "called: change self.compiler in build_extensions instead"
            )
            yield Fault(source, names.span(node).start, message)
