"""`__attribute__`, where standard C++ has a plain equivalent."""

import re
from collections.abc import Iterator
from dataclasses import replace

from archfix.cpp.blocks import Statement
from archfix.cpp.code import Call
from archfix.cpp.declarations import QUALIFIERS, Declaration
from archfix.cpp.tokens import shape_of, split, tokens_in
from archfix.project import Project, includes
from archfix.project.build.model import Build
from archfix.project.on_linux import checked_on_linux
from archfix.project.symbols import Symbols, macros
from archfix.text.branches import has_own_choice
from archfix.text.faults import Fault
from archfix.text.source import Edit, Source, Span

_EQUIVALENTS = {
    r"aligned\s*\((.+)\)": r"alignas(\1)",
    "unused": "[[maybe_unused]]",
    "noreturn": "[[noreturn]]",
    "deprecated": "[[deprecated]]",
    "always_inline|hot|cold": "",
}


# Inlining is what makes these functions' arguments constants, or keeps their frames.
_NEEDS_INLINING = re.compile(
    r"\b(?:_*asm_*|_*alloca|__builtin_\w+|_mm\w+|gnu_inline|target|backtrace\w*|_Unwind\w+|setjmp|dlsym|extern\s+inline)\b"
)
_HAS_NO_PLACE = re.compile(
    r"\b(?:typedef|template|friend|using|case|default|else|do|__extension__) |[*&] __attribute__ $"
)
_SIZES = {"char": 1, "bool": 1, "short": 2, "int": 4, "unsigned": 4, "float": 4}
_WIDEST = 16


@checked_on_linux
def check(source: Source, project: Project) -> Iterator[Fault]:
    symbols, code = Symbols(project, source), project.code(source)
    for call in code.calls("__attribute__"):
        if not call.arguments or has_own_choice(code.arms_at(call.span.start)):
            continue
        if project.analysis(_may_be_defined) and symbols.is_macro("__attribute__"):
            continue
        attribute = re.sub(r"\b__([a-z_]+?)__\b", r"\1", source[call.arguments[0]][1:-1].strip())
        matches = ((re.fullmatch(pattern, attribute), new) for pattern, new in _EQUIVALENTS.items())
        new = next((match.expand(new) for match, new in matches if match), None)
        edits = []
        listed = Span(call.arguments[0].start + 1, call.arguments[0].end - 1)
        is_single = len(split(tokens_in(code, listed))) == 1
        # MSVC lacks GCC's own macros too, such as __BIGGEST_ALIGNMENT__.
        if (
            new is not None
            and is_single
            and not re.search(r"\b__[A-Z]", new)
            and _is_modern_cxx(project, source)
        ):
            edits = (
                _respelled(symbols, call, new) if new else _for_gcc_alone(symbols, call, attribute)
            )
        advice = "" if edits else ": put it behind #ifdef __GNUC__, with MSVC's form in the #else"
        message = f"MSVC has no __attribute__(({attribute})){advice}"
        yield Fault(source, call.span.start, message, edits)


def _may_be_defined(project: Project) -> bool:
    """So many files use the word that following their includes would read the whole tree."""
    paths = project.paths_mentioning("__attribute__", "cpp")
    defined = any(re.search(rb"define\s+__attribute__", project.files.data(path)) for path in paths)
    return defined or any("__attribute__" in build.text for build in project.build_files())


def _is_modern_cxx(project: Project, source: Source) -> bool:
    """A `.h` with nothing of C++ in it may be for users in C."""
    build = Build(project, source)
    if "c" in build.languages or (not build.languages and source.path.endswith(".c")):
        return False
    if source.path.endswith(".h") and "cuda" not in build.languages:
        code = project.code(source)
        if "__cplusplus" in source.text or not re.search(
            r"::\s*[\w~]|\b(?:class|template|namespace)\b", code.text
        ):
            return False
    return build.has_attributes


def _for_gcc_alone(symbols: Symbols, call: Call, attribute: str) -> list[Edit]:
    """A hint that MSVC can do without. GCC goes on getting it."""
    code, source, (start, end) = symbols.code, symbols.source, call.span
    # No #if can stand in a macro, or in its arguments.
    if code.directive_at(start) or any(
        s.block.kind == "brackets" for s in symbols.scopes.inwards(start)
    ):
        return []
    words = shape_of(symbols.scopes.statement_at(start).tokens).split()
    # The linker would merge the copies that files with other flags make of a shared function.
    is_private = includes.is_unit(source.path) or "static" in words
    if attribute == "always_inline" and (not is_private or _NEEDS_INLINING.search(code.text)):
        return []
    line, indent = source.line_span(start), source.indent_at(start)
    guarded = f"#ifndef _WIN32\n{indent}{source[call.span]}\n#endif"
    before, after = source.text[line.start : start], source.text[end : line.end]
    if not (before + after).strip():
        return [source.replace(line, guarded)]
    blanks = len(after) - len(after.lstrip())
    if QUALIFIERS.issuperset(before.split()) and after.strip():
        return [source.replace((line.start, end + blanks), f"{guarded}\n{before}")]
    gap = (line.start + len(before.rstrip()), end + blanks)
    return [source.replace(gap, f"\n{guarded}\n{indent}" if after.strip() else f"\n{guarded}")]


def _respelled(symbols: Symbols, call: Call, new: str) -> list[Edit]:
    """A standard attribute goes before the whole declaration, or just after `struct`."""
    source, code, (start, end) = symbols.source, symbols.code, call.span
    statement = symbols.scopes.statement_at(start)
    if code.directive_at(start) or "packed" in _with_its_class(statement):
        return []
    bodies = [child for child in statement.children if child.kind == "class"]
    if re.search(r"\b(?:struct|class|union)\Z", code.before(start)):
        members = [d for b in bodies for s in b.statements for d in symbols.scopes.declared(s)]
        # GCC takes no standard attribute beside one of its own, which a macro may hold.
        is_alone = re.compile(r"\s*(?:\w+\s*(?:final\s*)?)?[:{]").match(code.text, end)
        fits = is_alone and bodies and new != "[[noreturn]]" and _aligns_up(symbols, new, members)
        return [source.replace(call.span, new)] if fits else []
    declared, first = _subject(symbols, statement, start)
    if not declared or bodies or not _applies(symbols, declared, new, start):
        return []
    if first == start:
        return [source.replace(call.span, new)]
    removal = source.replace((code.trimmed(first, start).end, end), "")
    return [source.insert(first, f"{new} "), removal]


def _with_its_class(statement: Statement) -> str:
    block = statement.block
    return block.code[(block.statement if block.kind == "class" else statement).span]


def _subject(symbols: Symbols, statement: Statement, start: int) -> tuple[list[Declaration], int]:
    """What an attribute is about, and where one about just that may stand."""
    declared = symbols.scopes.declared(statement)
    tokens = [token for token in statement.tokens if token.start <= start]
    if statement.child_at(start):
        for entry in (p for d in declared for p in symbols.parameters(d) if p):
            parts = symbols.scopes.arguments(declared[0].suffixes[0])
            around = (p for p in parts if p.holds(start) and p.holds(entry.name_span.start))
            if part := next(around, None):
                return [entry], part.start
        return [], start
    shape = shape_of(tokens)
    if not declared or _HAS_NO_PLACE.search(shape):
        return [], start
    if len(declared) > 1 and start > declared[0].name_span.start:
        return [], start
    # Labels and linkage come first, and so does a macro on a line of its own.
    skipped = re.match(r'(?:\w+ : )?(?:extern "" )?', shape)
    first = tokens[skipped[0].count(" ") if skipped else 0]
    is_macro = first.text.isupper() or symbols.is_macro(first.text)
    is_plain = not is_macro or first.start == declared[0].type_span.start
    return (
        declared if is_plain and "#" not in symbols.source.text[first.start : start] else []
    ), first.start


def _applies(symbols: Symbols, declared: list[Declaration], new: str, start: int) -> bool:
    kinds = {entry.kind for entry in declared}
    # The standard's attributes must be on the first declaration, or on all.
    others = [e for e in symbols.declarations(declared[0].name_span) if e not in declared]
    if new == "[[noreturn]]":
        is_first = all(e.code is symbols.code and e.name_span.start > start for e in others)
        is_first &= not macros.makes(symbols.project, symbols.source.path, declared[0].name)
        is_seen = "static" in declared[0].qualifiers or not symbols.sees_unknown_header()
        is_library = declared[0].name in ("abort", "exit") or declared[0].name.startswith("_")
        return kinds == {"function"} and is_first and is_seen and not is_library
    if new.startswith("alignas"):
        is_field = ":" in shape_of(declared[0].statement.tokens).split()[2:]
        is_defined = not {"extern", "register"} & declared[0].qualifiers or _is_shared(declared[0])
        is_plain = kinds == {"variable"} and is_defined and not is_field and not others
        return is_plain and _aligns_up(symbols, new, declared)
    return kinds <= {"function", "variable", "parameter"}


def _is_shared(entry: Declaration) -> bool:
    return "__shared__" in entry.qualifiers


def _aligns_up(symbols: Symbols, new: str, declared: list[Declaration]) -> bool:
    """GCC's attribute may ask for less than a type has by nature, and `alignas` may not."""
    asked = re.fullmatch(r"alignas\((\d+)\)", new)
    if not asked or int(asked[1]) >= _WIDEST:
        return True
    types = (symbols.types.declared(entry) for entry in declared if entry.kind == "variable")
    arrays = [len(entry.suffixes) for entry in declared if entry.kind == "variable"]
    for found, bounds in zip(types, arrays, strict=True):
        is_pointer = found and found.levels > bounds
        number = found and replace(found, levels=0).number
        size = _SIZES.get(found.name.split()[-1], 8) if found and number else _WIDEST
        if (8 if is_pointer else size) > int(asked[1]):
            return False
    return True
