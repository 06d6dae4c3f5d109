"""Files that a build needs, and that its sdist leaves out."""

import re
from pathlib import Path

from archfix.installing.declared import recorded_requirements
from archfix.logs.causes import Diagnosis
from archfix.text.languages import UNIT_SUFFIXES

_PROSE = re.compile(
    r"(?i)(?:readme|changes|changelog|history|news|authors|description|licen[cs]e|copying)"
    r"[\w-]*(?:\.txt)?|.*\.(?:md|rst|markdown)"
)
_FOR_DEVELOPERS = re.compile(r"(?i).*(?<![a-z])(?:dev|test|testing|doc|lint)s?(?![a-z]).*txt")


def left_out_header(diagnosis: Diagnosis, root: Path) -> str:
    """One that the compiler misses, and that is the package's own, as a source has its name."""
    evidence = (cause.evidence for cause in diagnosis.causes if cause.rule == "missing-header")
    for name in re.findall(r"([\w.-]+\.(?:h|hpp|cuh)): No such file", " ".join(evidence)):
        suffixes = {path.suffix for path in root.rglob(f"{Path(name).stem}.*")}
        if Path(name).suffix not in suffixes and suffixes.intersection(UNIT_SUFFIXES):
            return str(name)
    return ""


def stand_in_for(name: str, package: Path, version: str) -> str | None:
    """`None` for any file whose content could matter and is not known."""
    if _PROSE.fullmatch(name) or ("requirements" in name and _FOR_DEVELOPERS.fullmatch(name)):
        return ""
    if re.fullmatch(r"(?i)[._]*version_*(?:\.txt)?", name):
        return version or None
    if name == "requirements.txt":
        return recorded_requirements(package)
    return None
