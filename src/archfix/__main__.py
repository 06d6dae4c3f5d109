import os
import sys

# `python -m` puts the current folder first, and a project's typer.py must not run.
if not getattr(sys.flags, "safe_path", False) and sys.path[0] in ("", os.getcwd()):
    del sys.path[0]

from archfix.cli import main

main()
