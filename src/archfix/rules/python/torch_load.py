"""`torch.load` of a checkpoint that holds more than tensors."""

import ast
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.python.idioms import names_since, open_calls
from archfix.python.calls import add_argument, may_be_given
from archfix.python.names import Names
from archfix.text.faults import Fault
from archfix.text.source import Source

_MODEL_METHODS = ("eval", "train", "state_dict", "parameters", "named_parameters", "module")
_OPTION_KEYS = ("args", "opt", "opts")


def check(source: Source, project: Project) -> Iterator[Fault]:
    names = names_since(project, source, "torch", (2, 6), r"torch\.load\(")
    if not names or project.analysis(_allows_objects):
        return
    for call in open_calls(project, names, "torch.load"):
        if call.args and not may_be_given(call, "weights_only", 2) and _holds_objects(names, call):
            message = (
                "torch.load now refuses the objects that this code expects; weights_only=False "
                "reads them, but lets the file run any code, so use it only on files that you trust"
            )
            edit = add_argument(names, call, "weights_only=False")
            yield Fault(source, names.span(call).start, message, [edit])


def _allows_objects(project: Project) -> bool:
    words = ("safe_globals", "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD")
    return any(project.paths_mentioning(word, "python") for word in words)


def _holds_objects(names: Names, call: ast.Call) -> bool:
    """Whether the result is used as a model, or holds the parsed command line."""
    reads: list[ast.expr] = [call]
    statement = names.parents[call]
    if isinstance(statement, ast.Assign) and isinstance(target := statement.targets[0], ast.Name):
        same = [n for n in names.nodes(ast.Name) if n.id == target.id and n.lineno > call.lineno]
        for name in (name for name in same if names.scopes[name] is names.scopes[call]):
            if isinstance(name.ctx, ast.Store):
                break
            reads.append(name)
    for user in map(names.parents.__getitem__, reads):
        if isinstance(user, ast.Attribute) and user.attr in _MODEL_METHODS:
            return True
        if isinstance(user, ast.Subscript) and getattr(user.slice, "value", "") in _OPTION_KEYS:
            return True
    return False
