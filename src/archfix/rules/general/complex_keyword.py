"""C's `double complex` in a file that is compiled as C++."""

import re
from collections.abc import Iterator

from archfix.project import Project, includes
from archfix.project.build.model import Build
from archfix.project.symbols import Symbols, macros
from archfix.text.branches import conditions_around
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

# Only before a declarator, as `double complex;` declares a variable.
_IN_A_TYPE = r"\b(?:(?:float|double) (complex)(?=\s*[*&]|\s+\w)|(complex) (?=(?:float|double)\b))"
_HEADER = re.compile(r"complex\.h$")


def check(source: Source, project: Project) -> Iterator[Fault]:
    code = project.code(source)
    uses = [Span(*use.span(use.lastindex or 0)) for use in code.find(_IN_A_TYPE)]
    if not uses or not project.analysis(includes.sees_header, source.path, _HEADER):
        return
    build, symbols = Build(project, source), Symbols(project, source)
    is_cxx = build.languages & {"c++", "cuda"} and not build.has_flag(r"\+\+(?:98|03)\b")
    for use in uses if is_cxx and not symbols.is_macro("complex") else ():
        tests = " ".join(conditions_around(code.arms_at(use.start)))
        is_quoted = macros.is_only_text(project, macros.Place(code, use), at_all=True)
        if "__cplusplus" not in tests and "__STDC" not in tests and not is_quoted:
            edit = source.replace(use, "_Complex")
            yield Fault(source, use.start, "in C++, complex is no keyword; _Complex is", [edit])
