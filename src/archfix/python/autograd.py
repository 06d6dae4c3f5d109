"""autograd Functions in the style that torch 1.0 replaced: an instance with its own `forward`."""

from collections.abc import Iterator

import libcst as cst

from archfix.python.file import PythonFile
from archfix.text.source import Edit

_BASES = ("torch.autograd.Function", "torch.autograd.function.Function")


def instance_functions(file: PythonFile) -> Iterator[tuple[cst.ClassDef, cst.BaseExpression]]:
    """Each such class, with the base that makes it a Function."""
    for node in file.nodes(cst.ClassDef):
        methods = (method for method in node.body.body if isinstance(method, cst.FunctionDef))
        if any(method.name.value == "forward" and not method.decorators for method in methods):
            bases = (base.value for base in node.bases)
            yield from ((node, base) for base in bases if file.qualified_name(base) in _BASES)


def imports_of(file: PythonFile, package: str) -> Iterator[tuple[cst.CSTNode, str]]:
    """The statements that import a package or from it, each with the way that it spells it.

    The last two names decide, as a relative import leaves out those before them.
    """
    tail = "." + ".".join(package.split(".")[-2:])
    for node in file.imports():
        names = [] if isinstance(node.names, cst.ImportStar) else node.names
        spelled = [alias.evaluated_name for alias in names]
        if isinstance(node, cst.ImportFrom):
            module = "." * len(node.relative) + (file.text(node.module) if node.module else "")
            prefix = f"{module}." if node.module else module
            spelled = [module, *(prefix + name for name in spelled)]
        yield from ((node, name) for name in spelled if f".{name}".endswith(tail))


def rebased(
    file: PythonFile, base: cst.CSTNode, name: str, imports: list[tuple[cst.CSTNode, str]]
) -> list[Edit]:
    """Takes a class's base from an imported package. Empty unless that import always runs first."""
    for statement, package in imports:
        end = file.span(statement).end
        if file.parents[file.parents[statement]] is file.module and end < file.span(base).start:
            line = file.source.insert_line_after(end, f"from {package} import {name}")
            return [line, file.source.replace(file.span(base), name)]
    return []
