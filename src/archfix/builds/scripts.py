"""Reads shell scripts, batch files, Dockerfiles and CI files as statements."""

import re
from collections.abc import Iterator

from archfix.builds.command_lines import evaluate_test, read_command, words_in
from archfix.builds.statements import Mode, Statement, references, split_item
from archfix.builds.toolkit_guards import ToolkitVariables
from archfix.text.branches import Arm, Conditionals
from archfix.text.source import Item, Source, Span, check_nesting
from archfix.toolchain.target import Target

_SHELL_COMMAND = re.compile(
    r"""(?:"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|\$\([^()\n]*\)|\[\[[^\]\n]{0,500}\]\]|\\.|[^\s;#&|]"""
    r"""|(?<=\S)\#|[ \t]+(?![ \t#])|(?<![&|])[&|](?![&|]))+|(?P<comment>\#.*?$)""",
    re.DOTALL | re.MULTILINE,
)
_PREFIX = re.compile(r"\s*(?:(?:then|do|RUN|run:|-|\{)\s+)*")
_HERE_DOCUMENT = re.compile(r"(?<!<)<<-?\s*['\"]?([A-Za-z_]\w*)")
_BATCH_LINE = re.compile(r"(?:[^\n^]|\^.)+", re.DOTALL)
_BATCH_SET = re.compile(r'(?i)(?:if [^\n]*? )?@?set +("?)(\w+)=')
_YAML_SETTING = re.compile(r"(\w+): +(?=\S)")


def read_shell(source: Source, target: Target) -> list[Statement]:
    statements: list[Statement] = []
    conditionals, toolkit = Conditionals(), ToolkitVariables(target.cuda)
    text, skip, has_ended = source.text, Span(0, 0), False
    for match in _SHELL_COMMAND.finditer(text):
        if match["comment"] or not match[0].strip() or skip.holds(match.start()):
            continue
        prefix = _PREFIX.match(text, *match.span())
        start = prefix.end() if prefix else match.start()
        span = Span(start, match.start() + len(match[0].rstrip()))
        keyword, _, rest = source[span].partition(" ")
        if keyword in ("if", "elif"):
            condition = text[span.start : source.line_span(span.end).end].partition("then")[0]
            enter = conditionals.open if keyword == "if" else conditionals.switch
            enter(span, condition, evaluate_test(condition, toolkit))
            check_nesting(source, len(conditionals.arms))
        elif keyword == "fi":
            conditionals.close(span.start)
            if has_ended and not conditionals.arms:
                break
        elif source[span] == "exit 0" and conditionals.arms and conditionals.taken:
            # An indented test may be in a function, which may never be called.
            has_ended |= not source.indent_at(conditionals.arms[0].header.start)
        elif loop := re.match(r"for\s+(\w+)\s+in\s", source[span]):
            values = Span(span.start + loop.end(), span.end)
            words, reads = words_in(source, values), references(rest)
            arms = conditionals.arms
            statements.append(Statement(source, span, "for", "loop", loop[1], words, arms, reads))
        else:
            if keyword == "else":
                conditionals.switch(span)
                span = Span(span.end - len(rest.lstrip()), span.end)
            for statement in _command(source, span, conditionals.arms):
                statements.append(statement)
                if statement.variable:
                    toolkit.learn(statement.variable, statement.text)
        if document := _HERE_DOCUMENT.search(match[0]):
            end = re.compile(rf"^\s*{document[1]}$", re.MULTILINE).search(text, match.end())
            skip = Span(match.end(), end.end() if end else match.end())
    return statements


def _command(source: Source, span: Span, arms: tuple[Arm, ...]) -> Iterator[Statement]:
    setting = _YAML_SETTING.match(source.text, *span) if source.language == "recipe" else None
    if setting:
        words = words_in(source, Span(setting.end(), span.end))
        yield Statement(source, span, "setting", "set", setting[1], words, arms, frozenset())
    else:
        yield from read_command(source, span, arms)


def read_batch(source: Source, _target: Target) -> list[Statement]:
    statements: list[Statement] = []
    for line in _BATCH_LINE.finditer(source.text):
        code = line[0].strip()
        start = line.start() + line[0].index(code[:1])
        span = Span(start, start + len(code))
        if not code or re.match(r"(?i)@?rem\b|::", code):
            continue
        if setting := _BATCH_SET.match(source.text, *span):
            value = Span(setting.end(), span.end - bool(setting[1] and code.endswith('"')))
            quoted = source[value].startswith('"') and source[value].count('"') == 2
            words = words_in(source, value)
            if setting[1] or (";" in source[value] and not quoted):
                words = tuple(split_item(source, Item(Span(value.start - 1, value.end), value)))
            reads = references(source[value])
            mode: Mode = "default" if code.lower().startswith("if ") else "set"
            statements.append(Statement(source, span, "assign", mode, setting[2], words, (), reads))
        else:
            statements += read_command(source, span, ())
    return statements
