"""One run of `install`: wheels first, then each source, then all that needs them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from archfix.catalogue import load_catalogue
from archfix.engine.session import chosen_rules, target_for
from archfix.errors import ArchfixError
from archfix.installing.builder import Builder
from archfix.installing.choices import Outcome
from archfix.installing.environment import Distribution
from archfix.installing.frozen_lines import is_where_conda_built_it
from archfix.installing.graph import Graph
from archfix.installing.handover import Handover
from archfix.installing.import_check import ImportCheck
from archfix.installing.nodes import Node
from archfix.installing.pin_record import PinRecord
from archfix.installing.pins import Pins
from archfix.installing.requirements import Request, Wanted, requirements_in
from archfix.installing.state import State
from archfix.installing.summary import Summary
from archfix.toolchain.releases import harm_of_pin
from archfix.toolchain.target import Target

_NO_WHEEL = re.compile(r"No matching distribution found for (\S+)")


class Installer:
    def __init__(self, request: Request, builder: Builder) -> None:
        self._builder, self._environment = builder, builder.environment
        self._choices, self._watcher = builder.choices, builder.watcher
        self._graph = Graph(
            request, self._environment, self._choices, builder.work / "sources", self._is_relaxed
        )
        self._pip = Handover(self._graph, builder)
        self._pinned = self._pins_of_files(request)
        loose = self._pinned if builder.options.unsafe_fixes else []
        if loose:
            self._graph.keep_what_torch_needs()
        self._pins = Pins(self._graph, self._pip, loose)
        stated = (*request.wanted, *request.constraints)
        self._record = PinRecord(self._choices.cache_dir, self._environment, stated)
        self._made: dict[Node, Outcome] = {}

    def run(self) -> list[Outcome]:
        pins, before = self._pins, dict(self._environment.installed)
        state = State(self._graph, self._pip, self._builder, pins, before, self._made)
        if not self._choices.rebuild:
            pins.resume(self._record.in_force())
        self._install_all()
        if not self._choices.dry_run:
            ImportCheck(state, self._make, self._install_all).run()
            if pins.moves:
                self._record.store(pins.moves)
        return Summary(state, could_move={*self._pinned} - {*pins.loose}).outcomes()

    def _pins_of_files(self, request: Request) -> list[str]:
        """Those that `--unsafe-fixes` may move."""
        graph, options = self._graph, self._builder.options
        rules = chosen_rules(options, load_catalogue(map(Path, options.patches)))
        if graph.checks_hashes or "stale-pins" not in rules:
            return []
        pins = (graph.listed(root.name) for root in graph.roots if root.name not in request.named)
        stale = (pin for pin in pins if (pin.cap and not pin.url) or is_where_conda_built_it(pin))
        return [pin.name for pin in stale if not graph.keeps(pin.name)]

    def _install_all(self) -> None:
        graph = self._graph
        self._make_all()
        while not self._choices.dry_run:
            asked = graph.asked
            lines = (line for root in asked for line in self._for_pip(root))
            self._pip.install(lines, self._pins.yield_to)
            # pip may choose other releases than the graph did, and those may need other sources.
            reasons = " ".join(self._pip.refused.values())
            missed = (
                replace(w, needed_by="another package")
                for w in requirements_in(_NO_WHEEL.findall(reasons))
            )
            graph.roots += [wanted for wanted in missed if wanted not in graph.roots]
            if not self._make_all() and graph.asked == asked:
                break

    @cached_property
    def _target(self) -> Target:
        return target_for(self._builder.options)

    def _is_relaxed(self, need: Wanted) -> bool:
        if not self._builder.options.unsafe_fixes or self._graph.keeps(need.name):
            return False
        return bool(harm_of_pin(need.name, str(need.specifier), self._target))

    def _live_roots(self) -> list[Wanted]:
        """Nothing is built for a source that pins another torch, unless a patch may mend that."""
        graph, choices = self._graph, self._choices
        if self._builder.options.unsafe_fixes or choices.use_patches or choices.dry_run:
            return graph.roots
        return [
            r for r in graph.roots if not any(map(graph.defies_torch, graph.through_sources(r)))
        ]

    def _make_all(self) -> bool:
        """False if there was nothing to make."""
        graph, pins, has_made = self._graph, self._pins, False
        while True:
            pins.settle()
            for replaced in [node for node in self._made if not graph.holds(node)]:
                self._builder.withdraw(self._made.pop(replaced))
                self._pip.forget(replaced.name)
            waiting = (node for node in graph.sources(self._live_roots()) if not node.is_settled)
            if not (node := next(waiting, None)):
                return has_made
            if self._choices.dry_run or self._pip.install(self._groundwork(), pins.yield_to):
                outcome = self._made[node] = self._make(node)
                has_made = True
                # Without a log, as where a reviewed patch does not fit, no build has run.
                if outcome.status == "failed" and outcome.log:
                    pins.give_up(node, outcome.cause)

    def _groundwork(self) -> Iterator[Wanted]:
        """A build may import any wheel that is listed beside it or that it needs, such as torch."""
        graph, roots = self._graph, self._live_roots()
        needs = (
            need for w in graph.below(roots) if graph[w].kind == "source" for need in graph.needs(w)
        )
        for wanted in (*roots, *needs):
            is_wheels = graph[wanted].kind == "pip" and not graph.sources([wanted])
            if is_wheels and wanted.line not in self._pip.once_refused:
                yield wanted

    def _make(self, node: Node) -> Outcome:
        outcome = Outcome(node.name, node.version, "failed", node.wanted.needed_by, node.error)
        built = None
        try:
            if node.tree:
                outcome = self._builder.make(node, node.tree)
                built = self._installed(node, outcome)
        except ArchfixError as error:
            outcome.status, outcome.cause = "failed", " ".join(error.args)
        self._graph.settle(node, built)
        outcome.name, outcome.version = node.name, node.version
        return outcome

    def _installed(self, node: Node, outcome: Outcome) -> Distribution | None:
        if outcome.wheel:
            built = Distribution.of_wheel(outcome.wheel)
            if self._graph.keeps(built.name):
                raise ArchfixError(
                    "it would replace this Python's torch, which takes --replace-torch"
                )
            if not self._choices.dry_run:
                self._pip.install_built(outcome.wheel, built, by_name=not node.wanted.url)
            return built
        if outcome.status == "built" and node.tree:
            self._environment.refresh()
            url = node.tree.package.as_uri()
            return next((d for d in self._environment.installed.values() if d.url == url), None)
        return None

    def _for_pip(self, root: Wanted) -> list[Wanted]:
        """What pip has to install for a requirement. It gets a source's needs, not the source."""
        graph = self._graph
        made = map(self._made.get, graph.sources([root]))
        if not all(outcome and outcome.status != "failed" for outcome in made):
            return []
        return [
            w
            for w in graph.through_sources(root)
            if graph[w].kind != "source" and not graph.keeps(w.name)
        ]
