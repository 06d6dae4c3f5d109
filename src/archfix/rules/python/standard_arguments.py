"""Arguments that Python's own functions no longer take."""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress

from archfix.project import Project
from archfix.project.python.idioms import names_since, open_calls
from archfix.python.calls import argument, without_keyword
from archfix.python.spelling import restring
from archfix.python.values import method_of
from archfix.text.faults import Fault
from archfix.text.source import Source

_GIVEN = r"""(?:open|get_config_var)\([^\n]*["'](?:[rbt]*U[rbt]*|SO)["']"""
_OPENERS = ("builtins.open", "io.open", "codecs.open")
_SETTINGS = ("sysconfig.get_config_var", "distutils.sysconfig.get_config_var")
_TAKE_A_PATTERN = tuple(
    f"re.{name}"
    for name in (
        "compile",
        "search",
        "match",
        "fullmatch",
        "sub",
        "subn",
        "split",
        "findall",
        "finditer",
    )
)
_MAY_SAMPLE_A_SET = r"sample\(\s*(?:set\(|[^,\n]*\.keys\(\))"
_FLAGS = r"\(\?[aimsux]+\)"
_MAY_BE_LATE = r"""\(\?(?<![(r]["']..)[aimsux]+\)"""
_OPENING_QUOTE = re.compile(r"""[rRuU]?(?:'{3}|"{3}|['"])""")


def check(source: Source, project: Project) -> Iterator[Fault]:
    yield from _removed_strings(source, project)
    yield from _late_flags(source, project)
    yield from _json_encodings(source, project)
    yield from _samples_of_a_set(source, project)


def _removed_strings(source: Source, project: Project) -> Iterator[Fault]:
    if not (names := names_since(project, source, "sys", (3, 11), _GIVEN)):
        return
    for call in open_calls(project, names, *_OPENERS):
        mode = argument(call, "mode", 1)
        if isinstance(mode, ast.Constant) and re.fullmatch("[rbt]*U[rbt]*", old := str(mode.value)):
            new = old.replace("U", "" if "r" in old else "r")
            edit = restring(names, mode, new)
            yield Fault(source, edit.start, "open no longer takes U, which was its default", [edit])
    # A file that knows the successor has its own answer.
    for call in open_calls(project, names, *_SETTINGS) if "EXT_SUFFIX" not in source.text else ():
        name = argument(call, "name", 0)
        # Only adding None to a string is sure to fail.
        is_needed = isinstance(getattr(names.parents[call], "op", None), ast.Add)
        if isinstance(name, ast.Constant) and name.value == "SO" and is_needed:
            edit = restring(names, name, "EXT_SUFFIX")
            yield Fault(source, edit.start, "the setting SO is now EXT_SUFFIX", [edit])


def _late_flags(source: Source, project: Project) -> Iterator[Fault]:
    """Wherever it stood, such a group held for the whole pattern."""
    if not (names := names_since(project, source, "re", (3, 11), _MAY_BE_LATE)):
        return
    for call in open_calls(project, names, *_TAKE_A_PATTERN):
        given = argument(call, "pattern", 0)
        if not (isinstance(given, ast.Constant) and isinstance(given.value, str)):
            continue
        start, written = names.span(given).start, names.text(given)
        groups, quote = list(re.finditer(_FLAGS, written)), _OPENING_QUOTE.match(written)
        if quote and len(groups) == 1 and _has_late_flags(given.value):
            (group,) = groups
            edits = [
                source.insert(start + quote.end(), group[0]),
                source.replace((start + group.start(), start + group.end()), ""),
            ]
            yield Fault(source, start, f"{group[0]} must begin the pattern", edits)


def _has_late_flags(pattern: str) -> bool:
    """False where the group is plain text: escaped, in a set, or in a comment."""
    before, *after = re.split(_FLAGS, pattern)
    if not before or len(after) != 1 or "#" in before.rpartition("\n")[2]:
        return False
    with warnings.catch_warnings(), suppress(re.error, RecursionError, OverflowError):
        warnings.simplefilter("ignore")
        return "flags" in re.compile(f"{before}(?P<flags>){after[0]}").groupindex
    return False


def _json_encodings(source: Source, project: Project) -> Iterator[Fault]:
    if not (names := names_since(project, source, "json", (3, 9), r"json\.loads?\(.*encoding *=")):
        return
    for call in open_calls(project, names, "json.load", "json.loads"):
        given = {keyword.arg: keyword.value for keyword in call.keywords}
        # A decoder of the project's own gets any other keyword.
        if isinstance(given.get("encoding"), ast.Constant) and given.keys().isdisjoint(
            {"cls", None}
        ):
            message = "json no longer takes an encoding, which it had been ignoring"
            edits = without_keyword(names, call, "encoding")
            yield Fault(source, names.span(call).start, message, edits)


def _samples_of_a_set(source: Source, project: Project) -> Iterator[Fault]:
    if not (names := names_since(project, source, "random", (3, 11), _MAY_SAMPLE_A_SET)):
        return
    for call in open_calls(project, names, "random.sample"):
        for given in (given for given in call.args[:1] if isinstance(given, ast.Call)):
            is_set = names.qualified(given.func) == "builtins.set"
            if (is_set or method_of(given) == "keys") and not names.bindings("tuple", call):
                start, end = names.span(given)
                edits = [source.insert(start, "tuple("), source.insert(end, ")")]
                yield Fault(source, start, "random.sample no longer makes a tuple of a set", edits)
