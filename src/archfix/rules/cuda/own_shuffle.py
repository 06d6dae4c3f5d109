"""A home-made `__shfl` for 64 bits, which CUDA has itself."""

from collections.abc import Iterator

from archfix.cpp.scopes import Function
from archfix.project import Project, includes
from archfix.project.symbols import Symbols
from archfix.text.faults import Fault
from archfix.text.source import Source

_LANE_TYPES = {
    "__shfl": ("int",),
    "__shfl_xor": ("int",),
    "__shfl_up": ("unsigned", "unsigned int"),
    "__shfl_down": ("unsigned", "unsigned int"),
}
_WIDE_TYPES = ("double", "long", "long long", "unsigned long", "unsigned long long")
_HOST_PASS = {"__CUDACC__": 1, "__NVCC__": 1, "__CUDA_ARCH__": None}
# Other compilers lack the macro, and so keep the function.
_GUARD = "#if __CUDACC_VER_MAJOR__ < 9\n"


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not includes.compiled_by_nvcc(project, source):
        return
    symbols, code = Symbols(project, source), project.code(source)
    for function in (found for name in _LANE_TYPES for found in symbols.functions_named(name)):
        start, end = function.header.start, function.body.end
        if not code.reachable_with(start, _HOST_PASS) or not _is_cudas_twin(symbols, function):
            continue
        # From sm_70 such a call could only reach the function itself, so nothing that works goes.
        if not any(code.calls(function.name, function.body)):
            continue
        first, last = source.line_span(start), source.line_span(end - 1)
        shares_a_line = (code.text[first.start : start] + code.text[end : last.end]).strip(
            " ;\t\r\n"
        )
        if not shares_a_line and code.arms_at(start) == code.arms_at(end - 1):
            edits = [source.insert(first.start, _GUARD), source.insert_line_after(end, "#endif")]
            yield Fault(source, start, f"CUDA has this {function.name} itself", edits)


def _is_cudas_twin(symbols: Symbols, function: Function) -> bool:
    entry, start = function.declaration, function.body.start
    twins = ([wide, lane, "int"] for wide in _WIDE_TYPES for lane in _LANE_TYPES[function.name])
    if symbols.parameter_types(entry) not in twins or symbols.code.directive_at(start):
        return False
    is_plain = not symbols.scopes.in_template(start) and not symbols.is_macro(function.name)
    return is_plain and symbols.space_at(start + 1) == "device" and symbols.is_global(entry)
