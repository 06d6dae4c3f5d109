"""What to import of a built wheel, and who is behind an import that fails."""

import json
import re
import zipfile
from collections.abc import Collection, Iterable
from importlib.metadata import distributions
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name

from archfix.engine.products import LOAD_SECONDS, import_error, missing_symbol
from archfix.installing.builder import binaries_in
from archfix.installing.environment import Environment
from archfix.toolchain.probes import output_of, running

_MOST_HOLDERS = 3
"""Each import starts Python, and perhaps torch."""
_PACKAGE = re.compile(r"(?!(?:tests?|docs?|examples?|scripts?)/)(\w+)/__init__\.py")
_SCRIPT = Path(__file__).with_name("culprits.py")
_FOR_NUMPY_1 = "compiled using NumPy 1.x"
_IMPORT_EACH = """
names, sys.argv[1:] = sys.argv[1:], []
for name in names:
    try:
        __import__(name)
    except BaseException:
        name = ""
    print(f"\\nimported <{name}>", file=sys.__stdout__, flush=True)
"""


class Blame(NamedTuple):
    suspects: list[str]
    """Distributions, the likeliest first."""
    place: str = ""
    """The distribution whose module was being loaded."""
    is_plain: bool = False
    """Whether that distribution is Python alone."""


class Import(NamedTuple):
    module: str
    with_torch: bool
    is_vital: bool
    """Plain Python is not: it may wait for a package that it does not declare."""
    heeds_numpy: bool = False
    """Whether NumPy's complaint of a module for NumPy 1 counts. Such a one may crash later."""

    def error(self, python: str) -> str:
        error = import_error(python, self.module, self.with_torch)
        if not error and self.heeds_numpy and _FOR_NUMPY_1 in _output_of_each([self], python):
            return "it loads a module that was compiled for NumPy 1"
        return error

    def blame(self, python: str) -> Blame:
        modules = ["torch", self.module] if self.with_torch else [self.module]
        command = [*running(python, "exec(sys.argv.pop(1))"), _SCRIPT.read_text("utf-8"), *modules]
        output = output_of(*command, check=False, seconds=LOAD_SECONDS)
        for line in (output or "").splitlines():
            if line.startswith('{"suspects"'):
                found = Blame(**json.loads(line))
                suspects = list(dict.fromkeys(map(str, map(canonicalize_name, found.suspects))))
                return found._replace(suspects=suspects, place=canonicalize_name(found.place))
        return Blame([])


class Contents(NamedTuple):
    imports: list[Import]
    """The vital ones come first."""
    libraries: list[Path]
    """Its extensions, from the top of the wheel."""
    with_torch: bool

    def unloadable(self, environment: Environment) -> str:
        """The error of an installed extension that no import has reached, and lacks a symbol."""
        tops = [attempt.module for attempt in self.imports if attempt.is_vital]
        # An operator for torch may be loaded only once, and its package chooses which.
        if not tops or self.with_torch:
            return ""
        paths = (Path(folder, path) for path in self.libraries for folder in environment.folders)
        return missing_symbol(environment.python, tops, list(filter(Path.is_file, paths)))


def contents_of(wheel: Path, name: str, place: Path) -> Contents:
    """The wheel is unpacked at `place`."""
    extensions = [binary for binary in binaries_in(wheel, place) if binary.is_extension]
    libraries = [binary.path.relative_to(place) for binary in extensions]
    with_torch = any(binary.uses_torch for binary in extensions)
    vital = _modules(libraries)
    with zipfile.ZipFile(wheel) as archive:
        main = _main_module(archive.namelist(), name)
    modules = [*vital, main, *_holders(libraries, place)[:_MOST_HOLDERS]]
    imports = [Import(m, with_torch, m in vital) for m in dict.fromkeys(modules) if m]
    return Contents(imports, libraries, with_torch)


def main_import(name: str, environment: Environment, with_torch: bool = False) -> Import | None:
    """Of a distribution that is installed."""
    if not (found := next(iter(distributions(name=name, path=environment.folders)), None)):
        return None
    # An editable one lists only its link among its files.
    tops = (found.read_text("top_level.txt") or "").split()
    listed = _main_module([path.as_posix() for path in found.files or ()], name)
    module = listed or _main_module([f"{top}/__init__.py" for top in tops], name)
    return Import(module, with_torch, is_vital=False) if module else None


def doubtful(attempts: Collection[Import], python: str) -> list[Import]:
    """Those that do not pass when one Python tries them all, which is quicker than one for each."""
    output = _output_of_each(attempts, python) if attempts else ""
    parts = re.split(r"\nimported <(\w*)>", output)
    tried = zip(parts[::2], parts[1::2], strict=False)
    passed = {module for printed, module in tried if _FOR_NUMPY_1 not in printed}
    return [attempt for attempt in attempts if attempt.module not in passed]


def _output_of_each(attempts: Iterable[Import], python: str) -> str:
    command = [*running(python, "exec(sys.argv.pop(1))"), _IMPORT_EACH]
    modules = [attempt.module for attempt in attempts]
    return output_of(*command, *modules, check=False, seconds=LOAD_SECONDS) or ""


def _main_module(members: list[str], name: str) -> str:
    """The package or module that is called as the distribution is, or else the only package."""
    module = name.replace("-", "_")
    if {f"{module}.py", f"{module}/__init__.py"} & {*members}:
        return module
    packages = [found[1] for found in map(_PACKAGE.fullmatch, members) if found]
    return packages[0] if len(packages) == 1 else ""


def _holders(libraries: Iterable[Path], place: Path) -> list[str]:
    """The packages that hold a library, as the top one may import none of them."""
    folders = {path.parent for path in libraries if (place / path.parent / "__init__.py").exists()}
    named = (folder.parts for folder in folders if all(map(str.isidentifier, folder.parts)))
    return sorted(".".join(parts) for parts in named if "tests" not in parts)


def _modules(libraries: Iterable[Path]) -> list[str]:
    """The top of each one's package: a library that torch loads as an operator has no import."""
    packages = {library.parts[0].partition(".")[0] for library in libraries}
    return sorted(filter(str.isidentifier, packages))
