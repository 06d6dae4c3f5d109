"""Imports what was built, and installs the well-known libraries that it needs and does not list."""

import zipfile
from collections.abc import Iterable
from pathlib import Path

from archfix.engine.products import Problem, import_error
from archfix.installing.builder import Builder, binaries_in
from archfix.installing.choices import Outcome
from archfix.installing.declared import undeclared_in
from archfix.installing.handover import Handover

_MOST_HOLDERS = 3
"""Each import starts Python, and perhaps torch."""


def check_imports(outcome: Outcome, wheel: Path, builder: Builder, pip: Handover) -> None:
    def error_of(module: str, with_torch: bool) -> str:
        while error := import_error(builder.environment.python, module, with_torch):
            if not (library := next(undeclared_in(error), "")):
                break
            if not pip.add_undeclared(library):
                return f"{error}. It does not declare {library}: install that too"
            outcome.notes.append(
                f"It imports {library} without declaring it, so that was installed too. "
                "Add it to your requirements."
            )
        return error

    place = builder.work / "wheels" / wheel.name
    extensions = [binary for binary in binaries_in(wheel, place) if binary.is_extension]
    libraries = [binary.path.relative_to(place) for binary in extensions]
    modules = _modules(libraries)
    if modules:
        builder.watcher.step(f"{outcome.title}: importing it")
    with_torch = any(binary.uses_torch for binary in extensions)
    for module in modules:
        if error := error_of(module, with_torch):
            message = f"{module} does not import: {error}"
            outcome.problems.append(Problem("does-not-load", module, message))
    package = _namesake(wheel, outcome.name)
    others = [package, *_holders(libraries, place)[:_MOST_HOLDERS]] if not outcome.problems else []
    # Only a note: plain Python may wait for a package that it does not declare.
    for module in (module for module in others if module and module not in modules):
        if error := error_of(module, with_torch):
            outcome.imports = False
            outcome.notes.append(f"{module} is installed, but does not import: {error}")
            break


def _namesake(wheel: Path, name: str) -> str:
    """The wheel's package or module that is called as the distribution is, if any."""
    module = name.replace("-", "_")
    with zipfile.ZipFile(wheel) as archive:
        return module if {f"{module}.py", f"{module}/__init__.py"} & {*archive.namelist()} else ""


def _holders(libraries: Iterable[Path], place: Path) -> list[str]:
    """The packages that hold a library, as the top one may import none of them."""
    folders = {path.parent for path in libraries if (place / path.parent / "__init__.py").exists()}
    named = (folder.parts for folder in folders if all(map(str.isidentifier, folder.parts)))
    return sorted(".".join(parts) for parts in named if "tests" not in parts)


def _modules(libraries: Iterable[Path]) -> list[str]:
    """The top of each one's package: a library that torch loads as an operator has no import."""
    packages = {library.parts[0].partition(".")[0] for library in libraries}
    return sorted(filter(str.isidentifier, packages))
