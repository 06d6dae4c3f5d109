"""Chooses the hits that name a log's causes, by how exact their signatures are."""

import re
from collections.abc import Iterable

from archfix.logs.hits import Hit, Scan

_EXACT = ("cause", "generic")


def telling_hits(scan: Scan) -> list[Hit]:
    """One for each rule, in the order of the log. Symptoms are among them."""
    hits = sorted((hit for hits in scan.hits.values() for hit in hits), key=lambda h: h.position)
    # No compiler on Windows names a file from the root.
    hits = [hit for hit in hits if not (hit.rule.when.os == "windows" and hit.path[:1] == "/")]
    # Nor is an error Windows's if one of its notes shows a cause that only Linux has.
    of_linux = {hit.error for hit in hits if hit.error and hit.rule.when.os == "linux"}
    hits = [hit for hit in hits if not (hit.rule.when.os == "windows" and hit.error in of_linux)]
    chosen = _of_rank(hits, *_EXACT)
    if scan.first_error or scan.first_symptom:
        chosen = chosen or _of_rank(hits, "hint")
        known = {hit.error or hit.evidence for hit in _of_rank(hits, *_EXACT, "hint")}
        broad = [h for h in _of_rank(hits, "family") if (h.error or h.evidence) not in known]
        # Later errors often follow from the first, and a broad cause would dress them up.
        first = [hit for hit in broad if _is_first_error(hit, scan)]
        first = first or [hit for hit in broad if _is_at_first_error(hit, scan)]
        if scan.first_error and not (first or chosen or _has_a_compilers_error(scan)):
            first = [hit for hit in broad if not hit.error]
        if first and not any(_explains(hit, first[0]) for hit in chosen):
            chosen.append(first[0])
    first_of_rule: dict[str, Hit] = {}
    for hit in [*chosen, *_of_rank(hits, "symptom")]:
        first_of_rule.setdefault(hit.rule.id, hit)
    return sorted(first_of_rule.values(), key=lambda hit: hit.position)


def _of_rank(hits: Iterable[Hit], *ranks: str) -> list[Hit]:
    return [hit for hit in hits if hit.signature.rank in ranks]


def _explains(exact: Hit, broad: Hit) -> bool:
    """What comes before an error is its reason, and so is a later line on the same symbol."""
    name = re.search(r"reference to \W(?:\w+ )*(?:\w+::)*(\w+)", broad.evidence)
    mangled = name and f"{len(name[1])}{name[1]}"
    return exact.position < broad.position or bool(mangled and mangled in exact.evidence)


def _is_first_error(hit: Hit, scan: Scan) -> bool:
    if hit.error and hit.error is scan.diagnostics[0]:
        return True
    return hit.evidence == (scan.first_error or scan.first_symptom)


def _is_at_first_error(hit: Hit, scan: Scan) -> bool:
    """One fault often draws several errors on its line, and the first may say the least."""
    if not hit.error or hit.error.tool not in ("gcc", "nvcc", "msvc"):
        return False
    first = scan.diagnostics[0]
    return first not in scan.explained and (hit.error.path, hit.error.line) == (
        first.path,
        first.line,
    )


def _has_a_compilers_error(scan: Scan) -> bool:
    """Python's and CMake's errors often only report the failure of a command."""
    return any(error.tool not in ("python", "cmake") for error in scan.diagnostics)
