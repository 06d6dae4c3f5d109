"""Turns a log's hits into causes, each with its remedy."""

import os
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import BinaryIO, NamedTuple

from archfix.catalogue import Rule
from archfix.command_text import archfix_command
from archfix.errors import ArchfixError
from archfix.logs import vendor_names
from archfix.logs.causes import Cause, Diagnosis
from archfix.logs.hits import Hit, Scan
from archfix.logs.macros import name_the_macro
from archfix.logs.places import places_of
from archfix.logs.ranking import telling_hits
from archfix.logs.scanning import Scanner
from archfix.logs.stray_words import explain_stray_word
from archfix.logs.suppliers import name_the_supplier
from archfix.logs.unexplained import unexplained_errors
from archfix.toolchain.version import Version
from archfix.workspace.listing import StrPath, repository

_OUTSIDE_THE_PROJECT = (
    "If your build command, the environment or an old CMakeCache.txt names it, change it there."
)


class Run(NamedTuple):
    """What a remedy has to know in order to give a command that works as printed."""

    repo: StrPath | None
    log_name: str = "LOG"
    python: str | None = None
    applied: Collection[str] = ()
    """The rules whose safe fixes are made already, so that `apply` is no advice."""
    unsafe_too: bool = False
    """Whether their unsafe fixes are made as well."""
    building: bool = False
    """Whether the log is that of `archfix build`."""


def scan_log(log: StrPath | BinaryIO, rules: Iterable[Rule]) -> Scan:
    try:
        if not isinstance(log, str | os.PathLike):
            return Scanner(rules).scan(log)
        with open(log, "rb") as stream:
            return Scanner(rules).scan(stream)
    except OSError as error:
        raise ArchfixError(f"cannot read the log {log}: {error.strerror}.") from error


def diagnose_scan(scan: Scan, run: Run) -> Diagnosis:
    root = repository(run.repo) if run.repo is not None else None
    diagnosis = Diagnosis(
        toolchain=scan.toolchain, first_error=scan.first_error or scan.first_symptom
    )
    diagnosis.last_words = scan.last_words
    lesser: list[Cause] = []
    telling = telling_hits(scan)
    for hit in telling:
        cause = name_the_supplier(_cause(hit, scan, run), hit)
        if hit.signature.search and root:
            search = _filled(hit.signature.search, hit.fields, re.escape)
            if places := places_of(root, search, hit.rule):
                remedy = f"{cause.remedy} In the repository, see {', '.join(places)}."
                cause = replace(cause, remedy=remedy)
        if hit.rule.id == "cuda-arch" and "number" in hit.fields and not run.applied:
            cause = replace(cause, remedy=f"{cause.remedy} {_OUTSIDE_THE_PROJECT}")
        if hit.rule.id == vendor_names.RULE:
            said = vendor_names.explain_name(hit.fields["name"], scan.toolchain.get("cuda"))
            cause = replace(cause, message=said[0], remedy=said[1])
        if hit.rule.id in ("missing-header", "cccl-include-path") and (
            told := vendor_names.explain_header(hit.fields.get("header", ""), scan.toolchain)
        ):
            cause = replace(cause, message=told[0], remedy=told[1])
        if hit.rule.id == "macro-collision" and root:
            cause = name_the_macro(cause, hit, root)
        if "single input file" in hit.evidence.lower():
            cause, lesser = explain_stray_word(cause, scan, root)
        if hit.signature.rank == "symptom":
            diagnosis.notes.append(cause.remedy)
        else:
            diagnosis.causes.append(cause)
    diagnosis.causes += lesser
    python = ["--python", run.python] if run.python else []
    diagnosis.notes += (found.note(run.repo, run.building, *python) for found in scan.dependencies)
    diagnosis.dependencies = [found.name for found in scan.dependencies]
    diagnosis.unexplained = list(unexplained_errors(scan, {hit.error for hit in telling}))
    return diagnosis


def _outside_the_rule(rule: Rule, scan: Scan) -> str:
    """Says so where the log's toolchain is not one for which the rule would make a fix."""
    for part, bounds in rule.when.ranges.items():
        shown = scan.toolchain.get(part)
        if shown and len(shown) < 8 and not bounds.admits(Version.parse(shown)):
            return (
                f"The fix for this is made for {part} {bounds}, but the log shows {part} {shown}. "
                "If the build mixes two releases, `archfix doctor` shows it; otherwise "
                f"`archfix explain {rule.id}` shows the edit to try by hand."
            )
    return ""


def _filled(template: str, fields: dict[str, str], escape: Callable[[str], str] = str) -> str:
    """Fills `{name}`, and `{name:dotted}` for a path as a module. The log's text stays text."""

    def value(match: re.Match[str]) -> str:
        text = fields.get(match[1], match[0])
        return escape(re.sub(r"[/\\]+", ".", text) if match[2] else text)

    return re.sub(r"\{(\w+)(:dotted)?\}", value, " ".join(template.split()))


def _cause(hit: Hit, scan: Scan, run: Run) -> Cause:
    rule, signature, applied = hit.rule, hit.signature, hit.rule.id in run.applied
    system = ["--os", "windows"] if rule.when.os == "windows" and os.name != "nt" else []
    unsafe = ["--unsafe-fixes"] if rule.fix == "unsafe" else []
    log = ["--log", run.log_name] if rule.needs_log else []
    flags = [*system, *unsafe, *log]
    python = ["--python", run.python] if run.python else []
    fields = {
        "msvc": scan.toolchain.get("msvc", "MSVC"),
        **hit.fields,
        "apply": archfix_command("apply", run.repo, *python, *flags),
        "check": archfix_command("check", run.repo, *python),
    }
    if len(scan.dependencies) == 1 and not run.building:
        # `apply` does not reach its source, and the command that does reads the log by itself.
        fields["apply"] = scan.dependencies[0].command(run.repo, *python, *unsafe)
    # One pattern may have several wordings, not all of which capture every field.
    complete = set(re.findall(r"\{(\w+)", signature.message)) <= set(fields)
    message = _filled(signature.message, fields) if signature.message and complete else rule.title
    by_hand = f"`archfix explain {rule.id}` shows the edit to make by hand."
    usual = f"Run `{{apply}}`. If that changes nothing, {by_hand}"
    if not rule.needs_log:
        usual = _outside_the_rule(rule, scan) or usual
    if applied and rule.fix == "safe":
        usual = f"archfix finds no further safe edit for this. {by_hand}"
    elif applied and run.unsafe_too:
        usual = f"archfix finds no further edit for this. {by_hand}"
    remedy = _filled(signature.remedy or rule.remedy or usual, fields)
    is_done = not flags or (flags == unsafe and run.unsafe_too)
    if applied and is_done and f"`{fields['apply']}`" in remedy:
        remedy += " This run has made the fixes of `archfix apply` already."
    elif rule.when.torch and not (python or applied) and fields["apply"] in remedy:
        remedy += " If your torch is not that of the Python on PATH, add --python PATH."
    return Cause(rule.id, message, hit.evidence, scan.counts[rule.id] or 1, remedy)
