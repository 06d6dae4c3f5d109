"""What a `torch.utils.ffi` script builds, and which of TH its C code uses."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property

import libcst as cst

from archfix.project import Project, includes
from archfix.project.symbols import Symbols
from archfix.python.editing import keyword_value
from archfix.python.file import PythonFile
from archfix.text.source import Source, Span

SUPPORT = "archfix_ffi"
_ELEMENT = "(?:Byte|Char|Short|Int|Long|Float|Double)"
_ON_GPU = "THCuda(?:Byte|Char|Short|Int|Long|Double)?"
_EVERYWHERE = (
    "data|nDimension|nElement|isContiguous|size|stride|isSameSizeAs|new|newClone|newContiguous"
    "|retain|free|resizeAs|copy|fill|zero|cadd|mul|storage|(?:newWithSize|resize)[1-5]d"
)
SUPPLIED = re.compile(
    rf"(?:TH{_ELEMENT}|{_ON_GPU})(?:Tensor(?:_(?:{_EVERYWHERE}))?|Storage(?:_fill)?)"
    rf"|TH{_ELEMENT}Tensor_(?:[gs]et[1-5]d|copyCuda)|{_ON_GPU}Tensor_getDevice"
    r"|THCuda(Byte|Char|Short|Int|Long|Double)Tensor_copy\1|THCudaTensor_copyFloat"
    r"|THError|THArgCheck|THAssert|THCudaCheck|THCState(?:_getCurrentStream)?"
)
"""The names that the support folder's headers define."""
_TH_NAME = r"\b(?:TH(?:[A-Z]+[a-z]\w*|C?_[A-Za-z]\w*))"
_TH_HEADER = re.compile(r"(?:THC?/)?TH[A-Za-z]*\.(?:h|hpp|cuh)")
_SUPPLIED_HEADERS = ("TH.h", "TH/TH.h", "THC.h", "THC/THC.h")
_OTHER_FIELD = r"(?<=->)(?:storage|storageOffset|refcount|flag)\b"
_CREATORS = ("torch.utils.ffi.create_extension", f"{SUPPORT}.create_extension")


class FfiScript:
    """Raises `ParseError` for Python 2."""

    def __init__(self, project: Project, source: Source) -> None:
        self.project, self.source = project, source
        self.file = file = source.view(PythonFile)
        self.calls = [c for c in file.nodes(cst.Call) if file.qualified_name(c.func) in _CREATORS]

    @cached_property
    def packages(self) -> list[str]:
        """The names that it builds, such as `_ext.nms`. One that is computed is left out."""
        given = (keyword_value(c, "name") or c.args[0].value for c in self.calls if c.args)
        values = (self.file.only_value(self.file.text(node)) or node for node in given)
        strings = (value for value in values if isinstance(value, cst.SimpleString))
        return [self.file.content(string).strip(".") for string in strings]

    def writes(self, path: str) -> bool:
        """Whether a file is the `__init__.py` that each build writes anew."""
        written = (f"{name.replace('.', '/')}/__init__.py" for name in self.packages)
        return any(posixpath.join(self.source.folder, file) == path for file in written)

    @cached_property
    def code_files(self) -> list[Source]:
        """The C that it names, with its headers and the kernels near it; if none, all below it."""
        folder = posixpath.join(self.source.folder, "")
        below = [p for p in self.project.paths("cpp") if p.startswith(folder) and SUPPORT not in p]
        strings = (self.file.content(node) for node in self.file.nodes(cst.SimpleString))
        tails = tuple(f"/{posixpath.normpath(text).lstrip('./')}" for text in strings)
        named = [path for path in self.project.paths("cpp") if f"/{path}".endswith(tails)]
        named = [path for path in named if path in below] or named
        if not any(map(includes.is_unit, named)):
            named = below
        near = tuple(posixpath.join(posixpath.dirname(path), "") for path in named)
        kernels = [path for path in below if path.endswith(".cu") and path.startswith(near)]
        paths = includes.downwards(self.project, *named, *kernels)
        return [self.project.files[path] for path in paths if SUPPORT not in path]

    def lacking(self) -> list[str]:
        """What its code takes from TH and the support folder does not have."""
        return sorted({name for source in self.code_files for name in self._lacking_in(source)})

    def _lacking_in(self, source: Source) -> Iterator[str]:
        symbols = Symbols(self.project, source)
        code = symbols.code
        headers = [i.header for i in code.includes if _TH_HEADER.fullmatch(i.header)]
        yield from (header for header in headers if header not in _SUPPLIED_HEADERS)
        is_cxx = not source.path.endswith((".c", ".h"))
        if is_cxx and (headers or any(code.find(r"\bTH\w+Tensor"))):
            yield f"TH for the C++ of {source.name}"
        for use in code.find(_TH_NAME):
            if not SUPPLIED.fullmatch(use[0]) and not symbols.is_own(Span(*use.span())):
                yield use[0]
        for use in code.find(_OTHER_FIELD):
            holder = symbols.holder_of(Span(*use.span()))
            if holder and holder.short_name.startswith("TH"):
                yield f"->{use[0]}"
