"""Arrays whose length is known only at run time, which are a GCC extension."""

import re
from collections.abc import Iterator

from archfix.cpp.declarations import Declaration
from archfix.cpp.includes import add_include
from archfix.project import Project, includes
from archfix.project.build.model import Build
from archfix.project.symbols import Symbols, lookup, macros, sight
from archfix.project.symbols.known_types import Type, element_of
from archfix.project.symbols.macros import Place
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

_ARRAY = re.compile(
    r"(?m)^[ \t]+(?P<type>(?:(?:const|unsigned|long) )*[A-Za-z_][\w:]*(?:<[^;\n]*>)?[ *]+)"
    r"(?P<name>\w+)\[(?P<length>[^\]\n]*[a-z][^\]\n]*)\](?P<rest>[^;\n]*);"
)
_INDEX = re.compile(r"\[[^\]\na-z]{0,200}[a-z][^\n]*")
_MEASURES = re.compile(
    r"(?:\b(?:sizeof|decltype|_*typeof_*|_*alignof_*)|(?<![&\w)\]])\s*&|(?<!:):|&\s*\w+\s*=)[\s(]*\Z"
)
_BRINGS_THE_LIBRARY = re.compile(
    r"(?:vector|string|[a-z]*stream|(?:unordered_)?(?:map|set)|list|deque|queue|memory|functional)$"
    r"|(?:thrust|torch|ATen|opencv2|Eigen|boost)/"
)
_LINKS_AS_C = (
    r"(?m)^\s*@?(?:g?cc|clang|gfortran|ld|\$[({]CC[)}])\s(?!.*(?<!\S)-[cEM])"
    r"|^[\w-]+ *: *[\w-]+\.o *\n(?!\t)|nostdlib|nodefaultlibs|LINKER_LANGUAGE"
)
_HAS_A_FIXED_SIZE = re.compile(r"array|constant|bitset|sequence|span")
_OWN_NEW = re.compile(r"(?m)^void\s*\*\s*operator new\s*\(")
_NOT_TYPES = ("return", "delete", "else", "static", "case", "new")


def _arrays(text: str) -> Iterator[re.Match[str]]:
    # A pattern that starts with a plain character is the quicker one to search for.
    for index in _INDEX.finditer(text):
        array = _ARRAY.match(text, text.rfind("\n", 0, index.start()) + 1)
        if array and array["type"].split()[0] not in _NOT_TYPES:
            yield array


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not any(_arrays(source.text)):
        return
    symbols, code = Symbols(project, source), project.code(source)
    for array in _arrays(code.text):
        name, element, start = array["name"], array["type"].strip(), array.start("name")
        declared = symbols.scopes.declared_at(Span(*array.span("name")))
        if not declared or symbols.space_at(start) != "host" or declared.kind != "variable":
            continue
        if not _varies(symbols, Span(*array.span("length"))):
            continue
        later = Span(array.end(), declared.statement.block.inside.end)
        uses = [use for use in code.uses(name, later) if declared in symbols.declarations(use)]
        message = f"MSVC has no variable-length arrays, and '{name}' is one"
        zeroed = re.fullmatch(r"\s*(?:=\s*)?(?:\{\s*0?\s*\})?", array["rest"])
        is_whole = declared.statement.tokens[0].start == array.start("type")
        if not (zeroed and is_whole and _fits_a_vector(symbols, declared, uses, later)):
            yield Fault(source, start, f"{message}: allocate it")
            continue
        length = source[Span(*array.span("length"))]
        # `vector<int> a(int(n));` would declare a function.
        length = f"({length})" if re.fullmatch(r"[\w:]+\s*\(\s*\w+\s*\)", length) else length
        # `&a[n]` is no element, which a checking vector refuses.
        is_pointed_into = any(code.before(use.start, 9).rstrip("( ").endswith("&") for use in uses)
        if all(code.text[use.end] == "[" for use in uses) and not is_pointed_into:
            new = f"std::vector<{element}> {name}({length});"
        else:
            storage = f"{name}_storage"
            while storage in source.text:
                storage += "_"
            new = (
                f"std::vector<{element}> {storage}({length});\n"
                f"{source.indent_at(start)}{element}* {name} = {storage}.data();"
            )
        edits = [
            source.replace((array.start("type"), array.end()), new),
            *add_include(code, "vector", array.start()),
        ]
        yield Fault(source, start, message, edits)


def _fits_a_vector(symbols: Symbols, array: Declaration, uses: list[Span], later: Span) -> bool:
    project, source, code = symbols.project, symbols.source, symbols.code
    element = element_of(symbols.types.declared(array))
    # std::vector<bool> holds bits, and a template's type may be bool.
    if not element or (not element.levels and (element.name == "bool" or element.is_placeholder)):
        return False
    if not (_is_plain(element) and _can_have_vector(symbols)):
        return False
    if array.qualifiers - {"const"} or (array.qualifiers and not element.levels):
        return False
    # OpenMP copies the array that a clause names, and a macro may measure it by its name.
    for directive in code.directives:
        text = code.masked[slice(*directive.rest)]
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


def _can_have_vector(symbols: Symbols) -> bool:
    """A file that has done without C++'s library may be linked without it, or use its names."""
    project, source = symbols.project, symbols.source
    build = Build(project, source)
    if source.path.endswith(".c") or "c" in build.languages or symbols.defines("vector"):
        return False
    allocators = (s for s in project.mentioning("operator new", "cpp") if _OWN_NEW.search(s.text))
    if any(Build(project, other).files[:1] == build.files[:1] for other in allocators):
        return False
    if symbols.may_have_c_linkage():
        return False
    if any(map(_BRINGS_THE_LIBRARY.match, includes.headers_seen(project, source))):
        return True
    is_opened = "std" in lookup.opened_namespaces(project, symbols.code, len(source.text) - 1)
    if any(map(symbols.is_macro, ("min", "max", "swap", "move", "size", "copy", "fill"))):
        return False
    if is_opened and _has_plain_globals(symbols):
        return False
    by_c_driver = "cuda" not in build.languages and build.has_flag(_LINKS_AS_C)
    may_be_c = source.path.endswith(".h") and "::" not in symbols.code.text
    return not (may_be_c or (by_c_driver and not build.has_flag(r"-lstdc\+\+")))


def _has_plain_globals(symbols: Symbols) -> bool:
    """Any short, lower-case name may be one that `<vector>` adds to std."""
    names = set(re.findall(r"\b[a-z]{3,9}\b", symbols.code.text)) - {"main"}
    found = (entry for name in sorted(names) for entry in symbols.scopes.outer(name))
    return any(e.kind != "function" and e.statement.block.kind == "file" for e in found)


def _is_plain(element: Type) -> bool:
    """A vector may not align its elements as an array does, and destroys them in another order."""
    if element.levels or element.number:
        return True
    if element.body:
        return not re.search(r"align|~", element.body.code[element.body.statement.span])
    return not re.search(r"(?i)bool|flag|^__m\d|Eigen|lock|guard", element.name)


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
    may_be_macro = callee.isupper() or re.search(
        r"(?i)(?:count|size|length|dim)_?of|array_", callee
    )
    is_unseen_macro = bool(may_be_macro) and not symbols.defines(callee)
    return argument == span and (is_unseen_macro or callee in ("begin", "end", "size"))


def _varies(symbols: Symbols, span: Span, depth: int = 0) -> bool:
    """True only where a length certainly depends on a run-time value."""
    code = symbols.code
    if re.search(r"sizeof|alignof|decltype", code[span]) or depth > 8:
        return False
    for word in code.find(r"(?<![\w:.>])[A-Za-z_]\w*\b(?!\s*(?:::|\())", span):
        declared = next(iter(symbols.scopes.local(word[0], word.start())), None)
        if not declared or not declared.is_local or declared.kind not in ("variable", "parameter"):
            continue
        # An object may give a constant without being one, as std::array gives its size.
        found = symbols.types.declared(declared)
        is_member_call = re.compile(r"\s*\.\s*\w+\s*\(").match(code.text, word.end())
        if not found or found.is_placeholder or _HAS_A_FIXED_SIZE.search(found.name):
            if declared.type != "auto" or declared.kind == "parameter" or is_member_call:
                continue
        if _reads_a_constant_member(symbols, word.end()):
            continue
        if "constexpr" in declared.qualifiers or any(map(str.isupper, declared.qualifiers)):
            continue
        is_constant = "const" in declared.qualifiers and "&" not in declared.qualifiers
        if declared.kind == "parameter" or not is_constant:
            return True
        if _varies(symbols, declared.initializer, depth + 1):
            return True
    return False


def _reads_a_constant_member(symbols: Symbols, end: int) -> bool:
    member = re.compile(r"\s*(?:\.|->)\s*(\w+)").match(symbols.code.text, end)
    found = symbols.declarations(Span(*member.span(1))) if member else []
    return any(e.kind == "constant" or {"static", "constexpr"} & e.qualifiers for e in found)
