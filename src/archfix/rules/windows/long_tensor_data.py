"""`long` where torch means `int64_t`, and the variables and parameters that such values reach."""

import re
from collections.abc import Iterator

from archfix.cpp.code import Code
from archfix.cpp.declarations import Declaration
from archfix.cpp.editing import enclosing_call
from archfix.cpp.includes import add_include
from archfix.project import Project, includes
from archfix.project.symbols import Symbols
from archfix.project.symbols.known_types import Type
from archfix.text.faults import Fault
from archfix.text.source import Edit, Source, Span

_LONG = r"long(?:\s+int)?\b(?!\s*(?:long|double|unsigned|signed))"
_SEED = (
    r"(?:(?:\.|->)\s*(?:template\s+)?"
    r"(?:(?:const_|mutable_)?data(?:_ptr)?|item|(?:packed_)?accessor(?:32|64)?)"
    r"|TensorAccessor(?:32|64)?)"
    rf"\s*<\s*({_LONG})"
)
_MAY_HAVE_A_SEED = re.compile(r"(?:data|_ptr|item|ccessor\d*)[\s\\]*<[\s\\]*long")
_LONG_TYPE = re.compile(rf"\b{_LONG}")
_UNNAMED_LONG = re.compile(rf"(?:const\s+)?({_LONG})")
_TAKES_ANY_POINTER = re.compile(
    r"cudaMem\w+|mem(?:cpy|set|move)|\w*_cast|sizeof|printf|if|while|for"
    r"|from_blob|sort|copy|fill|[A-Z_0-9]+"
)


class Untraceable(Exception):
    """Says where a pointer goes that cannot be followed."""


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not _MAY_HAVE_A_SEED.search(source.text):
        return
    code = project.code(source)
    message = "on Windows long has 32 bits, and torch's Long tensors hold int64_t"
    for seed in code.find(_SEED):
        member = re.compile(r"\w+(?=\s*<)").search(code.text, seed.start())
        if not member or not _is_a_tensors(Symbols(project, source), Span(*member.span())):
            continue
        flow = _Flow(project)
        try:
            if not seed[0].startswith("TensorAccessor"):
                call = code.call(Span(seed.start(), code.text.find(">", seed.end()) + 1))
                start = code.operand_before(seed.start()).start
                value = Span(start, call.span.end if call else seed.end())
                flow.follow(code, value, pointer="item" not in seed[0])
        except Untraceable as where:
            yield Fault(source, seed.start(1), f"{message}: change it, and {where}, by hand")
        else:
            edits = [source.replace(seed.span(1), "int64_t"), *flow.edits]
            edits += _includes_for(project, flow.edits)
            yield Fault(source, seed.start(1), message, edits)


def _includes_for(project: Project, edits: list[Edit]) -> Iterator[Edit]:
    """`<stdint.h>`, for a file that has neither torch's headers nor an `int64_t` yet."""
    for path in dict.fromkeys(edit.path for edit in edits):
        source = project.files[path]
        seen = includes.headers_seen(project, source)
        if not any(re.match(r"(?:torch|ATen|c10|THC?)/|c?stdint", header) for header in seen):
            if "int64_t" not in source.text:
                first = min(edit.start for edit in edits if edit.path == path)
                yield from add_include(project.code(source), "stdint.h", first)


def _is_a_tensors(symbols: Symbols, name: Span) -> bool:
    holder = symbols.holder_of(name) if symbols.is_member(name) else None
    if holder and not holder.is_placeholder:
        return holder.short_name in ("Tensor", "TensorBase", "Variable") and _is_torchs(holder)
    return symbols.owner(name) == "vendor"


def _is_torchs(holder: Type) -> bool:
    """A tree may hold torch's own headers."""
    return not holder.body or "torch" in holder.body.code.source.path.split("/")[:-1]


def _through_parameter(
    project: Project, name: str, index: int, count: int, pointer: bool
) -> list[Edit] | Untraceable:
    """Worked out once, however many calls hand this parameter a tensor's data."""
    flow = _Flow(project, in_callee=True)
    try:
        flow.parameter(name, index, count, pointer)
    except Untraceable as where:
        return where
    return flow.edits


class _Flow:
    def __init__(self, project: Project, in_callee: bool = False) -> None:
        self.project = project
        self._in_callee = in_callee
        self.edits: list[Edit] = []
        self._seen: set[tuple[str, Span]] = set()

    def follow(self, code: Code, value: Span, pointer: bool) -> None:
        """Retypes whatever receives the expression at `value`."""
        before = code.before(value.start)
        if pointer and code.text[value.end : value.end + 1] == "[":
            value = Span(value.start, (code.partner(value.end) or value.end) + 1)
            pointer = bool(re.search(r"[(,=]\s*&\Z", before))
        elif re.search(r"(?:[(,={;]|return)\s*\*\Z", before):
            pointer = False
        before = re.sub(r"\s*[&*]\Z", "", before)
        if cast := re.search(rf"(?:\(\s*(?:const\s+)?({_LONG})\s*\*\s*\))\Z", before):
            offset = code.text.rfind(cast[1], 0, value.start)
            self.edits.append(code.source.replace((offset, offset + len(cast[1])), "int64_t"))
            before = before[: cast.start()].rstrip()
        if target := re.search(r"(\.|->)?(\w+)\s*=\Z", before):
            start = code.text.rfind(target[2], 0, code.text.rfind("=", 0, value.start))
            use = Span(start, start + len(target[2]))
            declared = None if target[1] else Symbols(self.project, code.source).variable(use)
            if declared:
                self._retype(declared.code, declared, pointer)
            elif pointer:
                raise Untraceable(f"the type of '{target[2]}'")
        elif pointer and before.endswith("return"):
            raise Untraceable("the function that returns it")
        elif before.endswith(("(", ",")) and (found := enclosing_call(code, value.start)):
            name, call = found
            last = len(call.arguments) - 1
            holders = (i for i, argument in enumerate(call.arguments) if argument.end >= value.end)
            self._pass_on(name, next(holders, last), len(call.arguments), pointer)

    def _pass_on(self, name: str, index: int, count: int, pointer: bool) -> None:
        if self._in_callee:
            # Within one flow, so that functions which call each other come to an end.
            return self.parameter(name, index, count, pointer)
        result = self.project.analysis(_through_parameter, name, index, count, pointer)
        if isinstance(result, Untraceable):
            raise result
        self.edits += result

    def _retype(self, code: Code, declared: Declaration, pointer: bool) -> None:
        long = _LONG_TYPE.fullmatch(code.text, *declared.type_span)
        place = (code.source.path, declared.name_span)
        if place in self._seen or not (long or declared.type == "auto"):
            return
        self._seen.add(place)
        self.edits += [code.source.replace(long.span(), "int64_t")] if long else []
        if not declared.is_local:
            return
        symbols, statement = Symbols(self.project, code.source), declared.statement
        scope = statement.span if declared.kind == "parameter" else statement.block.inside
        for use in code.uses(declared.name, Span(declared.name_span.end, scope.end)):
            if declared in symbols.declarations(use) and not re.compile(r"\s*(?:[.=<>!]|->)").match(
                code.text, use.end
            ):
                self.follow(code, use, pointer)

    def parameter(self, name: str, index: int, count: int, pointer: bool) -> None:
        if _TAKES_ANY_POINTER.fullmatch(name):
            return
        found = False
        for source in self.project.mentioning(name, "cpp"):
            code, scopes = self.project.code(source), self.project.scopes(source)
            for call in (call for call in code.calls(name) if len(call.arguments) >= count):
                argument, function = call.arguments[index], scopes.function_at(call.span.start)
                if function and function.body.holds(call.span.start):
                    self._check_other_caller(code, argument, name, pointer)
                    continue
                found = True
                last = re.compile(r"(\w+)\s*(?:\[\s*\])?\Z").search(code.text, *argument)
                if declared := last and scopes.declared_at(Span(*last.span(1))):
                    self._retype(code, declared, pointer)
                elif long := _UNNAMED_LONG.match(code.text, *argument):
                    self.edits.append(source.replace(long.span(1), "int64_t"))
        if pointer and not found:
            raise Untraceable(f"the parameter of {name}()")

    def _check_other_caller(self, code: Code, argument: Span, name: str, pointer: bool) -> None:
        """Another caller's own `long` array would no longer fit the parameter."""
        declared = Symbols(self.project, code.source).variable(argument) if pointer else None
        if not declared or not _LONG_TYPE.fullmatch(declared.type):
            return
        is_array = bool(declared.suffixes)
        if is_array or re.search(r"\bnew\b|alloc", declared.code[declared.initializer]):
            raise Untraceable(f"the other caller of {name}()")
