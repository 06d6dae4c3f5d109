"""The folders that an extension's sources need on the include path."""

import posixpath
import re
from collections.abc import Iterator

from archfix.cpp.code import Include
from archfix.project import includes
from archfix.project.build.products import is_made
from archfix.project.symbols.foreign import SYSTEM_HEADER
from archfix.project.tree import Project
from archfix.text.source import Source

_BROUGHT_BY_TORCH = ("pybind11/", "fmt/")


def is_needed(project: Project, folder: str) -> bool:
    """Whether an include is found through a folder, and not beside the file that has it."""
    return any(_found_through(project, folder))


def lacked_a_header(project: Project) -> bool:
    """Whether a build's log says so. That settles any doubt about the need for a folder."""
    return ("missing-header", "") in project.files.errors


def doubt_about_need(project: Project, script: Source, folder: str) -> str:
    """A folder that the compiler has not been searching may only hide the headers that it gets."""
    if "-iquote" in script.text:
        return "unless -iquote supplies that folder, and keeps it from <> includes"
    doubt = ""
    for include in _found_through(project, folder):
        header = include.header
        twins = (path for path in project.paths("cpp") if f"/{path}".endswith(f"/{header}"))
        homes = (posixpath.normpath(path.removesuffix(header)) for path in twins)
        if SYSTEM_HEADER.fullmatch(header) or project.target.has_file(f"/usr/include/{header}"):
            doubt = f"unless the system's own {header} serves"
        elif header.startswith(_BROUGHT_BY_TORCH):
            doubt = f"unless torch's own {header} serves"
        elif any(home != folder and _may_be_searched(script, home) for home in homes):
            doubt = f"unless the {header} of another folder serves"
        elif project.analysis(is_made, posixpath.basename(header)) and _is_elsewhere(
            script, folder, header
        ):
            doubt = f"unless the {header} that the build writes serves"
        else:
            return ""
    return doubt


def _is_elsewhere(script: Source, folder: str, header: str) -> bool:
    """Whether a script never names a header as one of this folder, so does not write it there."""
    path = r"""["'/, ]+""".join(map(re.escape, f"{script.path_to(folder)}/{header}".split("/")))
    return not re.search(path, script.text)


def _may_be_searched(script: Source, folder: str) -> bool:
    """Whether a script names a folder as the end of a path, and not only as a relative entry."""
    relative = script.path_to(folder)
    if relative == ".":
        return "__file__" in script.text or "getcwd" in script.text
    path = r"""["'/, ]+""".join(map(re.escape, relative.split("/")))
    named = re.findall(rf"""["'/I]{path}/?["']""", script.text)
    entries = re.findall(rf"""[\[,]\s*["'](?:-I)?(?:\./)?{path}/?["'](?=\s*[,\]])""", script.text)
    return len(named) > len(entries)


def _found_through(project: Project, folder: str) -> Iterator[Include]:
    def exists(base: str, header: str) -> bool:
        return posixpath.normpath(posixpath.join(base, header)) in project.files.languages

    for path in project.paths("cpp"):
        if any(exists(folder, header) for header in includes.headers_of(project, path)):
            source = project.files[path]
            for include in project.code(source).includes:
                beside = include.quoted and exists(source.folder, include.header)
                if exists(folder, include.header) and not beside:
                    yield include


def holds_sources(project: Project, folder: str) -> bool:
    prefix = "" if folder == "." else f"{folder}/"
    return any(path.startswith(prefix) for path in project.paths("cpp"))
