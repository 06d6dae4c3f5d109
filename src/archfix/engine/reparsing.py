"""Checks that a file still parses once it is edited."""

from archfix.builds.cmake import read_commands
from archfix.builds.readers import read_statements
from archfix.cpp.code import Code, mask
from archfix.text.source import ParseError, Source
from archfix.toolchain.target import Target


def check_still_parses(before: Source, after: Source, target: Target) -> None:
    """Raises `ParseError` if edits broke a file's syntax."""
    if after.language == "cmake":
        after.view(read_commands)
    elif after.language == "python":
        from archfix.python.names import parses
        from archfix.python.old_syntax import read_python_2

        if not (parses(after) or (not parses(before) and after.view(read_python_2))):
            # libcst also reads syntax that is newer than this Python.
            from archfix.python.file import parse

            after.view(parse)
    elif after.language == "cpp":
        if _imbalance(mask(before.text)) != _imbalance(after.view(Code, target).masked):
            raise ParseError(after.path, "unbalanced in its brackets")
    elif after.language not in ("cython", "requirements"):
        read_statements(after, target)


def _imbalance(text: str) -> list[int]:
    return [text.count(opening) - text.count(closing) for opening, closing in ("()", "[]", "{}")]
