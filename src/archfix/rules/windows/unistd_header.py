"""`<unistd.h>`, where Windows or standard C++ has what the file uses from it."""

import re
from collections.abc import Iterator

from archfix.cpp.code import Call, Code
from archfix.cpp.editing import wrap
from archfix.cpp.includes import insert_at_top
from archfix.project import Project, includes
from archfix.project.build.model import Build
from archfix.project.symbols import Symbols, lookup
from archfix.text.faults import Fault
from archfix.text.source import Edit, Source, Span

_ON_WINDOWS = {
    "io.h": "access read write close isatty unlink dup dup2 lseek",
    "process.h": "getpid",
    "direct.h": "chdir getcwd rmdir",
}
_SLEEPS = {"sleep": "seconds", "usleep": "microseconds"}
_FOR_SLEEPS = ["#include <chrono>", "#include <thread>"]
_BEFORE_CXX11 = r"\+\+(?:98|03)\b|-ansi\b|CXX_STANDARD\s+98"
_POSIX_ONLY = (
    r"(?<![\w.>:])(?:"
    r"(?:fork|pipe|exec[lv]p?|sysconf|getopt|gethostname|getpagesize|readlink|symlink"
    r"|ftruncate|fsync|pread|pwrite|getuid|alarm|syscall)(?=\s*\()"
    r"|ssize_t|pid_t|optarg|[RWXF]_OK|STD\w+_FILENO"
    r")\b"
)


def check(source: Source, project: Project) -> Iterator[Fault]:
    code = project.code(source)
    for include in (include for include in code.includes if include.header == "unistd.h"):
        line = include.directive.span
        own_choice = any(arm.is_own_choice for arm in include.directive.arms)
        if own_choice or includes.resolve(project, "unistd.h", source.folder):
            continue
        paths = includes.compiled_with(project, source.path)
        users = [project.code(project.files[path]) for path in paths]
        sleeps = [(name, call) for name in _SLEEPS for call in _calls(project, code, name)]
        blocker = next(_posix_only(project, users), None)
        if sleeps and not blocker:
            stuck = (name for name, call in sleeps if not _can_be_standard(project, code, call))
            blocker = next(stuck, None)
        if blocker:
            message = f"Windows has no <unistd.h>, and no plain stand-in for {blocker}"
            yield Fault(source, line.start, message)
            continue
        lines = _guarded(project, source[line], users)
        edits = [edit for name, call in sleeps for edit in _standard_sleep(code, name, call)]
        # C++ headers cannot stand inside extern "C".
        if sleeps and project.scopes(source).block_at(line.start).kind != "file":
            edits.append(insert_at_top(code, "\n".join(_FOR_SLEEPS)))
        elif sleeps:
            lines += _FOR_SLEEPS
        edits.append(source.replace(line, "\n".join(lines)))
        yield Fault(source, line.start, "Windows has no <unistd.h>", edits)


def _calls(project: Project, code: Code, name: str) -> Iterator[Call]:
    """Those of the system's function."""
    for call in code.calls(name):
        use = Span(call.span.start, call.span.start + len(name))
        is_own = Symbols(project, code.source).owner(use) == "project"
        if not is_own and not lookup.qualifiers_of(code, use):
            yield call


def _posix_only(project: Project, users: list[Code]) -> Iterator[str]:
    for user in users:
        for match in user.find(_POSIX_ONLY):
            if Symbols(project, user.source).owner(Span(*match.span())) != "project":
                yield match[0]


def _can_be_standard(project: Project, code: Code, call: Call) -> bool:
    """`sleep_for` is C++11, has no result, and sleeps on after a signal."""
    build, before = Build(project, code.source), code.before(call.span.start).removesuffix("::")
    is_cxx = "c" not in build.languages and not code.source.path.endswith(".c")
    opens_statement = re.search(r"(?:[;{}):]|\belse|\bdo)\s*\Z", before)
    is_alone = opens_statement and re.compile(r"\s*;").match(code.text, call.span.end)
    symbols = Symbols(project, code.source)
    statement = symbols.scopes.statement_at(call.span.start)
    if any(token.text in ("?", "=", "return") for token in statement.tokens):
        return False
    is_sure = (
        symbols.owner(code.trimmed(call.span.start, code.text.index("(", call.span.start)))
        == "vendor"
    )
    handlers = [*project.mentioning("sigaction", "cpp"), *project.mentioning("signal(", "cpp")]
    has_signals = any(Build(project, other).files[:1] == build.files[:1] for other in handlers)
    is_plain = is_alone and is_sure and len(call.arguments) == 1
    return bool(is_cxx and is_plain) and not has_signals and not build.has_flag(_BEFORE_CXX11)


def _guarded(project: Project, include: str, users: list[Code]) -> list[str]:
    """The include for other systems, and for Windows the headers that stand in for it."""
    stand_ins = [
        f"#include <{header}>"
        for header, names in _ON_WINDOWS.items()
        if any(next(_calls(project, user, name), None) for user in users for name in names.split())
    ]
    opening = ["#ifdef _WIN32", *stand_ins, "#else"] if stand_ins else ["#ifndef _WIN32"]
    return [*opening, include, "#endif"]


def _standard_sleep(code: Code, name: str, call: Call) -> list[Edit]:
    start = call.span.start
    renamed = code.source.replace((start, start + len(name)), "std::this_thread::sleep_for")
    duration = f"std::chrono::{_SLEEPS[name]}(static_cast<unsigned>("
    return [renamed, *wrap(code, call.arguments[0], duration, "))")]
