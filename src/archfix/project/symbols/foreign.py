"""Headers from outside the tree: those whose names archfix knows, and those that it cannot see."""

import re

from archfix.cpp.code import Code
from archfix.cpp.includes import NAMES_A_VENDOR
from archfix.graphs import walk
from archfix.project import Project, includes
from archfix.project.symbols.sight import files_in_sight, forced_includes
from archfix.text.branches import conditions_around
from archfix.text.source import Span

VENDOR_NAMESPACES = frozenset({
    "std", "cuda", "cub", "thrust", "cooperative_groups", "nvcuda", "at", "c10", "torch", "chrono",
})  # fmt: skip
_C_AND_POSIX = (
    "assert|complex|ctype|errno|fenv|float|inttypes|iso646|limits|locale|math|setjmp|signal"
    r"|std\w+|string|strings|time|wchar|wctype|unistd|fcntl|dirent|dlfcn|getopt|malloc|memory"
    r"|pthread|sched|semaphore|libgen|execinfo|poll|netdb|termios|alloca|\w*intrin|omp|mpi"
    "|[wW]indows|windowsx|mmsystem|io|direct|process|conio|tchar"
)
_TOOLKIT = (
    r"cuda\w*|cu(?:blas|dnn|fft|rand|solver|sparse|Complex|pti)\w*|nccl|npp\w*|nv(?:rtc|ml|Tools)\w*"
    r"|(?:device|driver|vector|math|texture|surface|host|builtin|sm_\d\d)_\w+|mma|cooperative_groups"
)
_LIBRARIES = (
    "sys|arpa|netinet|linux|bits|GL|GLFW|GLUT|OpenGL|thrust|cub|cuda|crt|nvtx3|cooperative_groups|hip|hipcub"
    "|torch|ATen|c10|THC?|pybind11|numpy|Eigen|cutlass|cute|boost"
)
_HIPCUB_AS_CUB = re.compile(r"namespace\s+cub\s*=\s*(?:::)?hipcub|define\s+cub\s+hipcub")
_KNOWN = re.compile(
    rf"[a-z_0-9]+|(?:{_C_AND_POSIX}|{_TOOLKIT}|Python|TH\w*)\.(?:h|hpp|cuh)|(?:{_LIBRARIES})/.*"
)


def sees_unknown_header(project: Project, path: str) -> bool:
    """Whether a file is compiled with a header that may declare any name at all."""

    def reaches_one(start: str) -> bool:
        below = walk([start], lambda current: includes.included_live(project, current))
        return any(project.analysis(_includes_unknown, other) for other in below)

    forced = project.analysis(forced_includes)
    if reaches_one(path) or any(not paths or any(map(reaches_one, paths)) for paths in forced):
        return True
    # One unit without such a header is enough for the name to be missing there.
    units = [other for other in includes.upwards(project, path)[1:] if includes.is_unit(other)]
    units = [unit for unit in units if unit.endswith(".cu")] or units
    return bool(units) and all(map(reaches_one, units))


def _includes_unknown(project: Project, path: str) -> bool:
    code = project.code(project.files[path])
    named = sum(directive.name == "include" and directive.live for directive in code.directives)
    return named > len(code.includes) or any(
        not _KNOWN.fullmatch(include.header)
        and not includes.resolve(project, include.header, code.source.folder)
        for include in code.includes
    )


def would_break_hip(project: Project, code: Code, header: str, use: Span) -> bool:
    """Whether code that AMD's compiler reads too would come to need a header that only CUDA has."""
    if not header.startswith(("cuda/", "cub/")):
        return False
    if any(map(NAMES_A_VENDOR.search, conditions_around(code.arms_at(use.start)))):
        return False
    others = files_in_sight(project, code.source.path, "hipcub")
    return any(_HIPCUB_AS_CUB.search(project.code(project.files[path]).masked) for path in others)


def is_vendored(project: Project, path: str, library: str) -> bool:
    """A project with its own copy of a library gets its names from that copy."""
    source, markers = project.files[path], (f"{library}/version.h", f"{library}/{library}.cuh")
    # A path such as "external/cub/cub.cuh" shows the copy even where its submodule is empty.
    headers = [include.header for include in project.code(source).includes]
    by_path = any(f"/{marker}" in header for header in headers for marker in markers)
    return by_path or any(includes.resolve(project, marker, source.folder) for marker in markers)
