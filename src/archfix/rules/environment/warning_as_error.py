"""The project's own `-Werror`, once a compiler has stopped at a warning."""

import re
from collections.abc import Iterator

from archfix.cpp.declarations import BUILT_IN
from archfix.logs.hits import Hit
from archfix.logs.places import local_path
from archfix.project import Project
from archfix.project.symbols import Symbols
from archfix.text.faults import Fault
from archfix.text.source import Span

_UNINITIALIZED = re.compile(r"error: \W(\w+)\W may be used uninitialized")
# nvcc's own -Werror takes a value, and has no such opposite.
_NOT_NVCCS = (
    r"(?![\s=;\"',]+(?:all-warnings|cross-execution|reorder|deprecated-decl|default-stream))"
)


def fix_build_from_log(hit: Hit, project: Project) -> Iterator[Fault]:
    if fault := _given_a_value(hit, project):
        yield fault
        return
    warning = hit.fields["warning"]
    flag = re.compile(rf"(?<![\w-])-W(?=error(?:={re.escape(warning)}|{_NOT_NVCCS})(?![\w=-]))")
    for build in (build for build in project.build_files() if "-Werror" in build.text):
        for statement in project.flag_statements(build):
            # A test of what the compiler takes must still fail on a warning.
            if re.search(r"(?i)check_|try_|REQUIRED_FLAGS", statement.command + statement.variable):
                continue
            for word in statement.words:
                if found := flag.search(build.text, word.start, statement.span.end):
                    if word.span.holds(found.start()):
                        message = "-Werror stops the build at a warning; it becomes -Wno-error"
                        edit = build.replace(found.span(), "-Wno-")
                        yield Fault(build, word.start, message, [edit])


def _given_a_value(hit: Hit, project: Project) -> Fault | None:
    """A number whose address alone is passed on. Zero is one of the values that it may have had."""
    named, path = _UNINITIALIZED.search(hit.evidence), local_path(hit.path, project.paths("cpp"))
    if not (named and path):
        return None
    source = project.files[path]
    symbols, name = Symbols(project, source), named[1]
    uses = symbols.code.find(rf"&\s*({name})\b", hit.line_in(source))
    variable = next(filter(None, (symbols.variable(Span(*use.span(1))) for use in uses)), None)
    if not (variable and variable.is_local and variable.kind == "variable") or variable.qualifiers:
        return None
    function, end = symbols.scopes.function_at(variable.name_span.start), variable.name_span.end
    is_bare = symbols.code.text.startswith(";", end) and BUILT_IN.issuperset(variable.type.split())
    # C++ allows no jump past a declaration that has a value.
    if not (is_bare and function) or any(symbols.code.find(r"\b(?:goto|case)\b", function.body)):
        return None
    message = f"-Werror stops at {name}, which has no value yet; it starts as 0"
    return Fault(source, end, message, [source.insert(end, " = 0")], proven=True)
