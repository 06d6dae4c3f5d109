"""`install`."""

import signal
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from archfix.cli import options as flags
from archfix.cli.terminal import print_fields
from archfix.errors import ArchfixError

Files = list[Path] | None
Words = list[str] | None


@flags.with_shared_flags
def install(
    context: typer.Context,
    specs: Annotated[
        Words, typer.Argument(metavar="[SPEC]...", help="What pip would take.")
    ] = None,
    files: Annotated[
        Files, Option("--requirement", "-r", metavar="FILE", help="Install what this file lists.")
    ] = None,
    constraint: Annotated[
        Files, Option("--constraint", "-c", metavar="FILE", help="Keep to these versions.")
    ] = None,
    editable: Annotated[
        Words,
        Option(
            "--editable", "-e", metavar="PATH", help="Patch a folder where it lies, and link to it."
        ),
    ] = None,
    index_url: Annotated[
        str | None, Option("--index-url", "-i", metavar="URL", help="As for pip.")
    ] = None,
    extra_index_url: Annotated[Words, Option(metavar="URL", help="As for pip.")] = None,
    find_links: Annotated[
        Words, Option("--find-links", "-f", metavar="URL", help="As for pip.")
    ] = None,
    no_index: Annotated[bool, Option("--no-index", help="As for pip.")] = False,
    no_binary: Annotated[Words, Option(metavar="NAMES", help="As for pip.")] = None,
    pre: Annotated[bool, Option("--pre", help="As for pip.")] = False,
    no_deps: Annotated[bool, Option("--no-deps", help="As for pip.")] = False,
    # Many projects' instructions give this flag, and it is what archfix does anyway.
    no_build_isolation: Annotated[bool, Option("--no-build-isolation", hidden=True)] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Print the diffs; run and install nothing.")
    ] = False,
    rebuild: Annotated[
        bool, Option("--rebuild", help="Build what is named, even if installed or cached.")
    ] = False,
    replace_torch: Annotated[
        bool, Option("--replace-torch", help="Let a requirement change torch.")
    ] = False,
    save_patches: Annotated[
        Path | None, Option(metavar="DIR", help="Write each package's patch here.")
    ] = None,
    use_patches: Annotated[
        Path | None, Option(metavar="DIR", help="Apply these patches, and no other fix.")
    ] = None,
    wheel_dir: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the built wheels here too.")
    ] = None,
    cache_dir: Annotated[
        Path | None,
        Option(metavar="DIR", envvar="ARCHFIX_CACHE_DIR", help="Default: your user's cache."),
    ] = None,
    max_builds: flags.MaxBuilds = 10,
    verbose: Annotated[
        bool, Option("--verbose", "-v", help="Show the builds' output, and every place.")
    ] = False,
    output: flags.Output = flags.Format.text,
) -> None:
    """Install as pip does, but patch what must be built from source."""
    from platformdirs import user_cache_path

    from archfix.cli.install_text import ProgressPrinter, print_outcomes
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
    # The flags that are "as for pip" are read here, by their names.
    request.settings.add(context.params | {"extra_index_urls": extra_index_url}, Path())
    request.add_words(specs or ())
    request.add_words(editable or (), editable=True)
    # To name torch on the command line is to ask for that one.
    replace_torch |= "torch" in request.named
    for path in files or ():
        request.add_file(path)
    for path in constraint or ():
        request.add_file(path, constraints=True)

    options = flags.options_from(context)
    # A wrong flag is refused before anything is fetched.
    target_for(options)
    environment = Environment.of(options.python)
    options = replace(options, python=environment.python)
    request.configure(environment.settings())
    choices = Choices(
        cache_dir=(cache_dir or user_cache_path("archfix", appauthor=False)).absolute(),
        dry_run=dry_run,
        no_deps=no_deps,
        rebuild=rebuild,
        replace_torch=replace_torch,
        max_builds=max_builds,
        save_patches=save_patches,
        use_patches=use_patches,
        wheel_dir=wheel_dir,
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="archfix-", ignore_cleanup_errors=True) as work:
        builder = Builder(
            environment, request.settings, options, choices, ProgressPrinter(verbose), Path(work)
        )
        outcomes = Installer(request, builder).run()
    if output is flags.Format.json:
        packages = [outcome.as_json() for outcome in outcomes]
        print_fields(
            python=environment.python, target=target_for(options).as_json(), packages=packages
        )
    else:
        print_outcomes(outcomes, dry_run, verbose)
    raise typer.Exit(0 if all(outcome.is_usable for outcome in outcomes) else 1)
