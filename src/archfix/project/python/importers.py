"""Who imports one of the project's modules, and what they take from it."""

import ast
import posixpath
import re
import sys
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.python.modules import files_matching
from archfix.python.dotted import module_path, stem_of
from archfix.python.guards import is_covered
from archfix.python.names import Names
from archfix.python.values import method_of
from archfix.text.source import Source
from archfix.toolchain.probes import modules_loaded_by

_LISTS_MODULES = r"iter_modules\(|walk_packages\("


def importers(project: Project, source: Source) -> Iterator[tuple[Names, ast.alias]]:
    stem = stem_of(source)
    for names in files_matching(project, stem, rf"(?:from|import) .*\b{re.escape(stem)}\b"):
        if names.source is source:
            continue
        for alias in names.nodes(ast.alias):
            module = getattr(names.parents[alias], "module", "")
            if stem in f"{module}.{alias.name}".split("."):
                yield names, alias


def is_imported(project: Project, source: Source) -> bool:
    """By a statement, or by its dotted name in a string, as a plug-in of pytest's is."""
    dotted = ".".join(module_path(source.path).split("/")[-2:])
    return any(importers(project, source)) or bool(project.paths_mentioning(dotted, "python"))


def may_be_exported(project: Project, source: Source, bound: str) -> bool:
    """Whether another module may take a name from this one."""
    word = re.compile(rf"\b{bound}\b")
    if re.search(rf"""["']{bound}["']""", source.text):
        return True
    for names, alias in importers(project, source):
        owners = (
            names.text(node.value) for node in names.nodes(ast.Attribute) if node.attr == bound
        )
        if alias.name == bound or (alias.asname or alias.name) in owners:
            return True
        # A star hands the name on, to any number of further modules.
        if alias.name == "*":
            users = project.mentioning(bound, "python")
            if any(u is not source and word.search(u.text) and "*" in u.text for u in users):
                return True
    return False


def would_hide(project: Project, source: Source, module: str) -> str:
    """A file that takes all of this one's names, and has its own meaning for a module's."""
    for names, alias in importers(project, source):
        bindings = names.bindings(module, alias) if alias.name == "*" else ()
        if any(binding.qualified != module for binding in bindings):
            return names.source.path
    return ""


def own_namesake_loaded_by(project: Project, module: str, source: Source) -> str:
    """A file beside a script, such as `email.py`, that a standard module would import."""
    files, standard, folder = project.files.languages, sys.stdlib_module_names, source.folder
    if module.partition(".")[0] not in standard or posixpath.join(folder, "__init__.py") in files:
        return ""
    paths = {name: posixpath.join(folder, f"{name}.py") for name in sorted(standard)}
    own = (name for name, path in paths.items() if path in files)
    loaded = next((paths[name] for name in own if name in modules_loaded_by(module)), "")
    # A module that is imported through its folder does not have that folder on the path.
    return "" if loaded and folder and is_imported(project, source) else loaded


def has_only_covered_imports(project: Project, source: Source) -> bool:
    """Whether the project imports a module only under a `try` or a test of the target."""
    answers = [_may_fail(project, names, alias) for names, alias in importers(project, source)]
    return all(answers) and (bool(answers) or _is_tried_without_a_statement(project, source))


def _may_fail(project: Project, names: Names, alias: ast.AST) -> bool:
    """An import in a handler is the last resort of its `try`, which no longer covers it."""
    handler = names.enclosing(alias, ast.ExceptHandler)
    is_last_resort = handler and names.parents[names.parents[alias]] is handler
    return is_covered(
        names, names.parents[handler] if handler and is_last_resort else alias, project.target
    )


def _is_tried_without_a_statement(project: Project, source: Source) -> bool:
    asks = re.compile(rf"""\bif .*-c *["']import (?:\w+\.)*{re.escape(stem_of(source))}\b""")
    if any(asks.search(script.text) for script in project.mentioning("import ", "shell", "make")):
        return True
    place = re.escape(source.folder.rpartition("/")[2] or source.name)
    return any(_imports_by_text(project, source)) or any(
        is_covered(names, call, project.target)
        for names in files_matching(project, "exec_module", rf"""["'/]{place}["'/]""")
        for call in names.nodes(ast.Call)
        if method_of(call) == "exec_module"
    )


def _imports_by_text(project: Project, source: Source) -> Iterator[bool]:
    """For each `import_module` that may be given a module's name, whether it may fail."""
    stem, package = stem_of(source), source.folder.rpartition("/")[2]
    spelled = rf"""["'][\w.]*\b{re.escape(stem)}["']"""
    for word in ("import_module", "__import__"):
        listers = (
            names
            for names in (files_matching(project, word, _LISTS_MODULES) if package else ())
            if names.source.folder == source.folder or package in names.source.text
        )
        for names in (*files_matching(project, word, spelled, stem), *listers):
            for call in names.calls("importlib.import_module", "builtins.__import__"):
                given = names.value_of(call.args[0]) if call.args else call
                if not isinstance(given, ast.Constant) or re.search(spelled, names.text(given)):
                    yield is_covered(names, call, project.target)
