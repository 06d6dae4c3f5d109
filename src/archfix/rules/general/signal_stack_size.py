"""`SIGSTKSZ` where a constant is needed."""

from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.project.symbols import Symbols
from archfix.project.symbols.sight import files_in_sight
from archfix.text.faults import Fault
from archfix.text.source import Source

# Eight times the old value on x86-64, as a signal's frame has grown with the vector registers.
_BYTES = "65536L"


def fix_from_log(source: Source, hit: Hit, project: Project) -> Iterator[Fault]:
    code, symbols = project.code(source), Symbols(project, source)
    if hit.signature.rank == "lead" and "SIGSTKSZ" not in code[hit.line_in(source)]:
        return
    # Elsewhere the minimum is what a size is compared with.
    for name, within in (("SIGSTKSZ", None), ("MINSIGSTKSZ", hit.line_in(source))):
        directives = {use: code.directive_at(use.start) for use in code.uses(name, within)}
        uses = [use for use, found in directives.items() if not found or found.name == "define"]
        if uses and not any(map(symbols.declarations, uses)):
            holders = files_in_sight(project, source.path, name)
            is_shared = any(path != source.path for path in holders)
            edits = [source.replace(use, _BYTES) for use in uses]
            message = f"{name} is no constant from glibc 2.34; it becomes {_BYTES}"
            yield Fault(source, uses[0].start, message, edits, unsafe=is_shared)
