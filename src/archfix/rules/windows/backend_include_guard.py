"""A header that a file always needs, but includes only under `WITH_CUDA` or `WITH_HIP`."""

import posixpath
import re
from collections.abc import Iterator

from archfix.cpp.code import Code, Include
from archfix.project import Project, includes
from archfix.text.faults import Fault
from archfix.text.source import Edit, Source

_BACKEND = re.compile(r"\b\w*(?:WITH|USE)_(?:CUDA|HIP|ROCM)\b")
_GUARDED_INCLUDE = re.compile(
    r"#[ \t]*(?:el)?if.*(?:WITH|USE)_(?:CUDA|HIP|ROCM).*\n(?:\s*//.*\n)*\s*#[ \t]*include"
)
_DECLARED = r"\b(?:namespace|struct|class|define)\s+(\w+)"


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not _GUARDED_INCLUDE.search(source.text):
        return
    code = project.code(source)
    neither = dict.fromkeys(_BACKEND.findall(source.text))
    always = [i for i in code.includes if code.reachable_with(i.directive.span.start, neither)]
    own = [path for i in always for path in includes.resolve(project, i.header, source.folder)]
    seen = set(includes.downwards(project, *own))
    for include in (include for include in code.includes if include not in always):
        paths = includes.resolve(project, include.header, source.folder)
        if not paths or paths[0] in seen or not _only_chooses_backend(code, include):
            continue
        elsewhere = {
            name for path in (source.path, *seen) for name in _names(project, project.files[path])
        }
        needed = (
            use
            for name in sorted(_names(project, project.files[paths[0]]) - elsewhere)
            for use in code.uses(name)
        )
        if use := next((use for use in needed if code.reachable_with(use.start, neither)), None):
            message = f"{code[use]} needs {include.header} also when no back end is defined"
            yield Fault(source, include.directive.span.start, message, _widened(code, include))


def _only_chooses_backend(code: Code, include: Include) -> bool:
    """Whether the arm around an include tests for back ends alone, and holds no code."""
    arm = include.directive.arms[-1]
    other_tests = re.sub(r"defined|\|\||[()\s]", "", _BACKEND.sub("", arm.condition))
    if other_tests or not re.search(r"_CUDA\b", arm.condition):
        return False
    return not code.text[arm.header.end : arm.end].strip()


def _names(project: Project, source: Source) -> set[str]:
    code = project.code(source)
    declared = {
        match[1]
        for match in code.find(_DECLARED)
        if not code.before(match.start()).endswith("using")
    }
    functions = project.scopes(source).functions
    return declared | {f.name for f in functions if code.brace_depth(f.header.start) <= 1}


def _widened(code: Code, include: Include) -> list[Edit]:
    source, arm = code.source, include.directive.arms[-1]
    twins = (
        other.directive.arms[-1]
        for other in code.includes
        if other is not include
        and other.directive.arms
        and posixpath.basename(other.header) == posixpath.basename(include.header)
    )
    hip_macros = (re.search(r"\w*_(?:HIP|ROCM)\b", twin.condition) for twin in twins)
    if hip := next(filter(None, hip_macros), None):
        test = "#ifndef {}" if arm is arm.siblings[0] else "#elif !defined({})"
        return [source.replace(arm.header, test.format(hip[0]))]
    if len(arm.siblings) > 1:
        return []
    return [source.delete_lines(source.line_span(offset)) for offset in (arm.header.start, arm.end)]
