"""A version that is cut out of its string or compared as text, and so is misread on the target."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import Any

from archfix.project import Project
from archfix.project.python import modules
from archfix.project.python.gone import survey, version_of
from archfix.python.names import Import, Names, starts_of
from archfix.python.spelling import spell
from archfix.text.faults import Fault
from archfix.text.source import Source
from archfix.toolchain.version import COMPARISONS

_SIGNS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_SIGNS |= {ast.In: "in", ast.NotIn: "not in"}
_SLICED = re.compile(r"(?:__version__|sys\.version)\[\d?:\d\]|sys\.version *[<>]")
_WRITTEN = re.compile(r"""(["']?)(\d+)\.(\d+)\1""")


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not _SLICED.search(source.text) or not modules.is_in_use(project, source.path):
        return
    if not (names := modules.names_in(source)):
        return
    for test in names.nodes(ast.Compare):
        if len(test.ops) == 1 and (fault := _misread(names, test, project)):
            yield fault


def _misread(names: Names, test: ast.Compare, project: Project) -> Fault | None:
    cut, as_number = names.value_of(test.left), False
    if isinstance(cut, ast.Call) and names.qualified(cut.func) == "builtins.float" and cut.args:
        cut, as_number = names.value_of(cut.args[0]), True
    sign, bounds = _SIGNS.get(type(test.ops[0]), ""), _bounds(names, test, as_number)
    origin, width = _origin_and_width(names, cut, sign)
    version = version_of(project.target, origin)
    if not (bounds and sign and version) or modules.is_own(project, origin, names.source):
        return None
    seen, meant = f"{version}.0"[:width], [(int(a), int(b)) for a, b in bounds]
    limits, package = [".".join(bound) for bound in bounds], ""
    if as_number and seen.count(".") > 1:
        harm = "which is no number"
    else:
        read = float if as_number else str
        answer = _answer(sign, read(seen), [read(limit) for limit in limits])
        if answer == _answer(sign, version, meant):
            return None
        harm = "and so takes the wrong branch"
        if package := _lacking_name(names, test, not answer, project):
            harm += f"; the other one needs {package}"
    edits, spelled = [], spell(names, origin, test)
    if spelled and not any(names.bindings(word, test) for word in ("tuple", "map", "int")):
        whole, imports = spelled
        numbers = f'tuple(map(int, {whole}.split(".")[:2]))'
        numbers = f"{whole}_info[:2]" if origin == "sys.version" else numbers
        right = meant[0] if sign in COMPARISONS else meant
        edits = [*imports, names.source.replace(names.span(test), f"{numbers} {sign} {right}")]
    how = f"as {seen}" if width else "letter by letter"
    message = f"this test reads version {version} {how}, {harm}"
    # 1.50 may stand for 1.5.
    is_open = any(minor.endswith("0") and (as_number or len(minor) > 1) for _, minor in bounds)
    # Such a test often chooses between two ways that both work.
    may_work = not width and names.source.name != "setup.py"
    unsafe = is_open or may_work or bool(package)
    return Fault(names.source, names.span(test).start, message, edits, unsafe)


def _bounds(names: Names, test: ast.Compare, as_number: bool) -> list[tuple[str, str]]:
    """The major and minor digits of each version that is compared with. Empty if one is unclear."""
    right = test.comparators[0]
    nodes = getattr(right, "elts", ()) if isinstance(test.ops[0], ast.In | ast.NotIn) else [right]
    written = (_WRITTEN.fullmatch(names.text(node)) for node in nodes)
    bounds = [(text[2], text[3]) for text in written if text and as_number != bool(text[1])]
    return bounds if len(bounds) == len(nodes) else []


def _origin_and_width(names: Names, cut: ast.expr, sign: str) -> tuple[str, int | None]:
    """Whose version an expression is, and how many of its characters. Empty for anything else."""
    if not isinstance(cut, ast.Subscript):
        # The whole text is greater than "3.11" on 3.11, so only these two mean what they say.
        is_ordered = names.qualified(cut) == "sys.version" and sign in ("<", ">=")
        return "sys.version" if is_ordered else "", None
    origin, width = names.qualified(cut.value), re.search(r"\[0?:([34])\]$", names.text(cut))
    if width and re.fullmatch(r"\w+\.__version__|sys\.version", origin):
        return origin, int(width[1])
    return "", None


def _answer(sign: str, left: Any, bounds: Sequence[Any]) -> bool:
    if sign in COMPARISONS:
        return bool(COMPARISONS[sign](left, bounds[0]))
    return (left in bounds) == (sign == "in")


def _lacking_name(names: Names, test: ast.Compare, answer: bool, project: Project) -> str:
    """What the test's new answer brings in: a name that is gone, or a package that may be."""
    choice = names.parents[test]
    if not isinstance(choice, ast.If):
        return ""
    # What waits for a further test, as after `elif`, is judged with that test.
    branch = [s for s in (choice.body if answer else choice.orelse) if not isinstance(s, ast.If)]
    nodes = (node for statement in branch for node in ast.walk(statement))
    used = (names.imported(n) if isinstance(n, ast.alias) else names.qualified(n) for n in nodes)
    if gone := survey(project).gone.intersection(s for name in used for s in starts_of(name)):
        return min(gone)
    imports = (statement for statement in branch if isinstance(statement, Import))
    packages = (names.imported(alias).partition(".")[0] for s in imports for alias in s.names)
    unknown = (p for p in packages if p and not version_of(project.target, p))
    return next((package for package in unknown if not modules.has_module(project, package)), "")
