"""Runs in the target's Python, and says which distributions an import's error points to.

It imports its arguments, prints one line of JSON if that fails, and uses nothing of archfix.
"""

import json
import os
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import Distribution, distributions
from types import FrameType, ModuleType

OTHER_NUMPY = re.compile(r"numpy\.\w+ size changed|multiarray failed to import|_ARRAY_API")


def owner_of(file: str) -> "Distribution | None":
    """By the file, as several distributions may share a package such as `google`."""
    for folder in (folder for folder in sys.path if file.startswith(folder + os.sep)):
        path = os.path.relpath(file, folder).replace(os.sep, "/")
        for distribution in distributions(path=[folder]):
            if f"\n{path}," in "\n" + (distribution.read_text("RECORD") or ""):
                return distribution
    return None


def file_of(module: str) -> str:
    return getattr(sys.modules.get(module), "__file__", None) or ""


def home_of(value: object) -> str:
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    return home if isinstance(home, str) else ""


def modules_behind(error: BaseException, frame: FrameType, line: str) -> "Iterator[str]":
    """The likeliest first."""
    if OTHER_NUMPY.search(str(error)):
        yield "numpy"
    if isinstance(error, ImportError) and error.name:
        yield from (error.name, error.name.rpartition(".")[0])
    yield from re.findall(r"^module '([\w.]+)' has no", str(error))
    # A wrong call fails before the function has a frame, so only the line tells whose it is.
    names = {**frame.f_globals, **frame.f_locals}
    for word in re.findall(r"(?<![\w.])\w+", line):
        with suppress(Exception):
            yield home_of(names[word])


def blame(error: BaseException) -> "dict[str, object]":
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    line = traceback.extract_tb(error.__traceback__)[-1].line or ""
    files = [*map(file_of, modules_behind(error, frames[-1], line))]
    # Python has forgotten the modules that failed to load, but their frames still name them.
    files += [frame.f_code.co_filename for frame in reversed(frames)]
    owners = filter(None, map(owner_of, dict.fromkeys(files)))
    loading = [frame for frame in frames if frame.f_code.co_name == "<module>"]
    place = owner_of(loading[-1].f_code.co_filename)
    answer: dict[str, object] = {"suspects": [owner.metadata["Name"] for owner in owners]}
    if place:
        is_plain = "Root-Is-Purelib: true" in (place.read_text("WHEEL") or "")
        answer.update(place=place.metadata["Name"], is_plain=is_plain)
    return answer


if __name__ == "__main__":
    wanted, sys.argv[1:] = sys.argv[1:], []
    try:
        for name in wanted:
            __import__(name)
    except Exception as failure:
        print("\n" + json.dumps(blame(failure)))
