"""What became of each requirement, and why."""

from collections.abc import Container, Iterator

from archfix.engine.products import Problem, import_error
from archfix.installing.choices import Outcome
from archfix.installing.nodes import Node
from archfix.installing.requirements import Wanted
from archfix.installing.state import State


class Summary:
    def __init__(self, state: State, could_move: Container[str]) -> None:
        """`could_move` are the pins that stay only for want of `--unsafe-fixes`."""
        self.graph, self.pip, self.builder = state.graph, state.pip, state.builder
        self.made, self.wheels, self.before = state.made, state.wheels, state.before
        self.moves, self.could_move = state.pins.moves, could_move

    def outcomes(self) -> list[Outcome]:
        """Those of the sources that others need come first."""
        asked = [(self.graph[root], self._outcome_of(root)) for root in self.graph.asked]
        nodes = {node for node, _ in asked}
        rest = [(node, made) for node, made in self.made.items() if node not in nodes]
        told = {id(outcome): (node, outcome) for node, outcome in (*rest, *asked)}.values()
        for node, outcome in told:
            if move := self.moves.get(node.name):
                outcome.moved_from, outcome.notes = move.pin, [*move.reasons, *outcome.notes]
            if not (outcome.is_usable and outcome.imports):
                outcome.notes += self._later_wheels(node)
        return [*(outcome for _, outcome in told), *map(self._passed_over, self.graph.passed_over)]

    def _passed_over(self, name: str) -> Outcome:
        environment = self.builder.environment
        now = environment.installed.get(name)
        if not now or now == self.before.get(name):
            return Outcome(name, "", "passed-over", notes=[self.graph.passed_over[name]])
        note = "Its pin is passed over, but another package needs it."
        outcome = Outcome(name, now.version, "installed", notes=[note])
        if "torch" in self.before and (error := import_error(environment.python, "torch", False)):
            message = f"torch does not import beside it, so install torch again: {error}"
            outcome.problems.append(Problem("does-not-load", "torch", message))
        return outcome

    def _later_wheels(self, node: Node) -> Iterator[str]:
        """For a source, or a pin that no release fits."""
        pin, releases = self.graph.listed(node.name), self.graph.releases
        if node in self.made and not node.wanted.url:
            later = releases.wheels_after(node.name, node.version)
        elif pin.cap and not (node.version or releases.has(pin)):
            later = releases.wheels_after(node.name, str(pin.cap))
        else:
            return
        if later:
            span = " to ".join(map(str, dict.fromkeys((later[0], later[-1]))))
            how = " --unsafe-fixes moves it." if node.name in self.could_move else ""
            yield f"If its pin can move, this Python has wheels of {node.name} {span}.{how}"

    def _outcome_of(self, root: Wanted) -> Outcome:
        node, is_dry = self.graph[root], self.builder.choices.dry_run
        now = self.builder.environment.installed.get(node.name)
        known = self.made.get(node) or self.wheels.get(node)
        outcome = known or Outcome(node.name, node.version, "to-install")
        if node not in self.made and now and (node.kind == "present" or not is_dry):
            outcome.version = now.version
            outcome.status = "present" if self.before.get(node.name) == now else "installed"
        if outcome.status != "failed" and (cause := next(self._obstacles(root, outcome), "")):
            outcome.status, outcome.cause = "failed", cause
        return outcome

    def _obstacles(self, root: Wanted, outcome: Outcome) -> Iterator[str]:
        graph, is_dry = self.graph, self.builder.choices.dry_run
        for node in graph.sources([root]):
            if node in self.made and self.made[node].status == "failed":
                yield f"it needs {node.name}, which failed"
        for wanted in graph.through_sources(root):
            node, subject = graph[wanted], f"it needs {wanted}, but " if wanted is not root else ""
            is_unmet = bool(node.version) and not wanted.admits(node.version)
            if graph.defies_torch(wanted):
                kept = f"torch {self.builder.environment.installed['torch'].version} is kept"
                if self.builder.options.unsafe_fixes:
                    outcome.notes.append(f"{wanted.line} is passed over, and {kept}.")
                else:
                    yield (
                        f"{subject}{kept}; --unsafe-fixes passes over the pin, "
                        "and --replace-torch obeys it"
                    )
            elif need := self._need_of_torch_against(wanted):
                how = "; --unsafe-fixes moves the pin" if wanted.name in self.could_move else ""
                yield f"{subject}torch is kept, and needs {need}{how}"
            elif node.kind == "source" and is_unmet and wanted == node.wanted:
                yield f"{subject}its source gives itself the version {node.version}"
            elif node.kind == "source" and is_unmet:
                yield f"{subject}another requirement has chosen {node.name} {node.version}"
            elif reason := self.pip.refused.get(wanted.line):
                yield f"{subject}pip says: {reason}"
            elif is_dry and node.kind == "pip" and not (node.version or wanted.url):
                yield f"{subject}no index has a release that fits"

    def _need_of_torch_against(self, wanted: Wanted) -> Wanted | None:
        needs = (need for need in self.graph.needs_of_torch if need.name == wanted.name)
        return next((n for n in needs if wanted.exact and not n.admits(wanted.exact)), None)
