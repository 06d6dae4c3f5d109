"""`[[header]]` and `[[include]]`: a header that has moved, and one that a name needs."""

import re
from collections.abc import Iterable, Iterator

from archfix.catalogue.schema import Header, NeededInclude
from archfix.cpp.code import Include, may_use
from archfix.cpp.includes import add_include
from archfix.project import Project, includes
from archfix.project.build.model import Build
from archfix.project.build.products import is_made, may_make_any_header
from archfix.project.build.unit_languages import languages_of
from archfix.project.symbols import Symbols
from archfix.project.symbols.foreign import sees_cuda
from archfix.text.branches import conditions_around
from archfix.text.faults import Fault
from archfix.text.source import Source

_FROM_TOOLKIT = re.compile(r"cuda(?:_runtime\w*)?\.h|device_launch_parameters\.h")
_NEEDS = "{} needs <{}>, which no other header brings along now".format
_BEFORE_A_FOLDER = (
    r"""(?:include["'][,/ ]+["']|(?:include|[)}])/|PATH_SUFFIXES\s[^)]*?(?<![\w-]))"""
)


def moved(entry: Header, source: Source, project: Project) -> Iterator[Fault]:
    code = project.code(source)
    for include in code.includes:
        start = include.directive.span.start
        if include.header != entry.old or includes.resolve(project, entry.old, source.folder):
            continue
        tested = any("__has_include" in text for text in conditions_around(include.directive.arms))
        if tested or (entry.new and code.has_alternative(start, entry.new)):
            continue
        if is_made(project, entry.old):
            continue
        folder = entry.new.removesuffix(f"/{entry.old}")
        searched = _BEFORE_A_FOLDER + rf"{re.escape(folder)}\b"
        if folder != entry.new and Build(project, source).may_have_flag(searched):
            continue
        is_unsure = entry.common and not _is_cudas(project, source, include)
        is_unsure |= "/" not in entry.old and project.analysis(may_make_any_header)
        unproven = entry.old if is_unsure else ""
        if entry.host_only and not _host_reads(source, start, project):
            continue
        problem = (
            f"only nvcc can read <{entry.old}>" if entry.host_only else f"<{entry.old}> is gone"
        )
        if entry.advice:
            yield Fault(source, start, f"{problem}: {entry.advice}")
        elif entry.new and add_include(code, entry.new, start):
            edit = source.replace(include.header_span, entry.new)
            renamed = f"<{entry.old}> is now <{entry.new}>"
            message = (
                f"{problem}; <{entry.new}> is all that is needed" if entry.host_only else renamed
            )
            yield Fault(source, start, message, [edit], unproven=unproven)
        else:
            edit = source.delete_lines(include.directive.span, comment="//")
            yield Fault(source, start, f"{problem}, and is not needed", [edit], unproven=unproven)


def missing_include(entry: NeededInclude, source: Source, project: Project) -> Iterator[Fault]:
    # A tree that holds the header itself is the library, or has its own release of it.
    if "/" in entry.header and includes.resolve(project, entry.header, source.folder):
        return
    if entry.header in source.text:
        return
    named = [name for name in entry.names if may_use(source.text, name)]
    uses = sorted(use for name in named for use in project.code(source).uses(name))
    if not uses:
        return
    symbols, code = Symbols(project, source), project.code(source)
    providers = re.compile("|".join(map(re.escape, (entry.header, *entry.also_from))))
    if any(map(providers.match, includes.headers_seen(project, source))):
        return
    if not includes.is_unit(source.path):
        units = list(filter(includes.is_unit, includes.upwards(project, source.path)))
        seen = (includes.headers_seen(project, project.files[unit]) for unit in units)
        if all(any(map(providers.match, headers)) for headers in seen):
            return
    if first := next((use for use in uses if symbols.owner(use) == "vendor"), None):
        edits = add_include(code, entry.header, first.start)
        yield Fault(source, first.start, _NEEDS(code[first], entry.header), edits)


def include_after_error(
    entries: Iterable[NeededInclude], source: Source, missed: set[str], project: Project
) -> Iterator[Fault]:
    """For the names that a compiler did not find. Its word counts for more than a version range."""
    code = project.code(source)
    for entry in entries:
        available = not entry.on_error or entry.when.holds(project.target) is not False
        names = [name for name in entry.names if name.rpartition("::")[2] in missed]
        # A header may get its `using namespace std` from another.
        names += [name.removeprefix("std::") for name in names]
        # The first use, as the log may name only a later one.
        use = min((use for name in names for use in code.uses(name)), default=None)
        if use and available and (edits := add_include(code, entry.header, use.start)):
            yield Fault(source, use.start, _NEEDS(code[use], entry.header), edits)
            return


def _is_cudas(project: Project, source: Source, include: Include) -> bool:
    """Quotes are a weaker sign than brackets, so they need a neighbour from the toolkit in them."""
    build = Build(project, source)
    if build.files and not (
        build.has_flag(r"(?i)cuda|nvcc|\.cu\b") or sees_cuda(project, source.path)
    ):
        return False
    if not include.quoted:
        is_alone = not Symbols(project, source).sees_unknown_header()
        # The toolkit's own `.hpp` files are never meant for users, so theirs is the likelier.
        return is_alone or (sees_cuda(project, source.path) and include.header.endswith(".h"))
    others = project.code(source).includes
    return any(other.quoted and _FROM_TOOLKIT.match(other.header) for other in others)


def _host_reads(source: Source, offset: int, project: Project) -> bool:
    if not project.code(source).reachable_with(offset, includes.HOST):
        return False
    units = {
        u for u in Build(project, source).units if project.analysis(languages_of, u) & {"c", "c++"}
    }
    above = set(includes.upwards(project, source.path))
    return bool(units & includes.host_readers(project, units, above, source.path.__eq__))
