"""A name that the target's CUDA does not declare, and for which no other rule knows the cure."""

import re
from collections.abc import Iterator
from functools import cache

from archfix.catalogue import load_catalogue
from archfix.project import Project, includes
from archfix.project.build.model import Build
from archfix.project.symbols import Symbols
from archfix.project.symbols.foreign import sees_cuda
from archfix.text.branches import has_own_choice
from archfix.text.faults import Fault
from archfix.text.source import Source
from archfix.text.word_search import WordSearch
from archfix.toolchain.cuda_names import lifetimes
from archfix.toolchain.version import Version


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not (cuda := project.target.cuda):
        return
    for name in sorted(_absent(cuda).found_in(source.text)):
        if not re.search(rf"{name}\b", source.text):
            continue
        symbols, life = Symbols(project, source), lifetimes()[name]
        code = symbols.code
        # A macro may never be used, and the project's own `#if` may be for this very purpose.
        uses = (use for use in code.uses(name) if not code.directive_at(use.start))
        plain = [u for u in uses if not has_own_choice(code.arms_at(u.start))]
        if not plain or _has_its_own_rule(name) or not _is_surely_compiled(project, source):
            continue
        if use := next((use for use in plain if symbols.owner(use) == "vendor"), None):
            end = life.last if life.is_gone_from(cuda) else life.first
            message = f"CUDA {cuda} does not have {name}; {end} has it, in <{life.header}>"
            yield Fault(source, use.start, message)


@cache
def _absent(cuda: Version) -> WordSearch[str]:
    lives = lifetimes().items()
    return WordSearch(
        n for n, life in lives if life.is_gone_from(cuda) or life.is_too_new_for(cuda)
    )


@cache
def _has_its_own_rule(name: str) -> bool:
    others = [rule for rule in load_catalogue().values() if rule.id != "unknown-cuda-name"]
    # The trigger words first, as compiling every signature is slow.
    return any(name in rule.trigger_words for rule in others) or any(
        re.search(signature.pattern, f'error: identifier "{name}" is undefined')
        or re.search(signature.pattern, f"error: '{name}' was not declared in this scope")
        for rule in others
        for signature in rule.signature
        # These match any name: a table decides, or the cause is a broad one.
        if signature.rank not in ("family", "lead") and "<listed>" not in signature.pattern
    )


def _is_surely_compiled(project: Project, source: Source) -> bool:
    """By CUDA, with no header that archfix cannot see, which might supply the name."""
    if not sees_cuda(project, source.path) or Symbols(project, source).sees_unknown_header():
        return False
    build = Build(project, source)
    is_unit = includes.is_unit(source.path)
    return (
        build.compiled is not False
        and "hip" not in build.languages
        and bool(is_unit or build.units)
    )
