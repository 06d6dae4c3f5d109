"""A pinned requirement that would replace the target's torch, or has no release for its Python."""

import ast
import re
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.build.roles import is_setup_script
from archfix.project.python import modules
from archfix.python.guards import is_covered
from archfix.text.faults import Fault
from archfix.text.source import Source
from archfix.toolchain.releases import BOUND, FIRST_RELEASES, harm_of_pin

_LIBRARIES = "|".join(FIRST_RELEASES).replace("-", "[-_]")
_PIN = re.compile(
    rf"""(?im)(?:^[ \t]*(?:- +(?:[\w-]+::)?)?|["'])(?P<name>pytorch|{_LIBRARIES})"""
    rf"""(?P<bounds>(?: *,? *{BOUND.pattern})+)(?=[ \t]*(?:["'#]|$))"""
)


def check(source: Source, project: Project) -> Iterator[Fault]:
    if source.language == "python" and not (source.name == "setup.py" and is_setup_script(source)):
        return
    if not modules.is_in_use(project, source.path) or re.search(r"(?:^|/)docs?/", source.path):
        return
    target = project.target
    # A conda file that names its own Python makes an environment of its own.
    has_own_python = bool(re.search(r"(?m)^ *- +python *[=<]", source.text))
    for pin in _PIN.finditer(source.text):
        before = source.text[source.line_span(pin.start()).start : pin.start("name")]
        if "#" in before or (
            source.language == "python" and not _is_required(project, source, pin.end())
        ):
            continue
        if source.name == "pyproject.toml" and not before.endswith(("'", '"')):
            continue
        name = pin["name"].lower().replace("pytorch", "torch").replace("_", "-")
        if harm := harm_of_pin(name, pin["bounds"], target, has_own_python):
            edit = source.replace(pin.span("bounds"), "")
            message = f"{pin['name']}{pin['bounds']} {harm}; without the pin, results may differ"
            yield Fault(source, pin.start("name"), message, [edit])


def _is_required(project: Project, script: Source, offset: int) -> bool:
    """Whether a string is an item of a list, and no test of the target chooses it."""
    if not (names := modules.names_in(script)):
        return False
    lists = names.nodes(ast.List)
    items = (item for node in lists for item in node.elts if isinstance(item, ast.Constant))
    return any(
        names.span(item).holds(offset) and not is_covered(names, item, project.target)
        for item in items
    )
