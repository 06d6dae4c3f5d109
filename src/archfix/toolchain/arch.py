"""A GPU architecture, and the cards that code built for it runs on."""

import contextlib
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from archfix.errors import ArchfixError

# Every number nvcc has known, and 71, which projects list although it never existed.
KNOWN_NUMBERS = frozenset(
    {10, 11, 12, 13, 20, 21, 30, 32, 35, 37, 50, 52, 53, 60, 61, 62, 70, 71, 72, 75}
    | {80, 86, 87, 88, 89, 90, 100, 101, 103, 107, 110, 120, 121}
)
# Jetson and its kin. Machine code moves neither between them, nor to or from a desktop card.
_TEGRA = frozenset({32, 53, 62, 72, 87, 88, 101, 110})
RENAMED = {101: 110, 110: 101}
"""Jetson Thor is 101 until CUDA 12.9, and 110 from 13.0."""
_CARDS = {
    20: "Fermi",
    30: "Kepler",
    35: "Kepler K40",
    37: "Kepler K80",
    50: "Maxwell GTX 750",
    52: "Maxwell GTX 900",
    60: "Pascal P100",
    61: "Pascal GTX 10",
    70: "Volta V100",
    75: "Turing RTX 20/T4",
    80: "Ampere A100",
    86: "Ampere RTX 30",
    89: "Ada RTX 40",
    90: "Hopper H100",
    100: "Blackwell B200",
    120: "Blackwell RTX 50",
}
GENERATIONS = {
    "Fermi": "2.0 2.1",
    "Kepler": "3.5+PTX",
    "Kepler+Tegra": "3.2",
    "Kepler+Tesla": "3.7",
    "Maxwell": "5.0 5.2+PTX",
    "Maxwell+Tegra": "5.3",
    "Pascal": "6.0 6.1+PTX",
    "Volta": "7.0+PTX",
    "Volta+Tegra": "7.2",
    "Turing": "7.5+PTX",
    "Ampere": "8.0 8.6+PTX",
    "Ampere+Tegra": "8.7",
    "Ada": "8.9+PTX",
    "Hopper": "9.0+PTX",
    "Blackwell": "10.0 12.0+PTX",
    "Blackwell+Tegra": "11.0",
    "Rubin": "10.7+PTX",
}
"""What a name stands for where the release that reads it is unknown."""


class Arch(NamedTuple):
    number: int
    suffix: str = ""

    @classmethod
    def parse(cls, text: str) -> "Arch":
        """Reads `8.6`, `86`, `sm_86` and `9.0a`."""
        match = re.fullmatch(r"(?:sm_?|compute_)?([1-9]\d?)\.?(\d)([af]?)", text.strip().lower())
        if not match:
            raise ArchfixError(
                f"'{text}' is not a GPU architecture; write a compute capability like 8.6 "
                "(`nvidia-smi --query-gpu=compute_cap --format=csv` prints yours)."
            )
        return cls(int(match[1] + match[2]), match[3])

    @property
    def dotted(self) -> str:
        return f"{self.number // 10}.{self.number % 10}{self.suffix}"

    @property
    def is_tegra(self) -> bool:
        return self.number in _TEGRA

    def __str__(self) -> str:
        return f"{self.number}{self.suffix}"


class Output(NamedTuple):
    """One thing nvcc embeds: machine code or PTX for an architecture."""

    arch: Arch
    ptx: bool = False

    def runs_on(self, gpu: Arch) -> bool:
        if gpu.number in (self.arch.number, RENAMED.get(self.arch.number)):
            return True
        if self.arch.suffix == "a":
            return False
        on_desktop = not (self.arch.is_tegra or gpu.is_tegra)
        same_family = on_desktop and self.arch.number // 10 == gpu.number // 10
        compiled_on_load = self.ptx and not self.arch.suffix
        return self.arch.number <= gpu.number and (same_family or compiled_on_load)


def archs_in(text: str, generations: Mapping[str, str] = GENERATIONS) -> tuple[Arch, ...]:
    """The architectures in a variable's value. Words such as `native` name none."""
    found = set()
    for word in re.split(r"[;,\s]+", text):
        for entry in generations.get(word, word).split():
            with contextlib.suppress(ArchfixError):
                found.add(Arch.parse(re.sub(r"\+PTX$|-real$|-virtual$", "", entry)))
    return tuple(sorted(found))


def serves(outputs: Iterable[Output], gpu: Arch) -> bool:
    return any(output.runs_on(gpu) for output in outputs)


def describe_cards(outputs: frozenset[Output]) -> str:
    """Names the cards that a build with these outputs runs on."""
    cards = [name for number, name in _CARDS.items() if serves(outputs, Arch(number))]
    if not cards:
        return "compute capability " + ", ".join(sorted({out.arch.dotted for out in outputs}))
    if any(output.ptx and not output.arch.suffix for output in outputs):
        return f"{cards[0]} and newer cards"
    return ", ".join(cards)
