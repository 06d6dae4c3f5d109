"""Names whose module has gained an underscore, as in SciPy 1.8 and scikit-learn 0.22."""

from collections.abc import Iterator, Mapping

from archfix.catalogue.schema import PythonName
from archfix.toolchain.interpreter import Interpreter

_LIBRARIES = ("scipy.", "sklearn.", "skimage.", "numpy.")


def made_private(gone: Mapping[str, str | None], interpreter: Interpreter) -> list[PythonName]:
    """`gone` has the shortest missing start of each name."""
    moves = {move for name, start in gone.items() for move in _possible_moves(name, start or "")}
    # Only of a module does the inquiry say that it lacks a name.
    absent = {new: f"{new.rpartition('.')[0]}.no_such_name" for _, new in moves}
    answers = interpreter.missing([*absent, *absent.values()])
    found = {
        old: new
        for old, new in sorted(moves)
        if answers[new] == "" and answers[absent[new]] == absent[new]
    }
    return [PythonName(old, new=new) for old, new in found.items()]


def _possible_moves(name: str, missing: str) -> Iterator[tuple[str, str]]:
    """The module that was renamed is what is missing, or it is left as a shell above that."""
    parts, last = name.split("."), missing.count(".")
    for old in (parts[: last + 1], parts[: last + 2]) if name.startswith(_LIBRARIES) else ():
        for index in (last - 1, last):
            if 0 < index < len(old) - 1 and not old[index].startswith("_"):
                yield ".".join(old), ".".join([*old[:index], f"_{old[index]}", *old[index + 1 :]])
