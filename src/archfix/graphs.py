"""Walks over anything that links to more of its kind."""

import posixpath
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import TypeVar

T = TypeVar("T")


def closure(starts: Iterable[T], step: Callable[[T], Iterable[T]]) -> list[T]:
    """Everything that can be reached from the starts, nearest first."""
    return list(walk(starts, step))


def walk(starts: Iterable[T], step: Callable[[T], Iterable[T]]) -> Iterator[T]:
    """The closure, for a search that may stop before it has seen all of it."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for current in found:
        yield current
        for following in step(current):
            if following not in seen:
                seen.add(following)
                found.append(following)


@lru_cache(maxsize=4096)
def folders_above(folder: str) -> tuple[str, ...]:
    """The folder itself, then each one above it, up to the top of the tree."""
    found = [folder]
    while (above := posixpath.dirname(found[-1])) != found[-1]:
        found.append(above)
    return tuple(found)


def nearest(paths: list[str], folder: str) -> list[str]:
    """Of files with one name, those that share the most folders with a place."""
    if len(paths) > 1:
        for above in filter(None, folders_above(folder)):
            if below := [path for path in paths if path.startswith(f"{above}/")]:
                return below
    return paths
