"""Names whose module has gained an underscore, as in SciPy 1.8 and scikit-learn 0.22."""

from collections.abc import Iterator, Mapping

from archfix.catalogue.schema import PythonName
from archfix.python.names import starts_of
from archfix.toolchain.interpreter import Interpreter

_LIBRARIES = ("scipy.", "sklearn.", "skimage.", "numpy.")


def made_private(gone: Mapping[str, str | None], interpreter: Interpreter) -> list[PythonName]:
    """`gone` has the shortest missing start of each name."""
    moves = {old: new for name, start in gone.items() for old, new in _possible_moves(name, start)}
    answers = interpreter.missing(moves.values())
    return [PythonName(old, new=new) for old, new in sorted(moves.items()) if answers[new] == ""]


def _possible_moves(name: str, missing: str | None) -> Iterator[tuple[str, str]]:
    """What is missing is the module, or its member."""
    for old in starts_of(name) if name.startswith(_LIBRARIES) else ():
        module, _, member = old.rpartition(".")
        package, _, last = module.rpartition(".")
        if package and missing in (old, module) and not last.startswith("_"):
            yield old, f"{package}._{last}.{member}"
