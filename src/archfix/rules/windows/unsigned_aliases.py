"""`uint`, `ushort` and `ulong`, which come from glibc's `<sys/types.h>`."""

import re
from collections.abc import Iterator

from archfix.cpp.code import Code
from archfix.cpp.includes import insert_at_top
from archfix.project import Project, includes
from archfix.project.build.owners import is_compiled
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

_TYPES = {"uint": "unsigned int", "ushort": "unsigned short", "ulong": "unsigned long"}
_PROVIDERS = re.compile(r"helper_math\.h|cutil_math\.h|opencv|Qt?[A-Z]")
_MOST_TO_RESPELL = 3


def check(source: Source, project: Project) -> Iterator[Fault]:
    for alias, meaning in _TYPES.items():
        if not re.search(rf"{alias}\b", source.text):
            continue
        code = project.code(source)
        uses = [use for use in code.uses(alias) if not code.before(use.start).endswith("::")]
        if (
            not uses
            or not is_compiled(project, source)
            or includes.defines(project, source, alias)
            or includes.sees_header(project, source.path, _PROVIDERS)
        ):
            continue
        if len(uses) > _MOST_TO_RESPELL or any(_needs_one_word(code, use) for use in uses):
            # Repeating a typedef is legal, so this is harmless on Linux.
            edits = [insert_at_top(code, f"typedef {meaning} {alias};")]
        else:
            edits = [source.replace(use, meaning) for use in uses]
        yield Fault(source, uses[0].start, f"Windows has no {alias}", edits)


def _needs_one_word(code: Code, use: Span) -> bool:
    """A cast such as `uint(x)`, or the whole argument of a macro, which may paste it to a name."""
    in_macro = re.search(r"\b[A-Z][A-Z\d_]+\s*\((?:[^()]*,)?\Z", code.before(use.start))
    ends_argument = re.compile(r"\s*[,)]").match(code.text, use.end)
    return bool(code.call(use) or (in_macro and ends_argument))
