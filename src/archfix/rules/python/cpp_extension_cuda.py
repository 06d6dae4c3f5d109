"""A `CppExtension` whose sources call the CUDA half of torch, which it is not linked with."""

import ast
import re
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.python.idioms import names_since
from archfix.python.calls import argument
from archfix.python.names import Names
from archfix.python.spelling import spell
from archfix.text.faults import Fault
from archfix.text.source import Source

_CUDA_HEADER = re.compile(r"""(?m)^[ \t]*#[ \t]*include *[<"](?:c10|ATen)/cuda/""")
_CALLS_CUDA = re.compile(r"\b(?:c10|at)::cuda::\w+")


def check(source: Source, project: Project) -> Iterator[Fault]:
    names = names_since(project, source, "torch", (1, 0), r"CppExtension\(")
    if not names or re.search(r"CUDAExtension\(|c10_cuda|torch_cuda|\bCDLL\b", source.text):
        return
    for call in names.calls("torch.utils.cpp_extension.CppExtension"):
        callers = (path for path in _sources(project, names, call) if _calls_cuda(project, path))
        if not (path := next(callers, "")):
            continue
        edits = []
        if spelled := spell(names, "torch.utils.cpp_extension.CUDAExtension", call):
            callee, imports = spelled
            edits = [*imports, source.replace(names.span(call.func), callee)]
        message = (
            f"{path} calls torch's CUDA library, which only a CUDAExtension links; "
            "the build then needs the CUDA toolkit"
        )
        yield Fault(source, names.span(call).start, message, edits)


def _sources(project: Project, names: Names, extension: ast.Call) -> Iterator[str]:
    """The C++ files that literals among an extension's sources name."""
    if not (given := argument(extension, "sources", 1)):
        return
    for node in ast.walk(names.value_of(given)):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            path = names.source.beside(node.value)
            if project.files.languages.get(path) == "cpp":
                yield path


def _calls_cuda(project: Project, path: str) -> bool:
    """Under no `#if`, so in every build."""
    unit = project.files[path]
    if not _CUDA_HEADER.search(unit.text):
        return False
    code = project.code(unit)
    return any(not code.arms_at(call.start()) for call in _CALLS_CUDA.finditer(code.masked))
