"""Reads a TOML table into a dataclass, with errors that name the key."""

import dataclasses
import types
from collections.abc import Hashable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeVar, cast, get_args, get_origin

import tomli

from archfix.errors import ArchfixError, suggestion

T = TypeVar("T")
MAX_TOML_BYTES = 2**18
_KINDS = {str: "a string in quotes", bool: "true or false", int: "a whole number"}


def read_start(path: Path) -> bytes:
    """One byte more than a TOML file may have. A link may lead to a file that has no end."""
    with path.open("rb") as file:
        return file.read(MAX_TOML_BYTES + 1)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if not path.is_file() or len(data := read_start(path)) > MAX_TOML_BYTES:
            raise ArchfixError(
                f"{path} must be a plain file of at most {MAX_TOML_BYTES >> 10} KiB."
            )
        return tomli.loads(data.decode("utf-8-sig", errors="replace"))
    except (OSError, ValueError, RecursionError) as error:
        raise ArchfixError(f"{path}: {error}") from error


def build(kind: type[T], table: Any, where: str) -> T:
    """A field `unsafe_fixes` is the key `unsafe-fixes`."""
    _expect(isinstance(table, dict), where, "a table")
    fields, required = _keys_of(cast(Hashable, kind))
    values = {}
    for key, value in table.items():
        if key not in fields:
            raise ArchfixError(f"{where}: unknown key '{key}'{suggestion(key, fields)}")
        name, field_type = fields[key]
        # Most values are plain text, which needs no further look.
        is_text = field_type is str and type(value) is str and "\0" not in value
        values[name] = value if is_text else _convert(field_type, value, f"{where}: {key}")
    for key in required:
        if key not in table:
            raise ArchfixError(f"{where}: the key '{key}' is missing.")
    try:
        return kind(**values)
    except ArchfixError as error:
        raise ArchfixError(f"{where}: {error}") from error


@cache
def _keys_of(kind: Any) -> tuple[dict[str, tuple[str, Any]], list[str]]:
    """Each key's field and type, and the keys that must be given."""
    fields = {field.name.replace("_", "-"): field for field in dataclasses.fields(kind)}
    missing = dataclasses.MISSING
    required = [key for key, f in fields.items() if f.default is f.default_factory is missing]
    return {key: (field.name, field.type) for key, field in fields.items()}, required


@cache
def _parts_of(kind: Any) -> tuple[Any, tuple[Any, ...]]:
    return get_origin(kind), get_args(kind)


def _expect(holds: bool, where: str, wanted: str) -> None:
    if not holds:
        raise ArchfixError(f"{where} must be {wanted}.")


def _convert(kind: Any, value: Any, where: str) -> Any:
    origin, arguments = _parts_of(kind)
    if origin is types.UnionType:
        return _convert(arguments[0], value, where)
    if origin is Literal:
        choices = ", ".join(map(str, arguments))
        _expect(value in arguments, where, f"one of {choices}, not {value!r}")
    elif origin is tuple:
        _expect(isinstance(value, list), where, "a list")
        return tuple(_convert(arguments[0], entry, where) for entry in value)
    elif origin is Mapping:
        _expect(isinstance(value, dict), where, "a table")
        return {
            key: _convert(arguments[1], entry, f"{where}.{key}") for key, entry in value.items()
        }
    elif isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return build(kind, value, where)
    elif hasattr(kind, "parse"):
        text = _convert(str, value, where)
        try:
            return kind.parse(text)
        except ArchfixError as error:
            raise ArchfixError(f"{where}: {error}") from error
    else:
        _expect(type(value) is kind, where, _KINDS[kind])
        _expect(kind is not str or "\0" not in value, where, "text with no NUL in it")
    return value


def check_format(table: Mapping[str, Any], newest: int, where: object) -> None:
    version = table.get("format", 1)
    if isinstance(version, int) and version > newest:
        raise ArchfixError(f"{where} has format {version}, which needs a newer archfix.")
