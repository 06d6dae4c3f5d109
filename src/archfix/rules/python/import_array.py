"""NumPy's `import_array()` in a function that cannot return its NULL."""

import re
from collections.abc import Iterator

from archfix.cpp.blocks import Block
from archfix.project import Project
from archfix.project.symbols import Symbols
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

_MODULE_MACRO = re.compile(r"\b(?:BOOST_PYTHON|PYBIND11)_MODULE\s*\(")


def check(source: Source, project: Project) -> Iterator[Fault]:
    python, gcc = project.target.python, project.target.gcc
    only_warns = source.path.endswith(".c") and not (gcc and gcc.major >= 14)
    if not python or python < (3, 0) or only_warns:
        return
    symbols = Symbols(project, source)
    for name in ("import_array", "import_umath"):
        for use in symbols.code.uses(name):
            call = symbols.code.call(use)
            if not call or call.arguments or symbols.is_own(use):
                continue
            blocks = symbols.scopes.block_at(use.start).outwards()
            body = next((b for b in blocks if b.kind in ("function", "lambda", "macro")), None)
            if body and body.kind == "function" and _has_one_head(body, use.start):
                if _returns_nothing(symbols, body):
                    message = f"{name}() returns a value, and this cannot"
                    yield Fault(source, use.start, message, [source.replace(use, f"{name}1")])


def _has_one_head(body: Block, offset: int) -> bool:
    """An #if may give the code at an offset another head, which returns a value."""
    code = body.code
    places = (*(token.start for token in body.head), body.inside.start - 1)
    open_arms = (arm for place in places for arm in code.arms_at(place) if arm.taken is None)
    return all(arm in code.arms_at(offset) for arm in open_arms)


def _returns_nothing(symbols: Symbols, body: Block) -> bool:
    if _MODULE_MACRO.search(symbols.code.text, body.head[0].start, body.inside.start):
        return True
    for function in symbols.scopes.declared(body.statement):
        classes = (*function.owners[-1:], *(name.text for name in body.statement.block.names))
        is_constructor = function.name in classes and not function.type
        # A macro between the type and the name may hold a star.
        words = re.findall(r"\w+", symbols.code[Span(body.head[0].start, function.name_span.start)])
        is_void = function.type == "void" and not function.levels and "void" in words
        if is_constructor or (
            is_void and not any(map(symbols.is_macro, words[words.index("void") :]))
        ):
            return True
    return False
