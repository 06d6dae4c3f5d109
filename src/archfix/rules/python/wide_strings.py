"""The wide characters of a str, which Python 3.12 no longer keeps."""

from collections.abc import Iterator

from archfix.project import Project
from archfix.project.python.extensions import (
    after_python_h,
    is_built_with_python,
    is_written_for_python,
)
from archfix.project.symbols import Symbols
from archfix.project.symbols.sight import files_in_sight
from archfix.resources import shipped_text
from archfix.text.faults import Fault
from archfix.text.source import Source

_HEADER = "archfix_unicode.h"
_NAMES = tuple(
    f"PyUnicode_{end}" for end in ("AS_UNICODE", "AsUnicode", "GET_SIZE", "GetSize", "FromUnicode")
)
_FILLS = (
    r"\bPyUnicode_(?:Resize|New"
    r"|From(?:Unicode|StringAndSize)\s*\(\s*(?:\([\w\s*]+\)\s*)?(?:NULL|nullptr|0))\b"
)


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not is_written_for_python(project, source, since=(3, 12)):
        return
    code, symbols = project.code(source), Symbols(project, source)
    uses = sorted(use for name in _NAMES for use in code.uses(name))
    needed = (use for use in uses if is_built_with_python(code, use.start))
    use = next((use for use in needed if not code.directive_at(use.start)), None)
    if not use or any(map(symbols.is_macro, _NAMES)) or any(map(symbols.is_own, uses)):
        return
    if any(files_in_sight(project, source.path, _HEADER)):
        return
    message, path = f"Python 3.12 has no {code[use]}", source.beside(_HEADER)
    edits = after_python_h(code, uses, f'#include "{_HEADER}"')
    if not edits or any(code.find(_FILLS)):
        yield Fault(source, use.start, f"{message}: use PyUnicode_READ and PyUnicode_WRITE")
    else:
        header = shipped_text("python", _HEADER)
        new_files = {} if path in project.files.languages else {path: header}
        yield Fault(source, use.start, f"{message}; {_HEADER} has it", edits, new_files=new_files)
