"""Loads rule files."""

import os
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from archfix.catalogue.bounded_patterns import BoundedPatterns
from archfix.catalogue.schema import FORMAT, Rule
from archfix.errors import ArchfixError, suggestion
from archfix.records import build, check_format, read_toml
from archfix.resources import data_folder

_MOST_BYTES = 2**19


def _read_rule(path: Path, area: str) -> Rule:
    table = read_toml(path)
    check_format(table, FORMAT, path)
    return build(Rule, {**table, "area": area}, str(path))


@cache
def _built_in() -> tuple[Rule, ...]:
    paths = sorted(data_folder("patches").glob("*/*.toml"))
    return tuple(_read_rule(path, path.parent.name) for path in paths)


def load_catalogue(user_folders: Iterable[Path] = ()) -> dict[str, Rule]:
    """The built-in rules and the user's own, by id."""
    rules = {rule.id: rule for rule in _built_in()}
    patterns, room = BoundedPatterns(), _MOST_BYTES
    for folder in dict.fromkeys(Path(os.path.realpath(folder)) for folder in user_folders):
        paths = sorted(folder.rglob("*.toml")) if os.path.isdir(folder) else []
        if not paths:
            raise ArchfixError(f"--patches: there is no .toml rule file in {folder}.")
        for path in paths:
            rule = _read_rule(path, "user")
            if (room := room - path.stat().st_size) < 0:
                raise ArchfixError(f"{folder}: your rules exceed {_MOST_BYTES >> 10} KiB in all.")
            if rule.id in rules:
                raise ArchfixError(f"{path}: another rule already has the id '{rule.id}'.")
            if rule.needs_log or not (rule.is_table or rule.signature):
                raise ArchfixError(
                    f"{path}: your rule needs a [[rename]], [[rewrite]], [[header]], "
                    "[[include]], [[flag]], [[python]] or [[signature]], and cannot have needs-log."
                )
            # Compiling patterns is slow, so the built-in ones are checked by the tests alone.
            try:
                for signature in rule.signature:
                    patterns.check(rule.id, signature)
            except ArchfixError as error:
                raise ArchfixError(f"{path}: signature: {error}") from error
            rules[rule.id] = rule
    return rules


def rule_named(catalogue: Mapping[str, Rule], name: str) -> Rule:
    if name not in catalogue:
        errors = (
            (rule.id, entry.sample) for rule in catalogue.values() for entry in rule.signature
        )
        holders = dict.fromkeys(rule for rule, sample in errors if name.lower() in sample.lower())
        if 0 < len(holders) <= 3:
            raise ArchfixError(
                f"there is no rule '{name}'; that text appears in: {', '.join(holders)}."
            )
        raise ArchfixError(f"there is no rule '{name}'{suggestion(name, catalogue)}")
    return catalogue[name]
