"""Follows a variable of CMake, Make or a script: to what fills it, and to what reads it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from archfix.builds.statements import Statement, references
from archfix.graphs import closure
from archfix.project.build import links
from archfix.project.tree import Project
from archfix.text.source import Source

READ_BY_TOOLS = re.compile(
    r"CC|CXX|CPP|LD\w*|(?:C|CXX|CPP|CUDA|NVCC\w*)_?FLAGS|(?:\w+_|[CV])?PATH|CUDA_?(?:HOME|ROOT)"
    r"|CUDA\w*CXX|NVCC_CCBIN|CMAKE_\w+|CUDA_(?:TOOLKIT|HOST|NVCC)_\w+|CUDAToolkit_ROOT"
    r"|CUDA_ARCHITECTURES|CUDAARCHS|TORCH_CUDA_ARCH_LIST|extra_compile_args"
)
_Index = dict[str, list[Statement]]


class Variables:
    """Over the live statements of some files. Only a file that holds a name is parsed for it."""

    def __init__(self, project: Project, files: Sequence[Source]) -> None:
        self.project = project
        self.files = files

    @classmethod
    def around(cls, project: Project, source: Source) -> "Variables":
        """For the files that may share a variable with this one."""
        return cls(project, project.analysis(links.in_scope, source))

    def holding(self, name: str) -> list[Source]:
        return [file for file in self.files if name and name in file.text]

    def writers(self, name: str) -> list[Statement]:
        indexes = (self.project.analysis(_indexes, file)[0] for file in self.holding(name))
        return [statement for index in indexes for statement in index.get(name, ())]

    def readers(self, name: str) -> list[Statement]:
        indexes = (self.project.analysis(_indexes, file)[1] for file in self.holding(name))
        return [statement for index in indexes for statement in index.get(name, ())]

    def feeding(self, names: Iterable[str]) -> list[Statement]:
        """The statements whose words may end up in these variables."""

        def writers(names: Iterable[str]) -> Iterable[Statement]:
            return (writer for name in sorted(names) for writer in self.writers(name))

        return closure(writers(names), lambda statement: writers(statement.reads))

    def fed_by(self, statement: Statement) -> list[Statement]:
        """The statement, and those that its words may end up in."""
        return closure([statement], lambda current: self.readers(written_by(current)))

    def expanded(self, text: str) -> str:
        """A text, followed by every word that its variables may hold."""
        feeding = self.feeding(references(text))
        return " ".join([text, *(word.text for statement in feeding for word in statement.words)])


def written_by(statement: Statement) -> str:
    globs = (
        statement.command == "file" and statement.words[1:] and "GLOB" in statement.words[0].text
    )
    return statement.words[1].text if globs else statement.variable


def _indexes(project: Project, source: Source) -> tuple[_Index, _Index]:
    writers, readers = defaultdict(list), defaultdict(list)
    for statement in (statement for statement in project.statements(source) if statement.live):
        if statement.mode != "remove":
            writers[written_by(statement)].append(statement)
        # A property's statement holds its value alone, not the files that get it.
        is_property = statement.variable == "LANGUAGE"
        for name in references(statement.text) if is_property else statement.reads:
            readers[name].append(statement)
    return writers, readers
