"""A static function whose name glibc or the compiler has taken since."""

from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project, includes
from archfix.project.symbols import Symbols, sight
from archfix.text.faults import Fault
from archfix.text.source import Source, Span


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
    start = entry.statement.tokens[0].start
    is_first_on_its_line = not source.text[source.line_span(start).start : start].strip()
    if entry.statement.block.kind in ("file", "linkage") and is_first_on_its_line:
        if not _macro_reaches_others(symbols, uses):
            edit = source.insert_line_before(start, f"#define {name} {new}")
            message = f"the system has a {name} too, so this one becomes {new}"
            yield Fault(source, start, message, [edit])


def _macro_reaches_others(symbols: Symbols, uses: list[Span]) -> bool:
    """A member or a namespace's function of that name, here or in a file that is read later."""
    code, path = symbols.code, symbols.source.path
    if len(includes.upwards(symbols.project, path)) > 1 or not includes.is_unit(path):
        return True
    if any(include.directive.span.start > uses[0].start for include in code.includes):
        return True
    return any(symbols.is_member(use) or code.before(use.start).endswith("::") for use in uses)
