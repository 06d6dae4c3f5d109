"""Old torch C++ in a Python string. Escapes and format fields make an edit there a guess."""

import re
from collections.abc import Iterator

from archfix.cpp.code import mask
from archfix.project import Project
from archfix.text.faults import Fault
from archfix.text.source import Source

# By the first torch without them.
_GONE = {
    (1, 5): (r"\bAT_CHECK\s*\(", "AT_CHECK", "TORCH_CHECK"),
    (1, 11): (r"#include *<THC/THC\.h>", "<THC/THC.h>", "<ATen/cuda/CUDAContext.h>"),
    (2, 6): (r"\bAT_DISPATCH_\w+\(\s*[\w.]+\.type\(\),", ".type() in a dispatch", ".scalar_type()"),
}


def check(source: Source, project: Project) -> Iterator[Fault]:
    torch = project.target.torch
    gone = [entry for since, entry in _GONE.items() if torch and torch >= since]
    gone = [entry for entry in gone if re.search(entry[0], source.text)]
    if not gone or not any(project.mentioning("load_inline", "python")):
        return
    import libcst as cst

    from archfix.python.file import PythonFile

    file = source.view(PythonFile)
    for string in file.nodes(cst.SimpleString, cst.FormattedString):
        start, code = file.item(string).inner.start, mask(file.content(string))
        for pattern, old, new in gone:
            for use in re.finditer(pattern, code):
                message = f"the C++ in this string has {old}, which is gone: write {new}"
                yield Fault(source, start + use.start(), message)
