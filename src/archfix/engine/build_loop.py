"""`archfix build`: the only place that runs the user's project."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, BinaryIO, Literal

from archfix.engine.repairs import futile_rules, outdate_objects, without
from archfix.engine.session import Session
from archfix.errors import ArchfixError
from archfix.logs.causes import Diagnosis
from archfix.logs.diagnosis import Run, diagnose_scan, scan_log
from archfix.logs.hits import Scan
from archfix.results import Finding, Report
from archfix.workspace.changes import Change
from archfix.workspace.files import current

Ending = Literal["built", "unknown", "manual", "repeated", "limit", "interrupted"]
_GRACE_SECONDS = 5


@dataclass
class BuildResult:
    report: Report
    """The last look at the tree."""
    ending: Ending = "interrupted"
    builds: int = 0
    fixed: list[Finding] = field(default_factory=list)
    changed: set[str] = field(default_factory=set)
    taken_back: list[str] = field(default_factory=list)
    """The rules whose repairs did not remove their errors, and were undone."""
    diagnosis: Diagnosis = field(default_factory=Diagnosis)


def python_of(command: Sequence[str], folder: Path) -> str | None:
    """The Python that a command such as `venv/bin/pip install .` builds with."""
    program = Path(command[0])
    if not re.fullmatch(r"(?i)(?:python|pip)[\d.]*(?:\.exe)?", program.name):
        return None
    place = command[0] if command[0] == program.name else str(folder.absolute() / program)
    found = shutil.which(place)
    if found and program.name.lower().startswith("pip"):
        return shutil.which(program.name.replace("pip", "python"), path=Path(found).parent)
    return found


def build(
    session: Session,
    command: Sequence[str],
    limit: int,
    output: BinaryIO,
    announce: Callable[[Report, int], None],
) -> BuildResult:
    session.journal.recover()
    loop = _Loop(session, BuildResult(session.plan(written=True)))
    result = loop.result
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            loop.make_fixes()
            result.builds += 1
            announce(result.report, result.builds)
            if ending := loop.attempt(command, output, last=result.builds >= limit):
                result.ending = ending
                break
    return result


class _Loop:
    def __init__(self, session: Session, result: BuildResult) -> None:
        self.session, self.result = session, result
        self._answered: Scan | None = None
        """The log that the latest fixes were made from."""
        self._futile: set[str] = set()
        self._has_written = False

    def make_fixes(self) -> None:
        report = self.result.report
        self._write(report.changes)
        self.result.fixed += [finding for finding in report.findings if finding.applied]
        self.result.changed.update(change.path for change in report.changes)
        if self._answered:
            outdate_objects(self.session.root, report)

    def _write(self, changes: Sequence[Change]) -> None:
        self.session.journal.write(changes, amend=self._has_written)
        self._has_written |= bool(changes)

    def attempt(self, command: Sequence[str], output: BinaryIO, last: bool) -> Ending | None:
        """Builds once. With no ending, `result.report` holds the fixes for the next try."""
        session, result, earlier = self.session, self.result, self.result.diagnosis
        with tempfile.TemporaryFile() as log:
            status = _run(command, session.root, log, output)
            log.seek(0)
            scan = scan_log(log, session.catalogue.values())
        applied = {rule.id for rule in session.rules}.difference(result.report.inactive)
        run = Run(session.root, python=session.options.python)
        result.diagnosis = diagnose_scan(scan, run._replace(applied=applied))
        if status == 0:
            # A build may hide a compiler's failure, but an unknown "error" may be any text.
            failed = result.diagnosis.causes and scan.first_error
            result.diagnosis = result.diagnosis if failed else Diagnosis()
            return "built"
        if self._answered and (futile := futile_rules(result.report, self._answered, scan)):
            return self._take_back(futile, self._answered, last)
        repeated = result.builds > 1 and _errors(result.diagnosis) == _errors(earlier)
        report = session.plan(without(scan, self._futile), written=True)
        if report.changes and last:
            # The fixes that this log calls for are not made, so `apply` is advice again.
            result.diagnosis = diagnose_scan(scan, run)
            return "limit"
        result.report, self._answered = report, scan
        if report.changes:
            return None
        if repeated or self._futile.intersection(scan.hits):
            return "repeated"
        return "manual" if result.diagnosis.causes else "unknown"

    def _take_back(self, futile: set[str], answered: Scan, last: bool) -> Ending | None:
        """Undoes the latest round, and plans it again without the repairs that did not help."""
        result, undone = self.result, self.result.report
        if any(current(self.session.root, c.path) != c.after for c in undone.changes):
            return "repeated"
        self._write([change.reversed() for change in undone.changes])
        del result.fixed[-sum(finding.applied for finding in undone.findings) :]
        kept = {path for finding in result.fixed for path in finding.edits}
        result.changed -= {change.path for change in undone.changes} - kept
        result.taken_back += sorted(futile)
        self._futile |= futile
        result.report = self.session.plan(without(answered, self._futile), written=True)
        if result.report.changes and not last:
            return None
        self.make_fixes()
        return "repeated"


def _errors(diagnosis: Diagnosis) -> list[str]:
    return [diagnosis.first_error, *(cause.evidence for cause in diagnosis.causes)]


def _keeping_going(command: Sequence[str]) -> dict[str, str]:
    """make goes on past an error, so that one round shows many. Not where it may then install."""
    if any("install" in word for word in command):
        return dict(os.environ)
    # Only GNU make reads this variable; nmake would read MAKEFLAGS.
    return {"GNUMAKEFLAGS": "-k", **os.environ}


def _run(command: Sequence[str], folder: Path, *copies: IO[bytes]) -> int:
    try:
        # In a group of its own, so that Ctrl-C can end every compiler that the build started.
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=_keeping_going(command),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,
        )
    except OSError as error:
        raise ArchfixError(
            f"cannot run '{command[0]}': {error.strerror}. Any fixes are made, and `archfix revert`"
            " undoes them. For a line with && or variables, use: archfix build -- sh -c '...'"
        ) from error
    with process:
        try:
            while process.stdout and (data := process.stdout.read(1 << 16)):
                for copy in copies:
                    copy.write(data)
                    copy.flush()
            return process.wait()
        except BaseException:
            _end(process)
            raise


def _end(process: "subprocess.Popen[bytes]") -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True)
        return
    # The gentle signal first: make then deletes the half-written target.
    for number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, number)
            process.wait(_GRACE_SECONDS)
