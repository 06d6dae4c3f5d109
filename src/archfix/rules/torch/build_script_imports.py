"""Imports in a build script that today's Python, setuptools or torch no longer offer."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from archfix.project import Project
from archfix.project.build import links
from archfix.text.faults import Fault
from archfix.text.source import Edit, Source, Span

if TYPE_CHECKING:
    from archfix.python.file import PythonFile

_METADATA = "from importlib.metadata import "
# What stands in for each name: a line that binds it the same way.
_STAND_INS = {
    "pkg_resources": {
        "parse_version": "from packaging.version import parse as {name}",
        "packaging": "import packaging.version",
        "get_distribution": _METADATA + "distribution as {name}",
        "DistributionNotFound": _METADATA + "PackageNotFoundError as {name}",
    },
    "imp": {
        "load_source": "from importlib.machinery import SourceFileLoader\n"
        "{name} = lambda name, path: SourceFileLoader(name, path).load_module()",
        "reload": "from importlib import reload as {name}",
        "new_module": "from types import ModuleType as {name}",
    },
    "torch._six": {
        "string_classes": "{name} = (str, bytes)",
        "int_classes": "{name} = int",
        "container_abcs": "import collections.abc as {name}",
        "inf": "from math import inf as {name}",
        "nan": "from math import nan as {name}",
        "PY3": "{name} = True",
        "PY37": "{name} = True",
        "PY2": "{name} = False",
    },
}
_GONE_FROM = {"pkg_resources": "setuptools 82", "imp": "Python 3.12", "torch._six": "torch 2.0"}


def check(source: Source, project: Project) -> Iterator[Fault]:
    torch = project.target.torch
    gone = [
        module for module in _STAND_INS if module != "torch._six" or (torch and torch >= (2, 0))
    ]
    if not re.search(rf"(?:from|import|,) +(?:{'|'.join(gone)})\b", source.text):
        return
    scripts = [
        script
        for script in project.mentioning("cpp_extension", "python")
        if script.name == "setup.py"
    ]
    # The extension cannot be imported without its package's __init__.py, so that counts too.
    opens_package = source.name == "__init__.py" and any(
        script.folder == posixpath.dirname(source.folder) for script in scripts
    )
    if not opens_package and source not in links.descendants(project, *scripts):
        return
    import libcst as cst

    from archfix.python.file import PythonFile

    file = source.view(PythonFile)
    for node in file.imports():
        guard = file.enclosing(node, cst.Try)
        if isinstance(node.names, cst.ImportStar) or (guard and "ImportError" in file.text(guard)):
            continue
        aliases = {
            alias.evaluated_alias or alias.evaluated_name: alias.evaluated_name
            for alias in node.names
        }
        if isinstance(node, cst.ImportFrom):
            module = file.text(node.module) if node.module and not node.relative else ""
            if module in gone:
                yield _fault(file, file.span(node), module, aliases)
            continue
        for bound, module in aliases.items():
            if module in gone:
                uses = [a for a in file.nodes(cst.Attribute) if file.text(a.value) == bound]
                edits = [source.replace(file.span(use), use.attr.value) for use in uses]
                others = [
                    file.text(alias) for alias in node.names if alias.evaluated_name != module
                ]
                names = {use.attr.value: use.attr.value for use in uses}
                yield _fault(file, file.span(node), module, names, edits, others)


def _fault(
    file: "PythonFile",
    span: Span,
    module: str,
    names: dict[str, str],
    edits: Sequence[Edit] = (),
    others: Sequence[str] = (),
) -> Fault:
    source, stand_ins = file.source, _STAND_INS[module]
    message = f"{module} is gone from {_GONE_FROM[module]}"
    if unknown := sorted(set(names.values()) - set(stand_ins)):
        return Fault(source, span.start, f"{message}: replace {', '.join(unknown)} by hand")
    lines = [f"import {', '.join(others)}"] if others else []
    for bound, name in names.items():
        lines += re.sub(r"\b(\w+) as \1$", r"\1", stand_ins[name].format(name=bound)).split("\n")
    if lines or source.indent_at(span.start):
        edit = source.replace(span, f"\n{source.indent_at(span.start)}".join(lines or ["pass"]))
    else:
        edit = source.delete_lines(span, comment="#")
    return Fault(source, span.start, message, [edit, *edits])
