"""A home-made `__shfl` for 64 bits, which CUDA has itself."""

from collections.abc import Iterator

from archfix.cpp.editing import under_test
from archfix.cpp.scopes import Function
from archfix.project import Project, includes
from archfix.project.symbols import Symbols, sight
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

_LANE_TYPES = {
    "__shfl": ("int",),
    "__shfl_xor": ("int",),
    "__shfl_up": ("unsigned", "unsigned int"),
    "__shfl_down": ("unsigned", "unsigned int"),
}
_WIDE_TYPES = ("double", "long", "long long", "unsigned long", "unsigned long long")
_HOST_PASS = {"__CUDACC__": 1, "__NVCC__": 1, "__CUDA_ARCH__": None}
# Other compilers lack the macro, and so keep the function.
_GUARD = "__CUDACC_VER_MAJOR__ < 9"


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not includes.compiled_by_nvcc(project, source):
        return
    symbols = Symbols(project, source)
    for name in _LANE_TYPES:
        twins = [found for found in symbols.functions_named(name) if _can_give_way(symbols, found)]
        # Callers would go to an overload that stays, and be converted to its type.
        if not twins or len(twins) < len(set(sight.all_in_sight(project, source.path, name))):
            continue
        for function in twins:
            start = function.header.start
            edits = under_test(symbols.code, Span(start, function.body.end), _GUARD)
            yield Fault(source, start, f"CUDA has this {name} itself", edits)


def _can_give_way(symbols: Symbols, function: Function) -> bool:
    code = symbols.code
    start, end = function.header.start, function.body.end
    if not code.reachable_with(start, _HOST_PASS) or not _is_cudas_twin(symbols, function):
        return False
    is_whole = code.arms_at(start) == code.arms_at(end - 1)
    # From sm_70 such a call can only reach the project's own, so nothing that works goes.
    return is_whole and any(code.calls(function.name, function.body))


def _is_cudas_twin(symbols: Symbols, function: Function) -> bool:
    entry, start = function.declaration, function.body.start
    twins = ([wide, lane, "int"] for wide in _WIDE_TYPES for lane in _LANE_TYPES[function.name])
    if symbols.parameter_types(entry) not in twins or symbols.code.directive_at(start):
        return False
    is_plain = not symbols.scopes.in_template(start) and not symbols.is_macro(function.name)
    return is_plain and symbols.space_at(start + 1) == "device" and symbols.is_global(entry)
