"""Finds a log's first error, whether or not a signature knows it."""

import re
from itertools import takewhile

from archfix.logs.hits import Scan
from archfix.logs.reading import WINDOW, excerpt, lines_in

_REAL_ERROR = re.compile(
    r"(?i)\berror\b {0,4}(?:[A-Z]+\d+ ?)?:|\bfatal\b|undefined reference|multiple definition"
    r"|\w+(?:Error|NotFound): |\w*Exception: |\bAssertionError$|CMake Error|:\d+: ?\*\*\* |错误"
    # Cython labels its warnings, and not its errors.
    r"|^\S+\.p(?:yx|xd|xi):\d+:\d+: "
)
_SYMPTOM = re.compile(
    r"(?i)make(?:\[\d+\])?: ?\*\*\*|subprocess-exited|returned non-zero|failed with exit"
    r"|MSB3721|ld returned|Error compiling objects"
)
# Shells and linkers fail without the word "error", but builds often survive such lines too.
_COMPLAINT = re.compile(
    r"(?i): (?:command )?not found|No such file|is not recognized as|cannot (?:find|open|execute)"
    r"|No rule to make target|没有那个文件|Permission denied|can't cd|No module named"
    r"|Segmentation fault|Exec format error"
)
_STOPPED = re.compile(
    r"(?i)(?:make(?:\[\d+\])?|scons): ?\*\*\*|build stopped|failed with exit|ld returned"
)
# Many builds ask git for their version, and go on without an answer.
_NO_VERSION = re.compile(r"(?i)fatal: (?:not a git repository|No names found|No tags can describe)")
_OF_A_COMPILER = re.compile(
    r"\d\)? ?[:;] (?:fatal )?error\b|(?:nvcc|ptxas|nvlink) (?:fatal|error)|undefined reference"
)
_PIP_REPORTS = re.compile(r".*error: subprocess-exited-with-error.*\n(?:.*\n){2,4}.*See above")
_CMAKE_HEADING = re.compile(r"(?i)CMake Error\b.*:")
_CMAKE_MESSAGE_END = re.compile(r"(?i)$|-- |Call Stack|CMake (?:Error|Warning)")


class FirstError:
    """Fills in a scan's `first_error` and `first_symptom`."""

    def __init__(self, scan: Scan) -> None:
        self._scan = scan
        self._complaint = ""

    def note(self, line: str) -> None:
        scan = self._scan
        if scan.first_error:
            if _NO_VERSION.match(scan.first_error) and (later := _OF_A_COMPILER.search(line)):
                scan.first_error = excerpt(line, later)
            return
        error, complaint = _REAL_ERROR.search(line), _COMPLAINT.search(line)
        if error and not _SYMPTOM.search(line):
            scan.first_error = excerpt(line, error)
        elif symptom := error or _STOPPED.search(line):
            if not scan.first_symptom:
                scan.first_symptom = self._complaint or excerpt(line, complaint or symptom)
        elif "recipe for target" not in line:
            self._complaint = excerpt(line, complaint) if complaint else ""

    def note_pips_report(self, text: str, start: int, end: int) -> None:
        """A setup script may give up with a plain sentence, which is then the only error."""
        scan = self._scan
        # Without --verbose, pip puts the output below its report.
        if scan.last_words or not _PIP_REPORTS.match(text, start, end + WINDOW):
            return
        for line in lines_in(text[max(start - WINDOW, 0) : start].rstrip().rpartition("\n")[2]):
            scan.last_words = line
            is_explained = scan.first_error or "subprocess-exited" not in scan.first_symptom
            if not (is_explained or _SYMPTOM.search(line) or "Running command" in line):
                scan.first_error = line

    def note_end(self, tail: str) -> None:
        """A complaint that ends the log is one that the build did not survive."""
        for line in lines_in(tail.rstrip().rpartition("\n")[2]):
            if not self._scan.first_symptom and (complaint := _COMPLAINT.search(line)):
                self._scan.first_symptom = excerpt(line, complaint)

    def add_cmake_message(self, text: str, heading_end: int) -> None:
        """CMake's heading only says where. The paragraph below it says what."""
        if _CMAKE_HEADING.fullmatch(self._scan.first_error):
            below = text[heading_end + 1 : heading_end + WINDOW]
            lines = (line for raw in below.split("\n") for line in lines_in(raw))
            paragraph = takewhile(lambda line: not _CMAKE_MESSAGE_END.match(line), lines)
            self._scan.first_error += "".join(f" {line}" for line in paragraph)
