"""The spellings of one entry of an architecture list."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from archfix.builds.statements import Statement, Word
from archfix.text.source import Span
from archfix.toolchain.arch import GENERATIONS, KNOWN_NUMBERS, Arch, Output
from archfix.toolchain.target import Target

Notation = Literal["plain", "cmake", "torch", "select"]
"""How bare numbers are read: pasted into flags, by CMake, by torch, or by FindCUDA's selector."""
Kind = Literal["number", "gencode", "spec", "arch"]
"""A `spec` is `arch=...,code=...` whose `-gencode` stands elsewhere, so it cannot be removed."""
Speller = Callable[[Arch, bool, bool], list[str]]
"""Writes machine code, PTX or both for an architecture, in the style of an existing entry."""

ARCH = r"\d{2,3}[af]?"
CODE = rf"(?:sm|compute|lto)_{ARCH}"
CODE_LIST = re.compile(rf"sm_{ARCH}(?:,sm_{ARCH})+")
"""A value for `-code`, kept in a variable."""
_QUOTE = r"""\\*["']"""
_GENCODE_FLAGS = ("-gencode", "--generate-code")
_SPEC = re.compile(
    rf"(?P<flag>(?:-gencode|--generate-code)=)?(?P<outer>{_QUOTE})?"
    rf"arch=compute_(?P<virtual>{ARCH}),code=(?P<open>(?:{_QUOTE}|\\*\[)*)"
    rf"(?P<codes>{CODE}(?:\\*,{CODE})*)(?:{_QUOTE}|\\*\])*(?![\w$])"
)
_ARCH_FLAGS = ("-arch", "--gpu-architecture", "--gpu-name")
_ARCH_VALUE = re.compile(
    rf"(?P<flag>(?:-arch|--gpu-architecture|--cuda-gpu-arch)=)?(?P<quote>(?:{_QUOTE})?)"
    rf"(?P<kind>sm|compute)_(?P<arch>{ARCH})(?P=quote)(?![\w$])"
)
_NUMBER = re.compile(
    r"(?P<prefix>sm_|compute_)?(?P<arch>[1-9]\d?\.?\d[af]?)(?:\((?P<virtual>\d\.?\d)\))?"
    r"(?P<tail>\+PTX|-real|-virtual)?"
)
# What FindCUDA's selector makes of its keywords. It has not changed since CUDA 11.1.
_COMMON = "5.3 6.0 6.1 7.0 7.5 8.0 8.6+PTX"
SELECTOR_KEYWORDS = {"Common": _COMMON, "All": f"3.5 3.7 5.0 5.2 {_COMMON}"}


@dataclass(frozen=True, eq=False)
class Slot:
    statement: Statement
    words: tuple[Word, ...]
    kind: Kind
    outputs: frozenset[Output]
    named: frozenset[Arch]
    """Every architecture that nvcc must know to accept the entry."""
    spell: Speller

    @property
    def span(self) -> Span:
        return Span(self.words[0].start, self.words[-1].end)

    @property
    def text(self) -> str:
        return self.statement.source[self.span]


def _both(arch: Arch) -> frozenset[Output]:
    return frozenset({Output(arch), Output(arch, ptx=True)})


def outputs_of(codes: str) -> frozenset[Output]:
    found = re.findall(rf"(?<![A-Za-z])(sm|compute|lto)_(?!0)({ARCH})", codes)
    return frozenset(Output(Arch.parse(arch), kind == "compute") for kind, arch in found)


def _code_kinds(code: bool, ptx: bool, real: str = "sm") -> list[str]:
    return [kind for kind, wanted in ((real, code), ("compute", ptx)) if wanted]


def plain_gencode(arch: Arch, code: bool, ptx: bool) -> list[str]:
    return [f"-gencode=arch=compute_{arch},code={kind}_{arch}" for kind in _code_kinds(code, ptx)]


def flag_slots(statement: Statement) -> Iterator[Slot]:
    """The entries that are written as nvcc flags, or in MSBuild's own form."""
    words = statement.words
    for index, word in enumerate(words):
        if not re.search(r"(?:sm|compute)_[1-9]", word.text) or re.search(r"_0\d", word.text):
            continue
        previous = words[index - 1] if index else word
        if match := _SPEC.match(word.text):
            own = _matched_part(word, match)
            paired = not match["flag"] and previous.text in _GENCODE_FLAGS
            if own is word and (paired or match["flag"]):
                yield _gencode(statement, (previous, word) if paired else (word,), match, "gencode")
            else:
                yield _gencode(statement, (own,), match, "spec")
        elif match := _ARCH_VALUE.match(word.text):
            if match["flag"] or previous.text in _ARCH_FLAGS:
                own = _matched_part(word, match)
                yield _arch_flag(statement, (own,) if match["flag"] else (previous, own), match)
            elif statement.variable == "CodeGeneration" and outputs_of(word.text.partition(",")[2]):
                yield _msbuild(statement, word)


def _matched_part(word: Word, match: re.Match[str]) -> Word:
    return word._replace(end=word.start + match.end()) if match.end() < len(word.text) else word


def _gencode(
    statement: Statement, words: tuple[Word, ...], match: re.Match[str], kind: Kind
) -> Slot:
    word, outputs = words[-1], outputs_of(match["codes"])
    lead = statement.source.text[words[0].start : word.start]
    listed = "," in match["codes"] or bool(match["open"])

    def spell(arch: Arch, code: bool, ptx: bool) -> list[str]:
        real = "lto" if match["codes"].startswith("lto") else "sm"
        codes = [f"{kind}_{arch}" for kind in _code_kinds(code, ptx, real)]
        if listed:
            codes = [("\\," if "\\," in match["codes"] else ",").join(codes)]
        elif kind == "spec" and len(codes) > 1:
            codes = [f"[{','.join(codes)}]"]
        before = lead + word.text[: match.start("virtual")]
        between = word.text[match.end("virtual") : match.start("codes")]
        after = word.text[match.end("codes") : match.end()]
        return [f"{before}{arch}{between}{text}{after}" for text in codes]

    named = {Arch.parse(match["virtual"]), *(output.arch for output in outputs)}
    return Slot(statement, words, kind, outputs, frozenset(named), spell)


def _arch_flag(statement: Statement, words: tuple[Word, ...], match: re.Match[str]) -> Slot:
    own, real = Arch.parse(match["arch"]), match["kind"] == "sm"
    lead = statement.source.text[words[0].start : words[-1].start + match.start("arch")]
    kind: Kind = "gencode" if "--cuda-gpu-arch" in lead else "arch"

    def spell(arch: Arch, _code: bool, _ptx: bool) -> list[str]:
        return [f"{lead}{arch}{match['quote']}"]

    outputs = _both(own) if real else frozenset({Output(own, ptx=True)})
    return Slot(statement, words, kind, outputs, frozenset({own}), spell)


def _msbuild(statement: Statement, word: Word) -> Slot:
    """The toolkit's build rules add PTX to each entry. That of the last is the one to keep."""
    entries = [other for other in statement.words if "compute_" in other.text]
    outputs = outputs_of(word.text if word in entries[-1:] else word.text.partition(",")[2])

    def spell(arch: Arch, code: bool, _ptx: bool) -> list[str]:
        return [f"compute_{arch},{'sm' if code else 'compute'}_{arch}"]

    named = frozenset(output.arch for output in outputs_of(word.text))
    return Slot(statement, (word,), "number", outputs, named, spell)


def number_slots(statement: Statement, notation: Notation, target: Target) -> list[Slot]:
    """The entries of a list of bare numbers; none if any word is something else."""
    slots = []
    for word in statement.words:
        table = (
            GENERATIONS | SELECTOR_KEYWORDS if notation == "select" else target.torch_generations
        )
        meaning = table.get(word.text, word.text) if notation in ("torch", "select") else word.text
        entries = meaning.split(",") if CODE_LIST.fullmatch(meaning) else meaning.split()
        matches = [_NUMBER.fullmatch(entry) for entry in entries]
        known = [m for m in matches if m and Arch.parse(m["arch"]).number in KNOWN_NUMBERS]
        if known:
            slots.append(_number(statement, word, known, notation))
        elif not re.match(r"[$%]", word.text):
            return []
    return slots


def _number(
    statement: Statement, word: Word, matches: list[re.Match[str]], notation: Notation
) -> Slot:
    outputs: set[Output] = set()
    for match in matches:
        arch, tail = Arch.parse(match["arch"]), match["tail"]
        if tail != "-virtual":
            outputs.add(Output(arch))
        if tail in ("+PTX", "-virtual") or (notation == "cmake" and not tail):
            outputs.add(Output(arch, ptx=True))
    style = matches[0]

    def spell(arch: Arch, code: bool, ptx: bool) -> list[str]:
        number = arch.dotted if "." in style["arch"] or notation in ("torch", "select") else arch
        tail = "+PTX" if ptx and notation in ("torch", "select") else ""
        if notation == "cmake" and style["tail"] and code != ptx:
            tail = "-real" if code else "-virtual"
        return [f"{style['prefix'] or ''}{number}{tail}"]

    named = {output.arch for output in outputs}
    named |= {Arch.parse(match["virtual"]) for match in matches if match["virtual"]}
    return Slot(statement, (word,), "number", frozenset(outputs), frozenset(named), spell)
