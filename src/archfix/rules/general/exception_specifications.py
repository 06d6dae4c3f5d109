"""`void f() throw(Error)`, which C++17 refuses."""

import re
from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.text.faults import Fault
from archfix.text.source import Source

_CONTROLS = re.compile(r"\b(?:if|while|for|switch)(?:\s+constexpr)?\Z")


def fix_from_log(source: Source, _hit: Hit, project: Project) -> Iterator[Fault]:
    code = project.code(source)
    for match in code.find(r"\)\s*(?:const\s*)?(throw\s*\([\w:\s,*&<>]*\w[\s*&>]*\))"):
        opening = code.partner(match.start()) or 0
        # After `if (...)` or a macro's parameters, it throws.
        if not (_CONTROLS.search(code.before(opening)) or code.directive_at(opening)):
            edit = source.replace(match.span(1), "noexcept(false)")
            yield Fault(source, match.start(1), "C++17 has no throw(...) specifications", [edit])
