"""Reads what one statement or parameter declares."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from archfix.cpp.blocks import ATTRIBUTE, CONTROLS, OUTER, Statement
from archfix.cpp.code import KEYWORDS, Code
from archfix.cpp.tokens import Token, span_of, split, tokens_in
from archfix.text.source import Span

Kind = Literal[
    "variable", "parameter", "function", "class", "alias", "constant", "macro", "namespace",
    "import", "placeholder",
]  # fmt: skip
"""A `placeholder` is a parameter of a template or a macro; an `import` is `using a::b`."""

BUILT_IN = frozenset({
    "void", "bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double",
})  # fmt: skip
QUALIFIERS = frozenset({
    "const", "constexpr", "volatile", "static", "extern", "inline", "typedef", "friend", "virtual",
    "explicit", "mutable", "register", "thread_local", "typename", "struct", "class", "union",
    "enum", "restrict", "__restrict", "__restrict__", "__device__", "__host__", "__global__",
    "__shared__", "__constant__", "__managed__", "__forceinline__", "__noinline__", "__inline__",
    "__inline", "__forceinline",
})  # fmt: skip
_STARTS_NONE = (KEYWORDS - {"typename"}) | {*CONTROLS, "co_return", "asm", "static_assert"}
_POINTERS = ("*", "&", "&&", "...")
_SKIPPED = ('""', "[[]]", "else", "do")
NOWHERE = Span(0, 0)


@dataclass(eq=False)
class Declaration:
    kind: Kind
    name: str
    name_span: Span
    statement: Statement = field(repr=False)
    type_span: Span = NOWHERE
    """The type without its qualifiers and stars; for a function, that of its result."""
    levels: int = 0
    """How many stars and array bounds it has."""
    qualifiers: frozenset[str] = frozenset()
    """Words such as `const` and `__device__`, macros in their place, and `&` for a reference."""
    initializer: Span = NOWHERE
    owners: tuple[str, ...] = ()
    """`Pool` in `Pool::fetch`."""
    suffixes: tuple[Token, ...] = ()
    """The brackets after the name."""
    each_of: bool = False
    """Whether it runs through its initializer, in a range-based `for`."""

    @property
    def code(self) -> Code:
        return self.statement.block.code

    @property
    def type(self) -> str:
        return " ".join(self.code[self.type_span].split())

    @property
    def is_local(self) -> bool:
        return self.kind == "parameter" or self.statement.block.kind not in OUTER


def _without_prefixes(tokens: list[Token]) -> list[Token]:
    """Drops labels, `template <...>`, linkage, attributes, and macros that lack a semicolon."""
    kept: list[Token] = []
    index = 0
    while index < len(tokens):
        word, following = tokens[index].text, [t.text for t in tokens[index + 1 : index + 3]]
        index += 1
        is_template = (word, following[:1]) == ("template", ["<>"])
        if word == ":" and _is_label(kept):
            kept = []
        elif is_template or (following[:1] == ["()"] and _is_attribute(word, following[1:], kept)):
            index += 1
        elif word not in _SKIPPED or (word == '""' and kept and kept[-1].text != "extern"):
            kept.append(tokens[index - 1])
    return kept


def _is_label(tokens: list[Token]) -> bool:
    words = [token.text for token in tokens]
    is_access = bool({"public", "private", "protected"}.intersection(words[-2:]))
    return is_access or words[:1] == ["case"] or (len(words) == 1 and words[0] not in QUALIFIERS)


def _is_attribute(word: str, after: list[str], earlier: list[Token]) -> bool:
    if re.fullmatch(r"__(?:attribute|align|launch_bounds)__|__declspec|alignas|_Pragma", word):
        return True
    stands_first = all(token.is_name or token.text in ("::", "<>") for token in earlier)
    goes_on = bool(after) and after[0].isidentifier() and after[0] not in ("const", "noexcept")
    return stands_first and goes_on and bool(re.fullmatch(ATTRIBUTE, word))


def _qualified_name(tokens: list[Token], index: int) -> int:
    """The index just after a name such as `a::b<c>::d`; `index` itself if none starts there."""
    end = index + (tokens[index].text == "::") if index < len(tokens) else index
    while end < len(tokens) and (tokens[end].is_name or tokens[end].text == "~"):
        end += 1 + (tokens[end].text == "~")
        if end <= len(tokens) and tokens[end - 1].text == "operator":
            brackets = (at for at in range(end + 1, len(tokens)) if tokens[at].text == "()")
            return next(brackets, end)
        while [token.text for token in tokens[end : end + 1]] == ["##"]:
            end += 2
        takes = "()" if tokens[min(end, len(tokens)) - 1].text in ("decltype", "typeof") else "<>"
        end += end < len(tokens) and tokens[end].text == takes
        if end >= len(tokens) or tokens[end].text != "::" or tokens[end - 1].text in BUILT_IN:
            return min(end, len(tokens))
        if tokens[end - 1].text in QUALIFIERS:
            return end
        end += 1
    return index


def declared_by(statement: Statement, tokens: list[Token], kind: Kind) -> list[Declaration]:
    """Reads `specifiers declarator, declarator`. Empty for an expression."""
    tokens = _without_prefixes([token for token in tokens if token.text != ";"])
    if not tokens or tokens[0].text in _STARTS_NONE:
        return []
    words: list[list[Token]] = []
    index, closed = 0, False
    while (end := _qualified_name(tokens, index)) > index or _is_class_body(
        statement, tokens, index
    ):
        if end == index:
            end, closed = _after_class_body(tokens, index), True
            words += [] if words and words[-1][0].text not in QUALIFIERS else [[tokens[end - 1]]]
        else:
            words.append(tokens[index:end])
            closed = False
        index = end
    rest = tokens[index:]
    is_named = not (closed or _starts_declarator(statement.block.code, rest, words))
    if words and is_named:
        rest = words.pop() + rest
    qualifiers = {word[0].text for word in words if len(word) == 1}
    types = [word for word in words if word[0].text not in QUALIFIERS]
    built_in = [word[0] for word in types if word[0].text in BUILT_IN]
    # Macros stand before the type more often than after it.
    plain = [word for word in types if not word[0].text.isupper()] or types
    spelled = built_in or (plain[-1] if plain else [])
    is_constructor = statement.block.kind == "class" or statement.body is not None
    if not spelled and not (is_constructor and any(token.text == "()" for token in rest)):
        return []
    found = []
    for part in split(rest):
        entry = _declarator(statement, part, "alias" if "typedef" in qualifiers else kind)
        if not entry:
            break
        for declaration in entry:
            declaration.type_span = span_of(spelled) if spelled else NOWHERE
            declaration.qualifiers |= qualifiers - {token.text for token in spelled}
        found += entry
        if entry[0].kind == "function" and statement.body:
            break
    return [entry for entry in found if not _is_expression(entry)]


def _is_class_body(statement: Statement, tokens: list[Token], index: int) -> bool:
    if index >= len(tokens) or tokens[index].text not in ("{}", ":"):
        return False
    opening = tokens[_after_class_body(tokens, index) - 1].start + 1
    classes = (child for child in statement.children if child.kind in ("class", "enum"))
    return any(child.inside.start == opening for child in classes)


def _after_class_body(tokens: list[Token], index: int) -> int:
    return next((at + 1 for at in range(index, len(tokens)) if tokens[at].text == "{}"), index + 1)


def _starts_declarator(code: Code, rest: list[Token], words: list[list[Token]]) -> bool:
    """Whether the name is still to come, as after `int` in `int *p` and `int (*f)()`."""
    if not rest or not words:
        return bool(words) and words[-1][0].text in BUILT_IN
    if rest[0].text == "()":
        points = re.match(r"[\w\s:]*?(?<![\w ]\w)\s*[*&]|\s*[A-Z_]+\s*\*", code[rest[0].inside])
        return bool(points) and [token.text for token in rest[1:2]] in (["()"], ["[]"])
    return rest[0].text in _POINTERS or words[-1][0].text in (*BUILT_IN, "auto")


def _declarator(statement: Statement, tokens: list[Token], kind: Kind) -> list[Declaration]:
    code, index = statement.block.code, 0
    while index < len(tokens) and _precedes_name(tokens, index):
        index += 1
    before = [token.text for token in tokens[:index]]
    end = _qualified_name(tokens, index)
    inner = tokens[index].text if end == index < len(tokens) else ""
    if inner in ("()", "[]"):
        # A pointer to a function or an array, or a structured binding.
        names = [token for token in tokens_in(code, tokens[index].inside) if token.is_name]
        named = names if inner == "[]" else names[-1:]
        return [Declaration(kind, t.text, t.span, statement, levels=1) for t in named]
    names = [token for token in tokens[index:end] if token.is_name]
    rest = tokens[end:]
    if not names or (
        rest and not (rest[0].text in ("()", "[]", "{}", "=", ":") or rest[0].is_name)
    ):
        return []
    pasted = any(token.text == "##" for token in tokens[index:end])
    position = next((at for at, token in enumerate(names) if token.text == "operator"), -1)
    name = Token(code[span_of(names)], *span_of(names)) if pasted else names[position]
    suffixes = tuple(_leading(rest, ("()", "[]")))
    in_body = statement.block.kind not in (*OUTER, "macro")
    is_call = bool(suffixes) and suffixes[0].text == "()"
    if is_call and kind == "variable" and not in_body:
        given_values = re.match(r"\s*[\d\"'&-]", code[suffixes[0].inside])
        kind = kind if given_values else "function"
    after = rest[len(suffixes) :]
    value = next((after[at + 1 :] for at, t in enumerate(after) if t.text in ("=", ":")), [])
    group = after[0] if after and after[0].text == "{}" else suffixes[0] if is_call else None
    initializer = span_of(value) if value else code.trimmed(*group.inside) if group else NOWHERE
    declaration = Declaration(
        kind,
        name.text,
        name.span,
        statement,
        levels=before.count("*") + sum(token.text == "[]" for token in suffixes),
        qualifiers=frozenset("&" for word in before if word in ("&", "&&")),
        initializer=NOWHERE if kind == "function" else initializer,
        owners=() if pasted else tuple(token.text for token in names[:position]),
        suffixes=suffixes,
        each_of=bool(after) and after[0].text == ":" and statement.block.kind == "brackets",
    )
    return [declaration]


def _precedes_name(tokens: list[Token], index: int) -> bool:
    word = tokens[index].text
    before_another = index + 1 < len(tokens) and tokens[index + 1].is_name
    return word in _POINTERS or word in QUALIFIERS or (word.isupper() and before_another)


def _leading(tokens: list[Token], texts: tuple[str, ...]) -> Iterator[Token]:
    for token in tokens:
        if token.text not in texts:
            return
        yield token


def _is_expression(entry: Declaration) -> bool:
    """`a * f(x)` in a macro, and a call on the line below a macro that lacks its semicolon."""
    statement, code = entry.statement, entry.code
    is_call = bool(entry.suffixes) and entry.suffixes[0].text == "()"
    if statement.block.kind in OUTER or statement.body or entry.kind == "parameter":
        return False
    if entry.type_span == NOWHERE or entry.type.split()[0] in (*BUILT_IN, "auto"):
        return False
    gap = code.text[entry.type_span.end : entry.name_span.start]
    if "\n" in gap and re.fullmatch(r"(?:Py)?[A-Z\d_]{4,}", entry.type):
        return True
    unfinished = statement.tokens[-1].text != ";" and entry.initializer == NOWHERE
    is_caught = code.before(statement.span.start - 1, 5) == "catch"
    has_operator = entry.levels > len(entry.suffixes) - is_call or "&" in entry.qualifiers
    return has_operator and (is_call or unfinished) and not is_caught


def declared_in(statement: Statement) -> list[Declaration]:
    """What a statement adds to the block that it stands in."""
    block, tokens = statement.block, statement.tokens
    body = statement.body
    if body and body.kind == "macro":
        name = body.head[2]
        suffixes = tuple(body.head[3:])
        value = block.code.trimmed(*body.inside)
        return [
            Declaration(
                "macro", name.text, name.span, statement, initializer=value, suffixes=suffixes
            )
        ]
    if block.kind == "enum":
        names = (part[0] for part in split(tokens) if part and part[0].is_name)
        return [Declaration("constant", name.text, name.span, statement) for name in names]
    found = [
        Declaration("namespace" if child is body else "class", name.text, name.span, statement)
        for child in statement.children
        for name in (child.names if child is body else child.names[-1:])
    ]
    if body and body.kind != "function":
        return found
    tokens = _without_prefixes(tokens)
    if tokens and tokens[0].text in ("using", "namespace"):
        return _introduced_by_using(statement, [token for token in tokens if token.text != ";"])
    return found + declared_by(statement, tokens, "variable")


def _introduced_by_using(statement: Statement, tokens: list[Token]) -> list[Declaration]:
    if len(tokens) > 3 and tokens[2].text == "=":
        spelled = [t for t in tokens[3:] if t.text not in QUALIFIERS and t.text not in _POINTERS]
        levels = sum(token.text == "*" for token in tokens)
        kind: Kind = "alias" if tokens[0].text == "using" else "namespace"
        type_span = span_of(spelled) if spelled else NOWHERE
        return [Declaration(kind, tokens[1].text, tokens[1].span, statement, type_span, levels)]
    if len(tokens) < 3 or tokens[1].text == "namespace":
        return []
    owners = tuple(token.text for token in tokens[1:-1] if token.is_name)
    return [Declaration("import", tokens[-1].text, tokens[-1].span, statement, owners=owners)]
