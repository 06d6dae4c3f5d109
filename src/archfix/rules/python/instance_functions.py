"""An autograd Function that is called as an instance."""

import ast
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.python.idioms import is_mentioned, names_since
from archfix.python.guards import is_covered
from archfix.python.spelling import after_imports
from archfix.text.faults import Fault
from archfix.text.source import Source

_BASES = ("torch.autograd.Function", "torch.autograd.function.Function")
_NAME = "_InstanceFunction"
_BASE = '''\
class _InstanceFunction:
    """Runs forward and backward as methods, as torch.autograd.Function once did."""

    def __call__(self, *inputs):
        import copy

        import torch

        state = copy.copy(self)

        class Call(torch.autograd.Function):
            @staticmethod
            def forward(ctx, *inputs):
                state._ctx = ctx
                try:
                    return state.forward(*inputs)
                finally:
                    del state._ctx
                    vars(self).update(vars(state))

            @staticmethod
            def backward(ctx, *grads):
                state._ctx = ctx
                try:
                    return state.backward(*grads)
                finally:
                    del state._ctx

        return Call.apply(*inputs)

    def __getattr__(self, name):
        return getattr(vars(self).get("_ctx"), name)'''


def check(source: Source, project: Project) -> Iterator[Fault]:
    names = names_since(project, source, "torch", (1, 5), r"class \w+\([\w.]*Function\)")
    # The port of torch.utils.ffi gives the wrappers of such extensions a base of its own.
    if not names or ("_ext" in source.text and project.paths_mentioning("utils.ffi", "python")):
        return
    for node in names.nodes(ast.ClassDef):
        if len(node.bases) != 1 or names.qualified(node.bases[0]) not in _BASES:
            continue
        methods = (method for method in node.body if isinstance(method, ast.FunctionDef))
        if not any(method.name == "forward" and not method.decorator_list for method in methods):
            continue
        # Through apply(), such a forward takes the context for its self, and works.
        if is_mentioned(project, node.name, rf"\b{node.name}(?:\(\))?\.apply\b"):
            continue
        called = rf"(?<!class )\b{node.name}\("
        if is_covered(names, node, project.target) or not is_mentioned(project, node.name, called):
            continue
        edits = [source.replace(names.span(node.bases[0]), _NAME)]
        if not names.bindings(_NAME, node):
            base = after_imports(names, node, _BASE)
            edits = [base, *edits] if base else []
        message = (
            f"torch no longer calls an instance of {node.name}: a base class in this file does, "
            "and each call gets its own copy of the instance"
        )
        yield Fault(source, names.span(node).start, message, edits)
