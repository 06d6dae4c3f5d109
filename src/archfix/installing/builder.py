"""Patches one fetched source, and builds it through the build loop."""

import os
import shutil
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

from archfix.command_text import archfix_command, command_text
from archfix.config import Options
from archfix.engine import build_loop
from archfix.engine.products import gpu_problems, load_error, problems_after_build
from archfix.engine.running import Command
from archfix.engine.session import Session, target_for
from archfix.errors import ArchfixError
from archfix.installing.build_tools import Tools, tools_for
from archfix.installing.cache import Entry, entry_for
from archfix.installing.choices import Choices, Outcome
from archfix.installing.cython_output import generated_files
from archfix.installing.environment import QUIET_PIP, Distribution, Environment
from archfix.installing.index import IndexSettings
from archfix.installing.nodes import Node
from archfix.installing.remedies import remedies_for, remedies_for_loading
from archfix.installing.remedy import Remedy, tools_with
from archfix.installing.sources import Tree
from archfix.installing.unshipped import left_out_header
from archfix.logs.causes import Diagnosis
from archfix.results import Finding, Report
from archfix.text.languages import UNIT_SUFFIXES
from archfix.toolchain.binaries import Binary, read_binary
from archfix.workspace.changes import Change, combined, diff_of
from archfix.workspace.patches import changes_from_patch

_COMPILED = (*UNIT_SUFFIXES, ".pyx", ".i", ".f", ".f90", ".rs")
_AS_IT_IS = ("--no-deps", "--no-build-isolation", "--use-pep517")
# The package of this name only brings scikit-learn, and asks for this variable.
_SKLEARN = {"SKLEARN_ALLOW_DEPRECATED_SKLEARN_PACKAGE_INSTALL": "True"}


class Watcher(Protocol):
    def step(self, text: str) -> None: ...
    def output(self, data: bytes) -> None: ...
    def waiting(self, seconds: float) -> None: ...


@dataclass
class Builder:
    environment: Environment
    settings: IndexSettings
    options: Options
    choices: Choices
    watcher: Watcher
    work: Path
    _made_from: dict[Node, Path] = field(default_factory=dict)
    _numpy_of: dict[Node, Distribution | None] = field(default_factory=dict)

    def make(self, node: Node, tree: Tree) -> Outcome:
        """Gives a wheel, but installs an editable folder at once."""
        outcome = Outcome(node.name, node.version, "failed", node.wanted.needed_by)
        session = Session(tree.root, self.options)
        replayed = self._reviewed_patch(node, outcome)
        entry = self._entry(node, tree, session, replayed)
        self._made_from[node] = entry.folder
        self._numpy_of[node] = self.environment.installed.get("numpy")
        is_wanted_afresh = self.choices.rebuild and not node.wanted.needed_by
        if entry.wheel and not is_wanted_afresh:
            outcome.status, outcome.wheel, outcome.diff = "cached", entry.wheel, entry.patch
            outcome.notes += entry.notes
        else:
            patched = [] if replayed is None else changes_from_patch(tree.root, replayed)
            if replayed is not None:
                session.rules = []
            if self.choices.dry_run:
                outcome.status, outcome.report = "to-build", session.plan()
                outcome.diff = diff_of(patched or outcome.report.changes)
            else:
                session.journal.write(patched)
                self._build(node, tree, session, entry, outcome, patched)
        self._export(node, outcome)
        return outcome

    def is_outdated(self, node: Node, tree: Tree) -> bool:
        """Whether an unpatched tree would now give another wheel than it did in this run."""
        if self.choices.use_patches:
            return False
        entry = self._entry(node, tree, Session(tree.root, self.options), None)
        return entry.folder != self._made_from[node]

    def had_another_numpy(self, node: Node) -> bool:
        return self._numpy_of.get(node) not in (None, self.environment.installed.get("numpy"))

    def withdraw(self, outcome: Outcome) -> None:
        """A later stage must not find the wheel of a release that was given up."""
        if (folder := self.choices.wheel_dir) and outcome.wheel and not self.choices.dry_run:
            (folder / outcome.wheel.name).unlink(missing_ok=True)

    def _entry(self, node: Node, tree: Tree, session: Session, replayed: bytes | None) -> Entry:
        cache = self.choices.cache_dir
        return entry_for(cache, node.label, tree, session, self.environment, replayed)

    def _reviewed_patch(self, node: Node, outcome: Outcome) -> bytes | None:
        if not self.choices.use_patches:
            return None
        path = self.choices.use_patches / f"{node.label}.patch"
        if path.is_file():
            return path.read_bytes()
        outcome.notes.append(f"There is no {path}, so it is built as it is.")
        return b""

    def _build(
        self,
        node: Node,
        tree: Tree,
        session: Session,
        entry: Entry,
        outcome: Outcome,
        patched: list[Change],
    ) -> None:
        work, started = self.work / entry.folder.name, time.time()
        entry.log.parent.mkdir(parents=True, exist_ok=True)
        entry.log.write_bytes(b"")
        outcome.log = entry.log
        remedies: list[Remedy] = []
        fixed: list[Finding] = []
        changes: list[Change] = []
        generated = list(generated_files(tree.root))
        compiles = any(path.suffix.lower() in _COMPILED for path in tree.root.rglob("*.*"))

        def equip(remedies: Sequence[Remedy]) -> Tools:
            needed, place = tools_with(node.declared.tools, remedies), work / "tools"
            return tools_for(
                needed, self.environment, self.settings, session.target, place, compiles
            )

        tools, tried = equip([]), set[str]()
        lacked = [
            f"Its build lacked {tool}; pip says: {why}" for tool, why in tools.refused.items()
        ]
        while True:
            result = self._loop(node, tree, session, entry, remedies, tools)
            fixed, changes = fixed + result.fixed, combined(changes, result.changes)
            if result.ending == "built":
                errors = _load_errors(work, session)
                offered = remedies_for_loading(errors, node, tree, self.environment.version)
            else:
                offered = remedies_for(result.diagnosis, node, tree, self.environment, generated)
            if not (following := _first_usable(offered, remedies, tried, equip, outcome.notes)):
                break
            remedies.append(following[0])
            tools = following[1]
        outcome.report = replace(result.report, findings=fixed + result.report.remaining)
        outcome.diff = diff_of(patched or changes)
        if result.ending != "built":
            outcome.notes += lacked
            outcome.diagnosis = _advising_install(result.diagnosis, node, session)
            outcome.cause = self._cause(outcome.diagnosis, outcome.report)
            if not node.wanted.url and (header := left_out_header(result.diagnosis, tree.root)):
                outcome.cause = f"its sdist lacks {header}: install it from its git URL"
                outcome.diagnosis = None
            return
        outcome.status = "built"
        if node.wanted.editable:
            outcome.problems = problems_after_build(session, started)
            if outcome.diff:
                undo = archfix_command("revert", tree.root)
                outcome.notes.append(f"It is patched where it lies. To undo that: {undo}")
            return
        outcome.wheel = next((work / "wheel").glob("*.whl"))
        unpacked = work / "unpacked"
        outcome.problems = list(
            gpu_problems(binaries_in(outcome.wheel, unpacked), unpacked, tree.root, session.target)
        )
        if not outcome.problems:
            entry.discard()
            entry.store(outcome.wheel, outcome.diff, [remedy.note for remedy in remedies])
            outcome.wheel = entry.wheel

    def _loop(
        self,
        node: Node,
        tree: Tree,
        session: Session,
        entry: Entry,
        remedies: Sequence[Remedy],
        tools: Tools,
    ) -> build_loop.BuildResult:
        """The last of the remedies is new."""
        work = self.work / entry.folder.name
        if tools.python != self.environment.python:
            # The fixes have to suit the Cython and the setuptools that build it.
            seen = target_for(replace(session.options, python=tools.python))
            session.target = replace(
                session.target, libraries=seen.libraries, interpreter=seen.interpreter
            )
        variables = {**QUIET_PIP, "PIP_REQUIRE_HASHES": "0", **_SKLEARN, **tools.variables}
        # The build runs in another folder.
        if names := os.environ.get("PIP_CONSTRAINT", "").split():
            places = (Path(n).resolve().as_uri() if os.path.isfile(n) else n for n in names)
            variables["PIP_CONSTRAINT"] = " ".join(places)
        for remedy in remedies:
            variables |= remedy.variables

        def record(data: bytes) -> None:
            with entry.log.open("ab") as log:
                log.write(data)
            self.watcher.output(data)

        def announce(report: Report, number: int) -> None:
            patches = f", with {len(report.changes)} of its files patched" if report.changes else ""
            attempt = f"attempt {len(remedies) + 1}, " if remedies else ""
            self.watcher.step(f"{node.label}: {attempt}build {number}{patches}")

        words = self._pip_words(node, tree, tools, work / "wheel")
        command = Command(words, record, self.watcher.waiting, variables)
        for remedy in remedies[-1:]:
            remedy.prepare(tree.package, tools.python, command)
        result = build_loop.build(session, command, self.choices.max_builds, announce)
        if result.ending == "interrupted":
            raise KeyboardInterrupt
        return result

    def _pip_words(self, node: Node, tree: Tree, tools: Tools, wheels: Path) -> list[str]:
        package = str(tree.package)
        if node.wanted.editable:
            return [*self.environment.pip_command(), "install", *_AS_IT_IS, "-e", package]
        pip = self.environment.pip_command(tools.python)
        return [*pip, "wheel", *_AS_IT_IS, "--wheel-dir", str(wheels), package]

    def _cause(self, diagnosis: Diagnosis, report: Report) -> str:
        rules = {cause.rule for cause in diagnosis.causes}
        if "build-isolation" in rules and "torch" not in self.environment.installed:
            diagnosis.causes.clear()
            return "it builds against torch, which this Python lacks: install or list torch too"
        if not diagnosis.causes:
            return diagnosis.first_error or "its build failed, and printed no known error"
        has_fix = any(f.fix == "unsafe" and f.rule in rules for f in report.remaining)
        return diagnosis.causes[0].message + ("; --unsafe-fixes has a fix" if has_fix else "")

    def _export(self, node: Node, outcome: Outcome) -> None:
        if folder := self.choices.save_patches:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{node.label}.patch").write_bytes(outcome.diff)
        if (folder := self.choices.wheel_dir) and outcome.wheel and not self.choices.dry_run:
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(outcome.wheel, folder)


def _first_usable(
    offered: Iterable[Remedy],
    in_use: Sequence[Remedy],
    tried: set[str],
    equip: Callable[[Sequence[Remedy]], Tools],
    notes: list[str],
) -> tuple[Remedy, Tools] | None:
    """The first new remedy whose main tool can be had. Each one that is tried leaves a note."""
    for remedy in (remedy for remedy in offered if remedy.note not in tried):
        tried.add(remedy.note)
        tools = equip([*in_use, remedy])
        refusal = remedy.refusal_among(tools.refused)
        notes.append(refusal or remedy.note)
        if not refusal:
            return remedy, tools
    return None


def binaries_in(wheel: Path, place: Path) -> list[Binary]:
    try:
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(place)
    except zipfile.BadZipFile as error:
        raise ArchfixError(f"{wheel} is damaged: delete it, or add --rebuild") from error
    return list(filter(None, map(read_binary, filter(Path.is_file, sorted(place.rglob("*"))))))


def _load_errors(work: Path, session: Session) -> Iterator[str]:
    for wheel in (work / "wheel").glob("*.whl"):
        binaries = binaries_in(wheel, work / "unpacked")
        yield from (load_error(b, session.target) for b in binaries if b.is_extension)


def _advising_install(diagnosis: Diagnosis, node: Node, session: Session) -> Diagnosis:
    """The folder that `apply` would be given is gone by the time that the user reads this."""
    apply = archfix_command("apply", session.root)
    install = command_text(
        "archfix", "install", str(replace(node.wanted, name="") if node.wanted.url else node.wanted)
    )

    def advice(remedy: str) -> str:
        is_tried = apply in remedy and "--unsafe-fixes" not in remedy and "already" not in remedy
        # `install` reads its builds' logs by itself.
        remedy = remedy.replace(apply, install).replace(" --log LOG", "")
        return f"{remedy} This run has tried that command's fixes." if is_tried else remedy

    causes = [replace(cause, remedy=advice(cause.remedy)) for cause in diagnosis.causes]
    return diagnosis if node.wanted.editable else replace(diagnosis, causes=causes)
