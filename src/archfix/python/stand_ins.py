"""Replaces an import of `pkg_resources`, `imp` or `torch._six` with code that does the same."""

import re
from collections.abc import Iterator
from textwrap import indent

import libcst as cst

from archfix.python.file import PythonFile
from archfix.text.faults import Fault
from archfix.text.source import Edit

_METADATA = "from importlib.metadata import "
_LOAD_SOURCE = """\
def {name}(name, pathname, file=None):
    import sys
    from importlib import machinery, util

    loader = machinery.SourceFileLoader(name, pathname)
    spec = util.spec_from_file_location(name, pathname, loader=loader)
    loader.exec_module(sys.modules.setdefault(name, util.module_from_spec(spec)))
    return sys.modules[name]"""
# What stands in for each name: code that binds it the same way.
_STAND_INS = {
    "pkg_resources": {
        "parse_version": "from packaging.version import parse as {name}",
        "packaging": "import packaging.version",
        "get_distribution": _METADATA + "distribution as {name}",
        "DistributionNotFound": _METADATA + "PackageNotFoundError as {name}",
    },
    "imp": {
        "load_source": _LOAD_SOURCE,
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
_ONLY_IN_PKG_RESOURCES = re.compile(
    r"\.(?:location|parsed_version|project_name|key|egg_name|egg_info|py_version|extras"
    r"|(?:has|get)_(?:metadata|entry)\w*|as_requirement|module_path)\b|\.requires\("
)
_Import = cst.Import | cst.ImportFrom


def imported_modules(file: PythonFile, node: _Import) -> list[str]:
    if isinstance(node, cst.Import):
        return [alias.evaluated_name for alias in node.names]
    is_plain = not (node.relative or isinstance(node.names, cst.ImportStar))
    return [file.text(node.module)] if node.module and is_plain else []


def replace_import(file: PythonFile, node: _Import, module: str, message: str) -> Fault:
    source, span = file.source, file.span(node)
    aliases = (
        {}
        if isinstance(node.names, cst.ImportStar)
        else {alias.evaluated_alias or alias.evaluated_name: alias for alias in node.names}
    )
    edits: list[Edit] = []
    lines: list[str] = []
    if isinstance(node, cst.ImportFrom):
        names = {bound: alias.evaluated_name for bound, alias in aliases.items()}
    else:
        bound = next(name for name, alias in aliases.items() if alias.evaluated_name == module)
        uses = [use for use in file.nodes(cst.Attribute) if file.text(use.value) == bound]
        names = {use.attr.value: use.attr.value for use in uses}
        if _is_passed_around(file, bound) or any(_is_taken(file, name) for name in names):
            return Fault(source, span.start, f"{message}: replace its uses by hand")
        edits = [source.replace(file.span(use), use.attr.value) for use in uses]
        if others := [file.text(alias) for name, alias in aliases.items() if name != bound]:
            lines.append(f"import {', '.join(others)}")
    if unknown := sorted(
        name for b, name in names.items() if not _has_stand_in(file, module, b, name)
    ):
        return Fault(source, span.start, f"{message}: replace {', '.join(unknown)} by hand")
    code = [_STAND_INS[module][name].format(name=bound) for bound, name in names.items()]
    code = [re.sub(r"\b(\w+) as \1$", r"\1", line) for line in code]
    if module == "pkg_resources" and code:
        code = [_as_fallback(file, span.start, names, code)]
    text, margin = "\n".join([*lines, *code]), source.indent_at(span.start)
    line = file.parents[node]
    if "\n" in text and not (isinstance(line, cst.SimpleStatementLine) and len(line.body) == 1):
        return Fault(source, span.start, f"{message}: give this import a line of its own first")
    if text or margin or file.text(line) != file.text(node):
        edits.append(source.replace(span, indent(text or "pass", margin).lstrip()))
    else:
        edits.append(source.delete_lines(span, comment="#"))
    asked = [bound for bound, name in names.items() if name == "get_distribution"]
    if not all(_is_a_name(file, argument) for b in asked for argument in _arguments(file, b)):
        message += "; the stand-in for get_distribution takes a name, but no requirement"
        return Fault(source, span.start, message, edits, unsafe=True)
    return Fault(source, span.start, message, edits)


def _as_fallback(file: PythonFile, offset: int, names: dict[str, str], code: list[str]) -> str:
    """An older setuptools has pkg_resources, but keeps its copy of packaging to itself."""
    if "packaging" in names:
        used = set(
            re.findall(
                r"\bpackaging\.(specifiers|requirements|markers|tags|utils)\b", file.source.text
            )
        )
        code += [f"import packaging.{part}" for part in sorted(used)]
    needs_packaging = {"parse_version", "packaging"} & set(names.values())
    has_setuptools = re.search(r"(?m)^(?:from|import) setuptools\b", file.source.text[:offset])
    if needs_packaging and not has_setuptools:
        code.insert(0, '__import__("setuptools")  # It puts its own packaging on the path.')
    wanted = (name if name == bound else f"{name} as {bound}" for bound, name in names.items())
    original = f"from pkg_resources import {', '.join(wanted)}"
    return f"try:\n    {original}\nexcept ImportError:\n" + indent("\n".join(code), "    ")


def _has_stand_in(file: PythonFile, module: str, bound: str, name: str) -> bool:
    if name == "get_distribution":
        literals = (a for a in _arguments(file, bound) if isinstance(a, cst.SimpleString))
        plain = all(_is_a_name(file, literal) for literal in literals)
        return plain and not _ONLY_IN_PKG_RESOURCES.search(file.source.text)
    return name in _STAND_INS[module] and (name != "packaging" or bound == name)


def _arguments(file: PythonFile, function: str) -> Iterator[cst.BaseExpression]:
    calls = (call for call in file.nodes(cst.Call) if file.called(call) == function)
    return (call.args[0].value for call in calls if call.args)


def _is_a_name(file: PythonFile, node: cst.CSTNode, depth: int = 0) -> bool:
    """Whether a value is sure to be a package's bare name, as against `torch>=1.4`."""
    if isinstance(node, cst.SimpleString):
        return bool(re.fullmatch(r"[\w.-]+", file.content(node)))
    if isinstance(node, cst.List | cst.Tuple):
        return all(_is_a_name(file, element.value, depth) for element in node.elements)
    if not isinstance(node, cst.Name) or depth > 3:
        return bool(re.search(r"split\(.*[<>=].*\)\[0\]", file.text(node)))
    function = file.enclosing(node, cst.FunctionDef)
    origins: list[cst.CSTNode | None] = [
        loop.iter for loop in file.nodes(cst.For) if file.text(loop.target) == node.value
    ]
    if function and [p.name.value for p in function.params.params[:1]] == [node.value]:
        return all(_is_a_name(file, a, depth + 1) for a in _arguments(file, function.name.value))
    origins = origins or [file.only_value(node.value)]
    is_own_name = node.value in ("__name__", "__package__")
    return is_own_name or all(o is not None and _is_a_name(file, o, depth + 1) for o in origins)


def _is_passed_around(file: PythonFile, module: str) -> bool:
    """Whether a module's name stands anywhere but before a dot or in its one import."""
    parents = [file.parents[n] for n in file.nodes(cst.Name) if n.value == module]
    others = [parent for parent in parents if not isinstance(parent, cst.Attribute)]
    return len(others) > 1 and not all(isinstance(o, cst.ImportFrom) for o in others[1:])


def _is_taken(file: PythonFile, name: str) -> bool:
    """Whether the file has a use of its own for a bare name."""
    nodes = (node for node in file.nodes(cst.Name) if node.value == name)
    return any(getattr(file.parents[node], "attr", None) is not node for node in nodes)
