"""A change to one file, and changes as a diff that `git apply` takes."""

import difflib
import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

_CONTEXT = 3
_RESYNC_LINES = 4
_WINDOW = 400


class Change(NamedTuple):
    """`None` stands for a file that does not exist."""

    path: str
    before: bytes | None
    after: bytes | None

    def reversed(self) -> "Change":
        return Change(self.path, self.after, self.before)


def combined(earlier: Sequence[Change], later: Sequence[Change]) -> list[Change]:
    merged = {change.path: change for change in earlier}
    for change in later:
        first = merged.get(change.path)
        # If something else edited the file in between, that edit is what a revert goes back to.
        if first and first.after == change.before:
            change = change._replace(before=first.before)
        merged[change.path] = change
    return list(merged.values())


def split_lines(data: bytes | None) -> list[bytes]:
    """Splits at LF only, as git does."""
    return io.BytesIO(data or b"").readlines()


def diff_of(changes: Iterable[Change], plain: bool = False) -> bytes:
    """git reads its own form from the top of a clone, and a `plain` one from where it runs."""
    return b"".join(line for change in changes for line in _file_diff(change, plain))


def _quoted(prefix: bytes, path: str) -> bytes:
    name = prefix + os.fsencode(path)
    escaped = re.sub(rb'[\x00-\x1f"\\]', lambda match: b"\\%03o" % match[0][0], name)
    return name if escaped == name else b'"' + escaped + b'"'


def _file_diff(change: Change, plain: bool) -> Iterator[bytes]:
    old, new = _quoted(b"a/", change.path), _quoted(b"b/", change.path)
    yield b"diff %s %s %s\n" % (b"-u" if plain else b"--git", old, new)
    if change.before is None and not plain:
        yield b"new file mode 100644\n"
    if change.after is None and not plain:
        yield b"deleted file mode 100644\n"
    tab = b"\t" if " " in change.path else b""
    yield b"--- %s\n" % (b"/dev/null" if change.before is None else old + tab)
    yield b"+++ %s\n" % (b"/dev/null" if change.after is None else new + tab)
    before, after = split_lines(change.before), split_lines(change.after)
    for group in _Matcher(before, after).get_grouped_opcodes(_CONTEXT):
        ranges = _range(group[0][1], group[-1][2]), _range(group[0][3], group[-1][4])
        yield b"@@ -%s +%s @@\n" % ranges
        for tag, i1, i2, j1, j2 in group:
            marked = [(b" " if tag == "equal" else b"-", line) for line in before[i1:i2]]
            marked += [(b"+", line) for line in after[j1:j2] if tag != "equal"]
            for mark, line in marked:
                yield mark + line
                if not line.endswith(b"\n"):
                    yield b"\n\\ No newline at end of file\n"


def _range(start: int, end: int) -> bytes:
    return b"%d,%d" % (start + (end > start), end - start)


class _Matcher(difflib.SequenceMatcher[bytes]):
    """Matches lines a window at a time: difflib alone is quadratic in a long file's edits."""

    def __init__(self, before: list[bytes], after: list[bytes]) -> None:
        super().__init__(None, [], [])
        self._before, self._after = before, after

    def get_matching_blocks(self) -> list[difflib.Match]:
        before, after = self._before, self._after
        blocks, i, j = [], 0, 0
        while i < len(before) and j < len(after):
            size = 0
            while (
                i + size < len(before)
                and j + size < len(after)
                and before[i + size] == after[j + size]
            ):
                size += 1
            blocks.append(difflib.Match(i, j, size))
            i, j = i + size, j + size
            *short, (i, j, _) = self._resync(i, j)
            blocks += short
        blocks = [block for block in blocks if block.size]
        return [*blocks, difflib.Match(len(before), len(after), 0)]

    def _resync(self, i: int, j: int) -> list[difflib.Match]:
        """The short matches after a difference, and last the place where matching goes on."""
        found: list[difflib.Match] = []
        for window in (_WINDOW // 20, _WINDOW):
            old, new = self._before[i : i + window], self._after[j : j + window]
            blocks = difflib.SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
            found = []
            for a, b, size in blocks:
                found.append(difflib.Match(i + a, j + b, size))
                if size >= _RESYNC_LINES:
                    return found
            if len(blocks) > _RESYNC_LINES:
                return found[:-1]
        return found
