"""The folders that a project may put on Python's path."""

import ast
import posixpath
import re
from collections.abc import Iterator

from archfix.graphs import closure, folders_above
from archfix.project import Project
from archfix.python.names import Function, Names, read_names
from archfix.text.source import Source, decode

_CHANGES_IT = re.compile(r"(?:sys\.)?path(?:\.(?:insert|append|extend)\(|(?:\[.*?\])? *\+?=)")
_LISTS_FOLDERS = re.compile(r"\b(?:listdir|scandir|iterdir|walk|[ir]?glob)\(")
_READS_SETTINGS = re.compile(r"\b(?:open|\w*load|parse_args|getenv)\(|\benviron\b|\bargv\b")
_LOCATES_A_MODULE = re.compile(
    r"\.__(?:file|path|spec)__|\b(?:get(?:source|abs)?file|find_spec|files|resource_filename)\("
)
_STEP_UP = re.compile(r"\b(?:dirname|parent|pardir)\b|\.\.|\bparents\[(\d)\]")
_EXTENDS_THE_PATH = re.compile(r"sys\.path(?:\.(?:insert|append|extend)\(| *\+?=[^=])|addsitedir\(")
_TOP_FOLDER = re.compile(r"""package_dir\W{1,9}?(?:""|'') *: *["']([\w/.-]+)""")
_PYTEST_FILES = (".ini", ".cfg", ".toml")
_PYTEST_PATH = re.compile(r"(?m)^python_?paths? *=(.*(?:\n[ \t].*)*)")
# The modules that Python has dropped, and that anyone might call one of their own.
_PLAIN_WORDS = ("chunk", "crypt", "formatter", "pipes")


def may_be_found_outside(names: Names, module: str) -> bool:
    """Whether a file puts a folder on the path, where a module with so plain a name may be.

    Or an archive that is named after the module.
    """
    text = names.source.text
    if not _EXTENDS_THE_PATH.search(text):
        return False
    archive = rf"(?i){re.escape(module)}[\w.-]*\.(?:zip|egg|whl)\b"
    return module in _PLAIN_WORDS or bool(re.search(archive, text))


def may_name_entry(project: Project, folder: str) -> bool:
    """Whether a file that changes the path is in a folder, or spells its name."""
    named = re.compile(rf"""["'/]{re.escape(posixpath.basename(folder))}/?(?:["':\s]|$)""", re.M)
    if any(named.search(f"/{entry}") for entry in project.analysis(_added_by_pytest)):
        return True
    if any(map(named.search, project.analysis(_set_by_the_user))):
        return True
    if folder in project.analysis(_installed_as_the_top):
        return True
    changers = project.analysis(_changers)
    return any(changer.folder == folder or named.search(changer.text) for changer in changers)


def _installed_as_the_top(project: Project) -> set[str]:
    scripts = project.build_scripts()
    return {script.beside(top) for script in scripts for top in _TOP_FOLDER.findall(script.text)}


def _added_by_pytest(project: Project) -> list[str]:
    paths = [*project.paths("requirements"), *project.files.descriptions]
    texts = (decode(project.files.data(path)) for path in paths if path.endswith(_PYTEST_FILES))
    return [
        entry for text in texts for value in _PYTEST_PATH.findall(text) for entry in value.split()
    ]


def _set_by_the_user(project: Project) -> list[str]:
    """As the README advises, or as a tool does for each shell."""
    paths = (p for p in project.files.descriptions if p.lower().startswith(("readme", ".env")))
    texts = (decode(project.files.data(path)) for path in paths)
    lines = [line for text in texts for line in text.split("\n") if "PYTHONPATH" in line]
    values = (value for line in lines for value in re.findall(r"PYTHONPATH(=[^\s`]+)", line))
    in_prose = (f"/{name}/" for line in lines for name in re.findall(r"`([\w./-]+)`", line))
    return [*(re.sub("[:=]", "/ /", value) for value in values), *in_prose]


def may_compute_entry(project: Project, folder: str) -> bool:
    """This parses each file that changes the path, so it is asked last."""
    return any(
        _may_compute(changer, entry, folder)
        for changer in project.analysis(_changers)
        if changer.language == "python"
        for entry in changer.view(_entries)
    )


def _changers(project: Project) -> list[Source]:
    scripts = project.mentioning("PYTHONPATH", "shell", "make", "batch", "recipe")
    words = ("sys.path", "addsitedir", "from sys import path", "PYTHONPATH")
    return [*(source for word in words for source in project.mentioning(word, "python")), *scripts]


def _may_compute(changer: Source, entry: str, folder: str) -> bool:
    """From a listing, from a module's place, or by climbing from the file that has the entry."""
    if _LISTS_FOLDERS.search(entry):
        return True
    # Settings may name any folder, for a script that then imports by a name from them.
    if _READS_SETTINGS.search(entry) and re.search(r"import_module\(|__import__\(", changer.text):
        return True
    if _LOCATES_A_MODULE.search(entry) and posixpath.basename(folder) in re.split(r"\W", entry):
        return True
    steps = sum(int(number or 0) + 1 for number in _STEP_UP.findall(entry))
    start = changer.path if "__file__" in entry else changer.folder
    return folder in folders_above(start)[steps : steps + 1]


def _entries(source: Source) -> list[str]:
    """For each change of the path, its code and all the code that feeds it."""
    if not (names := read_names(source)):
        return []
    changes: list[ast.AST] = [*names.calls("site.addsitedir")]
    reads: list[ast.expr] = [*names.nodes(ast.Attribute), *names.nodes(ast.Name)]
    for read in (read for read in reads if names.qualified(read) == "sys.path"):
        statement = names.enclosing(read, ast.stmt)
        if statement and _CHANGES_IT.match(source.text, names.span(read).start):
            changes.append(statement)
    fed = (closure([change], lambda node: _feeding(names, node)) for change in changes)
    return [" ".join(map(ast.unparse, nodes)) for nodes in fed]


def _feeding(names: Names, node: ast.AST) -> Iterator[ast.AST]:
    for name in (inner for inner in ast.walk(node) if isinstance(inner, ast.Name)):
        for binder, _ in names.bindings(name.id, name):
            holder = names.enclosing(binder, ast.stmt)
            if isinstance(binder, ast.arg) and isinstance(holder, Function):
                calls = names.nodes(ast.Call)
                yield from (call for call in calls if getattr(call.func, "id", "") == holder.name)
            elif isinstance(holder, ast.For):
                yield holder.iter
            elif isinstance(holder, ast.Assign):
                yield holder.value
            elif isinstance(binder, ast.alias):
                # The import of `dirname` is no step up.
                if holder and not names.imported(binder).startswith("os."):
                    yield holder
