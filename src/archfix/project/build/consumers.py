"""Where a build's text goes, other than to a compiler."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from archfix.builds.programs import effect_at
from archfix.builds.statements import Statement, references
from archfix.builds.uses.commands import sed_patterns
from archfix.project.build import links
from archfix.project.build.nvcc_arguments import COMPILE_OPTIONS
from archfix.project.build.variables import Variables
from archfix.project.tree import Project
from archfix.text.source import Edit, Source, decode

_DEFINITION = re.compile(r"""(?<![^\s"'(;])[-/]D(?!CMAKE_)\w+=(?:[^\s"']*|\\?["'][^\n]*)\Z""")
_IN_PLACE = re.compile(r"\s-(?:[a-z]{0,2}i|-in-place)")
_RUNS_A_SCRIPT = re.compile(r"[@-]*(?:(?i:python[\d.]*|\$\Wpython\w*\W) +)?([\w./-]+\.py) [^;&|>]*")
_TEMPLATE = re.compile(r"\.in\b")
_COMPUTED_PROPERTY = re.compile(
    r"(?i:get_target_property)\s*\(\s*\S+\s+\S+\s+\W?(\w*)\$\{\w+\}(\w*)\W?\s*\)"
)
_HOLD_OPTIONS = ("COMPILE_OPTIONS", "INTERFACE_COMPILE_OPTIONS")
_VALUE = re.compile(r"[\w.+-]+")
_EXPANSION = re.compile(r"\$+(?:[({]\w+[)}]|\w+)")
_MAY_LEAD_TO_A_BUILD = re.compile(
    r"(?i)subprocess|system|popen|spawn|exec|environ|setup|compil|nvcc|nvrtc|make|ninja|write"
    r"|cpp_extension|cupy|pycuda|numba|triton|tvm"
)


def is_understood(project: Project, source: Source, offset: int, name: str) -> bool:
    """Whether the statement at an offset hands a variable on as arguments, and not as text."""
    statements = Variables(project, [source]).readers(name)
    return all(
        _takes_arguments(project, statement, use.start())
        for statement in statements
        if statement.span.start == offset
        for use in _reference(name).finditer(source.text, *statement.span)
    )


def _reference(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?:\$\$?[({{]?|[%!]){re.escape(name)}\b")


def _takes_arguments(project: Project, statement: Statement, offset: int) -> bool:
    text = statement.source.text
    pasted = _DEFINITION.search(text, statement.span.start, offset)
    if pasted and (" " not in pasted[0] or _is_open(pasted[0])):
        return False
    if statement.variable or effect_at(statement, offset) == "builds":
        return True
    helpers = Variables.around(project, statement.source).files
    return any(other.scope == statement.command for f in helpers for other in project.statements(f))


def _is_open(text: str) -> bool:
    return any(text.count(quote) % 2 for quote in ("'", '"')) or text.count('\\"') % 2 == 1


def is_pasted(project: Project, source: Source, name: str) -> bool:
    """Whether a variable is expanded where no command is read: in a template, or in plain text."""
    for file in Variables.around(project, source).holding(name):
        statements = project.statements(file) if file.language in ("make", "shell") else []
        spans = [span for s in statements for span in (s.span, *(arm.header for arm in s.arms))]
        for use in _reference(name).finditer(file.text) if statements else ():
            is_comment = file[file.line_span(use.start())].lstrip().startswith("#")
            if not is_comment and not any(span.holds(use.start()) for span in spans):
                return True
    return is_in_a_template(project, name)


def is_in_a_template(project: Project, name: str) -> bool:
    return any(
        f"@{name}@" in text or f"${{{name}}}" in text for text in project.analysis(_templates)
    )


def is_a_value_in_code(project: Project, name: str) -> bool:
    """Whether a template of source code takes a variable outside quotes and comments."""
    use = rf"(?:@{re.escape(name)}@|\$\{{{re.escape(name)}\}})"
    bare = re.compile(rf"""(?m)^(?:\s*#\s*(?:cmake)?define\b|[^#=\n]*=)[^"'/\n]*{use}""")
    return any(map(bare.search, project.analysis(_templates)))


def _templates(project: Project) -> list[str]:
    paths = (*project.paths("cpp"), *project.files.descriptions)
    return [decode(project.files.data(path)) for path in paths if _TEMPLATE.search(path)]


def may_read_options(project: Project, statement: Statement) -> bool:
    """Whether CMake code asks a target for a property whose name is worked out."""
    if statement.command not in COMPILE_OPTIONS:
        return False
    files = Variables.around(project, statement.source).files
    asked = (ends for file in files for ends in _COMPUTED_PROPERTY.findall(file.text))
    return any(fnmatchcase(name, "*".join(ends)) for ends in asked for name in _HOLD_OPTIONS)


def file_chosen_by(project: Project, statement: Statement, edits: Sequence[Edit]) -> str:
    """A file that the build finds through a variable's value, and would not after the edits."""
    if not statement.variable or statement.source.language not in ("make", "cmake", "shell"):
        return ""
    text, start = statement.text, statement.span.start
    for edit in sorted(edits, key=lambda edit: edit.start, reverse=True):
        text = text[: max(edit.start - start, 0)] + edit.text + text[edit.end - start :]
    before, after = set(_VALUE.findall(statement.text)), set(_VALUE.findall(text))
    paths = project.files.languages
    # A list that only grows needs a file for each new entry too.
    changed = before - after or {old for old in before if after - before and old.isdecimal()}
    olds = sorted(old for old in changed if any(old in path for path in paths))
    uses = Variables.around(project, statement.source).fed_by(statement) if olds else []
    names = {use.variable for use in uses}
    words = (word.text for use in uses for word in use.words if names & references(word.text))
    # In one of Make's functions, the path is the last argument.
    for written in dict.fromkeys(word.rpartition(",")[2] for word in words):
        found = next(filter(None, (_file_at(project, written, names, old) for old in olds)), "")
        if found and not all(_file_at(project, written, names, new) for new in after - before):
            return found
    return ""


def _file_at(project: Project, written: str, names: set[str], value: str) -> str:
    """The first file at or below a path, when these variables in it have a value."""
    glob = _EXPANSION.sub(lambda use: value if names & references(use[0]) else "*", written)
    glob = re.sub(r"^(?:-I)?(?:\*/|\.\.?/)*", "", glob.strip("\"'()")).rstrip("/")
    if glob == value and "/" not in written and not written.startswith("-I"):
        return ""
    paths = (path for path in project.files.languages if value in path)
    return next((p for p in paths if fnmatchcase(f"/{p}/", f"*/{glob}/*")), "")


def runs_own_tool(project: Project, statement: Statement) -> bool:
    """Whether a command only runs one of the tree's Python scripts, which compiles nothing."""
    script = _RUNS_A_SCRIPT.fullmatch(statement.text)
    path = script and statement.source.beside(script[1])
    if not path or path not in project.files.languages:
        return False
    modules = links.descendants(project, project.files[path])
    return not any(_MAY_LEAD_TO_A_BUILD.search(module.text) for module in modules)


def is_placeholder(project: Project, source: Source, old: str, new: str) -> bool:
    """Whether a script replaces a text in this file, and would no longer find it."""
    return any(
        fnmatchcase(old, pattern) and not fnmatchcase(new, pattern)
        for pattern in project.analysis(_replaced_in, source)
    )


def _replaced_in(project: Project, source: Source) -> Sequence[str]:
    name, is_code = source.name, source not in project.build_files()

    def patterns() -> Iterator[str]:
        for script in project.mentioning(name, "shell", "make", "cmake", "recipe"):
            for line in script.text.replace("\\\n", " ").splitlines():
                if name in line and re.match(r"[^#]*\b(?:sed|perl)\s", line):
                    # A script that edits code in place is a port, which a fix only makes idle.
                    yield from () if is_code and _IN_PLACE.search(line) else sed_patterns(line)

    return list(patterns())
