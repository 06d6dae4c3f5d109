"""Runs the rules over a tree in memory until nothing more changes."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from archfix.catalogue import Rule
from archfix.catalogue.schema import Fix
from archfix.engine.checking import Checker, Progress
from archfix.engine.doubts import UNTIL_BUILT
from archfix.engine.gate import Gate
from archfix.engine.merging import EditSet
from archfix.engine.parts import part_of
from archfix.engine.reparsing import check_still_parses
from archfix.errors import ArchfixError
from archfix.project import Project
from archfix.project.files import Files
from archfix.results import Finding, Report, Skipped
from archfix.text.faults import Fault, Note
from archfix.text.languages import language_of
from archfix.text.source import ParseError, Source, encode
from archfix.toolchain.target import Target
from archfix.workspace.changes import Change

_MOST_IDLE_PASSES = 12
"""A pass is idle if it leaves no fewer faults, so edits that overlap may take any number."""
_ROOM_TO_GROW = 2**15
"""Beyond four times a file's size. A rule whose result holds what it replaces never ends."""
FromLog = Callable[[Project], Iterable[tuple[Rule, Fault | Note]]]


@dataclass
class Planner:
    files: Files
    target: Target
    rules: Sequence[Rule]
    known_ids: Collection[str] = ()
    unsafe_fixes: bool = False
    excluded: Callable[[str], bool] = lambda _: False
    cmake_caches: Mapping[str, str] = field(default_factory=dict)
    from_log: FromLog = lambda _: ()
    progress: Progress = lambda *_: None

    def __post_init__(self) -> None:
        self._report = Report(self.target)
        self._originals: dict[str, bytes | None] = {}
        self._checker = Checker(
            self.files, self.rules, self._report, self.excluded, self.known_ids, self.progress
        )

    def plan(self, written: bool = False) -> Report:
        """With `written`, findings are given as they stand once the changes are on disk."""
        for done, path in enumerate(self.files.languages):
            self.progress("reading", done, len(self.files.languages))
            self._checker.scan(path)
        project = Project(self.files, self.target, self.cmake_caches)
        fixed = self._fix([e for e in self._checker.syntax_faults(project) if self._wanted(*e)])
        self._report.findings += [_finding(project, *entry, True, written) for entry in fixed]
        fewest, idle = math.inf, 0
        for number in count():
            project = Project(self.files, self.target, self.cmake_caches)
            # A log's line numbers hold only until the first edit.
            from_log = self._from_log(project) if number == 0 else ()
            faults = [
                found
                for rule, result in from_log
                if rule in self.rules
                for found in self._checker.relevant_faults(rule, [result], project)
            ]
            faults += self._checker.faults(project)
            faults = self._held_back(faults)
            wanted = [entry for entry in faults if self._wanted(*entry)]
            fixed = self._fix(wanted)
            self._report.findings += [_finding(project, *entry, True, written) for entry in fixed]
            if not fixed:
                break
            fewest, idle = min(fewest, len(wanted)), idle + (len(wanted) >= fewest)
            if idle == _MOST_IDLE_PASSES:
                rule, fault = fixed[0]
                raise _runaway(rule, fault.source.path)
        self._report.findings += [_finding(project, *entry, False, written) for entry in faults]
        report = self._finish()
        Gate(project, self.excluded).judge(report, self.rules)
        return report

    def _from_log(self, project: Project) -> Iterator[tuple[Rule, Fault | Note]]:
        try:
            yield from self.from_log(project)
        except ParseError as error:
            self.files.skipped[error.path] = str(error)
        except ArchfixError:
            raise
        except Exception as error:
            # As with any rule, a defect here must not cost the user every other fix.
            reason = f"a fix from the log failed, which is a bug in archfix ({error!r})"
            self._report.skipped.append(Skipped(".", reason))

    def _held_back(self, faults: list[tuple[Rule, Fault]]) -> list[tuple[Rule, Fault]]:
        """A build that works must not be led into files that stay broken."""
        broken = {fault.source.path for rule, fault in faults if not self._wanted(rule, fault)}

        def judged(fault: Fault) -> Fault:
            if not (path := min(broken.intersection(fault.opens), default="")):
                return fault
            return replace(fault, message=f"{fault.message}, but {path} has a fault", unsafe=True)

        return [(rule, judged(fault)) for rule, fault in faults]

    def _wanted(self, rule: Rule, fault: Fault) -> bool:
        if any(self.excluded(edit.path) or edit.path in self.files.skipped for edit in fault.edits):
            return False
        return _fix_of(rule, fault) in (("safe", "unsafe") if self.unsafe_fixes else ("safe",))

    def _fix(self, faults: list[tuple[Rule, Fault]]) -> list[tuple[Rule, Fault]]:
        """Makes the edits that fit together, and gives the faults that they fix."""
        edits = EditSet()
        fixed = [(rule, fault) for rule, fault in faults if edits.add(fault.edits, rule.id)]
        for path, made in edits.by_path.items():
            now = self.files[path].data
            size = len(now) + sum(len(edit.text) - (edit.end - edit.start) for edit in made)
            if size > 4 * len(self._originals.get(path) or now) + _ROOM_TO_GROW:
                rule, _ = max(fixed, key=lambda entry: sum(len(e.text) for e in entry[1].edits))
                raise _runaway(rule, path)
        results = [self.files[path].edited(made) for path, made in edits.by_path.items() if made]
        for result in results:
            try:
                check_still_parses(self.files[result.path], result, self.target)
            except ParseError as error:
                self.files.skipped[result.path] = f"left alone, because once fixed it is {error}"
                return self._fix([entry for entry in faults if self._wanted(*entry)])
        for _, fault in fixed:
            for path, text in fault.new_files.items():
                self._originals.setdefault(path, None)
                newline = "\r\n" if b"\r\n" in fault.source.data else "\n"
                data = encode(text.replace("\n", newline))
                results.append(Source(path, language_of(path) or "cpp", data))
        for result in results:
            if result.path not in self._originals:
                self._originals[result.path] = self.files[result.path].data
            self.files.replace(result)
            self._checker.scan(result.path)
        return fixed

    def _finish(self) -> Report:
        report = self._report
        changes = (
            Change(path, old, self.files[path].data) for path, old in self._originals.items()
        )
        report.changes = sorted(change for change in changes if change.before != change.after)
        report.findings = sorted(_merged(report.findings), key=lambda f: (f.path, f.line))
        unread = (Skipped(*e) for e in self.files.skipped.items() if not self.excluded(e[0]))
        report.skipped = sorted({*report.skipped, *unread})
        report.unreached = sorted(set(report.unreached))
        report.notes = list(dict.fromkeys(report.notes))
        return report


def _runaway(rule: Rule, path: str) -> ArchfixError:
    return ArchfixError(
        f"the rule {rule.id} keeps changing {path}, so nothing was written. "
        f"Run again with --ignore {rule.id}."
    )


def _merged(findings: list[Finding]) -> Iterator[Finding]:
    """Findings that differ only in the files that they edit are one."""
    edits: dict[Finding, set[str]] = {}
    for finding in findings:
        edits.setdefault(replace(finding, edits=()), set()).update(finding.edits)
    return (replace(finding, edits=tuple(sorted(paths))) for finding, paths in edits.items())


def _fix_of(rule: Rule, fault: Fault) -> Fix:
    if not fault.edits:
        return "manual"
    return "unsafe" if fault.unsafe else "safe" if fault.proven else rule.fix


def _finding(project: Project, rule: Rule, fault: Fault, fixed: bool, written: bool) -> Finding:
    source = fault.source
    line_of = source.line_of if written and not fixed else source.original_line_of
    line, fix, applied = line_of(fault.offset), _fix_of(rule, fault), fixed and written
    edits = tuple(sorted({*(edit.path for edit in fault.edits), *fault.new_files}))
    part = part_of(project, source.path)
    message = fault.message.removesuffix(UNTIL_BUILT) if fixed else fault.message
    return Finding(rule.id, source.path, line, message, fix, applied, fixed, *part, edits)
