"""Reads what pip takes: requirements on the command line, and in files."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from charset_normalizer import from_bytes
from packaging.markers import Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version
from pip_requirements_parser import InstallRequirement, RequirementsFile
from unearth import Link

from archfix.errors import ArchfixError
from archfix.installing.index import IndexSettings

_ENCODINGS = ["utf_8", "utf_16", "gb18030"]


@dataclass(frozen=True)
class Wanted:
    """One requirement."""

    name: str = ""
    """Canonical; empty for a path or an address that does not give it."""
    specifier: SpecifierSet = field(default_factory=SpecifierSet)
    extras: frozenset[str] = frozenset()
    url: str = ""
    marker: Marker | None = None
    hashes: tuple[str, ...] = ()
    editable: bool = False
    needed_by: str = ""

    @classmethod
    def parse(cls, text: str, needed_by: str = "") -> "Wanted":
        """Reads a requirement as packages state them."""
        parsed = Requirement(text)
        name, extras = canonicalize_name(parsed.name), frozenset(parsed.extras)
        url = parsed.url or ""
        return cls(name, parsed.specifier, extras, url, parsed.marker, needed_by=needed_by)

    def applies(self, markers: Mapping[str, str], extras: Iterable[str] = ()) -> bool:
        marker = self.marker
        return not marker or any(marker.evaluate({**markers, "extra": e}) for e in ("", *extras))

    def admits(self, version: str) -> bool:
        try:
            return self.specifier.contains(version, prereleases=True)
        except InvalidVersion:
            return not self.specifier

    def at(self, release: object) -> "Wanted":
        return replace(self, specifier=SpecifierSet(f"=={release}" if release else ""), url="")

    def without_cap(self) -> "Wanted":
        return replace(self, specifier=SpecifierSet(f">={self.floor}" if self.floor else ""))

    @property
    def cap(self) -> Version | None:
        """The release at which its upper bound stands."""
        return min(self._releases("==", "===", "~=", "<", "<="), default=None)

    @property
    def floor(self) -> Version | None:
        return max(self._releases("==", "===", "~=", ">", ">="), default=None)

    @property
    def exact(self) -> str:
        """The one version that it admits, if there is but one."""
        named = (bound.version for bound in self.specifier if bound.operator.startswith("=="))
        return next((version for version in named if "*" not in version), "")

    def _releases(self, *operators: str) -> Iterator[Version]:
        for bound in (bound for bound in self.specifier if bound.operator in operators):
            with suppress(InvalidVersion):
                yield Version(re.split(r"\.\*|\+", bound.version)[0])

    @property
    def line(self) -> str:
        """As pip reads it from a file."""
        extras = f"[{','.join(sorted(self.extras))}]" if self.extras else ""
        if not self.url:
            text = f"{self.name}{extras}{self.specifier}"
        else:
            text = f"{self.name}{extras} @ {self.url}" if self.name else self.url
        return " --hash=".join((text, *self.hashes))

    def __str__(self) -> str:
        """Without a password that its address may hold."""
        if not self.url:
            return f"{self.name}{self.specifier}"
        link = Link(self.url)
        return self.name or (str(link.file_path) if link.is_file else link.redacted)


def requirements_in(lines: Iterable[str], needed_by: str = "") -> Iterator[Wanted]:
    """Old packages state some that today's rules forbid. Those are left to pip."""
    for line in lines:
        with suppress(InvalidRequirement):
            yield Wanted.parse(line, needed_by)


def last_of_each_series(releases: Iterable[Version]) -> list[Version]:
    """Such as 1.2.5 and 1.3.1. Both lists start with the oldest."""
    return list({release.release[:2]: release for release in releases}.values())


@dataclass
class Request:
    settings: IndexSettings
    wanted: list[Wanted] = field(default_factory=list)
    constraints: list[Wanted] = field(default_factory=list)
    named: set[str] = field(default_factory=set)
    """Those on the command line, which are asked for as they stand."""

    def configure(self, settings: Mapping[str, str]) -> None:
        """Takes pip's own settings. A file of constraints that cannot be read is left to pip."""
        self.settings.configured = settings
        for name in settings.get("constraint", "").split():
            with suppress(ArchfixError):
                path = Link(name).file_path if name.startswith("file:///") else Path(name)
                self.add_file(path.expanduser(), constraints=True)

    def add_words(self, specs: Iterable[str], editable: bool = False) -> None:
        for spec in specs:
            if not spec.strip() or spec.lstrip().startswith("-") or "\n" in spec:
                raise ArchfixError(f"'{spec}' is not a requirement.")
            place, _, extras = spec.rpartition("[") if spec.endswith("]") else (spec, "", "")
            if re.search(r"[/\\.]", place) and os.path.exists(place):
                # A path may hold blanks and `#`, which a line of a file may not.
                names = frozenset(re.findall(r"[\w.-]+", extras))
                path, name = Path(place).resolve(), ""
                if place.endswith(".whl"):
                    name = canonicalize_name(path.name.partition("-")[0])
                wanted = Wanted(name, extras=names, url=path.as_uri(), editable=editable)
                self._add(wanted, self.wanted)
            else:
                for entry in _parsed(f"-e {spec}" if editable else spec, "").requirements:
                    self._add(_wanted(entry), self.wanted)
            self.named.update(wanted.name for wanted in self.wanted[-1:])

    def add_file(self, path: Path, constraints: bool = False, above: tuple[Path, ...] = ()) -> None:
        if path.resolve() in above:
            raise ArchfixError(f"{path} includes itself.")
        try:
            best = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, threshold=1.0).best()
        except OSError as error:
            raise ArchfixError(f"cannot read {path}: {error.strerror}.") from error
        if best is None:
            raise ArchfixError(f"{path} is not text in UTF-8, UTF-16 or GBK.")
        text = re.sub(r"\$\{([A-Z0-9_]+)\}", lambda m: os.environ.get(m[1]) or m[0], str(best))
        parsed = _parsed(text.lstrip("\ufeff"), str(path))
        for entry in parsed.requirements:
            self._add(_wanted(entry), self.constraints if constraints else self.wanted)
        for options in (line.options for line in parsed.options):
            for key in ("requirements", "constraints"):
                for name in options.get(key, ()):
                    if "://" in name:
                        raise ArchfixError(f"{path} includes {name}: download that file first.")
                    nested = constraints or key == "constraints"
                    self.add_file(path.parent / name, nested, (*above, path.resolve()))
            self.settings.add(options, path.parent)

    @staticmethod
    def _add(wanted: Wanted, to: list[Wanted]) -> None:
        link = Link(wanted.url)
        if link.is_file and os.name != "nt" and link.parsed.netloc not in ("", "localhost"):
            raise ArchfixError(f"{link.redacted} names a host: a path follows `file:///`.")
        if wanted.editable and not (link.is_vcs or (link.is_file and link.file_path.is_dir())):
            raise ArchfixError(f"{wanted} cannot be editable: that takes a folder or a git URL.")
        to.append(wanted)


def _parsed(text: str, where: str) -> RequirementsFile:
    with tempfile.TemporaryDirectory() as folder:
        # The parser reads only files, and those in the locale's encoding unless they have a BOM.
        copy = Path(folder, "requirements.txt")
        copy.write_text(text, encoding="utf-8-sig")
        parsed = RequirementsFile.from_file(str(copy))
    for invalid in parsed.invalid_lines:
        place = f"{where}:{invalid.line_number}: " if where else ""
        reason = invalid.error_message.splitlines()[0].rpartition(": ")[2]
        raise ArchfixError(f"{place}'{invalid.line}' is not a requirement: {reason}")
    return parsed


def _wanted(entry: InstallRequirement) -> Wanted:
    named = Wanted.parse(str(entry.req)) if entry.req else Wanted()
    url = entry.link.url if entry.link else ""
    if url and not re.match(r"[a-z][a-z+]+:", url):
        place, mark, fragment = url.partition("#")
        url = Path(place).expanduser().resolve().as_uri() + mark + fragment
    return replace(
        named,
        specifier=SpecifierSet() if url else named.specifier,
        extras=named.extras.union(entry.extras),
        url=url,
        marker=Marker(str(entry.marker)) if entry.marker else None,
        hashes=tuple(entry.hash_options),
        editable=entry.is_editable,
    )
