"""Where one file uses the names that are gone, with no answer of its own to their absence."""

import ast
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from archfix.catalogue.schema import PythonName
from archfix.python.dotted import starts_of, starts_with
from archfix.python.guards import Missing, is_covered
from archfix.python.names import Import, Names, bound_by
from archfix.toolchain.target import Target


@dataclass
class Use:
    """An import's `alias`, or the expression that `name` stands for."""

    names: Names
    node: ast.alias | ast.expr
    name: str
    entry: PythonName | None = None
    is_idle: bool = False
    """An import that nothing in its file reads."""
    reads: Sequence[ast.expr] = ()
    """For an import, the expressions that read the name which it binds."""


@dataclass
class UseFinder:
    names: Names
    gone: set[str]
    entries: Mapping[str, PythonName]
    target: Target

    def _is_gone(self, name: str) -> bool:
        return not self.gone.isdisjoint(starts_of(name))

    def uses(self) -> Iterator[Use]:
        names = self.names
        reads = list(names.reads())
        # The reads that an import answers for: it is fixed or reported in their place.
        settled: set[ast.Name] = set()
        # The reads that keep a failing import alive, whatever stands around them.
        exposed: set[ast.Name] = set()
        futile = list(self._futile_parts())
        for alias in names.nodes(ast.alias):
            if not self._is_gone(path := names.imported(alias)):
                continue
            own = [read for read in reads if self._reads(read, alias, path)]
            entry = self._entry_for_import(path)
            unknown = [read for read in own if self._use_at(read).entry in (None, entry)]
            is_replaced = entry and not entry.advice
            if is_covered(names, alias, self.target, futile):
                settled.update(own)
                continue
            exposed.update(own)
            if is_replaced or unknown or not own:
                is_plain = "." in alias.name and not alias.asname
                settled.update(own if is_replaced and not is_plain else unknown)
                lacking = self._use_at(unknown[0]).name if unknown and not is_replaced else ""
                is_idle = not own and alias.name != "*"
                yield Use(names, alias, max(path, lacking, key=len), entry, is_idle, own)
        in_place = (c for c in names.calls("builtins.__import__") if names.chain(c)[1:])
        for root in (*reads, *in_place):
            if root not in settled and self._is_gone(names.qualified(names.chain(root)[-1])):
                use = self._use_at(root)
                # A name that no table has may never have existed, and stand where nothing runs.
                name = Missing(use.entry.old, use.entry.new) if use.entry else None
                passed = list(self._tries_that_pass_before(root)) if use.entry else []
                if root in exposed or not is_covered(names, root, self.target, passed, name):
                    yield use

    def _tries_that_pass_before(self, node: ast.AST) -> Iterator[ast.Try]:
        """Those whose `else` holds a node, and that only import modules which are there."""
        for inner, outer in pairwise((node, *self.names.ancestors(node))):
            if isinstance(outer, ast.Try) and inner in outer.orelse:
                imports = [line for line in outer.body if isinstance(line, ast.Import)]
                modules = (alias.name for line in imports for alias in line.names)
                is_there = all(
                    m in sys.stdlib_module_names and not self._is_gone(m) for m in modules
                )
                if is_there and len(imports) == len(outer.body):
                    yield outer

    def _futile_parts(self) -> Iterator[ast.AST]:
        """Where a `try` and all its fallbacks fail, what has a successor is the one to mend."""
        for node in self.names.nodes(ast.Try):
            fallbacks = [self._gone_imports(handler.body) for handler in node.handlers]
            if all(fallbacks):
                is_lost = not all(map(self._has_successor, self._gone_imports(node.body)))
                has_a_way = all(self._has_successor(path) for paths in fallbacks for path in paths)
                yield from node.handlers if is_lost and has_a_way else [node]

    def _gone_imports(self, block: list[ast.stmt]) -> list[str]:
        aliases = (alias for s in block if isinstance(s, Import) for alias in s.names)
        return list(filter(self._is_gone, map(self.names.imported, aliases)))

    def _has_successor(self, path: str) -> bool:
        entry = self._entry_for_import(path)
        return bool(entry and not entry.advice)

    def _reads(self, read: ast.Name, alias: ast.alias, path: str) -> bool:
        if read.id != bound_by(alias):
            return False
        if all(binding.node is not alias for binding in self.names.bindings(read.id, read)):
            return False
        meaning = self.names.qualified(self.names.chain(read)[-1])
        return not meaning or starts_with(meaning, path)

    def _entry_for_import(self, path: str) -> PythonName | None:
        entries = (self.entries[start] for start in starts_of(path) if start in self.entries)
        return next((e for e in entries if e.old == path or (e.module and e.new)), None)

    def _use_at(self, read: ast.expr) -> Use:
        links = [(link, self.names.qualified(link)) for link in self.names.chain(read)]
        missing = [(link, name) for link, name in links if self._is_gone(name)] or links
        for link, name in reversed(missing):
            if name in self.entries:
                return Use(self.names, link, name, self.entries[name])
        return Use(self.names, *missing[-1])
