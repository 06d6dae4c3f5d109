"""What a Python build script makes of a path that is not there, or a flag that is refused."""

import ast
import re
from collections.abc import Iterator

from archfix.graphs import closure
from archfix.python.names import holds_line, read_names
from archfix.text.source import Source

_LOOKS = re.compile(r"\b(?:exists|is_?dir|is_?file|access|which|r?glob)\(")
_CHOOSES_CODE = re.compile(
    r"""["']-D\w|\.cu\b|macros|Extension|\b(?:ext(?:ension)?s|ext_modules|True|False|None)\b"""
    r"|(?i:sources|srcs)|\breturn\b|= [01]\b"
)
_STOPS = re.compile(r"\braise\b|\bexit\(|\bassert\b")


def chooses_code_by(script: Source, offset: int) -> bool:
    """Whether it builds something else, and does not stop, without the path at an offset."""
    if not (names := script.view(read_names)):
        return False
    nodes, line = list(ast.walk(names.module)), script.line_of(offset)
    flows = list(_flows(nodes))

    def filled_from(name: str) -> Iterator[str]:
        return (filled for _, targets, reads in flows if name in reads for filled in targets)

    holders = (name for node, targets, _ in flows if holds_line(node, line) for name in targets)
    paths = set(closure(holders, filled_from))
    choices: list[str] = []
    for node in nodes:
        if isinstance(node, ast.If | ast.IfExp) and paths & _names_in(node.test):
            if _LOOKS.search(script.text):
                choices.append(ast.unparse(node))
        elif isinstance(node, ast.Try) and node.handlers:
            if holds_line(node, line) or paths & _names_in(*node.body):
                handlers = " ".join(map(ast.unparse, node.handlers))
                # An error that is raised in the body is caught.
                choices.append(_STOPS.sub("", ast.unparse(node)) + f" {handlers}")
    return any(_CHOOSES_CODE.search(text) and not _STOPS.search(text) for text in choices)


def is_a_question(script: Source, offset: int) -> bool:
    """Whether the flag at an offset is in the test of an `if` that only chooses what is built."""
    if "if " not in script[script.line_span(offset)] or not (names := script.view(read_names)):
        return False
    choices: list[ast.If | ast.IfExp] = [*names.nodes(ast.If), *names.nodes(ast.IfExp)]
    tests = (choice for choice in choices if names.span(choice.test).holds(offset))
    asking = (ast.unparse(choice).replace(ast.unparse(choice.test), "") for choice in tests)
    return any(_CHOOSES_CODE.search(text) and not _STOPS.search(text) for text in asking)


def _flows(nodes: list[ast.AST]) -> Iterator[tuple[ast.AST, set[str], set[str]]]:
    """Each value, with the names that get it and those that it is made from."""
    for node in nodes:
        if isinstance(node, ast.Assign):
            yield node, _names_in(*node.targets), _names_in(node.value)
        elif isinstance(node, ast.AugAssign | ast.AnnAssign | ast.NamedExpr) and node.value:
            yield node, _names_in(node.target), _names_in(node.value)
        elif isinstance(node, ast.For):
            yield node.iter, _names_in(node.target), _names_in(node.iter)
        elif isinstance(node, ast.FunctionDef):
            yield node, {node.name}, _names_in(*node.body)


def _names_in(*nodes: ast.AST) -> set[str]:
    """An attribute goes by its last name, as in `self.cuda_home`."""
    inside = [inner for node in nodes for inner in ast.walk(node)]
    attributes = {node.attr for node in inside if isinstance(node, ast.Attribute)}
    plain = {node.id for node in inside if isinstance(node, ast.Name)}
    return (plain | attributes) - {"self", "os"}
