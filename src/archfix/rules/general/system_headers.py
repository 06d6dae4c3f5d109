"""A header that Linux's C or C++ library once had."""

from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.text.branches import has_own_choice
from archfix.text.faults import Fault
from archfix.text.source import Source

_ON_LINUX = {"sys/sysctl.h": "", "xlocale.h": "locale.h", "stropts.h": "sys/ioctl.h"}
_STANDARD = {
    "iostream.h": ("iostream", "std"),
    "iomanip.h": ("iomanip", "std"),
    "fstream.h": ("fstream", "std"),
    "hash_map.h": ("ext/hash_map", "__gnu_cxx"),
    "hash_set.h": ("ext/hash_set", "__gnu_cxx"),
}


def fix_from_log(source: Source, hit: Hit, project: Project) -> Iterator[Fault]:
    """For all such headers of the file, as the compiler stops at the first."""
    code = project.code(source)
    for include in code.includes:
        header, start = include.header, include.directive.span.start
        if header not in (*_ON_LINUX, *_STANDARD) or project.analysis(_has_namesake, header):
            continue
        # Behind a switch of the project's, only the compiler's word shows that it is read.
        if header != hit.fields["header"] and has_own_choice(include.directive.arms):
            continue
        if header in _STANDARD:
            new, namespace = _STANDARD[header]
            edits = [
                source.replace((start, include.header_span.end + 1), f"#include <{new}>"),
                source.insert_line_after(start, f"using namespace {namespace};"),
            ]
            yield Fault(source, start, f"<{header}> is now <{new}>", edits, unsafe=True)
            continue
        calls = code.find(r"\bsysctl\s*\(") if header == "sys/sysctl.h" else ()
        if any(not has_own_choice(code.arms_at(call.start())) for call in calls):
            yield Fault(source, start, "sysctl() has left glibc: use sysconf, or read /proc/sys")
            continue
        new = _ON_LINUX[header]
        opening = f"#ifdef __linux__\n#include <{new}>\n#else" if new else "#ifndef __linux__"
        edits = [
            source.insert_line_before(start, opening),
            source.insert_line_after(start, "#endif"),
        ]
        yield Fault(source, start, f"<{header}> has left glibc", edits)


def _has_namesake(project: Project, header: str) -> bool:
    """Then the include path is at fault."""
    return any(f"/{path}".endswith(f"/{header}") for path in project.paths("cpp"))
