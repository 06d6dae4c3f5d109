"""The names that a function, a lambda, a template or a macro has for itself."""

from collections.abc import Iterator
from itertools import pairwise

from archfix.cpp.blocks import Block, Statement
from archfix.cpp.declarations import BUILT_IN, NOWHERE, QUALIFIERS, Declaration, declared_by
from archfix.cpp.tokens import Token, span_of, split, tokens_in


def parameters_in(statement: Statement, brackets: Token) -> list[Declaration | None]:
    """One entry a parameter; `None` for one without a name."""
    parts = split(tokens_in(statement.block.code, brackets.inside))
    return [next(iter(declared_by(statement, part, "parameter")), None) for part in parts]


def placeholders_of(statement: Statement) -> Iterator[Declaration]:
    """The parameters of the template or the macro that a statement is."""
    code, tokens = statement.block.code, statement.tokens
    pairs = pairwise(tokens)
    groups = [after for word, after in pairs if (word.text, after.text) == ("template", "<>")]
    if statement.body and statement.body.kind == "macro":
        groups = statement.body.head[3:]
    for group in groups:
        for part in split(tokens_in(code, group.inside)):
            names = [token for token in (split(part, "=") or [[]])[0] if token.is_name]
            if names and names[-1].text not in (*QUALIFIERS, *BUILT_IN):
                typed = [name for name in names[:-1] if name.text not in QUALIFIERS]
                type_span = span_of(typed) if typed else NOWHERE
                yield Declaration(
                    "placeholder", names[-1].text, names[-1].span, statement, type_span
                )


def declared_by_lambda(body: Block) -> Iterator[Declaration]:
    """Its parameters, and the captures that have a value of their own."""
    head, statement = body.head, body.statement
    start = max(index for index, token in enumerate(head) if token.text == "[]")
    for part in split(tokens_in(body.code, head[start].inside)):
        sides = split(part, "=")
        if len(sides) == 2 and all(sides):
            name = sides[0][-1]
            yield Declaration(
                "parameter", name.text, name.span, statement, initializer=span_of(sides[1])
            )
    for brackets in [token for token in head[start:] if token.text == "()"][:1]:
        yield from filter(None, parameters_in(statement, brackets))
