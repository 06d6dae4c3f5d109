"""What older compilers only warned of is a warning again, in the file that the log names."""

from collections.abc import Iterator

from archfix.cpp.includes import insert_at_top
from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.text.faults import Fault
from archfix.text.source import Source

_LINES = (
    '#if defined(__GNUC__) && __GNUC__ >= {}\n#pragma GCC diagnostic warning "-W{}"\n#endif'.format
)


def fix_from_log(source: Source, hit: Hit, project: Project) -> Iterator[Fault]:
    warning = hit.fields["warning"]
    has_header = hit.error and any("include" in note for note in hit.error.notes)
    if f'"-W{warning}"' not in source.text and not has_header:
        lines = _LINES(6 if warning == "narrowing" else 14, warning)
        edit = insert_at_top(project.code(source), lines)
        message = (
            f"newer compilers make an error of -W{warning}; it is a warning again in this file"
        )
        yield Fault(source, edit.start, message, [edit])
