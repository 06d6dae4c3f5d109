"""What a tree needs in order to build on each real combination of CUDA, torch and compiler."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Literal, NamedTuple

from archfix.engine.checking import Progress
from archfix.engine.gate import builds_against_torch
from archfix.engine.planner import Planner
from archfix.engine.session import Session
from archfix.project import Project
from archfix.project.files import Files
from archfix.results import Finding
from archfix.toolchain import facts
from archfix.toolchain.arch import Arch, Output, serves
from archfix.toolchain.target import Target
from archfix.toolchain.version import Version
from archfix.workspace.listing import list_tree

# These help without a GPU in sight, or at run time. Neither depends on the combination.
_CONVENIENCES = frozenset({"torch-cuda-gate", "arch-detection-fallback", "python"})
Use = Literal["yes", "ptx", "no", "unknown"]


class Row(NamedTuple):
    target: Target
    findings: Sequence[Finding]
    gpu: Use
    """Whether the user's GPUs run what it builds; `ptx` if only once the driver has compiled it."""
    is_yours: bool

    def count(self, fix: str) -> int:
        return sum(finding.fix == fix for finding in self.findings)

    def as_json(self) -> dict[str, object]:
        versions = {part: self.target.version_of(part) for part in ("cuda", "torch")}
        return {
            **{part: str(version) if version else None for part, version in versions.items()},
            "gcc": str(self.target.gcc.major) if self.target.gcc else None,
            "findings": len(self.findings),
            **{fix: self.count(fix) for fix in ("safe", "unsafe", "manual")},
            "rules": sorted({finding.rule for finding in self.findings}),
            "gpu": self.gpu,
            "yours": self.is_yours,
        }


class Survey(NamedTuple):
    rows: list[Row]
    unchecked: list[str]


def survey(session: Session, progress: Progress) -> Survey:
    listing, own = list_tree(session.root), session.target
    read = cache(listing.read)
    rules = [rule for rule in session.rules if _CONVENIENCES.isdisjoint((rule.id, rule.area))]
    project = Project(Files(dict(listing.languages), read, listing.package), own, {})
    with_torch = any(rule.area == "torch" for rule in rules) and builds_against_torch(
        project, session.options.excludes
    )
    yours = (own.cuda, own.torch if with_torch else None)
    rows, unchecked, targets = [], set(), list(_targets(own, with_torch))
    for done, target in enumerate(targets):
        progress("checking", done, len(targets))
        files = Files(
            dict(listing.languages), read, listing.package, listing.descriptions, listing.unread
        )
        files.skipped = listing.skipped
        # A fix may bring a further fault to light, so the unsafe ones are made too.
        report = Planner(
            files, target, rules, session.catalogue, True, session.options.excludes
        ).plan()
        use = _use_of(own.gpus or own.detected_gpus, target)
        rows.append(Row(target, report.findings, use, (target.cuda, target.torch) == yours))
        unchecked.update(report.unchecked)
    return Survey(rows, sorted(unchecked))


def _targets(own: Target, with_torch: bool) -> Iterator[Target]:
    pairs: set[tuple[Version | None, Version]] = (
        set(facts.TORCH_RELEASES) if with_torch else {(None, cuda) for cuda in facts.CUDA_RELEASES}
    )
    if own.cuda and (own.torch or not with_torch):
        pairs.add((own.torch if with_torch else None, own.cuda))
    for torch, cuda in sorted(pairs, key=lambda pair: (pair[0] or (), pair[1])):
        newest = Version(facts.newest_gcc(cuda))
        fits = own.gcc and facts.oldest_gcc(cuda) <= own.gcc.major <= newest.major
        gcc = None if own.windows else own.gcc if fits else newest
        yield replace(Target(cuda, torch, own.cmake, gcc, own.os), python=own.python)


def _use_of(gpus: Sequence[Arch], target: Target) -> Use:
    if not gpus:
        return "unknown"
    # torch's own kernels have to run too, and its packages hold no PTX for cards to come.
    archs = target.torch_policy().accepted if target.torch else target.archs
    if all(serves(map(Output, archs), gpu) for gpu in gpus):
        return "yes"
    portable = [Output(arch, ptx=True) for arch in archs]
    return "ptx" if not target.torch and all(serves(portable, gpu) for gpu in gpus) else "no"
