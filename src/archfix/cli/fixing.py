"""`apply`, `check` and `revert`."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

import archfix
from archfix.cli import options as flags
from archfix.cli.terminal import (
    Printer,
    counted,
    print_diff,
    print_fields,
    print_json,
    progress_line,
)
from archfix.command_text import archfix_command, command_text
from archfix.errors import ArchfixError, UnknownCudaError

Log = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Also make the fixes that this build log calls for."),
]


@contextlib.contextmanager
def asking_for_cuda() -> Iterator[None]:
    try:
        yield
    except UnknownCudaError as error:
        at = 2 if sys.argv[1:2] == ["build"] else len(sys.argv)
        command = command_text("archfix", *sys.argv[1:at], "--cuda", "12.1", *sys.argv[at:])
        raise ArchfixError(
            f"{error}, but no nvcc was found, so nothing was written.\n"
            f"Name the CUDA that you will build with, in place of 12.1:\n  {command}"
        ) from error


def _apply_command() -> str:
    return command_text("archfix", "apply", *(word for word in sys.argv[2:] if word != "--dry-run"))


@flags.with_shared_flags
def apply(
    context: typer.Context,
    repo: flags.Repo = Path(),
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Write nothing; print the diff.")
    ] = False,
    commit: Annotated[bool, typer.Option("--commit", help="Commit archfix's edits alone.")] = False,
    branch: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --commit: commit on this new branch.")
    ] = None,
    patch: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Replay a reviewed diff (- for stdin).")
    ] = None,
    log: Log = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with 1 if findings remain.")
    ] = False,
    output: flags.Output = flags.Format.text,
) -> None:
    """Fix the project so that it builds on the target toolchain."""
    from archfix.cli.report_text import print_report

    if branch is not None and not commit:
        raise ArchfixError("--branch goes with --commit.")
    if dry_run and commit:
        raise ArchfixError("--dry-run writes nothing, so it cannot go with --commit.")
    if patch and log:
        raise ArchfixError("--patch replays a diff as it is, so it cannot go with --log.")
    options = flags.options_from(context)
    with asking_for_cuda(), progress_line() as progress:
        if patch:
            diff = sys.stdin.buffer.read() if str(patch) == "-" else patch.read_bytes()
            report = archfix.apply_patch(diff, repo, dry_run=dry_run, commit=commit, branch=branch)
        elif dry_run:
            report = archfix.check(repo, options, log=log, progress=progress)
        else:
            report = archfix.apply(
                repo, options, log=log, commit=commit, branch=branch, progress=progress
            )
    say = Printer(to_stderr=dry_run)
    if output is flags.Format.json:
        diff_field = {"diff": report.diff.decode(errors="surrogateescape")} if dry_run else {}
        print_json(report.as_json() | diff_field)
    else:
        if dry_run:
            print_diff(report.diff)
        if not patch:
            following = _apply_command() if dry_run else archfix_command("revert", repo)
            print_report(report, say, not dry_run, following)
        elif report.changes:
            files = counted(len(report.changes), "file")
            say(f"Would patch {files}." if dry_run else f"Patched {files}.")
        else:
            say("The patch is already applied.")
    if strict and (report.findings if dry_run else report.remaining):
        raise typer.Exit(1)


@flags.with_shared_flags
def check(
    context: typer.Context,
    repo: flags.Repo = Path(),
    output: Annotated[
        flags.CheckFormat, typer.Option("--format", help="How to print the findings.")
    ] = flags.CheckFormat.text,
) -> None:
    """List what breaks the build, and write nothing. Exits with 1 if there is anything."""
    from archfix.cli.ci_formats import github_commands, sarif
    from archfix.cli.report_text import print_report
    from archfix.engine.session import Session

    with asking_for_cuda(), progress_line() as progress:
        session = Session(repo, flags.options_from(context), progress)
        report = session.plan()
    if output is flags.CheckFormat.json:
        print_json(report.as_json())
    elif output is flags.CheckFormat.sarif:
        print_json(sarif(report, session.catalogue, repo))
    elif output is flags.CheckFormat.github:
        for line in github_commands(report, repo):
            Printer()(line)
    else:
        print_report(report, Printer(), written=False, next_command=_apply_command())
    raise typer.Exit(1 if report.findings else 0)


def revert(repo: flags.Repo = Path(), output: flags.Output = flags.Format.text) -> None:
    """Undo the last run that changed something."""
    from archfix.workspace.journal import Journal, folders_with_runs_near

    def other_runs() -> list[str]:
        folders = folders_with_runs_near(repo.resolve())
        return [f"Another folder has a run: {archfix_command('revert', f)}" for f in folders]

    try:
        paths = [change.path for change in archfix.revert(repo)]
    except ArchfixError as error:
        raise ArchfixError("\n".join([str(error), *other_runs()])) from error
    if output is flags.Format.json:
        print_fields(reverted=paths)
    elif paths:
        Printer()("\n  ".join([f"Restored {counted(len(paths), 'file')}:", *paths]))
        if Journal(repo.resolve()).last_run_stands:
            Printer()("An earlier run is still applied: revert again to undo that too.")
    else:
        Printer()("\n".join(["Nothing to revert.", *other_runs()]))
