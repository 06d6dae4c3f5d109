"""Whether there is memory for one compiler on each core."""

import contextlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from archfix.toolchain.doctor.check import Check

_GIB_PER_JOB = 2.5
_OWN_GROUPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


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
