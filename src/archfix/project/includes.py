"""Which C++ files include which, and what follows for the names that a file sees."""

import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Iterator

from archfix.cpp.preprocessor import Macros
from archfix.graphs import closure, nearest, walk
from archfix.project.tree import Project
from archfix.text.languages import UNIT_SUFFIXES
from archfix.text.source import Source, decode

_INCLUDE = re.compile(rb'#(?<![*/] #)(?<!//#)[ \t]*include[ \t]*[<"]([^>"\n]+)')
_TORCH_HEADER = re.compile(r"(?:torch|ATen|c10|THC?)/")
# torch compiles every file as C++, so a `.c` file may hold these.
_TORCH_CPP_HEADER = re.compile(r"(?:torch|ATen|c10)/")
_ONLY_IN_PYTORCH = re.compile(r"ATen/|c10/|torch/(?:extension|torch)\.h")
HOST: Macros = dict.fromkeys(("__CUDACC__", "__NVCC__", "__CUDA_ARCH__"))
"""What is undefined where nvcc is not the compiler."""
_LUA_HEADER = re.compile(r"(?:luaT|lua|lauxlib)\.h")


def is_unit(path: str) -> bool:
    return path.lower().endswith(UNIT_SUFFIXES)


def _by_name(project: Project) -> dict[str, list[str]]:
    index = defaultdict(list)
    for path in project.paths("cpp"):
        index[path.rpartition("/")[2].removesuffix(".in")].append(path)
    return index


def resolve(project: Project, header: str, folder: str) -> list[str]:
    """The project's files that an include may mean: the one beside it, else the nearest."""
    header = header.replace("\\", "/")
    matches = project.analysis(_ending_in, header)
    # One file of that path, or none, is the answer from every folder.
    if len(matches) < 2 and "./" not in header and "//" not in header:
        return matches
    beside = posixpath.normpath(posixpath.join(folder, header))
    if beside in project.files.languages:
        return [beside]
    return nearest(matches, posixpath.dirname(beside))


def _ending_in(project: Project, header: str) -> list[str]:
    tail = "/" + re.sub(r"^(?:\.\.?/)+", "", header)
    named = project.analysis(_by_name).get(header.rpartition("/")[2], ())
    return [path for path in named if f"/{path}".removesuffix(".in").endswith(tail)]


def headers_of(project: Project, path: str) -> list[str]:
    """Read from the bytes without parsing, so dead branches and some comments count too."""
    known = project.files.headers
    if path not in known:
        found = _INCLUDE.findall(project.files.data(path))
        known[path] = [sys.intern(decode(header).replace("\\", "/")) for header in found]
    return known[path]


def _included(project: Project, path: str) -> list[str]:
    folder = path.rpartition("/")[0]
    headers = headers_of(project, path)
    return [found for header in headers for found in resolve(project, header, folder)]


def _includers_by_name(project: Project) -> dict[str, list[str]]:
    includers = defaultdict(list)
    for path in project.paths("cpp"):
        for header in headers_of(project, path):
            includers[header.rpartition("/")[2]].append(path)
    return includers


def _includers(project: Project, path: str) -> list[str]:
    name = posixpath.basename(path).removesuffix(".in")
    candidates = project.analysis(_includers_by_name).get(name, ())
    return [other for other in candidates if path in project.analysis(_included, other)]


def is_included(project: Project, path: str) -> bool:
    return any(other != path for other in project.analysis(_includers, path))


def downwards(project: Project, *paths: str) -> list[str]:
    """The files themselves, and the project's headers that they include at any depth."""
    return closure(paths, lambda path: project.analysis(_included, path))


def compiled_with(project: Project, path: str) -> list[str]:
    """A unit alone, or a header and the files that include it."""
    return [path] if is_unit(path) else upwards(project, path)


def upwards(project: Project, path: str) -> list[str]:
    """The file itself, and the files that include it at any depth."""
    return closure([path], lambda current: project.analysis(_includers, current))


def surroundings(project: Project, path: str) -> Iterator[str]:
    """The files whose names a file may see: its includes, and for a header its includers' too."""
    yield from downwards(project, path)
    if not is_unit(path):
        yield from downwards(project, *upwards(project, path))


def headers_seen(project: Project, source: Source) -> Iterator[str]:
    """Every header that a file gets on this target, as the includes spell it."""

    def included(current: Source) -> Iterator[Source]:
        for include in project.code(current).includes:
            for path in resolve(project, include.header, current.folder):
                yield project.files[path]

    for current in walk([source], included):
        yield from (include.header for include in project.code(current).includes)


def included_live(project: Project, path: str) -> list[str]:
    """The project's headers that a file includes on this target."""
    source = project.files[path]
    code = project.or_skip(path, lambda: project.code(source))
    headers = (include.header for include in (code.includes if code else ()))
    return [found for header in headers for found in resolve(project, header, source.folder)]


def headers_under(project: Project, source: Source, macros: Macros) -> list[str]:
    """The headers that a file itself includes when these macros are known as well."""
    code = project.code(source)
    return [i.header for i in code.includes if code.reachable_with(i.directive.span.start, macros)]


def read_by_host_compiler(project: Project, unit: str) -> list[Source]:
    def included(source: Source) -> Iterator[Source]:
        for header in headers_under(project, source, HOST):
            yield from (project.files[path] for path in resolve(project, header, source.folder))

    return closure([project.files[unit]], included)


def sees_header(project: Project, path: str, pattern: re.Pattern[str]) -> bool:
    """Whether a matching header may reach a file, even through the files that include it."""
    # What surrounds a header is slow to find, and most trees have no such include at all.
    if not is_unit(path) and not project.analysis(_is_included_anywhere, pattern):
        return False
    paths = surroundings(project, path)
    return any(pattern.match(header) for seen in paths for header in headers_of(project, seen))


def _is_included_anywhere(project: Project, pattern: re.Pattern[str]) -> bool:
    headers = (header for path in project.paths("cpp") for header in headers_of(project, path))
    return any(map(pattern.match, headers))


def uses_torch(project: Project, source: Source) -> bool:
    """Lua Torch and C code use TH too, but cannot take PyTorch's C++ in its place."""
    units = [path for path in compiled_with(project, source.path) if is_unit(path)]
    is_only_c = bool(units) and all(path.endswith(".c") for path in units)
    wanted = _TORCH_CPP_HEADER if is_only_c else _TORCH_HEADER
    if any(resolve(project, header, "") for header in ("TH/TH.h", "THC/THC.h")):
        wanted = _ONLY_IN_PYTORCH
    if not project.analysis(sees_header, source.path, wanted):
        return False
    return not any(map(_LUA_HEADER.match, headers_of(project, source.path)))


def compiled_by_nvcc(project: Project, source: Source) -> bool:
    if source.path.endswith((".cu", ".cuh")):
        return True
    return any(path.endswith(".cu") for path in compiled_with(project, source.path))
