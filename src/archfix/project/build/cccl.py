"""Finds the translation units that use the toolkit's Thrust, CUB or libcu++."""

import re
from collections.abc import Iterable

from archfix.cpp.preprocessor import Macros
from archfix.project import Project, includes
from archfix.project.build.owners import units_of
from archfix.text.source import Source

CCCL_HEADER = re.compile(
    r"thrust/(?!version\.h)|cub/(?!version\.cuh|cub/)|cooperative_groups|"
    r"cuda/(?:std/\w+|atomic|barrier|pipeline|functional|semaphore|latch|ptx|cmath)$"
)
_SWITCH = re.compile(
    r"#\s*if(?:def| defined)?[ (]+(\w*(?:WITH|USE|ENABLE|HA(?:S|VE))_\w*(?:THRUST|CUB|CCCL))\b"
)


def cccl_units(project: Project, sources: Iterable[Source]) -> list[str]:
    users = [source for source in sources if _includes_cccl(project, source, {})]
    units = dict.fromkeys(unit for source in users for unit in units_of(project, source))
    return [
        unit for unit in units if unit.endswith(".cu") or _host_compiler_sees_cccl(project, unit)
    ]


def is_switched(project: Project, unit: str) -> bool:
    """Whether a unit gets these headers only behind a switch that is named for them."""
    below = [project.files[path] for path in includes.downwards(project, unit)]
    return not any(
        _includes_cccl(project, source, _optional_switches(project, source)) for source in below
    )


def _optional_switches(project: Project, source: Source) -> Macros:
    def is_always_set(macro: str) -> bool:
        builds = (build for build in project.build_files() if macro in build.text)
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
    if any(macro in build.text for build in project.build_files()):
        return False
    defined = re.compile(rf"define\w*\s+{macro}\b(?<!defined {macro})")
    return not any(defined.search(source.text) for source in project.mentioning(macro, "cpp"))


def _host_compiler_sees_cccl(project: Project, unit: str) -> bool:
    seen = includes.read_by_host_compiler(project, unit)
    return any(_includes_cccl(project, source, includes.HOST) for source in seen)
