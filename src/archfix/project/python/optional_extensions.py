"""Extensions that setuptools goes on without where they fail to compile."""

import ast
import posixpath
import re

from archfix.project import Project, includes
from archfix.project.python.modules import names_in
from archfix.project.symbols import Symbols
from archfix.text.branches import has_own_choice
from archfix.text.source import Source, Span

_OF_PYTHON_2 = (
    r"\bPy(?:(?:Int|String|CObject|Class|Instance)_\w+|_InitModule\d?|_FindMethod)(?=\s*\()"
)


def lacked_by_an_optional_extension(project: Project, source: Source) -> str:
    """A function of Python 2 that the C of such an extension calls, if a file is part of one."""
    for units in project.analysis(_optional_units):
        if source.path in (paths := includes.downwards(project, *units)):
            for path in paths if any(unit.endswith(".c") for unit in units) else ():
                if name := _call_into_python_2(project, project.files[path]):
                    return name
    return ""


def _call_into_python_2(project: Project, source: Source) -> str:
    symbols = Symbols(project, source)
    calls = symbols.code.find(_OF_PYTHON_2)
    made = (call for call in calls if not has_own_choice(symbols.code.arms_at(call.start())))
    return next((call[0] for call in made if not symbols.is_own(Span(*call.span()))), "")


def _optional_units(project: Project) -> list[list[str]]:
    """The units that each such extension names."""
    scripts = (s for s in project.build_scripts() if re.search(r"\boptional *=", s.text))
    found = []
    for names in filter(None, map(names_in, scripts)):
        for call in filter(_is_optional, names.nodes(ast.Call)):
            given = (*call.args, *(keyword.value for keyword in call.keywords))
            nodes = (node for value in given for node in ast.walk(names.value_of(value)))
            named = {posixpath.basename(str(n.value)) for n in nodes if isinstance(n, ast.Constant)}
            units = filter(includes.is_unit, filter(names.source.is_above, project.paths("cpp")))
            found.append([unit for unit in units if posixpath.basename(unit) in named])
    return found


def _is_optional(call: ast.Call) -> bool:
    return any(k.arg == "optional" and getattr(k.value, "value", True) for k in call.keywords)
