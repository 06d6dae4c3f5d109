"""The compiler flags in Python build scripts. libcst is loaded only if a script may have one."""

import re
from typing import Literal, NamedTuple

from archfix.project import Project, links
from archfix.syntax.source import Source
from archfix.syntax.statements import Statement, Word

Compiler = Literal["cxx", "nvcc"]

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


def flags_in(project: Project, source: Source, torch_only: bool = True) -> list[Flag]:
    """The words of one file that reach a compiler, through it or a script that it helps."""
    related = []
    if not source.name.endswith("setup.py"):
        candidates = project.mentioning("extra_c", "python")
        related = [other for other in candidates if source in helpers_of(project, other)]
    scripts = [
        script
        for script in (source, *related)
        if re.search(r"extra_c(?:ompile_args|flags|uda_cflags)", script.text)
        and (not torch_only or "cpp_extension" in script.text)
    ]
    if not scripts:
        return []
    from archfix.rules.torch.build_scripts import compiler_flags

    flags = (flag for script in scripts for flag in project.analysis(compiler_flags, script))
    own = (f for f in flags if f.statement.source is source and (f.for_torch or not torch_only))
    return list({flag.word: flag for flag in own}.values())
