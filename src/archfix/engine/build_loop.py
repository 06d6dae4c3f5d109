"""Fixes a tree, builds it, and repairs what the errors explain, until it builds."""

import contextlib
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from archfix.engine.fetched import FetchedSources
from archfix.engine.repairs import (
    futile_rules,
    has_stale_objects,
    outdate_objects,
    touch_units,
    without,
)
from archfix.engine.running import Command
from archfix.engine.session import Session
from archfix.logs.causes import Diagnosis
from archfix.logs.diagnosis import Run, diagnose_scan, scan_log
from archfix.logs.hits import Scan
from archfix.results import Finding, Report
from archfix.workspace.changes import Change, combined
from archfix.workspace.files import current

Ending = Literal["built", "unknown", "manual", "repeated", "limit", "interrupted"]


@dataclass
class BuildResult:
    report: Report
    """The last look at the tree."""
    fetched: FetchedSources
    ending: Ending = "interrupted"
    builds: int = 0
    fixed: list[Finding] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    """Those of all rounds together."""
    taken_back: list[str] = field(default_factory=list)
    """The rules whose repairs did not remove their errors, and were undone."""
    diagnosis: Diagnosis = field(default_factory=Diagnosis)
    left_out: list[str] = field(default_factory=list)
    """Kept from earlier builds, as a later one need not run CMake again."""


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
    command: Command,
    limit: int,
    announce: Callable[[Report, int], None],
) -> BuildResult:
    session.journal.recover()
    loop = _Loop(session, BuildResult(session.plan(written=True), FetchedSources(session)))
    result = loop.result
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            loop.make_fixes()
            result.builds += 1
            announce(result.report, result.builds)
            if ending := loop.attempt(command, last=result.builds >= limit):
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
        self._started = time.time()
        self._has_touched = False

    def make_fixes(self) -> None:
        report = self.result.report
        self._write(report.changes)
        self.result.fixed += [finding for finding in report.findings if finding.applied]
        if self._answered:
            outdate_objects(self.session.root, report)

    def _write(self, changes: Sequence[Change]) -> None:
        self.session.journal.write(changes, amend=self._has_written)
        self._has_written |= bool(changes)
        together = combined(self.result.changes, changes)
        self.result.changes = sorted(c for c in together if c.before != c.after)

    def attempt(self, command: Command, last: bool) -> Ending | None:
        """Builds once. With no ending, `result.report` holds the fixes for the next try."""
        session, result, earlier = self.session, self.result, self.result.diagnosis
        with tempfile.TemporaryFile() as log:
            try:
                status = command.run(session.root, log.write)
            except KeyboardInterrupt:
                status = None
            log.seek(0)
            scan = scan_log(log, session.catalogue.values())
        result.left_out = list(dict.fromkeys(scan.left_out)) or result.left_out
        applied = {rule.id for rule in session.rules}.difference(result.report.inactive)
        run = Run(session.root, python=session.options.python)
        if status is None:
            # make goes on past an error, so a build that is cut short may already have failed.
            result.diagnosis = diagnose_scan(scan, run) if scan.first_error else Diagnosis()
            return "interrupted"
        unsafe_too = bool(session.options.unsafe_fixes)
        after_fixes = run._replace(applied=applied, unsafe_too=unsafe_too, building=True)
        result.diagnosis = diagnose_scan(scan, after_fixes)
        if status == 0:
            # A build may hide a compiler's failure, but an unknown "error" may be any text.
            warned = any(hit.signature.warning for hits in scan.hits.values() for hit in hits)
            failed = result.diagnosis.causes and (scan.first_error or warned)
            result.diagnosis = result.diagnosis if failed else Diagnosis()
            return "built"
        if self._answered and (futile := futile_rules(result.report, self._answered, scan)):
            return self._take_back(futile, self._answered, last)
        repeated = result.builds > 1 and _errors(result.diagnosis) == _errors(earlier)
        report = session.plan(without(scan, self._futile), written=True)
        if not (report.changes or last) and (result.fetched.repair(scan) or self._outdate(scan)):
            result.report, self._answered = report, None
            return None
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

    def _outdate(self, scan: Scan) -> bool:
        """Has make compile again, once, where committed objects came from another compiler."""
        if self._has_touched or not has_stale_objects(self.session.root, scan, self._started):
            return False
        touch_units(self.session.root)
        self._has_touched = True
        return True

    def _take_back(self, futile: set[str], answered: Scan, last: bool) -> Ending | None:
        """Undoes the latest round, and plans it again without the repairs that did not help."""
        result, undone = self.result, self.result.report
        if any(current(self.session.root, c.path) != c.after for c in undone.changes):
            return "repeated"
        self._write([change.reversed() for change in undone.changes])
        del result.fixed[-sum(finding.applied for finding in undone.findings) :]
        result.taken_back += sorted(futile)
        self._futile |= futile
        result.report = self.session.plan(without(answered, self._futile), written=True)
        if result.report.changes and not last:
            return None
        self.make_fixes()
        return "repeated"


def _errors(diagnosis: Diagnosis) -> list[str]:
    return [diagnosis.first_error, *(cause.evidence for cause in diagnosis.causes)]
