"""Runs in the target's Python, which may be as old as 3.6, and says which names it lacks.

It reads a JSON list of dotted names, and prints one line of JSON. It imports nothing of archfix.
`a.b is c.d` in the place of a name counts as missing unless the two are one object.
"""

import importlib
import os
import re
import sys
from functools import lru_cache

SOURCES = ("/__init__.py", ".py")
STUBS = ("/__init__.pyi", ".pyi")
# How many `import *` in a row are followed.
MOST_STARS = 3
OPERATORS = "torch._C._VariableFunctions"
RELEASE = re.compile(r"(\w+)-(\d+\.\d+).*\.(?:dist|egg)-info$")


def listing(folder: str) -> "list[str]":
    try:
        return os.listdir(folder)
    except OSError:
        return []


def keep_to_installed_code() -> None:
    """Leaves out the current folder, and the checkouts that editable installs put on the path."""
    home = os.path.dirname(os.__file__)
    given = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    library = sys.path[: sys.path.index(home) + 2] if home in sys.path else sys.path
    sys.path[:] = [
        folder
        for folder in given + sys.path
        if os.path.isabs(folder) and (folder in library or any(map(RELEASE.match, listing(folder))))
    ]


def releases() -> "dict[str, str]":
    found = (RELEASE.match(name) for folder in reversed(sys.path) for name in listing(folder))
    return {match.group(1).lower(): match.group(2) for match in found if match}


@lru_cache(None)
def source_of(module: str, ends: "tuple[str, ...]" = SOURCES + STUBS) -> "str | None":
    for folder in sys.path:
        stem = os.path.join(folder, *module.split("."))
        for end in ends:
            if os.path.isfile(stem + end):
                with open(stem + end, encoding="utf-8", errors="replace") as file:
                    return "\n" + file.read()
    return None


@lru_cache(None)
def bound_in(module: str) -> "set[str]":
    """The names that a module's source is seen to bind. It may bind more."""
    text = source_of(module) or ""
    names = set(re.findall(r"\n(?:def | {0,4}class |(?=\w+(?:: | = )))(\w+)", text))
    # NumPy computes its list, and only its stub writes it out.
    stub = source_of(module, STUBS) if module == "numpy" else ""
    for listed in re.findall(r"\n__all__ = \[([^\]]*)", text + (stub or "")):
        names.update(re.findall(r"[\"'](\w+)[\"']", listed))
    for listed in re.findall(r"\n(?:from |    from \.)\S+ import (\([^)]*\)|[^#\n]*)", text):
        names.update(re.findall(r"(\w+)\s*(?:[,)]|$)", listed))
    return names


@lru_cache(None)
def starred_by(module: str) -> "list[str]":
    others = re.findall(r"\n *from (\S+) import \*", source_of(module) or "")
    return [module + other if other.startswith(".") else other for other in others]


def has(module: str, name: str, depth: int = 0) -> bool:
    if name in bound_in(module):
        return True
    may_be_starred = depth < MOST_STARS and not name.startswith("_")
    return may_be_starred and any(has(other, name, depth + 1) for other in starred_by(module))


@lru_cache(None)
def operators() -> "set[str]":
    return set(re.findall(r"\ndef (\w+)", source_of(OPERATORS) or ""))


def is_written(name: str) -> bool:
    parts = name.split(".")
    size = 1
    while size < len(parts) and source_of(".".join(parts[: size + 1])) is not None:
        size += 1
    if size == len(parts):
        return True
    module, last = ".".join(parts[:size]), parts[size]
    # torch takes over these functions, the private ones too. Each module has its dunder names.
    return (
        f"\ndef {last}(" in (source_of(module) or "")
        or (module == "torch" and last in operators())
        or has(module, last)
        or (last.startswith("__") and source_of(parts[0]) is not None)
    )


def are_one(names: "list[str]") -> bool:
    try:
        parts = [name.rpartition(".") for name in names]
        first, second = (getattr(importlib.import_module(home), last) for home, _, last in parts)
    except (Exception, SystemExit):
        return False
    return first is second


def missing_part(name: str) -> str:
    """The shortest start of a name that does not exist. Empty if all does, or if in doubt."""
    if " is " in name:
        return "" if are_one(name.split(" is ")) else name
    parts = name.split(".")
    if parts[0] == "apex":
        return "" if source_of("apex.amp") is not None else "apex.amp"
    # Importing is slow, so the source is read first. setuptools puts its own distutils in place.
    written = "setuptools._" + name if parts[0] == "distutils" else name
    # torch makes these as it loads, one for each of its own.
    written = re.sub(r"^torch\.cuda\.(?=\w+Tensor\b)", "torch.", written)
    if source_of(written.partition(".")[0]) is not None and is_written(written):
        return ""
    value = None
    for size, part in enumerate(parts, 1):
        path = ".".join(parts[:size])
        if size > 1 and (not isinstance(value, type(os)) or part.startswith("__")):
            return ""
        try:
            if size > 1 and hasattr(value, part):
                value = getattr(value, part)
            else:
                value = importlib.import_module(path)
        except ModuleNotFoundError as error:
            lacks_distutils = (error.name or "").startswith("distutils")
            return path if error.name == path or lacks_distutils else ""
        except (Exception, SystemExit):
            return ""
    return ""


def main() -> None:
    keep_to_installed_code()
    import json

    names = json.load(sys.stdin)
    answer = {
        "python": "{}.{}".format(*sys.version_info),
        "libraries": {} if names else releases(),
        "missing": {name: missing_part(name) for name in names},
    }
    print("\n" + json.dumps(answer), flush=True)
    os._exit(0)  # Unloading torch takes half a second.


if __name__ == "__main__":
    main()
