"""Which C++ files include which, and what follows for the names that a file sees."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator

from archfix.cpp.code import Include
from archfix.cpp.preprocessor import Macros, may_take, target_macros
from archfix.graphs import closure, walk
from archfix.project.tree import Project
from archfix.text.languages import UNIT_SUFFIXES
from archfix.text.source import Source

_TORCH_HEADER = re.compile(r"(?:torch|ATen|c10|THC?)/")
# torch compiles every file as C++, so a `.c` file may hold these.
_TORCH_CPP_HEADER = re.compile(r"(?:torch|ATen|c10)/")
_ONLY_IN_PYTORCH = re.compile(r"ATen/|c10/|torch/(?:extension|torch)\.h")
HOST: Macros = dict.fromkeys(("__CUDACC__", "__NVCC__", "__CUDA_ARCH__"))
"""What is undefined where nvcc is not the compiler."""
_MARK_OF_TORCH = "c10/core/TensorImpl.h"
_LUA_HEADER = re.compile(r"(?:luaT|lua|lauxlib)\.h")


def is_unit(path: str) -> bool:
    return path.lower().endswith(UNIT_SUFFIXES)


def resolve(project: Project, header: str, folder: str) -> list[str]:
    """The project's files that an include may mean: the one beside it, else the nearest."""
    return project.include_graph.resolve(header, folder)


def headers_of(project: Project, path: str) -> list[str]:
    """Read from the bytes without parsing, so dead branches and some comments count too."""
    return project.include_graph.headers_of(path)


def is_included(project: Project, path: str) -> bool:
    return any(other != path for other in project.include_graph.includers(path))


def downwards(project: Project, *paths: str) -> list[str]:
    """The files themselves, and the project's headers that they include at any depth."""
    return closure(paths, project.include_graph.included)


def compiled_with(project: Project, path: str) -> list[str]:
    """A unit alone, or a header and the files that include it."""
    return (
        [path] if is_unit(path) and not is_part_of_a_cu(project, path) else upwards(project, path)
    )


def is_part_of_a_cu(project: Project, path: str) -> bool:
    """Whether a `.c` or `.cpp` file holds kernels, and a `.cu` file includes it."""
    if path.endswith(".cu") or b"__global__" not in project.files.data(path):
        return False
    return is_unit(path) and any(other.endswith(".cu") for other in upwards(project, path))


def upwards(project: Project, path: str) -> list[str]:
    """The file itself, and the files that include it at any depth."""
    return closure([path], project.include_graph.includers)


def headers_seen(project: Project, source: Source) -> Iterator[str]:
    """Every header that a file gets on this target, as the includes spell it."""
    for path in walk([source.path], project.cached(_included_live)):
        yield from (include.header for include in project.includes(path))


def live_in(project: Project, path: str) -> list[Include]:
    """A file's includes on this target; none where it cannot be read."""
    return project.or_skip(path, lambda: project.includes(path)) or []


def included_live(project: Project, path: str) -> list[str]:
    """The project's headers that a file includes on this target."""
    return project.analysis(_included_live, path)


def _included_live(project: Project, path: str) -> list[str]:
    if not project.include_graph.included(path):
        return []
    live, folder = live_in(project, path), path.rpartition("/")[0]
    return [found for include in live for found in resolve(project, include.header, folder)]


def gets_live(project: Project, path: str, header: str) -> bool:
    """Whether a file is the header, or includes it at any depth on this target."""
    # Only the files on the way between the two are parsed, and one way is enough.
    between, pending, seen = project.analysis(_above, header), [path], {path}
    while pending and header not in seen:
        following = [p for p in included_live(project, pending.pop()) if p in between]
        new = [other for other in following if other not in seen]
        seen.update(new)
        pending += sorted(new, key=between.__getitem__, reverse=True)
    return header in seen


def _above(project: Project, header: str) -> dict[str, int]:
    """Its includers at any depth, numbered from the nearest."""
    return {path: number for number, path in enumerate(upwards(project, header))}


def headers_under(project: Project, path: str, macros: Macros) -> list[str]:
    """The headers that a file itself includes when these macros are known as well."""
    live, known = project.includes(path), {**target_macros(project.target), **macros}
    taken = {arms for arms in {i.directive.arms for i in live} if may_take(arms, known)}
    return [include.header for include in live if include.directive.arms in taken]


def headers_for_host(project: Project, path: str) -> list[str]:
    return headers_under(project, path, HOST)


def _included_by_host_compiler(project: Project, path: str) -> list[str]:
    headers, folder = project.analysis(headers_for_host, path), path.rpartition("/")[0]
    return [found for header in headers for found in resolve(project, header, folder)]


def host_readers(
    project: Project, units: Iterable[str], including: Container[str], counts: Callable[[str], bool]
) -> set[str]:
    """The units in which the host compiler comes to a file that counts, and the files between.

    `including` holds every file that may lead to one. Each is read once, for all of the units.
    """
    includers = defaultdict(list)

    def included(path: str) -> list[str]:
        found = [p for p in project.analysis(_included_by_host_compiler, path) if p in including]
        for other in found:
            includers[other].append(path)
        return found

    read = closure((unit for unit in units if unit in including), included)
    return set(closure(filter(counts, read), includers.__getitem__))


def sees_header(project: Project, path: str, pattern: re.Pattern[str]) -> bool:
    """Whether a matching header may reach a file, even through the files that include it."""
    graph = project.include_graph
    return path in graph.including(pattern) or (not is_unit(path) and path in graph.seeing(pattern))


def _torch_folders(project: Project) -> tuple[str, ...]:
    """Where the tree holds torch's own headers."""
    homes = [path.removesuffix(_MARK_OF_TORCH) for path in resolve(project, _MARK_OF_TORCH, "")]
    return tuple(f"{home}{name}/" for home in homes for name in ("ATen", "c10", "torch"))


def uses_torch(project: Project, source: Source) -> bool:
    """Lua Torch and C code use TH too, but cannot take PyTorch's C++ in its place."""
    return project.analysis(_uses_torch, source.path)


def _uses_torch(project: Project, path: str) -> bool:
    is_torch_itself = path.startswith(project.analysis(_torch_folders))
    if is_torch_itself or not sees_header(project, path, _TORCH_HEADER):
        return False
    # Lazily, as a header of a large library has thousands of units, and one of C++ settles it.
    around = [path] if is_unit(path) else walk([path], project.include_graph.includers)
    units = filter(is_unit, around)
    is_only_c = next(units, "").endswith(".c") and all(unit.endswith(".c") for unit in units)
    wanted = _TORCH_CPP_HEADER if is_only_c else _TORCH_HEADER
    if any(resolve(project, header, "") for header in ("TH/TH.h", "THC/THC.h")):
        wanted = _ONLY_IN_PYTORCH
    if not sees_header(project, path, wanted):
        return False
    return not any(map(_LUA_HEADER.match, headers_of(project, path)))


def compiled_by_nvcc(project: Project, source: Source) -> bool:
    if source.path.endswith((".cu", ".cuh")):
        return True
    return any(path.endswith(".cu") for path in compiled_with(project, source.path))
