"""`build`."""

import signal
import sys
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import archfix
from archfix.cli import options as flags
from archfix.cli.diagnosis_text import print_diagnosis
from archfix.cli.fixing import asking_for_cuda
from archfix.cli.terminal import Printer, counted, duration, print_json
from archfix.command_text import archfix_command

if TYPE_CHECKING:
    from archfix.cli.report_text import ReportPrinter
    from archfix.engine.build_loop import BuildResult
    from archfix.engine.fetched import Repaired
    from archfix.engine.products import Problem

_ENDINGS = {
    "built": "The build succeeded.",
    "unknown": "Stopped: archfix does not know this error.",
    "manual": "Stopped: the next step is yours, and is given above.",
    "repeated": "Stopped: the same error came back after its fix.",
    "limit": "Stopped: the limit of builds is reached (--max-builds).",
    "interrupted": "Interrupted. Every file is whole.",
}
# A file's time may lag the clock by a tick of the kernel.
_CLOCK_SLACK = 0.02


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
    max_builds: flags.MaxBuilds = 10,
    verbose: flags.Verbose = False,
    output: flags.Output = flags.Format.text,
) -> None:
    """Fix, build, read the errors, fix, and build again."""
    from archfix.cli.report_text import ReportPrinter
    from archfix.engine import build_loop
    from archfix.engine.products import problems_after_build
    from archfix.engine.running import Command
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

    def show(data: bytes) -> None:
        stream = (sys.stderr if as_json else sys.stdout).buffer
        stream.write(data)
        stream.flush()

    def waiting(seconds: float) -> None:
        Printer(to_stderr=True)(f"archfix: still building, {duration(seconds)}")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    started = time.time() - _CLOCK_SLACK
    with asking_for_cuda():
        result = build_loop.build(session, Command(command, show, waiting), max_builds, announce)
    problems = problems_after_build(session, started) if result.ending == "built" else []
    repaired = [source for source in result.fetched.by_folder.values() if source.changes]
    if as_json:
        print_json(_as_json(result, repaired, problems))
    else:
        _print_summary(result, say, printer)
        for source in repaired:
            _print_repaired(source, say, printer)
        for note in result.left_out:
            say.paragraph(note, "yellow")
        for problem in problems:
            say.paragraph(problem.message, "red")
        say.paragraph(_verdict(result, problems), bold=True)
        if result.fixed:
            say(f"To undo this run: {archfix_command('revert', repo)}")
    raise typer.Exit(0 if result.ending == "built" else 1)


def _as_json(
    result: "BuildResult", repaired: list["Repaired"], problems: list["Problem"]
) -> dict[str, object]:
    outcome = {
        "findings": [asdict(finding) for finding in (*result.fixed, *result.report.remaining)],
        "ending": result.ending,
        "builds": result.builds,
        "taken_back": result.taken_back,
        "left_out": result.left_out,
        "changed": sorted(
            [change.path for change in result.changes]
            + [f"{s.folder}/{change.path}" for s in repaired for change in s.changes]
        ),
        "problems": [problem._asdict() for problem in problems],
        "fetched": [
            {
                "name": source.name,
                "folder": source.folder,
                "patch": source.patch,
                "findings": [asdict(finding) for finding in source.fixed + source.remaining],
            }
            for source in repaired
        ],
    }
    return result.report.as_json() | result.diagnosis.as_json() | outcome


def _print_summary(result: "BuildResult", say: Printer, printer: "ReportPrinter") -> None:
    from archfix.text.languages import language_of

    fixed = sorted(result.fixed, key=lambda finding: (finding.path, finding.line))
    printer.findings("Fixed:", fixed, "green")
    if result.taken_back:
        say.paragraph(f"Taken back, as it did not help: {', '.join(result.taken_back)}")
    hides_errors = result.ending == "built" and result.diagnosis.causes
    if result.ending == "interrupted":
        if result.diagnosis.first_error:
            say.paragraph("Until it was interrupted, the build showed this:", bold=True)
            print_diagnosis(result.diagnosis, say)
    elif hides_errors or result.ending != "built":
        left = [f for source in result.fetched.by_folder.values() for f in source.remaining]
        report = replace(result.report, findings=result.report.findings + left)
        printer.remainder(report)
        say()
        print_diagnosis(result.diagnosis, say)
        causes = {cause.rule for cause in result.diagnosis.causes}
        if any(f.fix == "unsafe" and f.rule in causes for f in report.remaining):
            say.paragraph(
                "The fix for this is among the unsafe ones above: add --unsafe-fixes.", "green"
            )
        elif result.diagnosis.dependencies:
            return
        elif "cuda-arch" in causes - {finding.rule for finding in report.remaining}:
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


def _print_repaired(source: "Repaired", say: Printer, printer: "ReportPrinter") -> None:
    printer.findings(f"Fixed in {source.name}, which CMake fetched:", source.fixed, "green")
    copy = f"{source.name}.patch"
    say(f"A new build folder fetches it afresh. To keep the fix, copy {source.patch} to the")
    say("folder that declares it, and add this to its FetchContent_Declare or ExternalProject_Add:")
    say(f'  PATCH_COMMAND archfix apply --patch "${{CMAKE_CURRENT_LIST_DIR}}/{copy}"')
    say(f"For CPMAddPackage, add: PATCHES {copy}")


def _verdict(result: "BuildResult", problems: list["Problem"]) -> str:
    from archfix.cli.report_text import flags_named

    causes, report = result.diagnosis.causes, result.report
    lacking = [report.inactive[cause.rule] for cause in causes if cause.rule in report.inactive]
    if result.ending == "manual" and lacking:
        return f"Stopped: the rule for this error did not run. Add {flags_named(lacking[0])}."
    if problems:
        return "The command exited with 0, but what it made will not work: see above."
    if result.ending == "built" and causes:
        return "The command exited with 0, but its output holds the errors above."
    if result.ending == "built" and report.remaining:
        left = counted(len(report.remaining), "finding")
        return f"{_ENDINGS['built']} {left} did not stop it; `archfix check` lists each."
    return _ENDINGS[result.ending]
