"""Runs the command line in forks of a process that has imported it, as a start costs 0.4 s.

That process has asked nothing of the machine, so a fork knows no more than a new one would.
"""

import io
import json
import os
import pkgutil
import subprocess
import sys
import tempfile
from contextlib import redirect_stdout
from functools import cache
from importlib import import_module
from pathlib import Path

STREAMS = ("stdin", "stdout", "stderr")


@cache
def _server():
    variables = {**os.environ, "PYTHONIOENCODING": "utf-8"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, __file__], env=variables, text=True, **pipes)


def run_forked(arguments, cwd, variables, stdin):
    """The exit status, and the bytes of both streams."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "stdin").write_bytes(stdin)
        request = [arguments, os.path.abspath(cwd or "."), variables, folder]
        print(json.dumps(request, default=os.fspath), file=_server().stdin, flush=True)
        status = int(_server().stdout.readline())
        return status, *(Path(folder, name).read_bytes() for name in STREAMS[1:])


def _serve():
    del sys.path[0]
    import archfix
    from archfix.catalogue import load_catalogue
    from archfix.cli import main

    for module in pkgutil.walk_packages(archfix.__path__, "archfix."):
        if module.name != "archfix.__main__":
            import_module(module.name)
    load_catalogue()
    # Typer loads its validators for the first option that it reads.
    with redirect_stdout(io.StringIO()):
        archfix.cli.app(["rules"], standalone_mode=False)
    while line := sys.stdin.readline():
        if child := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
        else:
            _become(*json.loads(line))
            main()


def _become(arguments, cwd, variables, folder):
    for number, name in enumerate(STREAMS):
        os.dup2(os.open(Path(folder, name), os.O_RDWR | os.O_CREAT), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(variables)
    sys.argv[1:] = arguments


if __name__ == "__main__":
    _serve()
