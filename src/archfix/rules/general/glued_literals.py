"""`"%"PRId64`, in which C++11 takes the macro for the literal's suffix."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from archfix.cpp.code import Code
from archfix.project import Project, includes
from archfix.project.build.model import Build
from archfix.project.symbols import Symbols, sight
from archfix.text.faults import Fault
from archfix.text.source import Source

if TYPE_CHECKING:
    from archfix.logs.hits import Hit

_SUFFIXED = r'(?<!operator)(?<!operator )"[^"\n]*"(\w*)'
_MAY_BE_GLUED = re.compile(r'#[ \t]*define[ \t]+\w+\((?:[^\n\\]|\\\r?[\s\S])*?"[^"\n]*"[a-z]')
_HEAD = re.compile(r"\s*(\w+)\(([^)]*)\)")
_REAL_SUFFIX = re.compile(r"s|sv|_\w+")
_BRINGS_SUFFIXES = r'namespace\s+(?:(?:::)?std\s*;|[\w:]*literals\b)|operator\s*""'
_STANDARD_MACRO = re.compile(r"(?:PRI|SCN)[diouxX]\w+|__(?:FILE|DATE|TIME|VERSION)__")


def check(source: Source, project: Project) -> Iterator[Fault]:
    """A macro's parameter is never expanded there, so every use in a kernel's file fails."""
    # Before CUDA 11, nvcc's default may be C++03.
    if (project.target.cuda or (0, 0)) < (11, 0) or not _MAY_BE_GLUED.search(source.text):
        return
    code = project.code(source)
    for literal in code.find(_SUFFIXED):
        if (macro := _macro_with_parameter(code, literal)) and _nvcc_uses(project, source, macro):
            is_open = _may_be_a_suffix(project, source, literal[1])
            yield _fault(source, literal, "unless it is meant as one" if is_open else "")


def fix_from_log(source: Source, hit: "Hit", project: Project) -> Iterator[Fault]:
    """In its headers too: the error names the line that uses a macro, not the one that has it."""
    for path in includes.downwards(project, source.path):
        symbols = Symbols(project, project.files[path])
        for literal in symbols.code.find(_SUFFIXED):
            name = literal[1]
            is_macro = name and (_STANDARD_MACRO.fullmatch(name) or symbols.is_macro(name))
            if is_macro or _macro_with_parameter(symbols.code, literal):
                yield _fault(symbols.code.source, literal)


def _macro_with_parameter(code: Code, literal: re.Match[str]) -> str:
    """The macro being defined, if the literal's suffix is one of its parameters."""
    directive = code.directive_at(literal.start()) if literal[1] else None
    head = _HEAD.match(code[directive.rest]) if directive else None
    return head[1] if head and literal[1] in re.findall(r"\w+", head[2]) else ""


def _may_be_a_suffix(project: Project, source: Source, name: str) -> bool:
    if not _REAL_SUFFIX.fullmatch(name):
        return False
    words = ("namespace", "operator")
    paths = (path for word in words for path in sight.files_in_sight(project, source.path, word))
    return any(any(project.code(project.files[path]).find(_BRINGS_SUFFIXES)) for path in paths)


def _nvcc_uses(project: Project, source: Source, macro: str) -> bool:
    build = Build(project, source)
    if build.has_flag(r"std[= ]c\+\+(?:03|98)"):
        return False
    units = (project.code(project.files[unit]) for unit in build.units if unit.endswith(".cu"))
    return any(not code.directive_at(use.start) for code in units for use in code.uses(macro))


def _fault(source: Source, literal: re.Match[str], doubt: str = "") -> Fault:
    message = f"{literal[1]} needs a blank before it, or it is the literal's suffix"
    edit = source.insert(literal.start(1), " ")
    return Fault(source, literal.start(1), message, [edit], doubt=doubt)
