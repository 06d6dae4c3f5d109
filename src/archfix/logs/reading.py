"""Streams a log as people save and paste it, in pieces that end at a line's end."""

import codecs
import re
from collections.abc import Iterator
from typing import BinaryIO

from archfix.logs.translations import in_english

_CHUNK_BYTES = 1 << 20
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "gb18030"]
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x1b\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\)")
# Where a paste lost its newlines, MSBuild's and BuildKit's prefixes still show the lines.
_LOST_NEWLINE = re.compile(r" (?=\d{1,3}>(?![>=])|#\d{1,3} \d+\.\d+ )")
_PREFIX = re.compile(r"\s*(?:\d{4}-\d\d-\d\dT[\d:.]+Z )?(?:\d+>|#\d+ (?:\d+\.\d+ )?|\d+\.\d+ )?\s*")
_QUOTES = str.maketrans("\u2018\u2019`\xa0\uff1a", "''' :")
_LONG_LINE = 2000
WINDOW = 400
"""How much of a line counts as being near a match."""


def pieces(stream: BinaryIO) -> Iterator[str]:
    decoder, held = None, ""
    while chunk := stream.read(_CHUNK_BYTES):
        if not decoder and (not chunk.isascii() or b"\0" in chunk):
            decoder = codecs.getincrementaldecoder(_encoding_of(chunk))(errors="replace")
        text = held + (decoder.decode(chunk) if decoder else chunk.decode())
        cut = len(text)
        if len(chunk) == _CHUNK_BYTES:
            cut = text.rfind("\n") + 1 or text.rfind(" ") + 1 or cut
        held = text[cut:]
        yield _cleaned(text[:cut])
    yield _cleaned(held)


def _encoding_of(chunk: bytes) -> str:
    from charset_normalizer import from_bytes

    if len(chunk) == _CHUNK_BYTES and b"\0" not in chunk:
        # Whole lines only, so that no character is cut in two.
        chunk = chunk[: chunk.rfind(b"\n") + 1]
    best = from_bytes(chunk, cp_isolation=_ENCODINGS, threshold=1.0).best()
    return best.encoding if best else "utf_8"


def _cleaned(text: str) -> str:
    text = _COLOUR.sub("", text) if "\x1b" in text else text
    return text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff")


def lines_in(raw: str) -> Iterator[str]:
    """One physical line as the lines that the tools printed, in English and without prefixes."""
    for line in _LOST_NEWLINE.split(raw) if len(raw) > _LONG_LINE else (raw,):
        prefix = _PREFIX.match(line)
        line = line[prefix.end() if prefix else 0 :].rstrip()
        yield in_english(line if line.isascii() else line.translate(_QUOTES))


def excerpt(line: str, match: re.Match[str]) -> str:
    if len(line) <= WINDOW:
        return line
    start = max(match.start() - WINDOW // 3, 0)
    before = "..." if start else ""
    after = "..." if start + WINDOW < len(line) else ""
    return before + line[start : start + WINDOW].strip() + after
