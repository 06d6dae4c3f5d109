"""A report as a person reads it: the target, the fixes, what is left, the next step."""

from collections import defaultdict
from collections.abc import Iterator

from archfix.cli.finding_lines import finding_lines
from archfix.cli.terminal import PART_NAMES, Printer, counted
from archfix.results import Finding, Report


def flags_named(flags: list[str]) -> str:
    return " and ".join(flags).replace("--torch", "--torch or --python")


class ReportPrinter:
    def __init__(self, say: Printer, verbose: bool = False) -> None:
        self._say, self._verbose = say, verbose
        self._shortened = False

    def target(self, report: Report) -> None:
        target = report.target
        for warning in report.warnings:
            self._say(f"Warning: {warning}", "yellow", bold=True)
        parts = {
            part: f"{PART_NAMES.get(part, part)} {version}"
            for part in ("cuda", "torch", "cmake", "gcc")
            if (version := target.version_of(part))
        }
        parts["os"] = target.os
        if gpus := target.user_gpus:
            parts["gpu"] = "GPU " + ", ".join(gpu.dotted for gpu in gpus)
        described = (f"{text} ({target.sources[part]})" for part, text in parts.items())
        self._say(f"Target: {', '.join(described)}")

    def findings(self, heading: str, findings: list[Finding], colour: str) -> None:
        if findings:
            self._say.paragraph(heading, colour, bold=True)
        for line in finding_lines(findings, self._verbose):
            self._say(line.text, bold=line.is_heading)
            self._shortened |= line.shortened

    def remainder(self, report: Report) -> None:
        unsafe = [finding for finding in report.remaining if finding.fix == "unsafe"]
        self.findings("Unsafe fixes, made only with --unsafe-fixes:", unsafe, "yellow")
        others = [finding for finding in report.remaining if finding.fix != "unsafe"]
        self.findings("Left for you:", others, "red")
        if notes := list(self._notes(report)):
            self._say()
        for note in notes:
            self._say(note)

    def _notes(self, report: Report) -> Iterator[str]:
        unused = [entry for entry in report.skipped if entry.path not in report.unchecked]
        for path, reason in (entry for entry in report.skipped if entry not in unused):
            yield f"Skipped {path}: {reason}. The build may use it: mend it, or --exclude it."
        if len(unused) > 1 and not self._verbose:
            self._shortened = True
            yield f"Skipped {len(unused)} files that no build uses, such as {unused[0].path}."
        else:
            yield from (f"Skipped {path}: {reason}." for path, reason in unused)
        yield from report.notes
        if report.unreached:
            yield (
                f"Left alone: faults in {counted(len(report.unreached), 'file')} that no build "
                f"file reaches, such as {report.unreached[0]}. To fix one, give its folder as "
                "--repo."
            )
            if self._verbose:
                yield from (f"  {path}" for path in report.unreached)
        by_flags = defaultdict(list)
        for rule, flags in report.inactive.items():
            by_flags[flags_named(flags)].append(rule)
        for named, rules in by_flags.items():
            yield f"Not checked without {named}: {', '.join(rules)}."

    def report(self, report: Report, written: bool, next_command: str, gate: bool = False) -> None:
        """`next_command` undoes changes that were written, or else makes them.

        A `gate` goes on to refuse an unknown target, so that is not said here.
        """
        say = self._say
        self.target(report)
        fixed = [finding for finding in report.findings if finding.in_diff]
        self.findings("Fixed:" if written else "To fix:", fixed, "green")
        self.remainder(report)
        more = " --verbose lists every place." if self._shortened else ""
        say.paragraph(_summary(report, written, next_command) + more, bold=True)
        if not gate:
            for line in report.unknown_parts:
                say(line, "yellow")
        if written and report.changes:
            if report.remaining:
                say("A build that uses the code of a finding left above will still fail there.")
            build = "make a clean build."
            reviewed = f"review the diff, then {build} To undo: {next_command}"
            say(f"Next: {build if report.commit else reviewed}")


def _summary(report: Report, written: bool, next_command: str) -> str:
    files = counted(len(report.changes), "file")
    left = f"; {counted(len(report.remaining), 'finding')} left" if report.remaining else ""
    if not report.changes:
        if left:
            return f"Nothing to fix automatically{left}."
        is_partial = report.inactive or report.needs or report.unchecked
        return "Nothing to fix in what was checked." if is_partial else "Nothing to fix."
    if not written:
        return f"Would change {files}{left}. `{next_command}` makes the changes."
    committed = f" Committed as {report.commit[:12]}." if report.commit else ""
    return f"Changed {files}{left}.{committed}"
