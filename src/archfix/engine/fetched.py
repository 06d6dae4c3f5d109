"""Repairs the sources that CMake has fetched into a build folder of the project."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from archfix.engine.repairs import outdate_objects
from archfix.engine.session import Session
from archfix.logs.dependencies import Dependency
from archfix.logs.hits import Scan
from archfix.results import Finding
from archfix.workspace import files
from archfix.workspace.changes import Change, combined, diff_of
from archfix.workspace.listing import list_tree

_SOURCE_FOLDER = re.compile(r"CMAKE_HOME_DIRECTORY:INTERNAL=([^\r\n]+)")


@dataclass
class Repaired:
    name: str
    folder: str
    """From the project's folder, as are the findings' paths."""
    fixed: list[Finding] = field(default_factory=list)
    remaining: list[Finding] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)

    @property
    def patch(self) -> str:
        return posixpath.join(posixpath.dirname(self.folder), f"{self.name}.patch")


class FetchedSources:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.by_folder: dict[str, Repaired] = {}

    def repair(self, scan: Scan) -> bool:
        """Fixes each fetched source that the log blames. True if that changed anything."""
        blamed = (dependency for dependency in scan.dependencies if dependency.fetcher == "cmake")
        changed = [self._fix(d.name, folder, scan) for d in blamed for folder in self._folders(d)]
        return any(changed)

    def _folders(self, dependency: Dependency) -> Iterator[Path]:
        """Only those inside the project: a cache that projects share is not archfix's to edit."""
        root = self._session.root
        caches = list_tree(root).cmake_caches
        # make names a file from the build folder, and CMake from the top of the sources.
        source_folders = (top for text in caches.values() for top in _SOURCE_FOLDER.findall(text))
        bases = [*((root / cache).parent for cache in caches), *map(Path, source_folders)]
        places = {(base / path).resolve() for base in bases for path in dependency.folders}
        return (p for p in sorted(places) if p.is_dir() and p != root and p.is_relative_to(root))

    def _fix(self, name: str, place: Path, scan: Scan) -> bool:
        root = self._session.root
        folder = place.relative_to(root).as_posix()
        if self._session.options.excludes(folder):
            return False
        # Its undo record stays with it, so deleting the build folder spoils no `revert`.
        session = Session(place, self._session.options)
        report = session.plan(scan, written=True)
        repaired = self.by_folder.setdefault(folder, Repaired(name, folder))
        findings = [
            replace(finding, path=f"{folder}/{finding.path}") for finding in report.findings
        ]
        repaired.remaining = [finding for finding in findings if not finding.applied]
        if not report.changes:
            return False
        session.journal.write(report.changes)
        outdate_objects(place, report)
        repaired.fixed += [finding for finding in findings if finding.applied]
        repaired.changes = combined(repaired.changes, report.changes)
        patch = diff_of(repaired.changes, plain=True)
        files.write_all(root, [Change(repaired.patch, files.current(root, repaired.patch), patch)])
        return True
