"""The flags that several commands share."""

import re
from collections.abc import Callable
from enum import Enum
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from archfix.command_text import command_text
from archfix.errors import ArchfixError

if TYPE_CHECKING:
    from archfix.config import Options


class Format(str, Enum):
    text = "text"
    json = "json"


class CheckFormat(str, Enum):
    text = "text"
    json = "json"
    sarif = "sarif"
    github = "github"


def _version(name: str, example: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        metavar="VERSION", help=f"The {name} to build with, like {example}. Default: detected."
    )
    return option


Repo = Annotated[Path, typer.Option(metavar="DIR", help="The project's folder.")]
Cuda = Annotated[str | None, _version("CUDA", "12.1")]
Torch = Annotated[str | None, _version("torch", "2.4")]
CMake = Annotated[str | None, _version("CMake", "4.0")]
Gcc = Annotated[str | None, _version("GCC", "13")]
System = Annotated[
    str | None, typer.Option("--os", metavar="linux|windows", help="Default: this machine's.")
]
Gpu = Annotated[
    list[str] | None, typer.Option(metavar="8.6,9.0", help="Add machine code for these GPUs.")
]
Python = Annotated[
    str | None,
    typer.Option(metavar="PATH", help="The Python whose torch and libraries are the target."),
]
PythonVersion = Annotated[str | None, _version("Python", "3.12")]
Library = Annotated[
    list[str] | None,
    typer.Option(metavar="numpy=2.1", help="The versions of Python libraries. Default: detected."),
]
Select = Annotated[
    list[str] | None, typer.Option(metavar="RULES", help="Run only these rules or areas.")
]
Ignore = Annotated[
    list[str] | None, typer.Option(metavar="RULES", help="Leave out these rules or areas.")
]
Exclude = Annotated[
    list[str] | None, typer.Option(metavar="GLOB", help="Leave matching files alone.")
]
UnsafeFixes = Annotated[
    bool | None,
    typer.Option(
        "--unsafe-fixes/--no-unsafe-fixes",
        show_default=False,
        help="Also make the fixes that take a judgement.",
    ),
]
Patches = Annotated[
    list[Path] | None, typer.Option(metavar="DIR", help="Also load the TOML rules in this folder.")
]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="List every place on its own.")]
MaxBuilds = Annotated[int, typer.Option(min=1, metavar="N", help="Stop after this many builds.")]
Output = Annotated[Format, typer.Option("--format", help="How to print the result.")]


_SHARED = {
    "cuda": Cuda,
    "torch": Torch,
    "cmake": CMake,
    "gcc": Gcc,
    "os": System,
    "gpu": Gpu,
    "python": Python,
    "python_version": PythonVersion,
    "library": Library,
    "select": Select,
    "ignore": Ignore,
    "exclude": Exclude,
    "unsafe_fixes": UnsafeFixes,
    "patches": Patches,
}


def with_shared_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags for the target and the choice of rules. `options_from` reads them."""
    own = signature(command).parameters
    shared = (
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=flag)
        for name, flag in _SHARED.items()
    )

    @wraps(command)
    def run(**given: object) -> None:
        command(**{name: given[name] for name in own})

    # Typer builds a command's flags from these two.
    run.__dict__["__signature__"] = Signature([*own.values(), *shared])
    run.__annotations__ = command.__annotations__ | _SHARED
    return run


def options_from(context: typer.Context) -> "Options":
    """Collects the shared flags of the running command."""
    from archfix.config import Options

    if context.args:
        raise ArchfixError(
            f"name the project with --repo, as in `{command_text('--repo', context.args[0])}`."
        )
    given = context.params

    def listed(name: str) -> tuple[str, ...]:
        return tuple(
            word for value in given.get(name) or () for word in re.findall(r"[^,;\s]+", value)
        )

    single = ("cuda", "torch", "cmake", "gcc", "os", "python", "python_version", "unsafe_fixes")
    return Options(
        **{name: given.get(name) for name in single},
        gpu=listed("gpu"),
        library=listed("library"),
        select=listed("select"),
        ignore=listed("ignore"),
        exclude=tuple(given.get("exclude") or ()),
        patches=tuple(map(str, given.get("patches") or ())),
    )
