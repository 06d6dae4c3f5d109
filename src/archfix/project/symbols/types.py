"""The types of declarations and expressions. `None` means that it cannot be told."""

import re
from dataclasses import dataclass, replace

from archfix.cpp.blocks import Block
from archfix.cpp.code import Code
from archfix.cpp.declarations import BUILT_IN, Declaration
from archfix.cpp.tokens import Token, split, tokens_in
from archfix.project import Project
from archfix.project.symbols import lookup
from archfix.project.symbols.known_types import (
    Type,
    built_in,
    common_type,
    element_of,
    literal_type,
    vendor_member,
    vendor_name,
)
from archfix.text.source import Span

_ARITHMETIC = ("+", "-", "*", "/", "%", "&", "|", "^")
_TESTS = ("==", "!=", "<", ">", "<=", ">=", "&&", "||")
_NOT_PART_OF_A_TYPE = ("const", "volatile", "struct", "class", "enum", "typename", "*", "&", "&&")
_ACCESS = ("public", "protected", "private", "virtual")
_DEEPEST = 12


@dataclass(frozen=True)
class Types:
    project: Project
    code: Code
    depth: int = 0

    def _in(self, code: Code) -> "Types":
        return Types(self.project, code, self.depth + 1)

    def declared(self, entry: Declaration) -> Type | None:
        """That of a variable, of a function's result, or the one that a type's name stands for."""
        there = self._in(entry.code)
        if there.depth > _DEEPEST or entry.kind in ("import", "namespace"):
            return None
        if entry.kind == "class":
            return Type(entry.name, body=lookup.body_of(entry))
        if entry.kind == "constant":
            return Type("int")
        if entry.kind == "macro":
            tokens = [] if entry.suffixes else tokens_in(entry.code, entry.initializer)
            return there.spelled(tokens) if _is_type(tokens) else there._expression(tokens)
        if entry.type not in ("", "auto"):
            found = there.spelled(tokens_in(entry.code, entry.type_span))
            return found and replace(found, levels=found.levels + entry.levels)
        if entry.kind == "placeholder":
            is_macro = entry.code.directive_at(entry.name_span.start)
            return None if is_macro else Type(entry.name, is_placeholder=True)
        value = there.of(entry.initializer)
        return element_of(value) if entry.each_of else value

    def _agreed(self, entries: list[Declaration]) -> Type | None:
        found = {self.declared(entry) for entry in entries}
        return found.pop() if len(found) == 1 else None

    def spelled(self, tokens: list[Token]) -> Type | None:
        """The type that some tokens name."""
        levels = sum(token.text == "*" for token in tokens)
        tokens = [token for token in tokens if token.text not in _NOT_PART_OF_A_TYPE]
        words, names = [token.text for token in tokens], [t for t in tokens if t.is_name]
        if BUILT_IN.intersection(words):
            return Type(built_in(words), levels)
        if words == ["{}"]:
            body = self.project.scopes(self.code.source).block_at(tokens[0].start + 1)
            return Type("", levels, body=body)
        if words == ["decltype", "()"]:
            return self._in(self.code).of(tokens[1].inside)
        if not names or self.depth > _DEEPEST:
            return None
        is_standard = words[0] == "std" or re.fullmatch(r"size_t|u?int\d+_t", words[0])
        name = names[-1].span
        entries = [] if is_standard else lookup.declarations_of(self.project, self.code, name)
        # C names a struct and its typedef alike, and a class has constructors of its name.
        classes = [entry for entry in entries if entry.kind == "class"]
        named = [entry for entry in entries if entry.kind in ("alias", "macro", "placeholder")]
        named = [entry for entry in named if entry.type != entry.name]
        if classes or named:
            found = self._agreed(classes[:1] or named)
            return found and replace(found, levels=found.levels + levels)
        # Inside the class, its constructors are all that is found.
        for entry in entries:
            if entry.kind == "function" and (body := entry.statement.block).kind == "class":
                if self.project.scopes(entry.code.source).path_of(body)[-1:] == (entry.name,):
                    return Type(entry.name, levels, body=body)
        given = split(tokens_in(self.code, tokens[-1].inside)) if words[-1] == "<>" else []
        arguments = tuple(map(self._in(self.code).spelled, given))
        # In `Clock::time_point`, the first name may be an alias.
        scope = self._in(self.code).spelled(names[:1]) if names[1:] and not is_standard else None
        spelled = [scope.name if scope else names[0].text, *(part.text for part in names[1:])]
        return Type("::".join(spelled).removeprefix("std::"), levels, arguments)

    def of(self, expression: Span) -> Type | None:
        return self._expression(tokens_in(self.code, expression))

    def operands(self, expression: Span) -> list[Type | None]:
        """The types that a sum or a product is made of."""
        return self._operands(tokens_in(self.code, expression))

    def _expression(self, tokens: list[Token]) -> Type | None:
        return common_type(self._operands(tokens))

    def _operands(self, tokens: list[Token]) -> list[Type | None]:
        words = [token.text for token in tokens]
        if not tokens or self.depth > _DEEPEST or "," in words or "=" in words:
            return [None]
        if "?" in words:
            choices = split(split(tokens, "?")[1], ":") if words.count("?") == 1 else [[]]
            return [found for choice in choices for found in self._operands(choice)]
        if any(word in _TESTS for word in words):
            return [Type("bool")]
        parts: list[list[Token]] = [[]]
        for token in split(split(tokens, "<<")[0] or tokens, ">>")[0]:
            last = parts[-1]
            awaits_operand = all(t.text in _ARITHMETIC or self._is_cast(t) for t in last)
            if token.text in _ARITHMETIC and not awaits_operand:
                parts.append([])
            else:
                last.append(token)
        found: list[Type | None] = []
        for part in parts:
            is_bracketed = [token.text for token in part] == ["()"]
            found += (
                self._in(self.code).operands(part[0].inside)
                if is_bracketed
                else [self._unary(part)]
            )
        return found

    def _is_cast(self, token: Token) -> bool:
        return token.text == "()" and _is_type(tokens_in(self.code, token.inside))

    def _unary(self, tokens: list[Token]) -> Type | None:
        if not tokens:
            return None
        first, rest = tokens[0], tokens[1:]
        if first.text in ("+", "-", "~", "++", "--", "*", "&"):
            inner = self._in(self.code)._unary(rest)
            if first.text == "&":
                return inner and replace(inner, levels=inner.levels + 1)
            return element_of(inner) if first.text == "*" else inner
        if first.text in ("!", "sizeof"):
            return Type("bool" if first.text == "!" else "size_t")
        if first.text == "new":
            made = self.spelled([token for token in rest if token.text not in ("()", "[]", "{}")])
            return made and replace(made, levels=made.levels + 1)
        if first.text == "()" and rest and (re.match(r"\w", rest[0].text) or self._is_cast(first)):
            return self.spelled(tokens_in(self.code, first.inside))
        return self._postfix(tokens)

    def _postfix(self, tokens: list[Token]) -> Type | None:
        """Reads from the right, as the last link often settles it."""
        last, earlier, inner = tokens[-1], tokens[:-1], self._in(self.code)
        if self.depth > _DEEPEST:
            return None
        if not earlier and last.text == "()":
            return inner.of(last.inside)
        if not earlier and not last.is_name:
            return literal_type(last.text)
        if last.text in ("++", "--"):
            return inner._postfix(earlier)
        if last.text == "[]":
            return element_of(inner._postfix(earlier))
        brackets = last if last.text in ("()", "{}") else None
        named = earlier if brackets else tokens
        if named[0].text.endswith("_cast") and len(named) == 2:
            return self.spelled(tokens_in(self.code, named[1].inside))
        if brackets and _is_type(named):
            return self.spelled(named)
        plain = named[:-1] if named[-1].text == "<>" else named
        if not plain[-1].is_name:
            return None
        if [token.text for token in plain[-2:-1]] in (["."], ["->"]):
            return self._member(plain, brackets)
        return self._named(named, plain[-1], brackets)

    def _named(self, tokens: list[Token], name: Token, brackets: Token | None) -> Type | None:
        if name.text == "this":
            scopes = self.project.scopes(self.code.source)
            path = scopes.path_of(scopes.block_at(name.start))[-1:]
            bodies = (b for n in path for b in lookup.classes_named(self.project, self._path, n))
            return next((Type(path[0], 1, body=body) for body in bodies), None)
        entries = lookup.declarations_of(self.project, self.code, name.span)
        entries = [entry for entry in entries if entry.kind != "import"]
        if not entries:
            return vendor_name(name.text) or (self.spelled(tokens) if _builds(brackets) else None)
        if brackets and any(entry.kind in ("variable", "parameter") for entry in entries):
            return None
        return self._result(entries)

    def _result(self, entries: list[Declaration]) -> Type | None:
        """A template's own parameter says nothing outside that template."""
        found = self._agreed([entry for entry in entries if entry.kind == "class"][:1] or entries)
        is_outside = not all(entry.is_local or entry.kind == "placeholder" for entry in entries)
        return None if found and found.is_placeholder and is_outside else found

    @property
    def _path(self) -> str:
        return self.code.source.path

    def _member(self, tokens: list[Token], brackets: Token | None) -> Type | None:
        name, receiver = tokens[-1].text, self._receiver(tokens[:-1])
        has_arguments = bool(brackets and self.code[brackets.inside].strip())
        if receiver and not receiver.is_placeholder:
            holder, entries = self.holder(receiver, name)
            return self._result(entries) if entries else vendor_member(holder, name, has_arguments)
        # Whose member it is cannot be told, but all members of that name may agree.
        vendors = vendor_member(None, name, has_arguments)
        if not (entries := lookup.members_named(self.project, self._path, name)):
            return vendors
        own = self._result(entries)
        return own if vendors in (None, own) else None

    def _receiver(self, tokens: list[Token]) -> Type | None:
        """For the tokens up to and with a `.` or `->`."""
        found = self._in(self.code)._postfix(tokens[:-1]) if tokens[:-1] else None
        return element_of(found) if tokens[-1].text == "->" else found

    def receiver_of(self, member: Span) -> Type | None:
        accessor = self.code.trimmed(max(member.start - 200, 0), member.start).end
        width = 1 + self.code.text.endswith("->", 0, accessor)
        operand = self.code.operand_before(accessor - width)
        return self._receiver(tokens_in(self.code, Span(operand.start, accessor)))

    def holder(self, receiver: Type, name: str) -> tuple[Type, list[Declaration]]:
        """The class or base that has a member, and the project's declarations of it."""
        body = receiver.body
        if not body or self.depth > _DEEPEST:
            return receiver, []
        if entries := self.project.scopes(body.code.source).declared_inside(body, name):
            return receiver, entries
        there = self._in(body.code)
        found = [there.holder(base, name) for base in there._bases(body)]
        return max(
            found, key=lambda entry: (bool(entry[1]), not entry[0].body), default=(receiver, [])
        )

    def _bases(self, body: Block) -> list[Type]:
        listed = (base for part in split(body.head, ":")[1:] for base in split(part))
        spelled = ([t for t in base if t.text not in _ACCESS] for base in listed)
        return [found for base in spelled if (found := self.spelled(base)) and found.body != body]


def _builds(brackets: Token | None) -> bool:
    """Only a type stands before braces."""
    return brackets is not None and brackets.text == "{}"


def _is_type(tokens: list[Token]) -> bool:
    """Whether tokens can be nothing but a type."""
    words = [token.text for token in tokens]
    if not words or not all(re.fullmatch(r"[A-Za-z_]\w*|::|<>|\*|&", word) for word in words):
        return False
    is_plain = len(set(words) - {"::", "std", "const"}) == 1 and words[-1].endswith("_t")
    return bool(BUILT_IN.intersection(words)) or words[-1] == "*" or is_plain
