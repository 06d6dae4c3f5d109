"""Which of the project's Python files import which, read without parsing them."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator

from archfix.graphs import closure, folders_above
from archfix.project import Project
from archfix.project.files import Files
from archfix.project.python import modules
from archfix.python.dotted import module_path
from archfix.python.import_lines import import_lines
from archfix.text.source import Source

_TORCH = ("torch", "torchvision")


def imported_by(source: Source) -> set[str]:
    """The dotted names that a file imports. A relative one keeps its dots."""
    found: set[str] = set()
    for origin, names, _, begins_its_line in import_lines(source):
        start = origin if not origin or origin.endswith(".") else f"{origin}."
        found.update(start + name for name, _ in names if begins_its_line)
    return found


def _by_ending(project: Project) -> dict[str, list[str]]:
    """The files that each dotted name may mean, as any folder may be on the path."""
    files = defaultdict(list)
    for path in project.paths("python"):
        parts = module_path(path).split("/")
        for first in range(len(parts)):
            files[".".join(parts[first:])].append(path)
    return files


def links(project: Project, path: str) -> list[tuple[str, bool]]:
    """The files that one imports, each with whether it is then a member of its package."""
    known = project.files.view(_known_links)
    key = (project.files[path], len(project.paths("python")))
    if key not in known:
        known[key] = list(dict.fromkeys(_links(project, key[0])))
    return known[key]


def with_imported(project: Project, source: Source) -> list[Source]:
    """A file, and the project's files that it imports itself."""
    return [source, *(project.files[path] for path, _ in project.analysis(links, source.path))]


def _known_links(_files: Files) -> dict[tuple[Source, int], list[tuple[str, bool]]]:
    """They hold from pass to pass, until the file is edited or the tree gets another module."""
    return {}


def _links(project: Project, source: Source) -> Iterator[tuple[str, bool]]:
    files = project.files.languages
    for name in source.view(imported_by):
        parts = name.lstrip(".").split(".")
        if dots := len(name) - len(name.lstrip(".")):
            for folder in folders_above(source.folder)[dots - 1 : dots]:
                stems = (posixpath.join(folder, *parts[:n]) for n in range(len(parts) + 1))
                paths = (stem + end for stem in stems for end in (".py", "/__init__.py"))
                yield from ((path, True) for path in paths if path in files)
            continue
        for size in range(1, len(parts) + 1):
            paths_named = project.analysis(_by_ending).get(".".join(parts[:size]), ())
            for path in paths_named:
                is_package = path.endswith("/__init__.py")
                module = path.removesuffix("/__init__.py")
                root = "/".join(module.split("/")[:-size])
                if f"{root}/__init__.py" not in files or root in folders_above(source.folder):
                    yield path, size > 1 or is_package


def _imports_torch(source: Source) -> bool:
    return any(name.partition(".")[0] in _TORCH for name in source.view(imported_by))


def torch_code(project: Project) -> frozenset[str]:
    """The files that import torch, and all that those import."""
    starts = (s.path for s in project.mentioning("torch", "python") if s.view(_imports_torch))
    reached = closure(starts, lambda path: (to for to, _ in project.analysis(links, path)))
    return frozenset(reached)


def runs_with_torch(project: Project, source: Source) -> bool:
    return source.path in project.analysis(torch_code) and modules.is_in_use(project, source.path)
