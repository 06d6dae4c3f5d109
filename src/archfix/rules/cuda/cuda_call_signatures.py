"""Calls whose parameters changed in CUDA 13. The old call stays, for older toolkits."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from archfix.cpp.code import Call, Code
from archfix.cpp.editing import lines_of_statement, top_level_start
from archfix.cpp.scopes import Declaration
from archfix.project import Project, includes
from archfix.text.faults import Fault
from archfix.text.source import Edit, Source, Span


class _Api(NamedTuple):
    prefix: str
    version: str
    location: str
    cpu: str
    host: str
    device: str


_RUNTIME = _Api(
    "cuda",
    "CUDART_VERSION",
    "cudaMemLocation",
    "cudaCpuDeviceId",
    "cudaMemLocationTypeHost",
    "cudaMemLocationTypeDevice",
)
_DRIVER = _Api(
    "cu",
    "CUDA_VERSION",
    "CUmemLocation",
    "CU_DEVICE_CPU",
    "CU_MEM_LOCATION_TYPE_HOST",
    "CU_MEM_LOCATION_TYPE_DEVICE",
)
_CALLS = {
    "cuCtxCreate": _DRIVER,
    **{
        api.prefix + name: api
        for api in (_RUNTIME, _DRIVER)
        for name in ("MemPrefetchAsync", "MemAdvise")
    },
}
_MOST_TO_REPEAT = 3
_OLD_FORMS = {
    "cudaMemPrefetchAsync": ("int device, cudaStream_t stream = 0", "where, 0, stream"),
    "cudaMemAdvise": ("cudaMemoryAdvise advice, int device", "advice, where"),
}
_OVERLOAD = """\
#if CUDART_VERSION >= 13000
/* The form with a device number, which CUDA 13 dropped. */
static inline cudaError_t {name}(
    const void* data, size_t bytes, {parameters}) {{
  cudaMemLocation where = {{cudaMemLocationTypeDevice, device}};
  if (device == cudaCpuDeviceId) where = {{cudaMemLocationTypeHost, 0}};
  return {name}(data, bytes, {arguments});
}}
#endif

""".format


def check(source: Source, project: Project) -> Iterator[Fault]:
    code = project.code(source)
    for name, api in _CALLS.items():
        calls = ((call, _new_arguments(project, code, name, call)) for call in code.calls(name))
        old = [(call, edit) for call, edit in calls if edit]
        if not old or includes.defines(project, source, name):
            continue
        message = f"{name} takes other arguments in CUDA 13"
        overload = _overload(project, code, name, old[0][0]) if len(old) > _MOST_TO_REPEAT else None
        for call, edit in old:
            if overload:
                yield Fault(source, call.span.start, message, [overload])
            else:
                # The device is written twice, so a call in it would run twice.
                twice = bool(re.search(r"\(|\+\+|--", source.text[edit.start : edit.end]))
                guarded = _guarded(code, call, edit, api.version)
                yield Fault(source, call.span.start, message, [guarded], twice)


def _overload(project: Project, code: Code, name: str, first: Call) -> Edit | None:
    """Gives the old form back to a whole file. C has no overloads, and headers would repeat it."""
    source, path = code.source, code.source.path
    alone = includes.is_unit(path) and not includes.is_included(project, path)
    if name not in _OLD_FORMS or not alone or path.endswith(".c"):
        return None
    place = top_level_start(code, first.span.start)
    if code.directive_at(first.span.start) or code.arms_at(place):
        return None
    # An include inside the outermost declaration may be the one that brings CUDA.
    if any(place <= include.header_span.start < first.span.start for include in code.includes):
        return None
    parameters, arguments = _OLD_FORMS[name]
    return source.insert(place, _OVERLOAD(name=name, parameters=parameters, arguments=arguments))


def _new_arguments(project: Project, code: Code, name: str, call: Call) -> Edit | None:
    source, arguments, api = code.source, call.arguments, _CALLS[name]
    if name == "cuCtxCreate":
        if len(arguments) != 3 or re.search(r"\bCUcontext\b\s*\*", code[call.span]):
            return None
        return source.insert(arguments[1].start, "NULL, ")
    prefetches = "Prefetch" in name
    index, counts = (2, (3, 4)) if prefetches else (3, (4,))
    if len(arguments) not in counts:
        return None
    declared = project.scopes(source).declaration_of(arguments[index])
    if not _is_ordinal(code, arguments[index], declared, api):
        return None
    tag = "struct " * (api is _RUNTIME)
    location = f"({tag}{api.location})" if source.path.endswith(".c") else api.location
    is_int = bool(declared and declared.type in ("int", "CUdevice"))
    fields = _fields(code, source[arguments[index]], is_int, api)
    return source.replace(arguments[index], f"{location}{{{fields}}}" + ", 0" * prefetches)


def _fields(code: Code, device: str, is_int: bool, api: _Api) -> str:
    if device == api.cpu:
        return f"{api.host}, 0"
    name = re.escape(device)
    from_cuda = re.search(rf"(?:GetDevice|DeviceGet)\s*\(\s*&\s*{name}\s*[,)]", code.text)
    if device.isdigit() or (from_cuda and not re.search(rf"\b{name}\s*=[^;]*{api.cpu}", code.text)):
        return f"{api.device}, {device}"
    value = device if re.fullmatch(r"[\w.\[\]]+", device) else f"({device})"
    # Braces refuse a narrowing that the old parameter made silently.
    value = value if is_int else f"(int){value}"
    return f"{value} == {api.cpu} ? {api.host} : {api.device}, {value}"


def _is_ordinal(code: Code, argument: Span, declared: Declaration | None, api: _Api) -> bool:
    text = code[argument]
    if "{" in text or re.search(r"(?i)loc|^(?:int|CUdevice)\s", re.sub("block|local", "", text)):
        return False
    if declared and declared.type != "auto":
        return api.location not in declared.type
    return text.isdigit() or text == api.cpu or api.location not in code.text


def _guarded(code: Code, call: Call, edit: Edit, macro: str) -> Edit:
    """Puts the new call beside the old one, except inside a macro, where no `#if` can go."""
    source, lines = code.source, lines_of_statement(code, call.span)
    if not lines:
        return edit
    new = source.text[lines.start : edit.start] + edit.text + source.text[edit.end : lines.end]
    return source.replace(lines, f"#if {macro} >= 13000\n{new}\n#else\n{source[lines]}\n#endif")
