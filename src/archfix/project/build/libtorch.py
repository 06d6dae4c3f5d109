"""Where a CMake project finds torch, and whether it also builds without it."""

import re

from archfix.builds.statements import Statement
from archfix.project import Project, includes
from archfix.project.build import links
from archfix.project.build.defaults import waits_for_an_option
from archfix.text.branches import Arm
from archfix.text.source import Source

_TESTS_FOR_TORCH = re.compile(r"(?i)\b(?:torch_FOUND|TARGET\s+torch|TORCH_LIBRARIES)\b")
_ASKS_PYTHON = re.compile(r"(?i:execute_process)\s*\([^)]*\bimport torch\b")
_FINDS_TORCH = re.compile(r"(?i:find_package)\s*\(\s*Torch\b")


def finder_for(project: Project, linker: Source) -> Source | None:
    """The file that finds the package, for one that links to its libraries."""
    links_it = "TORCH_LIBRARIES" in linker.text
    around = project.analysis(links.with_settings, (linker,)) if links_it else ()
    return next((file for file in around if _finds_in(project, file)), None)


def _finds_in(project: Project, file: Source) -> list[Statement]:
    statements = project.statements(file) if _FINDS_TORCH.search(file.text) else ()
    return [statement for statement in statements if _FINDS_TORCH.match(statement.text)]


def asks_python(file: Source) -> bool:
    """Some builds do without torch's CMake package, and take its folder from Python."""
    return "import torch" in file.text and bool(_ASKS_PYTHON.search(file.text))


def is_opt_in(project: Project, finder: Source, linker: Source) -> bool:
    """Whether torch is looked for, or linked, only under an option that is off by default."""

    def wait(statements: list[Statement]) -> bool:
        return bool(statements) and all(waits_for_an_option(project, s) for s in statements)

    ways = (file for end in (finder, linker) for file in project.analysis(links.ancestors, end))
    pulls = (project.analysis(links.links_to, file) for file in ways)
    return wait(_finds_in(project, finder)) or any(map(wait, pulls))


def builds_without_torch(project: Project, linker: Source, torch_units: list[str]) -> bool:
    """Whether the build goes on where torch is not found, and has other code to compile."""
    files = project.analysis(links.with_settings, (linker,))
    statements = [statement for file in files for statement in project.statements(file)]
    if any("REQUIRED" in s.text and not s.guard for s in statements if _FINDS_TORCH.match(s.text)):
        return False
    tested = [s for s in statements if any(_is_about_torch(arm) for arm in s.guard)]
    if not tested or any("FATAL_ERROR" in statement.text for statement in tested):
        return False
    return any(includes.is_unit(path) and path not in torch_units for path in project.paths("cpp"))


def _is_about_torch(arm: Arm) -> bool:
    return any(_TESTS_FOR_TORCH.search(other.condition) for other in arm.siblings)
