"""The public functions behind `apply`, `check`, `diagnose` and `revert`."""

import codecs
import os
from pathlib import Path
from typing import BinaryIO

from archfix.catalogue import load_catalogue
from archfix.config import Options, with_settings
from archfix.engine.checking import Progress
from archfix.engine.session import Session, silent
from archfix.logs.causes import Diagnosis
from archfix.results import Report
from archfix.workspace.changes import Change
from archfix.workspace.journal import Journal
from archfix.workspace.listing import StrPath, repository

_DEFAULTS = Options()
EMPTY_PATCH = (
    "The patch is empty, so nothing was changed. If you expected fixes, write it again with the "
    "whole target, --torch included."
)


def check(
    repo: StrPath = ".",
    options: Options = _DEFAULTS,
    *,
    log: StrPath | None = None,
    progress: Progress = silent,
) -> Report:
    """Finds what breaks the build, and writes nothing. `Report.diff` is what `apply` would do."""
    return Session(repo, options, progress).plan(log)


def apply(
    repo: StrPath = ".",
    options: Options = _DEFAULTS,
    *,
    log: StrPath | None = None,
    commit: bool = False,
    branch: str | None = None,
    progress: Progress = silent,
    strict: bool = False,
) -> Report:
    """Fixes the tree, all or nothing. With `strict`, refuses one that it cannot judge whole."""
    session = Session(repo, options, progress)
    session.journal.recover()
    report = session.plan(log, written=True)
    if strict:
        report.require_target("Nothing was written.")
    session.write(report, commit, branch)
    return report


def apply_patch(
    patch: bytes,
    repo: StrPath = ".",
    *,
    dry_run: bool = False,
    commit: bool = False,
    branch: str | None = None,
) -> Report:
    """Replays a reviewed diff, all or nothing. One that is already applied changes nothing."""
    from archfix.workspace.patches import changes_from_patch

    session = Session(repo, _DEFAULTS)
    if not dry_run:
        session.journal.recover()
    report = Report(session.target, changes=changes_from_patch(session.root, patch))
    report.in_subfolder = session.in_subfolder
    if not patch.removeprefix(codecs.BOM_UTF8).strip():
        report.notes.append(EMPTY_PATCH)
    if not dry_run:
        session.write(report, commit, branch)
    return report


def diagnose(
    log: StrPath | BinaryIO, repo: StrPath | None = None, options: Options = _DEFAULTS
) -> Diagnosis:
    """Explains a build log, first cause first. With `repo`, says where things are written."""
    from archfix.logs.diagnosis import Run, diagnose_scan, scan_log

    options = with_settings(options, repository(repo)) if repo is not None else options
    scan = scan_log(log, load_catalogue(map(Path, options.patches)).values())
    log_name = os.fspath(log) if isinstance(log, str | os.PathLike) else "LOG"
    return diagnose_scan(scan, Run(repo, log_name, options.python))


def revert(repo: StrPath = ".") -> list[Change]:
    """Undoes the last run that changed something. Refuses rather than destroy a later edit."""
    return Journal(repository(repo)).revert()
