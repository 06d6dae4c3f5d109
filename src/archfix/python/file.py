"""Parses Python with libcst and gives its nodes offsets."""

import re
from collections.abc import Iterator
from dataclasses import fields
from functools import cache, cached_property
from typing import TypeVar, cast

import libcst as cst

from archfix.python.positions import Positions
from archfix.text.source import MAX_NESTING, TOO_DEEP, Edit, Item, ParseError, Source, Span

Node = TypeVar("Node", bound=cst.CSTNode)
String = cst.SimpleString | cst.FormattedString
_TRIVIA = re.compile(r"whitespace|lines|header|footer|par$|bracket|brace|comma|colon|dot|equal")


def parse(source: Source) -> cst.Module:
    # Bytes that are not UTF-8 become one "?" each, so offsets hold and GBK comments parse.
    text = source.text.encode(errors="replace").decode()
    try:
        # libcst's parser overflows the C stack on deep nesting; Python's own has limits.
        depth = 0
        for bracket in re.findall(r"[()\[\]{}]", re.sub(r"""#.*|"[^"\n]*"|'[^'\n]*'""", "", text)):
            depth = max(depth + (1 if bracket in "([{" else -1), 0)
            if depth > MAX_NESTING:
                raise RecursionError
        return cst.parse_module(text)
    except cst.ParserSyntaxError as error:
        reason = f"not valid Python 3: syntax error near line {error.raw_line}"
        raise ParseError(source.path, reason) from error
    except cst.CSTValidationError as error:
        raise ParseError(source.path, f"not valid Python 3: {error}") from error
    except RecursionError as error:
        raise ParseError(source.path, TOO_DEEP) from error


@cache
def _child_fields(kind: type[cst.CSTNode]) -> list[str]:
    return [field.name for field in fields(kind) if not _TRIVIA.search(field.name)]


def children_of(node: cst.CSTNode) -> list[cst.CSTNode]:
    """Without blanks and punctuation. `node.children` takes ten times as long."""
    children = []
    for name in _child_fields(type(node)):
        value = getattr(node, name)
        for member in value if type(value) in (list, tuple) else (value,):
            if hasattr(member, "deep_clone"):
                children.append(member)
    return children


class PythonFile:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.module = source.view(parse)
        self.span = Positions(source, self.module).span
        self.parents: dict[cst.CSTNode, cst.CSTNode] = {}
        self.all_nodes: list[cst.CSTNode] = []
        pending: list[cst.CSTNode] = [self.module]
        while pending:
            node = pending.pop()
            self.all_nodes.append(node)
            children = children_of(node)
            self.parents.update(dict.fromkeys(children, node))
            pending += reversed(children)
        self._kinds = set(map(type, self.all_nodes))
        self._nodes_of: dict[tuple[type, ...], list[cst.CSTNode]] = {}

    def nodes(self, *kinds: type[Node]) -> Iterator[Node]:
        if kinds not in self._nodes_of:
            wanted = {kind for kind in self._kinds if issubclass(kind, kinds)}
            self._nodes_of[kinds] = [node for node in self.all_nodes if type(node) in wanted]
        return iter(cast(list[Node], self._nodes_of[kinds]))

    def named(self, name: str) -> list[cst.Name]:
        return self._names.get(name, [])

    @cached_property
    def _names(self) -> dict[str, list[cst.Name]]:
        names: dict[str, list[cst.Name]] = {}
        for node in self.nodes(cst.Name):
            names.setdefault(node.value, []).append(node)
        return names

    def ancestors(self, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def enclosing(self, node: cst.CSTNode, *kinds: type[Node]) -> Node | None:
        return next((outer for outer in self.ancestors(node) if isinstance(outer, kinds)), None)

    def text(self, node: cst.CSTNode) -> str:
        return self.source[self.span(node)]

    def whole_span(self, value: cst.BaseExpression) -> Span:
        """A list's element, with its star and its parentheses."""
        parts = [self.span(node) for node in (value, *value.lpar, *value.rpar)]
        start = min(part.start for part in parts)
        if isinstance(self.parents[value], cst.StarredElement):
            start = self.source.text.rindex("*", 0, start)
        return Span(start, max(part.end for part in parts))

    def item(self, node: cst.CSTNode) -> Item:
        outer = self.span(node)
        if not isinstance(node, String):
            return Item(outer, outer)
        opening, closing = len(node.prefix) + len(node.quote), len(node.quote)
        return Item(outer, Span(outer.start + opening, outer.end - closing))

    def literal_at(self, span: Span) -> cst.CSTNode | None:
        """The expression that an item of a statement is."""
        return self._expressions.get(span)

    @cached_property
    def _expressions(self) -> dict[Span, cst.CSTNode]:
        kinds = (cst.SimpleString, cst.FormattedString, cst.Integer, cst.List, cst.Tuple)
        elements = [element.value for element in self.nodes(cst.Element)]
        return {self.span(node): node for node in (*self.nodes(*kinds), *elements)}

    def content(self, node: cst.CSTNode) -> str:
        """A string literal as written, without its quotes."""
        return self.source[self.item(node).inner]

    def called(self, call: cst.Call) -> str:
        """The last name of what a call calls: `load` for `cpp_extension.load(...)`."""
        callee = call.func.attr if isinstance(call.func, cst.Attribute) else call.func
        return callee.value if isinstance(callee, cst.Name) else ""

    def quoted(self, text: str) -> str:
        """A string literal in the quotes that the file prefers."""
        return f"{self._quote}{text}{self._quote}"

    @cached_property
    def _quote(self) -> str:
        quotes = [string.quote for string in self.nodes(cst.SimpleString)]
        return "'" if quotes.count("'") > quotes.count('"') else '"'

    def imports(self) -> Iterator[cst.Import | cst.ImportFrom]:
        found: list[cst.Import | cst.ImportFrom] = [
            *self.nodes(cst.Import),
            *self.nodes(cst.ImportFrom),
        ]
        return iter(sorted(found, key=self.span))

    def first_import_of(self, package: str) -> cst.Import | cst.ImportFrom | None:
        named = re.compile(rf"\b{package}\b")
        return next((node for node in self.imports() if named.search(self.text(node))), None)

    def qualified_name(self, node: cst.CSTNode) -> str:
        """`torch.cuda.is_available` for `cuda.is_available`, by the imports. Empty if none fits."""
        first, dot, rest = self.text(node).partition(".")
        starred = ""
        for statement in self.imports():
            module = getattr(statement, "module", None)
            prefix = f"{self.text(module)}." if module else ""
            if isinstance(statement.names, cst.ImportStar):
                starred = prefix + self.text(node)
                continue
            for alias in statement.names:
                name = alias.evaluated_name
                if alias.evaluated_alias == first:
                    return prefix + name + dot + rest
                if not alias.evaluated_alias and name.partition(".")[0] == first:
                    return prefix + first + dot + rest
        return starred

    def binds(self, name: str, before: int) -> bool:
        """Whether an import or a top-level assignment gives code at `before` this name."""
        for node in self.imports():
            function = self.enclosing(node, cst.FunctionDef)
            if function and not self.span(function).holds(before):
                continue
            if self.span(node).start < before and not isinstance(node.names, cst.ImportStar):
                for alias in node.names:
                    if (alias.evaluated_alias or alias.evaluated_name.partition(".")[0]) == name:
                        return True
        return self._first_assigned.get(name, before) < before

    @cached_property
    def _first_assigned(self) -> dict[str, int]:
        assignments = list(re.finditer(r"(?m)^(\w+) *=", self.source.text))
        return {match[1]: match.start() for match in reversed(assignments)}

    def value_of(self, text: str) -> str:
        """The text that a name was set to, if that happened once. Anything else stays as it is."""
        value = self.only_value(text)
        return self.text(value) if value else text

    def only_value(self, name: str) -> cst.BaseExpression | None:
        values = self._assigned.get(name, ())
        return values[0] if len(values) == 1 else None

    def origins_of(self, name: str) -> list[str]:
        """What a name is set to or unpacked from, without conversions such as `n = int(n)`."""
        named = re.compile(rf"(?<![\w.]){re.escape(name)}\b")
        assigned = (values for target, values in self._assigned.items() if named.search(target))
        texts = (self.text(value) for values in assigned for value in values)
        return [text for text in texts if not named.search(text)]

    @cached_property
    def _assigned(self) -> dict[str, list[cst.BaseExpression]]:
        values: dict[str, list[cst.BaseExpression]] = {}
        for node in self.nodes(cst.Assign):
            values.setdefault(self.text(node.targets[0].target), []).append(node.value)
        return values

    def shadows(self, module: str, offset: int) -> bool:
        """Whether a module's name may mean something else at an offset, though it is imported."""
        if re.search(rf"(?m)^\s*{module} *=[^=]", self.source.text):
            return True
        later = (
            n for n in self.imports() if self.span(n).start > offset and module in self.text(n)
        )
        functions = (self.enclosing(node, cst.FunctionDef) for node in later)
        return any(function and self.span(function).holds(offset) for function in functions)

    def add_import(self, line: str, name: str, needed_at: int) -> list[Edit]:
        """Adds an import line that binds `name`, unless the name is bound already."""
        if self.binds(name, needed_at):
            return []
        top = [
            node
            for node in self.imports()
            if self.parents[self.parents[node]] is self.module and self.span(node).start < needed_at
        ]
        futures = [node for node in top if "__future__" in self.text(node)]
        others = [node for node in top if node not in futures]
        for node in others:
            if isinstance(node, cst.ImportFrom) and not isinstance(node.names, cst.ImportStar):
                if node.module and line == f"from {self.text(node.module)} import {name}":
                    return [self.source.insert(self.span(node.names[0]).start, f"{name}, ")]
        if "torch" in line:
            torch = [node for node in others if "torch" in self.text(node)]
            if torch and line == "import torch":
                return [self.source.insert_line_before(self.span(torch[0]).start, line)]
            if torch:
                return [self.source.insert_line_after(self.span(torch[-1]).end, line)]
            return [self.source.insert_line_before(self.statement_start(needed_at), line)]
        if others:
            return [self.source.insert_line_before(self.span(others[0]).start, line)]
        docstrings = 1 if self.module.get_docstring() else 0
        first = self.module.body[docstrings + len(futures)]
        return [self.source.insert_line_before(self.span(first).start, line)]

    def statement_start(self, offset: int) -> int:
        """The start of the innermost statement around an offset that a line can be put before."""
        spans = (
            self.span(node)
            for node in self.all_nodes
            if isinstance(node, cst.SimpleStatementLine | cst.BaseCompoundStatement)
            and not isinstance(self.parents[node], cst.If)
        )
        return max(span.start for span in spans if span.holds(offset))
