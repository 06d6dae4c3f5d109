"""What the names in one C++ file are declared as, and in which function an offset stands."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from archfix.cpp.blocks import CONTROLS, OUTER, Block, Statement
from archfix.cpp.code import Code
from archfix.cpp.declarations import Declaration, declared_in
from archfix.cpp.mentions import possible_declarators
from archfix.cpp.parameters import declared_by_lambda, parameters_in, placeholders_of
from archfix.cpp.tokens import Token, shape_of, span_of, split, tokens_in
from archfix.text.branches import exclusive
from archfix.text.source import Span

_DEFINES = re.compile(r"struct\b|class\b|union\b|enum\b|namespace\b|extern\b|define\b")
_USING = re.compile(r"using\s+namespace\s+([\w\s:]+);")


class Function(NamedTuple):
    declaration: Declaration
    header: Span
    body: Span

    @property
    def name(self) -> str:
        return self.declaration.name


class Macro(NamedTuple):
    name: str
    parameters: list[str]
    body: Block


class Scopes:
    def __init__(self, code: Code) -> None:
        self.code = code
        self.file = Block(code, "file", Span(0, len(code.text)), None, [])
        self._declared: dict[Statement, list[Declaration]] = {}
        self._own: dict[Statement, list[Declaration]] = {}
        self._parameters: dict[Declaration, list[Declaration | None]] = {}
        self._lambdas: dict[Block, list[Declaration]] = {}
        self._in_block: dict[tuple[Block, str], list[Declaration]] = {}
        self._outer: dict[str, list[Declaration]] = {}
        self._defining: dict[Block, bool] = {}

    def inwards(self, offset: int) -> Iterator[Statement]:
        """The statements around an offset, from the outermost."""
        block: Block | None = self.file
        while block:
            statement = block.statement_at(offset)
            yield statement
            block = statement.child_at(offset)

    def block_at(self, offset: int) -> Block:
        return [*self.inwards(offset)][-1].block

    def statement_at(self, offset: int) -> Statement:
        """The innermost statement that is not merely a part of some brackets."""
        around = self.inwards(offset)
        return [entry for entry in around if entry.block.kind not in ("brackets", "list")][-1]

    def declared(self, statement: Statement) -> list[Declaration]:
        """What a statement adds to its block."""
        if statement not in self._declared:
            is_value = statement.block.kind in ("brackets", "list") and not _is_control(statement)
            # A `#define` holds wherever it stands, as before the `#include` that fills a table.
            is_value &= not (statement.body and statement.body.kind == "macro")
            self._declared[statement] = [] if is_value else declared_in(statement)
        return self._declared[statement]

    def parameters(self, function: Declaration) -> list[Declaration | None]:
        if function not in self._parameters:
            brackets = [token for token in function.suffixes if token.text == "()"][:1]
            found = [p for group in brackets for p in parameters_in(function.statement, group)]
            self._parameters[function] = found
        return self._parameters[function]

    def _own_names(self, statement: Statement) -> list[Declaration]:
        """What only the statement sees: parameters, and the variables of an `if` or `for`."""
        if statement not in self._own:
            found = list(placeholders_of(statement))
            for entry in self.declared(statement):
                if entry.kind == "function":
                    found += filter(None, self.parameters(entry))
            for child in statement.children:
                if child.kind == "brackets" and _is_control(child.statements[0]):
                    found += (d for inner in child.statements[:2] for d in self.declared(inner))
            found += _of_a_loop_macro(statement)
            self._own[statement] = found
        return self._own[statement]

    def _of_lambdas(self, statement: Statement, offset: int) -> Iterator[Declaration]:
        for child in (child for child in statement.children if child.kind == "lambda"):
            start = max(token.start for token in child.head if token.text == "[]")
            if start <= offset < child.inside.end:
                if child not in self._lambdas:
                    self._lambdas[child] = list(declared_by_lambda(child))
                yield from self._lambdas[child]

    def declared_inside(self, block: Block, name: str) -> list[Declaration]:
        """What a block's own statements, and the enums and unions among them, declare."""
        if (block, name) not in self._in_block:
            mentions = self.code.uses(name, block.inside)
            found: list[Declaration] = []
            for statement in dict.fromkeys(block.statement_at(use.start) for use in mentions):
                found += (entry for entry in self.declared(statement) if entry.name == name)
                for child in filter(_is_transparent, statement.children):
                    found += self.declared_inside(child, name)
            self._in_block[block, name] = found
        return self._in_block[block, name]

    def local(self, name: str, offset: int) -> list[Declaration]:
        """What a name means through the functions and classes around it.

        There are several for overloads, and where the arms of an `#if` each declare it.
        """
        arms = self.code.arms_at(offset)
        for statement in reversed([*self.inwards(offset)]):
            block = statement.block
            own = [*self._of_lambdas(statement, offset)]
            own += (
                entry
                for part in (*statement.earlier_arms, statement)
                for entry in self._own_names(part)
            )
            is_scope = block.kind not in ("file", "namespace", "linkage", "brackets", "list")
            inside = self.declared_inside(block, name) if is_scope else []
            for group in (own, inside):
                found = [
                    entry
                    for entry in group
                    if entry.name == name and entry.kind != "macro"
                    if entry.name_span.start <= offset
                    or (group is inside and block.kind == "class")
                    if not exclusive(self.code.arms_at(entry.name_span.start), arms)
                ]
                if found:
                    return found[-1:] if group is own else found
        return []

    def outer(self, name: str) -> list[Declaration]:
        """The declarations of a name other than local variables, with macros and theirs."""
        if name not in self._outer:
            found: dict[Declaration, None] = {}
            for start in possible_declarators(self.code.text, name):
                for statement in self._outer_statements(start):
                    found |= {d: None for d in self.declared(statement) if d.name == name}
            self._outer[name] = list(found)
        return self._outer[name]

    def _outer_statements(self, offset: int) -> Iterator[Statement]:
        """Those around an offset that may declare it for others. Plain bodies are not read."""
        for statement in self.inwards(offset):
            body = statement.body
            if body and body.kind == "macro":
                yield statement
            elif body and body.inside.holds(offset):
                if body.kind in ("function", "compound") and not self._may_define(body):
                    return
            elif statement.block.kind in (*OUTER, "macro"):
                yield statement

    def _may_define(self, body: Block) -> bool:
        if body not in self._defining:
            self._defining[body] = bool(_DEFINES.search(self.code.text, *body.inside))
        return self._defining[body]

    def declared_at(self, name: Span) -> Declaration | None:
        """The declaration that this mention of a name is, if it is one."""
        for statement in self.inwards(name.start):
            candidates = [*self.declared(statement), *self._own_names(statement)]
            candidates += self._of_lambdas(statement, name.start)
            if found := [entry for entry in candidates if entry.name_span == name]:
                return found[0]
        return None

    def declared_with(self, offset: int) -> list[Declaration]:
        """The declarations whose type is written at an offset."""
        around = (d for s in self.inwards(offset) for d in (*self.declared(s), *self._own_names(s)))
        return list(dict.fromkeys(entry for entry in around if entry.type_span.holds(offset)))

    def path_of(self, block: Block) -> tuple[str, ...]:
        """The namespaces and classes that a block is part of, itself included."""
        names: list[str] = []
        for outer in reversed([*block.outwards()]):
            if outer.kind == "function":
                names += (owner for d in self.declared(outer.statement) for owner in d.owners)
            elif outer.kind in ("class", "enum", "namespace") and not _is_transparent(outer):
                names += [token.text for token in outer.names] or ["unnamed class"]
        return tuple(names)

    @cached_property
    def opened_namespaces(self) -> list[tuple[Span, list[str]]]:
        """Each `using namespace`: the stretch in which it holds, and the names in it."""
        return [
            (
                Span(using.end(), self.block_at(using.start()).inside.end),
                re.findall(r"\w+", using[1]),
            )
            for using in _USING.finditer(self.code.text)
        ]

    def function_of(self, declaration: Declaration) -> Function | None:
        """`None` for a declaration that has no body."""
        statement, body = declaration.statement, declaration.statement.body
        if declaration.kind != "function" or not body or body.kind != "function":
            return None
        header = span_of(statement.tokens[:-1])
        return Function(declaration, header, Span(body.inside.start - 1, body.inside.end + 1))

    def function_at(self, offset: int) -> Function | None:
        """The innermost named function whose header or body holds an offset."""
        for statement in reversed([*self.inwards(offset)]):
            if statement.body and statement.body.kind == "function":
                return next(filter(None, map(self.function_of, self.declared(statement))), None)
        return None

    def in_template(self, offset: int) -> bool:
        """A lambda with an `auto` parameter is one too."""
        for statement in self.inwards(offset):
            if "template <> " in shape_of(statement.tokens[:20]):
                return True
            if any(entry.type == "auto" for entry in self._of_lambdas(statement, offset)):
                return True
        return False

    def macro_at(self, offset: int) -> Macro | None:
        """The `#define` that an offset is part of."""
        if not self.code.directive_at(offset):
            return None
        bodies = (entry.body for entry in self.inwards(offset) if entry.body)
        body = next((body for body in bodies if body.kind == "macro"), None)
        if not body:
            return None
        listed = (self.code[span] for group in body.head[3:] for span in self.arguments(group))
        parameters = [name.removesuffix("...").strip() or "__VA_ARGS__" for name in listed]
        return Macro(body.head[2].text, parameters, body)

    def arguments(self, brackets: Token) -> list[Span]:
        return [span_of(part) for part in split(tokens_in(self.code, brackets.inside)) if part]


def _of_a_loop_macro(statement: Statement) -> list[Declaration]:
    """The `row` of `FOREACH(const Row& row, rows) { ... }`."""
    if not (statement.body and statement.body.kind == "compound" and len(statement.tokens) == 3):
        return []
    word, brackets, _ = statement.tokens
    is_macro = brackets.text == "()" and word.text not in CONTROLS
    parameters = parameters_in(statement, brackets) if is_macro else []
    # With nothing to run through, as in `REPEAT(n * t)`, it is a product.
    return [*filter(None, parameters[:1])] if len(parameters) > 1 else []


def _is_control(statement: Statement) -> bool:
    """Whether it stands in the parentheses of an `if`, a `for` or their like."""
    block = statement.block
    if block.kind != "brackets" or block.code.text[block.inside.start - 1] != "(":
        return False
    before = re.search(r"(\w+)(?:\s+constexpr)?\Z", block.code.before(block.inside.start - 1, 30))
    return bool(before and before[1] in CONTROLS)


def _is_transparent(block: Block) -> bool:
    """Whether its names belong to the block around it."""
    shape = shape_of(block.head)
    if block.kind == "enum":
        return not re.search(r"enum (?:class|struct) ", shape)
    if block.kind == "class":
        return not block.names and block.statement.tokens[-2:][0].text == "{}"
    return block.kind == "namespace" and (not block.names or "inline namespace" in shape)
