"""`<unistd.h>`, where Windows or standard C++ has what the file uses from it."""

import re
from collections.abc import Iterator
from itertools import chain

from archfix.cpp.code import Code, may_use
from archfix.project import Project, includes
from archfix.project.build.model import Build
from archfix.project.symbols import Symbols, lookup
from archfix.project.vector_header import has_a_plain_macro
from archfix.text.branches import has_own_choice
from archfix.text.faults import Fault
from archfix.text.source import Source, Span, encode

_ON_WINDOWS = {
    "io.h": "access read write close isatty unlink dup dup2 lseek mktemp chsize filelength locking "
    "setmode sopen tell eof",
    "process.h": "getpid cwait execle execlpe execvpe spawnl spawnle spawnlp spawnlpe spawnv "
    "spawnve spawnvp spawnvpe",
    "direct.h": "chdir getcwd mkdir rmdir",
}
_SLEEPS = {"sleep": "seconds", "usleep": "microseconds"}
_FOR_SLEEPS = ["#include <chrono>", "#include <thread>"]
_COME_WITH_SLEEPS = ("ratio", "thread", "chrono", "tuple", "nano", "micro", "milli", "kilo", "mega")
_SLEEP = (
    "#define {name}(n) (std::this_thread::sleep_for(std::chrono::{unit}(unsigned(n))), 0)".format
)
_ENDS_A_VALUE = re.compile(r"\s*[,;)}]")
_POSIX_ONLY = (
    r"(?<![\w.>:])(?:"
    r"(?:fork|pipe|exec[lv]p?|sysconf|getopt|gethostname|getpagesize|readlink|symlink"
    r"|f?truncate|fsync|pread|pwrite|getuid|alarm|syscall|swab|getppid|gete?gid"
    r"|geteuid|getlogin|ttyname|chown|lockf|sbrk|fdatasync|setsid|vfork|execve|getopt_long)"
    r"(?:64)?(?=\s*\()|lseek64|off64_t"
    r"|useconds_t|[ug]id_t|optind|ssize_t|pid_t|optarg|[RWXF]_OK|STD\w+_FILENO"
    r")\b"
)


def check(source: Source, project: Project) -> Iterator[Fault]:
    code = project.code(source)
    # MinGW has the header, with more in it than the stand-ins give.
    if Build(project, source).is_for_mingw:
        return
    for include in (include for include in code.includes if include.header == "unistd.h"):
        line = include.directive.span
        own_choice = has_own_choice(include.directive.arms)
        if own_choice or includes.resolve(project, "unistd.h", source.folder):
            continue
        users = includes.compiled_with(project, source.path)
        sleeps = [name for name in _SLEEPS if _is_used(project, users, name)]
        stuck = (name for name in sleeps if not _can_be_a_macro(project, source, users, name))
        below = includes.downwards(project, source.path)[1:]
        needed = filter(None, map(project.cached(_posix_only), (*users, *below)))
        if blocker := next(chain(needed, stuck), None):
            message = f"Windows has no <unistd.h>, and no plain stand-in for {blocker}"
            yield Fault(source, line.start, message)
            continue
        stand_ins = [
            f"#include <{header}>"
            for header, names in _ON_WINDOWS.items()
            # A branch for Windows may use MSVC's spelling, which MinGW's <unistd.h> brings.
            if any(
                _is_used(project, users, f"{mark}{name}")
                for name in names.split()
                for mark in ("", "_")
            )
        ]
        if sleeps:
            is_plain = project.scopes(source).block_at(line.start).kind == "file"
            stand_ins += _FOR_SLEEPS if is_plain else ['extern "C++" {', *_FOR_SLEEPS, "}"]
            stand_ins += (_SLEEP(name=name, unit=_SLEEPS[name]) for name in sleeps)
        # Microsoft's library guards itself against a macro such as `max`, and MinGW's does not.
        is_for_msvc = sleeps and has_a_plain_macro(Symbols(project, source), line.start)
        test = "#ifdef _MSC_VER" if is_for_msvc else "#ifdef _WIN32"
        opening = [test, *stand_ins, "#else"] if stand_ins else ["#ifndef _WIN32"]
        edit = source.replace(line, "\n".join([*opening, source[line], "#endif"]))
        yield Fault(source, line.start, "Windows has no <unistd.h>", [edit])


def _uses(project: Project, code: Code, name: str) -> Iterator[Span]:
    """Those of the system's function: its calls, and where it is handed over as a value."""
    for use in code.uses(name):
        is_value = code.before(use.start, 1) in "(,=&" and _ENDS_A_VALUE.match(code.text, use.end)
        if (is_value or code.call(use)) and not lookup.qualifiers_of(code, use):
            if not Symbols(project, code.source).is_own(use):
                yield use


def _is_used(project: Project, paths: list[str], name: str) -> bool:
    sources = (project.files[path] for path in paths if encode(name) in project.files.data(path))
    spelling = (source for source in sources if may_use(source.text, name))
    return any(any(_uses(project, project.code(source), name)) for source in spelling)


def _posix_only(project: Project, path: str) -> str:
    source = project.files[path]
    matches = project.code(source).find(_POSIX_ONLY) if re.search(_POSIX_ONLY, source.text) else ()
    return next((m[0] for m in matches if not Symbols(project, source).is_own(Span(*m.span()))), "")


def _can_be_a_macro(project: Project, source: Source, paths: list[str], name: str) -> bool:
    """The stand-in is C++11, and would take the place of anything else of that name."""
    build = Build(project, source)
    if build.is_read_as_c or build.is_cxx98:
        return False
    symbols = Symbols(project, source)
    is_opened = "std" in lookup.opened_namespaces(project, symbols.code, len(source.text) - 1)
    if is_opened and any(map(symbols.defines, _COME_WITH_SLEEPS)):
        return False
    users = [project.code(project.files[path]) for path in paths]
    mentions = sum(len(re.findall(rf"\b{name}\s*\(", user.text)) for user in users)
    calls = [user.call(use) for user in users for use in _uses(project, user, name)]
    is_qualified = any(re.search(rf"::\s*{name}\s*\(", user.text) for user in users)
    return mentions == len(calls) and all(calls) and not is_qualified and not symbols.defines(name)
