"""A header that the target's Thrust, CUB or torch lacks, and for which no rule knows the cure."""

import re
from collections.abc import Iterator
from functools import cache

from archfix.catalogue import load_catalogue
from archfix.project import Project, includes
from archfix.project.build.model import Build
from archfix.text.branches import has_own_choice
from archfix.text.faults import Fault
from archfix.text.source import Source
from archfix.toolchain.cuda_names import library_lifetimes
from archfix.toolchain.version import Version

_TITLES = {"cuda": "CUDA", "torch": "torch"}


def check(source: Source, project: Project) -> Iterator[Fault]:
    absent = _all_absent(project.target.cuda, project.target.torch)
    named = absent.keys() & includes.headers_of(project, source.path)
    for include in project.code(source).includes if named else ():
        header = include.header
        if header not in named or header in _known_to_other_rules():
            continue
        is_chosen = has_own_choice(include.directive.arms)
        if not is_chosen and not _has_own_copy(project, header) and _is_compiled(project, source):
            yield Fault(source, include.directive.span.start, absent[header])


@cache
def _all_absent(cuda: Version | None, torch: Version | None) -> dict[str, str]:
    return _absent("cuda", cuda) | _absent("torch", torch)


def _absent(library: str, release: Version | None) -> dict[str, str]:
    """Each header with its message."""
    title, found = _TITLES[library], {}
    for header, life in library_lifetimes(library).items() if release else ():
        assert release
        if life.is_gone_from(release):
            found[header] = f"{title} {release} does not have <{header}>; {life.last} has it"
        # The table is of torch's wheels for macOS, which at first left out some of CUDA's headers.
        elif life.is_too_new_for(release) and (library == "cuda" or "cu" not in header.lower()):
            found[header] = f"{title} {release} does not have <{header}> yet; {life.first} has it"
    return found


@cache
def _known_to_other_rules() -> frozenset[str]:
    return frozenset(entry.old for rule in load_catalogue().values() for entry in rule.header)


def _has_own_copy(project: Project, header: str) -> bool:
    """Of the header, or of its library, also as a submodule that is not fetched."""
    library = header.partition("/")[0]
    folder = re.compile(rf"(?i)[/\s](?:{library}|cccl)(?:-[\d.]+)?(?:/include)?/?(?:[\s\"')]|$)")
    builds = project.build_files() if library in ("thrust", "cub") else ()
    own_folders = (
        line
        for build in builds
        for line in re.findall(r"(?im)^.*(?:-I|include_dir|FetchContent|CPM).*$", build.text)
    )
    return bool(includes.resolve(project, header, "")) or any(map(folder.search, own_folders))


def _is_compiled(project: Project, source: Source) -> bool:
    build = Build(project, source)
    is_used = includes.is_unit(source.path) or bool(build.units)
    return is_used and build.compiled is not False and "hip" not in build.languages
