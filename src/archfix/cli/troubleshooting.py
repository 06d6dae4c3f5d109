"""`diagnose`, `doctor` and `build`."""

import signal
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import archfix
from archfix.cli import options as flags
from archfix.cli.fixing import asking_for_cuda
from archfix.cli.terminal import PART_NAMES, Printer, counted, print_fields, print_json
from archfix.command_text import archfix_command

if TYPE_CHECKING:
    from archfix.cli.report_text import ReportPrinter
    from archfix.engine.build_loop import BuildResult

_STATUS_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}
_ENDINGS = {
    "built": "The build succeeded.",
    "unknown": "Stopped: archfix does not know this error.",
    "manual": "Stopped: the next step is yours, and is given above.",
    "repeated": "Stopped: the same error came back after its fix.",
    "limit": "Stopped: the limit of builds is reached (--max-builds).",
    "interrupted": "Interrupted. Every file is whole.",
}


def _print_diagnosis(diagnosis: "archfix.Diagnosis", say: Printer) -> None:
    if diagnosis.toolchain.keys() - {"os"}:
        parts = (
            value if part in ("os", "msvc") else f"{PART_NAMES.get(part, part)} {value}"
            for part, value in diagnosis.toolchain.items()
        )
        say(f"The log shows: {', '.join(parts)}")
    for number, cause in enumerate(diagnosis.causes, 1):
        say.paragraph(f"{number}. {cause.message} [{cause.rule}]", bold=True)
        say(f"   Seen {counted(cause.count, 'time')}: {cause.evidence}")
        say(f"   {cause.remedy}", "green")
    if not diagnosis.causes and diagnosis.first_error:
        say("No known cause. The first real error is:")
        say(f"  {diagnosis.first_error}")
        say("Cure that one first: later errors often follow from it.")
    elif not diagnosis.causes:
        say("No known cause, and archfix recognises no line of the log as an error.")
    _print_unexplained(diagnosis, say)
    for note in diagnosis.notes:
        say.paragraph(note)


def _print_unexplained(diagnosis: "archfix.Diagnosis", say: Printer) -> None:
    if not diagnosis.causes:
        for error in diagnosis.unexplained[:1]:
            if error.advice:
                say(error.advice, "green")
    elif diagnosis.unexplained:
        say.paragraph("Errors with no known cause, which may follow from those above:", bold=True)
        for error in diagnosis.unexplained:
            place = f"{error.path}:{error.line}: " if error.path else ""
            say(f"   {place}{error.message}")
            if error.advice:
                say(f"   {error.advice}", "green")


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
        _print_diagnosis(diagnosis, Printer())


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


@flags.with_shared_flags
def build(
    context: typer.Context,
    command: Annotated[
        list[str],
        typer.Argument(
            metavar="CMD", help="The build command, after --. It runs in the project's folder."
        ),
    ],
    repo: flags.Repo = Path(),
    max_builds: Annotated[
        int, typer.Option(min=1, metavar="N", help="Stop after this many builds.")
    ] = 10,
    verbose: flags.Verbose = False,
    output: flags.Output = flags.Format.text,
) -> None:
    """Fix, build, read the errors, fix, and build again."""
    from archfix.cli.report_text import ReportPrinter
    from archfix.engine import build_loop
    from archfix.engine.session import Session

    as_json = output is flags.Format.json
    options = flags.options_from(context)
    options = replace(options, python=options.python or build_loop.python_of(command, repo))
    say, session = Printer(to_stderr=as_json), Session(repo, options)
    printer = ReportPrinter(say, verbose)

    def announce(report: "archfix.Report", number: int) -> None:
        if number == 1:
            printer.target(report)
        changed = counted(len(report.changes), "file") if report.changes else "nothing"
        say(f"archfix: changed {changed}; build {number}", bold=True)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    build_output = (sys.stderr if as_json else sys.stdout).buffer
    with asking_for_cuda():
        result = build_loop.build(session, command, max_builds, build_output, announce)
    if as_json:
        outcome = {
            "findings": [asdict(finding) for finding in (*result.fixed, *result.report.remaining)],
            "ending": result.ending,
            "builds": result.builds,
            "taken_back": result.taken_back,
            "changed": sorted(result.changed),
        }
        print_json(result.report.as_json() | result.diagnosis.as_json() | outcome)
    else:
        _print_summary(result, repo, say, printer)
    raise typer.Exit(0 if result.ending == "built" else 1)


def _print_summary(
    result: "BuildResult", repo: Path, say: Printer, printer: "ReportPrinter"
) -> None:
    from archfix.text.languages import language_of

    fixed = sorted(result.fixed, key=lambda finding: (finding.path, finding.line))
    printer.findings("Fixed:", fixed, "green")
    if result.taken_back:
        say.paragraph(f"Taken back, as the error stayed: {', '.join(result.taken_back)}")
    hides_errors = result.ending == "built" and result.diagnosis.causes
    if hides_errors or result.ending not in ("built", "interrupted"):
        printer.remainder(result.report)
        say()
        _print_diagnosis(result.diagnosis, say)
        causes = {cause.rule for cause in result.diagnosis.causes}
        if any(f.fix == "unsafe" and f.rule in causes for f in result.report.remaining):
            say.paragraph(
                "The fix for this is among the unsafe ones above: add --unsafe-fixes.", "green"
            )
        elif "cuda-arch" in causes - {finding.rule for finding in result.report.remaining}:
            say.paragraph(
                "archfix sees no build file that gives that architecture to nvcc. It may come "
                "from the build command, the environment, an earlier build's CMakeCache.txt, or a "
                "script that computes it."
            )
    elif any(f.rule == "cuda-arch" and language_of(f.path) == "make" for f in fixed):
        say.paragraph(
            "make does not recompile a file because its flags changed. If this tree held objects "
            "from an earlier build, clean it and build again."
        )
    say.paragraph(_verdict(result), bold=True)
    if result.fixed:
        say(f"To undo this run: {archfix_command('revert', repo)}")


def _verdict(result: "BuildResult") -> str:
    from archfix.cli.report_text import flags_named

    causes, report = result.diagnosis.causes, result.report
    lacking = [report.inactive[cause.rule] for cause in causes if cause.rule in report.inactive]
    if result.ending == "manual" and lacking:
        return f"Stopped: the rule for this error did not run. Add {flags_named(lacking[0])}."
    if result.ending == "built" and causes:
        return "The command exited with 0, but its output holds the errors above."
    if result.ending == "built" and report.remaining:
        left = counted(len(report.remaining), "finding")
        return f"{_ENDINGS['built']} {left} did not stop it; `archfix check` lists each."
    return _ENDINGS[result.ending]
