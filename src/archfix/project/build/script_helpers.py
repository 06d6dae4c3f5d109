"""What a Python build script hands to compilers, and the modules that help it do so."""

import re
from typing import Literal, NamedTuple

from archfix.builds.statements import Statement, Word
from archfix.project import Project
from archfix.project.build import links
from archfix.text.source import Source

Compiler = Literal["cxx", "nvcc"]

MSVC_HELPER = "with_msvc_flags"
"""The function that archfix writes into a script. It gives each compiler its own spelling."""
_ASKS_ITSELF = re.compile(r"\bself\.\w*(?:args|flags)\(")


class Flag(NamedTuple):
    statement: Statement
    word: Word
    compilers: frozenset[Compiler]
    jit: bool
    for_torch: bool


def helpers_of(project: Project, script: Source) -> list[Source]:
    """The modules that a script imports, and those that subclass a builder class of its own."""
    return project.analysis(links.children, script) + project.analysis(_subclassing, script)


def _subclassing(project: Project, script: Source) -> list[Source]:
    own = re.findall(r"(?m)^class (\w+)", script.text)
    if not own or not _ASKS_ITSELF.search(script.text):
        return []
    derives = re.compile(rf"(?m)^class \w+\([\w., ]*\b(?:{'|'.join(own)})\b")
    return [other for other in links.parents(project, script) if derives.search(other.text)]
