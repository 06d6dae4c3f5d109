"""Words that CMake used to pass over: a target among its own libraries, a dependency on none."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from archfix.builds.editing import remove_words
from archfix.builds.statements import Statement
from archfix.logs.hits import Hit
from archfix.logs.places import local_path
from archfix.project import Project
from archfix.project.build import links
from archfix.text.faults import Fault

_VARIABLE = re.compile(r"\$\{\w+\}")
_MAKES_A_TARGET = r"(?i:add_(?:library|executable|custom_target)|externalproject_add)\s*\(\s*"


def fix_build_from_log(hit: Hit, project: Project) -> Iterator[Fault]:
    path, target = local_path(hit.path, project.paths("cmake")), hit.fields.get("target")
    if not (path and target):
        return
    source = project.files[path]
    for statement in project.statements(source):
        is_named = source.line_of(statement.span.start) == hit.line
        if "links to itself" in hit.evidence and statement.command == "target_link_libraries":
            yield from _self_links(statement)
        elif is_named and statement.command == "add_dependencies":
            yield from _absent_dependency(project, statement, target)


def _self_links(link: Statement) -> Iterator[Fault]:
    if own := [word for word in link.words[1:] if word.text == link.words[0].text]:
        # Each of these keywords needs a library after it.
        if not re.search(r"\b(?:debug|optimized|general)\b", link.text):
            message = f"{own[0].text} links to itself"
            yield Fault(link.source, link.span.start, message, remove_words(link, own))


def _absent_dependency(project: Project, command: Statement, name: str) -> Iterator[Fault]:
    """Another configuration may have the target, so the dependency stays, under a test."""
    source, (user, *needed) = command.source, command.words
    globs = ((word, _VARIABLE.sub("*", word.text)) for word in needed)
    absent = [word for word, glob in globs if glob.strip("*") and fnmatchcase(name, glob)]
    if len(absent) != 1:
        return
    indent, written = source.indent_at(command.span.start), absent[0].text
    lines = (f"if(TARGET {written})", f"  add_dependencies({user.text} {written})", "endif()")
    guarded = f"\n{indent}".join(lines)
    if len(needed) == 1:
        edits = [source.replace(command.span, guarded)]
    else:
        added = source.insert_line_after(command.span.end, indent + guarded)
        edits = [*remove_words(command, absent), added]
    # The test would miss a target that is made later.
    made = re.compile(rf"{_MAKES_A_TARGET}(?:{re.escape(name)}|{re.escape(written)})[\s)]")
    may_come_later = any(
        made.search(file.text, command.span.end if file is source else 0)
        for file in project.analysis(links.family, source)
    )
    message = f"add_dependencies names {name}, which is no target here"
    yield Fault(source, command.span.start, message, edits, unsafe=may_come_later)
