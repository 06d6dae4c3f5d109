"""The message of the commit that holds a run's fixes."""

import textwrap
from collections.abc import Mapping

from archfix.catalogue import Rule
from archfix.command_text import printable
from archfix.results import Report


def commit_message(report: Report, catalogue: Mapping[str, Rule]) -> str:
    fixed = [finding for finding in report.findings if finding.in_diff]
    if not fixed:
        return "Apply a reviewed build fix\n"
    rules = [catalogue[name] for name in dict.fromkeys(finding.rule for finding in fixed)]
    parts = {part for rule in rules for part in rule.when.ranges} | {r.area for r in rules}
    labels = {"cuda": "CUDA", "torch": "torch", "cmake": "CMake"}
    versions = {part: report.target.version_of(part) for part in labels if part in parts}
    names = [f"{labels[part]} {version}" for part, version in versions.items() if version]
    subject = "Fix the build" + (f" for {', '.join(names)}" if names else "")
    paragraphs = [subject + (" on Windows" if report.target.windows else "")]
    for rule in rules:
        reason = textwrap.fill(f"{rule.id}: {printable(rule.reason_line)}", 72)
        paths = sorted(
            {path for finding in fixed if finding.rule == rule.id for path in finding.edits}
        )
        paragraphs.append("\n".join([reason, *(f"  {printable(path)}" for path in paths)]))
    return "\n\n".join(paragraphs) + "\n"
