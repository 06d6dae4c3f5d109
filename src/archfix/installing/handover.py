"""Hands wheels to pip, which resolves and installs them, and builds nothing."""

from collections.abc import Callable, Container, Iterable, Mapping
from pathlib import Path

from packaging.version import Version

from archfix.engine.running import watching
from archfix.installing.build_tools import new_layer
from archfix.installing.builder import Builder
from archfix.installing.environment import Distribution, PipError
from archfix.installing.graph import Graph
from archfix.installing.requirements import Wanted, requirements_in

_MOST_NAMED = 6


class Handover:
    def __init__(self, graph: Graph, builder: Builder) -> None:
        self._graph, self._builder, self._environment = graph, builder, builder.environment
        self._met: dict[str, Wanted] = {}
        self._built: dict[str, str] = {}
        self._held: dict[str, Version] = {}
        self.refused: dict[str, str] = {}
        """pip's reason, by the requirement's line."""
        self.once_refused: set[str] = set()
        """Those that pip is asked for again at the end, and not after each build."""

    def install(self, requirements: Iterable[Wanted], yield_to: Callable[[str], bool]) -> bool:
        """All together if pip can, and otherwise each that it can.

        False if `yield_to` has changed the requirements for a reason that pip gave.
        """
        by_line = {w.line: w for w in requirements if not self._is_listed_with_hashes(w)}
        new = [w for line, w in by_line.items() if line not in {*self._met, *self.refused}]
        if all(self._is_there(wanted) for wanted in new):
            self._met.update((wanted.line, wanted) for wanted in new)
            return True
        more = f" and {len(new) - _MOST_NAMED} more" if len(new) > _MOST_NAMED else ""
        self._builder.watcher.step(f"pip installs {', '.join(map(str, new[:_MOST_NAMED]))}{more}")
        # One that no index has would only spoil the others' try.
        unfound = list(filter(self._is_unfound, new))
        groups = [[wanted] for wanted in unfound]
        groups += filter(None, [[wanted for wanted in new if wanted not in unfound]])
        while groups:
            if reason := self._refusal_of(group := groups.pop()):
                if yield_to(reason):
                    return False
                # By halves, as each try takes seconds and a file may list hundreds.
                middle = len(group) // 2
                groups += [group[middle:], group[:middle]] if middle else []
        return True

    def forget(self, name: str) -> None:
        """Its requirement has changed."""
        self._met = {k: w for k, w in self._met.items() if name not in (w.name, w.needed_by)}
        self._built.pop(name, None)
        self._held.pop(name, None)
        self.once_refused.clear()
        self.refused.clear()

    def install_built(self, wheel: Path, built: Distribution, by_name: bool) -> None:
        pin = f"{built.name}=={built.version}"
        # By name, `pip freeze` shows the version and not a path in the cache.
        source = ["--no-index", "--find-links", str(wheel.parent), pin] if by_name else [str(wheel)]
        flags = ("--no-deps", "--force-reinstall", "--only-binary=:all:")
        self._environment.pip(
            "install",
            *flags,
            *source,
            variables={"PIP_REQUIRE_HASHES": "0", "PIP_FIND_LINKS": str(wheel.parent)},
        )
        self._built[built.name] = pin
        self._environment.installed[built.name] = built
        # What pip lacked may be there now.
        self.once_refused.update(self.refused)
        self.refused.clear()

    def add_undeclared(self, requirement: str, movable: Container[str]) -> bool:
        """False if it is there or asked for, cannot be had, or would change another package.

        One of the `movable` goes back to a release that fits.
        """
        (wanted,) = requirements_in([requirement])
        graph, environment = self._graph, self._environment
        known = {*environment.installed, *(w.name for w in graph.below(graph.roots))}
        is_settled = wanted.name in known and wanted.name not in movable
        if is_settled or environment.has(wanted):
            return False
        if self._builder.choices.no_deps or graph.checks_hashes:
            return False
        self._builder.watcher.step(f"pip installs {wanted}")
        others = environment.pins({*environment.installed} - {wanted.name})
        return not self._refusal_of([wanted], others) and environment.has(wanted)

    def layer_with(
        self,
        releases: Mapping[str, Version],
        others: Iterable[str],
        pins: Iterable[str],
        loose: Container[str],
        wheels: Iterable[Path],
    ) -> str:
        """A Python that sees these in place of the environment's, or "" if pip refuses them."""
        python, _ = new_layer(self._environment, self._builder.work / "trial")
        try:
            lines = [*self._holding(releases), *others]
            flags = ["--no-compile", *(f"--find-links={wheel.parent}" for wheel in wheels)]
            self._resolve(lines, pins, *flags, python=python, loose=loose)
        except PipError:
            return ""
        return python

    def hold(self, releases: Mapping[str, Version], pins: Iterable[str]) -> bool:
        """Installs these, and keeps to them from then on."""
        try:
            self._resolve(self._holding(releases), pins)
        except PipError:
            return False
        self._held.update(releases)
        return True

    def _holding(self, releases: Mapping[str, Version]) -> list[str]:
        return [f"{name}=={release}" for name, release in {**self._held, **releases}.items()]

    def _is_listed_with_hashes(self, wanted: Wanted) -> bool:
        roots = self._graph.roots
        return not wanted.hashes and any(r.hashes and r.name == wanted.name for r in roots)

    def _is_unfound(self, wanted: Wanted) -> bool:
        graph = self._graph
        is_found = wanted.url or graph[wanted].wanted.url or graph[wanted].version
        return not (is_found or graph.releases.has(wanted))

    def _is_there(self, wanted: Wanted) -> bool:
        graph = self._graph
        return all(
            graph[w].kind == "present" and self._environment.has(w) for w in graph.below([wanted])
        )

    def _refusal_of(self, group: list[Wanted], pins: Iterable[str] = ()) -> str:
        """Empty if pip has installed them."""
        try:
            self._resolve([wanted.line for wanted in group], pins)
        except PipError as error:
            if len(group) == 1:
                self.refused[group[0].line] = str(error)
            return str(error)
        self._met.update((wanted.line, wanted) for wanted in group)
        return ""

    def _resolve(
        self,
        lines: list[str],
        pins: Iterable[str],
        *flags: str,
        python: str | None = None,
        loose: Container[str] = (),
    ) -> None:
        """What is met already is named again, so that pip keeps it met. A `loose` pin may rise."""
        graph, work = self._graph, self._builder.work
        limits = [limit.line for limit in graph.constraints if not graph.keeps(limit.name)]
        if graph.keeps("torch"):
            limits.append(f"torch=={self._environment.installed['torch'].version}")
        met = (
            wanted.without_cap().line if wanted.name in loose else line
            for line, wanted in self._met.items()
        )
        built = (pin for name, pin in self._built.items() if name not in loose)
        files = {"-r": [*met, *lines], "-c": [*limits, *built, *pins]}
        arguments = [*self._builder.settings.flags(), *flags]
        for flag, listed in files.items():
            (work / f"pip{flag}.txt").write_text("\n".join(listed), encoding="utf-8-sig")
            arguments += [flag, str(work / f"pip{flag}.txt")]
        if self._builder.choices.no_deps:
            arguments.append("--no-deps")
        if graph.checks_hashes:
            arguments.append("--require-hashes")
        # Old pins can keep pip's resolver busy for many minutes.
        with watching(self._builder.watcher.waiting):
            if python:
                self._environment.pip("install", *arguments, python=python)
            else:
                self._environment.install(arguments, work / "report.json")
