"""What each release has, as the scripts in `patches/cuda/` read it from the headers."""

import json
from functools import cache
from typing import Any, NamedTuple

from archfix.resources import data_folder
from archfix.toolchain.version import Version


class Lifetime(NamedTuple):
    """The table lacks some releases, so each end is known only to lie between two."""

    header: str
    first: Version
    last: Version
    before: Version | None
    """The newest release that is known not to have the name yet."""
    after: Version | None
    """The oldest release that is known not to have it any more."""

    def is_too_new_for(self, cuda: Version) -> bool:
        return bool(self.before and cuda <= self.before)

    def is_gone_from(self, cuda: Version) -> bool:
        return bool(self.after and cuda >= self.after)


class NewParameter(NamedTuple):
    """One that may be null, in a function that is otherwise as it was."""

    position: int
    old_count: int
    fewest_now: int


@cache
def _table(name: str = "names") -> Any:
    return json.loads((data_folder("patches") / f"cuda/{name}.json").read_bytes())


@cache
def lifetimes() -> dict[str, Lifetime]:
    return _lifetimes_in(_table())


@cache
def library_lifetimes(library: str) -> dict[str, Lifetime]:
    """The headers of "cuda" (Thrust and CUB) and "torch", or the names of "cudnn".

    What every release in the table has is not listed.
    """
    return _lifetimes_in(_table("headers")[library])


def _lifetimes_in(table: Any) -> dict[str, Lifetime]:
    releases = [None, *map(Version.parse, table["releases"]), None]
    found: dict[str, Lifetime] = {}
    for group, names in table["names"].items():
        *header, first_text, last_text = group.split()
        first, last = Version.parse(first_text), Version.parse(last_text)
        before, after = releases[releases.index(first) - 1], releases[releases.index(last) + 1]
        found |= dict.fromkeys(names.split(), Lifetime("".join(header), first, last, before, after))
    return found


@cache
def lowest_architectures() -> dict[str, int]:
    groups = _table()["architectures"].items()
    return {name: int(arch) for arch, names in groups for name in names.split()}


@cache
def edge_data_parameters() -> dict[str, NewParameter]:
    """The graph functions that CUDA 13 gave a list of edge data, for which null is the default."""
    found = {}
    for name, (_, *forms) in _table()["parameters"].items():
        old, new = (form.split() for form in forms)
        for position, parameter in enumerate(new):
            is_added = new[:position] + new[position + 1 :] == old
            if is_added and parameter.startswith(("edgeData", "dependencyData")):
                fewest = sum(not other.endswith("=") for other in new)
                found[name] = NewParameter(position, len(old), fewest)
    return found
