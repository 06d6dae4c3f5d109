"""A pinned requirement that would replace the target's torch, or has no release for its Python."""

import ast
import re
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.build.roles import is_setup_script
from archfix.project.python import modules
from archfix.python.guards import is_covered
from archfix.text.faults import Fault
from archfix.text.source import Source
from archfix.toolchain import facts
from archfix.toolchain.target import Target
from archfix.toolchain.version import Version

# The first release with wheels for Python 3.8, 3.9 and so on. Later ones need the last at least.
_FIRST_RELEASES = {
    "torch": "1.4 1.7 1.11 1.13 2.2 2.5 2.9",
    "torchvision": "0.5 0.8 0.12 0.15 0.17 0.21 0.24",
    "numpy": "1.17 1.19 1.21 1.23 1.26 2.1 2.3",
    "scipy": "1.3 1.5 1.7 1.9 1.11 1.14 1.16",
    "pandas": "0.25 1.1 1.3 1.5 2.1 2.2 2.3",
    "matplotlib": "3.1 3.3 3.4 3.6 3.7 3.9 3.10",
    "pillow": "6.2 8.0 8.3 9.2 10.0 10.4 11.3",
    "scikit-learn": "0.22 0.24 1.0 1.1 1.3 1.5 1.7",
    "scikit-image": "0.16 0.18 0.19 0.20 0.22 0.24 0.25",
}
_BOUND = re.compile(
    r"(===?|~=|<=?|>=?|!=|=) *(\d{1,4})(?:\.(\d{1,4}))?(\.\d+)?[\w.*+]*(?:=\w[\w.]*)?"
)
_PIN = re.compile(
    rf"""(?im)(?:^[ \t]*(?:- +(?:[\w-]+::)?)?|["'])(?P<name>pytorch|{"|".join(_FIRST_RELEASES)})"""
    rf"""(?P<bounds>(?: *,? *{_BOUND.pattern})+)(?=[ \t]*(?:["'#]|$))"""
)


def check(source: Source, project: Project) -> Iterator[Fault]:
    if source.language == "python" and not (source.name == "setup.py" and is_setup_script(source)):
        return
    if not modules.is_in_use(project, source.path) or re.search(r"(?:^|/)docs?/", source.path):
        return
    target = project.target
    # A conda file that names its own Python makes an environment of its own.
    has_own_python = bool(re.search(r"(?m)^ *- +python *[=<]", source.text))
    for pin in _PIN.finditer(source.text):
        before = source.text[source.line_span(pin.start()).start : pin.start("name")]
        if "#" in before or (source.language == "python" and not _is_required(source, pin.end())):
            continue
        if source.name == "pyproject.toml" and not before.endswith(("'", '"')):
            continue
        name = pin["name"].lower().replace("pytorch", "torch")
        if harm := _harm(name, pin["bounds"], target, has_own_python):
            edit = source.replace(pin.span("bounds"), "")
            message = f"{pin['name']}{pin['bounds']} {harm}; without the pin, results may differ"
            yield Fault(source, pin.start("name"), message, [edit])


def _is_required(script: Source, offset: int) -> bool:
    """Whether a string is an item of a list, and no test of the target chooses it."""
    if not (names := modules.names_in(script)):
        return False
    lists = names.nodes(ast.List)
    items = (item for node in lists for item in node.elts if isinstance(item, ast.Constant))
    return any(names.span(item).holds(offset) and not is_covered(names, item) for item in items)


def _caps_below(bounds: str, version: Version) -> bool:
    """Whether a pin shuts out every release of a version, and all later ones."""
    for sign, major, minor, patch in _BOUND.findall(bounds):
        limit = (int(major), int(minor or 0))
        if sign == "<" and (version > limit or (version == limit and patch in ("", ".0"))):
            return True
        if sign in ("=", "==", "===", "<=", "~="):
            whole_major = not minor or (sign == "~=" and not patch)
            if version.major > limit[0] if whole_major else version > limit:
                return True
    return False


def _harm(name: str, bounds: str, target: Target, has_own_python: bool) -> str:
    if name == "torch":
        for gpu in target.user_gpus:
            if (first := facts.first_torch_for(gpu)) and _caps_below(bounds, first):
                return f"has no release for compute capability {gpu.dotted}"
    if has_own_python:
        return ""
    installed = target.library(name) if name.startswith("torch") else None
    if installed and _caps_below(bounds, installed):
        return f"would replace the target's {name} {installed}"
    if target.python and target.python >= (3, 8):
        releases = _FIRST_RELEASES[name].split()[: target.python.minor - 7]
        if _caps_below(bounds, Version.parse(releases[-1])):
            return f"has no release that is built for Python {target.python}"
    return ""
