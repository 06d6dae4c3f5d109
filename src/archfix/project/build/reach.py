"""Whether any build can reach a file. Code that none reaches is counted, and left alone."""

import posixpath
import re

from archfix.builds.cmake_statements import CMakeFile, read_as_subproject
from archfix.builds.statements import Statement
from archfix.project import includes
from archfix.project.build import links
from archfix.project.build.probes import is_only_probed
from archfix.project.tree import Project
from archfix.text.languages import Language
from archfix.text.source import Source

_BUILDERS: tuple[Language, ...] = ("cmake", "make", "shell", "batch", "msbuild")
_VENDOR_FOLDER = r"third[_-]?party|3rd[_-]?party|3rd|externals?|extern|vendor(?:ed)?|deps|contrib"
# Only libraries that projects often copy: any other name-1.0 may be the project itself.
_UNPACKED_RELEASE = (
    r"(?:cub|thrust|cutlass|cusp|eigen|boost|gtest|googletest|glm|glfw|glew|pybind11|zlib)"
    r"[-_](?:release-|v)?\d+[._][\d._]+"
)
VENDORED = re.compile(
    rf"(?i)(?:^|/)(?:(?:{_VENDOR_FOLDER})/|(?={_UNPACKED_RELEASE}/))(?:([^/]+)/)?"
)
_EXTRAS = re.compile(
    r"(?i)/(?:(?:unit_?)?test(?:s|ing)?|examples?|samples|bench(?:marks?)?|docs?)/"
)
# The word comes first and its left edge after it, so that the search is for plain text.
_FOLDER = r"""{}(?<=[/"']{})(?=[/"'\s)]|$)"""
_GLOBBED = r"{}(?<=\b{})\b[^\n]{0,80}\*(?!\w)"
_SEARCH_PATH = re.compile(r"(?i)include_directories|\s-I|include_dirs|^\s*#")


def reached(project: Project, path: str) -> bool:
    return project.analysis(_reached, path)


def _build_files(project: Project) -> dict[str, list[Source]]:
    """The tree's build files, by folder."""
    folders: dict[str, list[Source]] = {}
    for source in project.build_files():
        is_script = source.language in ("shell", "batch")
        compiles = not is_script or re.search(r"nvcc|NVCC|g\+\+|gcc", source.text)
        if compiles and source.language != "recipe":
            folders.setdefault(source.folder, []).append(source)
    return folders


def _reached(project: Project, path: str) -> bool:
    language = project.files.languages.get(path)
    if language is None or not project.analysis(_build_files):
        return language != "cpp" or not is_only_probed(project, path)
    if language != "cpp":
        return _build_file_reached(project, project.files[path])
    if _compiled(project, path) and not is_only_probed(project, path):
        return True
    return any(_compiled(project, includer) for includer in includes.upwards(project, path)[1:])


def _build_file_reached(project: Project, source: Source) -> bool:
    if not _within_reach(project, source):
        return False
    pulls = project.analysis(links.links_to, source)
    vendored = VENDORED.search(source.path)
    if pulls and vendored and _EXTRAS.search(source.path, vendored.end() - 1):
        return any(_pulls_extras(project, link, source) for link in pulls)
    return not pulls or any(link.live for link in pulls)


def _pulls_extras(project: Project, link: Statement, pulled: Source) -> bool:
    """Whether a build of the outer project, with no options given, reads a library's tests."""
    parent = link.source
    if not link.live or not VENDORED.search(parent.path) or parent.language != "cmake":
        return link.live
    if pulled in project.analysis(links.ancestors, parent):
        return False
    as_run = project.analysis(_as_subproject, parent).statements
    return reached(project, parent.path) and any(s.live for s in as_run if s.span == link.span)


def _as_subproject(project: Project, source: Source) -> CMakeFile:
    vendored = VENDORED.search(source.path)
    library = source.path[: vendored.end()] if vendored else ""

    def keeps_default(option: str) -> bool:
        turned_on = re.compile(rf"""\b{re.escape(option)}\b(?![\s="']+(?i:OFF|FALSE|NO|0)\b)""")
        outside = (
            b for b in project.build_files_mentioning(option) if not b.path.startswith(library)
        )
        return not any(turned_on.search(build.text) for build in outside)

    return read_as_subproject(source, project.target, keeps_default)


def _within_reach(project: Project, source: Source) -> bool:
    """A vendored build file counts only if the project's own build runs it."""
    vendored = VENDORED.search(source.path)
    if not vendored or source.language in ("python", "cython"):
        return True
    unit = source.path[: vendored.end()]
    ancestors = project.analysis(links.ancestors, source)
    if any(not ancestor.path.startswith(unit) for ancestor in ancestors):
        return True
    at_top = any(ancestor.folder + "/" == unit for ancestor in ancestors)
    name = vendored[1] or vendored[0].strip("/")
    builders = project.mentioning(name, *_BUILDERS) if at_top else ()
    outside = (other for other in builders if not other.path.startswith(unit))
    return any(project.analysis(_builds, other, name) for other in outside)


def _builds(project: Project, source: Source, name: str) -> bool:
    """Whether a live command runs the build of a folder with this name."""
    command = re.compile(
        rf"(?i)(?:add_subdirectory|\sSOURCE_DIR\s|\bmake\b|\bcd )[^\n]{{0,200}}{re.escape(name)}"
    )
    statements = project.statements(source) if command.search(source.text) else ()
    return any(statement.live and command.search(statement.text) for statement in statements)


def _compiled(project: Project, path: str) -> bool:
    """Whether a build file may hand this file to a compiler. When in doubt, it does."""
    vendored = VENDORED.search(path)
    if vendored and not includes.is_unit(path):
        return False
    folders = project.analysis(_build_files)
    folder = path
    while folder and not (vendored and len(folder) < vendored.end()):
        folder = posixpath.dirname(folder)
        inside = not vendored or len(folder) + 1 >= vendored.end()
        if inside and any(reached(project, build.path) for build in folders.get(folder, ())):
            return True
        if vendored and folder in folders and _EXTRAS.search(f"{folder}/", vendored.end() - 1):
            return False
    for part in filter(None, path[vendored.start() if vendored else 0 :].split("/")[:-1]):
        if not vendored or part == vendored[1] or not vendored[1]:
            if project.analysis(_named_by_a_build, part, _GLOBBED if vendored else _FOLDER):
                return True
    stem, _, suffix = posixpath.basename(path).rpartition(".")
    return _named_by_a_build(project, stem, rf"{{}}(?<=\b{{}})\.(?:{re.escape(suffix)}|o)(?!\w)")


def _named_by_a_build(project: Project, word: str, shape: str) -> bool:
    """Whether a build that is reached has the word in this shape, other than as a search path."""
    pattern = shape.replace("{}", re.escape(word))
    folders = project.analysis(_build_files)
    return any(
        reached(project, build.path)
        for build in project.build_files_mentioning(word)
        if build in folders.get(build.folder, ())
        for match in re.finditer(pattern, build.text)
        if "." in match[0] or not _SEARCH_PATH.search(build[build.line_span(match.start())])
    )


def may_be_listed_by(project: Project, script: Source) -> list[str]:
    """The C++ files, without the examples and tests whose folder a script does not name."""

    def is_apart(path: str) -> bool:
        extras = _EXTRAS.search(f"/{path.removeprefix(script.folder)}")
        return bool(extras and extras[0].strip("/") not in script.text)

    # A search of all folders finds those too.
    searches = re.search(r"\*\*|rglob|walk\(", script.text)
    return [path for path in project.paths("cpp") if searches or not is_apart(path)]
