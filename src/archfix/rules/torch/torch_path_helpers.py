"""`include_paths(cuda=True)` and `library_paths`, which take a device type now."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from archfix.project import Project
from archfix.project.build.products import is_library_made, toolkit_namesakes
from archfix.project.build.roles import builds_with_torch
from archfix.text.faults import Fault
from archfix.text.source import Source

if TYPE_CHECKING:
    import libcst as cst

    from archfix.python.file import PythonFile

_OLD_CALL = re.compile(r"(?:include|library)_paths\(\s*(?:cuda\s*=|True\b)")
_ASKS_FOR_CUDA = re.compile(r"""__has_include\s*\(\s*[<"]cu(?:da|blas|dnn|rand|fft)""")


def check(source: Source, project: Project) -> Iterator[Fault]:
    text = source.text
    if not _OLD_CALL.search(text) or not builds_with_torch(source) or "device_type" in text:
        return
    import libcst as cst

    from archfix.python.branches import Branches

    branches = source.view(Branches, project.target)
    file = branches.file
    for call in file.nodes(cst.Call):
        name = file.called(call)
        old = _OLD_CALL.match(text, file.span(call.func).end - len(name))
        if (
            not (name and old and len(call.args) == 1 and branches.live(call))
            or f"def {name}(" in text
            or not _is_from_torch(file, call)
        ):
            continue
        # Older releases test the argument for truth, so these spellings suit them too.
        value, cuda = file.text(call.args[0].value), file.quoted("cuda")
        if isinstance(call.args[0].value, cst.IfExp | cst.Lambda):
            value = f"({value})"
        new = {"True": cuda, "False": file.quoted("")}.get(
            value, f"{cuda} if {value} else {file.quoted('')}"
        )
        span = (file.span(call.args[0]).start, file.span(call.args[0].value).end)
        hidden = toolkit_namesakes(project) if name == "include_paths" and value == "True" else []
        doubt = f"unless the toolkit's header then hides {hidden[0]}" if hidden else ""
        if name == "include_paths" and not doubt and (asker := _asks_for_the_toolkit(project)):
            doubt = f"unless {asker} then finds the toolkit's headers, and is not linked for them"
        if name == "library_paths" and project.analysis(is_library_made, "cudart"):
            doubt = "unless the toolkit's libcudart then hides the one that the build makes"
        if isinstance(file.parents[call], cst.Subscript):
            doubt = "unless the script counts on the list as it is now"
        edits = [source.replace(span, new)]
        yield Fault(source, span[0], f"{name} takes a device type now", edits, doubt=doubt)


def _asks_for_the_toolkit(project: Project) -> str:
    askers = project.mentioning("__has_include", "cpp")
    return next((file.name for file in askers if _ASKS_FOR_CUDA.search(file.text)), "")


def _is_from_torch(file: "PythonFile", call: "cst.Call") -> bool:
    """A call with a fallback for newer releases is left as it is."""
    import libcst as cst

    attempt = file.enclosing(call, cst.Try)
    if attempt and re.search(r"except\s*(?::|[^:\n]*(?:TypeError|Exception))", file.text(attempt)):
        return False
    return file.qualified_name(call.func).startswith("torch.utils.cpp_extension.")
