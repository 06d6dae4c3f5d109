"""Headers from outside the tree: those whose names archfix knows, and those that it cannot see."""

import re
from collections.abc import Callable

from archfix.cpp.code import Code
from archfix.cpp.declarations import Declaration
from archfix.cpp.includes import NAMES_A_VENDOR
from archfix.graphs import walk
from archfix.project import Project, includes
from archfix.project.build.products import RUNTIME_HEADERS, is_made, makes_runtime_header
from archfix.project.build.unit_languages import languages_of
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
    "|byteswap|endian|elf|fnmatch|glob|grp|pwd|iconv|ifaddrs|langinfo|spawn|syslog|ucontext|utime"
    "|[wW]indows|windowsx|mmsystem|io|direct|process|conio|tchar"
)
SYSTEM_HEADER = re.compile(rf"(?:{_C_AND_POSIX}|sys/\w+)\.h")
_TOOLKIT = (
    r"cuda(?:_runtime\w*|_fp\d+|_bf16|_profiler_api|_\w*interop|_texture_types|_surface_types"
    r"|_pipeline|_occupancy|_device_runtime_api|GL|EGL|Profiler|Typedefs)?|cu(?:blas|dnn|fft|rand|solver|sparse|Complex|pti)\w*|nccl|npp\w*|nv(?:rtc|ml|Tools)\w*"
    r"|(?:device|driver|vector|math|texture|surface|host|builtin|common|library|sm_\d\d)_"
    r"(?:\w*functions|types|constants|defines|launch_parameters|\w*intrinsics)|mma|cooperative_groups"
)
_LIBRARIES = (
    "sys|arpa|netinet|linux|bits|mach|GL|GLFW|GLUT|OpenGL|X11|SDL2?|thrust|cub|crt|nvtx3"
    "|cooperative_groups|hip|hipcub|torch|ATen|c10|THC?|pybind11|numpy|Eigen|unsupported|cutlass"
    "|cute|boost|opencv2?|glm|gtest|gmock|gflags|gsl|tbb|fmt|spdlog|nlohmann"
)
# The samples' helpers, a few more libraries, and what a build generates about itself.
_SINGLE_HEADERS = (
    r"Python|TH\w*|helper_(?:cuda\w*|functions|timer|string|image|gl|math)|mex|cblas|mkl\w*|fftw3"
    r"|lapacke?|hdf5|zlib|png|jpeglib|cv|highgui|NvInfer\w*|(?:.*/)?\w*(?i:config|version|export)"
)
_KNOWN = re.compile(
    rf"[a-z_0-9]+|(?:{_C_AND_POSIX}|{_TOOLKIT}|{_SINGLE_HEADERS})\.(?:h|hpp|cuh)"
    rf"|(?:{_LIBRARIES})/.*|cuda/(?:std/.*|[\w/]+|experimental/.*)"
)
_ALWAYS_THERE = re.compile(
    rf"[a-z_0-9]+|(?:{_C_AND_POSIX}|{_TOOLKIT}|cuda_\w+)\.h"
    r"|(?:cuda|cub|thrust|crt|cooperative_groups|nv|torch|ATen|c10)/.*"
)
_ABOUT_THE_BUILD = re.compile(rf"^(?!(?:{_LIBRARIES})/).*(?i:config|version|export)\.h")
_CONFIGURED = re.compile(
    r"""(?i:configure_file)\s*\(\s*"?(?:\S*/)?([^\s/"]+)"?\s+"?(?:[^\s)]*/)?([^\s/")]+)"""
)
_FUNCTION_MACRO = re.compile(r"#[ \t]*define[ \t]+\w+\(")
_SHIM = re.compile(r"(?i)compat|shim|legacy|polyfill|backport|portab")
_MAPPED = re.compile(rb"#[ \t]*define[ \t]+(cuda[A-Z]\w+)(?:\(.*?\))?[ \t]+(?:hip|musa)[A-Z]")
_CUDAS_OWN = re.compile(
    r"cuda(?:_runtime(?:_api)?|_fp16)?\.h|cu(?:blas|fft|rand|sparse|dnn)\w*\.h|helper_cuda\.h"
    r"|(?:thrust|cub|ATen/cuda|c10/cuda|THC)/"
)
_HIPCUB_AS_CUB = re.compile(r"namespace\s+cub\s*=\s*(?:::)?hipcub|define\s+cub\s+hipcub")
_EMBEDS_TEXT = re.compile(r"\bxxd\b|\bbin2[ch]\b|-[bI] binary")
_COMPILES_TEXT = ("nvrtcCreateProgram", "jitify", "SourceModule", "RawModule", "RawKernel", "nvrtc")


def sees_cuda(project: Project, path: str) -> bool:
    """Whether a file gets CUDA's own headers, which no emulator or loader can stand beside."""
    units = [other for other in includes.compiled_with(project, path) if includes.is_unit(other)]
    for_host = {unit for unit in units if project.analysis(languages_of, unit) != {"cuda"}}

    def includes_one(other: str) -> bool:
        return any(map(_CUDAS_OWN.match, project.analysis(includes.headers_for_host, other)))

    if project.analysis(makes_runtime_header) and for_host:
        return False
    including = project.include_graph.including(_CUDAS_OWN)
    return for_host <= including and for_host <= includes.host_readers(
        project, for_host, including, includes_one
    )


def is_a_stub(entry: Declaration) -> bool:
    """Whether it is declared only for the builds that leave out one of the toolkit's headers."""
    arms = entry.code.arms_at(entry.name_span.start)
    others = {other for arm in arms if arm.is_own_choice for other in arm.siblings} - {*arms}
    wanted = (line.directive for line in entry.code.includes if _CUDAS_OWN.match(line.header))
    return bool(others) and any(others.intersection(line.arms[-1:]) for line in wanted)


def is_compiled_at_run_time(project: Project, path: str) -> bool:
    """Whether a tree compiles kernels as it runs, and names or embeds this file or an includer."""
    if not any(project.paths_mentioning(word, "cpp", "python") for word in _COMPILES_TEXT):
        return False
    for other in includes.upwards(project, path):
        name = other.rpartition("/")[2]
        quoted = re.compile(rf"""(?m)^(?![ \t]*#[ \t]*include).*["'/]{re.escape(name)}["']""")
        readers = project.mentioning(name, "cpp", "python")
        if any(quoted.search(r.text) and "setup" not in r.name for r in readers):
            return True
        builds = project.build_files_mentioning(name)
        if any(_EMBEDS_TEXT.search(build.text) for build in builds):
            return True
    return False


def sees_unknown_header(project: Project, path: str) -> bool:
    """Whether a file is compiled with a header that may declare any name at all."""
    return _sees(project, path, lambda _: True)


def may_be_absent(project: Project, header: str, folder: str) -> bool:
    """Whether a header is neither in the tree nor part of the compiler, the toolkit or torch."""
    return not _ALWAYS_THERE.fullmatch(header) and not includes.resolve(project, header, folder)


def sees_generated_header(project: Project, path: str) -> bool:
    """Whether a file gets a header that its build writes, such as `config.h`."""
    headers = set(includes.headers_seen(project, project.files[path]))
    absent = (h for h in headers if "." in h and not includes.resolve(project, h, ""))
    return any(project.analysis(is_made, header.rpartition("/")[2]) for header in absent)


def sees_shim(project: Project, path: str) -> bool:
    """Whether such a header is named as one that brings old names back."""
    # Reading what a file includes is slow, and few trees name such a header at all.
    return project.analysis(_names_a_shim) and _sees(project, path, _SHIM.search)


def _names_a_shim(project: Project) -> bool:
    headers = {h for path in project.paths("cpp") for h in includes.headers_of(project, path)}
    return any(_SHIM.search(h) and _is_unknown(project, h, "") for h in headers)


def _sees(project: Project, path: str, counts: Callable[[str], object]) -> bool:
    def reaches_one(start: str) -> bool:
        below = walk([start], lambda current: includes.included_live(project, current))
        return any(any(map(counts, project.analysis(_unknown_in, other))) for other in below)

    forced = project.analysis(forced_includes)
    is_forced = (any(map(reaches_one, paths)) if paths else counts("") for paths in forced)
    if reaches_one(path) or any(is_forced):
        return True
    # One unit without such a header is enough for the name to be missing there.
    units = [other for other in includes.upwards(project, path)[1:] if includes.is_unit(other)]
    units = [unit for unit in units if unit.endswith(".cu")] or units
    return bool(units) and all(map(reaches_one, units))


def _unknown_in(project: Project, path: str) -> list[str]:
    """A header that a macro names is given without a name."""
    code = project.code(project.files[path])
    count = sum(directive.name == "include" and directive.live for directive in code.directives)
    named = [i.header for i in code.includes if _is_unknown(project, i.header, code.source.folder)]
    return [*named, ""] if count > len(code.includes) else named


def _is_unknown(project: Project, header: str, folder: str) -> bool:
    # A library's own folder has such headers too, but `cublas_compat.h` is not cuBLAS's.
    is_known = _KNOWN.fullmatch(header) and ("/" in header or not _SHIM.search(header))
    if header in RUNTIME_HEADERS and project.analysis(makes_runtime_header):
        return True
    if is_known and _ABOUT_THE_BUILD.search(header):
        is_known = not project.analysis(_is_generated_with_code, header.rpartition("/")[2])
    return not is_known and not includes.resolve(project, header, folder)


def _is_generated_with_code(project: Project, name: str) -> bool:
    """Whether a header that the build writes may hold more than settings."""
    builds = project.build_files_mentioning(name)
    if any(_FUNCTION_MACRO.search(build.text) for build in builds):
        return True
    configured = (pair for build in builds for pair in _CONFIGURED.findall(build.text))
    for template in {old for old, new in configured if new == name}:
        paths = [p for p in project.paths("cmake", "cpp") if p.rpartition("/")[2] == template]
        texts = [project.files[path].text for path in paths]
        if not texts or any("#include" in text or _FUNCTION_MACRO.search(text) for text in texts):
            return True
    return False


def mapped_names(project: Project, path: str) -> set[str]:
    """CUDA's names that a file's headers define as another maker's, in any branch."""
    holders = files_in_sight(project, path, "define")
    return {
        name.decode() for other in holders for name in _MAPPED.findall(project.files.data(other))
    }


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
