"""The Python to install into, as its pip sees it."""

import json
import os
import re
import shutil
import subprocess
import zipfile
from ast import literal_eval
from collections.abc import Iterable, Mapping, Sequence
from email.parser import HeaderParser
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pip
from packaging.tags import Tag, parse_tag
from packaging.utils import canonicalize_name
from packaging.version import VERSION_PATTERN

from archfix.errors import ArchfixError
from archfix.installing.requirements import Wanted
from archfix.toolchain.detect import chosen_python
from archfix.toolchain.probes import output_of, running

_RUN_PIP = "import runpy; runpy.run_module('pip', run_name='__main__', alter_sys=True)"
# archfix's copy alone: putting its folder on the path would show archfix's other packages too.
_RUN_OWN_PIP = (
    f"sys.path.insert(0, {str(Path(pip.__file__).parent.parent)!a}); import pip; del sys.path[0]; "
    + _RUN_PIP
)
_OLDEST_PIP = (23, 0)
"""The first whose reports have a stable format."""
_METADATA = re.compile(r"[^/]+\.dist-info/METADATA")
_VERSION = re.compile(VERSION_PATTERN, re.VERBOSE | re.IGNORECASE)
_SECTIONS = ("global", "install", ":env:")
_INTO_THE_LAYER = {"PIP_USER": "0", "PIP_PREFIX": "", "PIP_TARGET": "", "PIP_ROOT": ""}
QUIET_PIP = {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_NO_INPUT": "1", "PYTHONIOENCODING": "utf-8"}


class Distribution(NamedTuple):
    name: str
    version: str
    requires: Sequence[str] = ()
    url: str = ""
    """Where it was installed from, if not from an index."""

    @classmethod
    def inspected(cls, entry: Mapping[str, Any]) -> "Distribution":
        """From pip's report of what is there, or of what it has installed."""
        origin = entry["download_info"] if entry.get("is_direct") else entry.get("direct_url", {})
        metadata, url = entry["metadata"], origin.get("url", "")
        name = canonicalize_name(metadata.get("name", ""))
        return cls(name, metadata.get("version", ""), metadata.get("requires_dist", ()), url)

    @classmethod
    def described(cls, metadata: bytes) -> "Distribution":
        fields = HeaderParser().parsestr(metadata.decode(errors="replace"))
        name = canonicalize_name(fields.get("Name", ""))
        return cls(name, fields.get("Version", ""), fields.get_all("Requires-Dist", []))

    @classmethod
    def of_wheel(cls, path: Path) -> "Distribution":
        with zipfile.ZipFile(path) as wheel:
            names = (name for name in wheel.namelist() if _METADATA.fullmatch(name))
            return cls.described(b"".join(map(wheel.read, names)))


class PipError(ArchfixError):
    """pip has refused. The message is its reason."""


class Environment:
    def __init__(self, python: str) -> None:
        self.python = python
        banner = re.search(r"pip (\d+)\.(\d+)", output_of(*running(python, _RUN_PIP), "-V") or "")
        self._has_pip = bool(banner and (int(banner[1]), int(banner[2])) >= _OLDEST_PIP)
        self.markers: dict[str, str] = {}
        self.installed: dict[str, Distribution] = {}
        self.refresh()

    @classmethod
    def of(cls, given: str | None) -> "Environment":
        """That of `--python`, or of the Python on PATH."""
        if not (python := shutil.which(chosen_python(given) or "python")):
            raise ArchfixError("there is no Python on PATH: name one with --python.")
        try:
            # Not resolved: a virtual environment's Python is a link to the one that made it.
            return cls(os.path.abspath(python))
        except (PipError, ValueError) as error:
            raise ArchfixError(f"pip does not run with {python}: {error}") from error

    def pip_command(self, python: str | None = None) -> list[str]:
        """`python` is one that sees this environment's packages. uv's environments have no pip."""
        if self._has_pip:
            return running(python or self.python, _RUN_PIP)
        return running(python or self.python, _RUN_OWN_PIP)

    def pip(
        self, *arguments: str, python: str | None = None, variables: Mapping[str, str] = {}
    ) -> str:
        """`python` is that of a layer."""
        variables = {**(_INTO_THE_LAYER if python else {}), **variables}
        done = subprocess.run(
            [*self.pip_command(python), *arguments],
            env={**os.environ, **QUIET_PIP, "PIP_VERBOSE": "0", "PIP_QUIET": "0", **variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode:
            raise PipError(reason_in(done.stderr + "\n" + done.stdout))
        return done.stdout

    def install(self, arguments: Iterable[str], report: Path) -> None:
        """pip's report says what has changed, which spares asking it."""
        self.pip("install", *arguments, "--report", str(report))
        added = map(Distribution.inspected, json.loads(report.read_bytes())["install"])
        self.installed.update((distribution.name, distribution) for distribution in added)

    def has(self, wanted: Wanted) -> bool:
        found = self.installed.get(wanted.name)
        return bool(found and not wanted.url and wanted.admits(found.version))

    def pins(self, names: Iterable[str]) -> list[str]:
        """Of those that are installed. pip takes no pin of a version such as Ubuntu's 1.1build1."""
        found = (self.installed[name] for name in sorted({*names} & {*self.installed}))
        return [f"{d.name}=={d.version}" for d in found if _VERSION.fullmatch(d.version)]

    def refresh(self) -> None:
        report = json.loads(self.pip("inspect"))
        found = map(Distribution.inspected, report["installed"])
        self.markers = report["environment"]
        self.installed = {distribution.name: distribution for distribution in found}

    @property
    def version(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", self.markers["python_full_version"])[:3]))

    @cached_property
    def tags(self) -> list[Tag]:
        """The kinds of wheel that it takes, the best first."""
        listed = self.pip("debug", "--verbose").partition("Compatible tags:")[2].splitlines()[1:]
        return [tag for line in listed if line.strip() for tag in parse_tag(line.strip())]

    @cached_property
    def folders(self) -> list[str]:
        """Where its packages are."""
        answer = output_of(*running(self.python, "print(ascii(sys.path))")) or "[]"
        return [folder for folder in literal_eval(answer.splitlines()[-1]) if os.path.isdir(folder)]

    @cached_property
    def prefix(self) -> str:
        answer = output_of(*running(self.python, "print(ascii(sys.prefix))")) or "''"
        return str(literal_eval(answer.splitlines()[-1]))

    @property
    def scripts(self) -> Path:
        return Path(self.python).parent

    def settings(self) -> dict[str, str]:
        """pip's own, from its files and variables."""
        entries = re.findall(r"(?m)^([^.\s]+)\.([\w-]+)=(.*)", self.pip("config", "list"))
        return {
            option: literal_eval(value)
            for wanted in _SECTIONS
            for section, option, value in entries
            if section == wanted
        }


def reason_in(output: str) -> str:
    """What pip's output says of why it failed, as one line."""
    conflict = re.search(r"The conflict is caused by:\n((?: +\S.*\n)+)", output)
    if conflict:
        lines = [line.strip() for line in conflict[1].splitlines()]
        # pip lists each release that it has tried, and ends with what rules them out.
        shown = [*lines[:2], "...", *lines[-2:]] if len(lines) > 5 else lines
        return "these conflict: " + "; ".join(shown)
    errors = re.findall(r"(?m)^(?:ERROR|error): (.*(?:\n {4}\S.*)?)", output)
    telling = [error for error in errors if not error.startswith(("Ignored", "Could not find"))]
    last = (telling or errors or output.strip().splitlines()[-1:] or ["pip failed"])[0]
    return " ".join(last.split())
