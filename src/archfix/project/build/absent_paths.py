"""Finds where a build spells out a program or a folder that this machine lacks."""

import re
from collections.abc import Iterator

from archfix.builds.statements import Statement
from archfix.project import Project
from archfix.project.build.effects import effects_of
from archfix.project.build.pins import USUAL_TOOLKIT, has_usual_toolkit
from archfix.project.build.variables import Variables
from archfix.text.faults import Fault
from archfix.text.source import Source, Span
from archfix.toolchain import facts

_PATH = re.compile(r"/(?:opt|usr|home)/[\w./+-]+")
WHOLE_PATH = re.compile(rf"= *{_PATH.pattern}")
_FOR_ANOTHER_CPU = re.compile(
    r"(?i)(?<![a-z])arm|aarch|cross|tegra|jetson|mingw|ppc|riscv|-linux-|-none-"
)
_ROOT = r"(?i:cuda(?:_?(?:install|toolkit))?_?(?:home|dir|path|root|base|prefix)?)"
_ENDS_IN_A_TOOL = re.compile(r"(.*)/bin/(nvcc|gcc|g\+\+)")


def spellings_of(project: Project, text: str, then: str = "") -> Iterator[tuple[Source, Span]]:
    """The places that choose what the build uses. `then` is a pattern for what may follow."""
    spelt = re.compile(
        rf"(?:(?<=-[IL])|(?<![\w)}}/.+$({{-])){re.escape(text)}(?={then}[\s\"';)]|$)"
    )
    for build in project.mentioning(text, "make", "cmake"):
        for statement in project.flag_statements(build):
            for word in statement.words:
                for match in spelt.finditer(build.text, word.start, word.end):
                    if effects_of(project, statement, match.start()) == {"builds"}:
                        yield build, Span(*match.span())


def absent_toolkits(project: Project, build: Source, part: str) -> Iterator[Statement]:
    """A makefile's variables for CUDA's root that name a missing one, and whose `part` is used."""
    variables = Variables.around(project, build)
    used = re.compile(rf"\$[({{]({_ROOT})[)}}]/+{part}\b")
    makefiles = (file for file in variables.files if file.language == "make")
    for name in sorted({name for file in makefiles for name in used.findall(file.text)}):
        writers = variables.writers(name)
        if len(writers) != 1 or (root := writers[0]).guard or len(root.words) != 1:
            continue
        path = root.words[0].text
        is_foreign = _PATH.fullmatch(path) and not path.startswith(USUAL_TOOLKIT)
        if is_foreign and not (_FOR_ANOTHER_CPU.search(path) or project.target.has_file(path)):
            if "alters" not in effects_of(project, root, root.words[0].start):
                yield root


def absent_tool(project: Project, statement: Statement) -> Iterator[Fault]:
    """A Make variable that is always set to a toolkit's folder or to GCC, by a path to nothing."""
    source, target = statement.source, project.target
    if source.language != "make" or statement.guard or not statement.replaces:
        return
    whole = len(statement.words) == 1 and _PATH.fullmatch(source.text, *statement.words[0].span)
    if not whole or _FOR_ANOTHER_CPU.search(f"{statement.variable} {whole[0]}"):
        return
    path, variables = whole[0].rstrip("/"), Variables.around(project, source)
    if len(variables.writers(statement.variable)) > 1 or target.has_file(path) is not False:
        return
    tool = _ENDS_IN_A_TOOL.fullmatch(path)
    runs_nvcc = re.compile(rf"\$[({{]{re.escape(statement.variable)}[)}}]/*bin/nvcc\b")
    if tool and tool[2] != "nvcc":
        fits = target.cuda and target.gcc and target.gcc.major <= facts.newest_gcc(target.cuda)
        new = tool[2] if fits else ""
    elif tool or any(runs_nvcc.search(r.text) for r in variables.readers(statement.variable)):
        new = USUAL_TOOLKIT + ("/bin/nvcc" if tool else "") if has_usual_toolkit(target) else ""
    else:
        return
    # A command of any other kind may be the one that installs it.
    if new and effects_of(project, statement, whole.start()) == {"builds"}:
        # An installer or a Dockerfile may make it before the build runs.
        maker = next(
            iter(project.paths_mentioning(tool[1] if tool else path, "shell", "recipe")), ""
        )
        edit = source.replace((whole.start(), whole.start() + len(path)), new)
        message = f"{path} is not on this machine, and {new} is"
        yield Fault(source, edit.start, message, [edit], doubt=maker and f"unless {maker} makes it")
