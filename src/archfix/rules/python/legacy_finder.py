"""A finder on `sys.meta_path` that has only the method which Python 3.12 stopped calling."""

import ast
from collections.abc import Iterator
from textwrap import indent

from archfix.project import Project
from archfix.project.python.idioms import is_mentioned, names_since
from archfix.python.dotted import stem_of
from archfix.python.names import Names
from archfix.text.faults import Fault
from archfix.text.source import Edit, Source

# A hook that only a function installs may never be in use.
_INSTALLS_A_HOOK = r"(?m)^sys\.meta_path\.(?:append|insert)"
_FINDER = """\
def find_spec(self, name, path=None, target=None):
\tloader = self.find_module(name, path)
\tif loader is None:
\t\treturn None
\tfrom importlib.util import spec_from_loader  # Not earlier: its import asks this hook too.

\treturn spec_from_loader(name, loader)

"""
# A module that create_module returns loses its own spec, and it may be an alias for a real one.
_LOADER = """\
def create_module(self, spec):
\treturn None

def exec_module(self, module):
\tspec = sys.modules.pop(module.__name__).__spec__
\tself.load_module(spec.name)
\tif getattr(sys.modules[spec.name], "__spec__", None) is None:
\t\tsys.modules[spec.name].__spec__ = spec

"""


def check(source: Source, project: Project) -> Iterator[Fault]:
    if source.has("find_spec"):
        return
    if not (names := names_since(project, source, "sys", (3, 12), _INSTALLS_A_HOOK)):
        return
    finders = list(_lone_methods(names, "find_module", "find_spec", arguments=3))
    if not finders:
        return
    edits = [_insert_before(names, method, _FINDER) for method in finders]
    # Python 3.15 no longer falls back on load_module.
    loaders = _lone_methods(names, "load_module", "exec_module", arguments=2)
    edits += [_insert_before(names, method, _LOADER) for method in loaders]
    message = "Python no longer calls a hook's find_module, so its class gets find_spec"
    doubt = "" if _supplies_submodules(project, source) else "unless the program does without it"
    yield Fault(source, names.span(finders[0]).start, message, edits, doubt=doubt)


def _lone_methods(names: Names, old: str, new: str, arguments: int) -> Iterator[ast.FunctionDef]:
    """Of classes that lack the successor, and have no base that may have it."""
    for owner in names.nodes(ast.ClassDef):
        methods = {node.name: node for node in owner.body if isinstance(node, ast.FunctionDef)}
        is_plain = all(names.qualified(base) == "builtins.object" for base in owner.bases)
        if is_plain and new not in methods and (method := methods.get(old)):
            if not method.decorator_list and len(method.args.args) == arguments:
                yield method


def _insert_before(names: Names, method: ast.FunctionDef, text: str) -> Edit:
    source, start = names.source, names.span(method).start
    margin, inner = source.indent_at(start), source.indent_at(names.span(method.body[0]).start)
    step = inner[len(margin) :] or margin
    return source.insert(source.line_span(start).start, indent(text.replace("\t", step), margin))


def _supplies_submodules(project: Project, source: Source) -> bool:
    """Whether a file poses as a package, and is imported as one outside any `try` or test."""
    stem = stem_of(source)
    as_a_package = rf"(?m)^(?:from|import) +[\w.]*\b{stem}\.\w"
    poses = source.name != "__init__.py" and stem.isidentifier() and "\n__path__ =" in source.text
    return poses and is_mentioned(project, f"{stem}.", as_a_package)
