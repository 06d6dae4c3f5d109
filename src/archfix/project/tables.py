"""Runs the rules that are tables: renamed names, moved headers and needed includes."""

import re
from collections.abc import Iterator

from archfix.catalogue.schema import Header, NeededInclude, Rename, Rule
from archfix.cpp.code import Code
from archfix.cpp.editing import drop_argument, template_use
from archfix.cpp.includes import add_include
from archfix.project import Project, includes
from archfix.text.branches import conditions_around
from archfix.text.faults import Fault
from archfix.text.source import Edit, Source, Span


def check_table(rule: Rule, source: Source, project: Project) -> Iterator[Fault]:
    target, text = project.target, source.text
    for rename in rule.rename:
        if rename.old in text and rename.when.holds(target):
            yield from renamed(rename, source, project)
    for header in rule.header:
        if header.old in text and header.when.holds(target):
            yield from moved(header, source, project)
    for needed in rule.include:
        if needed.header not in text and needed.when.holds(target):
            yield from _missing_include(needed, source, project)


def _library_is_vendored(name: str, source: Source, project: Project) -> bool:
    """A project with its own copy of a library gets its names from that copy."""
    library, qualified, _ = name.partition("::")
    markers = (f"{library}/version.h", f"{library}/{library}.cuh")
    if not qualified:
        return False
    # A path such as "external/cub/cub.cuh" shows the copy even where its submodule is empty.
    by_path = any(
        f"/{m}" in include.header for include in project.code(source).includes for m in markers
    )
    return by_path or any(includes.resolve(project, m, source.folder) for m in markers)


def renamed(entry: Rename, source: Source, project: Project) -> Iterator[Fault]:
    code = project.code(source)
    for use in code.uses(entry.old):
        if includes.defines(project, source, entry.old):
            return
        if _library_is_vendored(entry.old, source, project):
            return
        if entry.new and code.has_alternative(use.start, entry.new.lstrip(":")):
            continue
        if re.search(r"\w::\Z", code.before(use.start)):
            continue
        edits = _rename_edits(entry, code, use) if entry.new else []
        if edits:
            yield Fault(source, use.start, f"{entry.old} is now {entry.new.lstrip(':')}", edits)
        else:
            advice = entry.advice or f"use {entry.new} instead"
            yield Fault(source, use.start, f"{entry.old} is gone: {advice}")


def _rename_edits(entry: Rename, code: Code, use: Span) -> list[Edit]:
    source = code.source
    new = entry.new.lstrip(":") if code.text.endswith("::", 0, use.start) else entry.new
    edits = [source.replace(use, new), *_template_edits(entry, code, use)]
    if entry.first_argument or entry.drop_first_argument:
        call = code.call(use)
        if not call or not call.arguments or entry.arguments not in (None, len(call.arguments)):
            return []
        if entry.drop_first_argument:
            edits.append(drop_argument(code, call, 0))
        else:
            edits.append(source.insert(call.arguments[0].start, f"{entry.first_argument}, "))
    return edits + (add_include(code, entry.include, use.start) if entry.include else [])


def _template_edits(entry: Rename, code: Code, use: Span) -> Iterator[Edit]:
    source, how = code.source, entry.template_arguments
    if not (template := template_use(code, use)):
        return
    if how == "drop":
        yield source.replace((use.end, template.span.end), "")
        return
    given, kept = template.arguments, template.arguments[: entry.most_template_arguments]
    moved_back = ""
    if how != "keep" and len(kept) > 1:
        yield drop_argument(code, template, 0)
        moved_back = f", {source[kept[0]]}" if how == "first-to-last" else ""
    if moved_back or kept != given:
        yield source.replace((kept[-1].end if kept else given[0].start, given[-1].end), moved_back)


def moved(entry: Header, source: Source, project: Project) -> Iterator[Fault]:
    code = project.code(source)
    for include in code.includes:
        start = include.directive.span.start
        if include.header != entry.old or includes.resolve(project, entry.old, source.folder):
            continue
        tested = any("__has_include" in text for text in conditions_around(include.directive.arms))
        if tested or (entry.new and code.has_alternative(start, entry.new)):
            continue
        if entry.advice:
            yield Fault(source, start, f"<{entry.old}> is gone: {entry.advice}")
        elif entry.new and add_include(code, entry.new, start):
            edit = source.replace(include.header_span, entry.new)
            yield Fault(source, start, f"<{entry.old}> is now <{entry.new}>", [edit])
        else:
            edit = source.delete_lines(include.directive.span, comment="//")
            yield Fault(source, start, f"<{entry.old}> is gone, and is not needed", [edit])


def _missing_include(entry: NeededInclude, source: Source, project: Project) -> Iterator[Fault]:
    # A tree that holds the header itself is the library, or has its own release of it.
    if "/" in entry.header and includes.resolve(project, entry.header, source.folder):
        return
    named = [name for name in entry.names if name in source.text]
    first = min((use for name in named for use in project.code(source).uses(name)), default=None)
    if not first or _library_is_vendored(named[0], source, project):
        return
    code = project.code(source)
    providers = re.compile("|".join(map(re.escape, (entry.header, *entry.also_from))))
    if any(map(providers.match, includes.headers_seen(project, source))):
        return
    if not includes.is_unit(source.path):
        units = list(filter(includes.is_unit, includes.upwards(project, source.path)))
        seen = (includes.headers_seen(project, project.files[unit]) for unit in units)
        if all(any(map(providers.match, headers)) for headers in seen):
            return
    if not includes.defines(project, source, code[first]):
        message = f"{code[first]} needs <{entry.header}>, which no other header brings along now"
        yield Fault(source, first.start, message, add_include(code, entry.header, first.start))
