"""Remembers where pins have moved, so that a second run does not fail its way there again."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from archfix.installing.environment import Environment
from archfix.installing.pins import Move
from archfix.installing.requirements import Wanted

FORMAT = 1


class PinRecord:
    def __init__(self, cache: Path, environment: Environment, stated: Iterable[Wanted]) -> None:
        """Any requirement or constraint may be why a pin has moved, so all are in the key."""
        made_for = ascii([environment.python, *(wanted.line for wanted in stated)])
        key = hashlib.sha256(made_for.encode()).hexdigest()[:24]
        self._path, self._environment = cache / f"pins-{FORMAT}" / f"{key}.json", environment

    def in_force(self) -> dict[str, Move]:
        """Those whose release is still installed. A record that is damaged holds none."""
        with suppress(OSError, ValueError, TypeError, AttributeError):
            stored = json.loads(self._path.read_bytes())
            moves = ((name, Move(**fields)) for name, fields in stored.items())
            has = self._environment.has
            return {name: move for name, move in moves if has(Wanted(name).at(move.release))}
        return {}

    def store(self, moves: dict[str, Move]) -> None:
        """Without a record, the next run only takes longer."""
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            fields = {name: asdict(move) for name, move in moves.items()}
            self._path.write_text(json.dumps(fields, indent=1), "ascii")
