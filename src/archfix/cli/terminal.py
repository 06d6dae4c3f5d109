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

PART_NAMES = {"cuda": "CUDA", "cmake": "CMake", "gcc": "GCC", "python": "Python"}
_DIFF_COLOURS = {b"+": b"32", b"-": b"31", b"@": b"36", b"d": b"1"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_QUIET_SECONDS = 1.0


def coloured(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


class Printer:
    def __init__(self, to_stderr: bool = False) -> None:
        self._to_stderr = to_stderr
        self._colour = coloured(sys.stderr if to_stderr else sys.stdout)

    def __call__(self, text: str = "", colour: str | None = None, bold: bool = False) -> None:
        """Control characters from a path or a log are shown, not sent to the terminal."""
        text = _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)
        if self._colour and (colour or bold):
            text = typer.style(text, fg=colour, bold=bold)
        typer.echo(text, err=self._to_stderr, color=self._colour)


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, indent=2))


def print_fields(**fields: object) -> None:
    """A result as JSON, under the version of its schema."""
    from archfix.results import JSON_SCHEMA

    print_json({"schema": JSON_SCHEMA, **fields})


def print_diff(diff: bytes) -> None:
    if coloured(sys.stdout):
        diff = re.sub(
            rb"(?m)^([-+@d]).*", lambda m: b"\x1b[%sm%s\x1b[0m" % (_DIFF_COLOURS[m[1]], m[0]), diff
        )
    sys.stdout.flush()
    sys.stdout.buffer.write(diff)
    sys.stdout.buffer.flush()


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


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
