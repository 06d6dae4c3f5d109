"""A bare % in an option's help, which argparse now refuses at once."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.python.idioms import names_since
from archfix.project.python.modules import classes_with
from archfix.python.guards import is_covered
from archfix.python.names import Names, parse_text
from archfix.python.values import method_of, steps_behind
from archfix.text.faults import Fault
from archfix.text.source import Source

_PERCENT = re.compile(r"%%|%\(\w+\)[-#0 +.\d]*[diouxXeEfFgGcrsa]|(?P<bare>%)")
_ON_THE_WAY = ("add_subparsers", "add_parser")
_UNCHECKED = ("add_argument_group", "add_mutually_exclusive_group")


def check(source: Source, project: Project) -> Iterator[Fault]:
    pattern = r"help *= *\(?(?:[^%\n]*\n){0,5}?[^%\n]*%"
    if not (names := names_since(project, source, "argparse", (3, 14), pattern)):
        return
    for call in names.nodes(ast.Call):
        given = next((keyword.value for keyword in call.keywords if keyword.arg == "help"), None)
        if method_of(call) not in ("add_argument", "add_parser") or not given:
            continue
        if not (isinstance(given, ast.Constant) and _is_refused(given.value)):
            continue
        if (is_sure := _is_checked(names, call)) is False or is_covered(
            names, call, project.target
        ):
            continue
        if project.paths_mentioning("_check_help", "python"):
            return
        if not is_sure and project.analysis(classes_with, "add_argument"):
            continue
        edit = source.replace(names.span(given), _escaped(names.text(given)))
        # An escape, or a gap between two parts of the text, may hide what a % belongs to.
        is_plain = _value_of(edit.text) == _escaped(str(given.value))
        doubt = "" if is_sure else "unless this is no parser of argparse's"
        message = "argparse now refuses a bare % in a help text"
        yield Fault(source, edit.start, message, [edit] if is_plain else [], doubt=doubt)


def _escaped(text: str) -> str:
    return _PERCENT.sub(lambda found: "%%" if found["bare"] else found[0], text)


def _value_of(literal: str) -> object:
    return next(
        n.value for n in ast.walk(parse_text(f"({literal})")) if isinstance(n, ast.Constant)
    )


def _is_refused(text: object) -> bool:
    """`10% set` passes, as `% s` is a format. A long width is not tried, for its memory."""
    if not isinstance(text, str) or re.search(r"%\W*\d{4}", text):
        return False
    try:
        text % defaultdict(int)
    except (ValueError, TypeError):
        return True
    return False


def _is_checked(names: Names, call: ast.Call) -> bool | None:
    """Whether argparse's own parser and formatter get the text. A group checks nothing."""
    _, *steps = steps_behind(names, call)
    origin = next((step for step in steps if method_of(step) not in _ON_THE_WAY), call)
    if not isinstance(origin, ast.Call):
        return None
    if names.qualified(origin.func) != "argparse.ArgumentParser":
        return False if method_of(origin) in _UNCHECKED else None
    given = (
        keyword
        for step in steps[: steps.index(origin) + 1]
        for keyword in getattr(step, "keywords", ())
    )
    formatters = (k.value for k in given if k.arg in ("formatter_class", "parser_class", None))
    return all(names.qualified(f).startswith("argparse.") for f in formatters) or None
