"""Reads the settings of `.vcxproj` and `.props` files as statements."""

import re

from archfix.builds.command_lines import words_in
from archfix.builds.statements import Statement, references, split_item
from archfix.text.source import Item, Source, Span
from archfix.toolchain.target import Target

_ATTRIBUTES = r"""(?:\s(?:[^<>"]|"[^"<]*")*)?"""
_ELEMENT = re.compile(
    rf"<!--.*?(?:-->|\Z)|<(?P<name>\w+){_ATTRIBUTES}(?<!/)>(?P<value>[^<]*)</(?P=name)>"
    rf"|<(?P<tool>CudaCompile|CudaLink|ClCompile|Link){_ATTRIBUTES}(?<!/)>"
    r"|</(?P<closed>CudaCompile|CudaLink|ClCompile|Link)>",
    re.DOTALL,
)


def read_msbuild(source: Source, _target: Target) -> list[Statement]:
    """A statement's command is the tool that its element configures, such as `CudaCompile`."""
    statements, tool = [], ""
    for match in _ELEMENT.finditer(source.text):
        if match["tool"] or match["closed"]:
            tool = match["tool"] or ""
        elif match["name"]:
            value = Span(*match.span("value"))
            if match["name"].endswith("Options"):
                words = words_in(source, value)
            else:
                item = Item(Span(value.start - 1, value.end + 1), value)
                words = tuple(split_item(source, item))
            span, reads = Span(*match.span()), references(match["value"])
            statements.append(
                Statement(source, span, tool, "default", match["name"], words, (), reads)
            )
    return statements
