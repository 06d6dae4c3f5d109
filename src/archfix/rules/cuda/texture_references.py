"""Texture and surface references. A generated header builds them on texture objects."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from archfix.cpp.code import comments
from archfix.cpp.declarations import Declaration
from archfix.cpp.editing import under_test
from archfix.cpp.includes import add_include, insert_at_top
from archfix.cpp.tokens import span_of
from archfix.graphs import nearest
from archfix.project import Project, includes
from archfix.project.build.model import Build
from archfix.project.shared_headers import shared_header
from archfix.project.symbols import Symbols, sight
from archfix.project.symbols.texture_settings import late_settings
from archfix.project.symbols.textures import (
    COMPAT_HEADER,
    is_cudas,
    references,
    type_mentions,
    uses_in_ptx,
)
from archfix.resources import shipped_text
from archfix.text.branches import runs_whenever
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

_HOST_NAMES = (
    r"cuda(?<!\wcuda)(?:(?:Bind|Unbind)(?:Texture|Surface)\w*|Get(?:Texture|Surface)Reference"
    r"|GetTextureAlignmentOffset)(?=\s*\()"
    r"|(?:texture|surface)(?<![\w.>].{7})Reference(?=\s*[*&])"
)
# Linear algebra has a `normalized` too, but as a function.
_MAY_USE = (
    r"Texture|Surface|[et]Reference|addressMode|filterMode|sRGB|Anisotropy|ipmap|normalized\s*="
)
_BY_NAME = ("cuModuleGetTexRef", "cuModuleGetSurfRef", "get_texref", "get_surfref")
_FREES_AN_ARRAY = r"\bcudaFree(?:Mipmapped)?Array\b"
_UPDATE = "ARCHFIX_TEXREF_UPDATE"
_COST = "each new bind now waits for the GPU"


def check_all(sources: Iterable[Source], project: Project) -> Iterator[Fault]:
    files = [source for source in sources if source.name != COMPAT_HEADER]
    faults: list[Fault] = []
    left: list[Declaration] = []
    named_in_ptx: dict[tuple[Source, int], str] = {}
    for entry in references(project, files):
        source = entry.code.source
        named_in_ptx.update(dict.fromkeys(uses_in_ptx(project, entry), entry.name))
        if "ARCHFIX_TEXREF" in entry.code[entry.statement.span]:
            continue
        if "cuda" not in Build(project, source).languages and not source.path.endswith(".cuh"):
            if not includes.compiled_by_nvcc(project, source):
                left.append(entry)
                continue
        fault = _obstacle(project, entry) or _dropped(project, entry)
        if fault:
            left.append(entry)
            yield fault
        else:
            faults.append(_ported(entry))
    for source in files:
        if re.search(_MAY_USE, source.text) or type_mentions(project, source):
            faults += _other_uses(project, source, left)
    yield from _with_header(project, [*faults, *_freeing_arrays(project, faults)])
    for (source, offset), name in named_in_ptx.items():
        advice = f'once it is ported, pass "l"({name}.binding.object) as an operand in its place'
        yield Fault(source, offset, f"inline PTX names the reference '{name}': {advice}")


def _obstacle(project: Project, entry: Declaration) -> Fault | None:
    block = entry.statement.block
    if _is_looked_up(project, entry):
        why = "the host looks it up by name"
    elif block.kind == "class" and not ("static" in entry.qualifiers and block.names):
        why = "it is a member of each object"
    elif entry.is_local and block.kind != "macro":
        why = "it is declared in a function"
    elif entry.suffixes and len(project.scopes(entry.code.source).declared(entry.statement)) > 1:
        why = "it has arguments, and shares its declaration"
    else:
        return None
    advice = "give each kernel that uses it a cudaTextureObject_t or cudaSurfaceObject_t parameter"
    message = f"the reference '{entry.name}' cannot be ported, as {why}: {advice}"
    return Fault(entry.code.source, entry.type_span.start, message)


def _is_looked_up(project: Project, entry: Declaration) -> bool:
    """Of the files that declare such a name, a lookup means those nearest to it."""
    quoted = f"""["']{re.escape(entry.name)}["']"""
    finders = [s for word in _BY_NAME for s in project.mentioning(word, "cpp", "python")]
    finders = [finder for finder in finders if re.search(quoted, finder.text)]
    binders = project.mentioning("cudaGetTextureReference", "cpp")
    finders += (s for s in binders if re.search(rf"Reference\s*\([^;]*{quoted}", s.text))
    declares = re.compile(rf"(?:texture|surface)\s*<[^;]*\b{re.escape(entry.name)}\b")
    holders = project.mentioning(entry.name, "cpp") if finders else []
    path = entry.code.source.path
    paths = [path, *(other.path for other in holders if declares.search(other.text))]
    return any(path in nearest(paths, finder.folder) for finder in finders)


def _dropped(project: Project, entry: Declaration) -> Fault | None:
    """One that nothing names, in any branch, string or script, or could paste together."""
    source, statement = entry.code.source, entry.statement
    word = re.compile(rf"\b{re.escape(entry.name)}\b")
    holders = project.mentioning(entry.name, "cpp", "python")
    texts = [other.text for other in holders]
    remarks = (c[0] for other in holders if other.language == "cpp" for c in comments(other.text))
    mentions = len(word.findall(" ".join(texts))) - len(word.findall(" ".join(remarks)))
    if mentions != 1 or entry.suffixes:
        return None
    if statement.block.kind not in ("file", "namespace", "linkage") or entry.owners:
        return None
    is_alone = len(project.scopes(source).declared(statement)) == 1
    if not is_alone or any(sight.files_in_sight(project, source.path, "##")):
        return None
    span = span_of(statement.tokens)
    if "#" in source[span] or entry.qualifiers - {"static"} or span.start < _first_word(entry):
        return None
    message = f"nothing uses the reference '{entry.name}', so it goes"
    return Fault(source, span.start, message, [source.delete_lines(span, "//")], proven=True)


def _first_word(entry: Declaration) -> int:
    """Where the declaration itself begins, after any macro that lacks its semicolon."""
    before = entry.code.before(entry.type_span.start)
    return (
        entry.code.text.rfind("static", 0, entry.type_span.start)
        if before.endswith("static")
        else entry.type_span.start
    )


def _ported(entry: Declaration) -> Fault:
    source, statement, name = entry.code.source, entry.statement, entry.name
    if statement.block.kind == "class":
        member = f"ARCHFIX_TEXREF_MEMBER({statement.block.names[-1].text}, {name})"
        edits = [source.replace(entry.name_span, member)]
    elif entry.owners:
        # The member is now complete in its class.
        edits = under_test(entry.code, span_of(statement.tokens), "CUDART_VERSION < 12000")
    else:
        keyword = re.search(
            r"\b(?:struct|typename)\s+\Z", entry.code.text[: entry.type_span.start][-20:]
        )
        edits = [
            source.insert(
                entry.type_span.start - len(keyword[0] if keyword else ""), "ARCHFIX_TEXREF "
            )
        ]
        for arguments in entry.suffixes:
            opening = (entry.name_span.end, arguments.start + 1)
            edits.append(source.replace(opening, f" ARCHFIX_TEXREF_ARGS({name}, "))
    message = f"the reference '{name}' is now built on an object; {_COST}"
    return Fault(source, entry.type_span.start, message, edits)


def _other_uses(project: Project, source: Source, left: list[Declaration]) -> Iterator[Fault]:
    """Those that need the header alone have an empty edit at the place."""
    symbols, code = Symbols(project, source), project.code(source)
    names = [Span(*use.span()) for use in code.find(_HOST_NAMES)]
    uses = [use for use in names if is_cudas(symbols, use)]
    if includes.compiled_by_nvcc(project, source):
        uses += [
            use
            for use in type_mentions(project, source)
            if not any(e.code is code and e.type_span.holds(use.start) for e in left)
        ]
    for use in sorted(uses)[:1] if not symbols.defines("ARCHFIX_TEXREF") else ():
        if "c" in Build(project, source).languages:
            advice = "compile this file as C++, or call cudaCreateTextureObject"
            yield Fault(source, use.start, f"{code[use]} is gone: {advice}")
        else:
            message = f"{code[use]} is gone; {COMPAT_HEADER} brings it back, and {_COST}"
            yield Fault(source, use.start, message, [source.insert(use.start, "")])
    yield from _updates(symbols)


def _updates(symbols: Symbols) -> Iterator[Fault]:
    source = symbols.source
    for owner, is_pointer, end in late_settings(symbols):
        reference = f"*{source[owner]}" if is_pointer else source[owner]
        edit = source.insert(end, f", {_UPDATE}({reference})")
        message = f"an attribute of '{symbols.code[owner]}' may change after its bind; {_COST}"
        yield Fault(source, owner.start, message, [edit])


def _freeing_arrays(project: Project, faults: list[Fault]) -> Iterator[Fault]:
    """An update must learn that its array is gone, so the files that free one get the header."""
    updating = {f.source for f in faults if any(_UPDATE in edit.text for edit in f.edits)}
    builds = {tuple(Build(project, source).files[:1]) for source in updating}
    served = {fault.source for fault in faults}
    message = f"a reference may outlive the array that is freed here; {COMPAT_HEADER} notes it"
    for source in project.mentioning("cudaFree", "cpp") if builds else ():
        if source in served or not re.search(_FREES_AN_ARRAY, source.text):
            continue
        symbols, build = Symbols(project, source), Build(project, source)
        code = symbols.code
        uses = (u for u in code.find(_FREES_AN_ARRAY) if not code.directive_at(u.start()))
        if not (use := next(uses, None)):
            continue
        # The header's templates would clash with a file's own `texture`.
        has_its_own = any(code.find(r"\b(?:texture|surface)\b")) or symbols.is_own(
            Span(*use.span())
        )
        if has_its_own or symbols.defines("ARCHFIX_TEXREF"):
            continue
        if tuple(build.files[:1]) in builds and "c" not in build.languages:
            yield Fault(source, use.start(), message, [source.insert(use.start(), "")])


def _with_header(project: Project, faults: list[Fault]) -> Iterator[Fault]:
    """The tree gets one header, and each file includes it where it first needs it."""
    fixes = sorted((fault for fault in faults if fault.edits), key=lambda fault: fault.offset)
    yield from (fault for fault in faults if not fault.edits)
    if not fixes:
        return
    written = [path for path in project.paths("cpp") if path.endswith(COMPAT_HEADER)]
    users = list(dict.fromkeys(fault.source for fault in fixes))
    path = written[0] if written else shared_header(users[0], users, COMPAT_HEADER)[0]
    text = shipped_text("cuda", COMPAT_HEADER)
    for source in users:
        code, own = project.code(source), [fault for fault in fixes if fault.source is source]
        spelled = source.path_to(path)
        # A macro is expanded where its reference is known, and its header may serve others too.
        only_macros = not includes.is_unit(source.path) and all(
            code.directive_at(fault.offset) and _UPDATE in fault.edits[0].text for fault in own
        )
        for index, fault in enumerate(own):
            edits = [edit for edit in fault.edits if edit.text or edit.start < edit.end]
            # A fault in an arm that the first one does not cover needs an include of its own.
            arms = code.arms_at(fault.offset)
            first = next(f for f in own if runs_whenever(code.arms_at(f.offset), arms))
            include = [] if only_macros else add_include(code, f'"{spelled}"', first.offset)
            if include and source.path.endswith((".cu", ".cuh")):
                # Before the project's own macros, which may have names such as `width`.
                include = [insert_at_top(code, f'#include "{spelled}"')]
            if edits or (include and not any(f.edits[0].text for f in own) and not index):
                new_files = {} if written else {path: text}
                yield replace(fault, edits=[*include, *edits], new_files=new_files)
