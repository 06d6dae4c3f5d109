"""Follows a variable of CMake, Make or a script: to what fills it, and to what reads it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from archfix.builds.statements import Statement, references
from archfix.graphs import closure
from archfix.project.build import links
from archfix.project.tree import Project
from archfix.text.branches import conditions_around
from archfix.text.source import Source

READ_BY_TOOLS = re.compile(
    r"CC|CXX|CPP|LD\w*|(?:C|CXX|CPP|CUDA|NVCC\w*)_?FLAGS|(?:\w+_|[CV])?PATH|CUDA_?(?:HOME|ROOT)"
    r"|CUDA\w*CXX|NVCC_CCBIN|CMAKE_\w+|CUDA_(?:TOOLKIT|HOST|NVCC)_\w+|CUDAToolkit_ROOT"
    r"|CUDA_ARCHITECTURES|CUDAARCHS|TORCH_CUDA_ARCH_LIST|extra_compile_args"
)
_TESTS_INLINE = re.compile(r"\$<(?:BOOL|STREQUAL):[^>]*")
_FEW_FILES = 20
_Index = dict[str, list[Statement]]


class Variables:
    """Over the live statements of some files. Only a file that holds a name is parsed for it."""

    def __init__(self, project: Project, files: Sequence[Source]) -> None:
        self.project = project
        self.files = files
        self._writers: _Index = {}
        self._readers: _Index = {}

    @classmethod
    def around(cls, project: Project, source: Source) -> "Variables":
        """For the files that may share a variable with this one."""
        return project.analysis(_around, source)

    def holding(self, name: str) -> list[Source]:
        if not name:
            return []
        if len(self.files) <= _FEW_FILES or self._has_scripts:
            return [file for file in self.files if file.has(name)]
        holders = self.project.build_files_mentioning(name)
        return sorted(filter(self._numbers.__contains__, holders), key=self._numbers.__getitem__)

    @cached_property
    def _numbers(self) -> dict[Source, int]:
        return {file: number for number, file in enumerate(self.files)}

    @cached_property
    def _has_scripts(self) -> bool:
        """A module that a script imports need not be among the project's build files."""
        return any(file.language == "python" for file in self.files)

    def writers(self, name: str) -> list[Statement]:
        if name not in self._writers:
            indexes = (self.project.analysis(_indexes, file)[0] for file in self.holding(name))
            self._writers[name] = [s for index in indexes for s in index.get(name, ())]
        return self._writers[name]

    def readers(self, name: str) -> list[Statement]:
        if name not in self._readers:
            indexes = (self.project.analysis(_indexes, file)[1] for file in self.holding(name))
            self._readers[name] = [s for index in indexes for s in index.get(name, ())]
        return self._readers[name]

    def feeding(self, names: Iterable[str]) -> list[Statement]:
        """The statements whose words may end up in these variables."""

        def read_by_writers(name: str) -> Iterable[str]:
            return (read for writer in self.writers(name) for read in sorted(writer.reads))

        return [s for name in closure(sorted(names), read_by_writers) for s in self.writers(name)]

    def fed_by(self, statement: Statement) -> list[Statement]:
        """The statement, and those that its words may end up in."""
        names = closure([written_by(statement)], lambda name: map(written_by, self.readers(name)))
        return list(dict.fromkeys([statement, *(s for name in names for s in self.readers(name))]))

    def choosing_by(self, name: str) -> list[Statement]:
        """The statements that run or not by a CMake variable's value, or by one made from it."""

        def naming(word: str) -> list[Statement]:
            statements = (s for file in self.holding(word) for s in self.project.statements(file))
            return [s for s in statements if s.live and word in re.findall(r"\w+", s.text)]

        def made_from(word: str) -> list[str]:
            return [s.variable for s in naming(word) if s.variable and s.mode != "loop"]

        names = closure([name], made_from)
        tested = re.compile(rf"(?<!DEFINED )\b(?:{'|'.join(map(re.escape, names))})\b")
        files = dict.fromkeys(file for word in names for file in self.holding(word))
        return [
            statement
            for file in files
            for statement in self.project.statements(file)
            if any(map(tested.search, conditions_around(statement.arms)))
            or any(map(tested.search, _TESTS_INLINE.findall(statement.text)))
        ]

    def expanded(self, text: str) -> str:
        """A text, followed by every word that its variables may hold."""
        feeding = self.feeding(references(text))
        return " ".join([text, *(word.text for statement in feeding for word in statement.words)])


def _around(project: Project, source: Source) -> Variables:
    return Variables(project, project.analysis(links.in_scope, source))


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
