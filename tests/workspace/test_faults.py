"""A run is all or nothing, whatever goes wrong while it writes."""

import errno
import os
import signal
import subprocess
import sys

import pytest
from filelock import FileLock
from trees import BROKEN, FIXED, OPTIONS, TARGET, archfix, posix_only, snapshot, write

from archfix import ArchfixError, apply, revert
from archfix.engine.session import Session
from archfix.workspace import journal

# One rename saves the undo record, one replaces each file, and one closes the record.
RENAMES = range(4)
SIGNALLED = """
import itertools, os, pathlib, sys
from archfix.cli import main

at, number = map(int, sys.argv[1:3])
del sys.argv[1:3]
calls, replace = itertools.count(), os.replace

def signalling(*paths):
    if next(calls) == at:
        os.kill(os.getpid(), number)
    replace(*paths)

os.replace = pathlib.Path.replace = signalling
main()
"""


def signalled(number, at, *arguments):
    command = [sys.executable, "-c", SIGNALLED, str(at), str(int(number)), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def assert_whole(project):
    now = snapshot(project)
    assert all(now[path] in (BROKEN[path], FIXED[path]) for path in BROKEN)


@pytest.mark.parametrize("free_writes", range(3))
def test_full_disk(project, monkeypatch, free_writes):
    writes = iter(range(free_writes))

    def fsync(_):
        if next(writes, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(ArchfixError, match="No space left"):
        apply(project, OPTIONS)
    assert snapshot(project) == BROKEN
    monkeypatch.undo()
    apply(project, OPTIONS)
    assert snapshot(project) == FIXED


@posix_only
def test_the_kernel_cuts_a_write_short(project):
    before = snapshot(write(project, {"kernel.cu": BROKEN["kernel.cu"] + b"// filler\n" * 9000}))
    command = ["sh", "-c", 'ulimit -f 8; exec "$@"', "sh", sys.executable, "-B", "-m", "archfix"]
    done = subprocess.run([*command, "apply", *TARGET], cwd=project, capture_output=True, text=True)
    assert done.returncode == 2 and "File too large" in done.stderr
    assert snapshot(project) == before


def test_read_only_file(project):
    (project / "kernel.cu").chmod(0o444)
    done = archfix("apply", *TARGET, cwd=project)
    assert done.returncode == 2 and "kernel.cu is read-only" in done.stderr
    assert snapshot(project) == BROKEN


def test_a_file_that_another_program_holds_open(project, monkeypatch):
    """Windows refuses to replace such a file, after others have been replaced."""
    replace = os.replace

    def refusing(source, destination):
        if str(destination).endswith("kernel.cu"):
            raise PermissionError(errno.EACCES, "Access is denied", str(destination))
        replace(source, destination)

    monkeypatch.setattr(os, "replace", refusing)
    with pytest.raises(ArchfixError, match=r"kernel\.cu: Access is denied"):
        apply(project, OPTIONS)
    assert snapshot(project) == BROKEN


@posix_only
@pytest.mark.parametrize("at", RENAMES)
def test_ctrl_c(project, at):
    done = signalled(signal.SIGINT, at, "apply", "--repo", project, *TARGET)
    assert done.returncode == 130 and "Traceback" not in done.stderr
    assert snapshot(project) == BROKEN


@posix_only
@pytest.mark.parametrize("at", RENAMES)
@pytest.mark.parametrize("then", ["revert", "apply"])
def test_kill_9(project, at, then):
    assert signalled(signal.SIGKILL, at, "apply", "--repo", project, *TARGET).returncode == -9
    assert_whole(project)
    if then == "apply":
        apply(project, OPTIONS)
        assert snapshot(project) == FIXED
    revert(project)
    assert snapshot(project) == BROKEN


@posix_only
def test_kill_9_during_a_revert(project):
    apply(project, OPTIONS)
    assert signalled(signal.SIGKILL, 1, "revert", "--repo", project).returncode == -9
    assert_whole(project)
    revert(project)
    assert snapshot(project) == BROKEN


def test_a_second_archfix_waits_and_then_refuses(project, monkeypatch):
    monkeypatch.setattr(journal, "_LOCK_SECONDS", 0.1)
    (project / ".archfix").mkdir()
    with FileLock(project / ".archfix/lock"), pytest.raises(ArchfixError, match="another archfix"):
        apply(project, OPTIONS)
    assert snapshot(project) == BROKEN


def test_several_at_once_make_one_run(project):
    command = [sys.executable, "-m", "archfix", "apply", *TARGET]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    runs = [subprocess.Popen(command, cwd=project, **pipes) for _ in range(4)]
    assert all(b"Traceback" not in run.communicate()[0] for run in runs)
    assert {run.returncode for run in runs} in ({0}, {0, 2})
    assert snapshot(project) == FIXED
    while revert(project):
        pass
    assert snapshot(project) == BROKEN


def test_a_file_edited_since_it_was_read(project):
    session = Session(project, OPTIONS)
    report = session.plan()
    edited = snapshot(write(project, {"kernel.cu": "// mine\n"}))
    with pytest.raises(ArchfixError, match=r"kernel\.cu changed after archfix read it"):
        session.write(report)
    assert snapshot(project) == edited


def test_a_file_edited_while_others_are_staged(project, monkeypatch):
    syncs = iter(range(9))
    monkeypatch.setattr(
        os, "fsync", lambda _: next(syncs) == 2 and write(project, {"Makefile": "# mine\n"})
    )
    with pytest.raises(ArchfixError, match="Makefile changed after archfix read it"):
        apply(project, OPTIONS)
    assert snapshot(project) == {**BROKEN, "Makefile": b"# mine\n"}
    assert revert(project) == []
