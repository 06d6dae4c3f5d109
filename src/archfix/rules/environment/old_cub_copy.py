"""A bundled CUB that the toolkit's Thrust refuses: the build takes the toolkit's instead."""

import posixpath
import re
from collections.abc import Iterator

from archfix.builds.editing import remove_words
from archfix.logs.hits import Hit
from archfix.project import Project, includes
from archfix.text.faults import Fault

_MESSAGE = "the toolkit's CUB takes the place of {}, and may lack some of its names".format


def fix_build_from_log(_hit: Hit, project: Project) -> Iterator[Fault]:
    for marker in (path for path in project.paths("cpp") if f"/{path}".endswith("/cub/cub.cuh")):
        copy = posixpath.dirname(marker)
        above = posixpath.dirname(copy)
        # A release has its headers in a folder of their own, beside its tests.
        release = above if re.fullmatch(r"(?i)cub[-_\d.]*", posixpath.basename(above)) else ""
        yield from _includes_by_path(project, copy, release or copy)
        if release:
            yield from _search_paths(project, release)


def _includes_by_path(project: Project, copy: str, whole: str) -> Iterator[Fault]:
    for source in project.mentioning("cub/", "cpp"):
        for include in project.includes(source.path) if not _is_in(source.path, whole) else ():
            found = includes.resolve(project, include.header, source.folder)
            if found and all(_is_in(path, copy) for path in found):
                new, (start, end) = f"<cub{found[0].removeprefix(copy)}>", include.header_span
                if source.text[start - 1 : end + 1] != new:
                    edit = source.replace((start - 1, end + 1), new)
                    yield Fault(source, start, _MESSAGE(copy), [edit])


def _search_paths(project: Project, release: str) -> Iterator[Fault]:
    name = re.escape(posixpath.basename(release))
    for build in project.build_files_mentioning(posixpath.basename(release)):
        for statement in project.flag_statements(build) if not _is_in(build.path, release) else ():
            option = "" if statement.command.endswith("include_directories") else "-I"
            words = [
                w for w in statement.words if re.fullmatch(rf"{option}(?:.*/)?{name}/?", w.text)
            ]
            if words:
                edits = remove_words(statement, words)
                yield Fault(build, words[0].start, _MESSAGE(release), edits)


def _is_in(path: str, folder: str) -> bool:
    return path.startswith(f"{folder}/")
