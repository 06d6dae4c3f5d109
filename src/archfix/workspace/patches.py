"""Turns a reviewed diff into changes to the tree as it stands."""

import codecs
import io
import os
from pathlib import Path
from typing import NamedTuple

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchedFile, PatchSet

from archfix.errors import ArchfixError
from archfix.text.source import decode, encode
from archfix.workspace import files
from archfix.workspace.changes import Change, split_lines


class _Hunk(NamedTuple):
    """Each line has its mark: a space, `-` or `+`."""

    old_start: int
    new_start: int
    lines: list[tuple[str, bytes]]

    def reversed(self) -> "_Hunk":
        flipped = [({"-": "+", "+": "-"}.get(mark, mark), text) for mark, text in self.lines]
        return _Hunk(self.new_start, self.old_start, flipped)


def changes_from_patch(root: Path, patch: bytes) -> list[Change]:
    """Files that the patch is already applied to are left out."""
    if patch.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise ArchfixError(
            "the patch is UTF-16, as PowerShell's > writes it. Save it with "
            'cmd /c "archfix apply --dry-run > fix.patch".'
        )
    patch = patch.removeprefix(codecs.BOM_UTF8)
    if patch.partition(b"\n")[0].endswith(b"\r"):
        patch = patch.replace(b"\r\n", b"\n")
    try:
        patched_files = PatchSet(io.StringIO(decode(patch), newline="\n"))
    except (UnidiffParseError, ValueError, AttributeError, UnboundLocalError) as error:
        raise ArchfixError(f"the patch is not a valid unified diff: {error}") from error
    if patch.strip() and not patched_files:
        raise ArchfixError("the patch is not a unified diff: it names no file.")
    changes: dict[str, Change] = {}
    for patched in patched_files:
        path = _path_of(patched)
        earlier = changes.get(path) or Change(path, *[files.current(root, path)] * 2)
        changes[path] = earlier._replace(after=_patched(path, earlier.after, patched))
    return [change for change in changes.values() if change.before != change.after]


def _path_of(patched: PatchedFile) -> str:
    names = set()
    for name in {patched.source_file, patched.target_file} - {"/dev/null"}:
        if name.startswith('"'):
            unescaped = encode(name[1:-1]).decode("unicode_escape", "replace")
            name = os.fsdecode(unescaped.encode("latin-1", "replace"))
        names.add(name[2:] if name[:2] in ("a/", "b/") else name)
    header = str(patched.patch_info or "")
    if len(names) != 1 or not patched or "mode 120000" in header or "\nnew mode " in header:
        raise ArchfixError(
            f"the patch renames {patched.source_file}, or makes a link, mode, binary or empty "
            "change; archfix replays text edits only."
        )
    return str(names.pop())


def _hunks(patched: PatchedFile) -> list[_Hunk]:
    hunks = []
    for hunk in patched:
        lines: list[tuple[str, bytes]] = []
        for line in hunk:
            if line.line_type == "\\" and lines:
                lines[-1] = (lines[-1][0], lines[-1][1].removesuffix(b"\n"))
            elif line.line_type in (" ", "-", "+"):
                lines.append((line.line_type, encode(line.value)))
        starts = (
            hunk.source_start - bool(hunk.source_length),
            hunk.target_start - bool(hunk.target_length),
        )
        hunks.append(_Hunk(*starts, lines))
    return hunks


def _patched(path: str, data: bytes | None, patched: PatchedFile) -> bytes | None:
    hunks = _hunks(patched)
    creates, deletes = patched.source_file == "/dev/null", patched.target_file == "/dev/null"
    if data is None and not creates:
        if deletes:
            return None
        raise ArchfixError(f"the patch changes {path}, which does not exist; nothing was written.")
    forwards = None if creates and data is not None else _replay(data, hunks)
    backwards = _replay(data, [hunk.reversed() for hunk in hunks]) if data is not None else None
    if backwards and not deletes and not (creates and backwards.data):
        # A hunk that only adds or only removes lines can fit both ways: the closer fit wins.
        if not forwards or backwards.misfit < forwards.misfit:
            return data
    if not forwards or (deletes and forwards.data):
        raise ArchfixError(f"the patch does not fit {path}; nothing was written.")
    return None if deletes else forwards.data


class _Replay(NamedTuple):
    data: bytes
    drift: int
    matched: int

    @property
    def misfit(self) -> tuple[int, int]:
        return self.drift, -self.matched


def _replay(data: bytes | None, hunks: list[_Hunk]) -> _Replay | None:
    """Line ends are compared loosely, so one patch serves LF and CRLF checkouts."""
    lines = split_lines(data)
    plain = [line.replace(b"\r\n", b"\n") for line in lines]
    result: list[bytes] = []
    position = drift = matched = 0
    for hunk in hunks:
        written = [text for mark, text in hunk.lines if mark != "+"]
        old = [text.replace(b"\r\n", b"\n") for text in written]
        at = hunk.old_start
        if not (position <= at <= len(lines)) or plain[at : at + len(old)] != old:
            fits = (
                i for i in range(position, len(plain)) if old and plain[i : i + len(old)] == old
            )
            at = min(fits, key=lambda index: abs(index - hunk.old_start), default=-1)
        if at < 0:
            return None
        found = lines[at : at + len(old)]
        newline = b"\r\n" if any(line.endswith(b"\r\n") for line in found) else b"\n"
        result += lines[position:at]
        drift, matched, position = drift + abs(at - hunk.old_start), matched + len(old), at
        for mark, text in hunk.lines:
            if mark == "+":
                converted = text.replace(b"\r\n", b"\n").replace(b"\n", newline)
                result.append(text if found == written else converted)
            else:
                if mark == " ":
                    result.append(lines[position])
                position += 1
    return _Replay(b"".join(result + lines[position:]), drift, matched)
