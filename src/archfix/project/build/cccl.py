"""Finds the translation units that use the toolkit's Thrust, CUB or libcu++."""

import posixpath
import re
from collections.abc import Callable, Iterable

from archfix.cpp.preprocessor import Macros
from archfix.graphs import closure, walk
from archfix.project import Project, includes
from archfix.project.build.defaults import runs_by_default
from archfix.project.build.reach import reached
from archfix.text.branches import Arm, conditions_around, has_own_choice
from archfix.text.source import Source, decode

CCCL_HEADER = re.compile(
    r"thrust/(?!version\.h)|cub/(?!version\.cuh|cub/)|cooperative_groups|"
    r"cuda/(?:std/\w+|atomic|barrier|pipeline|functional|semaphore|latch|ptx|cmath)$"
)
_SWITCH = re.compile(
    rb"#\s*if(?:def| defined)?[ (]+(\w*(?:WITH|USE|ENABLE|HA(?:S|VE))_\w*(?:THRUST|CUB|CCCL))\b"
)
_LOOKS_FOR_IT = re.compile(
    r"""__has_include\s*\(\s*(?:[<"](?:thrust/|cub/|cuda/|cooperative)|\w)"""
)
_ASKS_FOR_A_STANDARD = re.compile(
    r"(?:__cplusplus|_MSVC_LANG)\W+20(?:1[4-9]|2\d)|__cplusplus\s*(?:>|<=)\s*2011|__cpp_[a-z]"
)


def cccl_units(project: Project, sources: Iterable[Source]) -> list[str]:
    graph = project.include_graph
    holders = graph.holders_of(CCCL_HEADER)
    paths = (source.path for source in sources if source.path in holders)
    units = _units_of_all(project, [path for path in paths if _includes_cccl(project, path, {})])
    for_host = includes.host_readers(
        project,
        (unit for unit in units if not unit.endswith(".cu")),
        graph.including(CCCL_HEADER),
        lambda path: path in holders and _includes_cccl(project, path, includes.HOST),
    )
    return [unit for unit in units if unit.endswith(".cu") or unit in for_host]


def host_units_with(
    project: Project, header: re.Pattern[str], is_wanted: Callable[[Project, str], bool]
) -> list[str]:
    """The C++ units that surely get such a header from the toolkit."""
    graph = project.include_graph
    holders, including = graph.holders_of(header), graph.including(header)
    units = (p for p in sorted(including) if includes.is_unit(p) and not p.endswith((".cu", ".c")))
    wanted = [unit for unit in units if is_wanted(project, unit)]

    def has_it(path: str) -> bool:
        lines = project.includes(path) if path in holders else ()
        plain = (i.header for i in lines if not has_own_choice(i.directive.arms))
        for_host = set(plain).intersection(project.analysis(includes.headers_for_host, path))
        return any(header.match(h) and not includes.resolve(project, h, "") for h in for_host)

    readers = includes.host_readers(project, wanted, including, has_it)
    return [unit for unit in wanted if unit in readers]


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
    return unit not in project.analysis(_including_unswitched)


def _including_unswitched(project: Project) -> set[str]:
    graph = project.include_graph
    holders = sorted(graph.holders_of(CCCL_HEADER))
    users = (p for p in holders if _includes_cccl(project, p, _optional_switches(project, p)))
    return set(closure(users, graph.includers))


def is_only_if_found(project: Project, unit: str) -> bool:
    """Whether a unit gets these headers only after `__has_include` has found them."""
    return _is_only_behind(project, unit, _LOOKS_FOR_IT)


def is_only_with_a_new_standard(project: Project, unit: str) -> bool:
    """Whether a unit gets these headers only after a test of the C++ standard."""
    return _is_only_behind(project, unit, _ASKS_FOR_A_STANDARD)


def _is_only_behind(project: Project, unit: str, test: re.Pattern[str]) -> bool:
    """Whether each way to the headers hangs on a test, or on a macro that keeps its answer."""
    below = project.analysis(includes.downwards, unit)
    askers = [path for path in below if project.analysis(_has_match, path, test)]
    if not askers:
        return False
    answers = {name for path in askers for name in project.analysis(_answers_in, path, test)}
    including = project.include_graph.including(CCCL_HEADER)

    def is_behind(arms: Iterable[Arm]) -> bool:
        conditions = " ".join(conditions_around(arm for arm in arms if arm.is_own_choice))
        return bool(test.search(conditions) or answers.intersection(re.findall(r"\w+", conditions)))

    def headers(path: str) -> list[str]:
        return [i.header for i in project.includes(path) if not is_behind(i.directive.arms)]

    def included(path: str) -> list[str]:
        found = (includes.resolve(project, h, posixpath.dirname(path)) for h in headers(path))
        return [other for paths in found for other in paths if other in including]

    return not any(CCCL_HEADER.match(h) for path in walk([unit], included) for h in headers(path))


def _has_match(project: Project, path: str, test: re.Pattern[str]) -> bool:
    return bool(test.search(decode(project.files.data(path))))


def _answers_in(project: Project, path: str, test: re.Pattern[str]) -> set[str]:
    """The macros that a file defines under a test, as that test, or under another such macro."""
    source, answers = project.files[path], set[str]()
    for directive in (d for d in project.code(source).directives if d.name == "define"):
        name = re.findall(r"\w+", source[directive.rest])[:1]
        text = " ".join([source[directive.rest], *conditions_around(directive.arms)])
        if test.search(text) or answers.intersection(re.findall(r"\w+", text)):
            answers.update(name)
    return answers


def _switches_in(project: Project, path: str) -> list[str]:
    return [decode(name) for name in _SWITCH.findall(project.files.data(path))]


def _optional_switches(project: Project, path: str) -> Macros:
    def is_always_set(macro: str) -> bool:
        builds = project.build_files_mentioning(macro)
        statements = (s for build in builds for s in project.flag_statements(build))
        return any(f"D{macro}" in s.text and runs_by_default(project, s) for s in statements)

    return dict.fromkeys(
        name for name in project.analysis(_switches_in, path) if not is_always_set(name)
    )


def _includes_cccl(project: Project, path: str, macros: Macros) -> bool:
    switches = project.analysis(_switches_in, path)
    unused = dict.fromkeys(name for name in switches if project.analysis(_is_never_set, name))
    seen = includes.headers_under(project, path, {**unused, **macros})
    headers = filter(CCCL_HEADER.match, seen)
    return any(not includes.resolve(project, header, posixpath.dirname(path)) for header in headers)


def _is_never_set(project: Project, macro: str) -> bool:
    if project.build_files_mentioning(macro):
        return False
    defined = re.compile(rf"define\w*\s+{macro}\b(?<!defined {macro})")
    return not any(defined.search(source.text) for source in project.mentioning(macro, "cpp"))
