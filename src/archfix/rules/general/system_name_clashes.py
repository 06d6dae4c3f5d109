"""A static function whose name glibc or the compiler has taken since."""

from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.project.symbols import Symbols, sight
from archfix.text.faults import Fault
from archfix.text.source import Source


def fix_from_log(source: Source, hit: Hit, project: Project) -> Iterator[Fault]:
    name, symbols = hit.fields["name"], Symbols(project, source)
    code, new = symbols.code, f"own_{name.lstrip('_')}"
    uses = list(code.uses(name))
    # A mention before the error, or a declaration in a header, would be the cause itself.
    if not uses or not hit.line_in(source).holds(uses[0].start):
        return
    entry = symbols.scopes.declared_at(uses[0])
    if not entry or entry.kind != "function" or "static" not in entry.qualifiers:
        return
    declared = sight.all_in_sight(project, source.path, name)
    if any(other.code is not code for other in declared) or project.mentioning(new, "cpp"):
        return
    # The macro would rename these too.
    if any(symbols.is_member(use) or code.before(use.start).endswith("::") for use in uses):
        return
    start = entry.statement.tokens[0].start
    if entry.statement.block.kind in ("file", "linkage") and not code.directive_at(start):
        edit = source.insert_line_before(start, f"#define {name} {new}")
        yield Fault(
            source, start, f"the system has a {name} too, so this one becomes {new}", [edit]
        )
