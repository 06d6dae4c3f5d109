"""A Makefile that links kernels with a C compiler, which leaves out the C++ runtime."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from archfix.builds.programs import first_command
from archfix.builds.statements import Statement, references
from archfix.graphs import walk
from archfix.project import Project
from archfix.project.build import links
from archfix.project.build.variables import Variables
from archfix.text.branches import runs_whenever
from archfix.text.faults import Fault
from archfix.text.source import Source

_C_COMPILER = re.compile(r"[@-]*(?:\S*/)?(?:gcc|cc|clang|mpicc)(?:-[\d.]+)?")
_DOES_NOT_LINK = frozenset({"-c", "-E", "-M", "-MM", "-nostdlib", "-r"})
_OBJECTS = re.compile(r"\.[oa]\b|\$[\^+<]")


def check_all(sources: Iterable[Source], project: Project) -> Iterator[Fault]:
    for root in links.root_files(project, sources):
        family = project.analysis(links.descendants, root)
        # Most Makefiles are settled without being read.
        text = "".join(member.text for member in family)
        # The kernels' stubs need that runtime only to guard their statics.
        has_an_answer = "stdc++" in text or "-fno-threadsafe-statics" in text
        if not has_an_answer and re.search(r"\$[({]CC[)}]|\b(?:gcc|cc|clang|mpicc)\b", text):
            yield from _links(project, Variables(project, family))


def _links(project: Project, variables: Variables) -> Iterator[Fault]:
    for statement in (s for file in variables.files for s in project.flag_statements(file)):
        rule = statement.rule
        if not (
            rule and statement.mode == "run" and _runs_c_compiler(statement.command, variables)
        ):
            continue
        words = first_command(statement)
        line = " ".join(variables.expanded(word.text) for word in words)
        if "-lcudart" not in line.split() or _DOES_NOT_LINK.intersection(line.split()):
            continue
        if _names_kernels(project, f"{line} {variables.expanded(rule.text)}"):
            # The linker passes over a library that comes before the objects which need it.
            too_early = _OBJECTS.search(line.rpartition("-lcudart")[2])
            libraries = " -lcudart -lstdc++" if too_early else " -lstdc++"
            edit = statement.source.insert(words[-1].item.outer.end, libraries)
            message = "a C compiler links these kernels, which now need the C++ runtime"
            is_optional = too_early and not _always_links_cudart(statement, variables)
            doubt = "unless the build does without CUDA" if is_optional else ""
            yield Fault(statement.source, statement.span.start, message, [edit], doubt=doubt)


def _always_links_cudart(link: Statement, variables: Variables) -> bool:
    def feeding(reader: Statement) -> Iterator[Statement]:
        writers = (writer for name in reader.reads for writer in variables.writers(name))
        return (writer for writer in writers if runs_whenever(writer.guard, link.guard))

    return any("-lcudart" in statement.text for statement in walk([link], feeding))


def _runs_c_compiler(command: str, variables: Variables, depth: int = 0) -> bool:
    if not (name := min(references(command), default="")) or command.endswith("cc"):
        return bool(_C_COMPILER.fullmatch(command))
    if not (writers := variables.writers(name)) or depth > 4:
        return name == "CC"
    chosen = (value.words[0].text if value.words else "" for value in writers)
    return all(_runs_c_compiler(choice, variables, depth + 1) for choice in chosen)


def _names_kernels(project: Project, inputs: str) -> bool:
    stems = project.analysis(_kernel_stems)
    named = re.findall(r"([\w+-]+)\.(?:o|cu)\b", inputs)
    return bool(stems.intersection(named) or (stems and "*.cu" in inputs))


def _kernel_stems(project: Project) -> set[str]:
    return {
        posixpath.basename(path).removesuffix(".cu")
        for path in project.paths("cpp")
        if path.endswith(".cu") and re.search(rb"__global__|<<<", project.files.data(path))
    }
