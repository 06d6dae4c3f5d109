"""Puts several entries where one stood, in a way that keeps them apart on their way to nvcc."""

import re
from collections.abc import Iterable

from archfix.builds.editing import fills_items, item_separator, word_separator
from archfix.builds.statements import references
from archfix.project.archs.slots import Slot
from archfix.text.source import Edit, Source

_FLAG_STRINGS = re.compile(r"CMAKE_CUDA_FLAGS\w*|COMPILE_FLAGS|CUDAFLAGS")
_SPACED_NUMBERS = re.compile(r"(?i)known_gpu_archs|CUDA_ARCH_(?:BIN|PTX)")


def rewrite(slot: Slot, texts: Iterable[str]) -> Edit:
    """Puts entries in a slot's place, separated and quoted like their neighbours."""
    statement, source = slot.statement, slot.statement.source
    first, last = slot.words[0].item, slot.words[-1].item
    entries = list(texts)
    in_script = source.language not in ("python", "make", "batch")
    glued = in_script and not first.quoted and statement.command in ("assign", "setting")
    if (glued or (_goes_into_a_string(slot) and not first.quoted)) and len(entries) > 1:
        return source.replace(slot.span, '"' + _inner_separator(slot).join(entries) + '"')
    if source.language == "cmake" and first != last and statement.variable != "CUDA_NVCC_FLAGS":
        # CMake drops a repeated option from compile options, which would strand its value.
        entries[1:] = [
            re.sub(r"""^(-gencode|--generate-code)[\s"]+""", r"\1=", text) for text in entries[1:]
        ]
    if (
        source.language == "cmake"
        and first.quoted
        and re.match(r"\$<[^ ]*$", source.text[first.inner.start : slot.span.start])
    ):
        return source.replace(
            slot.span, (" " if "SHELL:" in source[first.inner] else ";").join(entries)
        )
    if _shares_one_string(slot) or not fills_items(statement, slot.words):
        separator = word_separator(statement, last, _inner_separator(slot))
        return source.replace(slot.span, separator.join(entries))
    opening = source.text[first.outer.start : first.inner.start]
    closing = source.text[last.inner.end : last.outer.end]
    between = closing + (_next_append(slot) or item_separator(statement, first)) + opening
    return source.replace(slot.span, between.join(entries))


def _next_append(slot: Slot) -> str:
    """Python's `append` takes one value, so a further entry needs a call of its own."""
    source, start = slot.statement.source, slot.statement.span.start
    call = source.text[start : slot.words[0].item.outer.start].rstrip()
    if source.language != "python" or not call.endswith(".append("):
        return ""
    indent = source.text[source.line_span(start).start : start]
    return f"); {call}" if indent.strip() else f")\n{indent}{call}"


def _goes_into_a_string(slot: Slot) -> bool:
    """Whether CMake would leave a list's semicolons on the command line."""
    statement = slot.statement
    if statement.source.language != "cmake" or slot.kind == "number" or len(statement.items) > 1:
        return False
    in_a_string = statement.source.view(_read_into_strings)
    return bool(_FLAG_STRINGS.fullmatch(statement.variable)) or statement.variable in in_a_string


def _read_into_strings(source: Source) -> set[str]:
    settings = re.findall(rf'(?:{_FLAG_STRINGS.pattern})\s+("[^"]*"|[^\s)]+)', source.text)
    return {name for setting in settings for name in references(setting)}


def _shares_one_string(slot: Slot) -> bool:
    """Whether further entries go inside the slot's own quotes."""
    statement, language = slot.statement, slot.statement.source.language
    first, last = slot.words[0].item, slot.words[-1].item
    if not first.quoted or first != last:
        return False
    if len(slot.words) > 1 or _FLAG_STRINGS.fullmatch(statement.variable):
        return True
    if _goes_into_a_string(slot):
        return True
    if language == "python":
        return statement.command == "literal"
    return language != "cmake" or (slot.kind == "number" and len(statement.items) == 1)


def _inner_separator(slot: Slot) -> str:
    statement = slot.statement
    spaced = slot.kind != "number" or _SPACED_NUMBERS.search(statement.variable)
    in_cmake_list = (
        statement.source.language in ("cmake", "msbuild", "python")
        or "ARCH" in statement.variable.partition("CUDA")[2]
    )
    return ";" if in_cmake_list and not spaced else " "
