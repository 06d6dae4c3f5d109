"""Dotted names, and the paths of the modules that they stand for."""

from archfix.text.source import Source


def starts_with(name: str, start: str) -> bool:
    return name == start or name.startswith(f"{start}.")


def starts_of(name: str) -> list[str]:
    """`a.b.c`, `a.b` and `a`."""
    return [name.rsplit(".", cut)[0] for cut in range(name.count(".") + 1)]


def module_path(path: str) -> str:
    """`a/b` for `a/b.py` and for `a/b/__init__.py`."""
    return path.removesuffix(".pyx").removesuffix(".py").removesuffix("/__init__")


def stem_of(source: Source) -> str:
    """The last name by which a module is imported."""
    return module_path(source.path).rpartition("/")[2]
