"""A `.pyx` that a setup script lists, in a tree that has only the C that was made from it."""

import ast
import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase

from archfix.graphs import closure
from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.project.build.roles import calls_setup, is_cython_output
from archfix.project.includes import is_unit
from archfix.project.python.modules import names_in
from archfix.python.names import Names
from archfix.text.faults import Fault
from archfix.text.source import Source

_NAMES_A_PYX = re.compile(r"""[\w*]\.pyx['"]$""")
_METADATA = re.compile(r"(?s)BEGIN: Cython Metadata(.*?)END: Cython Metadata")
# Without any of these, the build may pass and make something else.
_SETTINGS = re.compile(r"\w+_macros|extra_\w+|libraries|sources")


def fix_build_from_log(_hit: Hit, project: Project) -> Iterator[Fault]:
    scripts = filter(calls_setup, project.mentioning(".pyx", "python"))
    for names in filter(None, map(names_in, scripts)):
        for node in names.nodes(ast.Constant):
            if _NAMES_A_PYX.search(names.text(node)) and (made := _outputs(project, names, node)):
                source, end = names.source, names.span(node).end - 1
                edit = source.replace((end - len(".pyx"), end), posixpath.splitext(made[0].path)[1])
                message = "this file is not here, but what Cython made of it is"
                if lost := next((word for c in made for word in _not_given(c, names, node)), ""):
                    message += f"; the script does not give its build {lost}"
                yield Fault(source, edit.start, message, [edit], unsafe=bool(lost))


def _outputs(project: Project, names: Names, node: ast.Constant) -> list[Source]:
    """For a path, a glob, or the end of a path that is joined. Empty unless they can stand in."""
    stem = posixpath.normpath(str(node.value)).lstrip("/").removesuffix(".pyx")
    around = list(names.ancestors(node))
    is_data = any(getattr(outer, "arg", "") == "package_data" for outer in around)
    callees = (names.qualified(outer.func) for outer in around if isinstance(outer, ast.Call))
    # In an Extension, Cython expands only a glob of its own sources.
    if is_data or ("*" in stem and any(callee.endswith("Extension") for callee in callees)):
        return []
    found = [path for path in project.files.languages if fnmatchcase(f"/{path}", f"*/{stem}.*")]
    units = [project.files[path] for path in found if is_unit(path)]
    suffixes = {posixpath.splitext(unit.path)[1] for unit in units if is_cython_output(unit)}
    if len(suffixes) != 1 or any(path.endswith(".pyx") for path in found):
        return []
    matched = [unit for unit in units if unit.path.endswith(tuple(suffixes))]
    return matched if all(map(is_cython_output, matched)) else []


def _not_given(output: Source, names: Names, pyx: ast.Constant) -> Iterator[str]:
    """What the `.pyx` may have set in `# distutils:` lines. Cython notes all settings in its C."""
    if not (metadata := _METADATA.search(output.text)):
        yield "whatever the .pyx asked for"
        return
    for key, values in json.loads(metadata[1]).get("distutils", {}).items():
        if _SETTINGS.fullmatch(key):
            given = {_spelled(key, value) for value in _literals_given(names, pyx, key)}
            wanted = (_spelled(key, value) for value in values)
            yield from (word for word in wanted if word not in given and not word.endswith(".pyx"))


def _spelled(key: str, value: object) -> str:
    if isinstance(value, list | tuple):
        return "=".join(str(part) for part in value if part is not None)
    # A source has the path of its author's machine.
    return re.split(r"[/\\]", str(value))[-1] if key == "sources" else str(value)


def _literals_given(names: Names, pyx: ast.Constant, key: str) -> Iterator[object]:
    """In one argument of the `Extension` that lists a file."""
    for call in names.nodes(ast.Call):
        if not names.qualified(call.func).endswith("Extension"):
            continue
        arguments = dict(zip(("name", "sources"), call.args, strict=False))
        arguments |= {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
        if key in arguments and pyx in _parts(names, arguments.get("sources", call)):
            for part in _parts(names, arguments[key]):
                with suppress(ValueError, TypeError):
                    yield ast.literal_eval(part)


def _parts(names: Names, value: ast.expr) -> list[ast.expr]:
    """What a value is sure to be made from, so nothing that a condition chooses."""

    def inside(node: ast.expr) -> Iterator[ast.expr]:
        yield names.value_of(node)
        if not isinstance(node, ast.IfExp | ast.BoolOp):
            yield from (c for c in ast.iter_child_nodes(node) if isinstance(c, ast.expr))

    return closure([value], inside)
