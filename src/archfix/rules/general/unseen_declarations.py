"""A name that a compiler missed, although CUDA or the project declares it."""

import posixpath
import re
from collections.abc import Iterator

from archfix.cpp.code import Code
from archfix.cpp.declarations import Declaration
from archfix.cpp.includes import add_include
from archfix.logs.hits import Hit
from archfix.project import Project, includes
from archfix.project.symbols import lookup
from archfix.project.symbols.sight import declared_in, in_sight
from archfix.text.faults import Fault
from archfix.text.source import Source, Span
from archfix.toolchain.cuda_names import lifetimes

_BELOW_AN_ARCH = re.compile(r"\(?\s*__CUDA_ARCH__\s*<=?\s*\d+\s*\)?")
_READ_ONCE = re.compile(r"#\s*(?:pragma\s+once|ifndef\s|if\s*!)")
_CUDAS_OWN = re.compile(r"__|atomic[A-Z]|cu(?:da|[A-Z])")


def fix_from_log(source: Source, hit: Hit, project: Project) -> Iterator[Fault]:
    name, code = hit.fields["name"], project.code(source)
    if not (use := next(code.uses(name), None)):
        return
    # What another file includes beside this one may come too late.
    included, beside = in_sight(project, source.path, name)
    seen = [*included, *beside] if not _CUDAS_OWN.match(name) else []
    opened = list(_for_every_arch(seen[0])) if len(seen) == 1 else []
    if opened or included:
        yield from opened
        return
    header = _cudas_header(project, name) or _own_header(project, code, use)
    if header and (edits := add_include(code, header, use.start)):
        yield Fault(source, use.start, f"{name} needs {header}", edits)


def _for_every_arch(entry: Declaration) -> Iterator[Fault]:
    """Only where the function is all that the condition holds."""
    code, span = entry.code, entry.statement.span
    arms = code.arms_at(entry.name_span.start)
    if not (entry.kind == "function" and arms and _BELOW_AN_ARCH.fullmatch(arms[-1].condition)):
        return
    arm, closing = arms[-1], code.directive_at(arms[-1].end)
    is_alone = span.start <= arm.header.end and not code.text[span.end : arm.end].strip()
    if closing and is_alone and len(arm.siblings) == 1:
        edits = [code.source.delete_lines(lines, "//") for lines in (arm.header, closing.span)]
        message = f"{entry.name} is defined only for old cards, and called for all"
        yield Fault(code.source, arm.header.start, message, edits)


def _cudas_header(project: Project, name: str) -> str:
    life, cuda = lifetimes().get(name), project.target.cuda
    if not (life and cuda) or life.is_gone_from(cuda) or life.is_too_new_for(cuda):
        return ""
    # cuBLAS has two headers, which refuse each other.
    return "" if life.header.startswith("cublas") else life.header


def _own_header(project: Project, code: Code, use: Span) -> str:
    source, name, scopes = code.source, code[use], project.scopes(code.source)
    is_local = any(scopes.local(name, other.end) for other in code.uses(name))
    if is_local or _CUDAS_OWN.match(name):
        return ""
    around = {*scopes.path_of(scopes.block_at(use.start))}
    around |= lookup.opened_namespaces(project, code, use.start)
    entries = project.analysis(_declared_in_headers, name)
    headers = {e.code.source for e in entries if around.issuperset(lookup.home_of(project, e))}
    if len(headers) != 1 or not _READ_ONCE.search((header := headers.pop()).text):
        return ""
    # One that includes this file would make a circle, and a namesake is another program's copy.
    is_above = header.path in includes.upwards(project, source.path)
    if is_above or header.name in map(posixpath.basename, includes.headers_seen(project, source)):
        return ""
    return f'"{source.path_to(header.path)}"'


def _declared_in_headers(project: Project, name: str) -> list[Declaration]:
    """As a function or a type: a variable or a macro of one name is more often a namesake."""
    return [
        entry
        for path in project.paths_mentioning(name, "cpp")
        if not includes.is_unit(path)
        for entry in declared_in(project, path, name)
        if entry.kind in ("function", "class", "alias") and entry.statement.block.kind != "class"
    ]
