"""A script that counts on its workers being forks."""

import ast
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.python.idioms import names_since, open_calls
from archfix.project.python.importers import is_imported
from archfix.python.calls import argument
from archfix.python.names import Names
from archfix.python.spelling import after_imports
from archfix.text.faults import Fault
from archfix.text.source import Source

_LOADERS = ("torch.utils.data.DataLoader", "torch.utils.data.dataloader.DataLoader")
_STARTERS = (
    "concurrent.futures.ProcessPoolExecutor",
    *(f"{p}multiprocessing.{name}" for p in ("", "torch.") for name in ("Pool", "Process")),
)
_FORK = """\
import multiprocessing
if "fork" in multiprocessing.get_all_start_methods():
    multiprocessing.set_start_method("fork", force=True)  # As before Python 3.14."""


def check(source: Source, project: Project) -> Iterator[Fault]:
    names = names_since(project, source, "multiprocessing", (3, 14), r"\A(?![\s\S]*__main__)")
    if not names or source.has("set_start_method"):
        return
    calls = open_calls(project, names, *_STARTERS, *_LOADERS)
    at_the_top = (call for call in calls if names.scopes[call] is names.module)
    call = next((call for call in at_the_top if _has_workers(names, call)), None)
    if call and not is_imported(project, source):
        meanings = {binding.qualified for binding in names.bindings("multiprocessing", call)}
        edit = after_imports(names, call, _FORK) if meanings <= {"multiprocessing"} else None
        message = 'each worker runs this script again, as it lacks `if __name__ == "__main__"`'
        yield Fault(source, names.span(call).start, message, [edit] if edit else [])


def _has_workers(names: Names, call: ast.Call) -> bool:
    if names.qualified(call.func) not in _LOADERS:
        return True
    count = argument(call, "num_workers", 5)
    if not count or argument(call, "multiprocessing_context", 11):
        return False
    return getattr(names.value_of(count), "value", None) != 0
