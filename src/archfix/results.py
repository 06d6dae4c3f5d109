"""What a run gives back."""

from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from archfix.catalogue.schema import Fix
from archfix.errors import UnknownTargetError
from archfix.toolchain.target import Target
from archfix.workspace.changes import Change, diff_of

JSON_SCHEMA = 1
_LACKING = {
    "--torch": "{} builds against torch, but no torch was found, so the torch rules did not run. "
    "Add --torch VERSION or --python PATH, or leave them out with --ignore torch.",
    "--cuda": "{} is CUDA code, but no nvcc was found, so the CUDA rules did not run. "
    "Add --cuda VERSION, or leave them out with --ignore cuda.",
    "--cmake": "{} needs CMake, but none was found, so the CMake rules did not run. "
    "Add --cmake VERSION, or leave them out with --ignore cmake.",
}


@dataclass(frozen=True)
class Finding:
    rule: str
    path: str
    line: int
    message: str
    fix: Fix
    applied: bool = False
    """Whether the fix is on disk. Never true after a check or a dry run."""
    in_diff: bool = False
    project: str = ""
    """The folder of the sub-project that holds the file; empty for the one at the top."""
    vendored: bool = False
    edits: tuple[str, ...] = ()
    """The files that its fix edits or creates."""


class Skipped(NamedTuple):
    path: str
    reason: str


@dataclass
class Report:
    target: Target
    findings: list[Finding] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    inactive: dict[str, list[str]] = field(default_factory=dict)
    """Rules that the tree calls for but the target leaves off, with the flags that they need."""
    unreached: list[str] = field(default_factory=list)
    """Files with faults that no build reaches."""
    notes: list[str] = field(default_factory=list)
    commit: str | None = None
    needs: dict[str, str] = field(default_factory=dict)
    """The flags without which the tree cannot be judged, each with a file that shows why."""
    unchecked: list[str] = field(default_factory=list)
    """The skipped files that the build may use. They fail a gate, as a finding does."""
    torch_warnings: list[str] = field(default_factory=list)
    in_subfolder: bool = False
    """Whether the tree is a folder below the top of a clone."""

    @property
    def warnings(self) -> list[str]:
        """What no edit can cure about the target."""
        return self.target.warnings() + self.torch_warnings

    @property
    def diff(self) -> bytes:
        return diff_of(self.changes, plain=self.in_subfolder)

    @property
    def remaining(self) -> list[Finding]:
        return [finding for finding in self.findings if not finding.in_diff]

    @property
    def unknown_parts(self) -> list[str]:
        """`needs`, in words."""
        return [_LACKING[flag].format(path) for flag, path in self.needs.items()]

    def require_target(self, *more: str) -> None:
        """Raises unless every part of the target that the tree builds with is known."""
        if self.needs:
            raise UnknownTargetError(*self.unknown_parts, *more)

    def as_json(self) -> dict[str, object]:
        return {
            "schema": JSON_SCHEMA,
            "target": self.target.as_json(),
            "findings": [asdict(finding) for finding in self.findings],
            "skipped": [entry._asdict() for entry in self.skipped],
            "inactive": [{"rule": rule, "needs": flags} for rule, flags in self.inactive.items()],
            "needs": [{"flag": flag, "path": path} for flag, path in self.needs.items()],
            "unchecked": self.unchecked,
            "unreached": self.unreached,
            "changed": [change.path for change in self.changes],
            "notes": self.warnings + self.notes,
            "commit": self.commit,
        }
