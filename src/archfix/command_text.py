"""Text that archfix prints: commands for the user to run, and names that are not its own."""

import os
import re
import shlex
import subprocess

# Controls but the tab, Unicode's line breaks, the marks that reorder text, and undecodable bytes.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line, which sends nothing to a terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def command_text(*words: str) -> str:
    """Quoted for this machine's shell, so that a path stays one word."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def archfix_command(command: str, repo: object, *flags: str) -> str:
    place = () if repo is None or str(repo) == "." else ("--repo", str(repo))
    return command_text("archfix", command, *place, *flags)
