"""Moves the pins of a requirements file that this Python cannot meet, each as little as it can.

The nearest later release is the one that the project's code and its other pins are likeliest to
suit. A pin only ever moves forward, so this ends.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from packaging.version import Version

from archfix.installing.frozen_lines import is_where_conda_built_it, why_not_needed
from archfix.installing.graph import Graph, Node
from archfix.installing.handover import Handover
from archfix.installing.requirements import Wanted, last_of_each_series, requirements_in

# An old release of these takes long to fail, or needs a toolchain or a download of its own.
_NOT_BUILT = re.compile(
    r"torch(?:vision|audio)?|numpy|scipy|pandas|matplotlib|pillow|scikit-(?:learn|image)|numba|"
    r"llvmlite|grpcio|onnx|opencv-(?:contrib-)?python(?:-headless)?|pyarrow|tokenizers"
)
_CONFLICT = re.compile(r"([\w.-]+) \S+ depends on ([^;]+)")


@dataclass
class Move:
    pin: str
    """As it is listed."""
    release: str = ""
    reasons: list[str] = field(default_factory=list)


class Pins:
    def __init__(self, graph: Graph, pip: Handover, loose: Iterable[str]) -> None:
        """Only the `loose` may move."""
        self._graph, self._pip = graph, pip
        self._loose = list(dict.fromkeys(loose))
        self.moves: dict[str, Move] = {}

    @property
    def loose(self) -> list[str]:
        return [name for name in self._loose if name not in self._graph.passed_over]

    def resume(self, earlier: Mapping[str, Move]) -> None:
        """Makes an earlier run's moves again, where the pin is the same."""
        for name, move in earlier.items():
            if name in self.loose and move.pin == self._graph.listed(name).line:
                self.move_to(name, move.release, move.reasons)

    def settle(self) -> None:
        """Grows the graph, until the index shows no pin that has to move and can."""
        graph = self._graph
        # Before their sources are fetched, which are large.
        for pin in map(graph.listed, self.loose):
            if is_where_conda_built_it(pin):
                self.move_to(pin.name, "", ["Its file names a folder where conda once built it."])
            elif _NOT_BUILT.fullmatch(pin.name) and not self._can_be_had(pin):
                self._move(pin.name, f"{pin} has no wheel for this Python.")
        graph.grow()
        while self.loose and (self._move_the_missing() or any(map(self._meet, self._demands()))):
            graph.grow()

    def give_up(self, node: Node, cause: str) -> None:
        """After a build has failed, its pin moves, or that of a package which holds it back."""
        if not self._move(node.name, f"{node.name} {node.version} does not build: {cause}"):
            holding = (need for need in self._demands() if need.name == node.name and need.cap)
            any(self._move_holder(need, "which does not build") for need in holding)

    def yield_to(self, refusal: str) -> bool:
        """Moves a pin that pip names in a conflict, which it may find where the graph does not."""
        found = _CONFLICT.findall(refusal.replace(" and ", ",")) if self.loose else ()
        needs = (n for holder, line in found for n in requirements_in([line], needed_by=holder))
        return any(map(self._meet, needs))

    def later(self, name: str, need: Wanted | None = None) -> list[Version]:
        """Where a pin may go, nearest first."""
        pin = self._graph.listed(name)
        if name not in self.loose or self._graph.keeps(name) or not (cap := pin.cap):
            return []
        wheels = self._graph.releases.wheels(need or Wanted(name))
        later = last_of_each_series(r for r in wheels if r >= cap and not pin.admits(str(r)))
        # An old torch knows neither a new GPU nor a new toolkit.
        return later[-1:] if name == "torch" else later

    def move_to(self, name: str, release: str, reasons: Iterable[str]) -> None:
        move = self.moves.setdefault(name, Move(self._graph.listed(name).line))
        move.release, move.reasons = release, [*move.reasons, *reasons]
        self._graph.repin(name, release)
        self._pip.forget(name)
        if name == "torch":
            self._graph.pass_over_what_torch_brought()

    def _move(self, name: str, reason: str, need: Wanted | None = None) -> bool:
        if later := self.later(name, need):
            self.move_to(name, str(later[0]), [reason])
        return bool(later)

    def _move_the_missing(self) -> bool:
        graph = self._graph
        unfound = (pin for pin in map(graph.listed, self.loose) if not graph[pin].version)
        has_changed = False
        for pin in [pin for pin in unfound if not graph.releases.has(pin)]:
            if pin.name in graph.passed_over:
                continue
            if why := why_not_needed(pin.name):
                graph.pass_over(pin.name, why)
            reason = f"{pin} has no release for this Python."
            has_changed |= bool(why) or self._move(pin.name, reason)
        return has_changed

    def _demands(self) -> Iterator[Wanted]:
        """What is needed by those for which pip can choose no other release."""
        graph = self._graph
        yield from graph.needs_of_torch
        for root in graph.roots:
            if root.is_exact or graph[root].kind == "source":
                yield from graph.needs(root)

    def _meet(self, need: Wanted) -> bool:
        """Moves the pin that is too old for a need, or else that of the package which has it."""
        graph = self._graph
        if graph.keeps(need.name):
            # A source's pin of torch is passed over, as its patch is made for the one that is kept.
            is_wheel = need.needed_by in self.loose and graph[Wanted(need.needed_by)].kind == "pip"
            is_barred = is_wheel and graph.defies_torch(need)
            return is_barred and self._move_holder(need, "but torch is kept")
        if need.url or self._can_be_had(self._narrowed(need)):
            return False
        reason = f"{need.needed_by} needs {need}."
        return self._move(need.name, reason, need) or self._move_holder(need, "which cannot be had")

    def _move_holder(self, need: Wanted, why: str) -> bool:
        """To its nearest release that asks for something which can be had."""
        holder = self._graph.listed(need.needed_by)
        later = self.later(holder.name)
        if self._graph.keeps(need.name):
            # The one that is installed came with this torch.
            there = (r for r in later if self._graph.is_installed(holder.at(r)))
            later = [*there, *later]
        for release in later:
            needs = self._graph.needs_of(holder.at(release))
            if all(self._suits(other) for other in needs if other.name == need.name):
                self.move_to(holder.name, str(release), [f"{holder} needs {need}, {why}."])
                return True
        return False

    def _narrowed(self, need: Wanted) -> Wanted:
        return replace(need, specifier=need.specifier & self._graph.stated_bounds()[need.name])

    def _can_be_had(self, wanted: Wanted) -> bool:
        graph = self._graph
        if not wanted.specifier or graph.listed(wanted.name).url or graph.is_installed(wanted):
            return True
        if _NOT_BUILT.fullmatch(wanted.name):
            return bool(graph.releases.wheels(wanted))
        return graph.releases.has(wanted)

    def _suits(self, need: Wanted) -> bool:
        """Whether it can be met without a build."""
        graph = self._graph
        if graph.keeps(need.name):
            return graph.is_installed(need)
        return bool(graph.releases.wheels(self._narrowed(need)) or self.later(need.name, need))
