"""Finds `grammars/` and `patches/`: at the top of a checkout, or inside the installed package."""

from pathlib import Path

_PACKAGE = Path(__file__).parent


def data_folder(name: str) -> Path:
    installed = _PACKAGE / "data" / name
    return installed if installed.is_dir() else _PACKAGE.parent.parent / name


def shipped_text(area: str, *names: str) -> str:
    """A file of the catalogue that a fix copies into a project."""
    return data_folder("patches").joinpath(area, *names).read_text(encoding="utf-8")
