"""Findings as SARIF 2.1.0 and as GitHub workflow commands."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import quote

import archfix
from archfix.catalogue import Rule
from archfix.command_text import printable
from archfix.results import Finding, Report


def _level(finding: Finding) -> str:
    return "warning" if finding.fix == "manual" else "error"


def _from_here(repo: Path, finding: Finding) -> str:
    """CI services want paths from the top of the checkout, where the command runs."""
    place, here = repo.resolve() / finding.path, Path.cwd().resolve()
    return place.relative_to(here).as_posix() if place.is_relative_to(here) else finding.path


def _gaps(report: Report) -> Iterator[tuple[str, str]]:
    """What a gate must show besides the findings, each with its level."""
    yield from (("warning", warning) for warning in report.warnings)
    yield from (("error", line) for line in report.unknown_parts)
    for path, reason in report.skipped:
        if path in report.unchecked:
            yield "error", f"{path} was not checked: {reason}."


def sarif(report: Report, catalogue: Mapping[str, Rule], repo: Path) -> dict[str, object]:
    rules = [
        {
            "id": name,
            "shortDescription": {"text": catalogue[name].title},
            "fullDescription": {"text": catalogue[name].reason_line},
            "help": {"text": f"{catalogue[name].reason_line} See `archfix explain {name}`."},
        }
        for name in sorted({finding.rule for finding in report.findings})
    ]
    results = [
        {
            "ruleId": finding.rule,
            "level": _level(finding),
            "message": {"text": finding.message},
            "locations": [
                {
                    "physicalLocation": {
                        "artifactLocation": {"uri": quote(os.fsencode(_from_here(repo, finding)))},
                        "region": {"startLine": finding.line},
                    }
                }
            ],
            "properties": {"fix": finding.fix},
        }
        for finding in report.findings
    ]
    driver = {"name": "archfix", "version": archfix.__version__, "rules": rules}
    notifications = [{"level": level, "message": {"text": text}} for level, text in _gaps(report)]
    invocation = {
        "executionSuccessful": not (report.needs or report.unchecked),
        "toolExecutionNotifications": notifications,
    }
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": results, "invocations": [invocation]}],
    }


def _escaped(text: str, characters: str) -> str:
    codes = {ord(character): f"%{ord(character):02X}" for character in characters}
    return printable(text).translate(codes)


def github_commands(report: Report, repo: Path) -> Iterator[str]:
    yield from (f"::{level} title=archfix::{_escaped(text, '%')}" for level, text in _gaps(report))
    for finding in report.findings:
        path = _escaped(_from_here(repo, finding), "%:,")
        message = _escaped(finding.message, "%")
        properties = f"file={path},line={finding.line},title=archfix {finding.rule}"
        yield f"::{_level(finding)} {properties}::{message}"
