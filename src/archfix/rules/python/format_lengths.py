"""The lengths that go with `s#` and its like, which were an `int` without PY_SSIZE_T_CLEAN."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator

from archfix.cpp.declarations import Declaration
from archfix.cpp.editing import enclosing_call, wrap
from archfix.cpp.includes import insert_at_top
from archfix.graphs import closure
from archfix.project import Project, includes
from archfix.project.build.model import Build
from archfix.project.build.roles import is_cython_output
from archfix.project.python_formats import HAS_A_LENGTH, Length, lengths_in, unread_in
from archfix.project.symbols import Symbols, macros
from archfix.project.symbols.sight import files_in_sight
from archfix.text.faults import Fault
from archfix.text.source import Edit, Source, Span

_MACRO = "PY_SSIZE_T_CLEAN"
_DEFINES_IT_ITSELF = re.compile(r"pybind11/|torch/|nanobind/|boost/python")
_TAKES_A_FORMAT = re.compile(r"printf|Format|BuildValue|CallFunction|CallMethod")
_IS_A_FORMAT = re.compile(r'"[^"]*%')
_NEEDS_ITS_TYPE = re.compile(r"(?:(?<!&)&|sizeof)[\s(]*\Z")
_WIDE = ("Py_ssize_t", "ssize_t", "size_t")
_MESSAGE = f"a # in this format needs a Py_ssize_t, and {_MACRO}"


class _UnclearError(Exception):
    """One length that stays an `int` beside the macro would corrupt memory."""


def check_all(sources: Iterable[Source], project: Project) -> Iterator[Fault]:
    if not project.target.python or project.target.python < (3, 10):
        return
    done: set[str] = set()
    for source in (source for source in sources if HAS_A_LENGTH.search(source.text)):
        if source.path in done or not _lacks_the_macro(project, source):
            continue
        if lengths := project.analysis(lengths_in, source.path):
            users = closure([source.path], project.cached(_users_beside))
            done.update(users)
            yield from _together(project, source, lengths[0].span.start, users)


def _lacks_the_macro(project: Project, source: Source) -> bool:
    if is_cython_output(source) or any(files_in_sight(project, source.path, _MACRO)):
        return False
    is_brought = includes.sees_header(project, source.path, _DEFINES_IT_ITSELF)
    return not (is_brought or Build(project, source).may_have_flag(_MACRO))


def _units_above(project: Project, path: str) -> list[str]:
    """A .c file may be a template, which others include after Python.h."""
    return list(filter(includes.is_unit, includes.upwards(project, path)))


def _users_beside(project: Project, path: str) -> list[str]:
    below = includes.downwards(project, *_units_above(project, path))
    return [other for other in below if project.analysis(lengths_in, other)]


def _together(project: Project, source: Source, offset: int, users: list[str]) -> Iterator[Fault]:
    """The one fault of the files that are compiled with each other."""
    python = project.target.python
    # From 3.13 the call works or not by chance, so a wider variable may change a result.
    always_fails = bool(python and python < (3, 13))
    units = list(dict.fromkeys(unit for path in users for unit in _units_above(project, path)))
    edits, unsafe = list[Edit](), False
    try:
        for symbols in (Symbols(project, project.files[path]) for path in users):
            narrow = _narrow_variables(symbols)
            edits += _edits(symbols, narrow)
            is_plain = always_fails and _is_c(symbols) and all(v.type == "int" for v in narrow)
            unsafe |= bool(narrow) and (not is_plain or _may_wrap_today(symbols, narrow))
        if not units or not (edits or always_fails):
            return
        below = includes.downwards(project, *units)
        if unread := next(filter(None, map(project.cached(unread_in), below)), ""):
            raise _UnclearError(unread)
    except _UnclearError as error:
        yield Fault(source, offset, f"{_MESSAGE}; see to all of them, as {error} is unclear")
        return
    codes = (project.code(project.files[unit]) for unit in units)
    tops = [insert_at_top(code, f"#define {_MACRO}") for code in codes if _MACRO not in code.text]
    yield Fault(source, offset, _MESSAGE, tops + edits, unsafe)


def _may_wrap_today(symbols: Symbols, narrow: dict[Declaration, set[Span]]) -> bool:
    """A call that leaves an optional text out works, and may count on how 32 bits wrap."""
    optional = [length.span for length in _lengths(symbols) if length.is_optional]
    variables = (
        v for v, slots in narrow.items() if any(o.holds(s.start) for o in optional for s in slots)
    )
    uses = (use for v in variables for use in symbols.code.uses(v.name, v.statement.block.inside))
    lines = (symbols.code[symbols.source.line_span(use.start)] for use in uses)
    return any(re.search(r"[\w)] *(?:\* *\d|<<|>>|\^|= *-)", line) for line in lines)


def _is_c(symbols: Symbols) -> bool:
    is_named_so = symbols.source.path.endswith((".c", ".h")) and not symbols.code.names_a_scope
    return is_named_so and Build(symbols.project, symbols.source).languages <= {"c"}


def _lengths(symbols: Symbols) -> list[Length]:
    return symbols.project.analysis(lengths_in, symbols.source.path)


def _is_wide(symbols: Symbols, value: Span) -> bool:
    kind = symbols.type_of(value)
    return bool(kind and kind.name in _WIDE and not kind.levels)


def _narrow_variables(symbols: Symbols) -> dict[Declaration, set[Span]]:
    """Those that Python writes a length into, each with the places where it is handed over."""
    code, found = symbols.code, defaultdict[Declaration, set[Span]](set)
    for span in (length.span for length in _lengths(symbols) if length.is_written):
        target = code.trimmed(span.start + 1, span.end) if code[span].startswith("&") else None
        if target and _is_wide(symbols, target):
            continue
        kind, variable = target and symbols.type_of(target), target and symbols.variable(target)
        is_local = variable and variable.kind == "variable" and variable.is_local
        if not (target and variable and is_local and kind and kind.is_integer):
            raise _UnclearError(f"{code[span]} in {code.source.name}")
        found[variable].add(target)
    return found


def _edits(symbols: Symbols, narrow: dict[Declaration, set[Span]]) -> Iterator[Edit]:
    code = symbols.code
    passed = {length.span for length in _lengths(symbols) if not length.is_written}
    for span in sorted(passed):
        if _is_wide(symbols, span) or symbols.variable(span) in narrow:
            continue
        is_bare = code.operand_before(span.end) == span and not code.directive_at(span.start)
        if is_bare and not symbols.is_macro(code[span]):
            yield code.source.insert(span.start, "(Py_ssize_t)")
        else:
            yield from wrap(code, span, "(Py_ssize_t)(", ")")
    for statement in dict.fromkeys(variable.statement for variable in narrow):
        yield _redeclared(symbols, symbols.scopes.declared(statement), narrow)
    for variable, slots in narrow.items():
        later = Span(variable.name_span.end, variable.statement.block.inside.end)
        for use in code.uses(variable.name, later):
            if use not in slots and symbols.variable(use) is variable:
                yield from _kept_narrow(symbols, variable, use, passed)


def _redeclared(
    symbols: Symbols, together: list[Declaration], narrow: Container[Declaration]
) -> Edit:
    """`int i, length;` becomes a statement for each run of one type, in the same order."""
    code, source, first = symbols.code, symbols.source, together[0]
    whole = Span(first.type_span.start, together[-1].name_span.end)
    is_mixed = len(together) > 1 and any(entry.levels or entry.qualifiers for entry in together)
    has_comment = code[whole] != source[whole]
    if is_mixed or has_comment or code.directive_at(whole.start):
        raise _UnclearError(f"the declaration of {first.name} in {source.name}")
    text, position, previous = "", first.type_span.end, ""
    for entry in together:
        kind = "Py_ssize_t" if entry in narrow else entry.type
        gap = source.text[position : entry.name_span.start]
        if not previous:
            gap = kind + gap
        elif kind != previous:
            before, _, after = gap.rpartition(",")
            gap = f"{before};\n{source.indent_at(whole.start)}{kind} {after.lstrip()}"
        text, position, previous = text + gap + entry.name, entry.name_span.end, kind
    return source.replace(whole, text)


def _kept_narrow(
    symbols: Symbols, variable: Declaration, use: Span, passed: Container[Span]
) -> Iterator[Edit]:
    """Another format still expects an `int`, and so does whatever gets the variable's address."""
    code = symbols.code
    callee, call = enclosing_call(code, use.start) or ("", None)
    unclear = _UnclearError(f"another use of {variable.name} in {code.source.name}")
    for there, span in macros.expansions(symbols.project, macros.Place(code, use)):
        is_printed = span != use and _TAKES_A_FORMAT.search(there.before(span.start))
        if is_printed or _NEEDS_ITS_TYPE.search(there.before(span.start, 40)):
            raise unclear
    arguments = call.arguments if call else []
    earlier = (code.source[argument] for argument in arguments if argument.end <= use.start)
    if not (_TAKES_A_FORMAT.search(callee) or any(map(_IS_A_FORMAT.search, earlier))):
        return
    for argument in (a for a in arguments if a.holds(use.start) and a not in passed):
        if argument == use:
            yield code.source.insert(use.start, f"({variable.type})")
        elif not ((kind := symbols.type_of(argument)) and kind.levels):
            raise unclear
