"""UTF-8 comments that swallow what follows them when MSVC reads the file as GBK."""

import re
from collections.abc import Iterator

from archfix.cpp.code import comments
from archfix.project import Project
from archfix.project.build.model import require_flag
from archfix.text.faults import Fault
from archfix.text.source import BOM, Source, decode

_RISKY_END = re.compile(r"[^\x00-\x7f](?:\n|\*/)")
_PAIRS = re.compile(rb"(?:[\x81-\xfe].|[\x00-\x80\xff])*", re.DOTALL)


def check(source: Source, project: Project) -> Iterator[Fault]:
    # With a BOM MSVC knows the encoding, and a file that is not UTF-8 is in the local one.
    if (
        source.data.isascii()
        or decode(source.data[:3]) == BOM
        or not _RISKY_END.search(source.text)
        or re.search("[\udc80-\udcff]", source.text)
    ):
        return
    for comment in comments(source.text):
        is_line = comment[0].startswith("//")
        body = comment[0] if is_line else comment[0].removesuffix("*/")
        if body.isascii() or _PAIRS.fullmatch(body.rpartition("\n")[2].encode()):
            continue
        start, end = source.line_span(min(comment.end() + 1, len(source.text)))
        if not is_line or project.code(source).masked[start:end].strip():
            reason = "under a Chinese code page this UTF-8 comment swallows what follows it"
            yield from require_flag(project, source, comment.start(), "/utf-8", reason)
            return
