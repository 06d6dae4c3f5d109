"""Where one run of `install` stands."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from archfix.installing.builder import Builder
from archfix.installing.choices import Outcome
from archfix.installing.environment import Distribution
from archfix.installing.graph import Graph
from archfix.installing.handover import Handover
from archfix.installing.nodes import Node
from archfix.installing.pins import Pins


@dataclass(frozen=True)
class State:
    graph: Graph
    pip: Handover
    builder: Builder
    pins: Pins
    before: Mapping[str, Distribution]
    """What the environment had before the run."""
    made: dict[Node, Outcome]
    wheels: dict[Node, Outcome] = field(default_factory=dict)
    """What there is to say of the wheels that were imported."""
