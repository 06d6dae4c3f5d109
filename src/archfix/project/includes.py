"""Which C++ files include which, and what follows for the names that a file sees."""

import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Iterator

from archfix.cpp.code import Code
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
_FEW_FILES = 20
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


def code_mentioning(project: Project, source: Source, word: str) -> Iterator[Code]:
    """The code of a file and of the headers below it, parsing only those that hold a word."""
    needle = word.encode()
    for path in downwards(project, source.path):
        if needle in project.files.data(path):
            yield project.code(project.files[path])


def declares(project: Project, source: Source, function: str) -> bool:
    """Whether a file sees a function or method of this name that is the project's own."""
    declaration = re.compile(rf"\w(?<!return)>?[\s&*]+{function}\s*\(")
    return any(declaration.search(code.text) for code in code_mentioning(project, source, function))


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
    paths = surroundings(project, path)
    return any(pattern.match(header) for seen in paths for header in headers_of(project, seen))


def uses_torch(project: Project, source: Source) -> bool:
    """Lua Torch and C code use TH too, but cannot take PyTorch's C++ in its place."""
    wanted = _TORCH_CPP_HEADER if source.path.endswith(".c") else _TORCH_HEADER
    if any(resolve(project, header, "") for header in ("TH/TH.h", "THC/THC.h")):
        wanted = _ONLY_IN_PYTORCH
    if not project.analysis(sees_header, source.path, wanted):
        return False
    return not any(map(_LUA_HEADER.match, headers_of(project, source.path)))


def compiled_by_nvcc(project: Project, source: Source) -> bool:
    if source.path.endswith((".cu", ".cuh")):
        return True
    return any(path.endswith(".cu") for path in compiled_with(project, source.path))


def defines(project: Project, source: Source, name: str) -> bool:
    """Whether the project gives a file its own macro, function or type of this name."""
    return project.analysis(_defines, source.path, name)


def _defines(project: Project, path: str, name: str) -> bool:
    if project.analysis(_file_defines, path, name):
        return True
    # The scan for trigger words already tells which files name it at all.
    holders = project.files.may_hold(name) if "::" not in name else None
    # Finding what surrounds a header reads the whole tree, so a few holders are ruled out first.
    if holders is not None and len(holders) <= _FEW_FILES:
        holders = {other for other in holders if project.analysis(_file_defines, other, name)}
    if holders is None or holders:
        others = (
            other for other in surroundings(project, path) if holders is None or other in holders
        )
        if any(project.analysis(_file_defines, other, name) for other in others):
            return True
    as_flag = re.compile(rf"""(?:-D\s*{name}\b|[("']{name}(?:=|["'],))""")
    return any(name in build.text and as_flag.search(build.text) for build in project.build_files())


def _file_defines(project: Project, path: str, name: str) -> bool:
    namespace, _, short = name.rpartition("::")
    data = project.files.data(path)
    if short.encode() not in data or (namespace and f"namespace {namespace}".encode() not in data):
        return False
    code = project.or_skip(path, lambda: project.code(project.files[path]))
    if not code:
        return False
    for use in code.uses(short):
        before = code.before(use.start)
        if re.search(r"(?:#\s*define|\busing)\Z", before):
            return True
        if re.search(r"\b(?:struct|class)\Z", before) or re.search(r"\btypedef\b[^;(]*\Z", before):
            if re.compile(r"\s*(?:[{:]|;)").match(code.text, use.end):
                return True
        elif re.search(r"\b(?:extern|static)\s[\w\s:*]*\Z", before) and not code.call(use):
            # A pointer of the project's own, as where the driver is loaded at run time.
            if re.compile(r"\s*[;=]").match(code.text, use.end):
                return True
        elif (call := code.call(use)) and not code.directive_at(use.start):
            ends_a_name = re.search(r"[\w*&>]\Z", before)
            returns_a_type = ends_a_name and not re.search(r"\b(?:return|else|do)\Z", before)
            if returns_a_type and re.compile(r"\s*(?:const\s*)?\{").match(code.text, call.span.end):
                return True
    return False
