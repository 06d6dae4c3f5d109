"""Which build files pull in which: `include`, `add_subdirectory`, `source` and Python's imports."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from archfix.builds.statements import Statement
from archfix.graphs import closure, folders_above, nearest
from archfix.project.tree import Project
from archfix.python.dotted import stem_of
from archfix.text.languages import BUILD_LANGUAGES, Language
from archfix.text.source import Source

_LINKING = ("include", "-include", "sinclude", "add_subdirectory", "find_package", "source", ".")
_VARIABLE = re.compile(r"\$[({][^)}]*[)}]+|\$\w+")
_LINK_PATTERNS = {
    "cmake": re.compile(r'(?i)\n[ \t]*(include|add_subdirectory|find_package)\s*\(\s*("?[^\s")]+)'),
    "make": re.compile(r"\n[ \t]*([-s]?include)[ \t]+([^\s#].*)"),
    "shell": re.compile(r"\n[ \t]*(source|\.)[ \t]+(\S+)"),
}
_ADDS_A_FOLDER = re.compile(
    r'(?m)^[^#\n]*?(?:(?i:add_subdirectory|\bsubdirs)\s*\(\s*|\bSOURCE_DIR\s+)"?([^\s")]+)'
)
_IMPORT = re.compile(r"(?m)^[ \t]*(?:from +([\w.]+) +import +\(?([\w, ]*)|import +([\w., ]+))")


def _by_name(project: Project) -> dict[str, list[str]]:
    """Each build file under its name, and under a slash and its whole path, in lower case."""
    index = defaultdict(list)
    for path in project.paths(*BUILD_LANGUAGES):
        index[posixpath.basename(path).lower()].append(path)
        index[f"/{path.lower()}"].append(path)
    return index


def _lookup(project: Project, origin: Source, written: str) -> list[Source]:
    """The files that a path may mean, given that its variables are unknown."""
    literal = _VARIABLE.split(written)[-1].lstrip("/")
    beside = origin.beside(literal).lower()
    tail = "/" + re.sub(r"^(?:\.\.?/)+", "", literal).lower()
    index = project.analysis(_by_name)
    matches = index.get(f"/{beside}", [])
    if not matches and tail != "/cmakelists.txt":
        named = (path for path in index.get(posixpath.basename(beside), ()) if path != origin.path)
        matches = nearest([p for p in named if f"/{p.lower()}".endswith(tail)], origin.folder)
    return [project.files[path] for path in matches if path != origin.path]


def _targets(project: Project, source: Source, command: str, names: list[str]) -> list[Source]:
    if source.language != "cmake":
        written = names
    elif command == "add_subdirectory":
        written = [f"{names[0].rstrip('/')}/CMakeLists.txt"]
    elif command == "find_package":
        written = [f"Find{names[0]}.cmake"]
    else:
        paths = _values_of(source, names[0]) or _globbed_for(project, source, names[0])
        written = [path if "." in posixpath.basename(path) else f"{path}.cmake" for path in paths]
    return [found for path in written for found in _lookup(project, source, path)]


def _values_of(source: Source, argument: str) -> list[str]:
    """For `${NAME}`, the paths that the same CMake file gives that variable.

    One such as `src/${MODEL}/model.cmake` is left out: its files would seem to be read together.
    """
    if not (variable := re.fullmatch(r"\$\{(\w+)\}", argument)):
        return [argument]
    path = r'"?((?:\$\{\w+\})?[^\s"$)]+)"?'
    return re.findall(rf"(?m)^[ \t]*(?i:set)\s*\(\s*{variable[1]}\s+{path}\s*\)", source.text)


def _globbed_for(project: Project, source: Source, argument: str) -> list[str]:
    """For the variable of a loop over `file(GLOB)`, the files that the glob finds."""
    loop = rf"(?i:foreach)\s*\(\s*{argument[2:-1]}\s+(?:\$\{{|IN\s+LISTS\s+)(\w+)"
    globs = [
        (source.beside(_VARIABLE.split(written)[-1].lstrip("/")), recurses)
        for listed in re.findall(loop, source.text)
        for recurses, written in re.findall(
            rf'GLOB(\w*)\s+{listed}\s+(?:[A-Z_]+\s+)?"?([^\s")]+)', source.text
        )
    ]
    found = (
        path
        for path in project.paths("cmake")
        for glob, recurses in globs
        if fnmatchcase(path, glob) and (recurses or path.count("/") == glob.count("/"))
    )
    return [posixpath.relpath(path, source.folder or ".") for path in found]


def linked_by(project: Project, statement: Statement) -> list[Source]:
    """The files that one statement pulls in."""
    if statement.command not in _LINKING or not statement.words:
        return []
    names = [word.text for word in statement.words]
    is_cmake = statement.source.language == "cmake"
    return _targets(project, statement.source, statement.command, names if is_cmake else names[1:])


def imported_by(project: Project, source: Source) -> Iterator[Source]:
    """The project's own modules that a Python file imports, found without parsing it."""
    folders = folders_above(source.folder) if source.name == "setup.py" else [source.folder]
    for package, members, modules in _IMPORT.findall(source.text):
        names = [name.split()[0] for name in (members or modules).split(",") if name.strip()]
        for dotted in [package, *(f"{package}.{name}" for name in names)]:
            # Several extensions may share a module further up, through PYTHONPATH or sys.path.
            stems = (posixpath.join(top, dotted.strip(".").replace(".", "/")) for top in folders)
            paths = (path for stem in stems for path in (f"{stem}.py", f"{stem}/__init__.py"))
            found = next((path for path in paths if path in project.files.languages), source.path)
            if found != source.path:
                yield project.files[found]


def children(project: Project, source: Source) -> list[Source]:
    """Found by pattern, in any branch: parsing every build file would take most of a run."""
    if source.language == "python":
        return list(imported_by(project, source))
    return [child for link in source.view(_links) for child in _targets(project, source, *link)]


def _links(source: Source) -> list[tuple[str, list[str]]]:
    pattern = _LINK_PATTERNS.get(source.language)
    links = pattern.findall(f"\n{source.text}") if pattern else ()
    return [(command.lower(), [n.strip("\"'") for n in names.split()]) for command, names in links]


def _parents(project: Project, language: Language) -> dict[Source, list[Source]]:
    index = defaultdict(list)
    for path in project.paths(language):
        for child in dict.fromkeys(project.analysis(children, project.files[path])):
            index[child].append(project.files[path])
    return index


def parents(project: Project, source: Source) -> list[Source]:
    if source.language == "python":
        others = project.mentioning(stem_of(source), "python")
        return [other for other in others if source in imported_by(project, other)]
    return project.analysis(_parents, source.language).get(source, [])


def possible_parents(project: Project, source: Source) -> list[Source]:
    """The CMake files that may add a folder by a path that is computed, or by another command."""
    name, own = posixpath.basename(source.folder), project.analysis(descendants, source)

    def may_add(other: Source) -> bool:
        folders = (
            _VARIABLE.sub("*", path).rstrip("/").rpartition("/")[2]
            for written in _ADDS_A_FOLDER.findall(other.text)
            for path in _folders_meant(project, written)
        )
        is_below = source.is_above(other.path)
        return any(
            is_below if folder == ".." else name and fnmatchcase(name, folder) for folder in folders
        )

    others = (project.files[path] for path in project.paths("cmake"))
    return [other for other in others if other not in own and may_add(other)]


def _folders_meant(project: Project, written: str) -> list[str]:
    """FetchContent gives a name such as `fmt_SOURCE_DIR` to a download, but a project may too."""
    if not (variable := re.search(r"\$\{(\w+_SOURCE_DIR)\}$", written)):
        return [written]
    name = variable[1]
    sets_it = re.compile(rf'(?i:set|get_filename_component)\s*\(\s*{name}\s+"?([^\s")]+)')
    return [
        path for file in project.mentioning(name, "cmake") for path in sets_it.findall(file.text)
    ]


def links_to(project: Project, source: Source) -> list[Statement]:
    """The statements, reachable or not, that pull a build file in."""
    candidates = parents(project, source) if source.language != "python" else []
    return [s for parent in candidates for s in project.analysis(_links_in, parent).get(source, ())]


def _links_in(project: Project, parent: Source) -> dict[Source, list[Statement]]:
    index = defaultdict(list)
    for statement in project.statements(parent):
        for child in dict.fromkeys(linked_by(project, statement)):
            index[child].append(statement)
    return index


def ancestors(project: Project, source: Source) -> list[Source]:
    """The file itself, and the files that pull it in at any depth."""
    return closure([source], project.cached(parents))


def root_files(project: Project, sources: Iterable[Source]) -> list[Source]:
    """The files from which the runs that read these ones start."""
    above = dict.fromkeys(a for source in sources for a in project.analysis(ancestors, source))
    return [source for source in above if not project.analysis(parents, source)]


def descendants(project: Project, *sources: Source) -> list[Source]:
    return closure(sources, project.cached(children))


def family(project: Project, source: Source) -> list[Source]:
    """Every file that a run which reads this one may read."""
    return descendants(project, *project.analysis(ancestors, source))


def family_holding(project: Project, source: Source, word: str) -> list[Source]:
    """The members that hold a word. A thousand subfolders do not each walk their family for it."""
    # A file is among the descendants of those above it, so its siblings have the same answer.
    above = project.analysis(ancestors, source)
    found = project.analysis(_holding_below, tuple(above[1:] or above), word)
    if len(found) < 2:
        return list(found)
    return [member for member in project.analysis(family, source) if member in found]


def _holding_below(project: Project, starts: tuple[Source, ...], word: str) -> set[Source]:
    return {member for member in project.analysis(descendants, *starts) if member.has(word)}


def in_scope(project: Project, source: Source) -> list[Source]:
    """The files that share variables with this one, which a CMake folder's siblings do not."""
    if source.name != "CMakeLists.txt":
        return project.analysis(family, source)
    return list(dict.fromkeys([*descendants(project, source), *with_settings(project, (source,))]))


def with_settings(project: Project, starts: tuple[Source, ...]) -> list[Source]:
    """Some build files, those above them, and what any of these include."""
    above = (a for start in starts for a in project.analysis(ancestors, start))
    return closure(above, project.cached(_included))


def _included(project: Project, source: Source) -> list[Source]:
    below = project.analysis(children, source)
    return [child for child in below if child.name.lower() != "cmakelists.txt"]
