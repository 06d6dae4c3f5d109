"""The project's own Python modules, and what they do to one another and to libraries."""

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.build import links
from archfix.project.build.reach import VENDORED
from archfix.project.build.roles import torch_scripts
from archfix.python.guards import is_covered
from archfix.python.import_lines import import_lines, module_path, stem_of
from archfix.python.names import Function, Names, read_names, starts_of
from archfix.text.source import Source, encode

# Each begins with plain text, to which a search can skip ahead.
_STORE = r"(?:\[[^\n]*\] *=(?!=)|\.update\(|\.setdefault\()"
_SIGNS_OF_A_PATCH = (
    r"setattr\(\s*(?!self\b|cls\b)",
    rf"sys\.modules{_STORE}",
    rf"\.__dict__(?<!self\.__dict__){_STORE}",
)
_SETS_A_GLOBAL = re.compile(rf"globals\(\){_STORE}|\bexec\(.*globals\(\)")
# The modules that Python has dropped, and that anyone might call one of their own.
_PLAIN_WORDS = ("chunk", "crypt", "formatter", "pipes")
_EXTENDS_THE_PATH = re.compile(r"sys\.path(?:\.(?:insert|append|extend)\(| *\+?=[^=])|addsitedir\(")
_FOR_PYTHON2 = re.compile(rb"#!.*python2")
_SIGNS_OF_A_LOOP = ("__all__", r"dir\((?<!\wdir\()", r"__name__\s*,")


def names_in(source: Source) -> Names | None:
    return source.view(read_names)


def _homes(project: Project) -> dict[str, set[str]]:
    """The folders in which each name is a module or a package."""
    homes = defaultdict(set)
    for path in project.paths("python", "cython"):
        folder, _, name = path.rpartition(".")[0].removesuffix("/__init__").rpartition("/")
        homes[name].add(folder)
    if project.files.package:
        homes[project.files.package].add("")
    return homes


def is_own(project: Project, name: str, source: Source) -> bool:
    """Whether importing a name in this file may find a module of the project."""
    return _is_found_from(project, name.partition(".")[0], source.folder)


def _is_found_from(project: Project, top: str, start: str) -> bool:
    folders = project.analysis(_homes).get(top, ())
    return any(
        folder in ("", start) or f"{folder}/__init__.py" not in project.files.languages
        for folder in folders
    )


def own_among(project: Project, tops: frozenset[str], folder: str) -> frozenset[str]:
    housed = project.analysis(_housed, tops)
    return frozenset(top for top in housed if _is_found_from(project, top, folder))


def _housed(project: Project, names: frozenset[str]) -> frozenset[str]:
    return names.intersection(project.analysis(_homes))


def has_module(project: Project, name: str) -> bool:
    """In any folder, as a script may put that on the path."""
    return name in project.analysis(_homes)


def is_in_use(project: Project, path: str) -> bool:
    """Whether the target's Python may run a file. A vendored one must be imported."""
    is_for_python2 = _FOR_PYTHON2.match(project.files.data(path))
    return not is_for_python2 and project.analysis(_is_used_folder, path.rpartition("/")[0])


def _is_used_folder(project: Project, folder: str) -> bool:
    vendored = VENDORED.search(f"{folder}/")
    return not vendored or project.analysis(_is_imported, vendored[0].strip("/"))


def _is_imported(project: Project, folder: str) -> bool:
    """Through its folder, as a plain `import onnx` finds the installed one."""
    parts = "".join(rf"(?=.*\b{re.escape(part)}\b)" for part in folder.split("/"))
    pattern = re.compile(rf"\b(?:from |import |sys\.path\.){parts}")
    users = project.mentioning(folder.partition("/")[0], "python")
    last = encode(folder.rpartition("/")[2])
    naming = (user for user in users if last in user.data and not VENDORED.search(user.path))
    return any(pattern.search(user.text) for user in naming)


def torch_setup_scripts(project: Project) -> list[Source]:
    return [script for script in torch_scripts(project) if script.name == "setup.py"]


def is_torch_build_code(project: Project, source: Source) -> bool:
    """A torch extension's setup.py, its helpers, and the `__init__.py` of its package."""
    scripts = torch_setup_scripts(project)
    opens_package = source.name == "__init__.py" and any(
        script.folder == posixpath.dirname(source.folder) for script in scripts
    )
    return opens_package or source in links.descendants(project, *scripts)


def _matching(project: Project, word: str, pattern: str, module: str = "") -> Iterator[Names]:
    """The files that hold a word and a pattern, and that name a module's package."""
    package = module.partition(".")[0]
    holders = (source for source in project.mentioning(word, "python") if package in source.text)
    sources = (source for source in holders if re.search(pattern, source.text))
    return filter(None, map(names_in, sources))


def is_supplied(project: Project, name: str) -> bool:
    """Whether the project may put a name, or a module above it, into its library."""
    return any(project.analysis(_is_set, start) for start in starts_of(name))


def _is_set(project: Project, name: str) -> bool:
    module, _, last = name.rpartition(".")
    if module:
        assigned = rf"\.{last}(?:, *\w+\.[\w.]+)* *=(?!=)"
        for names in _matching(project, f".{last}", assigned, module):
            targets = [target for target in names.assigned_attributes() if target.attr == last]
            if name in map(names.qualified, targets):
                return True
            if any(_may_be_handed(names, target.value, module) for target in targets):
                return True
    return any(_patches(source, name) for source in project.analysis(_patchers))


def _may_be_handed(names: Names, holder: ast.expr, module: str) -> bool:
    """Whether this is a parameter of a function that the file calls with a module."""
    function = names.scopes[holder]
    if not (isinstance(holder, ast.Name) and isinstance(function, Function)):
        return False
    calls = (c for c in names.nodes(ast.Call) if getattr(c.func, "id", "") == function.name)
    given = (value for call in calls for value in (*call.args, *(k.value for k in call.keywords)))
    is_parameter = any(isinstance(b.node, ast.arg) for b in names.bindings(holder.id, holder))
    return is_parameter and module in map(names.qualified, given)


def _patches(source: Source, name: str) -> bool:
    (module, _, last), text = name.rpartition("."), source.text
    if name.partition(".")[0] not in text:
        return False
    named = rf"""["'](?:{re.escape(name)}|{last})["']|\b{last}="""
    may_be_named = any(last + mark in text for mark in "\"'=")
    if may_be_named and re.search(named, text):
        return not {module, "sys.modules"}.isdisjoint(source.view(_patched_by))
    # Or in a loop, as in `for name in abc.__all__: setattr(collections, name, ...)`.
    return (
        source.view(_may_loop)
        and source.view(_patches_an_import)
        and module in source.view(_patched_by)
    )


def _may_loop(source: Source) -> bool:
    return any(re.search(sign, source.text) for sign in _SIGNS_OF_A_LOOP)


def _patches_an_import(source: Source) -> bool:
    """Most files set the attributes of plain objects alone, and are not parsed."""
    lines = import_lines(source)
    bound = {alias or name.partition(".")[0] for line in lines for name, alias in line.names}
    rows = (row for row in source.text.split("\n") if "__dict__" in row)
    owners = {owner for row in rows for owner in re.findall(r"(\w+)[\w.]*\.__dict__", row)}
    return not bound.isdisjoint({*re.findall(r"setattr\([\s(]*(\w+)", source.text), *owners})


def _patched_by(source: Source) -> set[str]:
    names = read_names(source)
    return set(_patched_in(names)) - {""} if names else set()


def _patchers(project: Project) -> list[Source]:
    """The files that may change a module's contents by name."""
    words = ("setattr", "sys.modules", ".__dict__")
    holders = {source for word in words for source in project.mentioning(word, "python")}
    return [source for source in holders if source.view(_may_patch)]


def _may_patch(source: Source) -> bool:
    return any(re.search(sign, source.text) for sign in _SIGNS_OF_A_PATCH)


def _patched_in(names: Names) -> Iterator[str]:
    calls = names.calls("builtins.setattr")
    yield from (names.qualified(call.args[0]) for call in calls if call.args)
    tables = (node for node in names.nodes(ast.Attribute) if node.attr in ("modules", "__dict__"))
    yield from (names.qualified(table).removesuffix(".__dict__") for table in tables)


def importers(project: Project, source: Source) -> Iterator[tuple[Names, ast.alias]]:
    stem = stem_of(source)
    for names in _matching(project, stem, rf"(?:from|import) .*\b{re.escape(stem)}\b"):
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


def is_tried(project: Project, source: Source) -> bool:
    """Whether the project imports a module only where it is ready for a failure."""
    answers = [is_covered(names, alias) for names, alias in importers(project, source)]
    return all(answers) and (bool(answers) or any(_imports_by_text(project, source)))


def _imports_by_text(project: Project, source: Source) -> Iterator[bool]:
    """For each `import_module` in a file that spells a module's name, whether it may fail."""
    stem = stem_of(source)
    spelled = rf"""["'][\w.]*\b{re.escape(stem)}["']"""
    for word in ("import_module", "__import__"):
        for names in _matching(project, word, spelled, stem):
            for call in names.calls("importlib.import_module", "builtins.__import__"):
                given = names.value_of(call.args[0]) if call.args else call
                if not isinstance(given, ast.Constant) or re.search(spelled, names.text(given)):
                    yield is_covered(names, call)


def classes_with(project: Project, method: str) -> list[ast.ClassDef]:
    """The project's classes that define a method."""
    files = _matching(project, f"def {method}(", "class ")
    return [
        owner
        for names in files
        for owner in names.nodes(ast.ClassDef)
        if any(isinstance(member, Function) and member.name == method for member in owner.body)
    ]


def methods_of(project: Project, owner: ast.ClassDef, inherited: str) -> dict[str, Function]:
    """A class's own methods, and one that it may have from a base in the project."""
    bases = {ast.unparse(base).rpartition(".")[2] for base in owner.bases}
    givers = (other for other in project.analysis(classes_with, inherited) if other.name in bases)
    given = (m for giver in givers for m in giver.body if getattr(m, "name", "") == inherited)
    return {m.name: m for m in (*given, *owner.body) if isinstance(m, Function)}


def may_come_by_star(project: Project, names: Names, name: str) -> bool:
    """Whether `import *`, or code to the same effect, may bind a name to the project's own."""
    has_star = any(alias.name == "*" for alias in names.nodes(ast.alias))
    return (has_star or names.derived(_fills_globals)) and project.analysis(_is_defined, name)


def _fills_globals(names: Names) -> bool:
    runs = names.calls("builtins.exec")
    if any(names.scopes[run] is names.module and len(run.args) == 1 for run in runs):
        return True
    text = names.source.text
    return "globals()" in text and bool(_SETS_A_GLOBAL.search(text))


def _is_defined(project: Project, name: str) -> bool:
    pattern = re.compile(rf"\n(?:(?:def|class) {name}\b|{name} *=)")
    return any(pattern.search(f"\n{source.text}") for source in project.mentioning(name, "python"))


def may_be_found_outside(names: Names, module: str) -> bool:
    """Whether a file puts a folder on the path, where a module with so plain a name may be."""
    return module in _PLAIN_WORDS and bool(_EXTENDS_THE_PATH.search(names.source.text))
