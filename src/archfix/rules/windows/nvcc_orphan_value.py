"""A value whose option is gone, as in `--use-local-env 2015`."""

import re
from collections.abc import Iterator
from itertools import pairwise

from archfix.builds.editing import remove_words
from archfix.builds.nvcc import VALUE_OPTIONS
from archfix.project import Project
from archfix.project.build.heeding import heeds_readers
from archfix.project.build.nvcc_arguments import nvcc_lines
from archfix.text.faults import Fault
from archfix.text.source import Source

_SWITCH = re.compile(r"--[a-z][a-z_-]+|-use-local-env")
_VALUE = re.compile(r"\d+|\$\(CLVersion\)|\[CLVersion\]")


@heeds_readers
def check(source: Source, project: Project) -> Iterator[Fault]:
    for line in nvcc_lines(project, source):
        for option, value in pairwise(line.arguments):
            is_switch = _SWITCH.fullmatch(option.text) and option.text not in VALUE_OPTIONS
            if is_switch and _VALUE.fullmatch(value.text):
                message = (
                    f"{option.text} takes no value, so nvcc would take {value.text} for a file"
                )
                edits = remove_words(line.statement, value.words)
                # nvcc's list of options grows, so only the one that is known to take none is safe.
                unsafe = "use-local-env" not in option.text
                yield Fault(source, value.span.start, message, edits, unsafe)
    if source.language == "msbuild" and not nvcc_lines(project, source):
        for stray in re.finditer(r"(?<=--use-local-env) +20\d\d\b", source.text):
            edit = source.replace(stray.span(), "")
            yield Fault(source, stray.start(), "--use-local-env takes no value", [edit])
