"""Fields that left `cudaDeviceProp` and `cudaPointerAttributes`, on values of those types only."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from archfix.cpp.code import Code
from archfix.cpp.editing import enclosing_call, top_level_start, wrap
from archfix.project import Project, includes
from archfix.project.build.model import Build
from archfix.project.shared_headers import built_together, shared_header
from archfix.project.symbols import Symbols, macros
from archfix.project.symbols.macros import Place
from archfix.project.symbols.writes import changes, last_change
from archfix.text.branches import runs_whenever
from archfix.text.faults import Fault
from archfix.text.source import Edit, Source, Span

_ATTRIBUTES = {
    "clockRate": "ClockRate",
    "memoryClockRate": "MemoryClockRate",
    "computeMode": "ComputeMode",
    "deviceOverlap": "GpuOverlap",
    "kernelExecTimeoutEnabled": "KernelExecTimeout",
    "maxTexture1DLinear": "MaxTexture1DLinearWidth",
    "singleToDoublePrecisionPerfRatio": "SingleToDoublePrecisionPerfRatio",
    "cooperativeMultiDeviceLaunch": "",
}
_IS_DEVICE = re.compile(r"\s*([=!]=)\s*(?:cudaMemoryTypeDevice|2)\b")
_QUERY = """\
/* For the fields that CUDA 13 took out of cudaDeviceProp. */
static inline int {name}Attribute(enum cudaDeviceAttr attribute, int device) {{
  int value = 0;
  cudaDeviceGetAttribute(&value, attribute, device);
  return value;
}}
"""
_LOOKUP = """\
/* The device that these properties describe, found by its PCI address. */
static inline int {name}Ordinal(const struct cudaDeviceProp *p) {{
  int device = 0;
  cudaGetDeviceCount(&device);
  while (--device > 0) {{
    if ({name}Attribute(cudaDevAttrPciDomainId, device) == p->pciDomainID &&
        {name}Attribute(cudaDevAttrPciBusId, device) == p->pciBusID &&
        {name}Attribute(cudaDevAttrPciDeviceId, device) == p->pciDeviceID)
      break;
  }}
  return device;
}}
"""
_BEFORE_C99 = r"-std=c(?:89|90)\b|-ansi\b|C_STANDARD\s+90\b"
_MANY_FILES = 3
_SHARED_HEADER, _SHARED_NAME = "cuda_device_prop_compat.h", "compatDevice"
_SHARED = (
    "#if defined(CUDART_VERSION) && !defined(CUDA_DEVICE_PROP_COMPAT_H)\n"
    "#define CUDA_DEVICE_PROP_COMPAT_H\n\n"
    f"{_QUERY}\n{_LOOKUP}\n".format(name=_SHARED_NAME)
    + "#endif\n"
)


class _Read(NamedTuple):
    field: re.Match[str]
    owner: Span
    ordinal: str | None


def check(source: Source, project: Project) -> Iterator[Fault]:
    symbols = Symbols(project, source)
    yield from _memory_types(symbols)
    if project.target.cuda and project.target.cuda >= (13, 0):
        yield from _device_properties(symbols)
        yield from _through_macros(symbols)


def _fields_of(symbols: Symbols, struct: str, names: Iterable[str]) -> Iterator[re.Match[str]]:
    for field in symbols.code.find(rf"(\.|->)\s*({'|'.join(names)})\b"):
        member = Span(*field.span(2))
        holder = symbols.holder_of(member)
        if holder and holder.name == struct and not holder.body and not symbols.is_macro(field[2]):
            if not macros.is_only_text(symbols.project, Place(symbols.code, member)):
                yield field


def _memory_types(symbols: Symbols) -> Iterator[Fault]:
    """`memoryType` was Device for managed memory, and malloc's memory gave an error."""
    source, code = symbols.source, symbols.code
    fields = list(_fields_of(symbols, "cudaPointerAttributes", ["memoryType"]))
    tests = [_IS_DEVICE.match(code.text, field.end()) for field in fields]
    owners = [code.operand_before(field.start()) for field in fields]
    is_plain = all(tests) and not any("(" in code[owner] for owner in owners)
    is_exact = is_plain and "cudaErrorInvalidValue" not in code.text
    for field, test, owner in zip(fields, tests, owners, strict=True):
        edits = [source.replace(field.span(2), "type")]
        message = "cudaPointerAttributes.memoryType is now .type"
        if test and is_plain:
            joined = "||" if test[1] == "==" else "&&"
            managed = f" {joined} {source[owner]}{field[1]}type {test[1]} cudaMemoryTypeManaged"
            edits += wrap(code, Span(owner.start, test.end()), "(", f"{managed})")
        if not is_exact:
            message += (
                "; managed memory now gives cudaMemoryTypeManaged, and plain host memory "
                "cudaMemoryTypeUnregistered, not cudaErrorInvalidValue, so check the tests too"
            )
        yield Fault(source, field.start(), message, edits, unsafe=not is_exact)


def _through_macros(symbols: Symbols) -> Iterator[Fault]:
    """`SHOW(clockRate)`, where the macro reads `properties.field`."""
    project, code = symbols.project, symbols.code
    if "cudaDeviceProp" not in code.text:
        return
    for field, attribute in _ATTRIBUTES.items():
        for use in code.uses(field) if attribute else ():
            callee, _, argument = macros.argument_at(code, use.start) or ("", 0, None)
            places = macros.landings(project, Place(code, use)) if argument == use else ()
            if any(Symbols(project, there.source).is_member(span) for there, span in places or ()):
                advice = f"ask cudaDeviceGetAttribute for cudaDevAttr{attribute}"
                message = f"{callee} reads cudaDeviceProp.{field}, which is gone: {advice}"
                yield Fault(code.source, use.start, message)


def _device_properties(symbols: Symbols) -> Iterator[Fault]:
    source, code = symbols.source, symbols.code
    reads: dict[int, list[_Read]] = {}
    for field in _fields_of(symbols, "cudaDeviceProp", _ATTRIBUTES):
        owner = code.operand_before(field.start())
        written = re.compile(r"\s*(?:[-+*/|&]?=(?!=)|\+\+|--)").match(code.text, field.end())
        gone, arms = f"cudaDeviceProp.{field[2]} is gone", code.arms_at(owner.start)
        if written or re.search(r"[(,=]\s*&\Z", code.before(owner.start)):
            yield Fault(source, owner.start, f"{gone}: keep the value in a variable of your own")
        elif symbols.space_at(owner.start) in ("device", "both"):
            yield Fault(source, owner.start, f"{gone}: pass the value from the host")
        elif not _ATTRIBUTES[field[2]]:
            zero = "0 /* no multi-device launch in CUDA 13 */"
            edit = source.replace((owner.start, field.end()), zero)
            yield Fault(source, owner.start, f"{gone}, like the launch that it stood for", [edit])
        else:
            place = next((at for at in reads if runs_whenever(code.arms_at(at), arms)), None)
            place = top_level_start(code, owner.start) if place is None else place
            reads.setdefault(place, []).append(_Read(field, owner, _ordinal(symbols, owner)))
    lacks_inline = reads and Build(symbols.project, source).has_flag(_BEFORE_C99)
    shared = _shared_helper(symbols) if reads and not lacks_inline else None
    for number, (place, group) in enumerate(reads.items()):
        name = _SHARED_NAME if shared else _helper_name(symbols.project, source, number)
        helper, new_files = _helper(code, place, name, group), {}
        if lacks_inline:
            helper = helper._replace(text=helper.text.replace(" inline ", " __inline "))
        elif not shared and _refuses_an_idle_function(symbols):
            helper = helper._replace(text=helper.text.replace("static inline", "inline"))
        elif shared:
            helper = source.insert(place, f'#include "{shared[1]}"\n\n')
            new_files = {} if shared[0] in symbols.project.files.languages else {shared[0]: _SHARED}
        for field, owner, ordinal in group:
            pointer = source[owner] if field[1] == "->" else f"&{source[owner]}"
            device = ordinal or f"{name}Ordinal({pointer})"
            call = f"{name}Attribute(cudaDevAttr{_ATTRIBUTES[field[2]]}, {device})"
            message = f"cudaDeviceProp.{field[2]} is gone; cudaDeviceGetAttribute gives it"
            edits = [helper, source.replace((owner.start, field.end()), call)]
            yield Fault(source, owner.start, message, edits, new_files=new_files)


def _shared_helper(symbols: Symbols) -> tuple[str, str] | None:
    """A header in place of the functions, where many files of one build need them."""
    project, source = symbols.project, symbols.source
    if not includes.is_unit(source.path):
        return None
    users = built_together(project, source, project.analysis(_readers))
    return shared_header(source, users, _SHARED_HEADER) if len(users) >= _MANY_FILES else None


def _readers(project: Project) -> list[Source]:
    fields = [field for field, attribute in _ATTRIBUTES.items() if attribute]
    sources = dict.fromkeys(s for field in fields for s in project.mentioning(field, "cpp"))
    return [s for s in sources if any(_fields_of(Symbols(project, s), "cudaDeviceProp", fields))]


def _helper_name(project: Project, source: Source, number: int) -> str:
    """A header's helper carries its name, since one unit may include several."""
    stem = source.name.partition(".")[0]
    namesakes = (path for path in project.paths("cpp") if f"/{stem}." in f"/{path}")
    if sum(not includes.is_unit(path) for path in namesakes) > 1:
        stem = source.path.replace("/", "_").replace(".", "_")
    stem = re.sub(r"\W|^\d+", "", stem)
    name = "queryDevice" if includes.is_unit(source.path) else f"{stem}Device"
    while f"{name}{number or ''}Attribute" in source.text:
        number += 1
    return f"{name}{number or ''}"


def _helper(code: Code, place: int, name: str, reads: list[_Read]) -> Edit:
    text = _QUERY.format(name=name)
    if any(ordinal is None for _, _, ordinal in reads):
        text += "\n" + _LOOKUP.format(name=name)
    starts = (owner.start for _, owner, _ in reads)
    if all(code.arms_at(at) != code.arms_at(place) or code.directive_at(at) for at in starts):
        # The reads may be compiled only in builds with CUDA.
        text = f"#ifdef CUDART_VERSION\n{text}#endif\n"
        if code.source.path.endswith(".cu"):
            # nvcc warns of a static function that nothing calls.
            text = text.replace("static inline", "inline")
    return code.source.insert(place, text + "\n")


def _ordinal(symbols: Symbols, owner: Span) -> str | None:
    """The device that the properties were fetched for, if that expression still means it."""
    code, variable = symbols.code, symbols.variable(owner)
    last = variable and last_change(symbols, variable, owner.start)
    name, call = (enclosing_call(code, last[0].start) if last else None) or ("", None)
    if not last or not call or name != "cudaGetDeviceProperties" or len(call.arguments) != 2:
        return None
    device = call.arguments[1]
    if code[device].isdecimal():
        return code[device]
    if not (first := re.fullmatch(r"(\w+)(?:(?:\.|->)\w+)*", code[device])):
        return None
    # Any call may change what a pointer points to.
    if "->" in code[device] and re.search(r"\w\s*\(", code.text[call.span.end : last[1].end]):
        return None
    number = symbols.variable(Span(device.start, device.start + len(first[1])))
    if not number or not (number.is_local or "const" in number.qualifiers):
        return None
    is_in_scope = not number.is_local or number in symbols.scopes.local(first[1], owner.start)
    return code[device] if is_in_scope and not any(changes(symbols, number, last[1])) else None


def _refuses_an_idle_function(symbols: Symbols) -> bool:
    """nvcc warns of a static one, whose only call may be in a macro that drops its arguments."""
    build = Build(symbols.project, symbols.source)
    return symbols.source.path.endswith(".cu") and build.has_flag("all-warnings")
