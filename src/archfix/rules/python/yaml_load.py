"""`yaml.load` without the loader that PyYAML 6 requires."""

import ast
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.python.idioms import names_since, open_calls
from archfix.python.calls import add_argument, may_be_given
from archfix.python.spelling import spell
from archfix.text.faults import Fault
from archfix.text.source import Source


def check(source: Source, project: Project) -> Iterator[Fault]:
    names = names_since(project, source, "yaml", (6, 0), r"\.load(?:_all)?\(|from yaml import")
    if not names:
        return
    for call in open_calls(project, names, "yaml.load", "yaml.load_all"):
        if call.args and isinstance(call.args[0], ast.GeneratorExp):
            continue
        if (call.args or call.keywords) and not may_be_given(call, "Loader", 1):
            edits = []
            if spelled := spell(names, "yaml.FullLoader", call):
                loader, imports = spelled
                edits = [*imports, add_argument(names, call, f"Loader={loader}")]
            message = "yaml.load needs a loader: FullLoader was the default of PyYAML 5"
            yield Fault(source, names.span(call).start, message, edits)
