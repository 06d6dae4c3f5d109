"""Where libcst's nodes stand, found by printing the tree. Its own provider is thrice as slow."""

from itertools import accumulate
from typing import Any

import libcst as cst
from libcst._nodes.internal import CodegenState

from archfix.text.source import Source, Span, encode


class _Printer(CodegenState):
    """Notes each node's first token and the one after its last, without the blanks that it owns."""

    def __init__(self, module: cst.Module) -> None:
        super().__init__(module.default_indent, module.default_newline)
        self.ranges: dict[cst.CSTNode, tuple[int, int]] = {}
        self._starts: list[int] = []
        self._open: list[tuple[cst.CSTNode, cst.CSTNode | None, cst.CSTNode | None, int]] = []

    def before_codegen(self, node: cst.CSTNode) -> None:
        self._starts.append(len(self.tokens))

    def after_codegen(self, node: cst.CSTNode) -> None:
        self.ranges.setdefault(node, (self._starts.pop(), len(self.tokens)))

    def record_syntactic_position(
        self,
        node: cst.CSTNode,
        *,
        start_node: cst.CSTNode | None = None,
        end_node: cst.CSTNode | None = None,
    ) -> Any:
        self._open.append((node, start_node, end_node, len(self.tokens)))
        return self

    def __enter__(self) -> None:
        pass

    def __exit__(self, failure: object, *_: object) -> None:
        node, first, last, start = self._open.pop()
        if failure is None:
            end = self.ranges[last][1] if last else len(self.tokens)
            self.ranges[node] = (self.ranges[first][0] if first else start, end)


class Positions:
    def __init__(self, source: Source, module: cst.Module) -> None:
        printer = _Printer(module)
        module._codegen(printer)
        self._ranges = printer.ranges
        printed = "".join(printer.tokens)
        offsets = [*accumulate(map(len, printer.tokens), initial=0), len(printed)]
        if printed != source.text:
            # libcst drops a few blanks, so only the lines are sure to agree.
            copy = Source(source.path, source.language, encode(printed))
            lines = [copy.line_of(offset) for offset in offsets]
            offsets = [
                source.offset_of(line, offset - copy.offset_of(line))
                for line, offset in zip(lines, offsets, strict=True)
            ]
        self._offsets = offsets

    def span(self, node: cst.CSTNode) -> Span:
        first, end = self._ranges[node]
        return Span(self._offsets[first], self._offsets[end])
