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

from archfix.engine.session import Session
from archfix.errors import ArchfixError
from archfix.logs.causes import Diagnosis
from archfix.logs.diagnosis import Run, diagnose_scan, scan_log
from archfix.results import Finding, Report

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
    result = BuildResult(session.plan(written=True))
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            session.journal.write(result.report.changes, amend=bool(result.fixed))
            result.fixed += [finding for finding in result.report.findings if finding.applied]
            result.changed.update(change.path for change in result.report.changes)
            result.builds += 1
            announce(result.report, result.builds)
            if ending := _attempt(session, command, output, result, last=result.builds >= limit):
                result.ending = ending
                break
    return result


def _attempt(
    session: Session, command: Sequence[str], output: BinaryIO, result: BuildResult, last: bool
) -> Ending | None:
    """Builds once. With no ending, `result.report` holds the fixes to make before the next try."""
    earlier = result.diagnosis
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
    repeated = result.builds > 1 and _errors(result.diagnosis) == _errors(earlier)
    if not repeated:
        report = session.plan(scan, written=True)
        if report.changes and last:
            # The fixes that this log calls for are not made, so `apply` is advice again.
            result.diagnosis = diagnose_scan(scan, run)
            return "limit"
        result.report = report
        if report.changes:
            return None
    return "repeated" if repeated else "manual" if result.diagnosis.causes else "unknown"


def _errors(diagnosis: Diagnosis) -> list[str]:
    return [diagnosis.first_error, *(cause.evidence for cause in diagnosis.causes)]


def _run(command: Sequence[str], folder: Path, *copies: IO[bytes]) -> int:
    try:
        # In a group of its own, so that Ctrl-C can end every compiler that the build started.
        process = subprocess.Popen(
            command,
            cwd=folder,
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
