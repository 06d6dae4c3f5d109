"""`diagnose` and `doctor`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import archfix
from archfix.cli import options as flags
from archfix.cli.diagnosis_text import print_diagnosis
from archfix.cli.terminal import Printer, print_fields, print_json
from archfix.command_text import archfix_command

_STATUS_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


def diagnose(
    context: typer.Context,
    log: Annotated[str, typer.Argument(metavar="LOG", help="The build log, or - for stdin.")],
    repo: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The project, to say where things are written."),
    ] = None,
    python: Annotated[
        str | None,
        typer.Option(metavar="PATH", help="The Python that has your torch, for the advice."),
    ] = None,
    patches: flags.Patches = None,
    output: flags.Output = flags.Format.text,
) -> None:
    """Explain a build log, first cause first."""
    stream_or_path = sys.stdin.buffer if log == "-" else log
    diagnosis = archfix.diagnose(stream_or_path, repo, flags.options_from(context))
    if output is flags.Format.json:
        print_json(diagnosis.as_json())
    else:
        print_diagnosis(diagnosis, Printer())


def doctor(
    context: typer.Context,
    repo: flags.Repo = Path(),
    python: flags.Python = None,
    gpu: Annotated[
        list[str] | None,
        typer.Option(metavar="8.6,9.0", help="Check for these GPUs. Default: this machine's."),
    ] = None,
    output: flags.Output = flags.Format.text,
) -> None:
    """Check this machine's toolchain. Exits with 1 if a build would fail."""
    from archfix.toolchain.detect import chosen_python
    from archfix.toolchain.doctor import examine
    from archfix.workspace.listing import repository

    apply = archfix_command("apply", repo, *(["--python", python] if python else []))
    gpus = flags.options_from(context).gpu
    checks = examine(repository(repo), chosen_python(python), gpus, apply)
    healthy = all(check.status != "problem" for check in checks)
    if output is flags.Format.json:
        entries = [asdict(check) for check in checks]
        print_fields(archfix=archfix.__version__, platform=sys.platform, ok=healthy, checks=entries)
    else:
        say = Printer()
        for check in checks:
            say(f"{check.status:8} {check.name}: {check.detail}", _STATUS_COLOURS[check.status])
            if check.remedy:
                say(f"{'':8} {check.remedy}")
    raise typer.Exit(0 if healthy else 1)
