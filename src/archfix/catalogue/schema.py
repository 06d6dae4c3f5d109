"""The format of a rule file. docs/writing-rules.md describes each key."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from archfix.cpp.patterns import Pattern, holes_in
from archfix.errors import ArchfixError
from archfix.text.branches import Truth, all_true
from archfix.text.languages import Language
from archfix.toolchain.target import VERSIONED_PARTS, Target
from archfix.toolchain.version import Range, Version

FORMAT = 1
Fix = Literal["safe", "unsafe", "manual"]


@dataclass(frozen=True)
class When:
    cuda: Range | None = None
    torch: Range | None = None
    cmake: Range | None = None
    gcc: Range | None = None
    os: Literal["any", "linux", "windows"] = "any"

    @cached_property
    def ranges(self) -> dict[str, Range]:
        return {part: bounds for part in VERSIONED_PARTS if (bounds := getattr(self, part))}

    def holds(self, target: Target) -> Truth:
        answers: list[Truth] = [self.os in ("any", target.os)]
        for part, bounds in self.ranges.items():
            version = target.version_of(part)
            answers.append(bounds.admits(version) if version else None)
        return all_true(answers)

    def lacking(self, target: Target) -> list[str]:
        """The flags that would settle this condition."""
        return [f"--{part}" for part in self.ranges if not target.version_of(part)]

    def __str__(self) -> str:
        parts = [f"{part} {bounds}" for part, bounds in self.ranges.items()]
        if self.os != "any":
            parts.append(self.os)
        return "; ".join(parts) or "any target"


def _check_headers(*headers: str) -> None:
    for header in headers:
        if re.search(r'[<>"\n]', header):
            raise ArchfixError(f"write the header {header!r} without <> or quotes.")


@dataclass(frozen=True)
class Rename:
    old: str
    new: str = ""
    include: str = ""
    advice: str = ""
    arguments: int | None = None
    first_argument: str = ""
    drop_first_argument: bool = False
    template_arguments: Literal["keep", "drop", "drop-first", "first-to-last"] = "keep"
    most_template_arguments: int | None = None
    common: bool = False
    bare_if: bool = False
    when: When = When()

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w+(?:::\w+)*", self.old):
            raise ArchfixError(f"old must be a C++ name, not '{self.old}'.")
        if not (self.new or self.advice):
            raise ArchfixError("give either new or advice.")
        if (self.most_template_arguments or 0) < 0:
            raise ArchfixError("most-template-arguments must not be negative.")
        _check_headers(self.include)


@dataclass(frozen=True)
class Rewrite:
    old: str
    new: str | None = None
    advice: str = ""
    message: str = ""
    include: str = ""
    supply: str = ""
    name: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    type: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    where: Literal["anywhere", "nvcc", "device", "base", "signature"] = "anywhere"
    argument_of: tuple[str, ...] = ()
    unsafe: bool = False
    unsafe_beside: tuple[str, ...] = ()
    common: bool = False
    once: bool = False
    on_error: Literal["no", "line", "file"] = "no"
    when: When = When()

    def __post_init__(self) -> None:
        if self.new is None and not (self.advice or self.supply):
            raise ArchfixError("give new, advice or supply.")
        used = (*holes_in(f"{self.new} {self.advice} {self.message}"), *self.name, *self.type)
        if unknown := set(used).difference(holes_in(self.old)):
            raise ArchfixError(f"old has no hole ${min(unknown)}.")
        if not all(self.name.values()):
            raise ArchfixError("a list under name is empty.")
        self.pattern.check(stands_alone=not self.argument_of)
        _check_headers(self.include)

    @cached_property
    def pattern(self) -> Pattern:
        return Pattern(self.old, self.name)

    @property
    def trigger_words(self) -> set[str]:
        callees = {max(re.split(r"[*?]", glob), key=len) for glob in self.argument_of}
        return callees or self.pattern.trigger_words


@dataclass(frozen=True)
class Flag:
    flag: str
    tool: Literal["nvcc", "msvc"]
    message: str
    names: tuple[str, ...] = ()
    on_error: bool = False
    when: When = When()
    read_again: str = ""

    def __post_init__(self) -> None:
        # It is written into build files, whose languages each quote in their own way.
        if not re.fullmatch(r"[-/][\w+=:./-]+|\{\w+\}", self.flag):
            raise ArchfixError(f"the flag {self.flag!r} must be one plain word.")
        if not (self.names or self.on_error):
            raise ArchfixError("give the names that need the flag.")


@dataclass(frozen=True)
class Header:
    old: str
    new: str = ""
    advice: str = ""
    common: bool = False
    host_only: bool = False
    when: When = When()

    def __post_init__(self) -> None:
        if not self.old:
            raise ArchfixError("old must name a header.")
        _check_headers(self.old, self.new)


@dataclass(frozen=True)
class NeededInclude:
    header: str
    names: tuple[str, ...]
    also_from: tuple[str, ...] = ()
    on_error: bool = False
    when: When = When()

    def __post_init__(self) -> None:
        _check_headers(self.header, *self.also_from)


@dataclass(frozen=True)
class PythonName:
    old: str
    since: Version | None = None
    of: str = ""
    new: str = ""
    value: str = ""
    supply: str = ""
    advice: str = ""
    unsafe: str = ""
    safe_before: str = ""
    module: bool = False
    raises: bool = False

    def __post_init__(self) -> None:
        try:
            re.compile(self.safe_before)
        except re.error as error:
            raise ArchfixError(f"safe-before is not a regular expression: {error}.") from error
        for name in (self.old, self.new or self.old):
            if not all(part.isidentifier() for part in name.split(".")):
                raise ArchfixError(f"'{name}' must be a dotted Python name.")
        if sum(map(bool, (self.new, self.value, self.supply, self.advice))) != 1:
            raise ArchfixError("give one of new, value, supply and advice.")
        try:
            if code := self.value or self.supply.replace("{name}", "name"):
                ast.parse(code, mode="eval" if self.value else "exec")
        except (SyntaxError, RecursionError, MemoryError) as error:
            raise ArchfixError(f"the code for {self.old} is not Python: {error}.") from error


@dataclass(frozen=True)
class Signature:
    pattern: str
    sample: str
    message: str = ""
    remedy: str = ""
    rank: Literal["cause", "generic", "hint", "family", "consequence", "symptom", "lead"] = "cause"
    warning: bool = False
    search: str = ""

    def check(self) -> None:
        try:
            matches = re.search(self.pattern, self.sample, re.IGNORECASE)
        except re.error as error:
            raise ArchfixError(f"the pattern is not a regular expression: {error}.") from error
        if not matches:
            raise ArchfixError("the pattern does not match its own sample.")
        try:
            # In a group, as it is when the build files are searched.
            re.compile(f"(?:{self.search})")
        except re.error as error:
            raise ArchfixError(f"search is not a regular expression: {error}.") from error


@dataclass(frozen=True)
class Example:
    build: str
    broken: Mapping[str, str]
    healthy: Mapping[str, str]
    shared: Mapping[str, str] = field(default_factory=dict)
    target: Mapping[str, str] = field(default_factory=dict)
    also_builds: str = ""
    log: str = ""
    """The errors of `broken`, for showing a rule that needs them without running a compiler."""


@dataclass(frozen=True)
class Rule:
    format: int
    id: str
    title: str
    reason: str
    fix: Fix = "safe"
    when: When = When()
    languages: tuple[Language, ...] = ("cpp",)
    triggers: tuple[str, ...] = ()
    evidence: Literal["none", "torch", "opencv"] = "none"
    unless_included: tuple[str, ...] = ()
    doubt_unseen: Literal["never", "without-cuda", "always"] = "never"
    needs_log: bool = False
    remedy: str = ""
    checked_with: str = ""
    rename: tuple[Rename, ...] = ()
    rewrite: tuple[Rewrite, ...] = ()
    flag: tuple[Flag, ...] = ()
    header: tuple[Header, ...] = ()
    include: tuple[NeededInclude, ...] = ()
    python: tuple[PythonName, ...] = ()
    signature: tuple[Signature, ...] = ()
    example: Example | None = None
    area: str = ""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9]*(?:-[a-z0-9]+)*", self.id):
            raise ArchfixError(f"the id '{self.id}' must be lower-case words joined by hyphens.")
        waits = [entry.on_error != "no" for entry in self.rewrite]
        waits += [entry.on_error for entry in self.flag] + [e.on_error for e in self.include]
        if any(waits) and not self.needs_log:
            raise ArchfixError("on-error works only in a rule with needs-log.")
        if self.python and "python" not in self.languages:
            object.__setattr__(self, "languages", (*self.languages, "python"))

    @property
    def reason_line(self) -> str:
        return " ".join(self.reason.split())

    @cached_property
    def included_names(self) -> frozenset[str]:
        """Those of the `[[include]]` entries, without their namespaces."""
        return frozenset(name.rpartition("::")[2] for e in self.include for name in e.names)

    @property
    def is_table(self) -> bool:
        return any((self.rename, self.rewrite, self.flag, self.header, self.include, self.python))

    @cached_property
    def trigger_words(self) -> frozenset[str]:
        """A file that holds none of these is never parsed for this rule."""
        words = {
            *self.triggers,
            *(entry.old for entry in self.rename),
            *(entry.old for entry in self.header),
            *(entry.old.partition(".")[0] for entry in self.python),
            *(name for entry in self.include if not entry.on_error for name in entry.names),
            *(name for entry in self.flag for name in entry.names),
            *(word for e in self.rewrite if e.on_error == "no" for word in e.trigger_words),
        }
        return frozenset(words)
