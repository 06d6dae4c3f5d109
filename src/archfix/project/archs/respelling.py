"""Turns the model's answer for a list into the smallest edits that spell it."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise, takewhile
from typing import NamedTuple

from archfix.builds.editing import remove_words
from archfix.builds.statements import Statement, Word
from archfix.project import Project
from archfix.project.archs.entries import rewrite
from archfix.project.archs.lists import ArchList
from archfix.project.archs.slots import CODE, CODE_LIST, Slot, outputs_of, plain_gencode
from archfix.project.archs.tracing import Trace, is_unquoted_property
from archfix.project.build.variables import Variables
from archfix.text.source import Edit, Source
from archfix.toolchain.arch import Arch, Output
from archfix.toolchain.archlist import ArchPolicy

_CODE_OPTION = re.compile(rf"""(?<![\w-])(?:-code|--gpu-code)[=\s,;"'\\\[]+({CODE}(?:,{CODE})*)""")
_ONE_ARCH_PHASE = re.compile(
    r"(?<![\w-])--?(?:ptx|cubin|optix-ir|code|gpu-code|gpu-name)\b|cuda_compile_(?:ptx|cubin)|nvrtc|cupy|pycuda"
)
_ONE_ARCH_COMMAND = re.compile(r"\s(?:-E|--preprocess|-dlto)\s|(?<![\w-])(?:nvlink|ptxas)\s")
_ONE_FILE_PHASE = re.compile(
    r"(?m)^[^#\n]*?(?:(?<![\w-])--?|cuda_compile_)(?:ptx|cubin|optix-ir)(?![\w-])"
)
_COMPUTED_OPTION = re.compile(r"\s--?(\$[({]\w+[)}])(?!\S)")
_KEPT_FILE = re.compile(r"\w\.(?:ptx|cubin)\b")
_READS_NO_FILE = re.compile(r"[@-]*(?:rm|\$[({]RM[)}]|echo|printf)\s[^;&|`]*|(?is:message\s*\(.*)")


class Revision(NamedTuple):
    outputs: frozenset[Output]
    edits: list[Edit]
    dropped: dict[Statement, list[Word]]
    """Words to delete. They are kept apart, since a guard may be a better cure than deleting."""

    def all_edits(self) -> list[Edit]:
        removals = (remove_words(statement, words) for statement, words in self.dropped.items())
        return self.edits + [edit for edits in removals for edit in edits]


def revise(arch_list: ArchList, policy: ArchPolicy, trace: Trace) -> Revision:
    slots, use = arch_list.slots, arch_list.use
    arch_flags = [slot for slot in slots if slot.kind == "arch"]
    # Of several -arch flags nvcc takes the last, and does not look at the others.
    slots = [slot for slot in slots if slot not in arch_flags[:-1]]
    if len(slots) == 1 and slots[0].kind in ("arch", "spec"):
        return _lone_flag(trace.project, slots[0], policy)
    if len(slots) == 1 and _is_one_argument(trace.project, slots[0]):
        return _one_gencode(slots[0], policy)
    outputs = frozenset(output for slot in slots for output in slot.outputs)
    wanted = policy.revise(outputs)
    if not use and len(outputs) == 1 and _makes_one_file(trace.project, arch_list.statement):
        wanted = frozenset({min(outputs)._replace(arch=policy.revise_single(outputs))})
        # The user's card takes the place of a live one too, since there is room for no other.
        policy = replace(policy, accepted=frozenset({min(wanted).arch}))
    if arch_list.notation == "plain":
        wanted = frozenset(Output(output.arch) for output in wanted)
    if use and len(slots) == 1 and CODE_LIST.fullmatch(slots[0].text):
        revision = _as_one_word(slots[0], wanted)
    elif use and use.single and len(slots) == 1:
        revision = _single_number(slots[0], policy)
    elif use and use.single and use.notation == "cmake":
        revision = _unquoted_property(slots, wanted, policy, trace)
    else:
        revision = respell(slots, wanted, policy)
    if use and use.ptx:
        return revision._replace(
            outputs=revision.outputs | {max(revision.outputs)._replace(ptx=True)}
        )
    return revision


def respell(slots: list[Slot], wanted: frozenset[Output], policy: ArchPolicy) -> Revision:
    live = [slot for slot in slots if slot.named <= policy.accepted]
    dead = [slot for slot in slots if slot not in live]
    held: dict[Slot, set[Output]] = {slot: set(slot.outputs) for slot in live}
    for output in sorted(wanted.difference(*held.values())):
        held.setdefault(_host(output, held, dead), set()).add(output)
    spellings = {
        slot: _spelled(slot, outputs)
        for slot, outputs in held.items()
        if slot in dead or outputs != slot.outputs
    }
    edits = [
        rewrite(slot, texts)
        for slot, texts in spellings.items()
        if slot in dead or texts != [slot.text]
    ]
    dropped: dict[Statement, list[Word]] = defaultdict(list)
    for slot in dead:
        if slot not in held:
            dropped[slot.statement] += slot.words
    return Revision(wanted, edits, dropped)


def _host(output: Output, held: dict[Slot, set[Output]], dead: list[Slot]) -> Slot:
    """The entry that a new output replaces or follows, chosen so that a sorted list stays so."""

    def has_kind(slot: Slot) -> bool:
        return any(own.ptx == output.ptx for own in slot.outputs)

    free = [slot for slot in dead if slot not in held]
    twins = [slot for slot, outputs in held.items() if output.arch in {o.arch for o in outputs}]
    lower = [slot for slot, outputs in held.items() if min(outputs).arch < output.arch]
    choices = (
        [slot for slot in free if output in slot.outputs],
        [slot for slot in twins if has_kind(slot) or slot.kind == "number"],
        [slot for slot in free if slot.kind == "arch" and not lower],
        [slot for slot in free if has_kind(slot) and (not lower or min(slot.named) > output.arch)],
        twins,
        sorted(lower, key=lambda slot: (max(held[slot]).arch, slot.span)),
        free,
        list(held)[:1],
    )
    return next(choice[-1] for choice in choices if choice)


def _spelled(slot: Slot, outputs: set[Output]) -> list[str]:
    texts: list[str] = []
    for arch in sorted({output.arch for output in outputs}):
        own = {output for output in outputs if output.arch == arch}
        kinds = Output(arch) in own, Output(arch, ptx=True) in own
        if own == slot.outputs and slot.named == {arch}:
            texts.append(slot.text)
        elif slot.kind == "arch":
            fits = (
                not texts
                and kinds == (len(slot.outputs) == 2, True)
                and not slot.outputs <= outputs
            )
            texts += slot.spell(arch, *kinds) if fits else plain_gencode(arch, *kinds)
        else:
            texts += slot.spell(arch, *kinds)
    return texts


def _is_one_argument(project: Project, slot: Slot) -> bool:
    """Whether a `-gencode=` is alone in a string that must reach nvcc in one piece."""
    statement = slot.statement
    if slot.kind != "gencode" or len(statement.words) > 1 or ",code=" not in slot.text:
        return False
    if statement.source.language == "python":
        return statement.command == "literal"
    quoted = re.compile(rf'"\$[({{]?{re.escape(statement.variable)}[)}}]?"')
    readers = Variables.around(project, statement.source).readers(statement.variable)
    commands = (reader for reader in readers if reader.mode == "run")
    return statement.source.language != "cmake" and any(quoted.search(c.text) for c in commands)


def _one_gencode(slot: Slot, policy: ArchPolicy) -> Revision:
    if slot.named <= policy.accepted:
        return Revision(slot.outputs, [], {})
    arch, real = policy.revise_single(slot.outputs), any(not out.ptx for out in slot.outputs)
    text, *ptx = slot.spell(arch, real, True)
    if ptx:
        text = text.replace(f"code=sm_{arch}", f"code=[sm_{arch},compute_{arch}]")
    outputs = frozenset({Output(arch, True), Output(arch, not real)})
    return Revision(outputs, [slot.statement.source.replace(slot.span, text)], {})


def _single_number(slot: Slot, policy: ArchPolicy) -> Revision:
    arch = policy.revise_single(frozenset(Output(output.arch) for output in slot.outputs))
    if slot.named == {arch}:
        return Revision(slot.outputs, [], {})
    edit = slot.statement.source.replace(slot.span, slot.spell(arch, True, True)[0])
    return Revision(frozenset(output._replace(arch=arch) for output in slot.outputs), [edit], {})


def _as_one_word(slot: Slot, wanted: frozenset[Output]) -> Revision:
    edit = slot.statement.source.replace(slot.span, ",".join(_spelled(slot, set(wanted))))
    return Revision(wanted, [edit] if wanted != slot.outputs else [], {})


def _unquoted_property(
    slots: list[Slot], wanted: frozenset[Output], policy: ArchPolicy, trace: Trace
) -> Revision:
    """CMake takes the first number, and the rest for other properties. Quotes make them a list."""
    first, last = slots[0], slots[-1]
    alone, readers = _single_number(first, policy), trace.unquoted_readers(first.statement)
    if not alone.edits or last.statement is not first.statement:
        return alone
    quotes = [
        reader.source.replace(item.outer, f'"{reader.source[item.outer]}"')
        for reader in readers
        for item in reader.items
    ]
    if not is_unquoted_property(first.statement):
        revision = respell(slots, wanted, policy)
        return revision._replace(edits=revision.edits + quotes)
    numbers = ";".join(_spelled(first, set(wanted)))
    edit = first.statement.source.replace((first.span.start, last.span.end), f'"{numbers}"')
    return Revision(wanted, [edit, *quotes], {})


def _makes_one_file(project: Project, statement: Statement) -> bool:
    """nvcc refuses -cubin and -ptx with more than one kind of code."""
    source = statement.source
    if source.view(_emits_one_file):
        return True
    keeps_files = source.has("-keep") or source.has("-save-temps")
    if keeps_files and project.analysis(_reads_kept_files, source):
        return True
    if not statement.variable or statement.source.language == "python":
        return False
    variables = Variables.around(project, statement.source)
    readers = variables.fed_by(statement)
    computed = (option for reader in readers for option in _COMPUTED_OPTION.findall(reader.text))
    phases = (f"-{word}" for option in computed for word in variables.expanded(option).split())
    return any(map(_ONE_FILE_PHASE.search, (*(reader.text for reader in readers), *phases)))


def _reads_kept_files(project: Project, source: Source) -> bool:
    """What --keep leaves behind gets other names once there are several architectures."""
    variables = Variables.around(project, source)
    uses = (s for s in project.statements(source) if not s.variable)
    texts = (use.text for use in uses if not _READS_NO_FILE.fullmatch(use.text))
    return any(_KEPT_FILE.search(variables.expanded(text)) for text in texts)


def _emits_one_file(source: Source) -> bool:
    return bool(_ONE_FILE_PHASE.search(source.text))


def _has_one_arch_phase(source: Source) -> bool:
    return bool(_ONE_ARCH_PHASE.search(source.text))


def _lone_flag(project: Project, slot: Slot, policy: ArchPolicy) -> Revision:
    statement, source = slot.statement, slot.statement.source
    if slot.kind == "arch" and (codes := _code_options(statement)):
        return _with_code_option(slot, codes, policy)
    real = any(not output.ptx for output in slot.outputs)
    survivors = policy.survivors(slot.outputs)
    arch = policy.revise_single(slot.outputs)
    extensible = (
        slot.kind == "arch"
        and slot.words[-1] in statement.words
        and not source.view(_has_one_arch_phase)
        and not _makes_one_file(project, statement)
        and not _ONE_ARCH_COMMAND.search(statement.text)
    )
    if extensible and survivors:
        arch = min(survivors).arch
    ptx = not survivors or any(output.ptx for output in survivors)
    outputs = {Output(arch, is_ptx) for is_ptx, wanted in ((False, real), (True, ptx)) if wanted}
    texts = [slot.text] if slot.named == {arch} else slot.spell(arch, real, ptx)
    missing = set(policy.gpus) & policy.accepted - ({arch} if real else set())
    for gpu in sorted(missing) if extensible else ():
        outputs.add(Output(gpu))
        texts += plain_gencode(gpu, True, False)
    return Revision(frozenset(outputs), [] if texts == [slot.text] else [rewrite(slot, texts)], {})


def _code_options(statement: Statement) -> list[re.Match[str]]:
    """The first `-code`, with those that stand right behind it."""
    text = statement.source.text
    codes = list(_CODE_OPTION.finditer(text, *statement.span))
    joined = takewhile(lambda two: text[two[0].end() : two[1].start()].isspace(), pairwise(codes))
    return codes[:1] + [later for _, later in joined]


def _with_code_option(slot: Slot, codes: list[re.Match[str]], policy: ArchPolicy) -> Revision:
    """`-arch=compute_50 -code=sm_50,sm_80`: the virtual architecture is the lowest of the codes."""
    source, old = slot.statement.source, outputs_of(" ".join(code[1] for code in codes))
    wanted = policy.revise(old)
    virtual = min(slot.named)
    if virtual not in policy.accepted or virtual > min(wanted).arch:
        virtual = min(policy.floor, min(wanted).arch)
    has_own_code = any(out.arch in slot.named for out in old if not out.ptx)
    if has_own_code and not slot.named <= policy.accepted:
        wanted |= {Output(virtual)}
    wanted = frozenset(Output(virtual, True) if output.ptx else output for output in wanted)
    if wanted == old and slot.named == {virtual}:
        return Revision(old, [], {})
    names = (f"{'compute' if ptx else 'sm'}_{arch}" for arch, ptx in sorted(wanted, key=_ptx_last))
    edits = [
        source.replace(slot.span, slot.spell(virtual, False, True)[0]),
        source.replace(codes[0].span(1), ",".join(names)),
        *(source.replace((one.end(), other.end()), "") for one, other in pairwise(codes)),
    ]
    return Revision(wanted, edits, {})


def _ptx_last(output: Output) -> tuple[bool, Arch]:
    return output.ptx, output.arch
