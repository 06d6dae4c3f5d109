"""`include_paths(cuda=True)` and `library_paths`, which take a device type now."""

import re
from collections.abc import Iterator

from archfix.project import Project
from archfix.text.faults import Fault
from archfix.text.source import Source

_OLD_CALL = re.compile(r"(?:include|library)_paths\(\s*(?:cuda\s*=|True\b)")


def check(source: Source, project: Project) -> Iterator[Fault]:
    text = source.text
    if not _OLD_CALL.search(text) or "cpp_extension" not in text or "device_type" in text:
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
        ):
            continue
        # Older releases test the argument for truth, so these spellings suit them too.
        value, cuda = file.text(call.args[0].value), file.quoted("cuda")
        new = {"True": cuda, "False": file.quoted("")}.get(
            value, f"{cuda} if {value} else {file.quoted('')}"
        )
        span = (file.span(call.args[0]).start, file.span(call.args[0].value).end)
        yield Fault(source, span[0], f"{name} takes a device type now", [source.replace(span, new)])
