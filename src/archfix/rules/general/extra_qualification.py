"""`A::A(1)` as an expression, and `A::f` inside `A`, at the place where a compiler said so."""

from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.project.symbols import Symbols
from archfix.text.faults import Fault
from archfix.text.source import Source

_CONSTRUCTOR = r"\b(?P<owner>\w+)(?:<[^<>;]*>)?(?P<extra>\s*::\s*(?P=owner))\s*\("
_MEMBER = r"\b(?P<extra>(?P<owner>{})(?:<[^<>;]*>)?\s*::\s*)(?:~?\w+|operator\b[^(]*)\s*\("


def fix_from_log(source: Source, hit: Hit, project: Project) -> Iterator[Fault]:
    code, owner = project.code(source), hit.fields.get("owner")
    for match in code.find(_MEMBER.format(owner) if owner else _CONSTRUCTOR, hit.line_in(source)):
        # A constructor's own definition, and a call inside a member's body, are right.
        if bool(Symbols(project, source).space_at(match.start())) != bool(owner):
            message = f"{match['owner']}:: is written once too often, which only MSVC allows"
            yield Fault(source, match.start(), message, [source.replace(match.span("extra"), "")])
