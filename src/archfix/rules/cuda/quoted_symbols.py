"""A device variable or a kernel that the runtime is given by its name, as a string."""

import re
from collections.abc import Iterator

from archfix.cpp.declarations import Declaration
from archfix.project import Project, includes
from archfix.project.build.model import Build
from archfix.project.symbols import Symbols, lookup, macros, sight
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

_POSITIONS = {
    "cudaMemcpyToSymbol": 0,
    "cudaMemcpyToSymbolAsync": 0,
    "cudaMemcpyFromSymbol": 1,
    "cudaMemcpyFromSymbolAsync": 1,
    "cudaGetSymbolAddress": 1,
    "cudaGetSymbolSize": 1,
    "cudaFuncSetCacheConfig": 0,
    "cudaFuncGetAttributes": 1,
}
_MAY_HAVE_ONE = re.compile(r'(?:Symbol\w*|CacheConfig|GetAttributes)\s*\((?:[^;]{0,200},)?\s*"')
# nvcc declares functions such as `norm` and `max` in every file.
_MAY_BE_THE_TOOLKITS = re.compile(r"[a-z\d]+|(?:_|cu|make_|atomic|tex|surf)\w+")
_EXPECTS_THE_ERROR = re.compile(r"\b(?<!case )cudaErrorInvalid(?:Symbol|DeviceFunction)\b")


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not _MAY_HAVE_ONE.search(source.text):
        return
    symbols = Symbols(project, source)
    if _EXPECTS_THE_ERROR.search(symbols.code.text):
        return
    for callee, position in _POSITIONS.items():
        for use in symbols.code.uses(callee):
            call = symbols.code.call(use)
            for string in call.arguments[position : position + 1] if call else ():
                quoted = re.fullmatch(r'"([\w:]+)"', source[string])
                if quoted and symbols.owner(use) == "vendor":
                    yield _fault(symbols, callee, string, quoted[1])


def _fault(symbols: Symbols, callee: str, string: Span, name: str) -> Fault:
    project, source = symbols.project, symbols.source
    message = f'{callee} fails when run, as it no longer looks up "{name}"'
    declared = sight.all_in_sight(project, source.path, name)
    found = [entry for entry in declared if entry.statement.block.kind != "class"]
    is_one = len(found) == 1 and _is_registered(project, found[0], callee)
    is_one = is_one and not macros.makes(project, source.path, name)
    if not (is_one and (spelling := _spelling(symbols, found[0], string.start))):
        advice = "pass the thing itself, in the .cu file that defines it"
        return Fault(source, string.start, f"{message}: {advice}")
    edit = source.replace(string, spelling)
    is_cuda = Build(project, source).languages == {"cuda"} or (
        source.path.endswith(".cu") and not includes.is_included(project, source.path)
    )
    may_be_overloaded = found[0].kind == "function" and bool(_MAY_BE_THE_TOOLKITS.fullmatch(name))
    return Fault(source, string.start, message, [edit], unsafe=may_be_overloaded or not is_cuda)


def _is_registered(project: Project, entry: Declaration, callee: str) -> bool:
    """Whether the runtime knows a thing by its address, and the call would be given that."""
    if project.scopes(entry.code.source).in_template(entry.name_span.start):
        return False
    if "Func" in callee:
        return entry.statement.body is not None and "__global__" in entry.qualifiers
    # The C function, which takes a pointer's value, is the better overload for `const void*`.
    is_untyped = entry.type == "void" and "const" in entry.qualifiers
    on_device = entry.qualifiers & {"__constant__", "__device__"}
    return (
        entry.kind == "variable"
        and bool(on_device)
        and not (is_untyped or "extern" in entry.qualifiers)
    )


def _spelling(symbols: Symbols, entry: Declaration, offset: int) -> str:
    """Empty if in doubt. A parameter often has the name of the variable that it is copied to."""
    macro = symbols.scopes.macro_at(offset)
    if (macro and entry.name in macro.parameters) or not symbols.is_declared_before(entry, offset):
        return ""
    is_global = Symbols(symbols.project, entry.code.source).is_global(entry)
    function = symbols.scopes.function_at(offset)
    if (
        function
        and not function.declaration.owners
        and not symbols.scopes.local(entry.name, offset)
    ):
        is_beside = function.declaration.statement.block is entry.statement.block
        is_seen = is_beside or (is_global and symbols.is_global(function.declaration))
        # An opened namespace may have the name too, as `std` has `transform`.
        if is_seen and not lookup.opened_namespaces(symbols.project, symbols.code, offset):
            return entry.name
    return f"::{entry.name}" if is_global else ""
