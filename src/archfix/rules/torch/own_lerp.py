"""A global `lerp` for floats, as in helper_math.h, which C++20's <math.h> declares too."""

import re
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.build.owners import units_of
from archfix.text.faults import Fault
from archfix.text.source import Source

_DEFINITION = re.compile(r"(float|double)\s+lerp\s*\((?:\s*(?:const\s+)?\1\s+\w+\s*[,)]){3}")


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not _DEFINITION.search(source.text) or not project.analysis(_uses_cxx20):
        return
    code = project.code(source)
    for function in project.scopes(source).functions:
        start, header = function.header.start, code[function.header]
        if not _DEFINITION.search(header) or "template" in header or code.brace_depth(start):
            continue
        tests_standard = any("__cp" in arm.condition for arm in code.arms_at(start))
        # Other files may call a function that is not inline, and could not link to a template.
        if (
            not tests_standard
            and re.search(r"(?i)inline|static", header)
            and units_of(project, source)
        ):
            edit = source.insert_line_before(start, "template <class = void>")
            yield Fault(
                source, start, "C++20 has this lerp too; as a template it gives way", [edit]
            )


def _uses_cxx20(project: Project) -> bool:
    """Before 2.14 a script's own -std may keep the standard lower."""
    scripts = project.mentioning("cpp_extension", "python")
    required = project.target.torch is not None and project.target.torch >= (2, 14)
    return any(required or "-std=" not in script.text for script in scripts)
