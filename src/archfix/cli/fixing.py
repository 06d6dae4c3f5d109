"""`apply`, `check` and `revert`."""

import contextlib
import sys
from collections.abc import Iterator
from dataclasses import replace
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
            f"{error}, but no nvcc was found, so nothing was written.",
            "Name the CUDA that you will build with, in place of 12.1:",
            f"  {command}",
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
        bool, typer.Option("--strict", help="Fail if findings remain, or something went unchecked.")
    ] = False,
    verbose: flags.Verbose = False,
    output: flags.Output = flags.Format.text,
) -> None:
    """Fix the project so that it builds on the target toolchain."""
    from archfix.cli.report_text import ReportPrinter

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
            if strict:
                report = _with_findings(report, archfix.check(repo, options, progress=progress))
        elif dry_run:
            report = archfix.check(repo, options, log=log, progress=progress)
        else:
            report = archfix.apply(
                repo,
                options,
                log=log,
                commit=commit,
                branch=branch,
                progress=progress,
                strict=strict,
            )
    say = Printer(to_stderr=dry_run)
    if output is flags.Format.json:
        diff_field = {"diff": report.diff.decode(errors="surrogateescape")} if dry_run else {}
        print_json(report.as_json() | diff_field)
    else:
        printer = ReportPrinter(say, verbose)
        if dry_run:
            print_diff(report.diff)
        if patch:
            _print_patched(report, say, dry_run)
            printer.remainder(report)
        else:
            following = _apply_command() if dry_run else archfix_command("revert", repo)
            printer.report(report, not dry_run, following, gate=strict)
        if dry_run and report.in_subfolder and _git_would_miscount(report, repo):
            say("To apply this diff with git, run `git apply -p1` in the project's folder.")
    if strict:
        _close_gate(report, report.findings if dry_run else report.remaining)


def _with_findings(patched: "archfix.Report", checked: "archfix.Report") -> "archfix.Report":
    """What a patch changed, with what a look at the tree then finds."""
    left = [replace(finding, in_diff=False) for finding in checked.findings]
    notes = patched.notes + checked.notes
    return replace(
        checked, findings=left, changes=patched.changes, commit=patched.commit, notes=notes
    )


def _print_patched(report: "archfix.Report", say: Printer, dry_run: bool) -> None:
    from archfix.api import EMPTY_PATCH

    if report.changes:
        say(f"{'Would patch' if dry_run else 'Patched'} {counted(len(report.changes), 'file')}.")
    elif EMPTY_PATCH not in report.notes:
        say("The patch is already applied.")


def _git_would_miscount(report: "archfix.Report", repo: Path) -> bool:
    """git guesses how much to strip from a path, and errs where it begins like the folder's own."""
    folders = {"a", "b", *(change.path.partition("/")[0] for change in report.changes)}
    return bool(report.changes) and not folders.isdisjoint(repo.resolve().parts)


def _close_gate(report: "archfix.Report", findings: list["archfix.Finding"]) -> None:
    report.require_target()
    if findings or report.unchecked:
        raise typer.Exit(1)


@flags.with_shared_flags
def check(
    context: typer.Context,
    repo: flags.Repo = Path(),
    output: Annotated[
        flags.CheckFormat, typer.Option("--format", help="How to print the findings.")
    ] = flags.CheckFormat.text,
    verbose: flags.Verbose = False,
) -> None:
    """List what breaks the build, and write nothing. Exits with 1 if there is anything."""
    from archfix.cli.ci_formats import github_commands, sarif
    from archfix.cli.report_text import ReportPrinter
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
            typer.echo(line)
    else:
        ReportPrinter(Printer(), verbose).report(report, False, _apply_command(), gate=True)
    _close_gate(report, report.findings)


def revert(repo: flags.Repo = Path(), output: flags.Output = flags.Format.text) -> None:
    """Undo the last run that changed something."""
    from archfix.workspace.journal import Journal, folders_with_runs_near

    def other_runs() -> list[str]:
        folders = folders_with_runs_near(repo.resolve())
        return [f"Another folder has a run: {archfix_command('revert', f)}" for f in folders]

    try:
        paths = [change.path for change in archfix.revert(repo)]
    except ArchfixError as error:
        raise ArchfixError(*error.args, *other_runs()) from error
    if output is flags.Format.json:
        print_fields(reverted=paths)
        return
    if paths:
        lines = [f"Restored {counted(len(paths), 'file')}:", *(f"  {path}" for path in paths)]
        if Journal(repo.resolve()).last_run_stands:
            lines.append("An earlier run is still applied: revert again to undo that too.")
    else:
        lines = ["Nothing to revert.", *other_runs()]
    for line in lines:
        Printer()(line)
