"""Arrays whose length is known only at run time, which are a GCC extension."""

import re
from collections.abc import Iterator
from dataclasses import replace

from archfix.cpp.declarations import Declaration
from archfix.cpp.includes import add_include
from archfix.cpp.tokens import span_of
from archfix.graphs import walk
from archfix.project import Project
from archfix.project.build.model import Build
from archfix.project.on_linux import checked_on_linux
from archfix.project.symbols import Symbols, macros, sight
from archfix.project.symbols.known_types import Type, element_of
from archfix.project.symbols.macros import Place
from archfix.project.vector_header import can_have_vector
from archfix.text.faults import Fault
from archfix.text.source import Edit, Source, Span

# A name between a type and a length that is no macro. Only a file that has one is parsed.
_CANDIDATE = re.compile(r"\[[^\]\na-z]{0,200}[a-z][^;\n]{0,400};")
_NAME_AFTER_A_TYPE = re.compile(r"(?:(?<!\breturn)(?<!\belse)(?<=[\w>])[ \t*]+)(\w+)[ \t]*\Z")
_MEASURES = re.compile(
    r"(?:\b(?:sizeof|decltype|_*typeof_*|_*alignof_*)|(?<!&)&|(?<!:):|&\s*\w+\s*=)[\s(]*\Z"
)
# With no step and no call but for a size, so that it may be written twice.
_DIFFERENCE = re.compile(
    r"(?=.*-(?!>))(?!.*(?:--|\+\+|[\w)] *(?<!\Wsize)(?<!\Wlength)\())(?:[\w .+*/()-]|->)+"
)
_HAS_A_FIXED_SIZE = re.compile(r"array|constant|bitset|sequence|span")
_ACTS_WHEN_DESTROYED = re.compile(r"_ptr$|fstream$|^(?:j?thread|(?:shared_)?future|function|any)$")
_TAKES_A_POINTER = re.compile(
    r"(?:cu|nccl|nv|gl|MPI_|cblas_|H5|fftw|mem|str|pthread_)\w*|\w*(?:printf|scanf|read|write|sort)"
    r"|f?(?:gets|puts)|copy|fill|accumulate|\w+_element|\w+_cast|if|while|for"
)


def _candidates(text: str) -> Iterator[Span]:
    for bracket in _CANDIDATE.finditer(text):
        line = text.rfind("\n", 0, bracket.start()) + 1
        name = _NAME_AFTER_A_TYPE.search(text, max(line, bracket.start() - 100), bracket.start())
        if name and text[line] in " \t" and not re.search("[=(;{/]", text[line : name.start()]):
            yield Span(*name.span(1))


@checked_on_linux
def check(source: Source, project: Project) -> Iterator[Fault]:
    if not any(_candidates(source.text)):
        return
    symbols = Symbols(project, source)
    for name in _candidates(symbols.code.text):
        array = symbols.scopes.declared_at(name)
        if not array or array.kind != "variable" or "static" in array.qualifiers:
            continue
        if _varies(symbols, array.suffixes[0].inside) and symbols.space_at(name.start) == "host":
            message = f"MSVC has no variable-length arrays, and '{array.name}' is one"
            edits = _as_a_vector(symbols, array)
            yield Fault(source, name.start, message if edits else f"{message}: allocate it", edits)


def _as_a_vector(symbols: Symbols, array: Declaration) -> list[Edit]:
    code, source, name = symbols.code, symbols.source, array.name
    whole, bound = span_of(array.statement.tokens), array.suffixes[0]
    later = Span(whole.end, array.statement.block.inside.end)
    uses = [use for use in code.uses(name, later) if array in symbols.declarations(use)]
    element = code.text[whole.start : array.name_span.start].strip()
    is_zeroed = re.fullmatch(r"\s*(?:=\s*)?(?:\{\s*0?\s*\})?\s*;", code.text[bound.end : whole.end])
    is_alone = len(symbols.scopes.declared(array.statement)) == 1
    is_alone &= element.removeprefix("const ").startswith(code[array.type_span])
    if not (is_zeroed and is_alone and _fits_a_vector(symbols, array, uses, later)):
        return []
    # In `int n[n]` the length is still an outer name, and in a vector's arguments it is not.
    if any(code.uses(name, bound.inside)):
        return []
    # A class may give its members values, which `{0}` overrides for the first element.
    held = element_of(symbols.types.declared(array))
    if "0" in is_zeroed[0] and held and held.body and not held.levels:
        if re.search(r"[=(]|\w\s*\{[^;]*\};", held.body.code[held.body.inside]):
            return []
    # A negative length does an array no harm where nothing reads it, and a vector throws.
    first_use = symbols.scopes.statement_at(uses[0].start).span.start if uses else later.end
    before_use = code.text[whole.end : first_use]
    if re.search(r"\b(?:return|continue)\b", before_use):
        is_tested = re.search(rf"{re.escape(code[bound.inside])}\s*(?:<=? *0|== *-)", before_use)
        if is_tested or _subtracts(symbols, bound.inside):
            return []
    if not (length := _never_below_zero(symbols, bound.inside)):
        return []
    if element.endswith(">") and Build(symbols.project, source).is_cxx98:
        element += " "
    # `vector<int> a(int(n));` would declare a function.
    length = f"({length})" if re.fullmatch(r"[\w:\s]+\([\s\w*&\[\]()]+\)\s*", length) else length
    # `&a[n]` is no element, which a checking vector refuses.
    is_pointed_into = any(code.before(use.start, 9).rstrip("( ").endswith("&") for use in uses)
    if all(code.text[use.end] == "[" for use in uses) and not is_pointed_into:
        new = f"std::vector<{element}> {name}({length});"
    else:
        storage = f"{name}_storage"
        while storage in source.text:
            storage += "_"
        remark = ""
        # An object more would be constructed, which may show.
        if held and (held.number or held.levels):
            # A macro may hide an operator that binds less tightly.
            is_bare = re.fullmatch(r"[a-z]\w*", length) and not symbols.is_macro(length)
            length = length if is_bare else f"({length})"
            length, remark = f"{length} + 1", "  // + 1: an empty one gives null"
        new = (
            f"std::vector<{element}> {storage}({length});{remark}\n"
            f"{source.indent_at(whole.start)}{element}* {name} = {storage}.data();"
        )
    return [source.replace(whole, new), *add_include(code, "vector", whole.start)]


def _never_below_zero(symbols: Symbols, bound: Span) -> str:
    """The length for a vector. Empty if it may be negative, and cannot be tested."""
    length = symbols.source[bound]
    words = list(symbols.code.find(r"\b[A-Za-z_]\w*", bound))
    if not _DIFFERENCE.fullmatch(length) or any(symbols.is_macro(word[0]) for word in words):
        return "" if re.search(r"- *\d+\s*\Z", length) else length
    variables = (symbols.variable(Span(*word.span())) for word in words)
    is_signed = all(v and v.type == "int" for v in variables) and not re.search(r"\d[uU]", length)
    return f"{length if is_signed else f'static_cast<int>({length})'} > 0 ? {length} : 0"


def _fits_a_vector(symbols: Symbols, array: Declaration, uses: list[Span], later: Span) -> bool:
    project, source, code = symbols.project, symbols.source, symbols.code
    element = element_of(symbols.types.declared(array))
    # std::vector<bool> holds bits, and a template's type may be bool.
    if not element or (not element.levels and (element.name == "bool" or element.is_placeholder)):
        return False
    if not (
        _is_plain(project, element) and not _is_row(symbols, array) and can_have_vector(symbols)
    ):
        return False
    if not element.levels and symbols.is_macro(element.name):
        return False
    # C++98 gives no template a type that a function defines.
    if symbols.scopes.local(element.name, later.start) and Build(project, source).is_cxx98:
        return False
    if array.qualifiers - {"const"} or (array.qualifiers and not element.levels):
        return False
    # OpenMP copies the array that a clause names, and a macro may measure it by its name.
    for directive in code.directives:
        text = code.masked[slice(*directive.rest)]
        # An included fragment may measure it too.
        if directive.name == "include" and later.holds(directive.span.start):
            return False
        if directive.name == "pragma" and later.holds(directive.span.start):
            if re.search(rf"\b{array.name}\b|default\s*\(|\b(?:task|target|acc)", text):
                return False
    for path in sight.files_in_sight(project, source.path, "sizeof"):
        if re.search(
            rf"#\s*define.*sizeof[\s(]*{array.name}\b", project.code(project.files[path]).text
        ):
            if not _is_a_parameter(project, path, array.name):
                return False
    if re.search(r"_Pragma|longjmp|setjmp", code[later]):
        return False
    places = (place for use in uses for place in macros.expansions(project, Place(code, use)))
    return not any(_needs_the_array(symbols, place) for place in places)


def _is_plain(project: Project, element: Type) -> bool:
    """A vector may not align its elements as an array does, and destroys them in another order."""
    if element.levels or element.number:
        return True
    if not element.body and re.search(r"(?i)bool|flag", element.name):
        return False
    return all(map(_is_plain_itself, walk([element], lambda whole: _parts_of(project, whole))))


def _is_plain_itself(kind: Type) -> bool:
    if kind.body:
        text = kind.body.code[kind.body.statement.span]
        special = r"(?i)align|~|__m\d|Eigen|operator\s+new|friend"
        return not (kind.body.bases or re.search(special, text) or _hides_constructor(kind, text))
    is_special = re.search(r"(?i)^__m\d|Eigen|lock|guard", kind.name)
    return not is_special and not _ACTS_WHEN_DESTROYED.search(kind.short_name)


def _hides_constructor(kind: Type, text: str) -> bool:
    """A member function may make an array of its own class, where a vector has no access."""
    sections = re.split(r"\b(?=(?:public|protected|private)\s*:)", text)
    hidden = (section for section in sections if not section.startswith(("public", "struct")))
    return any(re.search(rf"\b{kind.short_name}\s*\(", section) for section in hidden)


def _parts_of(project: Project, whole: Type) -> Iterator[Type]:
    """The types of the objects that are destroyed with one."""
    yield from (given for given in whole.arguments if given and not given.levels)
    if whole.body:
        there = Symbols(project, whole.body.code.source)
        for member in (m for s in whole.body.statements for m in there.scopes.declared(s)):
            bounds = sum(suffix.text == "[]" for suffix in member.suffixes)
            part = there.types.declared(member) if member.kind == "variable" else None
            if part and part.levels == bounds:
                yield replace(part, levels=0)


def _is_row(symbols: Symbols, array: Declaration) -> bool:
    """Whether its type is an alias for an array, a constant or an aligned type."""
    aliases = (entry for entry in symbols.declarations(array.type_span) if entry.kind == "alias")
    texts = (alias.code[alias.statement.span] for alias in aliases)
    return any(re.search(r"\[|__attribute__|\b(?:const|volatile)\b[^*]*\Z", text) for text in texts)


def _is_a_parameter(project: Project, path: str, name: str) -> bool:
    """Whether every macro of a file that mentions a name has a parameter of that name."""
    scopes = project.scopes(project.files[path])
    found = (scopes.macro_at(use.start) for use in scopes.code.uses(name))
    return all(name in macro.parameters for macro in found if macro)


def _needs_the_array(symbols: Symbols, place: Place) -> bool:
    """Whether a pointer to its first element would mean something else there."""
    code, span = place
    if re.compile(r"[\s)]*\[").match(code.text, span.end):
        return False
    if _MEASURES.search(code.before(span.start, 60)):
        return True
    callee, _, argument = macros.argument_at(code, span.start) or ("", 0, None)
    if argument != span or symbols.defines(callee):
        return argument == span and callee in ("begin", "end", "size")
    if callee.isupper() or re.search(
        r"(?i)(?:count|size|length|dim)_?of|array_|^(?:begin|end|size)$", callee
    ):
        return True
    # A plain name from a header that is not seen may be a macro that measures it.
    is_plain = re.search(
        rf"(?<![\w.>:]){callee}\s*\(\s*\Z", code.text[max(span.start - 80, 0) : span.start]
    )
    is_only_argument = is_plain and re.compile(r"\s*\)").match(code.text, span.end)
    return (
        bool(is_only_argument)
        and not _TAKES_A_POINTER.fullmatch(callee)
        and symbols.sees_unknown_header()
    )


def _varies(symbols: Symbols, span: Span, depth: int = 0) -> bool:
    """True only where a length certainly depends on a run-time value."""
    code = symbols.code
    if re.search(r"sizeof|alignof|decltype", code[span]) or depth > 8:
        return False
    for word in code.find(r"(?<![\w:.>])[A-Za-z_]\w*\b(?!\s*(?:::|\())", span):
        declared = next(iter(symbols.scopes.local(word[0], word.start())), None)
        if not declared or not declared.is_local or declared.kind not in ("variable", "parameter"):
            continue
        if "constexpr" in declared.qualifiers or any(map(str.isupper, declared.qualifiers)):
            continue
        is_constant = "const" in declared.qualifiers and "&" not in declared.qualifiers
        is_set_once = is_constant and declared.kind != "parameter"
        if is_set_once and not _varies(symbols, declared.initializer, depth + 1):
            continue
        if _goes_to_sizeof(symbols, Span(*word.span())):
            continue
        # Types come last, as following one may read many headers.
        if not _may_give_a_constant(symbols, declared, word.end()):
            return True
    return False


def _goes_to_sizeof(symbols: Symbols, name: Span) -> bool:
    """As in `ARRAY_SIZE(name)`. A macro that is out of sight may be such a one too."""
    places = macros.landings(symbols.project, Place(symbols.code, name))
    if places is None:
        callee = (macros.argument_at(symbols.code, name.start) or ("",))[0]
        return bool(re.search(r"(?i)array_?(?:size|len)|countof", callee))
    return all(re.search(r"sizeof[\s(*]*\Z", code.before(at.start, 20)) for code, at in places)


def _may_give_a_constant(symbols: Symbols, declared: Declaration, end: int) -> bool:
    """An object may do so without being one, as std::array gives its size."""
    is_member_call = re.compile(r"\s*\.\s*\w+\s*\(").match(symbols.code.text, end)
    if declared.type != "auto" or declared.kind == "parameter" or is_member_call:
        found = symbols.types.declared(declared)
        if not found or found.is_placeholder or _HAS_A_FIXED_SIZE.search(found.name):
            return True
    return _reads_a_constant_member(symbols, end)


def _reads_a_constant_member(symbols: Symbols, end: int) -> bool:
    member = re.compile(r"\s*(?:\.|->)\s*(\w+)").match(symbols.code.text, end)
    found = symbols.declarations(Span(*member.span(1))) if member else []
    return any(e.kind == "constant" or {"static", "constexpr"} & e.qualifiers for e in found)


def _subtracts(symbols: Symbols, length: Span) -> bool:
    """In the brackets, or where one of the variables in them got its value."""
    code = symbols.code
    found = (symbols.variable(Span(*name.span())) for name in code.find(r"\b[A-Za-z_]\w*", length))
    texts = [code[length], *(entry.code[entry.initializer] for entry in found if entry)]
    return any(re.search("-(?!>)", text) for text in texts)
