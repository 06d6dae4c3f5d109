"""What a rule yields."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from archfix.text.source import Edit, Source


@dataclass(frozen=True)
class Fault:
    """Something that breaks the build. Its edits are made together; with none, it is manual."""

    source: Source
    offset: int
    message: str
    edits: Sequence[Edit] = ()
    unsafe: bool = False
    new_files: Mapping[str, str] = field(default_factory=dict)
    doubt: str = ""
    """Words that begin with "unless". The fix is unsafe until a build fails as the rule expects."""
    proven: bool = False
    """Makes the fix safe in a rule whose other fixes are not."""
    opens: Collection[str] = ()
    """Files that the build would then compile. The fix is unsafe while one keeps a fault."""
    unproven: str = ""
    """A name that may not be the vendor's. The fix is unsafe until a compiler refuses that name."""


class Note(NamedTuple):
    """Advice that belongs to no line."""

    text: str
