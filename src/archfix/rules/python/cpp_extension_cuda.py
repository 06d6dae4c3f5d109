"""A `CppExtension` whose sources call the CUDA half of torch, which it is not linked with."""

import ast
import posixpath
import re
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.python.idioms import names_since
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
        given = [*call.args[1:2], *(k.value for k in call.keywords if k.arg == "sources")]
        for node in ast.walk(names.value_of(given[0])) if given else ():
            written = node.value if isinstance(node, ast.Constant) else None
            path = posixpath.normpath(posixpath.join(source.folder, str(written)))
            if project.files.languages.get(path) == "cpp" and _calls_cuda(project, path):
                callee, edits = spell(names, "torch.utils.cpp_extension.CUDAExtension", call) or (
                    "",
                    [],
                )
                edits = [*edits, source.replace(names.span(call.func), callee)] if callee else []
                message = (
                    f"{path} calls torch's CUDA library, which only a CUDAExtension links; "
                    "the build then needs the CUDA toolkit"
                )
                yield Fault(source, names.span(call).start, message, edits)
                break


def _calls_cuda(project: Project, path: str) -> bool:
    """Under no `#if`, so in every build."""
    unit = project.files[path]
    if not _CUDA_HEADER.search(unit.text):
        return False
    code = project.code(unit)
    return any(not code.arms_at(call.start()) for call in _CALLS_CUDA.finditer(code.masked))
