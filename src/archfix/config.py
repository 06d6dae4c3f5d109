"""Settings from `archfix.toml` or `[tool.archfix]`, and the options of one run."""

import os
import re
from dataclasses import dataclass, fields, replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from archfix.errors import ArchfixError
from archfix.records import build, check_format, read_start, read_toml

FORMAT = 1
_NAMES_SETTINGS = re.compile(rb"""(?m)\btool["' .]+archfix|^["' \t]*archfix["' \t]*[.=]""")


@dataclass(frozen=True)
class Options:
    """Each field is a command-line flag. What is left out comes from the settings file."""

    cuda: str | None = None
    torch: str | None = None
    cmake: str | None = None
    gcc: str | None = None
    os: str | None = None
    gpu: tuple[str, ...] = ()
    python: str | None = None
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    unsafe_fixes: bool | None = None
    patches: tuple[str, ...] = ()
    python_version: str | None = None
    library: tuple[str, ...] = ()

    def excludes(self, path: str) -> bool:
        """A pattern may match the whole path, a folder above it, or one name in it."""
        if not self.exclude:
            return False
        place = PurePosixPath(path)
        candidates = (path, *map(str, place.parents[:-1]), *place.parts)
        patterns = (glob.replace("\\", "/").removeprefix("./").rstrip("/") for glob in self.exclude)
        return any(
            fnmatchcase(name, glob) or fnmatchcase(f"/{name}", glob)
            for glob in patterns
            for name in candidates
        )


def with_settings(options: Options, root: Path) -> Options:
    """Flags replace settings, but `ignore`, `exclude` and `patches` add to them."""
    settings = _read_settings(root)
    given = {
        f.name: value
        for f in fields(options)
        if (value := getattr(options, f.name)) not in (None, ())
    }
    return replace(
        replace(settings, **given),
        ignore=(*(name for name in settings.ignore if name not in options.select), *options.ignore),
        exclude=settings.exclude + options.exclude,
        patches=(*(_rule_folder(root, folder) for folder in settings.patches), *options.patches),
    )


def _inside(root: Path, place: Path) -> Path:
    """A project that was just cloned may not point archfix at other files of this machine."""
    if not Path(os.path.realpath(place)).is_relative_to(root):
        raise ArchfixError(
            f"{place} leads outside the project, and its settings may not. "
            "Rules from elsewhere are named with --patches."
        )
    return place


def _rule_folder(root: Path, name: str) -> str:
    folder = _inside(root, root / name)
    if os.path.isdir(folder):
        for path in folder.rglob("*.toml"):
            _inside(root, path)
    return str(folder)


def _read_settings(root: Path) -> Options:
    own, shared = root / "archfix.toml", root / "pyproject.toml"
    if own.is_file():
        return _parse(read_toml(own), str(own))
    if not shared.is_file() or b"archfix" not in (data := read_start(shared)):
        return Options()
    try:
        tools = read_toml(shared).get("tool")
    except ArchfixError:
        # The file is other tools' too, so its faults count only if it holds archfix's settings.
        if _NAMES_SETTINGS.search(data):
            raise
        return Options()
    table = tools.get("archfix", {}) if isinstance(tools, dict) else {}
    return _parse(table, f"{shared} [tool.archfix]")


def _parse(table: object, where: str) -> Options:
    if not isinstance(table, dict):
        raise ArchfixError(f"{where} must be a table.")
    check_format(table, FORMAT, where)
    if "python" in table:
        raise ArchfixError(f"{where}: a project may not choose a program to run; use --python.")
    return build(Options, {key: value for key, value in table.items() if key != "format"}, where)
