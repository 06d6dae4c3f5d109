"""Successors that need no table: they follow from a name, and the target's Python confirms them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from archfix.catalogue.schema import PythonName
from archfix.toolchain.interpreter import Interpreter

_LIBRARIES = ("scipy.", "sklearn.", "skimage.", "numpy.")


def successors_of(
    gone: Mapping[str, str | None], interpreter: Interpreter, known: Mapping[str, PythonName]
) -> list[PythonName]:
    """`gone` has the shortest missing start of each name, and `known` the tables' entries."""
    return [*_made_private(gone, interpreter), *_lent_to_scipy(gone, interpreter, known)]


def _lent_to_scipy(
    gone: Mapping[str, str | None], interpreter: Interpreter, known: Mapping[str, PythonName]
) -> Iterator[PythonName]:
    """Until 1.12, SciPy offered all of NumPy's names. Those that it changed are in a table."""
    lent = {name: start for name, start in gone.items() if re.fullmatch(r"scipy\.\w+", start or "")}
    answers = interpreter.missing(map(_in_numpy, lent))
    # SciPy had packages of its own with names such as `lib`, whose contents NumPy lacks.
    unlike = {start for name, start in lent.items() if answers[_in_numpy(name)] != ""}
    for old in sorted(filter(None, set(lent.values()))):
        entry = known.get(_in_numpy(old))
        # An entry with no version is for a name that has come back with another meaning.
        if entry and (old in unlike or entry.raises or not entry.since):
            yield replace(entry, old=old)
        elif old not in unlike:
            yield PythonName(old, new=_in_numpy(old))


def _in_numpy(name: str) -> str:
    return "numpy" + name.removeprefix("scipy")


def _made_private(gone: Mapping[str, str | None], interpreter: Interpreter) -> list[PythonName]:
    """A module has gained an underscore, as in SciPy 1.8 and scikit-learn 0.22."""
    moves = {move for name, start in gone.items() for move in _possible_moves(name, start or "")}
    # Only of a module does the inquiry say that it lacks a name.
    absent = {new: f"{new.rpartition('.')[0]}.no_such_name" for _, new in moves}
    same = {new: f"{_public(new)} is {new}" for _, new in moves}
    answers = interpreter.missing([*absent, *absent.values(), *same.values()])
    found = {
        old: _public(new) if answers[same[new]] == "" else new
        for old, new in sorted(moves)
        if answers[new] == "" and answers[absent[new]] == absent[new]
    }
    return [PythonName(old, new=new) for old, new in found.items()]


def _public(name: str) -> str:
    """`a.c` for `a._b.c`. Where the package offers it, that works in old and future releases."""
    return re.sub(r"\._\w+(?=\.[a-zA-Z]\w*$)", "", name)


def _possible_moves(name: str, missing: str) -> Iterator[tuple[str, str]]:
    """The module that was renamed is what is missing, or it is left as a shell above that."""
    parts, last = name.split("."), missing.count(".")
    for old in (parts[: last + 1], parts[: last + 2]) if name.startswith(_LIBRARIES) else ():
        for index in (last - 1, last):
            if 0 < index < len(old) - 1 and not old[index].startswith("_"):
                yield ".".join(old), ".".join([*old[:index], f"_{old[index]}", *old[index + 1 :]])
