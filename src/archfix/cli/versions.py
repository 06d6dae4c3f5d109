"""`versions`."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from archfix.cli import options as flags
from archfix.cli.terminal import Printer, counted, print_fields, progress_line

if TYPE_CHECKING:
    from archfix.engine.versions import Row

_USES = {"yes": "yes", "ptx": "through PTX", "no": "no", "unknown": ""}


@flags.with_shared_flags
def versions(
    context: typer.Context, repo: flags.Repo = Path(), output: flags.Output = flags.Format.text
) -> None:
    """Show what the project needs on each real combination of CUDA, torch and compiler."""
    from archfix.engine.session import Session
    from archfix.engine.versions import survey

    with progress_line() as progress:
        rows, unchecked = survey(Session(repo, flags.options_from(context)), progress)
    advice = list(_advice(rows))
    if unchecked:
        advice.append(f"Not counted, as they could not be read: {', '.join(unchecked)}.")
    if output is flags.Format.json:
        print_fields(versions=[row.as_json() for row in rows], advice=advice, unchecked=unchecked)
        return
    say, table = Printer(), _table(rows)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for number, cells in enumerate(table):
        say("  ".join(map(str.ljust, cells, widths)).rstrip(), bold=not number)
    say()
    for sentence in advice:
        say(sentence)


def _table(rows: Sequence["Row"]) -> list[tuple[str, ...]]:
    """Neighbours with the same result share a line."""

    def result(row: "Row") -> tuple[str, ...]:
        counts = (str(row.count(fix)) for fix in ("safe", "unsafe", "manual"))
        return (*counts, _USES[row.gpu], "<- yours" if row.is_yours else "")

    def span(values: list[object]) -> str:
        first, last = (str(value or "") for value in (values[0], values[-1]))
        return first if first == last else f"{first} to {last}"

    lines: list[tuple[str, ...]] = []
    for shared, group in groupby(rows, result):
        targets = [row.target for row in group]
        parts = (
            [t.torch for t in targets],
            [t.cuda for t in targets],
            [t.gcc and t.gcc.major for t in targets],
        )
        lines.append((*(span(list(values)) for values in parts), *shared))
    headings = ("torch", "CUDA", "GCC", "Safe edits", "Unsafe", "By hand", "Your GPU", "")
    columns = [c for c in zip(headings, *lines, strict=True) if any(c[1:])]
    return list(zip(*columns, strict=True))


def _named(row: "Row") -> str:
    torch = f"torch {row.target.torch} with " if row.target.torch else ""
    return f"{torch}CUDA {row.target.cuda}"


def _cost(row: "Row") -> str:
    if not row.findings:
        return "no edit"
    unsafe = f", {row.count('unsafe')} of them unsafe" if row.count("unsafe") else ""
    return f"{counted(len(row.findings), 'edit')}{unsafe}, {row.count('manual') or 'none'} by hand"


def _advice(rows: Sequence["Row"]) -> Iterator[str]:
    untouched = [row for row in rows if not row.findings]
    if len(untouched) == len(rows):
        yield "archfix finds nothing to change for any of these."
    elif not untouched:
        yield "It needs an edit for each of these."
    elif untouched[0] is rows[0]:
        yield f"Untouched up to {_named(untouched[-1])}."
    elif len(untouched) == 1:
        yield f"Untouched only on {_named(untouched[0])}."
    else:
        yield f"Untouched from {_named(untouched[0])} to {_named(untouched[-1])}."
    usable = [row for row in rows if row.gpu == "yes"]
    if rows[0].gpu == "unknown":
        yield "Add --gpu 8.6, with your card's compute capability, to see which can use it."
    elif not usable:
        yield "None of these has machine code for your GPU."
    else:
        limit = "" if usable[-1] is rows[-1] else f", and at most {_named(usable[-1])}"
        yield f"Your GPU needs at least {_named(usable[0])}{limit}."
        best = min(
            reversed(usable), key=lambda r: (r.count("manual"), r.count("unsafe"), len(r.findings))
        )
        yield f"The least work for it is {_named(best)}: {_cost(best)}."
    for row in rows:
        if row.is_yours:
            yield f"Yours, {_named(row)}, takes {_cost(row)}."
