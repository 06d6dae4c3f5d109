"""What `diagnose` gives back."""

from dataclasses import asdict, dataclass, field

from archfix.results import JSON_SCHEMA


@dataclass(frozen=True)
class Cause:
    rule: str
    message: str
    evidence: str
    count: int
    remedy: str


@dataclass(frozen=True)
class Unexplained:
    tool: str
    path: str
    line: int
    message: str
    owner: str
    """Whose file it is in: project, compiler, torch, cuda, dependency or unknown."""
    advice: str


@dataclass
class Diagnosis:
    causes: list[Cause] = field(default_factory=list)
    """The first cause first."""
    toolchain: dict[str, str] = field(default_factory=dict)
    first_error: str = ""
    """The first line that is an error in itself, and not a report that something else failed."""
    notes: list[str] = field(default_factory=list)
    unexplained: list[Unexplained] = field(default_factory=list)
    """Errors with no known cause."""
    dependencies: list[str] = field(default_factory=list)
    """The packages or fetched sources in which the build failed."""
    last_words: str = ""
    """Under pip, the line that ended the build. A setup script may survive earlier errors."""

    def as_json(self) -> dict[str, object]:
        return {"schema": JSON_SCHEMA, **asdict(self)}
