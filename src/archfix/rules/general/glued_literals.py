"""`"%"PRId64`, in which C++11 takes the macro for the literal's suffix."""

import re
from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.project.symbols import Symbols
from archfix.text.faults import Fault
from archfix.text.source import Source

_SUFFIXED = r'(?<!operator)(?<!operator )"[^"\n]*"(\w*)'
_PARAMETERS = re.compile(r"\s*\w+\(([^)]*)\)")
_STANDARD_MACRO = re.compile(r"(?:PRI|SCN)[diouxX]\w+|__(?:FILE|DATE|TIME|VERSION)__")


def fix_from_log(source: Source, hit: Hit, project: Project) -> Iterator[Fault]:
    """In the whole file, as the error names the line that uses a macro, not the one that has it."""
    symbols = Symbols(project, source)
    for literal in project.code(source).find(_SUFFIXED):
        name, start = literal[1], literal.start(1)
        directive = symbols.code.directive_at(start)
        head = _PARAMETERS.match(symbols.code[directive.rest]) if directive else None
        is_parameter = head and name in re.findall(r"\w+", head[1])
        if name and (is_parameter or _STANDARD_MACRO.fullmatch(name) or symbols.is_macro(name)):
            message = f"{name} needs a blank before it, or it is the literal's suffix"
            yield Fault(source, start, message, [source.insert(start, " ")])
