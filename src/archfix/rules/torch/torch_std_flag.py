"""A pinned C++ standard below the one that torch's headers need."""

import re
from collections.abc import Iterator

from archfix.builds.editing import remove_words
from archfix.project import Project
from archfix.project.build import links
from archfix.project.build.script_flags import flags_in
from archfix.project.build.standards import raise_standards, standard_of
from archfix.text.faults import Fault
from archfix.text.source import Source
from archfix.toolchain import facts

_PIN = re.compile(r"(--?std=(?:c|gnu)\+\+|[-/]std:c\+\+)(\w\w)")
_FINDS_TORCH = re.compile(r"(?i:find_package)\s*\(\s*Torch\b")


def check(source: Source, project: Project) -> Iterator[Fault]:
    torch = project.target.torch
    assert torch
    needed = facts.torch_standard(torch)
    reason = f"torch {torch} needs C++{needed}"
    if source.language == "python":
        if any(standard_of(pin[2]) < needed for pin in _PIN.finditer(source.text)):
            yield from _in_script(project, source, needed, reason)
    elif _FINDS_TORCH.search(source.text) and "TORCH_LIBRARIES" in source.text:
        files = links.descendants(project, source)
        yield from raise_standards(project, files, needed, reason, host_too=True)


def _in_script(project: Project, source: Source, needed: int, reason: str) -> Iterator[Fault]:
    for statement, word, compilers, jit, _ in flags_in(project, source):
        match = _PIN.fullmatch(word.text)
        if not match or standard_of(match[2]) >= needed:
            continue
        # torch does not recognise --std=, and adds its own flag after it, except for JIT C++.
        if word.text.startswith("--") and not (jit and "cxx" in compilers):
            continue
        if (":" in match[1]) != project.target.windows and "nvcc" not in compilers:
            continue
        if statement.command == "literal":
            edits = [source.replace(word.span, f"{match[1]}{needed}")]
        else:
            edits = remove_words(statement, [word])
        yield Fault(source, word.start, f"{reason}, and {word.text} overrides its own flag", edits)
