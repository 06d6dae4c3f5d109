"""Reads CMake commands as statements, each with the branches it stands in."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from archfix.builds.cmake import Argument, Command, read_commands
from archfix.builds.cmake_conditions import Scope
from archfix.builds.statements import Mode, Statement, Word, references, split_item
from archfix.builds.toolkit_guards import mentions_toolkit_version
from archfix.text.branches import Arm, Conditionals, all_true, conditions_around, reachable
from archfix.text.source import Source, Span, check_nesting
from archfix.toolchain.target import Target

_PROBES = re.compile(r"message|file|execute_process|try_\w+|\w*check_\w+|option|function|macro")
_PROPERTY_COMMANDS = ("set_target_properties", "set_source_files_properties")
_GENEX_MARK = re.compile(r"\$<|[>:]")
_ONE_PLAIN_WORD = re.compile(r"[^\s;\\<>:]+")
_IN_A_SUBPROJECT = {
    "PROJECT_IS_TOP_LEVEL": "OFF",
    **dict.fromkeys(("CMAKE_SOURCE_DIR", "CMAKE_PROJECT_NAME"), "outer"),
    **dict.fromkeys(("PROJECT_SOURCE_DIR", "CMAKE_CURRENT_SOURCE_DIR", "PROJECT_NAME"), "inner"),
}
_Part = tuple[Mode, str, Sequence[Argument], set[str]]


@dataclass
class CMakeFile:
    statements: list[Statement] = field(default_factory=list)
    commands: list[tuple[Command, tuple[Arm, ...]]] = field(default_factory=list)

    @cached_property
    def by_word(self) -> dict[str, list[tuple[Command, tuple[Arm, ...]]]]:
        """The commands whose arguments hold each run of letters, digits and underscores."""
        index = defaultdict(list)
        for command, arms in self.commands:
            for word in set(re.findall(r"\w+", " ".join(command.texts))):
                index[word].append((command, arms))
        return index

    @cached_property
    def by_span(self) -> dict[Span, list[Statement]]:
        """The statements that each command was read as."""
        index = defaultdict(list)
        for statement in self.statements:
            index[statement.span].append(statement)
        return index

    def live(self, *names: str) -> Iterator[Command]:
        """The commands of these names that the target can reach."""
        for command, arms in self.commands:
            if command.name in names and reachable(arms):
                yield command


def read_cmake(source: Source, target: Target) -> CMakeFile:
    return _read(source, Scope(target), lambda _: False)


def read_as_subproject(
    source: Source, target: Target, keeps_default: Callable[[str], bool]
) -> CMakeFile:
    """As `add_subdirectory` in another project runs it, with some options at their defaults."""
    return _read(source, Scope(target, _IN_A_SUBPROJECT), keeps_default)


def _read(source: Source, scope: Scope, keeps_default: Callable[[str], bool]) -> CMakeFile:
    file, conditionals = CMakeFile(), Conditionals()
    functions: list[str] = []
    loops = 0
    # By the depth in functions: what follows a sure return() stands in a dead branch.
    returned: dict[int, Arm] = {}
    for command in source.view(read_commands):
        name, arguments = command.name, command.arguments
        if name in ("if", "elseif"):
            enter = conditionals.open if name == "if" else conditionals.switch
            enter(command.span, " ".join(command.texts), scope.evaluate(arguments))
            check_nesting(source, len(conditionals.arms))
        elif name == "else":
            conditionals.switch(command.span)
        elif name == "endif":
            conditionals.close(command.span.start)
        elif name in ("endfunction", "endmacro"):
            returned.pop(len(functions), None)
            del functions[-1:]
        elif name in ("endforeach", "endwhile"):
            loops -= 1
        else:
            loops += name in ("foreach", "while")
            for mode, variable, values, extra_reads in _parts(command):
                words = tuple(word for value in values for word in _words(source, value))
                reads = references(" ".join(value.text for value in values)) | extra_reads
                function = functions[-1] if functions else ""
                arms = (*returned.values(), *conditionals.arms)
                statement = Statement(
                    source, command.span, name, mode, variable, words, arms, reads, function
                )
                file.statements.append(statement)
                if variable and statement.live:
                    certain, text = statement.replaces, ";".join(value.text for value in values)
                    is_option = mode == "default" or name == "cmake_dependent_option"
                    if is_option and keeps_default(variable):
                        certain, text = (
                            True,
                            scope.value(variable) or _default(command, scope, text),
                        )
                    certain &= not (statement.guard or functions or loops)
                    scope.assign(variable, scope.expand(text) if certain else None)
                    scope.toolkit.learn(variable, text)
                elif statement.live and name != "message":
                    scope.forget_results(command.texts)
            if name in ("function", "macro") and arguments:
                functions.append(arguments[0].text.lower())
        file.commands.append((command, (*returned.values(), *conditionals.arms)))
        tests = " ".join(conditions_around(conditionals.arms)) if name == "return" else ""
        if tests and mentions_toolkit_version(tests) and conditionals.taken:
            rest = Conditionals()
            rest.open(command.span, "", False)
            returned[len(functions)] = rest.arms[0]
    return file


def _default(option: Command, scope: Scope, written: str) -> str:
    if option.name != "cmake_dependent_option":
        return written
    if len(option.arguments) != 5:
        return "$"
    default, needs, otherwise = option.arguments[2:]
    tests = (
        [needs._replace(text=word, kind="UNQUOTED") for word in condition.split()]
        for condition in needs.text.split(";")
    )
    offered = all_true(map(scope.evaluate, tests))
    return "$" if offered is None else (default if offered else otherwise).text


def _parts(command: Command) -> Iterator[_Part]:
    """What a command writes: its mode, the variable, the values, and variables read by name."""
    name, arguments, texts = command.name, command.arguments, command.texts
    if name == "set" and texts:
        end = next((i for i, text in enumerate(texts) if text in ("CACHE", "PARENT_SCOPE")), None)
        cached = "CACHE" in texts and not {"FORCE", "INTERNAL"} & set(texts)
        variable = re.sub(r"^ENV\{(\w+)\}$", r"\1", texts[0])
        yield "default" if cached else "set", variable, arguments[1:end], set()
    elif name == "option" and texts:
        yield "default", texts[0], arguments[2:3], set()
    elif name in ("list", "string") and len(texts) > 1:
        yield _list_or_string(command)
    elif name == "foreach" and texts:
        lists = set(texts[3:]) if texts[1:3] == ["IN", "LISTS"] else set()
        values = arguments[3:] if texts[1:3] == ["IN", "ITEMS"] else arguments[1:]
        yield "loop", texts[0], () if lists else values, lists
    elif name in _PROPERTY_COMMANDS and "PROPERTIES" in texts:
        for key in range(texts.index("PROPERTIES") + 1, len(texts) - 1, 2):
            if not texts[key][:1].isdecimal():
                # Numbers after the value were meant as a list, but CMake reads them as pairs.
                end = key + 2
                while end + 1 < len(texts) and texts[end][:1].isdecimal():
                    end += 2
                yield "set", texts[key], arguments[key + 1 : end], set()
    elif name == "set_property" and "PROPERTY" in texts[:-1] and texts[0] != "CACHE":
        key = texts.index("PROPERTY") + 1
        appends = bool({"APPEND", "APPEND_STRING"} & set(texts[:key]))
        yield "append" if appends else "set", texts[key], arguments[key + 1 :], set()
    elif name in ("get_target_property", "get_property", "separate_arguments") and texts:
        yield "derive", texts[0], arguments[1:], {texts[-1]}
    elif name in ("math", "unset", "cmake_dependent_option") and texts:
        yield "derive", texts[1 if name == "math" and len(texts) > 1 else 0], (), set()
    else:
        yield "probe" if _PROBES.fullmatch(name) else "run", "", arguments, set()


def _list_or_string(command: Command) -> _Part:
    arguments, texts = command.arguments, command.texts
    action, subject = texts[:2]
    if action in ("APPEND", "PREPEND", "INSERT"):
        return "append", subject, arguments[3 if action == "INSERT" else 2 :], set()
    if action == "CONCAT":
        return "set", subject, arguments[2:], set()
    if action in ("REMOVE_ITEM", "FILTER"):
        return "remove", subject, arguments[2:], set()
    if command.name == "list":
        output = texts[-1] if action in ("GET", "JOIN", "SUBLIST", "LENGTH", "FIND") else subject
        return "derive", output, (), set() if action in ("LENGTH", "FIND") else {subject}
    output_at = {"REPLACE": 3, "REGEX": 4 if subject == "REPLACE" else 3}.get(action)
    if output_at and output_at < len(texts):
        return "derive", texts[output_at], arguments[output_at + 1 :], set()
    return "derive", texts[-1], arguments[1:-1], set()


def _words(source: Source, argument: Argument) -> Iterator[Word]:
    """Splits an argument. The condition and the end of a generator expression are own words."""
    if _ONE_PLAIN_WORD.fullmatch(argument.text):
        yield Word(argument.text, *argument.item.inner, argument.item)
        return
    for word in split_item(source, argument.item):
        if "$<" not in word.text and not word.text.endswith(">") and "SHELL:" not in word.text:
            yield word
            continue
        cuts, depth = {0, len(word.text)}, 0
        for mark in _GENEX_MARK.finditer(word.text):
            if mark[0] == "$<":
                depth += 1
            elif mark[0] == ">" and depth:
                depth -= 1
            elif mark[0] == ">":
                cuts |= {mark.start(), mark.end()}
            elif depth == 1 and word.text[mark.start() - 1] in ">}":
                depth = 0
                cuts.add(mark.end())
            elif depth == 0 and word.text.endswith("SHELL", 0, mark.start()):
                cuts.add(mark.end())
        ordered = sorted(cuts)
        for start, end in itertools.pairwise(ordered):
            yield Word(word.text[start:end], word.start + start, word.start + end, word.item)
