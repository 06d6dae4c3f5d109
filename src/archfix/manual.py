"""Describes rules from the catalogue: for `explain`, and for docs/rules.md.

`python -m archfix.manual > docs/rules.md` writes the reference.
"""

import io
import re
import textwrap
from collections.abc import Mapping, Sequence
from itertools import groupby

from archfix.catalogue import Rule, load_catalogue
from archfix.engine.log_fixes import fixes_from
from archfix.engine.planner import Planner
from archfix.logs.diagnosis import scan_log
from archfix.project.files import Files
from archfix.results import Report
from archfix.text.languages import is_a_library, is_description, language_of, language_of_script
from archfix.toolchain.arch import Arch
from archfix.toolchain.interpreter import given_libraries
from archfix.toolchain.target import VERSIONED_PARTS, System, Target
from archfix.toolchain.version import Version

EXAMPLE_TARGET = {"cuda": "13.0", "torch": "2.14", "cmake": "4.0", "gcc": "12", "os": "linux"}
_INTRODUCTION = """\
# Rules

Search this page for your error message. It is generated from `patches/` by
`python -m archfix.manual > docs/rules.md`, and `archfix explain ID` prints one entry.

A **safe** fix is made by `apply`, an **unsafe** one only with `--unsafe-fixes`, and a **manual**
finding says what to do. A safe rule still marks single findings unsafe or manual where it would
have to guess. Entries under *environment* are causes that only a log or `doctor` shows.
"""


def summary(rule: Rule) -> dict[str, object]:
    return {
        "id": rule.id,
        "area": rule.area,
        "title": rule.title,
        "fix": rule.fix,
        "when": str(rule.when),
        "reason": rule.reason_line,
        "errors": [signature.sample for signature in rule.signature],
    }


def plan_in_memory(
    data: Mapping[str, bytes],
    settings: Mapping[str, str],
    rules: Sequence[Rule],
    unsafe_fixes: bool,
    log: str = "",
) -> Report:
    """Runs rules on files that are not on disk, for a target that owes nothing to this machine."""
    found = {path: language_of(path) or language_of_script(path, data[path]) for path in data}
    languages = {path: language for path in sorted(found) if (language := found[path])}
    settings = {**EXAMPLE_TARGET, **settings}
    cuda, torch, cmake, gcc = (Version.parse(settings[part]) for part in VERSIONED_PARTS)
    gpus = tuple(map(Arch.parse, settings.get("gpu", "").split()))
    system: System = "windows" if settings["os"] == "windows" else "linux"
    python = Version.parse(settings["python_version"]) if "python_version" in settings else None
    libraries = given_libraries(settings.get("library", "").split())
    target = Target(cuda, torch, cmake, gcc, system, gpus, python=python, libraries=libraries)
    files = Files(
        languages,
        data.get,
        descriptions=[p for p in data if is_description(p) and p not in languages],
        unread=list(filter(is_a_library, data)),
    )
    planner = Planner(files, target, rules, unsafe_fixes=unsafe_fixes)
    if log:
        planner.from_log = fixes_from(scan_log(io.BytesIO(log.encode()), rules))
    return planner.plan()


def example_diff(rule: Rule) -> str:
    """What the rule does to its own example: a diff, or its findings if it edits nothing."""
    if not rule.example:
        return ""
    texts = {**rule.example.shared, **rule.example.broken}
    data = {path: text.encode() for path, text in texts.items()}
    report = plan_in_memory(data, rule.example.target, [rule], True, rule.example.log)
    report.changes = [change for change in report.changes if change.before is not None]
    lines = report.diff.decode().splitlines()
    shown = [line.rstrip() for line in lines if not line.startswith(("diff --git", "--- ", "@@"))]
    return "\n".join(shown + [f"{f.path}:{f.line}: {f.message}" for f in report.remaining])


def _filled(text: str) -> str:
    return textwrap.fill(
        " ".join(text.split()), 100, break_long_words=False, break_on_hyphens=False
    )


def _placeholders(text: str) -> str:
    """What `diagnose` fills in from a log stands in capitals."""
    text = re.sub(r"\{(apply|check)\}", r"archfix \1", text)
    return re.sub(r"(?<!\$)\{([a-z]+)(?::dotted)?\}", lambda field: field[1].upper(), text)


def page(rule: Rule) -> str:
    parts = [f"### {rule.id}", f"{rule.title}. Fix: {rule.fix}. Applies to: {rule.when}."]
    samples: dict[str, list[str]] = {"": []}
    for entry in rule.signature:
        samples.setdefault(entry.remedy, []).append(entry.sample)
    # An error with a remedy of its own stands right above it.
    for remedy, lines in samples.items():
        if lines:
            parts.append("\n".join(["```text", *lines, "```"]))
        texts = [remedy] if remedy else [rule.reason, rule.remedy]
        parts += [_filled(_placeholders(text)) for text in texts if text]
    if diff := example_diff(rule):
        parts.append(f"```diff\n{diff}\n```")
    if rule.checked_with:
        msvc = " Real MSVC was not among the tools." if rule.area == "windows" else ""
        parts.append(_filled(f"Checked with {rule.checked_with}.{msvc}"))
    return "\n\n".join(parts)


def reference() -> str:
    parts = [_INTRODUCTION.rstrip()]
    for area, rules in groupby(load_catalogue().values(), key=lambda rule: rule.area):
        parts += [f"## {area}", *map(page, rules)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
