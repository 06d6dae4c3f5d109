"""Finds earlier releases of its dependencies with which a package imports.

An old package seldom states an upper bound, so pip gives it releases that it has never met.
Each try is made in a layer, so the environment changes only once one has worked.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import cache
from itertools import islice

from packaging.version import Version

from archfix.installing.builder import Builder
from archfix.installing.declared import undeclared_in
from archfix.installing.graph import Graph
from archfix.installing.handover import Handover
from archfix.installing.imports import Blame, Import
from archfix.installing.requirements import requirements_in

Releases = dict[str, Version]
_MOST_STEPS = 4
_MOST_SUSPECTS = 2
_FILE = re.compile(r" \((?:/|\w:\\).*\)$")


@dataclass
class Search:
    graph: Graph
    pip: Handover
    builder: Builder
    failing: Import
    movable: dict[str, str]
    """The version of each distribution that may go back."""
    fixed: Collection[str]
    """Pins of those that may not change."""
    _undeclared: list[str] = field(default_factory=list)

    def releases(self, blame: Blame, to_keep: Callable[[Releases], Iterable[Import]]) -> Releases:
        """Empty unless the failing import works with them, and each of those to keep."""
        python = self.builder.environment.python
        chosen = self._further_back({}, blame, self.failing.error(python))
        for step in range(1, _MOST_STEPS + 1):
            if not (chosen and (python := self._layer_with(chosen))):
                break
            if not (error := self.failing.error(python)):
                return {} if any(other.error(python) for other in to_keep(chosen)) else chosen
            if library := next(undeclared_in(error), ""):
                self._undeclared.append(library)
            elif step < _MOST_STEPS:
                chosen = self._further_back(chosen, self.failing.blame(python), error)
        return {}

    def _further_back(self, chosen: Releases, blame: Blame, error: str) -> Releases:
        """Empty if no suspect has a release that is without this error."""
        listed = ((name, self._older(name)) for name in blame.suspects if name in self.movable)
        for name, older in islice((entry for entry in listed if entry[1]), _MOST_SUSPECTS):
            if name in chosen:
                older = [r for r in older if r.release[:2] < chosen[name].release[:2]]
            if found := self._step(name, older, chosen, error):
                return found
        return {}

    def _older(self, name: str) -> list[Version]:
        """The last release of each earlier series that has a wheel, newest first."""
        environment = self.builder.environment
        stated = requirements_in(
            line for d in environment.installed.values() for line in d.requires
        )
        bounds = [
            need for need in stated if need.name == name and need.applies(environment.markers)
        ]
        releases = self.graph.wheels_in_bounds(name)
        last = {r.release[:2]: r for r in releases if all(need.admits(str(r)) for need in bounds)}
        series = Version(self.movable[name]).release[:2]
        return [release for key, release in reversed(last.items()) if key < series]

    def _step(self, name: str, releases: list[Version], chosen: Releases, error: str) -> Releases:
        """Adds the newest of these releases that is without this error."""

        @cache
        def error_at(place: int) -> str | None:
            """`None` if pip refuses that release, as it then will the earlier ones."""
            module, release = self.failing.module, releases[place]
            self.builder.watcher.step(f"{module} does not import: trying {name} {release}")
            python = self._layer_with({**chosen, name: release})
            return _FILE.sub("", self.failing.error(python)) if python else None

        def is_past(place: int) -> bool:
            return error_at(place) != _FILE.sub("", error)

        # Not from the oldest, which may be from before the missing name was added.
        start = 0
        for end in (min(2**n, len(releases)) - 1 for n in range(len(releases).bit_length() + 1)):
            if releases and is_past(end):
                found = bisect_left(range(end), True, start, key=is_past)
                return {} if error_at(found) is None else {**chosen, name: releases[found]}
            start = end + 1
        return {}

    def _layer_with(self, releases: Releases) -> str:
        return self.pip.layer_with(releases, self._undeclared, self.fixed)
