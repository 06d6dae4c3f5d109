"""What the user asks of one `install`, and what it gives back."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from archfix.engine.products import Problem
from archfix.logs.causes import Diagnosis
from archfix.results import Report

Status = Literal[
    "present", "installed", "built", "cached", "to-install", "to-build", "passed-over", "failed"
]


@dataclass(frozen=True)
class Choices:
    """Each field is a command-line flag."""

    cache_dir: Path
    dry_run: bool = False
    no_deps: bool = False
    rebuild: bool = False
    replace_torch: bool = False
    max_builds: int = 10
    save_patches: Path | None = None
    use_patches: Path | None = None
    wheel_dir: Path | None = None

    @property
    def exports(self) -> bool:
        return bool(self.save_patches or self.wheel_dir)

    @property
    def outputs(self) -> list[Path]:
        folders = (self.cache_dir, self.wheel_dir, self.save_patches)
        return [folder.resolve() for folder in folders if folder]


@dataclass
class Outcome:
    """Of a requirement that was asked for, or of a package that had to be built."""

    name: str
    version: str
    status: Status
    needed_by: str = ""
    cause: str = ""
    report: Report | None = None
    diff: bytes = b""
    diagnosis: Diagnosis | None = None
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    wheel: Path | None = None
    log: Path | None = None
    imports: bool = True
    """False for plain Python whose import fails, which is only a note."""
    moved_from: str = ""
    """The pin that its file gives it, where it has got another release."""

    @property
    def title(self) -> str:
        return f"{self.name} {self.version}".strip()

    @property
    def is_usable(self) -> bool:
        return self.status != "failed" and not self.problems

    def as_json(self) -> dict[str, object]:
        return {
            "name": self.name,
            "version": self.version,
            "status": self.status,
            "needed_by": self.needed_by,
            "moved_from": self.moved_from,
            "cause": self.cause,
            "causes": [asdict(c) for c in self.diagnosis.causes] if self.diagnosis else [],
            "findings": [asdict(f) for f in self.report.findings] if self.report else [],
            "diff": self.diff.decode(errors="surrogateescape"),
            "problems": [problem._asdict() for problem in self.problems],
            "notes": self.notes,
            "wheel": str(self.wheel) if self.wheel else None,
            "log": str(self.log) if self.log else None,
        }
