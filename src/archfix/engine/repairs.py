"""Judges a round of repairs by the next build's errors."""

import contextlib
import os
from dataclasses import replace
from pathlib import Path

from archfix.logs.hits import Hit, Scan
from archfix.project.includes import is_unit
from archfix.results import Report
from archfix.text.languages import language_of
from archfix.workspace.listing import list_tree


def futile_rules(report: Report, before: Scan, after: Scan) -> set[str]:
    """The rules whose repairs left every error that they answered, or stopped CMake itself."""
    acted = {finding.rule for finding in report.findings if finding.applied}
    repairs = {n: hits for n, hits in before.hits.items() if n in acted and hits[0].rule.needs_log}
    if (stopped := _cmake_stops_in(after)) and not _cmake_stops_in(before):
        edited = ((f.rule, path) for f in report.findings if f.applied for path in f.edits)
        return {name for name, path in edited if name in repairs and Path(path).name == stopped}
    return {
        name
        for name, hits in repairs.items()
        if set(map(_identity, hits)) <= set(map(_identity, after.hits.get(name, ())))
        if after.counts.get(name, 0) >= before.counts[name]
    }


def _cmake_stops_in(scan: Scan) -> str:
    """The name of the file, if the first error is CMake's."""
    return next((Path(e.path).name for e in scan.diagnostics[:1] if e.tool == "cmake"), "")


def _identity(hit: Hit) -> object:
    return hit.error.identity if hit.error else hit.evidence


def without(scan: Scan, rules: set[str]) -> Scan:
    return replace(scan, hits={name: hits for name, hits in scan.hits.items() if name not in rules})


def outdate_objects(root: Path, report: Report) -> None:
    """make does not compile a file again because its flags changed, but does if it is newer."""
    if any(language_of(change.path) == "make" for change in report.changes):
        touch_units(root)


def has_stale_objects(root: Path, scan: Scan, started: float) -> bool:
    """Whether the linker refused an object, and the tree holds one from before this run."""
    if not scan.hits.get("stale-object"):
        return False
    return any(path.lstat().st_mtime < started for path in root.rglob("*.o"))


def touch_units(root: Path) -> None:
    for path in filter(is_unit, list_tree(root).languages):
        with contextlib.suppress(OSError):
            if not (root / path).is_symlink():
                os.utime(root / path)
