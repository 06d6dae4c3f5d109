"""`install`."""

import re
import signal
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from archfix.cli import options as flags
from archfix.cli.terminal import Printer, counted, duration, print_diff, print_fields
from archfix.cli.troubleshooting import print_diagnosis
from archfix.errors import ArchfixError

if TYPE_CHECKING:
    from archfix.installing.choices import Outcome

_STATUSES = {
    "present": "was there already",
    "installed": "installed by pip",
    "built": "built and installed",
    "cached": "installed from an earlier build",
    "to-install": "left to pip",
    "to-build": "would be built",
    "failed": "FAILED",
}
_STEP = re.compile(rb"\[ *\d+(?:/\d+|%)\]")
_SECONDS_BETWEEN_STEPS = 10


def _option(*names: str, metavar: str, help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(*names, metavar=metavar, help=help)
    return option


Files = list[Path] | None
Words = list[str] | None


@flags.with_shared_flags
def install(
    context: typer.Context,
    specs: Annotated[
        Words, typer.Argument(metavar="[SPEC]...", help="What pip would take.")
    ] = None,
    files: Annotated[
        Files, _option("--requirement", "-r", metavar="FILE", help="Install what this file lists.")
    ] = None,
    constraint: Annotated[
        Files, _option("--constraint", "-c", metavar="FILE", help="Keep to these versions.")
    ] = None,
    editable: Annotated[
        Words,
        _option(
            "--editable", "-e", metavar="PATH", help="Patch a folder where it lies, and link to it."
        ),
    ] = None,
    index_url: Annotated[
        str | None, _option("--index-url", "-i", metavar="URL", help="As for pip.")
    ] = None,
    extra_index_url: Annotated[Words, _option(metavar="URL", help="As for pip.")] = None,
    find_links: Annotated[
        Words, _option("--find-links", "-f", metavar="URL", help="As for pip.")
    ] = None,
    no_index: Annotated[bool, typer.Option("--no-index", help="As for pip.")] = False,
    no_binary: Annotated[Words, _option(metavar="NAMES", help="As for pip.")] = None,
    pre: Annotated[bool, typer.Option("--pre", help="As for pip.")] = False,
    no_deps: Annotated[bool, typer.Option("--no-deps", help="As for pip.")] = False,
    # Many projects' instructions give this flag, and it is what archfix does anyway.
    no_build_isolation: Annotated[bool, typer.Option("--no-build-isolation", hidden=True)] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the diffs; run and install nothing.")
    ] = False,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Build what is named, even if installed or cached.")
    ] = False,
    replace_torch: Annotated[
        bool, typer.Option("--replace-torch", help="Let a requirement change torch.")
    ] = False,
    save_patches: Annotated[
        Path | None, _option(metavar="DIR", help="Write each package's patch here.")
    ] = None,
    use_patches: Annotated[
        Path | None, _option(metavar="DIR", help="Apply these patches, and no other fix.")
    ] = None,
    wheel_dir: Annotated[
        Path | None, _option(metavar="DIR", help="Keep the built wheels here too.")
    ] = None,
    cache_dir: Annotated[
        Path | None,
        typer.Option(metavar="DIR", envvar="ARCHFIX_CACHE_DIR", help="Default: your user's cache."),
    ] = None,
    max_builds: flags.MaxBuilds = 10,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Show the builds' output, and every place.")
    ] = False,
    output: flags.Output = flags.Format.text,
) -> None:
    """Install as pip does, but patch what must be built from source."""
    from platformdirs import user_cache_path

    from archfix.engine.session import target_for
    from archfix.installing.builder import Builder
    from archfix.installing.choices import Choices
    from archfix.installing.environment import Environment
    from archfix.installing.index import IndexSettings
    from archfix.installing.installer import Installer
    from archfix.installing.requirements import Request

    if not (specs or files or editable):
        raise ArchfixError("name what to install, as in `archfix install -r requirements.txt`.")
    if use_patches and not use_patches.is_dir():
        raise ArchfixError(f"--use-patches: '{use_patches}' is not a folder.")
    request = Request(IndexSettings())
    request.settings.add(context.params | {"extra_index_urls": extra_index_url}, Path())
    request.add_words(specs or ())
    request.add_words(editable or (), editable=True)
    # To name torch on the command line is to ask for that one.
    replace_torch |= any(wanted.name == "torch" for wanted in request.wanted)
    for path in files or ():
        request.add_file(path)
    for path in constraint or ():
        request.add_file(path, constraints=True)

    options = flags.options_from(context)
    target_for(options)
    environment = Environment.of(options.python)
    options = replace(options, python=environment.python)
    request.settings.configured = environment.settings()
    cache = (cache_dir or user_cache_path("archfix", appauthor=False)).absolute()
    choices = Choices(
        cache,
        dry_run,
        no_deps,
        rebuild,
        replace_torch,
        max_builds,
        save_patches,
        use_patches,
        wheel_dir,
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="archfix-", ignore_cleanup_errors=True) as work:
        builder = Builder(
            environment, request.settings, options, choices, _Progress(verbose), Path(work)
        )
        outcomes = Installer(request, builder).run()
    if output is flags.Format.json:
        packages = [outcome.as_json() for outcome in outcomes]
        print_fields(
            python=environment.python, target=target_for(options).as_json(), packages=packages
        )
    else:
        _print_outcomes(outcomes, dry_run, verbose)
    raise typer.Exit(0 if all(outcome.is_usable for outcome in outcomes) else 1)


class _Progress:
    def __init__(self, verbose: bool) -> None:
        self._say, self._verbose = Printer(to_stderr=True), verbose
        self._started = self._last = time.monotonic()

    def step(self, text: str) -> None:
        self._started = self._last = time.monotonic()
        self._say(f"archfix: {text}")

    def output(self, data: bytes) -> None:
        if self._verbose:
            sys.stderr.buffer.write(data)
            sys.stderr.buffer.flush()
        elif time.monotonic() - self._last >= _SECONDS_BETWEEN_STEPS:
            self._show(b"".join(_STEP.findall(data)[-1:]).decode() or "building")

    def waiting(self, _seconds: float) -> None:
        self._show("still building")

    def _show(self, state: str) -> None:
        self._last = time.monotonic()
        self._say(f"  {state}, {duration(self._last - self._started)}")


def _print_outcomes(outcomes: list["Outcome"], dry_run: bool, verbose: bool) -> None:
    from archfix.cli.report_text import ReportPrinter

    say = Printer(to_stderr=dry_run)
    printer = ReportPrinter(say, verbose)
    reports = [outcome.report for outcome in outcomes if outcome.report]
    if reports:
        printer.target(reports[0])
    for outcome in outcomes:
        if dry_run and outcome.diff:
            Printer()(f"# {outcome.title}")
            print_diff(outcome.diff)
        if report := outcome.report:
            fixed = [finding for finding in report.findings if finding.in_diff]
            printer.findings(
                f"{'To fix' if dry_run else 'Fixed'} in {outcome.title}:", fixed, "green"
            )
            if (dry_run or not outcome.is_usable) and (report.remaining or report.inactive):
                say.paragraph(f"Not fixed in {outcome.title}:", bold=True)
                printer.remainder(report)
        if outcome.diagnosis:
            say.paragraph(
                f"The build of {outcome.title} failed. Its log is {outcome.log}", "red", bold=True
            )
            if outcome.diagnosis.causes or outcome.diagnosis.first_error == outcome.cause:
                print_diagnosis(outcome.diagnosis, say)
    say()
    for outcome in outcomes:
        _print_line(outcome, dry_run, say)
    if broken := [outcome.name for outcome in outcomes if not outcome.is_usable]:
        rest = "" if dry_run or len(broken) == len(outcomes) else " The others are installed."
        say.paragraph(f"Not usable: {', '.join(broken)}.{rest}", "red", bold=True)
    else:
        done = "Nothing was run or installed." if dry_run else "All is installed."
        say.paragraph(done, bold=True)


def _print_line(outcome: "Outcome", dry_run: bool, say: Printer) -> None:
    status = (
        "built already" if dry_run and outcome.status == "cached" else _STATUSES[outcome.status]
    )
    files = len(re.findall(rb"(?m)^diff --git ", outcome.diff))
    patched = f", {counted(files, 'file')} patched" if files and not outcome.cause else ""
    needed = f" (for {outcome.needed_by})" if outcome.needed_by else ""
    cause = f": {outcome.cause}" if outcome.cause else ""
    say(f"{outcome.title}{needed}: {status}{patched}{cause}", None if outcome.is_usable else "red")
    for problem in outcome.problems:
        say(f"  But {problem.message}", "red")
    for note in outcome.notes:
        say(f"  {note}")
