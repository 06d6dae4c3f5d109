"""The one model that decides what an architecture list becomes. Languages only re-spell it."""

from dataclasses import dataclass

from archfix.toolchain.arch import RENAMED, Arch, Output, serves

_TURING = Arch(75)


@dataclass(frozen=True)
class ArchPolicy:
    accepted: frozenset[Arch]
    floor: Arch
    gpus: tuple[Arch, ...] = ()

    def revise(self, outputs: frozenset[Output]) -> frozenset[Output]:
        """What a list should hold: nothing dead, never nothing, and no lost PTX or Turing."""
        kept = self.survivors(outputs)
        replaced = not kept
        if serves(outputs, _TURING) and not serves(kept, _TURING):
            # The floor takes over from the entries that served Turing, in the same kinds.
            serving = {output.arch for output in outputs if output.runs_on(_TURING)}
            kept |= {Output(self.floor, out.ptx) for out in outputs if out.arch in serving}
        if replaced and (kept or not self.gpus):
            kept.add(Output(self.floor, ptx=True))
            if not all(output.ptx for output in outputs):
                kept.add(Output(self.floor))
        asked = frozenset(Output(gpu) for gpu in self.gpus if not self._has_code(kept, gpu))
        kept |= self.survivors(asked)
        needs_ptx = replaced or any(output.ptx for output in outputs)
        if needs_ptx and not any(output.ptx for output in kept):
            # On the lowest, so that every card that the old PTX served is still served.
            plain = [output.arch for output in kept if not output.arch.suffix]
            kept.add(Output(min(plain or [output.arch for output in kept]), ptx=True))
        return frozenset(kept)

    def revise_single(self, outputs: frozenset[Output]) -> Arch:
        """The value for a place that takes one architecture."""
        kept = self.survivors(outputs)
        if kept and all(serves(kept, gpu) for gpu in self.gpus):
            return min(kept).arch
        asked = self.survivors(frozenset(map(Output, self.gpus)))
        return min(asked).arch if asked else self.floor

    def survivors(self, outputs: frozenset[Output]) -> set[Output]:
        """The live outputs, and the stand-ins for renamed or too new ones."""
        return {successor for output in outputs for successor in self._successors(output)}

    def _successors(self, output: Output) -> set[Output]:
        number, suffix = output.arch
        for same in (output.arch, Arch(RENAMED.get(number, 0), suffix), Arch(number)):
            if same in self.accepted:
                return {Output(same, output.ptx)}
        desktop = (arch for arch in self.accepted if not (arch.suffix or arch.is_tegra))
        older = [arch for arch in desktop if arch.number < number]
        if not older or number < _TURING.number <= max(self.accepted).number:
            return set()
        return {Output(max(older), output.ptx), Output(max(older), ptx=True)}

    @staticmethod
    def _has_code(outputs: set[Output], gpu: Arch) -> bool:
        return any(not out.ptx and gpu in (out.arch, Arch(out.arch.number)) for out in outputs)
