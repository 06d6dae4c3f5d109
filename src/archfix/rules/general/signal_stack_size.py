"""`SIGSTKSZ` where a constant is needed."""

from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.project.symbols import Symbols
from archfix.project.symbols.sight import files_in_sight
from archfix.text.faults import Fault
from archfix.text.source import Source

_NAMES = ("SIGSTKSZ", "MINSIGSTKSZ")
# Eight times the old value on x86-64, as a signal's frame has grown with the vector registers.
_BYTES = "65536"


def fix_from_log(source: Source, _hit: Hit, project: Project) -> Iterator[Fault]:
    code, symbols = project.code(source), Symbols(project, source)
    uses = sorted(use for name in _NAMES for use in code.uses(name))
    uses = [use for use in uses if not symbols.is_own(use)]
    if uses:
        holders = (path for name in _NAMES for path in files_in_sight(project, source.path, name))
        is_shared = any(path != source.path for path in holders)
        edits = [source.replace(use, _BYTES) for use in uses]
        message = f"{code[uses[0]]} is no constant from glibc 2.34; the stack gets {_BYTES} bytes"
        yield Fault(source, uses[0].start, message, edits, unsafe=is_shared)
