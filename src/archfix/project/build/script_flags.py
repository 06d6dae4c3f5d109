"""The compiler flags in Python build scripts. libcst is loaded only if a script may have one."""

import re

from archfix.project import Project
from archfix.project.build.roles import builds_with_torch
from archfix.project.build.script_helpers import Flag, helpers_of
from archfix.text.source import Source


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
        and (not torch_only or builds_with_torch(script))
    ]
    if not scripts:
        return []
    from archfix.project.build.script_flow import compiler_flags

    flags = (flag for script in scripts for flag in project.analysis(compiler_flags, script))
    own = (f for f in flags if f.statement.source is source and (f.for_torch or not torch_only))
    return list({flag.word: flag for flag in own}.values())
