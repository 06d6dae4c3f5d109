"""A standard header that comes after the project's `min` and `max` is included before them too."""

from collections.abc import Iterator

from archfix.cpp.code import Code
from archfix.cpp.includes import add_include
from archfix.logs.hits import Hit
from archfix.logs.places import local_path
from archfix.project import Project
from archfix.project.build.model import Build
from archfix.project.symbols import Symbols, sight
from archfix.text.faults import Fault


def fix_build_from_log(hit: Hit, project: Project) -> Iterator[Fault]:
    for path, header in _needed(hit, project):
        for code, offset in _first_definitions(project, path).items():
            edits, line = add_include(code, header, offset), f"#include <{header}>"
            is_also_c = "c" in Build(project, code.source).languages
            if is_also_c or Symbols(project, code.source).may_have_c_linkage():
                guarded = f'#ifdef __cplusplus\nextern "C++" {{\n{line}\n}}\n#endif'
                edits = [edit._replace(text=edit.text.replace(line, guarded)) for edit in edits]
            if edits:
                message = f"<{header}> must come before the macros min and max"
                yield Fault(code.source, offset, message, edits)


def _needed(hit: Hit, project: Project) -> list[tuple[str, str]]:
    """The file of the project's that failed, and the header that must come first."""
    paths = project.paths("cpp")
    if "undefined" in hit.fields:
        # The first of libstdc++'s headers undefines both, whichever that is.
        return [(path, "cstddef") for path in [local_path(hit.path, paths)] if path]
    for place in hit.error.included_from if hit.error else ():
        if path := local_path(place.path, paths):
            source = project.files[path]
            line = source.line_span(source.offset_of(place.line))
            failing = (i for i in project.includes(path) if line.holds(i.header_span.start))
            return [(path, include.header) for include in failing if not include.quoted]
    return []


def _first_definitions(project: Project, path: str) -> dict[Code, int]:
    own = (macro for name in ("min", "max") for macro in sight.macros_in_sight(project, path, name))
    macros = sorted(own, key=lambda macro: -macro.name_span.start)
    return {macro.code: macro.name_span.start for macro in macros}
