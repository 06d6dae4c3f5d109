"""Device functions that once had a second name, without the leading underscores."""

import re
from collections.abc import Iterator

from archfix.catalogue.schema import Rename
from archfix.project import Project, includes
from archfix.project.tables import renamed
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

_PREFIXED = (
    "syncthreads", "mul24", "umul24", "int_as_float", "uint_as_float", "float_as_int",
    "float_as_uint",
)  # fmt: skip
_NEW_NAMES = {name: f"__{name}" for name in _PREFIXED} | {"saturate": "__saturatef"}
_CALLED = re.compile("|".join(rf"{name}(?<!\w{name})(?=\s*\()" for name in _NEW_NAMES))
_OPENS_A_LIBRARY = r"using\s+namespace\s+(?!std\b)"


def check(source: Source, project: Project) -> Iterator[Fault]:
    for name in dict.fromkeys(_CALLED.findall(source.text)):
        code = project.code(source)
        # Graphics libraries have a saturate of their own.
        opened = includes.code_mentioning(project, source, "using namespace")
        if name == "saturate" and any(any(other.find(_OPENS_A_LIBRARY)) for other in opened):
            continue
        for fault in renamed(Rename(name, _NEW_NAMES[name]), source, project):
            function = project.scopes(source).function_at(fault.offset)
            called = code.call(Span(fault.offset, fault.offset + len(name)))
            if (
                called
                and function
                and function.on_device
                and "host" not in code[function.header].lower()
            ):
                yield fault
