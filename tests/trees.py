"""Small trees on disk and in memory, and archfix run on them."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from warm_start import run_forked

from archfix import Options
from archfix.catalogue import load_catalogue
from archfix.manual import plan_in_memory

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and signals")
TARGET = ("--cuda", "13.0", "--cmake", "4.0", "--os", "linux")
OPTIONS = Options(cuda="13.0", cmake="4.0", os="linux")
ROOT = Path(__file__).parent.parent
OLD_MAKEFILE = "kernel.o: kernel.cu\n\tnvcc -arch=sm_35 -c kernel.cu\n"
NEW_MAKEFILE = OLD_MAKEFILE.replace("35", "75")
OLD_KERNEL = (
    "__global__ void fill(int* out) { *out = 1; }\nvoid wait() { cudaThreadSynchronize(); }\n"
)
NEW_KERNEL = OLD_KERNEL.replace("Thread", "Device")
BROKEN = {"Makefile": OLD_MAKEFILE.encode(), "kernel.cu": OLD_KERNEL.encode()}
FIXED = {"Makefile": NEW_MAKEFILE.encode(), "kernel.cu": NEW_KERNEL.encode()}


def seeds(quick, total):
    """Those after the quick ones run only with the long tests."""
    return [*range(quick), *(pytest.param(n, marks=pytest.mark.long) for n in range(quick, total))]


def as_bytes(text):
    return text if isinstance(text, bytes) else text.encode()


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(as_bytes(text))
    return folder


def snapshot(folder):
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    named = ((path.relative_to(folder).as_posix(), path) for path in files)
    return {
        name: path.read_bytes()
        for name, path in named
        if not name.startswith((".git/", ".archfix/"))
    }


def plan(files, unsafe=False, log="", **target):
    """The report for files in memory, having checked that a second run would change nothing."""
    rules = list(load_catalogue().values())
    data = {path: as_bytes(text) for path, text in files.items()}
    report = plan_in_memory(data, target, rules, unsafe, log)
    assert not [entry for entry in report.skipped if "bug in archfix" in entry.reason]
    after = data | {change.path: change.after for change in report.changes}
    assert not plan_in_memory(after, target, rules, unsafe).changes, "not stable"
    return report


def assert_only_the_twin_is_fixed(working, changes, **target):
    """The changes take away what makes a project work. `None` removes a file."""
    report = plan(working, **target)
    assert not report.diff and not report.skipped
    twin = {path: text for path, text in (working | changes).items() if text is not None}
    assert plan(twin, **target).diff


class Pair:
    """A project that works, the changes that make its broken twin, and the target of both."""

    def __init__(self, working, changes, **target):
        self.working, self.changes, self.target = working, changes, target

    def check(self):
        assert_only_the_twin_is_fixed(self.working, self.changes, **self.target)


def fixed(path, text, others=None, **target):
    """One file's text after all the safe fixes."""
    report = plan({path: text, **(others or {})}, **target)
    assert not report.skipped
    return next((change.after.decode() for change in report.changes if change.path == path), text)


def archfix(*arguments, cwd=None, env=None, stdin=None, text=True, cold=False):
    """With `cold`, or a setting of Python's own in `env`, Python itself starts anew."""
    command = [sys.executable, "-m", "archfix", *map(str, arguments)]
    variables = {**os.environ, "PYTHONIOENCODING": "utf-8", **(env or {})}
    changed = (name for name, _ in (env or {}).items() - os.environ.items())
    if cold or sys.platform != "linux" or any(name.startswith("PYTHON") for name in changed):
        encoding = "utf-8" if text else None
        return subprocess.run(
            command, cwd=cwd, env=variables, input=stdin, capture_output=True, encoding=encoding
        )
    status, *streams = run_forked(command[3:], cwd, variables, as_bytes(stdin or ""))
    if text:
        streams = [io.TextIOWrapper(io.BytesIO(data), "utf-8").read() for data in streams]
    return subprocess.CompletedProcess(command, status, *streams)


def archfix_json(*arguments, **keywords):
    command, *rest = arguments
    return json.loads(archfix(command, "--format", "json", *rest, **keywords).stdout)


def fake_tool(folder, name, script):
    """A shell script that answers like a tool."""
    write(folder, {name: f"#!/bin/sh\n{script}\n"})
    (folder / name).chmod(0o755)
    return folder / name


def git(folder, *arguments, stdin=None):
    settings = ["user.name=Test", "user.email=test@example.org", "protocol.file.allow=always"]
    command = ["git", *(word for setting in settings for word in ("-c", setting)), *arguments]
    done = subprocess.run(command, cwd=folder, input=stdin, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def checkout(folder, files):
    write(folder, files)
    git(folder, "init", "-q")
    git(folder, "config", "core.autocrlf", "false")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Start")
    return folder
