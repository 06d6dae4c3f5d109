"""What a built program or library holds: GPU code, and a Python module's entry."""

import mmap
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from archfix.toolchain.arch import Arch, Output

_STARTS = (b"\x7fELF", b"MZ", b"!<arch>\n")
_FATBIN = b"\x50\xed\x55\xba\x01\x00\x10\x00"
_SIZE = struct.Struct("<Q")
# An entry's kind, header size, payload size, architecture and flags. The tests hold this layout,
# which NVIDIA does not publish, against each nvcc.
_ENTRY = struct.Struct("<H2xIQ12xI8xQ")
_PTX, _MACHINE_CODE = 1, 2
_SUFFIXES = {0x100000: "a", 0x200000: "f"}


class Binary(NamedTuple):
    path: Path
    outputs: frozenset[Output]
    has_fatbin: bool
    """Also true if what nvcc compiled holds no kernel."""
    uses_torch: bool
    is_extension: bool


def read_binary(path: Path) -> Binary | None:
    """`None` for any other kind of file."""
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            if not data[:8].startswith(_STARTS):
                return None
            units = list(_units(data))
            uses_torch = data.find(b"libc10.so") >= 0 or data.find(b"c10.dll") >= 0
            is_extension = path.suffix in (".so", ".pyd") and (
                uses_torch or data.find(b"PyInit_") >= 0
            )
    except (OSError, ValueError):
        return None
    outputs = frozenset(output for unit in units for output in unit)
    return Binary(path, outputs, bool(units), uses_torch, is_extension)


def _units(data: mmap.mmap) -> Iterator[list[Output]]:
    start = data.find(_FATBIN)
    while 0 <= start <= len(data) - 16:
        first = start + 16
        end = min(first + _SIZE.unpack_from(data, start + 8)[0], len(data))
        yield _outputs(data, first, end)
        start = data.find(_FATBIN, first)


def _outputs(data: mmap.mmap, at: int, end: int) -> list[Output]:
    """None for a unit without kernels, such as the one that nvcc adds to each link."""
    outputs = []
    while at + _ENTRY.size <= end:
        kind, header, size, number, flags = _ENTRY.unpack_from(data, at)
        if header < _ENTRY.size:
            return []
        payload, at = at + header, min(at + header + size, end)
        if data[payload : payload + 4] == b"\x7fELF" and data.find(b".text.", payload, at) < 0:
            return []
        if kind in (_PTX, _MACHINE_CODE):
            suffix = next((letter for bit, letter in _SUFFIXES.items() if flags & bit), "")
            outputs.append(Output(Arch(number, suffix), ptx=kind == _PTX))
    return outputs
