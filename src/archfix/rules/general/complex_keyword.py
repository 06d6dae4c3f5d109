"""C's `double complex` in a file that is compiled as C++."""

import re
from collections.abc import Iterator

from archfix.cpp.code import Code
from archfix.project import Project, includes
from archfix.project.build.model import Build
from archfix.project.symbols import Symbols
from archfix.project.symbols.quoting import is_quoted
from archfix.text.branches import conditions_around
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

_BESIDE_A_TYPE = r"\b(?:(?:float|double)\s+(complex)\b|(complex)\s+(?:float|double)\b)"
# Elsewhere, as in `f(double complex)`, the word may be a variable's name.
_SURELY_A_TYPE = re.compile(
    r"(?:float|double)\s+complex(?:\s*[*&>]|\s+[a-z]\w*\s*[=;,(\[)])|complex\s+(?:float|double)"
)
_AS_A_NAME = r"\bcomplex\b(?!\s*<|\.h|>)"
_HEADER = re.compile(r"complex\.h$")


def check(source: Source, project: Project) -> Iterator[Fault]:
    code = project.code(source)
    typed = {Span(*use.span(use.lastindex or 0)): use for use in code.find(_BESIDE_A_TYPE)}
    found = {word: use for word, use in typed.items() if not _is_for_c(code, use.start())}
    # A macro may never be used, or be turned into text.
    plain = (use for use in found.values() if not code.directive_at(use.start()))
    if not any(_SURELY_A_TYPE.match(code.text, use.start()) for use in plain):
        return
    build, symbols = Build(project, source), Symbols(project, source)
    is_cxx = build.languages & {"c++", "cuda"} and not build.is_cxx98
    has_header = project.analysis(includes.sees_header, source.path, _HEADER)
    is_own = includes.resolve(project, "complex.h", source.folder) or symbols.is_macro("complex")
    uses = list(found)
    if not (is_cxx and has_header) or is_own or any(is_quoted(symbols, u.start) for u in uses):
        return
    is_a_name = any(use.span() not in typed for use in code.find(_AS_A_NAME))
    message = "in C++, complex is no keyword; _Complex is"
    message += ", unless it is a variable's name here" if is_a_name else ""
    edits = [source.replace(use, "_Complex") for use in uses]
    yield Fault(source, uses[0].start, message, edits, unsafe=is_a_name)


def _is_for_c(code: Code, offset: int) -> bool:
    tests = " ".join(conditions_around(code.arms_at(offset)))
    return bool(re.search(r"__cplusplus|__STDC|\bcomplex\b", tests))
