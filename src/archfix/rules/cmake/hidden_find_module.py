"""A find module that CMake still has, but hides from a project that asks for a new CMake."""

from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.logs.places import local_path
from archfix.project import Project
from archfix.text.faults import Fault

_POLICIES = {"CUDA": "CMP0146", "PythonInterp": "CMP0148", "PythonLibs": "CMP0148"}


def fix_build_from_log(hit: Hit, project: Project) -> Iterator[Fault]:
    package, path = hit.fields["package"], local_path(hit.path, project.paths("cmake"))
    if not path or not (policy := _POLICIES.get(package)):
        return
    source = project.files[path]
    for command in project.cmake(source).live("find_package"):
        start, cased = command.span.start, command.cased
        is_set = f"{policy} OLD" in source.text[:start]
        if source.line_of(start) == hit.line and command.texts[:1] == [package] and not is_set:
            lines = (
                f"{cased('if')}(POLICY {policy})\n"
                f"  {cased('cmake_policy')}(SET {policy} OLD)\n{cased('endif')}()"
            )
            message = f"policy {policy} hides Find{package}.cmake; it is set to OLD"
            yield Fault(source, start, message, [source.insert_line_before(start, lines)])
