"""One tree with its settings, rules and target."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from archfix.catalogue import Rule, load_catalogue, rule_named
from archfix.config import Options, with_settings
from archfix.engine.checking import Progress
from archfix.engine.planner import FromLog, Planner
from archfix.project.files import Files
from archfix.results import Report
from archfix.toolchain.detect import detect_target
from archfix.toolchain.target import Target
from archfix.toolchain.version import Version
from archfix.workspace.clones import clone_around
from archfix.workspace.journal import Journal
from archfix.workspace.listing import StrPath, list_tree, repository
from archfix.workspace.submodules import FETCH_THEM, empty_submodules

if TYPE_CHECKING:
    from archfix.logs.hits import Scan

_CMAKE_4 = Version(4, 0)
_OF_CMAKE_4 = ("cmake-minimum-version", "cmake-old-policy")
"""The rules whose errors no earlier CMake gives."""


def silent(_stage: str, _done: int, _total: int) -> None:
    pass


def target_for(options: Options) -> Target:
    return detect_target(
        cuda=options.cuda,
        torch=options.torch,
        cmake=options.cmake,
        gcc=options.gcc,
        os=options.os,
        gpu=options.gpu,
        python=options.python,
        python_version=options.python_version,
        library=options.library,
    )


def chosen_rules(options: Options, catalogue: Mapping[str, Rule]) -> set[str]:
    def named(names: tuple[str, ...]) -> set[str]:
        """A name is a rule's id, or an area such as `torch`."""
        return {
            rule.id
            for name in names
            for rule in [r for r in catalogue.values() if r.area == name]
            or [rule_named(catalogue, name)]
        }

    return (named(options.select) or set(catalogue)) - named(options.ignore)


class Session:
    """Serves one run, or the several of a build loop."""

    def __init__(self, repo: StrPath, options: Options, progress: Progress = silent) -> None:
        self.root = repository(repo)
        self.options = with_settings(options, self.root)
        self.catalogue = load_catalogue(map(Path, self.options.patches))
        chosen = chosen_rules(self.options, self.catalogue)
        self.rules = [rule for rule in self.catalogue.values() if rule.id in chosen]
        self.target = target_for(self.options)
        self.journal = Journal(self.root)
        self.in_subfolder = clone_around(self.root) not in (None, self.root)
        self._progress = progress

    def plan(self, log: "StrPath | Scan | None" = None, written: bool = False) -> Report:
        scan = self._scan(log) if isinstance(log, str | os.PathLike) else log
        if scan:
            self._follow(scan)
        listing = list_tree(self.root)
        files = Files(
            listing.languages, listing.read, listing.package, listing.descriptions, listing.unread
        )
        files.skipped = listing.skipped
        report = Planner(
            files,
            self.target,
            self.rules,
            known_ids=self.catalogue,
            unsafe_fixes=bool(self.options.unsafe_fixes),
            excluded=self.options.excludes,
            cmake_caches=listing.cmake_caches,
            from_log=self._log_fixes(scan),
            progress=self._progress,
        ).plan(written)
        report.in_subfolder = self.in_subfolder
        if empty := empty_submodules(self.root):
            report.notes.append(
                f"Empty submodules: {', '.join(empty)}. If the build needs them, run "
                f"`{FETCH_THEM}`, then archfix again."
            )
        if scan and scan is not log and scan.first_error and not any(scan.hits.values()):
            report.notes.append(f"archfix knows no fix for the log's error: {scan.first_error}")
        if scan and scan is not log:
            from archfix.engine.log_fixes import advice_from

            report.notes += advice_from(scan, report)
        if self.journal.interrupted_here:
            report.notes.append("An earlier run was interrupted; apply or revert will undo it.")
        return report

    def _follow(self, scan: "Scan") -> None:
        """pip brings a build its own CMake, which may be newer than the one on PATH."""
        hits = (hit for name in _OF_CMAKE_4 for hit in scan.hits.get(name, ()))
        is_older = not self.options.cmake and (self.target.cmake or (0, 0)) < _CMAKE_4
        if is_older and any(hit.signature.rank == "cause" for hit in hits):
            sources = {**self.target.sources, "cmake": "the log"}
            self.target = replace(self.target, cmake=_CMAKE_4, sources=sources)

    def _scan(self, log: StrPath) -> "Scan":
        from archfix.logs.diagnosis import scan_log

        return scan_log(log, self.catalogue.values())

    def _log_fixes(self, scan: "Scan | None") -> FromLog:
        if scan is None:
            return lambda _: ()
        from archfix.engine.log_fixes import fixes_from

        return fixes_from(scan)

    def write(self, report: Report, commit: bool = False, branch: str | None = None) -> None:
        if not (commit and report.changes):
            self.journal.write(report.changes)
            return
        from archfix.engine.commit_message import commit_message
        from archfix.workspace.commits import PreparedCommit

        message = commit_message(report, self.catalogue)
        prepared = PreparedCommit(self.root, report.changes, message, branch)
        self.journal.write(report.changes)
        try:
            report.commit = prepared.publish()
        except BaseException:
            self.journal.revert()
            raise
        if submodules := ", ".join(prepared.submodules):
            report.notes.append(
                f"The new commit in {submodules} exists on this disk alone. Push it to a remote "
                "that .gitmodules names before you push the outer one, or no clone can fetch it."
            )
        if prepared.untracked:
            untracked = ", ".join(prepared.untracked)
            report.notes.append(f"Fixed but not committed, as git does not track them: {untracked}")
