"""The names that a project takes from the target's libraries, and that those no longer have."""

import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache

from archfix.catalogue import load_catalogue
from archfix.catalogue.schema import PythonName
from archfix.project import Project
from archfix.project.build.roles import is_setup_script
from archfix.project.python import modules
from archfix.project.python.gone_uses import Use, UseFinder
from archfix.project.python.library_patches import is_supplied
from archfix.project.python.successors import successors_of
from archfix.python.dotted import starts_of, starts_with
from archfix.python.import_lines import import_lines
from archfix.python.names import Names
from archfix.python.old_syntax import read_python_2, without_prose
from archfix.text.source import Source
from archfix.toolchain.interpreter import LIBRARIES
from archfix.toolchain.target import Target
from archfix.toolchain.version import Version

_REMOVED = """
aifc asynchat asyncore audioop binhex cgi cgitb chunk crypt distutils dummy_threading formatter
imghdr imp lib2to3 mailcap nntplib pipes smtpd sndhdr sunau telnetlib uu xdrlib
sre_compile sre_constants sre_parse
BaseHTTPServer ConfigParser HTMLParser Queue SimpleHTTPServer SocketServer StringIO Tkinter
__builtin__ cPickle cStringIO copy_reg httplib urllib2 urlparse
Cookie UserDict cookielib htmlentitydefs xmlrpclib
"""
# What these hold depends on the system or on how Python was built, or importing them does things.
_NOT_ASKED = """
antigravity asyncio builtins ctypes curses dbm ensurepip errno fcntl grp hashlib idlelib locale mmap
msilib msvcrt nis nt os ossaudiodev posix pty pwd readline resource select signal socket spwd
sqlite3 ssl stat subprocess sys syslog termios test this tkinter tty turtle turtledemo
winreg winsound
"""
_STANDARD = frozenset(
    {name for name in sys.stdlib_module_names if not name.startswith("_")}.union(_REMOVED.split())
).difference(_NOT_ASKED.split())
# Filled at run time, or by a plug-in; torch.utils.ffi has a rule of its own.
_OPEN_ENDED = re.compile(
    r"torch\.(?:ops|classes|_C|(?:backends\.)?(?:npu|mlu|hpu|musa|cnnl|mudnn)|utils\.ffi)\b"
    r"|.*\.(?:tests?|setup|conftest)\b|(?:torch\.)?multiprocessing\.(?:[A-Z]|cpu_count|current_process|[gs]et_)"
)
_CONVERTS = re.compile(r"(?m)^[^#\n]*\b(?:use|build_py|run)_2to3\b(?! *= *False)")
_SLOW_TO_IMPORT = ("torch", "scipy", "sklearn", "skimage")
_IN_PLACE = re.compile(r"""__import__\(["'](\w+)["']\)((?:\.\w+)+)""")
_BUILD_SCRIPT_MODULES = frozenset({"imp", "pkg_resources", "torch._six"})


@dataclass
class Survey:
    uses: dict[str, list[Use]] = field(default_factory=dict)
    gone: set[str] = field(default_factory=set)
    """Also the names that the project uses only behind a test."""
    moved: list[PythonName] = field(default_factory=list)
    """The successors that no table has, and that the target's Python knew."""
    unparsed: list[str] = field(default_factory=list)
    unchecked: set[str] = field(default_factory=set)
    """The libraries that the project imports, and that the target's Python could not tell about."""


def version_of(target: Target, name: str) -> Version | None:
    """The version of the library that a dotted name is from."""
    top = name.partition(".")[0]
    is_standard = top in _STANDARD or top in sys.stdlib_module_names
    return target.python if is_standard else target.library(top)


def _can_ask(target: Target, name: str) -> bool:
    top = name.partition(".")[0]
    if not target.interpreter or _OPEN_ENDED.match(name):
        return False
    is_known = top in LIBRARIES and target.has_installed(top)
    return top in _STANDARD or is_known or starts_with(name, "apex.amp")


@cache
def _uses_of(bound: str) -> re.Pattern[str]:
    return re.compile(rf"{bound}(?<![\w.]{bound})((?:\.\w+)+)")


def _guess(source: Source, packages: frozenset[str]) -> set[str]:
    """The dotted names that a file may use, read many times faster than it is parsed."""
    text, found, meanings = source.text, set(), set()
    for origin, names, *_ in import_lines(source):
        for name, alias in names:
            path = f"{origin}.{name}".removesuffix(".*") if origin else name
            if (top := path.partition(".")[0]) in packages and not path.endswith("."):
                found.add(path)
                meanings.add((alias or name, path) if alias or origin else (top, top))
    read = [
        (bound, path) for bound, path in meanings if bound.isidentifier() and f"{bound}." in text
    ]
    # The target's Python would import such a library to look for a docstring's "torch.Tensors".
    if any(path.startswith(_SLOW_TO_IMPORT) for _, path in read):
        text = without_prose(source)
    for bound, path in read:
        found.update(path + rest for rest in _uses_of(bound).findall(text))
    found.update(top + rest for top, rest in _IN_PLACE.findall(source.text) if top in packages)
    return found


def survey(project: Project) -> Survey:
    return project.analysis(_survey)


def listed_successor(project: Project, name: str) -> str:
    """A name's new place, where the tables alone say that it has moved and is the same there."""
    entries = project.analysis(_entries)
    entry = entries.get(_gone_start(project.target, name, None, entries))
    is_same = entry and entry.new and not entry.unsafe
    return entry.new + name.removeprefix(entry.old) if entry and is_same else ""


def _entries(project: Project) -> dict[str, PythonName]:
    built_in = (entry for rule in load_catalogue().values() for entry in rule.python)
    return {entry.old: entry for entry in (*built_in, *project.files.python_names)}


def _survey(project: Project) -> Survey:
    target, result, entries = project.target, Survey(), dict(project.analysis(_entries))
    packages = _STANDARD.union(LIBRARIES, (old.partition(".")[0] for old in entries))
    guesses = dict(_guesses(project, packages))
    wanted = set().union(*guesses.values())
    asked = {name for name in wanted if _can_ask(target, name)}
    # The next pass would start Python again, for the names that this one writes.
    expected = _expected_successors(target, wanted, entries)
    successors = (name for name in expected if _can_ask(target, name))
    answers = target.interpreter.missing(asked.union(successors)) if target.interpreter else {}
    result.gone = gone = {
        start
        for name in wanted
        if (start := _gone_start(target, name, answers.get(name), entries))
        if not modules.supplies(project, start)
    }
    imported = {name.partition(".")[0] for name in wanted}
    result.unchecked = {
        LIBRARIES[top] for top in imported & LIBRARIES.keys() if not target.library(top)
    }
    if any(answers.get(name) is None for name in asked):
        result.unchecked.add("the standard library")
    lost = {name for name in wanted if not gone.isdisjoint(starts_of(name))}
    if target.interpreter:
        unknown = (name for name in lost & asked if entries.keys().isdisjoint(starts_of(name)))
        starts = {name: answers[name] for name in unknown}
        result.moved = successors_of(starts, target.interpreter, entries)
        entries |= {entry.old: entry for entry in result.moved}
    for source, guessed in guesses.items():
        if here := gone.intersection(start for name in lost & guessed for start in starts_of(name)):
            shared = {name for name in here if _BUILD_SCRIPT_MODULES.intersection(starts_of(name))}
            if shared and target.torch and modules.is_torch_build_code(project, source):
                here -= shared
            names = modules.names_in(source)
            if not names and (names := _read_for_2to3(project, source)):
                since = {name: entries[name].since for name in here if name in entries}
                here = {name for name, version in since.items() if version != Version(3, 0)}
            if names:
                uses = UseFinder(names, here, entries, project.target).uses()
                # This search is slow, so it waits until a use is certain.
                result.uses[source.path] = [u for u in uses if not is_supplied(project, u.name)]
            else:
                result.unparsed.append(source.path)
    return result


def _read_for_2to3(project: Project, source: Source) -> Names | None:
    """2to3 mends a file's syntax while it is built, and knows nothing that went after 3.2."""
    scripts = filter(is_setup_script, project.mentioning("_2to3", "python"))
    converting = [s for s in scripts if s.is_above(source.path) and _CONVERTS.search(s.text)]
    named = re.compile(rf"""["']{re.escape(source.name.removesuffix(".py"))}["']""")
    is_in_a_package = source.beside("__init__.py") in project.files.languages
    is_converted = any(is_in_a_package or named.search(script.text) for script in converting)
    return source.view(read_python_2) if is_converted else None


def _guesses(project: Project, packages: frozenset[str]) -> Iterator[tuple[Source, set[str]]]:
    for path in project.paths("python"):
        source = project.files[path]
        if modules.is_in_use(project, path) and (names := source.view(_guess, packages)):
            own = project.analysis(modules.own_among, packages, source.folder)
            yield source, {name for name in names if name.partition(".")[0] not in own}


def _expected_successors(
    target: Target, names: set[str], entries: Mapping[str, PythonName]
) -> Iterator[str]:
    """What the tables expect to be written in the place of some names."""
    for name in names:
        if (old := _gone_start(target, name, None, entries)) and (new := entries[old].new):
            yield from starts_of(new + name.removeprefix(old))


def _gone_start(
    target: Target, name: str, answer: str | None, entries: Mapping[str, PythonName]
) -> str:
    """The target's Python has the last word. Without it, the tables' versions decide."""
    if answer:
        return answer
    for entry in (entries[start] for start in starts_of(name) if start in entries):
        version = target.library(entry.of) if entry.of else version_of(target, name)
        if (answer is None or entry.raises) and version and entry.since and version >= entry.since:
            return entry.old
    return ""
