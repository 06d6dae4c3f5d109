"""Reads Makefiles and automake files as statements."""

import re
from collections.abc import Iterator
from itertools import accumulate

from archfix.builds.command_lines import evaluate_test, read_command, words_in
from archfix.builds.statements import Mode, Statement, references
from archfix.builds.toolkit_guards import ToolkitVariables
from archfix.text.branches import Arm, Conditionals, Truth, negate
from archfix.text.source import MAX_NESTING, Source, Span, check_nesting
from archfix.toolchain.target import Target

# A logical line: the code, then any comment. Both go on after a backslash.
_LINE = re.compile(r"((?:[^\n#\\]+|\\.?|(?<=\$)#)*)(?:#(?:[^\n\\]+|\\.?)*)?\n?", re.DOTALL)
_ASSIGNMENT = re.compile(
    r"\s*(?:[^\s:=]+(?: [^\s:=]+)* *: +)?(?:(?:override|export|private)\s+)*"
    r"([\w.$(){}-]+)\s*(::?=|[?+!]?=)"
)
_CONDITIONAL = re.compile(r"\s*(else\b\s*)?(ifeq|ifneq|ifdef|ifndef|if)(?=[\s(])(.*)", re.DOTALL)
_RULE = re.compile(r"[^\t=][^=]*?:(?!=)")
_FOREACH = re.compile(r"\$[({]foreach\s+(\w+)\s*,")
_SPLITTING_CALL = re.compile(r"\$[({](if|call|or|and)\s")
_ECHO = re.compile(r"(?:;|&&|\|\|)?\s*(?:then |else )?echo (?![\"'$]{1,2}[({])")
_ASKS_FOR_AN_ARCH = re.compile(
    r"\$\(shell \S+ (?:--help|-h|--list-gpu-\w+)(?: 2>\S+)? *\| *grep (?:-[ow] )?"
    r"""["']?(?:sm|compute)_(\d+)["']?\)"""
)
_MODES: dict[str, Mode] = {"?=": "default", "+=": "append", "!=": "derive"}


def closing_index(text: str, start: int, end: int, stops: str = "") -> int:
    """The end of the function argument or bracket that begins at `start`."""
    depth = 0
    for mark in re.compile(f"[(){{}}{re.escape(stops)}]").finditer(text, start, end):
        depth += (mark[0] in "({") - (mark[0] in ")}")
        if depth < 0 or (depth == 0 and mark[0] in stops):
            return mark.start()
    return end


def splits_at_a_comma(statement: Statement, offset: int) -> bool:
    """Whether a comma at an offset would end the argument of one of Make's functions."""
    text, (start, end) = statement.source.text, statement.span
    for call in _SPLITTING_CALL.finditer(text, start, offset):
        first = call.end()
        for _ in range(2 if call[1] == "if" else MAX_NESTING):
            last = closing_index(text, first, end, ",")
            if first <= offset <= last:
                before = text[first:offset]
                if before.count("(") == before.count(")"):
                    return True
            if text[last : last + 1] != ",":
                break
            first = last + 1
    return False


class _Reader:
    def __init__(self, source: Source, target: Target) -> None:
        self.source = source
        self.target = target
        self.conditionals = Conditionals()
        self.toolkit = ToolkitVariables(target.cuda)
        self.shell_tests: dict[str, str] = {}
        self.rule: Statement | None = None

    def read(self) -> Iterator[Statement]:
        for line in _LINE.finditer(self.source.text):
            code = line[1].rstrip()
            if code.strip():
                start = line.start() + len(code) - len(code.lstrip())
                span = Span(start, line.start() + len(code))
                yield from self._line(code, span)
                yield from self._loops(span)

    def _line(self, code: str, span: Span) -> Iterator[Statement]:
        source, arms, keyword = self.source, self.conditionals.arms, code.split()[0]
        if code.startswith("\t") and self.rule:
            for statement in read_command(source, span, arms):
                statement.rule = self.rule
                yield statement
        elif conditional := _CONDITIONAL.match(code):
            enter = self.conditionals.switch if conditional[1] else self.conditionals.open
            enter(span, code.strip(), self._evaluate(conditional[2], conditional[3].strip()))
            check_nesting(source, len(self.conditionals.arms))
        elif keyword == "else":
            self.conditionals.switch(span)
        elif keyword == "endif":
            self.conditionals.close(span.start)
        elif assignment := _ASSIGNMENT.match(source.text, span.start, span.end):
            self.rule = None
            yield self._assignment(assignment, span, arms)
        elif _RULE.match(code) and not keyword.startswith(("$(info", "$(warning", "$(error")):
            self.rule = self._rule(span)
            yield self.rule
        else:
            yield from read_command(source, span, arms)

    def _rule(self, span: Span) -> Statement:
        words, reads = words_in(self.source, span), references(self.source[span])
        return Statement(
            self.source, span, "rule", "probe", "", words, self.conditionals.arms, reads
        )

    def _assignment(self, match: re.Match[str], span: Span, arms: tuple[Arm, ...]) -> Statement:
        name, value = match[1], Span(match.end(), span.end)
        text = self.source[value].strip()
        mode = _MODES.get(match[2], "set")
        if re.match(r"\$[({](?:shell|filter-out|subst)\s", text):
            mode = "derive"
        if self.conditionals.taken is not False:
            if text.startswith("$(shell") and evaluate_test(text, self.toolkit) is not None:
                self.shell_tests[name] = text
            else:
                self.toolkit.learn(name, text)
        words, targets = words_in(self.source, value), Span(span.start, match.start(1))
        rule = self._rule(targets) if ":" in self.source[targets] else None
        reads = references(text)
        return Statement(self.source, span, "assign", mode, name, words, arms, reads, rule=rule)

    def _loops(self, span: Span) -> Iterator[Statement]:
        text, arms = self.source.text, self.conditionals.arms
        loops = list(_FOREACH.finditer(text, *span))
        if len(loops) > MAX_NESTING:
            steps = ((mark in "({") - (mark in ")}") for mark in self.source[span])
            check_nesting(self.source, max(accumulate(steps)))
        for loop in loops:
            values = Span(loop.end(), closing_index(text, loop.end(), span.end, ","))
            words, reads = words_in(self.source, values), references(self.source[values])
            yield Statement(self.source, span, "foreach", "loop", loop[1], words, arms, reads)

    def _evaluate(self, keyword: str, operands: str) -> Truth:
        # Windows sets OS in every environment. Elsewhere a makefile may set it itself.
        if operands == "OS" and self.target.windows:
            return keyword != "ifndef"
        if keyword not in ("ifeq", "ifneq"):
            return None
        if operands.startswith("("):
            comma = closing_index(operands, 1, len(operands), ",")
            sides = [operands[1:comma], operands[comma + 1 : -1]]
        else:
            sides = re.findall(r"""["']([^"']*)["']""", operands)
        if len(sides) != 2:
            return None
        left, right = sorted((side.strip(" \t\"'") for side in sides), key=lambda s: "$" not in s)
        equal = self._equal(left, right)
        return equal if keyword == "ifeq" else negate(equal)

    def _equal(self, expression: str, literal: str) -> Truth:
        variable = re.fullmatch(r"\$[({](\w+)[)}]", expression)
        if variable and variable[1] not in self.shell_tests:
            if variable[1] == "OS" and literal == "Windows_NT":
                return self.target.windows
            return self.toolkit.compare(variable[1], "==", literal)
        command = self.shell_tests[variable[1]] if variable else expression
        if not command.startswith("$(shell"):
            return None
        if (asked := _ASKS_FOR_AN_ARCH.fullmatch(command)) and not literal and self.target.cuda:
            return all(not str(arch).startswith(asked[1]) for arch in self.target.archs)
        test, *echoes = _ECHO.split(command)
        passes = evaluate_test(test, self.toolkit)
        printed = [re.split(r"[\s;)]", echo.strip())[0].strip("\"'") for echo in echoes]
        if printed == ["$$?"]:
            printed = ["0", "1"]
        on_pass, on_failure = [*(printed or ["1", "0"]), ""][:2]
        return None if passes is None else literal == (on_pass if passes else on_failure)


def read_make(source: Source, target: Target) -> list[Statement]:
    return list(_Reader(source, target).read())
