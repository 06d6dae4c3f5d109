"""A header that the compiler did not find, although the project or the machine has it."""

import posixpath
import re
from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project, includes
from archfix.project.build.additions import (
    adding_definitions,
    adding_search_folder,
    outermost_builds,
)
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

_OPENCV_FOLDERS = ("/usr/local/include/opencv4", "/usr/include/opencv4")
_ASKS_FOR_OPENCV = re.compile(
    r"(?:`|\$\((?:shell +)?)(?:pkg-config|\$[({]PKG_CONFIG[)}])"
    r"(?: +[\w.+-]+){0,20}? +(opencv4?)(?![\w.-])"
)
_BY_PATH_TO_CUB = re.compile(
    r".+/(cub/(?:(?:agent|block|device|grid|iterator|thread|warp)/[\w/]+|\w+)\.cuh)$"
)


def fix_build_from_log(hit: Hit, project: Project) -> Iterator[Fault]:
    """OpenCV 4 has another folder, and another name for pkg-config."""
    header = hit.fields.get("header", "")
    folders = (f for f in _OPENCV_FOLDERS if project.target.has_file(f"{f}/{header}"))
    if not header.startswith("opencv2/") or not (folder := next(folders, "")):
        return
    asking = project.mentioning("opencv", "make", "shell")
    names = [(b, name) for b in asking for name in _ASKS_FOR_OPENCV.finditer(b.text)]
    for build, name in (found for found in names if found[1][1] == "opencv"):
        edit = build.replace(name.span(1), "opencv4")
        yield Fault(build, edit.start, "pkg-config knows this OpenCV as opencv4", [edit])
    for build in outermost_builds(project) if not names else ():
        edits = (
            adding_definitions(project, build, f"-I{folder}") if build.language == "make" else []
        )
        edits = edits or adding_search_folder(project, build, "-I", folder)
        if edits and folder not in build.text:
            yield Fault(build, 0, f"OpenCV's headers are in {folder}", edits)


def fix_from_log(source: Source, hit: Hit, project: Project) -> Iterator[Fault]:
    header = hit.fields.get("header", "")
    ending = "/" + posixpath.normpath(header.replace("\\", "/")).lstrip("./")
    found = [path for path in project.paths("cpp") if f"/{path}".lower().endswith(ending.lower())]
    # A name in another letter case is respelled below, slashes and all.
    if "\\" in header and all(f"/{path}".endswith(ending) for path in found):
        yield from _with_slashes(source, project)
        return
    if not found and _BY_PATH_TO_CUB.match(header):
        yield from _from_the_toolkit(source, project)
    if len(found) != 1 or found[0] == source.path:
        return
    spelt = found[0][1 - len(ending) :]
    for include in project.code(source).includes:
        if include.header != header:
            continue
        start, end = include.header_span
        # Windows takes any letter case and either slash.
        respelt = header.replace("\\", "/")[: -len(spelt)] + spelt
        if respelt != header and respelt.lower() == header.replace("\\", "/").lower():
            beside = source.beside(respelt) == found[0]
            edit = source.replace(include.header_span, respelt)
            message = f"the file that this includes is spelt {respelt}"
            yield Fault(source, start, message, [edit], proven=beside and include.quoted)
        elif (relative := source.path_to(found[0])) != header:
            # Unsafe: it may be a stand-in for another system, or for a missing dependency.
            edit = source.replace(Span(start - 1, end + 1), f'"{relative}"')
            yield Fault(source, start, f"the project has this header as {found[0]}", [edit])


def _with_slashes(source: Source, project: Project) -> Iterator[Fault]:
    """All of the file's, as the compiler stops at the first. Windows takes either kind."""
    for include in project.code(source).includes:
        if "\\" in include.header:
            edit = source.replace(include.header_span, re.sub(r"\\+", "/", include.header))
            yield Fault(
                source, edit.start, "only Windows takes a backslash here", [edit], proven=True
            )


def _from_the_toolkit(source: Source, project: Project) -> Iterator[Fault]:
    """The author's own copy of CUB, which has come with the toolkit since CUDA 11."""
    cuda = project.target.cuda
    for include in project.code(source).includes if cuda and cuda.major >= 11 else ():
        path, (start, end) = _BY_PATH_TO_CUB.match(include.header), include.header_span
        if path and not includes.resolve(project, include.header, source.folder):
            edit = source.replace((start - 1, end + 1), f"<{path[1]}>")
            yield Fault(
                source, start, "the tree lacks this copy of CUB; the toolkit has one", [edit]
            )
