"""Gives a link the libraries that it lacks, or names before the objects that need them."""

import re
from collections.abc import Iterator

from archfix.builds.programs import first_command
from archfix.builds.statements import Statement, Word
from archfix.project import Project
from archfix.project.build import links
from archfix.project.build.additions import (
    DOES_NOT_LINK,
    after_project,
    entry_points,
    outermost_builds,
    recipes_of,
    runs_a_compiler,
    to_extensions,
)
from archfix.project.build.variables import Variables
from archfix.text.faults import Fault
from archfix.text.source import Edit, Source

_LIBRARY = re.compile(r"(?<![^\s,])-l(?!ineinfo|ib\b|ink\b|to\b)[\w:+.-]+|\s--libs\b")
_OBJECTS = re.compile(r"\$[<^+?]|\.(?:o|obj|c|cc|cpp|cxx|cu)\b(?![./])")


def linking(project: Project, library: str, target: str = "") -> Iterator[Fault]:
    """A linker does not say which build ran it, so each of the outermost ones gets the library."""
    yield from repeating_early_libraries(project, f"-l{library}")
    for build in outermost_builds(project):
        if edits := _adding_library(project, build, library, target):
            first = min(edits)
            message = f"the link needs -l{library}, after its objects"
            yield Fault(project.files[first.path], first.start, message, edits)


def repeating_early_libraries(project: Project, among: str = "") -> Iterator[Fault]:
    """Repeated and not moved, as some may be options. `among` is a library that must be there."""
    for build in (build for build in entry_points(project) if build.language == "make"):
        variables = Variables.around(project, build)
        for recipe, words in _links(project, build):
            early = " ".join(_early_libraries(variables, recipe, words))
            if early and (not among or among in variables.expanded(early).split()):
                edit = recipe.source.insert(words[-1].item.outer.end, f" {early}")
                message = "the linker passes over libraries that come before the objects"
                yield Fault(recipe.source, edit.start, message, [edit])


def _adding_library(project: Project, build: Source, library: str, target: str = "") -> list[Edit]:
    """`target` is the library's name in CMake's package CUDAToolkit, if it has one."""
    if build.language == "python":
        return [] if f'"{library}"' in build.text else to_extensions(build, "libraries", library)
    if build.language == "cmake":
        name = f"CUDA::{target}" if target else library
        if f"link_libraries({name})" in build.text.replace("LINK_LIBRARIES", "link_libraries"):
            return []
        family = project.analysis(links.family, build)
        if target and not any(re.search(r"(?i)cuda|nvcc|\bcu[a-z]{3}", f.text) for f in family):
            return []
        first = "find_package(CUDAToolkit REQUIRED)\n" if target else ""
        return after_project(project, build, "link_libraries", name, first)
    variables, edits, flag = Variables.around(project, build), [], f"-l{library}"
    for recipe, words in _links(project, build):
        early = variables.expanded(" ".join(_early_libraries(variables, recipe, words)))
        # Last, as the linker passes over a library that comes before the objects which need it.
        if flag not in (*_trailing_libraries([word.text for word in words]), *early.split()):
            edits.append(recipe.source.insert(words[-1].item.outer.end, f" {flag}"))
    return edits


def _links(project: Project, build: Source) -> Iterator[tuple[Statement, list[Word]]]:
    variables = Variables.around(project, build)
    for recipe in recipes_of(project, build):
        words = first_command(recipe)
        line = variables.expanded(" ".join(word.text for word in words)).split()
        if runs_a_compiler(variables, recipe) and not DOES_NOT_LINK.intersection(line):
            yield recipe, words


def _early_libraries(variables: Variables, recipe: Statement, words: list[Word]) -> list[str]:
    """The arguments, as written, that name libraries only before a host linker's last object."""
    written = list(_whole_arguments(recipe.source, words))
    values = [variables.expanded(argument) for argument in written]
    # nvcc puts the libraries last by itself.
    if not values or "nvcc" in values[0].lower():
        return []
    inputs = (i for i in range(1, len(values)) if written[i - 1] != "-o")
    last = max((i for i in inputs if _OBJECTS.search(values[i])), default=0)
    early = (
        argument
        for argument, value in zip(written[1:last], values[1:last], strict=True)
        if _LIBRARY.search(value) and not _OBJECTS.search(value)
        # A whole archive would define its names twice.
        if "whole-archive" not in value and argument not in written[last:]
    )
    return list(dict.fromkeys(early))


def _whole_arguments(source: Source, words: list[Word]) -> Iterator[str]:
    """A call of a function, or a command in backticks, is one."""
    start = None
    for word in words:
        start = word.item.outer.start if start is None else start
        text = source.text[start : word.item.outer.end]
        if text.count("(") <= text.count(")") and text.count("`") % 2 == 0:
            yield text
            start = None


def _trailing_libraries(words: list[str]) -> list[str]:
    last_other = max((i for i, word in enumerate(words) if not word.startswith("-l")), default=0)
    return words[last_other + 1 :]
