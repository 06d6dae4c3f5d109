"""Finds the translation units that use the toolkit's Thrust, CUB or libcu++."""

import re
from collections.abc import Iterable

from archfix.cpp.preprocessor import Macros
from archfix.graphs import closure, walk
from archfix.project import Project, includes
from archfix.project.build.reach import reached
from archfix.text.source import Source

CCCL_HEADER = re.compile(
    r"thrust/(?!version\.h)|cub/(?!version\.cuh|cub/)|cooperative_groups|"
    r"cuda/(?:std/\w+|atomic|barrier|pipeline|functional|semaphore|latch|ptx|cmath)$"
)
_SWITCH = re.compile(
    r"#\s*if(?:def| defined)?[ (]+(\w*(?:WITH|USE|ENABLE|HA(?:S|VE))_\w*(?:THRUST|CUB|CCCL))\b"
)


def cccl_units(project: Project, sources: Iterable[Source]) -> list[str]:
    users = [source.path for source in sources if _includes_cccl(project, source, {})]
    return [
        unit
        for unit in _units_of_all(project, users)
        if unit.endswith(".cu") or unit in project.analysis(_seeing_cccl_without_nvcc)
    ]


def _units_of_all(project: Project, paths: list[str]) -> list[str]:
    """In the order of the files, whose includers are each walked once."""
    seen: set[str] = set()

    def new_includers(path: str) -> list[str]:
        return [other for other in project.include_graph.includers(path) if other not in seen]

    found: list[str] = []
    for path in paths:
        if includes.is_unit(path):
            found.append(path)
        elif path not in seen:
            above = closure([path], new_includers)
            seen.update(above)
            found += filter(includes.is_unit, above)
    return [unit for unit in dict.fromkeys(found) if reached(project, unit)]


def is_switched(project: Project, unit: str) -> bool:
    """Whether a unit gets these headers only behind a switch that is named for them."""
    holders = project.include_graph.holders_of(CCCL_HEADER)
    below = walk([unit], project.include_graph.included)
    return not any(project.analysis(_is_unswitched, path) for path in below if path in holders)


def _is_unswitched(project: Project, path: str) -> bool:
    source = project.files[path]
    return _includes_cccl(project, source, _optional_switches(project, source))


def _optional_switches(project: Project, source: Source) -> Macros:
    def is_always_set(macro: str) -> bool:
        builds = project.build_files_mentioning(macro)
        statements = (s for build in builds for s in project.flag_statements(build))
        return any(f"D{macro}" in s.text and not s.guard for s in statements)

    return dict.fromkeys(name for name in _SWITCH.findall(source.text) if not is_always_set(name))


def _includes_cccl(project: Project, source: Source, macros: Macros) -> bool:
    switches = _SWITCH.findall(source.text)
    unused = dict.fromkeys(name for name in switches if project.analysis(_is_never_set, name))
    seen = includes.headers_under(project, source, {**unused, **macros})
    headers = filter(CCCL_HEADER.match, seen)
    return any(not includes.resolve(project, header, source.folder) for header in headers)


def _is_never_set(project: Project, macro: str) -> bool:
    if project.build_files_mentioning(macro):
        return False
    defined = re.compile(rf"define\w*\s+{macro}\b(?<!defined {macro})")
    return not any(defined.search(source.text) for source in project.mentioning(macro, "cpp"))


def _seeing_cccl_without_nvcc(project: Project) -> set[str]:
    holders = map(project.files.__getitem__, sorted(project.include_graph.holders_of(CCCL_HEADER)))
    users = [source.path for source in holders if _includes_cccl(project, source, includes.HOST)]
    return includes.host_readers(project, users)
