"""A finder on `sys.meta_path` that has only the method which Python 3.12 stopped calling."""

import ast
from collections.abc import Iterator
from textwrap import indent

from archfix.project import Project
from archfix.project.python.idioms import is_mentioned, names_since
from archfix.python.dotted import stem_of
from archfix.text.faults import Fault
from archfix.text.source import Source

# A hook that only a function installs may never be in use.
_INSTALLS_A_HOOK = r"(?m)^sys\.meta_path\.(?:append|insert)"
_FINDER = """\
def find_spec(self, name, path=None, target=None):
\tfrom importlib.util import spec_from_loader

\tloader = self.find_module(name, path)
\treturn None if loader is None else spec_from_loader(name, loader)

"""
_LOADER = """\
def create_module(self, spec):
\treturn self.load_module(spec.name)

def exec_module(self, module):
\tpass

"""


def check(source: Source, project: Project) -> Iterator[Fault]:
    if source.has("find_spec"):
        return
    if not (names := names_since(project, source, "sys", (3, 12), _INSTALLS_A_HOOK)):
        return
    for owner in names.nodes(ast.ClassDef):
        methods = {node.name: node for node in owner.body if isinstance(node, ast.FunctionDef)}
        finder = methods.get("find_module")
        # Another base may have the new methods.
        is_plain = all(names.qualified(base) == "builtins.object" for base in owner.bases)
        if not (finder and is_plain) or finder.decorator_list or len(finder.args.args) != 3:
            continue
        start = names.span(finder).start
        margin, inner = source.indent_at(start), source.indent_at(names.span(finder.body[0]).start)
        is_loader = "load_module" in methods and "exec_module" not in methods
        text = (_FINDER + (_LOADER if is_loader else "")).replace("\t", inner[len(margin) :] or " ")
        edit = source.insert(source.line_span(start).start, indent(text, margin))
        message = f"Python no longer calls {owner.name}.find_module, so the class gets find_spec"
        doubt = (
            "" if _supplies_submodules(project, source) else "unless the program does without it"
        )
        yield Fault(source, start, message, [edit], doubt=doubt)


def _supplies_submodules(project: Project, source: Source) -> bool:
    """Whether a file that is no package is imported as one, and not under a `try` or a test."""
    stem = stem_of(source)
    as_a_package = rf"(?m)^(?:from|import) +[\w.]*\b{stem}\.\w"
    is_a_module = source.name != "__init__.py" and stem.isidentifier()
    return is_a_module and is_mentioned(project, f"{stem}.", as_a_package)
