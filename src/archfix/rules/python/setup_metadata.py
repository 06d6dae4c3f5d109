"""Requirements and versions, given to `setup`, that setuptools or pip now refuses."""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from packaging.version import VERSION_PATTERN

from archfix.builds.requirement_text import mended, mended_bounds
from archfix.project import Project
from archfix.project.build.roles import SETUP_FUNCTIONS
from archfix.project.python.idioms import is_mentioned, names_since, open_calls
from archfix.python.guards import is_covered
from archfix.python.names import Names
from archfix.python.spelling import restring
from archfix.python.values import value_at, written_strings
from archfix.text.faults import Fault
from archfix.text.source import Source

Mend = Callable[[str], str]
_VERSION = re.compile(VERSION_PATTERN, re.VERBOSE | re.IGNORECASE)
_IN_CONFIG = re.compile(r"(?m)^(install|python)_requires *=(.*(?:\n(?:[ \t#;].*)?$)*)")
_REBINDS = re.compile(r"\bexec(?:file)?\b|import \*|\b(?:globals|locals|vars)\(")
_IMPORTS_BY_NAME = r"""\b(?:import_module|__import__|find_spec)\((?!["'])|\bimport \$"""
_NAME = re.compile(r"^[A-Za-z][\w.-]*")
_ENTRY = re.compile(r"(?m)^[ \t]*([^\s#;-][^\n#]*?)(?=[ \t]*(?:#|$))")


def _mended_version(version: str) -> str:
    """What follows the numbers becomes a local label, which no requirement looks at."""
    parts = re.fullmatch(r"v?(\d+(?:\.\d+)*)?(.*)", version, re.DOTALL)
    if not parts or _VERSION.fullmatch(version.strip()):
        return version
    label = ".".join(re.findall(r"[a-zA-Z0-9]+", parts[2]))
    return f"{parts[1] or '0.0.0'}+{label}".removesuffix("+")


_MENDS: dict[str | None, Mend] = {
    "install_requires": mended,
    "setup_requires": mended,
    "extras_require": mended,
    "python_requires": mended_bounds,
}


def check(source: Source, project: Project) -> Iterator[Fault]:
    if source.name != "setup.py":
        return
    # Beside an older setuptools, today's wheel refuses them too, and pip brings that by itself.
    wheel = project.target.library("wheel")
    since = (67, 0) if wheel and wheel < (0, 40) else (0, 0)
    if not (names := names_since(project, source, "setuptools", since, r"setup *\(")):
        return
    for call in open_calls(project, names, *SETUP_FUNCTIONS):
        for keyword in call.keywords:
            if mend := _MENDS.get(keyword.arg):
                for string in written_strings(names, keyword.value):
                    yield from _in_string(project, names, call, string, mend)
            elif keyword.arg == "version":
                yield from _version(project, names, keyword.value)
        yield from _in_files_beside(project, names, call)


def _in_string(
    project: Project, names: Names, call: ast.Call, string: ast.Constant, mend: Mend
) -> Iterator[Fault]:
    source, span, old = names.source, names.span(string), str(string.value)
    if (new := mend(old)) == old or "\n" in old or is_covered(names, string, project.target):
        return
    # setuptools passes over an empty entry, so a list keeps its length.
    edit = source.replace(span, source[span].replace(old, new))
    edits = [edit] if old in source[span] else []
    # sklearn and os are right as the names of modules.
    is_renamed = _NAME.findall(new)[:1] != _NAME.findall(old)[:1]
    is_shared = is_renamed and _has_other_readers(names, call, string)
    doubt = "unless the script also uses this list for something else" if is_shared else ""
    yield Fault(source, span.start, _message(old, new), edits, doubt=doubt)


def _has_other_readers(names: Names, call: ast.Call, string: ast.Constant) -> bool:
    if call in names.ancestors(string) or not (setter := names.enclosing(string, ast.Assign)):
        return False
    variables = set(map(ast.unparse, setter.targets))
    reads = (read for read in names.reads() if read.id in variables)
    return any(call not in names.ancestors(read) for read in reads)


def _version(project: Project, names: Names, given: ast.expr) -> Iterator[Fault]:
    """A variable stays as it is: the package may print it."""
    value = given if _REBINDS.search(names.source.text) else value_at(names, given)
    old = value.value if isinstance(value, ast.Constant) else None
    if isinstance(old, str) and (new := _mended_version(old)) != old:
        edit = restring(names, given, new)
        users = project.mentioning(old, "make", "shell") if re.search(r"\d", old) else []
        doubt = f"unless {users[0].name} names files by it" if users else ""
        yield Fault(names.source, edit.start, _message(old, new), [edit], doubt=doubt)


def _in_files_beside(project: Project, names: Names, call: ast.Call) -> Iterator[Fault]:
    """setup.cfg, and the lists that the script hands to a function in order to read them."""
    given = (word.value for word in call.keywords if word.arg in _MENDS)
    is_computed = any(not next(written_strings(names, value), None) for value in given)
    strings = names.nodes(ast.Constant) if is_computed else ()
    named = {str(s.value) for s in strings if names.enclosing(s, ast.Call) not in (None, call)}
    for name in ("setup.cfg", *sorted(name for name in named if name.endswith(".txt"))):
        path = names.source.beside(name)
        if project.files.languages.get(path) != "requirements":
            continue
        file = project.files[path]
        if name != "setup.cfg":
            for fault in _in_lines(file, file.text, 0, mended):
                entry = re.split(r"[^\w.-]", file[file.line_span(fault.offset)].strip())[0]
                quoted = rf"""["']{re.escape(entry)}["']\s*:"""
                is_handled = any(string.value == entry for string in strings) or is_mentioned(
                    project, name, quoted
                )
                doubt = "unless the script looks for it" if is_handled else ""
                if entry == "pytorch" and _is_read_for_conda(project, file):
                    doubt = "unless conda reads this list too"
                elif entry.isidentifier() and _is_imported_from(project, file):
                    doubt = "unless a script imports the entries of this list"
                yield replace(fault, doubt=doubt)
        for option in _IN_CONFIG.finditer(file.text):
            yield from _in_lines(file, option[2], option.start(2), _MENDS[f"{option[1]}_requires"])


def _is_imported_from(project: Project, file: Source) -> bool:
    readers = project.mentioning(file.name, "python", "shell", "make")
    return any(re.search(_IMPORTS_BY_NAME, reader.text) for reader in readers)


def _is_read_for_conda(project: Project, file: Source) -> bool:
    readers = project.mentioning(file.name, "python", "shell", "make", "recipe")
    lines = (line for reader in readers for line in reader.text.splitlines() if file.name in line)
    is_own_script = any(
        "conda" in r.text for r in readers if r.language == "python" and r.name != "setup.py"
    )
    return is_own_script or any(re.search(r"(?:conda|mamba) .*--file", line) for line in lines)


def _in_lines(file: Source, lines: str, start: int, mend: Mend) -> Iterator[Fault]:
    for entry in _ENTRY.finditer(lines):
        if (new := mend(entry[1])) != entry[1]:
            span = (start + entry.start(1), start + entry.end(1))
            edit = file.replace(span, new) if new else file.delete_lines(span, comment="#")
            yield Fault(file, span[0], _message(entry[1], new), [edit])


def _message(old: str, new: str) -> str:
    return f"'{old}' is refused, and becomes '{new}'" if new else f"{old} is part of Python itself"
