"""`<unistd.h>`, where Windows or standard C++ has what the file uses from it."""

from collections.abc import Iterator

from archfix.cpp.code import Call, Code
from archfix.cpp.editing import wrap
from archfix.project import Project, includes
from archfix.text.faults import Fault
from archfix.text.source import Edit, Source

_ON_WINDOWS = {
    "io.h": "access read write close isatty unlink dup dup2 lseek",
    "process.h": "getpid",
    "direct.h": "chdir getcwd rmdir",
}
_SLEEPS = {"sleep": "seconds", "usleep": "microseconds"}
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
        sleeps = [
            (name, call)
            for name in _SLEEPS
            for call in code.calls(name)
            if len(call.arguments) == 1
        ]
        blocker = next((match[0] for user in users for match in user.find(_POSIX_ONLY)), None)
        if blocker or (sleeps and source.path.endswith(".c")):
            message = (
                f"Windows has no <unistd.h>, and no plain stand-in for {blocker or sleeps[0][0]}"
            )
            yield Fault(source, line.start, message)
            continue
        lines = _guarded(source[line], users)
        lines += ["#include <chrono>", "#include <thread>"] if sleeps else []
        edits = [source.replace(line, "\n".join(lines))]
        edits += [edit for name, call in sleeps for edit in _standard_sleep(code, name, call)]
        yield Fault(source, line.start, "Windows has no <unistd.h>", edits)


def _guarded(include: str, users: list[Code]) -> list[str]:
    """The include for other systems, and for Windows the headers that stand in for it."""
    stand_ins = [
        f"#include <{header}>"
        for header, names in _ON_WINDOWS.items()
        if any(next(user.calls(name), None) for user in users for name in names.split())
    ]
    opening = ["#ifdef _WIN32", *stand_ins, "#else"] if stand_ins else ["#ifndef _WIN32"]
    return [*opening, include, "#endif"]


def _standard_sleep(code: Code, name: str, call: Call) -> list[Edit]:
    start = call.span.start
    renamed = code.source.replace((start, start + len(name)), "std::this_thread::sleep_for")
    duration = f"std::chrono::{_SLEEPS[name]}(static_cast<unsigned>("
    return [renamed, *wrap(code, call.arguments[0], duration, "))")]
