"""Python 2 in a setup script."""

import ast
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.build.roles import is_setup_script
from archfix.project.python import modules
from archfix.python.guards import is_covered
from archfix.python.old_syntax import python_3_edits
from archfix.text.faults import Fault
from archfix.text.source import Source

_METHODS = {"iteritems": "items", "itervalues": "values", "iterkeys": "keys"}
_BUILTINS = {"xrange": "range", "raw_input": "input", "basestring": "str", "unichr": "chr"}


def _applies(source: Source, project: Project) -> bool:
    python = project.target.python
    is_script = ("setup(" in source.text or source.name == "setup.py") and is_setup_script(source)
    return bool(
        python and python >= (3, 0) and is_script and modules.is_in_use(project, source.path)
    )


def check_syntax(source: Source, project: Project) -> Iterator[Fault]:
    if not _applies(source, project) or modules.names_in(source):
        return
    edits = sorted(python_3_edits(source))
    if edits and modules.names_in(source.edited(edits)):
        yield Fault(source, edits[0].start, "this script has Python 2's statements", edits)


def check(source: Source, project: Project) -> Iterator[Fault]:
    names = modules.names_in(source) if _applies(source, project) else None
    if not names:
        return
    for node in names.nodes(ast.Attribute):
        call = names.parents[node]
        if node.attr in _METHODS and isinstance(call, ast.Call) and not call.args:
            if not is_covered(names, node):
                value, end = names.value_of(node.value), names.span(node).end
                is_dict = isinstance(value, ast.Dict | ast.DictComp) or (
                    names.qualified(getattr(value, "func", value))
                    in ("builtins.dict", "os.environ")
                )
                edit = source.replace((end - len(node.attr), end), _METHODS[node.attr])
                message = f"a dictionary's {node.attr}() is now {_METHODS[node.attr]}()"
                yield Fault(source, edit.start, message, [edit], unsafe=not is_dict)
    has_star = any(alias.name == "*" for alias in names.nodes(ast.alias))
    for name in names.nodes(ast.Name):
        if (new := _BUILTINS.get(name.id)) and not is_covered(names, name):
            if not (has_star or names.bindings(name.id, name) or names.bindings(new, name)):
                edit = source.replace(names.span(name), new)
                yield Fault(source, edit.start, f"{name.id} is now {new}", [edit])
