"""What a build does, in the end, with a path or a program's name that is written in it."""

import re
from collections.abc import Iterator

from archfix.builds.programs import DESTINATION, STOPS_THE_BUILD, Effect, effect_at
from archfix.builds.statements import Statement, references
from archfix.cpp.includes import NEEDS_TOOLKIT
from archfix.graphs import closure
from archfix.project import includes
from archfix.project.build import links
from archfix.project.build.products import (
    RUNTIME_HEADERS,
    is_library_made,
    makes_a_namesake,
    toolkit_namesakes,
    users_by_search_path,
)
from archfix.project.build.variables import READ_BY_TOOLS, Variables
from archfix.project.tree import Project
from archfix.text.branches import Arm
from archfix.text.source import Source

_HANDS_ON = re.compile(r"(?m)^[ \t]*(?:export|[-s]?include)\b|\$[({]\w*\$")
_LOOKS_FOR_A_PATH = re.compile(
    r"\$[({](?:wildcard|realpath)\s|EXISTS|IS_DIRECTORY|(?:test|\[) -[defx]\s"
    r"|\bif\s[^|;\n]*(?:\s--version\b|\bcommand -v\s)"
    # A command whose output is only a sign that the program is there.
    r"|\$[({]shell\s(?=[^|\n]*(?:\n|$))(?:which\s|command -v\s|.*(?:> */dev/null|&& *echo\s))"
)
_TESTS_FOR_NOTHING = re.compile(r"""\((?:.*,\s*|,.*)\)\s*$|["']{2}|-[nz] |\bdef(?:ined)?\b""")
_STATUS_OF_A_PROGRAM = re.compile(r"\bRESULTS?_VARIABLE\s+(\w+)")
_LOOKS_FOR_A_HEADER = re.compile(r"""__has_include\s*\(\s*[<"]cu(?:da|blas|fft|rand|dnn)\w*\.h""")
_INCLUDES_THE_TOOLKIT = re.compile(r"(?i)-I ?/\S*cuda\S*/include\b")
_LIKE_A_TOOL = re.compile(
    r"(?:^|/)(?:nvcc|bin2c|ptxas|nvlink|fatbinary|cuobjdump|nvdisasm|nvprof)$"
)
_USES_THE_TOOLKIT = re.compile(r"(?i)nvcc|-lcu|cudart|\.cu\b")
_CHOOSES_CODE = re.compile(
    r"(?<![\w-])-D\w|\.(?:o|cu)\b|(?i:add_subdirectory|enable_language|_definitions)"
    r"|[=\s](?:1|(?i:on|yes|true))\)?$"
)


def effects_of(project: Project, statement: Statement, offset: int) -> set[Effect]:
    """Through every variable that the text at an offset flows into."""
    if not statement.variable or statement.command == "setting":
        return {effect_at(statement, offset)}
    if statement.source.language == "msbuild":
        return {"alters" if re.match("Command|OutDir", statement.variable) else "builds"}
    return project.analysis(_of_variable, statement.source, statement.variable)


def switches_code_on(project: Project, statement: Statement) -> bool:
    """Whether the build goes on with other code where a statement's path is absent."""
    if statement.source.language == "python":
        from archfix.builds.path_tests import chooses_code_by

        return chooses_code_by(statement.source, statement.span.start)
    variables = Variables.around(project, statement.source)
    if not any(_USES_THE_TOOLKIT.search(file.text) for file in variables.files):
        if any(includes.resolve(project, header, "") for header in RUNTIME_HEADERS):
            return True
        if "/include" in statement.text and project.analysis(makes_a_namesake):
            return True
        askers = project.mentioning("__has_include", "cpp")
        if any(_LOOKS_FOR_A_HEADER.search(source.text) for source in askers):
            return True
    if project.analysis(is_library_made, "cudart"):
        return True
    if not statement.variable:
        return False
    if statement.variable == "PATH" and any(map(_LIKE_A_TOOL.search, project.files.languages)):
        return True
    uses = variables.fed_by(statement)
    if _is_asked_by_a_script(project, statement) or _hides_a_header(project, uses):
        return True
    if _chooses_code(variables, statement.variable, uses):
        return True
    # A script hands its variables to the builds that it starts.
    is_script = statement.source.language == "shell"
    for build in project.mentioning(statement.variable, "make", "cmake") if is_script else ():
        own = Variables.around(project, build)
        is_overwritten = any(w.replaces and not w.guard for w in own.writers(statement.variable))
        uses = [use for reader in own.readers(statement.variable) for use in own.fed_by(reader)]
        if not is_overwritten and _chooses_code(own, statement.variable, uses):
            return True
    return False


def _chooses_code(variables: Variables, path: str, uses: list[Statement]) -> bool:
    """Whether a test of the path in a variable decides what is compiled."""
    fed = [use for use in uses if use.variable]
    answers = {use.variable for use in fed if _LOOKS_FOR_A_PATH.search(use.text)}
    answers.update(use.words[0].text for use in uses if _looks_only_there(use))
    answers.update(name for use in uses for name in _STATUS_OF_A_PROGRAM.findall(use.text))
    paths = {path, *(use.variable for use in fed)}

    # Whatever a command makes of its output, that is empty where the program is absent.
    outputs = {
        use.variable for use in fed if re.search(r"\$[({]shell\s|=\"?(?:\$\(\$|`)", use.text)
    }

    def asks(arm: Arm) -> bool:
        names = paths if _LOOKS_FOR_A_PATH.search(arm.condition) else answers
        names = names | outputs if _TESTS_FOR_NOTHING.search(arm.condition) else names
        return not names.isdisjoint(re.findall(r"\w+", arm.condition))

    files = dict.fromkeys(file for name in sorted(paths) for file in variables.holding(name))
    chosen = [
        other
        for file in files
        if answers or outputs or _LOOKS_FOR_A_PATH.search(file.text)
        for other in variables.project.statements(file)
        if any(asks(sibling) for arm in other.guard for sibling in arm.siblings)
    ]
    if any(STOPS_THE_BUILD.search(other.text) for other in chosen):
        return False
    return any(_CHOOSES_CODE.search(s.text) or _adds_a_goal(variables, s) for s in chosen)


def _adds_a_goal(variables: Variables, statement: Statement) -> bool:
    """Whether a makefile's statement gives a rule more to make, or starts another make."""
    if statement.source.language != "make":
        return False
    if statement.variable:
        rules = (use for use in variables.fed_by(statement) if use.command == "rule")
        # A path is among the needs of a rule only as a part of some file's name.
        is_a_name = not any(references(word.text) or "/" in word.text for word in statement.words)
        return is_a_name and bool(statement.words) and any(rules)
    if statement.command == "rule":
        return bool(statement.text.partition(":")[2].strip())
    return "MAKE" in references(statement.text)


def _is_asked_by_a_script(project: Project, statement: Statement) -> bool:
    """Whether a Python script that gets the path from the environment does without it."""
    if statement.source.language != "shell":
        return False
    from archfix.builds.path_tests import chooses_code_by

    read = re.compile(rf"""["']{re.escape(statement.variable)}["']""")
    scripts = project.mentioning(statement.variable, "python")
    return any(
        chooses_code_by(script, use.start())
        for script in scripts
        if script.name in statement.source.text
        for use in read.finditer(script.text)
    )


def _hides_a_header(project: Project, uses: list[Statement]) -> bool:
    """Whether a path supplies headers, and the tree has one with the name of such a header."""
    expansion = rf"\$[({{]?{re.escape(uses[0].variable)}\b[)}}]?(/include\b)?"
    ends = [end for use in uses for end in re.findall(expansion, use.text)]
    is_written_out = bool(_INCLUDES_THE_TOOLKIT.search(uses[0].text))
    if not (any(ends) or is_written_out):
        return False
    is_only_for_headers = all(ends) and not is_written_out
    stand_ins = (h for name in RUNTIME_HEADERS for h in includes.resolve(project, name, ""))
    for header in (*stand_ins, *toolkit_namesakes(project)):
        name = header.rpartition("/")[2]
        for user in users_by_search_path(project, header):
            headers = includes.headers_of(project, user)
            # A path that also supplies nvcc is needed, but not by a build for the CPU beside it.
            is_for_cpu = not user.endswith((".cu", ".cuh")) and not any(
                NEEDS_TOOLKIT.search(other) for other in headers if other != name
            )
            if is_only_for_headers or is_for_cpu:
                return True
    return False


def _looks_only_there(use: Statement) -> bool:
    """A search of CMake's that may fail, and that has no other place to try."""
    is_narrow = "NO_DEFAULT_PATH" in use.text and "REQUIRED" not in use.text
    return use.command.startswith("find_") and is_narrow


def _of_variable(project: Project, source: Source, variable: str) -> set[Effect]:
    files = [source] if source.language == "python" else project.analysis(links.family, source)

    def filled_from(name: str) -> Iterator[str]:
        readers = (reader for reader, _ in _reads(project, files, name))
        return (reader.variable for reader in readers if reader.variable)

    effects: set[Effect] = set()
    for name in closure([variable], filled_from):
        if DESTINATION.search(name) and not re.search(r"(?i)cuda|PREFIX_PATH", name):
            effects.add("alters")
        elif READ_BY_TOOLS.fullmatch(name) or "FLAGS" in name:
            effects.add("builds")
        for reader, offset in _reads(project, files, name):
            if not reader.variable or reader.command == "setting":
                effects.add(effect_at(reader, offset))
            elif reader.source.text.endswith(("-I", "-L"), 0, offset):
                effects.add("builds")
    if "alters" not in effects and _may_be_read_elsewhere(files, source):
        effects.add("builds")
    return effects


def _reads(project: Project, files: list[Source], name: str) -> Iterator[tuple[Statement, int]]:
    if files[0].language == "python":
        yield from _python_reads(files[0], name)
    reference = re.compile(rf"(?:\$(?:ENV)?[({{]?|[%!]){re.escape(name)}\b")
    for statement in Variables(project, files).readers(name):
        for use in reference.finditer(statement.source.text, *statement.span):
            yield statement, use.start()


def _python_reads(file: Source, name: str) -> Iterator[tuple[Statement, int]]:
    for use in re.finditer(rf"(?<![\w.]){re.escape(name)}\b(?!\s*=[^=])", file.text):
        line = file.line_span(use.start())
        target = re.match(r"\s*(\w+)\s*\+?=[^=]", file[line])
        variable = target[1] if target else ""
        yield Statement(file, line, "", "run", variable, (), (), frozenset()), use.start()


def _may_be_read_elsewhere(files: list[Source], source: Source) -> bool:
    """A fragment may be included by a file that is made later, as Makefile.config.example is."""
    if source.language == "shell" and len(files) == 1:
        return bool(re.search(r"\bexport\b|\bset -a", source.text)) or not source.text.count("$")
    if source.language != "make" or not re.fullmatch(r"(?i)(?:GNU)?makefile", source.name):
        return True
    return any(_HANDS_ON.search(file.text) for file in files)
