"""Runs a build command, copies its output, and says that a silent one is still at work."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from archfix.errors import ArchfixError

_GRACE_SECONDS = 5
QUIET_SECONDS = 30.0


@dataclass(frozen=True)
class Command:
    words: Sequence[str]
    output: Callable[[bytes], None]
    waiting: Callable[[float], None] = lambda _seconds: None
    """Called with the command's age, for each stretch in which it has printed nothing."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """Set on top of this process's environment."""
    seconds: float | None = None
    """After these it is ended."""

    def run(self, folder: Path, log: Callable[[bytes], object]) -> int:
        with self._start(folder) as process, watching(self.waiting) as heard:
            limit = threading.Timer(self.seconds or 0, _end, [process])
            try:
                if self.seconds:
                    limit.start()
                while process.stdout and (data := process.stdout.read(1 << 16)):
                    heard.set()
                    log(data)
                    self.output(data)
                return process.wait()
            except BaseException:
                _end(process)
                raise
            finally:
                limit.cancel()

    def _start(self, folder: Path) -> "subprocess.Popen[bytes]":
        try:
            # In a group of its own, so that Ctrl-C can end every compiler that the build started.
            return subprocess.Popen(
                self.words,
                cwd=folder,
                env={**self._defaults(), **os.environ, **self.variables},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                bufsize=0,
                start_new_session=True,
            )
        except OSError as error:
            raise ArchfixError(
                f"cannot run '{self.words[0]}': {error.strerror}. Any fixes are made, and `archfix "
                "revert` undoes them. For a line with && or variables, use: "
                "archfix build -- sh -c '...'"
            ) from error

    def _defaults(self) -> dict[str, str]:
        # Otherwise pip shows a build's output only once it has failed.
        defaults = {"PIP_VERBOSE": "1"}
        if not any("install" in word for word in self.words):
            # make goes on past an error, so that one round shows many; not where it may then
            # install. Only GNU make reads this variable; nmake would read MAKEFLAGS.
            defaults["GNUMAKEFLAGS"] = "-k"
        return defaults


@contextlib.contextmanager
def watching(waiting: Callable[[float], None]) -> Iterator[threading.Event]:
    """Calls `waiting` for each quiet stretch. Setting the event says that there was output."""
    heard, ended, started = threading.Event(), threading.Event(), time.monotonic()

    def watch() -> None:
        while not ended.wait(QUIET_SECONDS):
            if not heard.is_set():
                waiting(time.monotonic() - started)
            heard.clear()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield heard
    finally:
        ended.set()


def _end(process: "subprocess.Popen[bytes]") -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True)
        return
    # The gentle signal first: make then deletes the half-written target.
    for number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, number)
            process.wait(_GRACE_SECONDS)
