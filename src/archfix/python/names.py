"""A Python expression's qualified name, through imports and scopes. It reads with `ast`."""

import ast
import builtins
import re
import symtable
import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from archfix.text.source import Source, Span, encode

T = TypeVar("T")
Node = TypeVar("Node", bound=ast.AST)
Import = ast.Import | ast.ImportFrom
Function = ast.FunctionDef | ast.AsyncFunctionDef
_DEFINITION = re.compile(r"\n(?=def |class |@|\w+ *=)")
_BLOCKS = ("body", "orelse", "finalbody")
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
# Where one name is bound to both, only the second can be imported.
_PYTHON_2_TWINS = {
    "ConfigParser": "configparser",
    "ConfigParser.ConfigParser": "configparser.ConfigParser",
    "ConfigParser.SafeConfigParser": "configparser.SafeConfigParser",
}
_SCOPES = frozenset(
    {ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda, *_COMPREHENSIONS}
)


class Binding(NamedTuple):
    node: ast.AST
    """An import's `alias`, or whatever else binds the name."""
    qualified: str = ""
    """Empty unless an absolute import binds it."""


class Place(NamedTuple):
    block: Sequence[ast.stmt]
    number: int


def parse_text(text: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(readable(text))


def parses(source: Source) -> bool:
    """Several times quicker than `read_names`, as no tree of objects is made."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            symtable.symtable(readable(source.text), "", "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        # The table also refuses some code that parses, such as a misplaced `nonlocal`.
        return bool(source.view(read_names))
    return True


def readable(text: str) -> str:
    """Bytes that are not UTF-8 become one "?" each, so offsets hold."""
    return text.encode(errors="replace").decode().replace("\r", " ")


def read_names(source: Source) -> "Names | None":
    """`None` for a file that this Python cannot parse."""
    return read_as(source, source.text)


def read_as(source: Source, text: str) -> "Names | None":
    """The names of a file, from a text that has everything at the same offset."""
    try:
        return Names(source, parse_text(text))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def read_head(source: Source, offset: int) -> "Names | None":
    """The names of a file's beginning, up to the first definition or assignment after an offset."""
    following = _DEFINITION.search(source.text, offset)
    head = source.text[: following.end()] if following else source.text
    return read_names(Source(source.path, source.language, encode(head)))


class Names:
    def __init__(self, source: Source, module: ast.Module) -> None:
        self.source, self.module = source, module
        self.parents: dict[ast.AST, ast.AST] = {}
        self.scopes: dict[ast.AST, ast.AST] = {}
        """The module, class or function in which each node is evaluated."""
        self._lines = readable(source.text).split("\n")
        self._nodes: dict[type, list[ast.AST]] = defaultdict(list)
        self._bindings: dict[tuple[ast.AST, str], list[Binding]] = defaultdict(list)
        self._meanings: dict[ast.AST, str] = {}
        self._derived: dict[Hashable, Any] = {}
        pending: list[tuple[ast.AST, ast.AST]] = [(module, module)]
        while pending:
            node, scope = pending.pop()
            self.scopes[node] = scope
            self._nodes[type(node)].append(node)
            has_a_scope = type(node) in _SCOPES
            for child in reversed(_children(node)):
                self.parents[child] = node
                is_inside = has_a_scope and _opens_scope(node, child)
                pending.append((child, node if is_inside else scope))
        self._bind_all()

    def _bind_all(self) -> None:
        shared = {
            (self.scopes[node], name): node
            for node in (*self.nodes(ast.Global), *self.nodes(ast.Nonlocal))
            if isinstance(node, ast.Global | ast.Nonlocal)
            for name in node.names
        }
        for name, binding in self._binders():
            scope = self.scopes[binding.node]
            if isinstance(binding.node, ast.arg):
                scope = self.parents[self.parents[binding.node]]
            # `:=` in a comprehension binds outside it.
            is_walrus = isinstance(self.parents[binding.node], ast.NamedExpr)
            while is_walrus and isinstance(scope, _COMPREHENSIONS):
                scope = self.scopes[scope]
            if declaration := shared.get((scope, name)):
                scope = self.module if isinstance(declaration, ast.Global) else self.scopes[scope]
            self._bindings[scope, name].append(binding)

    def _binders(self) -> Iterator[tuple[str, Binding]]:
        for alias in self.nodes(ast.alias):
            path = self.imported(alias)
            if alias.asname or isinstance(self.parents[alias], ast.ImportFrom):
                yield bound_by(alias), Binding(alias, path)
            else:
                yield bound_by(alias), Binding(alias, bound_by(alias))
        for name in self.nodes(ast.Name):
            if isinstance(name.ctx, ast.Store):
                yield name.id, Binding(name)
        yield from ((argument.arg, Binding(argument)) for argument in self.nodes(ast.arg))
        named = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.ExceptHandler)
        for kind in (*named, ast.MatchAs, ast.MatchStar):
            yield from ((getattr(n, "name", ""), Binding(n)) for n in self._nodes[kind])

    def derived(self, compute: Callable[..., T], *arguments: Hashable) -> T:
        """`compute(self, *arguments)`, computed once, and freed with the tree."""
        if (key := (compute, *arguments)) not in self._derived:
            self._derived[key] = compute(self, *arguments)
        result: T = self._derived[key]
        return result

    def nodes(self, kind: type[Node]) -> list[Node]:
        return self._nodes[kind]  # type: ignore[return-value]

    def reads(self) -> Iterator[ast.Name]:
        return (node for node in self.nodes(ast.Name) if isinstance(node.ctx, ast.Load))

    def assigned_attributes(self) -> Iterator[ast.Attribute]:
        return (node for node in self.nodes(ast.Attribute) if isinstance(node.ctx, ast.Store))

    def enclosing(self, node: ast.AST, kind: type[Node]) -> Node | None:
        return next((outer for outer in self.ancestors(node) if isinstance(outer, kind)), None)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def span(self, node: ast.stmt | ast.expr | ast.alias | ast.keyword) -> Span:
        end = self._offset(node.end_lineno or 1, node.end_col_offset or 0)
        return Span(self._offset(node.lineno, node.col_offset), end)

    def _offset(self, line: int, byte: int) -> int:
        before = self._lines[line - 1].encode()[:byte].decode(errors="ignore")
        return self.source.offset_of(line, len(before))

    def text(self, node: ast.stmt | ast.expr | ast.alias | ast.keyword) -> str:
        return self.source[self.span(node)]

    def is_placed(self, node: ast.expr) -> bool:
        """Before Python 3.12, positions inside an f-string may be wrong."""
        if not self.enclosing(node, ast.JoinedStr):
            return True
        written, meant = self.text(node).replace('"', "'"), ast.unparse(node)
        return written.replace(" ", "") == meant.replace(" ", "")

    def imported(self, alias: ast.alias) -> str:
        """What an import asks for. Empty for a relative one."""
        statement = self.parents[alias]
        if not isinstance(statement, ast.ImportFrom):
            return alias.name
        return "" if statement.level else f"{statement.module}.{alias.name}".removesuffix(".*")

    def imports(self, path: str) -> bool:
        return path in map(self.imported, self.nodes(ast.alias))

    def bindings(self, name: str, at: ast.AST) -> list[Binding]:
        """Everything that binds a name in the scope where code at a node finds it."""
        return self.bindings_in(name, self.scopes[at])

    def bindings_in(self, name: str, scope: ast.AST) -> list[Binding]:
        first = scope
        while True:
            if scope is first or not isinstance(scope, ast.ClassDef):
                if found := self._bindings.get((scope, name)):
                    return found
            if scope is self.module:
                return []
            scope = self.scopes[scope]

    def qualified(self, node: ast.AST) -> str:
        """`numpy.float` for `np.float`, and `builtins.len` for `len`. Empty if unknown."""
        rest = ""
        while isinstance(node, ast.Attribute):
            rest = f".{node.attr}{rest}"
            node = node.value
        if not isinstance(node, ast.Name):
            return module + rest if (module := self._imported_in_place(node)) else ""
        bindings = self.bindings(node.id, node)
        if not bindings:
            return f"builtins.{node.id}{rest}" if hasattr(builtins, node.id) else ""
        if (first := bindings[0].node) not in self._meanings:
            meanings = {b.qualified for b in bindings if not self._is_placeholder(b.node)}
            meanings -= {old for old, new in _PYTHON_2_TWINS.items() if new in meanings}
            self._meanings[first] = meanings.pop() if len(meanings) == 1 else ""
        return self._meanings[first] and self._meanings[first] + rest

    def _imported_in_place(self, node: ast.AST) -> str:
        """The `a` of `__import__("a")`."""
        if not isinstance(node, ast.Call) or getattr(node.func, "id", "") != "__import__":
            return ""
        given = [getattr(value, "value", None) for value in (*node.args, *node.keywords)]
        is_plain = len(given) == 1 and not self.bindings("__import__", node)
        return given[0] if is_plain and isinstance(given[0], str) and "." not in given[0] else ""

    def _is_placeholder(self, target: ast.AST) -> bool:
        """The `np = None` that follows a failed import."""
        value = getattr(self.parents[target], "value", None)
        return isinstance(value, ast.Constant) and value.value is None

    def value_of(self, node: ast.expr) -> ast.expr:
        """What a name is set to, if that happens once. Anything else stays as it is."""
        bindings = self.bindings(node.id, node) if isinstance(node, ast.Name) else []
        statement = self.parents[bindings[0].node] if len(bindings) == 1 else None
        return statement.value if isinstance(statement, ast.Assign) else node

    def calls(self, *callees: str) -> Iterator[ast.Call]:
        return (call for call in self.nodes(ast.Call) if self.qualified(call.func) in callees)

    def chain(self, name: ast.expr) -> list[ast.expr]:
        """`a`, `a.b` and `a.b.c`, as far as they are read."""
        links: list[ast.expr] = [name]
        while isinstance(outer := self.parents[links[-1]], ast.Attribute):
            if not isinstance(outer.ctx, ast.Load):
                break
            links.append(outer)
        return links

    def trailers(self, node: ast.expr) -> str:
        """The calls, attributes and subscripts after an expression, and a comparison with None."""
        whole = node
        while isinstance(outer := self.parents[whole], ast.Call | ast.Attribute | ast.Subscript):
            if whole is not (outer.func if isinstance(outer, ast.Call) else outer.value):
                break
            whole = outer
        if isinstance(outer, ast.Compare) and outer.left is whole:
            whole = outer if ast.unparse(outer).endswith(" None") else whole
        return ast.unparse(whole).removeprefix(ast.unparse(node))

    def is_free(self, name: str) -> bool:
        """Whether nothing in the file binds or reads a name."""
        return name not in self._taken

    @cached_property
    def _taken(self) -> set[str]:
        return {bound for _, bound in self._bindings} | {node.id for node in self.nodes(ast.Name)}

    @cached_property
    def places(self) -> dict[ast.AST, Place]:
        """Where each statement stands."""
        holders = {self.parents[node] for node in self.parents if isinstance(node, ast.stmt)}
        blocks = (getattr(holder, field, ()) for holder in holders for field in _BLOCKS)
        return {s: Place(block, n) for block in blocks for n, s in enumerate(block)}

    def runs_before(self, statement: ast.AST, at: ast.AST) -> bool:
        """Whether a statement is in a block that goes on to hold a node."""
        block, index = self.places[statement]
        holders = filter(None, map(self.places.get, (at, *self.ancestors(at))))
        return any(holder.block is block and index < holder.number for holder in holders)


def bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def holds_line(node: ast.AST, line: int) -> bool:
    first, last = getattr(node, "lineno", 0), getattr(node, "end_lineno", 0)
    return first <= line <= last


def _children(node: ast.AST) -> list[ast.AST]:
    """Without the marks of loading and storing, which are a third of all nodes."""
    found: list[ast.AST] = []
    for field in node._fields:
        value = getattr(node, field, None)
        if isinstance(value, list):
            found += [entry for entry in value if isinstance(entry, ast.AST)]
        elif isinstance(value, ast.AST) and field != "ctx":
            found.append(value)
    return found


def _opens_scope(node: ast.AST, child: ast.AST) -> bool:
    """Defaults, decorators and bases belong to the scope outside."""
    if isinstance(node, Function | ast.ClassDef):
        return isinstance(child, ast.stmt)
    return child is node.body if isinstance(node, ast.Lambda) else isinstance(node, _COMPREHENSIONS)
