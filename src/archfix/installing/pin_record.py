"""Remembers where pins have moved, so that a second run does not fail its way there again."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from archfix.installing.environment import Environment
from archfix.installing.pins import Move

FORMAT = 1


class PinRecord:
    def __init__(self, cache: Path, environment: Environment) -> None:
        key = hashlib.sha256(ascii(environment.python).encode()).hexdigest()[:24]
        self._path, self._environment = cache / f"pins-{FORMAT}" / f"{key}.json", environment

    def in_force(self) -> dict[str, Move]:
        """Those whose release is still installed. A record that is damaged holds none."""
        with suppress(OSError, ValueError, TypeError, AttributeError):
            stored = json.loads(self._path.read_bytes())
            moves = {name: Move(**fields) for name, fields in stored.items()}
            there = {name: d.version for name, d in self._environment.installed.items()}
            return {name: move for name, move in moves.items() if there.get(name) == move.release}
        return {}

    def add(self, moves: dict[str, Move]) -> None:
        if moves:
            merged = {name: asdict(move) for name, move in (self.in_force() | moves).items()}
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.write_text(json.dumps(merged, indent=1), "ascii")
