"""What `install` prints: its progress, then what became of each package."""

import re
import sys
import time

from archfix.cli.diagnosis_text import print_diagnosis
from archfix.cli.report_text import ReportPrinter
from archfix.cli.terminal import Printer, counted, duration, print_diff
from archfix.installing.choices import Outcome

_STATUSES = {
    "present": "was there already",
    "installed": "installed by pip",
    "built": "built and installed",
    "cached": "installed from an earlier build",
    "to-install": "left to pip",
    "to-build": "would be built",
    "passed-over": "passed over",
    "failed": "FAILED",
}
_STEP = re.compile(rb"\[ *\d+(?:/\d+|%)\]")
_SECONDS_BETWEEN_STEPS = 10


class ProgressPrinter:
    def __init__(self, verbose: bool) -> None:
        self._say, self._verbose = Printer(to_stderr=True), verbose
        self._started = self._last = time.monotonic()

    def step(self, text: str) -> None:
        self._started = self._last = time.monotonic()
        self._say(f"archfix: {text}")

    def output(self, data: bytes) -> None:
        if self._verbose:
            sys.stderr.buffer.write(data)
            sys.stderr.buffer.flush()
        elif time.monotonic() - self._last >= _SECONDS_BETWEEN_STEPS:
            self._show(b"".join(_STEP.findall(data)[-1:]).decode() or "building")

    def waiting(self, _seconds: float) -> None:
        self._show("still at work")

    def _show(self, state: str) -> None:
        self._last = time.monotonic()
        self._say(f"  {state}, {duration(self._last - self._started)}")


def print_outcomes(outcomes: list[Outcome], dry_run: bool, verbose: bool) -> None:
    say = Printer(to_stderr=dry_run)
    printer = ReportPrinter(say, verbose)
    reports = [outcome.report for outcome in outcomes if outcome.report]
    if reports:
        printer.target(reports[0])
    for outcome in outcomes:
        if dry_run and outcome.diff:
            Printer()(f"# {outcome.title}")
            print_diff(outcome.diff)
        if report := outcome.report:
            fixed = [finding for finding in report.findings if finding.in_diff]
            printer.findings(
                f"{'To fix' if dry_run else 'Fixed'} in {outcome.title}:", fixed, "green"
            )
            is_well = outcome.is_usable and outcome.imports
            if (dry_run or not is_well) and (report.remaining or report.inactive):
                say.paragraph(f"Not fixed in {outcome.title}:", bold=True)
                printer.remainder(report)
        if outcome.diagnosis:
            say.paragraph(
                f"The build of {outcome.title} failed. Its log is {outcome.log}", "red", bold=True
            )
            if outcome.diagnosis.causes or outcome.diagnosis.first_error == outcome.cause:
                print_diagnosis(outcome.diagnosis, say)
    say()
    for outcome in outcomes:
        _print_line(outcome, dry_run, say)
    if moved := {f"{o.name}=={o.version}": o for o in outcomes if o.moved_from and o.is_usable}:
        done = f"{counted(len(moved), 'pin')} {'would move' if dry_run else 'moved'}"
        say.paragraph(f"{done}, so results may differ: {' '.join(moved)}")
    if broken := [outcome.name for outcome in outcomes if not outcome.is_usable]:
        rest = "" if dry_run or len(broken) == len(outcomes) else " The others are installed."
        say.paragraph(f"Not usable: {', '.join(broken)}.{rest}", "red", bold=True)
    elif names := ", ".join(outcome.name for outcome in outcomes if not outcome.imports):
        say.paragraph(f"All is installed, but an import of {names} fails.", "red", bold=True)
    else:
        done = "Nothing was run or installed." if dry_run else "All is installed."
        say.paragraph(done, bold=True)


def _print_line(outcome: Outcome, dry_run: bool, say: Printer) -> None:
    status = (
        "built already" if dry_run and outcome.status == "cached" else _STATUSES[outcome.status]
    )
    files = len(re.findall(rb"(?m)^diff --git ", outcome.diff))
    patched = f", {counted(files, 'file')} patched" if files and not outcome.cause else ""
    needed = f" (for {outcome.needed_by})" if outcome.needed_by else ""
    cause = f": {outcome.cause}" if outcome.cause else ""
    moved = f", in place of {outcome.moved_from}" if outcome.moved_from else ""
    color = None if outcome.is_usable else "red"
    say(f"{outcome.title}{needed}: {status}{moved}{patched}{cause}", color)
    for problem in outcome.problems:
        say(f"  But {problem.message}", "red")
    for note in outcome.notes:
        say(f"  {note}")
