"""Fields that left `cudaDeviceProp` and `cudaPointerAttributes`, on values of those types only."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from archfix.cpp.code import Code
from archfix.cpp.editing import top_level_start
from archfix.project import Project, includes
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


class _Read(NamedTuple):
    field: re.Match[str]
    owner: Span
    ordinal: str | None


def check(source: Source, project: Project) -> Iterator[Fault]:
    code = project.code(source)
    for field in code.find(r"(?:\.|->)\s*(memoryType)\b"):
        typed = _has_type(
            project, code, code.operand_before(field.start()), "cudaPointerAttributes"
        )
        if typed and not includes.defines(project, source, "cudaPointerAttributes"):
            edit = source.replace(field.span(1), "type")
            message = "cudaPointerAttributes.memoryType is now .type"
            relies_on_error = "cudaErrorInvalidValue" in code.text
            if relies_on_error:
                message += (
                    "; plain host memory now gives cudaMemoryTypeUnregistered, not "
                    "cudaErrorInvalidValue, so check the test for it too"
                )
            yield Fault(source, field.start(), message, [edit], unsafe=relies_on_error)
    if project.target.cuda and project.target.cuda >= (13, 0):
        yield from _device_properties(project, code)
        yield from _through_macros(code)


def _through_macros(code: Code) -> Iterator[Fault]:
    """`SHOW(clockRate)`, where the macro reads `properties.field`."""
    if "cudaDeviceProp" not in code.text:
        return
    for macro in code.find(r"#\s*define\s+(\w+)\(([^()]*)\)(.*)"):
        members = re.findall(r"(?:\.|->)\s*(\w+)", macro[3])
        fields = [at for at, name in enumerate(macro[2].split(",")) if name.strip() in members]
        for call in code.calls(macro[1]) if fields else ():
            for field in (span for at, span in enumerate(call.arguments) if at in fields):
                if attribute := _ATTRIBUTES.get(code[field]):
                    advice = f"ask cudaDeviceGetAttribute for cudaDevAttr{attribute}"
                    message = f"{macro[1]} reads cudaDeviceProp.{code[field]}, which is gone"
                    yield Fault(code.source, field.start, f"{message}: {advice}")


def _device_properties(project: Project, code: Code) -> Iterator[Fault]:
    source = code.source
    reads: dict[int, list[_Read]] = {}
    for field in code.find(rf"(\.|->)\s*({'|'.join(_ATTRIBUTES)})\b"):
        owner = code.operand_before(field.start())
        if not _has_type(project, code, owner, "cudaDeviceProp"):
            continue
        written = re.compile(r"\s*(?:[-+*/|&]?=(?!=)|\+\+|--)").match(code.text, field.end())
        gone, arms = f"cudaDeviceProp.{field[2]} is gone", code.arms_at(owner.start)
        if written or re.search(r"[(,=]\s*&\Z", code.before(owner.start)):
            yield Fault(source, owner.start, f"{gone}: keep the value in a variable of your own")
        elif not _ATTRIBUTES[field[2]]:
            zero = "0 /* no multi-device launch in CUDA 13 */"
            edit = source.replace((owner.start, field.end()), zero)
            yield Fault(source, owner.start, f"{gone}, like the launch that it stood for", [edit])
        else:
            place = next((at for at in reads if runs_whenever(code.arms_at(at), arms)), None)
            place = top_level_start(code, owner.start) if place is None else place
            reads.setdefault(place, []).append(_Read(field, owner, _ordinal(project, code, owner)))
    for number, (place, group) in enumerate(reads.items()):
        name = _helper_name(source, number)
        helper = _helper(code, place, name, group)
        for field, owner, ordinal in group:
            pointer = source[owner] if field[1] == "->" else f"&{source[owner]}"
            device = ordinal or f"{name}Ordinal({pointer})"
            call = f"{name}Attribute(cudaDevAttr{_ATTRIBUTES[field[2]]}, {device})"
            message = f"cudaDeviceProp.{field[2]} is gone; cudaDeviceGetAttribute gives it"
            edits = [helper, source.replace((owner.start, field.end()), call)]
            yield Fault(source, owner.start, message, edits)


def _helper_name(source: Source, number: int) -> str:
    """A header's helper carries its name, since one unit may include several."""
    stem = re.sub(r"\W|^\d+", "", source.name.partition(".")[0])
    name = "queryDevice" if includes.is_unit(source.path) else f"{stem}Device"
    while f"{name}{number or ''}Attribute" in source.text:
        number += 1
    return f"{name}{number or ''}"


def _helper(code: Code, place: int, name: str, reads: list[_Read]) -> Edit:
    text = _QUERY.format(name=name)
    if any(ordinal is None for _, _, ordinal in reads):
        text += "\n" + _LOOKUP.format(name=name)
    if all(code.arms_at(owner.start) != code.arms_at(place) for _, owner, _ in reads):
        # The reads may be compiled only in builds with CUDA.
        text = f"#ifdef CUDART_VERSION\n{text}#endif\n"
    return code.source.insert(place, text + "\n")


def _has_type(project: Project, code: Code, owner: Span, type_name: str) -> bool:
    text = re.sub(r"\[[^\]]*\]|\s", "", code[owner])
    text = re.sub(r"^\(\*?([^()]*)\)$", r"\1", text)
    match = re.search(r"(\w+)(\([^()]*\))?\Z", text)
    if not match:
        return False
    name = match[1]
    if re.fullmatch(r"get(?:Current)?DeviceProperties", name):
        return type_name == "cudaDeviceProp"
    declared = project.scopes(code.source).declaration(name, owner.start) if name == text else None
    if declared and declared.type == "auto":
        return "DeviceProperties(" in declared.initializer or type_name in declared.initializer
    if declared:
        return type_name in declared.type
    member = re.compile(rf"\b{type_name}\b[\s*&>]*(?:const\b[\s*&]*)?{name}\b")
    candidates = includes.code_mentioning(project, code.source, type_name)
    return any(member.search(other.text) for other in candidates)


def _ordinal(project: Project, code: Code, owner: Span) -> str | None:
    """The device that the properties were fetched for, if that expression still means it."""
    function = project.scopes(code.source).function_at(owner.start)
    if not function:
        return None
    fetches = [
        call
        for call in code.calls("cudaGetDeviceProperties", Span(function.body.start, owner.start))
        if len(call.arguments) == 2 and code[call.arguments[0]].lstrip("& ") == code[owner]
    ]
    device = code[fetches[-1].arguments[1]] if fetches else ""
    if not re.fullmatch(r"\w+(?:(?:\.|->)\w+)*", device):
        return None
    between = code.text[fetches[-1].span.end : owner.start]
    depths = accumulate(
        (bracket == "{") - (bracket == "}") for bracket in re.findall(r"[{}]", between)
    )
    name = f"(?:{'|'.join(re.split(r'->|[.]', device))})"
    changed = re.search(rf"\b{name}\s*(?:[-+]?=(?!=)|\+\+|--)|(?:\+\+|--|&){name}\b", between)
    return None if changed or min(depths, default=0) < 0 else device
