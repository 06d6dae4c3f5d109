"""What a scan finds in a log."""

from collections import defaultdict
from dataclasses import dataclass, field

from archfix.catalogue import Rule
from archfix.catalogue.schema import Signature
from archfix.logs.dependencies import Dependency
from archfix.logs.diagnostics import Diagnostic
from archfix.text.source import Source, Span


@dataclass(frozen=True)
class Hit:
    rule: Rule
    signature: Signature
    fields: dict[str, str]
    evidence: str
    path: str
    line: int
    error: Diagnostic | None = None
    """The whole error that the line is part of."""
    position: int = 0
    """How many hits came before it."""

    def line_in(self, source: Source) -> Span:
        return source.line_span(source.offset_of(max(self.line, 1)))


@dataclass
class Scan:
    hits: dict[str, list[Hit]] = field(default_factory=lambda: defaultdict(list))
    """By rule id, in the order of the log, without repeats."""
    counts: dict[str, int] = field(default_factory=lambda: defaultdict(int))
    diagnostics: list[Diagnostic] = field(default_factory=list)
    """The first errors of the log, whether or not a signature knows them."""
    explained: set[Diagnostic] = field(default_factory=set)
    first_error: str = ""
    first_symptom: str = ""
    """Stands in for `first_error`: the line that stops the build, or the complaint before it."""
    last_words: str = ""
    """What a package's build printed just before pip said that it had failed."""
    nvcc_commands: list[str] = field(default_factory=list)
    """The commands that the log shows around nvcc's first complaint."""
    toolchain: dict[str, str] = field(default_factory=dict)
    dependencies: list[Dependency] = field(default_factory=list)
    """Those in which the build failed."""
    left_out: list[str] = field(default_factory=list)
    """A sentence for each optional package that is installed, and was refused."""
