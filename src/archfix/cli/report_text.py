"""A report as a person reads it: the target, the fixes by file, what is left, the next step."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby

from archfix.cli.terminal import PART_NAMES, Printer, counted
from archfix.results import Finding, Report
from archfix.toolchain.target import Target

_MOST_LINES = 8


def print_target(target: Target, say: Printer) -> None:
    for warning in target.warnings():
        say(f"Warning: {warning}", "yellow", bold=True)
    parts = {
        part: f"{PART_NAMES.get(part, part)} {version}"
        for part in ("cuda", "torch", "cmake", "gcc")
        if (version := target.version_of(part))
    }
    parts["os"] = target.os
    if gpus := target.gpus or target.detected_gpus:
        parts["gpu"] = "GPU " + ", ".join(gpu.dotted for gpu in gpus)
    say("Target: " + ", ".join(f"{text} ({target.sources[part]})" for part, text in parts.items()))


def print_findings(heading: str, findings: Iterable[Finding], colour: str, say: Printer) -> None:
    for index, (path, in_file) in enumerate(groupby(findings, key=lambda finding: finding.path)):
        if not index:
            say(f"\n{heading}", colour, bold=True)
        lines = defaultdict(set)
        for finding in in_file:
            lines[finding.rule, finding.message].add(finding.line)
        for (rule, message), numbers in lines.items():
            shown = ",".join(map(str, sorted(numbers)[:_MOST_LINES]))
            if len(numbers) > _MOST_LINES:
                shown += f" and {len(numbers) - _MOST_LINES} more"
            say(f"  {path}:{shown}: {message} [{rule}]")


def flags_named(flags: list[str]) -> str:
    return " and ".join(flags).replace("--torch", "--torch or --python")


def print_remainder(report: Report, say: Printer) -> None:
    unsafe = [finding for finding in report.remaining if finding.fix == "unsafe"]
    print_findings("Unsafe fixes, made only with --unsafe-fixes:", unsafe, "yellow", say)
    others = [finding for finding in report.remaining if finding.fix != "unsafe"]
    print_findings("Left for you:", others, "red", say)
    notes = [f"Skipped {entry.path}: {entry.reason}." for entry in report.skipped] + report.notes
    if report.unreached:
        notes.append(
            f"Left alone: faults in {counted(len(report.unreached), 'file')} that no build file "
            f"reaches, such as {report.unreached[0]}. To fix one, give its folder as --repo."
        )
    by_flags = defaultdict(list)
    for rule, flags in report.inactive.items():
        by_flags[flags_named(flags)].append(rule)
    notes += [
        f"Not checked without {flags}: {', '.join(rules)}." for flags, rules in by_flags.items()
    ]
    if notes:
        say()
    for note in notes:
        say(note)


def print_report(report: Report, say: Printer, written: bool, next_command: str) -> None:
    """`next_command` undoes changes that were written, or else makes them."""
    print_target(report.target, say)
    fixed = [finding for finding in report.findings if finding.in_diff]
    print_findings("Fixed:" if written else "To fix:", fixed, "green", say)
    print_remainder(report, say)
    files = counted(len(report.changes), "file")
    left = f"; {counted(len(report.remaining), 'finding')} left" if report.remaining else ""
    if not report.changes:
        scope = " automatically" if left else " in what was checked" if report.inactive else ""
        say(f"\nNothing to fix{scope}{left}.", bold=True)
    elif not written:
        say(f"\nWould change {files}{left}. `{next_command}` makes the changes.", bold=True)
    else:
        committed = f" Committed as {report.commit[:12]}." if report.commit else ""
        say(f"\nChanged {files}{left}.{committed}", bold=True)
    if any("--torch" in flags for flags in report.inactive.values()):
        say(
            "The torch rules did not run. Add --python PATH, with the Python that has your torch.",
            "yellow",
        )
    if written and report.changes:
        if report.remaining:
            say("A build that uses the code of a finding left above will still fail there.")
        build = "make a clean build."
        reviewed = f"review the diff, then {build} To undo: {next_command}"
        say(f"Next: {build if report.commit else reviewed}")
