"""What a build needs besides compilers: CMake, a whole checkout at a plain path, and memory."""

import contextlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from archfix.toolchain import probes
from archfix.toolchain.doctor.check import Check
from archfix.workspace.submodules import FETCH_THEM, empty_submodules

_GIB_PER_JOB = 2.5
_OWN_GROUPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


def check_cmake() -> Check:
    if version := probes.cmake_version():
        return Check("CMake", "ok", str(version))
    return Check("CMake", "warning", "not found", "If the project uses CMake: pip install cmake")


def check_project(root: Path) -> Iterator[Check]:
    if " " in str(root) or not str(root).isascii():
        remedy = "Many build scripts do not quote paths: move the project to a plain one."
        yield Check("path", "warning", f"{root} has spaces or non-ASCII characters", remedy)
    if empty := empty_submodules(root):
        yield Check("submodules", "warning", f"{', '.join(empty)}: empty", FETCH_THEM)


def check_memory() -> Iterator[Check]:
    if sys.platform == "linux" and not os.environ.get("MAX_JOBS"):
        installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        gib, cores = min([installed, *_memory_limits()]) / 2**30, len(os.sched_getaffinity(0))
        if gib < cores * _GIB_PER_JOB:
            detail = f"{gib:.1f} GiB is little for {cores} compilers at once"
            jobs = max(int(gib / _GIB_PER_JOB), 1)
            yield Check("memory", "warning", detail, f"Set MAX_JOBS={jobs}.")


def _memory_limits() -> Iterator[int]:
    """Those of this process's control group and the groups above it, as in a container."""
    try:
        groups = re.findall(r"(?m)^\d+:(memory|):/(.*)", _OWN_GROUPS.read_text(errors="replace"))
    except OSError:
        return
    for controller, group in groups:
        name = "memory.limit_in_bytes" if controller else "memory.max"
        for folder in (Path(group), *Path(group).parents):
            # A group with no limit holds "max".
            with contextlib.suppress(OSError, ValueError):
                yield int((_GROUPS / controller / folder / name).read_text())
