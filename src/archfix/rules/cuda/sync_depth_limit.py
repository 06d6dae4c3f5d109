"""A limit that only the old dynamic parallelism had."""

import re
from collections.abc import Iterator

from archfix.cpp.tokens import shape_of
from archfix.project import Project
from archfix.project.symbols import Symbols
from archfix.project.symbols.sight import all_in_sight
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

_LIMIT = "cudaLimitDevRuntimeSyncDepth"
_OLDER = "CUDART_VERSION < 12000"
_DROPS_THE_RESULT = re.compile(
    r"(?:else |(?:if|for|while) \(\) )*(?::: )?cudaDeviceSetLimit \(\) ; "
)
_IS_ONE_CALL = re.compile(r"(?!return |if |while )\w+ \(\) ; ")
_STOPS_OR_TELLS = re.compile(r"exit|abort|assert|terminate|throw|printf|cerr|cout")
_PLAIN_VALUE = re.compile(r"(?!.*(?:\+\+|--))[\w\s.:+*/>-]+", re.S)


def check(source: Source, project: Project) -> Iterator[Fault]:
    gpus = project.target.gpus
    if gpus and all(gpu.number < 90 for gpu in gpus):
        return
    if project.mentioning("CUDA_FORCE_CDP1", "cmake", "make", "shell", "python", "cpp"):
        return
    symbols = Symbols(project, source)
    code = symbols.code
    for name in code.uses("cudaDeviceSetLimit"):
        call = code.call(name)
        if not call or len(call.arguments) != 2 or code[call.arguments[0]] != _LIMIT:
            continue
        start = name.start - 2 * code.text.endswith("::", 0, name.start)
        if symbols.is_own(name) or code.before(start).endswith(f"{_OLDER} ?"):
            continue
        message = f"GPUs from 9.0 refuse {_LIMIT}, and no kernel needs it now"
        statement = symbols.scopes.statement_at(name.start)
        shape = shape_of(statement.tokens)
        is_dropped = (
            _DROPS_THE_RESULT.fullmatch(shape) and statement.tokens[-2].end == call.span.end
        )
        cast = "(void)" if is_dropped else ""
        edits = [
            source.insert(start, f"{cast}({_OLDER} ? "),
            source.insert(call.span.end, " : cudaSuccess)"),
        ]
        doubt = _doubt(symbols, call.arguments[1])
        # With another argument, as in EXPECT_EQ, the failure may be what is expected.
        given = (
            symbols.scopes.arguments(statement.tokens[1]) if _IS_ONE_CALL.fullmatch(shape) else []
        )
        heads = (block.head for block in statement.block.outwards())
        is_tried = any(token.text == "try" for head in heads for token in head[-1:])
        is_checked = given == [Span(start, call.span.end)] and not is_tried
        is_checked = is_checked and not _hands_the_error_on(
            symbols, statement.tokens[0].text, start
        )
        if not (doubt or is_dropped or is_checked):
            doubt = "unless the program takes another way when this fails"
        yield Fault(source, name.start, message, edits, doubt=doubt)


def _hands_the_error_on(symbols: Symbols, check: str, offset: int) -> bool:
    """Whether a check lets the program go on another way, itself or in its caller."""
    found = all_in_sight(symbols.project, symbols.source.path, check)
    functions = (
        e.code[e.statement.span] for e in found if e.kind == "function" and e.statement.body
    )
    if not all(map(_STOPS_OR_TELLS.search, functions)):
        return True
    bodies = (entry.code[entry.initializer] for entry in found if entry.kind == "macro")
    is_caught = bool(symbols.project.paths_mentioning("catch", "cpp"))
    caller = symbols.scopes.function_at(offset)
    leaves = "goto" if caller and caller.declaration.name == "main" else "return|goto"
    leaves += "|throw" if is_caught else ""
    return any(re.search(rf"\b(?:{leaves})\b", body) for body in bodies)


def _doubt(symbols: Symbols, depth: Span) -> str:
    project = symbols.project
    if not project.target.gpus:
        return "unless the program runs only on older GPUs"
    if not _PLAIN_VALUE.fullmatch(symbols.code[depth]):
        return "unless working out the depth does something else too"
    reads = (project.code(source) for source in project.mentioning(_LIMIT, "cpp"))
    if any(any(code.find(rf"GetLimit\s*\([^;]*{_LIMIT}")) for code in reads):
        return "unless the program needs to read the limit back"
    return ""
