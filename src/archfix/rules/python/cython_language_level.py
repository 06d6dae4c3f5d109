"""A Cython file in Python 2, which Cython 3 reads as Python 3 unless it is told."""

import re
from collections.abc import Iterator

from archfix.project import Project
from archfix.python.old_syntax import masked
from archfix.text.faults import Fault
from archfix.text.source import Source

_CIMPORT = re.compile(r"(?m)^(?:from +(\w+) +cimport|cimport +(\w+)\b(?!\.))")
_INTEGERS = re.compile(r"\b(?:int|long|size_t|Py_ssize_t) +(\w+(?:, *\w+(?= *[,\n]))*)")
_QUOTIENT = re.compile(r"(?m)^[ \t]*(?:cdef [\w ]+ )?(\w+) *= *([\w ()+*-]+/[\w ()+*-]+)$")
_HALVED_ARGUMENT = re.compile(r"\b(\w+)\(((?:[^()\n]*,)?) *len\(\w+\) */ *\d+ *[,)]")
_HEAD = re.compile(r"(?:#.*\n)*")


def check(source: Source, project: Project) -> Iterator[Fault]:
    version = project.target.library("Cython")
    if not version or version < (3, 0) or not source.path.endswith(".pyx"):
        return
    if version >= (3, 1):
        yield from _narrow_strings(source)
    if re.search("language_level|cdivision|__future__", source.text):
        return
    if project.paths_mentioning("language_level", "python"):
        return
    code, files = source.view(masked), project.files.languages
    siblings = (
        match
        for match in _CIMPORT.finditer(code)
        if f"{source.folder}/{match[1] or match[2]}.pxd" in files
        if f"{source.folder}/__init__.py" in files
    )
    if found := next(siblings, None) or _whole_division(code):
        head = _HEAD.match(source.text)
        edit = source.insert(head.end() if head else 0, "# cython: language_level=2\n")
        message = "this is Python 2, which Cython 3 reads only with language_level=2"
        yield Fault(source, found.end() - 1, message, [edit])


def _whole_division(code: str) -> re.Match[str] | None:
    """An integer that is set to a quotient of integers, which Python 3 makes a float."""
    integers = {name for listed in _INTEGERS.findall(code) for name in re.findall(r"\w+", listed)}
    for match in _QUOTIENT.finditer(code):
        if integers.issuperset([match[1], *re.findall(r"[A-Za-z_]\w*", match[2])]):
            return match
    for call in _HALVED_ARGUMENT.finditer(code):
        declaration = re.search(rf"(?m)^[ \t]+\w[\w *]* \*?{call[1]} *\((.*)\)$", code)
        parameters = declaration[1].split(",") if declaration else []
        if "cdef extern" in code and (taker := parameters[call[2].count(",") :]):
            if not re.search(r"\b(?:float|double|object)\b", taker[0]):
                return call
    return None


def _narrow_strings(source: Source) -> Iterator[Fault]:
    """`bytes` that are set to a `str`, which no language level converts any more."""
    code = source.view(masked)
    for name in sorted(set(re.findall(r"\bcdef +bytes +(\w+)", code))):
        for match in re.finditer(rf"(?m)^[ \t]+{name} *= *(str\(([^(),\n]+)\)) *$", code):
            value = source.text[match.start(2) : match.end(2)]
            text = f"{value} if isinstance({value}, bytes) else str({value}).encode()"
            edit = source.replace(match.span(1), text)
            yield Fault(source, edit.start, "str() gave bytes only in Python 2", [edit])
