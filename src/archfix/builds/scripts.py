"""Reads shell scripts, batch files, Dockerfiles and CI files as statements."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from archfix.builds.command_lines import evaluate_test, read_command, words_in
from archfix.builds.statements import Mode, Statement, references, split_item
from archfix.builds.toolkit_guards import ToolkitVariables
from archfix.text.branches import Arm, Conditionals, Truth
from archfix.text.source import Item, Source, Span, check_nesting
from archfix.toolchain.target import Target

_SHELL_COMMAND = re.compile(
    r"""(?:"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|\$\([^()\n]*\)|\[\[[^\]\n]{0,500}\]\]|\\.|[^\s;#&|]"""
    r"""|(?<=\S)\#|[ \t]+(?![ \t#])|(?<![&|])[&|](?![&|]))+|(?P<comment>\#.*?$)""",
    re.DOTALL | re.MULTILINE,
)
_PREFIX = re.compile(r"\s*(?:(?:then|do|RUN|run:|-|\{)\s+)*")
_CASE = re.compile(r"case\s+(\S+)\s+in\b\s*")
_CASE_LABEL = re.compile(r"\(?([^\s()|]+(?: *\| *[^\s()|]+)*) *\)\s*")
_SHORT_TEST = re.compile(r"\s*((?:\[|test )[^;]{0,300}?)\s*(&&|\|\|)\s*")
_HERE_DOCUMENT = re.compile(r"(?<!<)<<-?\s*['\"]?([A-Za-z_]\w*)")
_BATCH_LINE = re.compile(r"(?:[^\n^]|\^.)+", re.DOTALL)
_BATCH_SET = re.compile(r'(?i)(?:if [^\n]*? )?@?set +("?)(\w+)=')
_BATCH_IF = re.compile(
    r"""(?i)\bif\s+(?:/i\s+)?((?:not\s+)?(?:(?:defined|exist|errorlevel)\s+(?:"[^"]*"|\S+)"""
    r"""|\S+?(?:\s*==\s*|\s+(?:equ|neq|lss|leq|gtr|geq)\s+)[^\s(]+))"""
)
_BATCH_SIGNS = {
    "not": "!",
    "equ": "-eq",
    "neq": "-ne",
    "lss": "-lt",
    "leq": "-le",
    "gtr": "-gt",
    "geq": "-ge",
}
_YAML_SETTING = re.compile(r"(\w+): +(?=\S)")


class _ShellReader:
    def __init__(self, source: Source, target: Target) -> None:
        self.source = source
        self.cuda = target.cuda
        self.conditionals = Conditionals()
        self.toolkit = ToolkitVariables(target.cuda)
        self.cases: list[tuple[str, int]] = []
        """What each open `case` tests, and how many arms were open before it."""
        self.has_ended = False

    def read(self) -> Iterator[Statement]:
        text, skip = self.source.text, Span(0, 0)
        for match in _SHELL_COMMAND.finditer(text):
            if match["comment"] or not match[0].strip() or skip.holds(match.start()):
                continue
            end = match.start() + len(match[0].rstrip())
            prefix = _PREFIX.match(text, *match.span())
            span = self._after_case_label(Span(prefix.end() if prefix else match.start(), end))
            for statement in self._line(span):
                yield statement
                if statement.variable and statement.mode != "loop":
                    self.toolkit.learn(statement.variable, statement.text)
            if self.has_ended and not self.conditionals.arms:
                break
            if document := _HERE_DOCUMENT.search(match[0]):
                last = re.compile(rf"^\s*{document[1]}$", re.MULTILINE).search(text, match.end())
                skip = Span(match.end(), last.end() if last else match.end())

    def _line(self, span: Span) -> Iterator[Statement]:
        source, conditionals = self.source, self.conditionals
        keyword, _, rest = source[span].partition(" ")
        if keyword in ("if", "elif"):
            line = source.text[span.start : source.line_span(span.end).end]
            condition = line.partition("then")[0]
            enter = conditionals.open if keyword == "if" else conditionals.switch
            enter(span, condition, evaluate_test(condition, self.toolkit))
            check_nesting(source, len(conditionals.arms))
        elif keyword == "fi":
            conditionals.close(span.start)
        elif keyword == "esac" and self.cases:
            if len(conditionals.arms) > self.cases.pop()[1]:
                conditionals.close(span.start)
        elif source[span] == "exit 0" and conditionals.arms and conditionals.taken:
            # An indented test may be in a function, which may never be called.
            self.has_ended |= not source.indent_at(conditionals.arms[0].header.start)
        elif source[span] == "exit 0" and not (conditionals.arms or source.indent_at(span.start)):
            opens_line = source.line_span(span.start).start == span.start
            self.has_ended |= opens_line or any(arm.taken for arm in self._test_before(span))
        elif loop := re.match(r"for\s+(\w+)\s+in\s", source[span]):
            words, reads = (
                words_in(source, Span(span.start + loop.end(), span.end)),
                references(rest),
            )
            yield Statement(source, span, "for", "loop", loop[1], words, conditionals.arms, reads)
        else:
            if keyword == "else":
                conditionals.switch(span)
                span = Span(span.end - len(rest.lstrip()), span.end)
            yield from _command(source, span, conditionals.arms + self._test_before(span))

    def _after_case_label(self, span: Span) -> Span:
        """Enters the arm that `case x in` or `pattern)` opens, and gives what follows."""
        text, start = self.source.text, span.start
        if case := _CASE.match(text, *span):
            self.cases.append((case[1], len(self.conditionals.arms)))
            start = case.end()
        if self.cases and (label := _CASE_LABEL.match(text, start, span.end)):
            subject, depth = self.cases[-1]
            is_first = len(self.conditionals.arms) == depth
            enter = self.conditionals.open if is_first else self.conditionals.switch
            condition = "" if label[1] == "*" else f"{subject} = {label[1]}"
            enter(Span(*label.span()), condition, self._matches(subject, label[1]))
            check_nesting(self.source, len(self.conditionals.arms))
            start = label.end()
        return Span(start, span.end)

    def _matches(self, subject: str, label: str) -> Truth:
        if label == "*":
            return True
        name = min(references(subject), default="")
        if not self.cuda or name not in self.toolkit or "minor" in name.lower():
            return None
        major, minor = self.cuda
        patterns = [part.strip(" \"'") for part in label.split("|")]
        spellings = (f"{major}.{minor}", f"{major}", f"{major}{minor}", f"{major}.{minor}.0")
        if any(fnmatchcase(spelling, pattern) for spelling in spellings for pattern in patterns):
            return True
        return False if all(re.match(r"\[?\d", pattern) for pattern in patterns) else None

    def _test_before(self, span: Span) -> tuple[Arm, ...]:
        """`[ test ] && command` is a branch too."""
        line = self.source.line_span(span.start)
        test = _SHORT_TEST.fullmatch(self.source.text, line.start, span.start)
        if not test:
            return ()
        branch = Conditionals()
        branch.open(Span(*test.span(1)), test[1], evaluate_test(test[1], self.toolkit))
        if test[2] == "||":
            branch.switch(span)
        return branch.arms


def read_shell(source: Source, target: Target) -> list[Statement]:
    return list(_ShellReader(source, target).read())


def _command(source: Source, span: Span, arms: tuple[Arm, ...]) -> Iterator[Statement]:
    setting = _YAML_SETTING.match(source.text, *span) if source.language == "recipe" else None
    if setting:
        words = words_in(source, Span(setting.end(), span.end))
        yield Statement(source, span, "setting", "set", setting[1], words, arms, frozenset())
    else:
        yield from read_command(source, span, arms)


def read_batch(source: Source, target: Target) -> list[Statement]:
    statements: list[Statement] = []
    conditionals, toolkit = Conditionals(), ToolkitVariables(target.cuda)
    is_branch: list[bool] = []
    for line in _BATCH_LINE.finditer(source.text):
        code = line[0].strip()
        start = line.start() + line[0].index(code[:1])
        span = Span(start, start + len(code))
        if not code or re.match(r"(?i)@?rem\b|::", code):
            continue
        test = _BATCH_IF.search(code) if re.match(r"(?i)@?if\s|\)", code) else None
        condition, holds = (test[1], _batch_test(test[1], toolkit)) if test else ("", True)
        if code.startswith(")") and is_branch:
            if is_branch[-1] and code.endswith("("):
                conditionals.switch(span, condition, holds)
            elif is_branch.pop():
                conditionals.close(start)
        elif code.endswith("("):
            is_branch.append(bool(test))
            if test:
                conditionals.open(span, condition, holds)
                check_nesting(source, len(conditionals.arms))
        elif test:
            conditionals.open(span, condition, holds)
            statements += _batch_command(source, span, conditionals.arms)
            conditionals.close(span.end)
        else:
            statements += _batch_command(source, span, conditionals.arms)
    return statements


def _batch_test(condition: str, toolkit: ToolkitVariables) -> Truth:
    as_in_shell = re.sub(r"\w+", lambda word: _BATCH_SIGNS.get(word[0].lower(), word[0]), condition)
    return evaluate_test(as_in_shell, toolkit)


def _batch_command(source: Source, span: Span, arms: tuple[Arm, ...]) -> Iterator[Statement]:
    if not (setting := _BATCH_SET.match(source.text, *span)):
        yield from read_command(source, span, arms)
        return
    value = Span(setting.end(), span.end - bool(setting[1] and source[span].endswith('"')))
    quoted = source[value].startswith('"') and source[value].count('"') == 2
    words = words_in(source, value)
    if setting[1] or (";" in source[value] and not quoted):
        words = tuple(split_item(source, Item(Span(value.start - 1, value.end), value)))
    mode: Mode = "default" if source[span].lower().startswith("if ") else "set"
    yield Statement(
        source, span, "assign", mode, setting[2], words, arms, references(source[value])
    )
