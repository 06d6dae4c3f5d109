"""C++ code as nested blocks of statements. A block is read only when something looks into it."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from archfix.cpp.code import Code
from archfix.cpp.tokens import Token, shape_of, split, tokens_in
from archfix.text.source import Span, check_nesting

Kind = Literal[
    "file", "namespace", "linkage", "class", "enum", "function", "lambda", "compound", "list",
    "brackets", "macro",
]  # fmt: skip
OUTER: tuple[Kind, ...] = ("file", "namespace", "linkage", "class", "enum")
"""The blocks whose names can be seen from outside them."""
CONTROLS = ("if", "for", "while", "switch", "catch")
ATTRIBUTE = r"(?:__\w+|alignas|_Alignas|_Pragma|[A-Z][A-Z\d_]+)"
"""A word whose parentheses are no parameters."""

_ENDS_STATEMENT = ("namespace", "linkage", "function", "compound")
_MARK = re.compile(r"[;{}(\[]|#[ \t]*define[ \t]+(\w+)(?:\([^()\n]*\))?")
_LAMBDA = re.compile(
    r"(?:^|[^\w)\]>] |(?:return|else) |\) (?=\[\] \(\)))"
    r"\[\] (?:< [^>]*> )?(?:\w+ |\(\) )*(?:-> [^,=]*)?\Z"
)
_CLASS = re.compile(
    rf"\b(struct|class|union|enum) (?:{ATTRIBUTE} \(\) |\w+ |:: |<> |\[\[\]\] )*(?:: .*)?\Z"
)
_CONTROLLED = re.compile(rf"\b(?:(?:{'|'.join(CONTROLS)}) (?:constexpr )?\(\)|else|do|try) \Z")
_ASSIGNS = re.compile(r"(?<!operator)(?:^| )(?:=|return) ")
_MEMBER_INITIALIZER = re.compile(r"\(\) (?:\w+ )*: (?:.* )?(?:\w+|<>) \Z")


class Statement:
    """What stands up to a `;`, or to the `}` of a body. `else` begins a new one."""

    def __init__(self, block: "Block", span: Span, children: list["Block"]) -> None:
        self.block, self.span, self.children = block, span, children
        for child in children:
            child.statement = self

    @cached_property
    def tokens(self) -> list[Token]:
        return tokens_in(self.block.code, self.span)

    @property
    def body(self) -> "Block | None":
        """The block that ends it."""
        last = self.children[-1] if self.children else None
        return last if last and last.kind in (*_ENDS_STATEMENT, "macro") else None

    @property
    def earlier_arms(self) -> list["Statement"]:
        """For an `else`, the statements of its `if` that come before it."""
        arms = [self]
        while [token.text for token in arms[0].tokens[:1]] == ["else"]:
            earlier = self.block.statement_at(arms[0].span.start - 1)
            if earlier is arms[0]:
                break
            arms.insert(0, earlier)
        return arms[:-1]

    def child_at(self, offset: int) -> "Block | None":
        index = bisect_right(self.children, offset, key=lambda child: child.inside.start)
        latest = self.children[index - 1] if index else None
        return latest if latest and offset < latest.inside.end else None


class Block:
    statement: Statement
    """The one that it is part of. The file has none."""

    def __init__(
        self, code: Code, kind: Kind, inside: Span, parent: "Block | None", head: list[Token]
    ) -> None:
        self.code, self.kind, self.inside, self.parent, self.head = code, kind, inside, parent, head
        self.depth: int = parent.depth + 1 if parent else 0
        check_nesting(code.source, self.depth)

    def outwards(self) -> Iterator["Block"]:
        block: Block | None = self
        while block:
            yield block
            block = block.parent

    def statement_at(self, offset: int) -> Statement:
        index = bisect_right(self.statements, offset, key=lambda entry: entry.span.start)
        return self.statements[max(index - 1, 0)]

    @cached_property
    def statements(self) -> list[Statement]:
        code, found = self.code, []
        children: list[Block] = []
        start = head = position = self.inside.start
        while mark := _MARK.search(code.text, position, self.inside.end):
            at, position = mark.span()
            close = code.partner(at) or 0
            if mark[1] and (directive := code.directive_at(at)):
                found.append(Statement(self, Span(start, at), children))
                body = Span(position, max(directive.span.end, position))
                children = [Block(code, "macro", body, self, tokens_in(code, Span(*mark.span())))]
                start, position = at, body.end
            elif at < close < self.inside.end:
                tokens = tokens_in(code, Span(head, at)) if mark[0] == "{" else []
                inside, position = Span(at + 1, close), close + 1
                kind = self._kind_after(tokens, inside) if mark[0] == "{" else "brackets"
                children.append(Block(code, kind, inside, self, tokens))
                if mark[0] == "{" and self.kind in ("list", "brackets"):
                    head = position
                if kind not in _ENDS_STATEMENT or self.kind == "brackets":
                    continue
            elif mark[0] in "([":
                continue
            found.append(Statement(self, Span(start, position), children))
            start, head, children = position, position, []
        return [*found, Statement(self, Span(start, self.inside.end), children)]

    def _kind_after(self, head: list[Token], inside: Span) -> Kind:
        shape = shape_of(head[-200:])
        if _LAMBDA.search(shape):
            return "lambda"
        if "namespace " in shape and any(token.text == "namespace" for token in head):
            return "namespace"
        if shape.endswith('extern "" '):
            return "linkage"
        assigns = _ASSIGNS.search(shape)
        if not assigns and (key := _CLASS.search(shape)):
            return "enum" if key[1] == "enum" else "class"
        if _CONTROLLED.search(shape) and not (self.kind in OUTER and shape.endswith("try ")):
            return "compound"
        if self.kind in (*OUTER, "macro") and "() " in shape and not assigns:
            return "list" if _MEMBER_INITIALIZER.search(shape) else "function"
        if self.kind not in ("list", "brackets") and not assigns:
            if not head or head[-1].text in ("()", ":"):
                return "compound"
        return "compound" if self.code.text.find(";", *inside) >= 0 else "list"

    @cached_property
    def _name_tokens(self) -> list[Token]:
        """What stands between `class` or `namespace` and the bases or the brace."""
        keys = ("namespace", "struct", "class", "union", "enum")
        words = split(self.head, ":")
        named = next((part for part in words if any(t.text in keys for t in part)), [])
        last = max((index for index, token in enumerate(named) if token.text in keys), default=0)
        tokens = named[last + 1 :]
        following = [*(token.text for token in tokens[1:]), ""]
        return [
            token
            for token, after in zip(tokens, following, strict=False)
            if (token.is_name or token.text == "::") and after != "()" and token.text != "final"
        ]

    @cached_property
    def names(self) -> list[Token]:
        """The qualified name of a namespace, a class or an enum; empty if it has none."""
        if self.kind not in ("namespace", "class", "enum"):
            return []
        return [part[-1] for part in split(self._name_tokens, "::") if part]

    @cached_property
    def bases(self) -> list[str]:
        """A class's bases, without their namespaces and template arguments."""
        keys = (i for i, token in enumerate(self.head) if token.text in ("struct", "class"))
        after_key = self.head[max(keys, default=len(self.head)) :]
        listed = [base for part in split(after_key, ":")[1:] for base in split(part)]
        named = ([token.text for token in base if token.is_name] for base in listed)
        return [names[-1] for names in named if names]
