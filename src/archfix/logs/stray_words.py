"""Names the word that nvcc took for a second input file, from the command in the log."""

import contextlib
import re
import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from archfix.builds.nvcc import HOST_OPTIONS, MSVC_FLAG, split_windows, stray_words
from archfix.logs.causes import Cause
from archfix.logs.hits import Scan
from archfix.logs.places import places_of

_ARGUMENTS = re.compile(
    r"""(?is)nvcc(?:\.exe)?["']? +(-.*?)(?:\u201d|" exited with| nvcc fatal| && |\Z)"""
)
_ELSEWHERE = (
    "look in the toolkit's MSBuild files, BuildCustomizations\\CUDA <version>.props under your "
    "Visual Studio, and in any flags that you pass yourself"
)


def _commands(scan: Scan) -> Iterator[list[str]]:
    for line in scan.nvcc_commands:
        if match := _ARGUMENTS.search(line):
            if scan.toolchain.get("os") == "windows":
                yield list(split_windows(match[1]))
            else:
                with contextlib.suppress(ValueError):
                    yield shlex.split(match[1])


def explain_stray_word(cause: Cause, scan: Scan, root: Path | None) -> tuple[Cause, list[Cause]]:
    """The cause with its word named, and any lesser finding about the same command."""
    for arguments in _commands(scan):
        for word, before in stray_words(arguments)[:1]:
            return _named(cause, word, before, root), list(_repeats(arguments, cause))
    advice = " To see the word, build verbosely, so that the log shows the nvcc command."
    return replace(cause, remedy=cause.remedy + advice), []


def _named(cause: Cause, word: str, before: str, root: Path | None) -> Cause:
    if MSVC_FLAG.fullmatch(word):
        rule, step, written = cause.rule, f"It must be forwarded, as -Xcompiler={word}", word
    elif before.startswith("--") and word.isdecimal():
        rule, step, written = "nvcc-orphan-value", f"Delete it: {before} takes no value", before
    else:
        rule, written = "nvcc-split-values", word
        step = "Put the whole value or path in double quotes"
    places = places_of(root, re.escape(written)) if root and written else []
    if places:
        where = f"It is written at {', '.join(places)}. {cause.remedy}"
    elif root:
        where = f"It is not written in the repository: {_ELSEWHERE}."
    else:
        where = f"{cause.remedy} If it is not written in the repository, {_ELSEWHERE}."
    message = f"nvcc took the stray word '{word}', after {before}, for a second input file"
    return replace(cause, rule=rule, message=message, remedy=f"{step}. {where}")


def _repeats(arguments: list[str], cause: Cause) -> Iterator[Cause]:
    flags = [argument for argument in arguments if argument.startswith("-D")]
    for before, argument in zip(["", *arguments], arguments, strict=False):
        option, _, value = argument.partition("=")
        values = argument if before in HOST_OPTIONS else value if option in HOST_OPTIONS else ""
        flags += [f"-Xcompiler {flag}" for flag in re.findall(r"[^\s,]+", values)]
    if repeated := [flag for flag, count in Counter(flags).items() if count > 1]:
        message = "lesser finding: -D and -Xcompiler flags are repeated; alone they compile"
        remedy = (
            "Nothing is needed to build. `archfix apply --os windows` removes those that the "
            "CMake code repeats."
        )
        yield Cause("nvcc-repeated-flags", message, ", ".join(repeated[:8]), len(repeated), remedy)
