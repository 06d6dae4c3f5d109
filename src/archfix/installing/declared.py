"""What a source tree says of itself, read without running it."""

import ast
import configparser
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from email.parser import BytesParser
from pathlib import Path

from archfix.builds.requirement_text import mended
from archfix.errors import ArchfixError
from archfix.installing.cython_output import lacks_generated_c
from archfix.python.names import parse_text
from archfix.records import read_toml
from archfix.toolchain.interpreter import LIBRARIES, distribution_key

# What setup scripts often import and do not declare. Any other name might be a stranger's package.
UNDECLARED = {
    "numpy": "numpy",
    "Cython": "Cython",
    "pybind11": "pybind11",
    "packaging": "packaging",
    "psutil": "psutil",
    "cffi": "cffi",
    "wheel": "wheel",
    "six": "six",
    "scipy": "scipy",
    "yaml": "PyYAML",
    "jinja2": "Jinja2",
    "tqdm": "tqdm",
    "toml": "toml",
    "setuptools_scm": "setuptools-scm",
    "skbuild": "scikit-build",
    "pkg_resources": "setuptools<81",
}
# These are added only once Python has missed them: a script may import them for one command.
_ON_ERROR = UNDECLARED | {
    "cython": "Cython",
    "pyximport": "Cython",
    "pkgconfig": "pkgconfig",
    "setuptools": "setuptools",
    "future": "future",
    "past": "future",
    "matplotlib": "matplotlib",
    "pandas": "pandas",
    "PIL": "Pillow",
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
    "joblib": "joblib",
    "networkx": "networkx",
    "requests": "requests",
    # The build without windows, which needs no system library.
    "cv2": "opencv-python-headless",
    "dateutil": "python-dateutil",
    "OpenGL": "PyOpenGL",
    "h5py": "h5py",
    "imageio": "imageio",
    "typing_extensions": "typing-extensions",
    # These carry on modules that Python has dropped.
    "distutils": "setuptools",
    "cgi": "legacy-cgi",
    "audioop": "audioop-lts",
    "imp": "zombie-imp",
    **{name: f"standard-{name}" for name in ("aifc", "imghdr", "pipes", "sunau")},
}
_MISSING = re.compile(r"No module named '(\w+)'")
_SETUP_REQUIRES = re.compile(r"""(?m)^[^#\n]*\bsetup_requires["']? *[=:] *\[([^\]]*)""")


@dataclass
class Declared:
    name: str = ""
    version: str = ""
    requires: list[str] = field(default_factory=list)
    """As far as it is written out: the built wheel has the last word."""
    tools: list[str] = field(default_factory=list)
    """What its build needs."""


def declared_by(package: Path) -> Declared:
    script = _text(package / "setup.py")
    keywords = dict(_literal_keywords(script))
    pyproject = _pyproject(package / "pyproject.toml")
    project, build_system = (pyproject.get(key, {}) for key in ("project", "build-system"))
    config = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        config.read_string(_text(package / "setup.cfg"))
    except configparser.Error:
        config.clear()
    info = BytesParser().parsebytes(_text(package / "PKG-INFO").encode(), headersonly=True)

    def stated(key: str) -> str:
        values = (
            info[key],
            project.get(key),
            keywords.get(key),
            config.get("metadata", key, fallback=""),
        )
        return next(
            (v for v in map(str, filter(None, values)) if re.fullmatch(r"[\w.!+-]+", v)), ""
        )

    def listed(key: str) -> list[str]:
        return _lines(keywords.get(key) or config.get("options", key, fallback=""))

    imported = set(re.findall(r"(?m)^[ \t]*(?:from|import) +(\w+)", script))
    tools = _lines(build_system.get("requires", ["setuptools"])) + listed("setup_requires")
    if "setup_requires" not in script:
        tools += _required_by_helpers(package)
    tools += [tool for module, tool in UNDECLARED.items() if module in imported]
    if "use_scm_version" in script:
        tools.append("setuptools_scm")
    # Without Cython, setuptools silently looks for the C of each .pyx.
    if ".pyx" in script and lacks_generated_c(package):
        tools.append("Cython")
    requires = _lines(info.get_all("Requires-Dist") or project.get("dependencies"))
    return Declared(
        stated("name"),
        stated("version"),
        list(map(mended, requires or listed("install_requires") or _recorded_libraries(package))),
        [mended(tool) for tool in tools if not tool.startswith("pytest-runner")],
    )


def _required_by_helpers(package: Path) -> list[str]:
    """A setup script may take its arguments from a module such as `_setup.py`."""
    helpers = (path for path in sorted(package.rglob("*setup*.py")) if path.name != "setup.py")
    lists = (found for path in helpers for found in _SETUP_REQUIRES.findall(_text(path)))
    return [line for listed in lists for line in re.findall(r"""["']([^"']+)["']""", listed)]


def undeclared_in(errors: str) -> Iterator[str]:
    """The requirement for each well-known module that Python could not find."""
    return (_ON_ERROR[module] for module in _MISSING.findall(errors) if module in _ON_ERROR)


def recorded_for(errors: str, package: Path) -> Iterator[str]:
    """The requirement for each module that Python could not find, and that the sdist lists."""
    missing = set(map(distribution_key, _MISSING.findall(errors)))
    return (line for line in _lines(recorded_requirements(package)) if _key_of(line) in missing)


def recorded_requirements(package: Path) -> str | None:
    """setuptools wrote them down when it made the sdist, and wrote no file if there were none."""
    record = next(package.glob("*.egg-info"), None) or next(package.glob("*/*.egg-info"), None)
    if not record:
        return None
    lines, marker = [], ""
    for line in filter(None, _text(record / "requires.txt").splitlines()):
        if line.startswith("["):
            # "[:marker]" opens those that wait for a marker, and "[name]" those of an extra.
            marker = f"; {line[2:-1]}" if line.startswith("[:") else "extra"
        elif marker != "extra":
            lines.append(f"{line}{marker}\n")
    return "".join(lines)


def _recorded_libraries(package: Path) -> list[str]:
    """The libraries that rules ask about. Others may have been only for the author's Python."""
    asked_about = set(map(distribution_key, LIBRARIES))
    lines = _lines(recorded_requirements(package)) if (package / "PKG-INFO").is_file() else []
    return [line for line in lines if _key_of(line) in asked_about]


def _key_of(requirement: str) -> str:
    return distribution_key(re.split(r"[^\w-]", requirement)[0])


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""


def _pyproject(path: Path) -> dict[str, dict[str, object]]:
    try:
        tables = read_toml(path) if path.is_file() else {}
    except ArchfixError:
        # pip will say what is wrong with it.
        return {}
    return {key: table for key, table in tables.items() if isinstance(table, dict)}


def _lines(value: object) -> list[str]:
    entries = value if isinstance(value, list | tuple) else str(value or "").splitlines()
    return [line for entry in entries if (line := str(entry).partition(" #")[0].strip())]


def _literal_keywords(script: str) -> Iterator[tuple[str, object]]:
    """Those of the `setup` call that are written out, there or in a variable."""
    try:
        module = parse_text(script)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    assignments = (node for node in module.body if isinstance(node, ast.Assign))
    values = {ast.unparse(node.targets[0]): node.value for node in assignments}
    for call in (node for node in ast.walk(module) if isinstance(node, ast.Call)):
        if getattr(call.func, "id", getattr(call.func, "attr", "")) == "setup":
            for keyword in call.keywords:
                value = values.get(getattr(keyword.value, "id", ""), keyword.value)
                try:
                    yield keyword.arg or "", ast.literal_eval(value)
                except (ValueError, TypeError):
                    continue
