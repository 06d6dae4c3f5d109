"""Recognises the conditions and paths that are meant for another system or processor."""

import re
from collections.abc import Iterable
from functools import cache

from archfix.text.branches import Arm, Truth, all_true, any_true, negate

_NEVER = (
    r"android|apple|darwin|ios|osx|macosx?|qnx|(?:free|open|net)bsd|solaris|aix"
    r"|cygwin|haiku|ohos|emscripten|wasm(?:32)?|hexagon|riscv(?:32|64)?|rvv|spacemit|s390x?|zdnn"
    r"|loongarch(?:64)?|mips(?:64)?"
)
# CUDA runs on these under Linux alone.
_LINUX = (
    r"linux|unix|posix|arm(?:32|64|hf|v\d\w?)?|aarch64|neon|kleidiai|tegra|jetson|powerpc(?:64)?"
    r"|ppc(?:64(?:le)?)?"
)
_WINDOWS = r"windows|win32|win64|msvc"
_MAC = re.compile(r"(?i)(?<![a-z])(?:mac(?:osx?)?|osx|darwin)(?![a-z])")
_ANY_PC = re.compile(r"(?i)x86|amd64|x64|i[3-6]86")
_SYSTEM_TEST = r"(?i)(?:\w+_)?(?:OS|IS|ON|PLATFORM|SYSTEM|TARGET)_(?:{})"
_NEGATED = re.compile(r"(?i)(?:NOT|ifneq|ifndef)\b|.*!=|(?:\w+ )?[\[ ]*! ")
_AGAINST_NOTHING = re.compile(r"""\(\s*,|,\s*0?\s*\)$|["']{2}|\b(?:OFF|FALSE)\b|= *0\b|\s-z\s""")
_EXCLUDES = re.compile(r"(?i)(?<![a-z])(?:no|non|without|disable|skip)[-_]")


@cache
def _names(windows: bool) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """The words for other platforms, and those for the target's own."""
    other, own = (_LINUX, _WINDOWS) if windows else (_WINDOWS, _LINUX)
    word = r"(?i)(?<![a-z0-9])(?:{})(?![a-z0-9])"
    return re.compile(word.format(f"{_NEVER}|{other}")), re.compile(word.format(own))


def names_a_mac(text: str) -> bool:
    return bool(_MAC.search(text))


def foreign_part(path: str, windows: bool) -> str:
    """A path up to its first folder or file that is named for another platform, or nothing."""
    other, own = _names(windows)
    for part in re.finditer(r"[^/]+", path) if other.search(path) else ():
        if other.search(part[0]) and not any(
            pattern.search(part[0]) for pattern in (own, _ANY_PC, _EXCLUDES)
        ):
            return path[: part.end()]
    return ""


def taken_on_platform(arms: Iterable[Arm], windows: bool) -> Truth:
    """Like `Arm.taken`, but also goes by the names in a project's own tests of the platform."""

    def holds(arm: Arm) -> Truth:
        return arm.holds if arm.holds is not None else _condition(arm.condition, windows)

    return all_true(
        all_true([holds(arm), *(negate(holds(earlier)) for earlier in arm.earlier)]) for arm in arms
    )


def _condition(text: str, windows: bool) -> Truth:
    text = re.sub(r"^else\s+", "", text)
    either = re.split(r"(?i)\s(?:or|\|\||-o)\s", text)
    terms = [re.split(r"(?i)\s(?:and|&&|-a)\s", alternative) for alternative in either]
    if (len(terms) > 1 or len(terms[0]) > 1) and re.search(r"(?i)\bnot\s*\(", text):
        return None
    return any_true(all_true(_term(term.strip("( "), windows) for term in part) for part in terms)


def _term(text: str, windows: bool) -> Truth:
    other, own = _names(windows)
    subject = re.sub(r"(?i)^(?:NOT|ifn?def)\s+", "", text).strip("${}() ")
    if re.fullmatch(_SYSTEM_TEST.format(_WINDOWS if windows else "linux|unix"), subject):
        truth = True
    elif other.search(text) and not any(p.search(text) for p in (own, _ANY_PC, _EXCLUDES)):
        truth = bool(_AGAINST_NOTHING.search(text))
    else:
        return None
    return truth != bool(_NEGATED.match(text) or " not in " in text)
