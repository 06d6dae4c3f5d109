"""Code that runs with torch, and that today's Python cannot parse."""

import re
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.python.fallbacks import may_fail_to_load
from archfix.project.python.imports import runs_with_torch
from archfix.python.names import parses
from archfix.python.old_syntax import looks_old, masked, mended
from archfix.text.faults import Fault
from archfix.text.source import Source

_ASYNC = re.compile(r"\basync\b(?!\s+(?:def|for|with)\b)")
_GIVEN_TO_TORCH = re.compile(r"\.(?:cuda|copy_|type)\((?:[^()]|\([^()]*\))*?\b(async)\s*=(?!=)")


def check(source: Source, project: Project) -> Iterator[Fault]:
    python = project.target.python
    if not python or python < (3, 7) or not runs_with_torch(project, source):
        return
    if source.name == "setup.py" or not source.view(looks_old) or source.view(parses):
        return
    code = source.view(masked)
    renames = [source.replace(match.span(), "non_blocking") for match in _ASYNC.finditer(code)]
    if not (edits := mended(source, renames)):
        return
    if edits == renames:
        is_torchs = len(_GIVEN_TO_TORCH.findall(code)) == len(renames)
        message = "async is a keyword, and torch calls that argument non_blocking"
        if is_tried := may_fail_to_load(project, source, ("SyntaxError",)):
            message += "; this module's importers may count on it to fail"
        yield Fault(source, edits[0].start, message, edits, proven=is_torchs and not is_tried)
    else:
        message = "this is Python 2: its syntax is respelled, but division and strings may differ"
        yield Fault(source, edits[0].start, message, edits)


check_syntax = check
