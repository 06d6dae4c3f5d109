"""Looks one requirement up: is it installed, has it a wheel, or is it fetched as a source?"""

import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal

import httpx2
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from unearth import Link
from unearth.errors import HashMismatchError, UnpackError

from archfix.errors import ArchfixError
from archfix.installing.choices import Choices
from archfix.installing.declared import Declared, declared_by
from archfix.installing.environment import Distribution, Environment
from archfix.installing.index import IndexSettings, past_malformed_releases
from archfix.installing.requirements import Wanted
from archfix.installing.sources import Tree, fetch, hashes_of

# Gigabytes of wheels, all of whose dependencies are wheels too.
_NOT_LOOKED_INTO = re.compile(r"torch|triton|nvidia-.*")


@dataclass(eq=False)
class Node:
    wanted: Wanted
    kind: Literal["present", "pip", "source"]
    """pip gets a wheel, and also a name that no index has, as it will say that best."""
    name: str
    version: str = ""
    requires: Sequence[str] = ()
    tree: Tree | None = None
    declared: Declared = field(default_factory=Declared)
    link: Link | None = None
    error: str = ""
    is_settled: bool = False
    """Whether its build has been tried."""
    may_be_replaced: bool = False
    """Whether it was built for a package that has since moved to another release."""
    first_label: str = ""

    @property
    def label(self) -> str:
        """Names its patch, so it rests on nothing that only a build tells."""
        return self.first_label or re.sub(
            r"[^\w.+-]+", "_", f"{self.name}-{self.version}".strip("-.")
        )


class LookUp:
    def __init__(
        self,
        settings: IndexSettings,
        environment: Environment,
        choices: Choices,
        checks_hashes: bool,
    ) -> None:
        self._settings, self._environment, self._choices = settings, environment, choices
        self._checks_hashes = checks_hashes
        self.finder = settings.finder(environment.version, environment.tags)

    def node_for(self, wanted: Wanted, place: Path) -> Node:
        name, choices = wanted.name, self._choices
        installed = self._environment.installed.get(name)
        present = installed and Node(wanted, "present", name, installed.version, installed.requires)
        if wanted.url:
            return self._node_at(wanted, Link(wanted.url), "", place)
        if not (present and wanted.admits(present.version)):
            return self.from_index(wanted, wanted.specifier, place) or Node(wanted, "pip", name)
        if choices.exports or (choices.rebuild and not wanted.needed_by):
            same = SpecifierSet(f"==={present.version}")
            return self.from_index(wanted, same, place, sources_only=True) or present
        return present

    def from_index(
        self, wanted: Wanted, bound: SpecifierSet, place: Path, sources_only: bool = False
    ) -> Node | None:
        prereleases = self._settings.is_on("pre") or None
        requirement = Requirement(f"{wanted.name}{bound}")
        find = partial(self.finder.find_best_match, requirement)
        try:
            with past_malformed_releases():
                best = find(allow_prereleases=prereleases, hashes=hashes_of(wanted)).best
                best = best or find().best
        except httpx2.HTTPError as error:
            return Node(wanted, "source", wanted.name, error=f"an index does not answer: {error}")
        if not best or (sources_only and best.link.is_wheel):
            return None
        return self._node_at(wanted, best.link, best.version or "", place)

    def _node_at(self, wanted: Wanted, link: Link, version: str, place: Path) -> Node:
        if link.is_wheel:
            read = self._read_wheel(wanted, link, place)
            return Node(wanted, "pip", wanted.name, version or read.version, read.requires)
        stem = re.sub(r"(?:\.tar\.\w+|\.tgz|\.zip|\.git)$", "", link.subdirectory or link.filename)
        node = Node(wanted, "source", wanted.name or stem, version, link=link)
        if wanted.editable and link.is_vcs and not self._choices.dry_run:
            place = self._environment.scripts.parent / "src" / node.label
        try:
            if self._checks_hashes and not (wanted.hashes or (wanted.url and link.hash)):
                raise ArchfixError("it has no --hash, and other requirements do")
            node.tree = fetch(wanted, link, self.finder, place, self._choices.outputs)
        except ArchfixError as error:
            node.error = str(error)
            return node
        declared = node.declared = declared_by(node.tree.package)
        node.name = wanted.name or canonicalize_name(declared.name) or stem
        node.version, node.requires = version or declared.version, declared.requires
        return node

    def _read_wheel(self, wanted: Wanted, link: Link, place: Path) -> Distribution:
        # pip fetches the wheel again, and reports whatever is wrong with it.
        with suppress(
            httpx2.HTTPError, UnpackError, HashMismatchError, OSError, zipfile.BadZipFile
        ):
            if beside := link.dist_info_link:
                answer = self.finder.session.get(beside.normalized)
                answer.raise_for_status()
                return Distribution.described(answer.content)
            if not _NOT_LOOKED_INTO.fullmatch(wanted.name):
                return Distribution.of_wheel(self.finder.download(link, place))
        return Distribution(wanted.name, "")
