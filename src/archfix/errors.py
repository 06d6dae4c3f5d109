"""The errors a user can act on. The command line prints them and exits with 2."""

from collections.abc import Iterable
from difflib import get_close_matches


class ArchfixError(Exception):
    """Wrong use, a refusal or a failed write. The message names the cause.

    Each argument is one line, so a line break inside one comes from a name, and is only text.
    """

    def __str__(self) -> str:
        return "\n".join(map(str, self.args))


class UnknownCudaError(ArchfixError):
    """The tree states GPU architectures, and nothing says which CUDA they are for."""


class UnknownTargetError(ArchfixError):
    """A gate cannot judge the tree, as a part of the target that it builds with is unknown."""


class EditedMeanwhileError(ArchfixError):
    """A file is no longer as it was read. No file has been replaced."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a sentence that offers the nearest known word."""
    nearest = get_close_matches(word, list(known), n=1, cutoff=0.5)
    return f"; did you mean '{nearest[0]}'?" if nearest else "."
