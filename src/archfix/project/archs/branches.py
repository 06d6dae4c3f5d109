"""What the branch around a list says about it: whose hardware it is for, and who chooses it."""

import re

from archfix.builds.statements import Statement
from archfix.builds.toolkit_guards import mentions_toolkit_version
from archfix.project import Project
from archfix.project.archs.lists import ArchList
from archfix.project.archs.slots import flag_slots
from archfix.project.build.targets import optional_rules, targets_of
from archfix.project.build.variables import Variables
from archfix.text.branches import Arm, conditions_around
from archfix.text.source import Edit
from archfix.toolchain.arch import GENERATIONS, Arch, archs_in
from archfix.toolchain.archlist import ArchPolicy

_EMBEDDED = r"jetson|(?<![a-z])tegra|xavier|aarch64|armv\d|arm64"
_GENERATION = rf"(?<![a-z])(?:{'|'.join(n for n in GENERATIONS if '+' not in n)})(?![a-z])"
_HARDWARE = re.compile(rf"(?i){_EMBEDDED}|{_GENERATION}")
# What makes WITH_SM35 or COMPILE_PASCAL the switch of one architecture.
_SWITCH_KEY = re.compile(rf"(?i:\d{{2,3}}|{_GENERATION})")
_NEGATED = re.compile(r"(?:else )?(?:NOT |not |ifneq|ifndef|!)|.* != ")
_KEY = re.compile(r"""[{,]\s*["']?([\w.]+)["']?\s*:\s*\Z""")
_SWITCHED_ON = re.compile(r"(?i)ON|TRUE|YES|1")


def hardware_of(statement: Statement) -> tuple[str, Arm | None] | None:
    """The board or generation that a statement stands for, and the arm that says so."""
    for arm in reversed(statement.guard):
        positive = [arm.condition] if not _NEGATED.match(arm.condition) else []
        excluded = [other.condition for other in arm.earlier if _NEGATED.match(other.condition)]
        if match := _HARDWARE.search(" ".join(positive + excluded)):
            return match[0], arm
    named = re.search(rf"(?i){_EMBEDDED}", statement.variable)
    return (named[0], None) if named else None


def on_request_only(project: Project, arch_list: ArchList) -> bool:
    """Whether a list is for a target, or under a key, that is named for it or for old hardware."""
    statement = arch_list.statement
    labels = [name for rule in optional_rules(project, statement) for name in targets_of(rule)]
    if statement.source.language == "python":
        labels += _KEY.findall(
            statement.source.text, max(statement.span.start - 60, 0), statement.span.start
        )
    numbers = "|".join(rf"{arch.number // 10}\.?{arch.number % 10}" for arch in arch_list.named)
    named = re.compile(rf"(?<!\d)(?:{numbers})(?!\d)")
    return any(_HARDWARE.search(label) or named.search(label) for label in labels)


def output_named_for(arch_list: ArchList, archs: list[Arch]) -> bool:
    """Whether a command writes a file such as `kernel_sm35.cubin`."""
    statement = arch_list.statement
    outputs = re.findall(r"\s-o\s+(\S+)", statement.text)
    outputs += targets_of(statement.rule) if statement.rule else []
    numbers = "|".join(map(str, archs))
    return any(re.search(rf"(?i)(?:sm|compute|cc)_?(?:{numbers})(?!\d)", name) for name in outputs)


def chosen_by_number(arch_list: ArchList) -> Arm | None:
    """The arm, such as `if(SM STREQUAL "70")` or `if(WITH_SM35)`, that asks for this very list."""
    for arm in reversed(arch_list.statement.guard):
        written = re.findall(r"(?<![\d.])\d{1,2}\.?\d(?![\d.])", arm.condition)
        numbers = {number.replace(".", "") for number in written}
        # As in __CUDA_ARCH__, 350 may stand for 35.
        numbers |= {number[:2] for number in numbers if re.fullmatch(r"[2-9]\d0", number)}
        compares = re.search(r"LESS|GREATER|[<>]|-[gl][te]\b", arm.condition)
        ordered = compares or mentions_toolkit_version(arm.condition)
        if not ordered and numbers & {str(arch.number) for arch in arch_list.named}:
            return arm
    return None


def default_choosing(project: Project, statement: Statement, arm: Arm) -> Statement | None:
    """The assignment that makes an arm the one that a plain build takes."""
    words = re.findall(r"[\w.+]+", arm.condition)
    for other in project.statements(statement.source):
        if (
            other.live
            and other.variable in words
            and other.mode in ("set", "default")
            and len(other.words) == 1
        ):
            value, is_switch = other.words[0].text, _SWITCH_KEY.search(other.variable)
            if _SWITCHED_ON.fullmatch(value) if is_switch else value in words:
                return other
    return None


def move_default(project: Project, default: Statement, arm: Arm, policy: ArchPolicy) -> list[Edit]:
    """Points a default at a choice that this CUDA can build; no edits if there is none."""
    source, word = default.source, default.words[0]
    if _SWITCH_KEY.search(default.variable):
        return _flip_switches(project, default, arm, policy)
    if word.text[0].isdecimal():
        choices = [
            arch.dotted if "." in word.text else str(arch) for arch in sorted(policy.accepted)
        ]
    else:
        choices = [
            name for name, archs in GENERATIONS.items() if set(archs_in(archs)) <= policy.accepted
        ]
    offered = set(re.findall(r"[\w.+]+", " ".join(other.condition for other in arm.siblings)))
    return [source.replace(word.span, choice) for choice in choices if choice in offered][:1]


def _flip_switches(
    project: Project, default: Statement, arm: Arm, policy: ArchPolicy
) -> list[Edit]:
    source, word = default.source, default.words[0]
    stem, *_, ending = _SWITCH_KEY.split(default.variable)
    # CC70_ASYNC may have only a plain CC75 for a successor.
    family = rf"{re.escape(stem)}({_SWITCH_KEY.pattern})({re.escape(ending)})?"
    members = [
        (bool(match[2]), _number_of(match[1]), other)
        for other in project.statements(source)
        if (match := re.fullmatch(family, other.variable)) and other.words and other.live
    ]
    switches = {number: other for _, number, other in sorted(members, key=lambda m: m[0])}
    on = {number for _, number, other in members if _SWITCHED_ON.fullmatch(other.words[0].text)}
    live = {number for number in switches if Arch(number) in policy.accepted}
    off = {"ON": "OFF", "TRUE": "FALSE", "YES": "NO"}.get(word.text.upper(), "0")
    edits = [source.replace(word.span, off)]
    if live and not live & on:
        edits.append(source.replace(switches[min(live)].words[0].span, word.text))
    elif not live:
        numbered = re.search(r"\d\d", default.variable)
        if source.language != "cmake" or len(arm.siblings) > 1 or not (on and numbered):
            return []
        if default is switches[max(on)]:
            edits += _new_switch(default, arm, str(policy.floor))
    return edits


def _number_of(key: str) -> int:
    return int(key) if key.isdecimal() else min(archs_in(GENERATIONS[key.capitalize()])).number


def _new_switch(old: Statement, arm: Arm, number: str) -> list[Edit]:
    """Copies an option and its branch under a new number. The next pass corrects the flags."""
    source = old.source
    old_number = re.findall(r"\d{2,3}", old.variable)[-1]
    option = re.sub(rf"(?<!\d){old_number}(?!\d)", number, old.text)
    option = option.replace(Arch(int(old_number)).dotted, Arch.parse(number).dotted)
    end = source.text.index(")", arm.end) + 1
    branch = source.text[arm.header.start : end]
    # The other switches of `if(SM35 OR SM35_FAST)` are for the old card.
    if re.fullmatch(r"\w+(?:\s+OR\s+\w+)+", arm.condition.strip()):
        branch = branch.replace(arm.condition.strip(), old.variable, 1)
    branch = branch.replace(old.variable, old.variable.replace(old_number, number))
    return [
        source.insert_line_after(old.span.end, source.indent_at(old.span.start) + option),
        source.insert_line_after(end, f"\n{source.indent_at(arm.header.start)}{branch}"),
    ]


def is_dead_in_every_arm(project: Project, statement: Statement, policy: ArchPolicy) -> bool:
    """Whether a choice has an `else`, and each of its arms names a dead architecture."""
    arms = statement.guard[0].siblings if len(statement.guard) == 1 else []
    dead = {
        other.guard[0]
        for other in project.flag_statements(statement.source)
        if len(other.guard) == 1 and other.variable == statement.variable
        if any(slot.named - policy.accepted for slot in flag_slots(other))
    }
    return len(arms) > 1 and not arms[-1].condition and dead.issuperset(arms)


def depends_on_the_toolkit(project: Project, statement: Statement) -> bool:
    """Whether a test of the CUDA version, which archfix could not settle, stands around a list."""
    conditions = " ".join(conditions_around(statement.guard))
    inline = re.findall(r"\$<VERSION_[^:]*:[^>]*|\$[({]if\s[^\n]*?,[^\n]*?,", statement.text)
    names = {*re.findall(r"[A-Za-z_]\w*", " ".join([conditions, *inline]))}
    origins = Variables(project, [statement.source]).feeding(names)
    texts = [conditions, *inline, *(origin.text for origin in origins if origin.mode == "derive")]
    return any(map(mentions_toolkit_version, texts))
