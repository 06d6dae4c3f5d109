"""Printing: colour on a terminal, plain text in a pipe."""

import contextlib
import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from typing import TextIO

import typer

from archfix.command_text import printable

PART_NAMES = {"cuda": "CUDA", "cmake": "CMake", "gcc": "GCC", "python": "Python"}
_DIFF_COLOURS = {b"+": b"32", b"-": b"31", b"@": b"36", b"d": b"1"}
# GitHub's runner obeys `::` at the start of a line, and `##[` anywhere; Azure's, `##vso[`.
_CI_COMMAND = re.compile(r"^(\s*):(?=:)|#(?=#(?:vso)?\[)")
_QUIET_SECONDS = 1.0


def coloured(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


class Printer:
    def __init__(self, to_stderr: bool = False) -> None:
        self._to_stderr = to_stderr
        self._colour = coloured(sys.stderr if to_stderr else sys.stdout)

    def __call__(self, text: str = "", colour: str | None = None, bold: bool = False) -> None:
        """One line. Whatever a path or a log holds is shown, and commands nothing."""
        text = _CI_COMMAND.sub(lambda match: f"{match[0]}\\", printable(text))
        if self._colour and (colour or bold):
            text = typer.style(text, fg=colour, bold=bold)
        typer.echo(text, err=self._to_stderr, color=self._colour)

    def paragraph(self, text: str, colour: str | None = None, bold: bool = False) -> None:
        self()
        self(text, colour, bold)


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, indent=2))


def print_fields(**fields: object) -> None:
    """A result as JSON, under the version of its schema."""
    from archfix.results import JSON_SCHEMA

    print_json({"schema": JSON_SCHEMA, **fields})


def print_diff(diff: bytes) -> None:
    """A pipe gets the exact bytes; a terminal, only what it can show."""
    if sys.stdout.isatty():
        lines = re.split(r"\r?\n", diff.decode(errors="surrogateescape"))
        diff = "\n".join(map(printable, lines)).encode()
    if coloured(sys.stdout):
        diff = re.sub(
            rb"(?m)^([-+@d]).*", lambda m: b"\x1b[%sm%s\x1b[0m" % (_DIFF_COLOURS[m[1]], m[0]), diff
        )
    sys.stdout.flush()
    sys.stdout.buffer.write(diff)
    sys.stdout.buffer.flush()


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


@contextlib.contextmanager
def progress_line() -> Iterator[Callable[[str, int, int], None]]:
    """Shows a counter on a terminal, once a run has taken a second."""
    due, shown = time.monotonic() + _QUIET_SECONDS, ""
    on_terminal = sys.stderr.isatty()

    def show(stage: str, done: int, total: int) -> None:
        nonlocal due, shown
        if on_terminal and time.monotonic() >= due:
            due, shown = time.monotonic() + 0.1, f"{stage} {done}/{total}".ljust(len(shown))
            print(f"\r{shown}", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if shown:
            print(f"\r{' ' * len(shown)}\r", end="", file=sys.stderr, flush=True)
