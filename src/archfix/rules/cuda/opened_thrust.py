"""A global `using namespace thrust` in a file that nvcc compiles as CUDA."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from archfix.catalogue import load_catalogue
from archfix.cpp.includes import add_include
from archfix.project import Project, includes
from archfix.project.build.model import Build
from archfix.project.symbols import Symbols, sight
from archfix.text.branches import has_own_choice
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

if TYPE_CHECKING:
    from archfix.logs.hits import Hit

_DIRECTIVE = r"using\s+namespace\s+(?:::)?thrust\s*;"
_SEEN_TO_FAIL = {"thrust/device_vector.h", "thrust/host_vector.h"}
_ONLY_THRUSTS = re.compile(
    r"device_|host_|(?:constant|counting|discard|permutation|transform|zip)_iterator|_by_key"
    r"|raw_pointer|sequence|gather|scatter|tabulate|m(?:ax|in)imum"
)
# CUDA declares global ones itself.
_NEVER_DECLARED = {"min", "max"}
_POLICIES = ("device", "host", "seq")
_NAMESPACES = {
    "placeholders": "thrust/functional.h",
    "omp": "thrust/system/omp/execution_policy.h",
    "cpp": "thrust/system/cpp/execution_policy.h",
}
"""Each takes an alias, and no using-declaration."""
_PLAIN_CLASS = re.compile(r"_engine|_rand|ranlux|taus88|system_error")
_NO_HOST_CODE = r"(?<![\w-])--?(?:ptx|cubin|fatbin)\b(?!-)|CUDA_PTX_COMPILATION|cuda_compile_ptx"
_CPU_BACK_END = re.compile(r"THRUST_DEVICE_SYSTEM[\s=]+(?!\s|(?:THRUST_DEVICE_SYSTEM_)?CUDA\b)")


def check(source: Source, project: Project) -> Iterator[Fault]:
    build, cuda = Build(project, source), project.target.cuda
    if cuda and cuda >= (12, 1) and any(_directives(project, source)) and "cuda" in build.languages:
        kernels = (project.files[unit] for unit in build.units if unit.endswith(".cu"))
        if any(_SEEN_TO_FAIL.intersection(includes.headers_seen(project, k)) for k in kernels):
            yield from _faults(project, source, is_shown=False)


def fix_build_from_log(hit: "Hit", project: Project) -> Iterator[Fault]:
    stem = re.sub(r"^tmpxft_\w+-\d+_|\.compute_\w+$", "", hit.fields["unit"])
    units = (p for p in project.paths("cpp") if posixpath.basename(p) == f"{stem}.cu")
    seen = set(includes.downwards(project, *units))
    for source in project.mentioning("namespace thrust", "cpp"):
        if source.path in seen:
            yield from _faults(project, source, is_shown=True)


def _directives(project: Project, source: Source) -> Iterator[Span]:
    scopes = project.scopes(source)
    found = (Span(*match.span()) for match in scopes.code.find(_DIRECTIVE))
    return (span for span in found if scopes.block_at(span.start).kind == "file")


def _faults(project: Project, source: Source, is_shown: bool) -> Iterator[Fault]:
    code = project.code(source)
    if includes.resolve(project, "thrust/device_vector.h", source.folder):
        return
    for span in _directives(project, source):
        files = _files_under_the_directive(project, source)
        has_std = _opens_std(files)
        names = _bare_names(files, has_std)
        lines = [f"using thrust::{name};" for name in names]
        homes = {_headers_by_name()[name][0] for name in names}
        for name, header in _NAMESPACES.items():
            if _is_bare_anywhere(files, name) and not (has_std and name == "placeholders"):
                lines.append(f"namespace {name} = thrust::{name};")
                homes.add(header)
        joined = f"\n{source.indent_at(span.start)}".join(lines)
        # Unlike the directive, a declaration needs its name to be declared by then.
        absent = sorted(header for header in homes if add_include(code, header, span.start))
        lacking = "".join(f"#include <{header}>\n" for header in absent)
        if lacking and source.text[source.line_span(span.start).start : span.start].strip():
            lacking = f"\n{lacking}"
        edit = source.replace(span, lacking + joined) if lines else source.delete_lines(span, "//")
        is_chosen = has_own_choice(code.arms_at(span.start))
        doubt = "unless the build passes over it" if is_chosen and not is_shown else ""
        if not is_shown and _may_run_on_the_cpu(project, source):
            doubt = "unless the build takes one of Thrust's back ends for the CPU"
        if not is_shown and Build(project, source).has_flag(_NO_HOST_CODE):
            doubt = "unless nvcc makes only device code of it"
        cure = "the names in use are listed" if lines else "nothing needs it"
        message = f"this directive makes nvcc's own code ambiguous; {cure}"
        yield Fault(source, span.start, message, [edit], doubt=doubt)


def _may_run_on_the_cpu(project: Project, source: Source) -> bool:
    """Only the CUDA back end declares the namespaces that clash."""
    paths = sight.files_in_sight(project, source.path, "THRUST_DEVICE_SYSTEM")
    defines = re.compile(rf"define\s+{_CPU_BACK_END.pattern}")
    is_defined = any(defines.search(project.files[path].text) for path in paths)
    return is_defined or Build(project, source).has_flag(_CPU_BACK_END)


@cache
def _headers_by_name() -> dict[str, list[str]]:
    """The header that declares each, and then those that bring it."""
    headers: dict[str, list[str]] = {}
    for entry in load_catalogue()["thrust-includes"].include:
        for name in entry.names:
            headers.setdefault(name.removeprefix("thrust::"), [entry.header, *entry.also_from])
    return {name: own for name, own in headers.items() if name not in _NEVER_DECLARED}


def _files_under_the_directive(project: Project, source: Source) -> list[Symbols]:
    paths = includes.downwards(project, *includes.upwards(project, source.path))
    return [Symbols(project, project.files[path]) for path in paths]


def _opens_std(files: list[Symbols]) -> bool:
    return any(any(s.code.find(r"using\s+namespace\s+std\b")) for s in files)


def _is_bare_anywhere(files: list[Symbols], name: str) -> bool:
    return any(_is_bare(s, use, name) for s in files for use in s.code.uses(name))


def _bare_names(files: list[Symbols], has_std: bool) -> list[str]:
    """Thrust's names that are spelled without it, wherever the directive holds."""
    headers = {include.header for symbols in files for include in symbols.code.includes}
    return sorted(
        name
        for name, homes in _headers_by_name().items()
        # Where std has the name too, Thrust's was in sight only with its header.
        if _ONLY_THRUSTS.search(name) or headers.intersection(homes) or not has_std
        if _is_bare_anywhere(files, name)
    )


def _is_bare(symbols: Symbols, use: Span, name: str) -> bool:
    code = symbols.code
    if code.before(use.start).endswith("::") or symbols.is_member(use):
        return False
    if name in _POLICIES:
        is_in_place = code.before(use.start).endswith("(") and _follows(symbols, use, r",|\.on\b")
    elif name in _NAMESPACES:
        is_in_place = _follows(symbols, use, "::") or code.before(use.start).endswith("namespace")
    else:
        is_in_place = _follows(symbols, use, r"[(<]") or bool(_PLAIN_CLASS.search(name))
    return is_in_place and not symbols.is_own(use)


def _follows(symbols: Symbols, use: Span, pattern: str) -> bool:
    return bool(re.compile(rf"\s*(?:{pattern})").match(symbols.code.text, use.end))
