"""Which of the project's Python files import which, read without parsing them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from archfix.graphs import closure, folders_above
from archfix.project import Project
from archfix.project.python import modules
from archfix.text.source import Source

_STATEMENT = re.compile(
    r"\n[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*\)|(?:[\w .,*]|\\\n)+)"
)
_TORCH = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?[ \t]*(?:from|import) +(?:\w+, *)*torch(?:vision)?\b")


def imported_by(source: Source) -> set[str]:
    """The dotted names that a file imports. A relative one keeps its dots."""
    found: set[str] = set()
    for origin, listed in _STATEMENT.findall(f"\n{source.text}"):
        start = origin if not origin or origin.endswith(".") else f"{origin}."
        names = re.findall(r"([\w.*]+)(?:\s+as\s+\w+)?", re.sub(r"#.*", "", listed))
        found.update(start + name for name in names)
    return found


def _by_ending(project: Project) -> dict[str, list[str]]:
    """The files that each dotted name may mean, as any folder may be on the path."""
    files = defaultdict(list)
    for path in project.paths("python"):
        parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
        for first in range(len(parts)):
            files[".".join(parts[first:])].append(path)
    return files


def links(project: Project, path: str) -> list[tuple[str, bool]]:
    """The files that one imports, each with whether it is then a member of its package."""
    return list(_links(project, project.files[path]))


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


def torch_code(project: Project) -> frozenset[str]:
    """The files that import torch, and all that those import."""
    users = project.paths_mentioning("torch", "python")
    starts = (path for path in users if _TORCH.search(project.files.data(path)))
    reached = closure(starts, lambda path: (to for to, _ in project.analysis(links, path)))
    return frozenset(reached)


def runs_with_torch(project: Project, source: Source) -> bool:
    return source.path in project.analysis(torch_code) and modules.is_in_use(project, source.path)
