"""A global `lerp` for floats, as in helper_math.h, which C++20's <math.h> declares too."""

import posixpath
import re
from collections.abc import Iterator

from archfix.cpp.declarations import Declaration
from archfix.cpp.scopes import Function
from archfix.graphs import folders_above
from archfix.project import Project
from archfix.project.build.model import Build
from archfix.project.build.roles import torch_scripts
from archfix.project.symbols import Symbols, sight
from archfix.text.faults import Fault
from archfix.text.source import Source

_STEP = r"(?:t\*\(b-a\)|\(b-a\)\*t)"
_FROM_A, _FROM_B = r"(?:\(1-t\)\*a|a\*\(1-t\))", r"(?:t\*b|b\*t)"
_INTERPOLATES = re.compile(
    rf"\{{return\(?(?:a\+\(?{_STEP}\)?|{_STEP}\+a|{_FROM_A}\+{_FROM_B}|{_FROM_B}\+{_FROM_A}"
    r"|_*fma\w*\((?:t,b-a|b-a,t),a\)|_*fma\w*\(t,b,_*fma\w*\(-t,a,a\)\))\)?;\}"
)


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not project.analysis(_uses_cxx20):
        return
    symbols, code = Symbols(project, source), project.code(source)
    for function in symbols.functions_named("lerp"):
        start, header = function.header.start, code[function.header]
        if not _has_its_signature(symbols, function.declaration) or "template" in header:
            continue
        if not symbols.is_global(function.declaration):
            continue
        if any("__cp" in arm.condition for arm in code.arms_at(start)) or symbols.is_macro("lerp"):
            continue
        # Other files may call a function that is not inline, and could not link to a template.
        if not re.search(r"(?i)inline|static", header) or not Build(project, source).units:
            continue
        if "c" in Build(project, source).languages or not _is_in_an_extension(project, source):
            continue
        if _is_the_standard_one(symbols, function) and not symbols.may_have_c_linkage():
            edit = source.insert_line_before(start, "template <class = void>")
            message = "C++20 has this lerp too; as a template it gives way"
            yield Fault(source, start, message, [edit])
        else:
            yield Fault(source, start, "C++20 has a lerp too, which may differ: rename this one")


def _has_its_signature(symbols: Symbols, entry: Declaration) -> bool:
    return entry.type in ("float", "double") and symbols.parameter_types(entry) == [entry.type] * 3


def _is_the_standard_one(symbols: Symbols, function: Function) -> bool:
    """Whether it computes a + t(b - a) from (a, b, t), and has no prototype to be left behind."""
    names = [entry.name if entry else "" for entry in symbols.parameters(function.declaration)]
    letters = dict(zip(names, "abt", strict=False))
    words = re.findall(r"[\w.]+|\S", symbols.code[function.body])
    body = "".join(letters.get(word) or re.sub(r"^1\.0*f?$", "1", word) for word in words)
    prototypes = (
        entry
        for entry in sight.all_in_sight(symbols.project, symbols.source.path, "lerp")
        if entry.kind == "function" and not entry.statement.body
    )
    has_prototype = any(_has_its_signature(symbols, entry) for entry in prototypes)
    # A template's address cannot be passed on as a function's can.
    users = map(symbols.project.code, symbols.project.mentioning("lerp", "cpp"))
    is_only_called = all(
        code.call(use) or code.before(use.start, 2) == "::"
        for code in users
        for use in code.uses("lerp")
    )
    return bool(_INTERPOLATES.fullmatch(body)) and is_only_called and not has_prototype


def _is_in_an_extension(project: Project, source: Source) -> bool:
    folders = {script.folder for script in torch_scripts(project)}
    units = Build(project, source).units
    return any(folders.intersection(folders_above(posixpath.dirname(unit))) for unit in units)


def _uses_cxx20(project: Project) -> bool:
    """Before 2.14 a script's own -std may keep the standard lower."""
    scripts = torch_scripts(project)
    required = project.target.torch is not None and project.target.torch >= (2, 14)
    return any(required or "-std=" not in script.text for script in scripts)
