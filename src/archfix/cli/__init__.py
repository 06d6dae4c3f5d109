"""The command line. Commands import what they need when they run, so `--help` stays quick."""

import gc
import io
import os
import sys
from typing import Annotated

import typer

import archfix
from archfix.cli import building, fixing, installing, reference, troubleshooting, versions
from archfix.cli.terminal import Printer
from archfix.errors import ArchfixError

app = typer.Typer(
    name="archfix",
    help="Makes old CUDA, CMake and PyTorch-extension projects build on your toolchain.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _fixing in (fixing.apply, fixing.check):
    # A folder given without --repo gets its own message.
    app.command(context_settings={"allow_extra_args": True})(_fixing)
app.command()(fixing.revert)
app.command()(troubleshooting.diagnose)
app.command()(troubleshooting.doctor)
app.command(context_settings={"allow_interspersed_args": False})(building.build)
app.command()(installing.install)
app.command()(versions.versions)
app.command()(reference.rules)
app.command()(reference.explain)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"archfix {archfix.__version__}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def _complain(first: str, *more: str) -> None:
    for line in (f"archfix: {first}", *more):
        Printer(to_stderr=True)(line)


def main() -> None:
    # Parse trees are many small objects that live long; looking through them often, or at exit,
    # is wasted. They are cycles, so those that have grown old need a look too.
    gc.set_threshold(50_000, 1, 1)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A console may lack a path's characters, and a path may not be Unicode at all.
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="archfix")
    except ArchfixError as error:
        _complain(*error.args)
        sys.exit(2)
    except OSError as error:
        _complain(f"{error.strerror or error}: {error.filename or 'output'}")
        os._exit(2)
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        # Python's own exit code, 1, would tell a gate that there are findings.
        _complain(f"this is a bug in archfix: {error!r}", "PYTHONDEVMODE=1 shows where.")
        sys.exit(2)
    finally:
        gc.freeze()
