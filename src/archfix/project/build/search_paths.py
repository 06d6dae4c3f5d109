"""The folders that an extension's sources need on the include path."""

import posixpath

from archfix.project import includes
from archfix.project.tree import Project


def is_needed(project: Project, folder: str) -> bool:
    """Whether an include is found through a folder, and not beside the file that has it."""

    def exists(base: str, header: str) -> bool:
        return posixpath.normpath(posixpath.join(base, header)) in project.files.languages

    for path in project.paths("cpp"):
        if any(exists(folder, header) for header in includes.headers_of(project, path)):
            source = project.files[path]
            for include in project.code(source).includes:
                beside = include.quoted and exists(source.folder, include.header)
                if exists(folder, include.header) and not beside:
                    return True
    return False


def holds_sources(project: Project, folder: str) -> bool:
    prefix = "" if folder == "." else f"{folder}/"
    return any(path.startswith(prefix) for path in project.paths("cpp"))
