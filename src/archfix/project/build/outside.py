"""Folders outside the tree that a build searches. They may hold what the toolkit has dropped."""

import re
from collections.abc import Iterable, Iterator

from archfix.builds.statements import Statement, Word, references
from archfix.graphs import folders_above
from archfix.project.build.variables import Variables
from archfix.project.tree import Project
from archfix.text.source import Source

_INCLUDE_OPTIONS = ("-isystem", "-I")
_OF_A_KNOWN_LIBRARY = re.compile(
    r"(?i)cuda|nvidia|nvcc|nvhpc|(?<![a-z])(?:cu[a-z]*|nv|gl[a-z]*|hip|qt)(?![a-z])|toolkit|sdk"
    r"|samples|torch|python|numpy|pybind|mpi|opencv|opengl|boost|eigen|nccl|rocm|matlab|mkl|blas"
    r"|fftw|hdf5|gtest|x11|sdl|png|jpeg|zlib|tensorrt"
)
_HAS_NO_COMPILER = re.compile(r"(?i)cuda|cmake|\$\{?PATH\b")
_INSIDE_THE_TREE = re.compile(r"CURDIR|PWD|CMAKE_\w+|\w+_(?:SOURCE|BINARY)_DIR|(?:top_)?srcdir")


def include_folders(project: Project, builds: Iterable[Source]) -> Iterator[str]:
    """As the builds write them, with the values of their variables."""
    for build in builds:
        for statement in project.flag_statements(build) if build.language != "python" else ():
            is_list = statement.command.endswith("include_directories")
            words = [word.text for word in statement.words]
            for folder in words if is_list else _values(words, _INCLUDE_OPTIONS):
                if found := _outside(project, build, folder):
                    yield found


def has_own_folder(project: Project, statement: Statement, library: Word) -> bool:
    """Whether the last `-L` before a library is a folder outside the tree and the toolkit."""
    words = [word.text for word in statement.words if word.start < library.start]
    return any(_outside(project, statement.source, f) for f in _values(words, ("-L",))[-1:])


def _values(words: list[str], options: tuple[str, ...]) -> list[str]:
    return [
        word.removeprefix(option) or following
        for word, following in zip(words, [*words[1:], ""], strict=False)
        for option in options
        if word.startswith(option)
    ]


def _outside(project: Project, build: Source, folder: str) -> str:
    variables, folder = Variables.around(project, build), folder.strip("\"'\\")
    spelled = variables.expanded(folder)
    return (
        spelled
        if _leaves(variables, build, folder) and not _OF_A_KNOWN_LIBRARY.search(spelled)
        else ""
    )


def _leaves(variables: Variables, build: Source, folder: str, depth: int = 0) -> bool:
    first = re.match(r"\$(?:ENV)?[({]?\w+[)}]?", folder)
    if not first:
        path = build.beside(folder)
        return path.startswith(("../", "/opt/", "/home/", "~"))
    name = min(references(first[0]), default="")
    if not name or _INSIDE_THE_TREE.fullmatch(name) or depth > 4:
        return False
    # What no build file sets comes from the environment, or from a package that is looked for.
    writers = variables.writers(name)
    values = (word.text + folder[first.end() :] for w in writers for word in w.words[:1])
    return not writers or any(_leaves(variables, build, value, depth + 1) for value in values)


def path_setter(project: Project, build: Source) -> Source | None:
    """A script that runs a build with a folder of its own choice on `PATH`, other than CUDA's."""
    above = folders_above(build.folder)
    for script in project.mentioning("PATH", "shell"):
        if script.folder in above and re.search(r"(?m)^[^#\n]*\bc?make\b", script.text):
            values = re.findall(r"(?m)^[^#\n]*\bPATH=(\S+)", script.text)
            folders = (folder for value in values for folder in value.split(":"))
            if not all(map(_HAS_NO_COMPILER.search, folders)):
                return script
    return None
