"""The targets that a statement is for: what they compile, and whether a plain build makes them."""

import posixpath
import re
from collections.abc import Iterable

from archfix.builds.statements import Statement, references
from archfix.graphs import closure
from archfix.project import includes
from archfix.project.build import links
from archfix.project.build.listings import listings_of
from archfix.project.build.variables import Variables
from archfix.project.tree import Project
from archfix.text.source import Source

_MAKES_A_TARGET = re.compile(r"(?:\w+_)?add_(?:library|executable|module)|target_sources")
_FOR_ONE_TARGET = re.compile(r"target_\w+|set_target_properties|set_property|cuda_add_\w+")


def may_compile(project: Project, statement: Statement, unit: str) -> bool:
    """False where a statement's words only go to commands or targets that list other files."""
    names = project.analysis(_files_given, statement)
    if names is None:
        return True
    name = posixpath.basename(unit)
    return name in names or any(n.startswith("*") and name.endswith(n[1:]) for n in names)


def suffixes_compiled(project: Project, statement: Statement) -> set[str] | None:
    """The kinds of file that get a statement's words. `None` where that is unknown."""
    names = project.analysis(_files_given, statement)
    return None if names is None else {"." + name.rpartition(".")[2] for name in names}


def _files_given(project: Project, statement: Statement) -> set[str] | None:
    variables = Variables.around(project, statement.source)
    if statement.source.language == "cmake":
        lists = [_of_target(project, variables, s) for s in _ends(variables, statement)]
    else:
        lists = [_of_command(variables, s) for s in _ends(variables, statement)]
    return None if None in lists or not lists else set().union(*filter(None, lists))


def _ends(variables: Variables, statement: Statement) -> list[Statement]:
    """The statements that use the words, or keep them in a variable that tools may read."""
    if statement.command in ("set_target_properties", "set_property"):
        return [statement]
    implicit = re.compile(r"(?:C|CXX|CPP)FLAGS|CMAKE_\w+|CUDA_NVCC_FLAGS\w*")
    return [
        end
        for end in variables.fed_by(statement)
        if end.mode != "probe"
        and (not variables.readers(end.variable) or implicit.fullmatch(end.variable))
    ]


def _of_target(project: Project, variables: Variables, command: Statement) -> set[str] | None:
    target = re.match(
        r"\w+\s*\(\s*(?:TARGET\s+)?([\w.+${}-]+)\s+(?:PROPERT|PRIVATE\b)", command.text
    )
    if command.command.startswith("cuda_add_"):
        made = [command]
    elif target and _FOR_ONE_TARGET.fullmatch(command.command):
        if re.search(r"\s(?:PUBLIC|INTERFACE)\s", command.text):
            return None
        files = variables.holding(target[1]) if "$" not in target[1] else [command.source]
        commands = (s for file in files for s in project.flag_statements(file) if s.words)
        made = [c for c in commands if _MAKES_A_TARGET.fullmatch(c.command)]
        made = [c for c in made if c.words[0].text == target[1]]
        if "$" in target[1] and command.scope:
            # Each function has its own target under a variable's name.
            made = [c for c in made if c.scope == command.scope] or made
    else:
        return None
    return _listed(variables, (w.text for c in made for w in c.words[1:])) if made else None


def _of_command(variables: Variables, command: Statement) -> set[str] | None:
    if command.variable and not command.rule:
        return (
            {"*.c"}
            if command.variable == "CFLAGS" and "export" not in command.source.text
            else None
        )
    words = [word.text for word in command.words[1:] if not word.text.startswith("-")]
    if command.rule and (command.variable or re.search(r"\$[<^?*]", command.text)):
        words += [word.text.rstrip(":") for word in command.rule.words]
    text = variables.expanded(" ".join(words))
    is_computed = re.search(r"\$[({](?:shell|\d)|\$\$|\$[1-9@*]|`", text.replace("$@", ""))
    return None if is_computed else _names_in(text) or None


def _listed(variables: Variables, words: Iterable[str]) -> set[str] | None:
    texts = list(words)
    feeding = variables.feeding(references(" ".join(texts)))
    texts += [word.text for statement in feeding for word in statement.words]
    lists = (text[2:-1] for text in texts if re.fullmatch(r"\$\{\w+\}", text))
    if not all(map(variables.writers, lists)):
        return None
    return (
        None if any(re.search(r"\.c?u?\*", text) for text in texts) else _names_in(" ".join(texts))
    )


def _names_in(text: str) -> set[str]:
    """The units that a text names. A name that is partly a wildcard or a variable is `*.cu`."""
    named = re.findall(r"([^\s/\\\"'(,:=]*)(\.[\w+]+)(?![\w.])", text)
    return {
        (stem if re.fullmatch(r"[\w.+-]+", stem) else "*") + suffix
        for stem, suffix in named
        if includes.is_unit(suffix)
    }


def optional_rules(project: Project, statement: Statement) -> list[Statement]:
    """The Makefile rules that use a statement, if a plain `make` runs none of them."""
    if statement.source.language != "make":
        return []
    variables = Variables.around(project, statement.source)
    uses = [statement] if statement.rule else _ends(variables, statement)
    rules = [use.rule for use in uses if use.rule]
    if len(rules) < len(uses) or any(_is_made_by_default(project, rule) for rule in rules):
        return []
    return rules


def may_be_left_out(project: Project, unit: str) -> bool:
    """Whether every build lists a unit under a condition, or for a target that must be named."""

    def is_optional(statement: Statement) -> bool:
        pulls = project.analysis(links.links_to, statement.source)
        if statement.guard or (pulls and all(link.guard for link in pulls)):
            return True
        if statement.command == "rule":
            return not _is_made_by_default(project, statement)
        return "EXCLUDE_FROM_ALL" in statement.text or bool(optional_rules(project, statement))

    listings = project.analysis(listings_of, unit)
    return bool(listings) and all(is_optional(listing.statement) for listing in listings)


def targets_of(rule: Statement) -> list[str]:
    return rule.text.partition(":")[0].split()


def _is_made_by_default(project: Project, rule: Statement) -> bool:
    wanted = project.analysis(_default_targets, rule.source)
    return wanted is None or any(re.search("[$%]", t) or t in wanted for t in targets_of(rule))


def _default_targets(project: Project, makefile: Source) -> set[str] | None:
    """`None` in a fragment, and where the names are computed."""
    statements = [statement for statement in project.statements(makefile) if statement.live]
    rules = [s for s in statements if s.command == "rule" and not s.text.startswith(".")]
    variables = Variables.around(project, makefile)
    if not rules or "makefile" not in makefile.name.lower():
        return None
    goals = [word.text for s in variables.writers(".DEFAULT_GOAL") for word in s.words]

    def needed_by(target: str) -> Iterable[str]:
        own = [rule for rule in rules if target in targets_of(rule)]
        texts = [rule.text.partition(":")[2] for rule in own]
        texts += [s.text for s in statements if s.rule in own and re.search("(?i)make", s.command)]
        return variables.expanded(" ".join(texts)).split()

    wanted = set(closure([*goals, *targets_of(rules[0])[:1]], needed_by))
    return None if any(re.search(r"%|\$[({]\w+$", name) for name in wanted) else wanted
