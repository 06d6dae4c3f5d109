"""Adds a compiler's flag or a search folder to Make, CMake or a setup script."""

import re
from collections.abc import Iterator

from archfix.builds.programs import first_command
from archfix.builds.statements import Statement, Word
from archfix.project import Project
from archfix.project.build import links
from archfix.project.build.roles import is_setup_script
from archfix.project.build.variables import Variables
from archfix.text.source import Edit, Source

_C_COMPILER = re.compile(r"[@-]*(?:\$[({]G?CC[)}]|(?:\S*[/-])?(?:gcc|cc|clang|mpicc)(?:-[\d.]+)?)")
_COMPILER = re.compile(r"(?i)(?:cc|cxx|\+\+|clang|\bld|link(?:er)?|compiler)(?:-[\d.]+)?[)}]?$")
_COMPILES = re.compile(r"\s-d?c\b|\.(?:cu|cc|cpp|cxx)\b|\$<")
_NAMES_NVCC_THE_COMPILER = re.compile(r"(?m)^(?:@\w+@)*(?!NVCC\b)\w+ *= *\$[({]NVCC[)}] *$")
DOES_NOT_LINK = frozenset({"-c", "-E", "-M", "-MM", "-S", "-dc", "-dw", "-ptx", "-cubin", "-lib"})


def entry_points(project: Project) -> Iterator[Source]:
    """The build files that no other pulls in."""
    for build in project.build_files():
        is_named = re.fullmatch(r"(?i)cmakelists\.txt|(?:gnu)?makefile(?:\.(?:in|am))?", build.name)
        if (is_named and not project.analysis(links.parents, build)) or is_setup_script(build):
            yield build


def adding_c_flag(project: Project, build: Source, flag: str) -> list[Edit]:
    if flag in build.text:
        return []
    if build.language == "python":
        return to_extensions(build, "extra_compile_args", flag)
    if build.language == "cmake":
        return after_project(project, build, "set", f'CMAKE_C_FLAGS "${{CMAKE_C_FLAGS}} {flag}"')
    # Under one of Automake's conditions, nvcc may get the flags for C, and it refuses this one.
    if build.name.endswith((".am", ".in")) and _NAMES_NVCC_THE_COMPILER.search(build.text):
        return []
    if build.name.endswith(".am"):
        sign = "+=" if re.search(r"(?m)^AM_CFLAGS\b", build.text) else "="
        return [build.insert_line_after(len(build.text.rstrip()), f"\nAM_CFLAGS {sign} {flag}")]
    variables, recipes = Variables.around(project, build), recipes_of(project, build)
    by_nvcc = [s for s in recipes if "nvcc" in variables.expanded(s.command).lower()]
    by_c = [s for s in recipes if _C_COMPILER.fullmatch(s.command) and s not in by_nvcc]
    reading = [s for s in recipes if re.search(r"\bCFLAGS\b", variables.expanded(s.text))]
    # nvcc refuses the flag, so it cannot go into a variable that nvcc may read.
    is_shared = set(by_nvcc) & set(reading) or "nvcc" in variables.expanded("$(CC)").lower()
    direct = [s for s in by_c if is_shared or s not in reading]
    edits = [s.source.insert(s.words[0].end, f" {flag}") for s in direct if flag not in s.text]
    # Built-in rules read CFLAGS too.
    compiles = any(re.search(r"\.c\b|\s-c\b", s.text) for s in direct)
    if not is_shared and (len(direct) < len(by_c) or not compiles):
        edits.append(build.insert_line_after(len(build.text.rstrip()), f"\nCFLAGS += {flag}"))
    return edits


def outermost_builds(project: Project) -> list[Source]:
    builds = [] if project.target.windows else list(entry_points(project))
    outermost = min((build.path.count("/") for build in builds), default=0)
    return [build for build in builds if build.path.count("/") == outermost]


def adding_search_folder(project: Project, build: Source, flag: str, folder: str) -> list[Edit]:
    """`flag` is -I or -L. nvcc's commands get none: this is for folders that nvcc searches."""
    if build.language == "cmake":
        command = "include_directories" if flag == "-I" else "link_directories"
        is_there = f"{command}({folder})".lower() in build.text.lower()
        return [] if is_there else after_project(project, build, command, folder)
    if build.language != "make":
        return []
    variables, edits, word = Variables.around(project, build), [], flag + folder
    for recipe in recipes_of(project, build):
        line = variables.expanded(" ".join(word.text for word in first_command(recipe))).split()
        is_host = runs_a_compiler(variables, recipe) and "nvcc" not in "".join(line[:1]).lower()
        is_told = word in line or word in recipe.text
        if is_host and not is_told and (flag == "-I" or not DOES_NOT_LINK & set(line)):
            edits.append(recipe.source.insert(recipe.words[0].end, f" {word}"))
    # For make's built-in rules.
    variable = "CPPFLAGS" if flag == "-I" else "LDFLAGS"
    if not edits and word not in build.text:
        edits.append(build.insert_line_after(len(build.text.rstrip()), f"\n{variable} += {word}"))
    return edits


def adding_definitions(project: Project, build: Source, flags: str) -> list[Edit]:
    """For nvcc and the host's compiler alike, or for neither."""
    if build.language == "cmake":
        return after_project(project, build, "add_definitions", flags)
    if build.language != "make":
        return []
    compilers = list(_compilers(project, build))
    edits = [recipe.source.insert(word.end, f" {flags}") for recipe, word, _ in compilers]
    for_built_in_rules = build.insert_line_after(len(build.text.rstrip()), f"\nCPPFLAGS += {flags}")
    return [*edits, for_built_in_rules] if any(is_nvcc for *_, is_nvcc in compilers) else []


def adding_cxx_flag(project: Project, build: Source, flag: str) -> list[Edit]:
    """For the host's compiler of C++, also where a makefile has nvcc run it."""
    # nvcc would read a plain list of such an extension too.
    if flag in build.text or "CUDAExtension" in build.text:
        return []
    if build.language == "python":
        return to_extensions(build, "extra_compile_args", flag)
    if build.language == "cmake":
        only_cxx = f"$<$<COMPILE_LANGUAGE:CXX>:{flag}>"
        return after_project(project, build, "add_compile_options", only_cxx)
    compilers = [found for found in _compilers(project, build) if not _is_for_c(found[0])]
    edits = [
        recipe.source.insert(word.end, f" -Xcompiler {flag}" if is_nvcc else f" {flag}")
        for recipe, word, is_nvcc in compilers
        if flag not in recipe.text
    ]
    # Built-in rules read CXXFLAGS, but nvcc would refuse the flag there.
    variables = Variables.around(project, build)
    texts = (f"{recipe.text} {variables.expanded(recipe.text)}" for recipe, *_ in compilers)
    if all(is_nvcc for *_, is_nvcc in compilers) and "CXXFLAGS" not in " ".join(texts):
        edits.append(build.insert_line_after(len(build.text.rstrip()), f"\nCXXFLAGS += {flag}"))
    return edits


def _is_for_c(recipe: Statement) -> bool:
    names = f"{recipe.rule.text if recipe.rule else ''} {recipe.text}"
    return bool(re.search(r"\.c\b", names)) and not re.search(r"\.(?:cc|cpp|cxx|C)\b", names)


def _compilers(project: Project, build: Source) -> Iterator[tuple[Statement, Word, bool]]:
    """Each recipe that compiles, the word that names its compiler, and whether that is nvcc."""
    variables = Variables.around(project, build)
    for recipe in recipes_of(project, build):
        # A launcher such as ccache may come first.
        programs = ((word, variables.expanded(word.text)) for word in recipe.words[1::-1])
        compiler, name = next((p for p in programs if _is_a_compiler(*p)), (None, ""))
        if compiler and _COMPILES.search(variables.expanded(recipe.text)):
            yield recipe, compiler, "nvcc" in name.lower()


def runs_a_compiler(variables: Variables, recipe: Statement) -> bool:
    """By its program's name, or by the value of a variable such as `$(GPP)`."""
    first = recipe.words[0]
    is_named = _COMPILER.search(recipe.command)
    return bool(is_named) or _is_a_compiler(first, variables.expanded(first.text))


def _is_a_compiler(word: Word, value: str) -> bool:
    is_named = _COMPILER.search(word.text) or _COMPILER.search(value)
    return bool(is_named) and not re.search(r"^-|\.cc$|\.cxx$|FLAGS", word.text)


def recipes_of(project: Project, build: Source) -> list[Statement]:
    files = project.analysis(links.descendants, build)
    statements = (statement for file in files for statement in project.flag_statements(file))
    return [s for s in statements if s.rule and s.mode == "run" and s.words]


def after_project(
    project: Project, build: Source, command: str, arguments: str, first: str = ""
) -> list[Edit]:
    cmake = project.cmake(build)
    # Where a file has no project(), CMake puts one before its first line.
    anchor = next(cmake.live("project"), None) or next(cmake.live("cmake_minimum_required"), None)
    if not anchor:
        return []
    line = f"{first}{anchor.cased(command)}({arguments})"
    # A later set() would drop the flag.
    resets = [c for c in cmake.live("set") if c.texts[:1] == ["CMAKE_C_FLAGS"]]
    plain = [c for c in resets if command == "set" and "${CMAKE_C_FLAGS}" not in "".join(c.texts)]
    return [build.insert_line_after(place.span.end, line) for place in (anchor, *plain)]


def to_extensions(build: Source, keyword: str, text: str) -> list[Edit]:
    import libcst as cst

    from archfix.python.editing import extend_keyword, keyword_value
    from archfix.python.file import PythonFile

    file, edits = build.view(PythonFile), []
    for call in file.nodes(cst.Call):
        if call.args and file.called(call) in ("Extension", "CppExtension", "CUDAExtension"):
            # Only a list that is written out is sure to be no dictionary.
            if isinstance(keyword_value(call, keyword), cst.List | None):
                edits += extend_keyword(file, call, keyword, file.quoted(text))
    return edits


def adding_nvcc_option_to_script(build: Source, option: str) -> Edit | None:
    """Where a script has one list of flags under the key "nvcc"."""
    import libcst as cst

    from archfix.python.file import PythonFile

    file = build.view(PythonFile)
    lists = [e.value for e in file.nodes(cst.DictElement) if file.text(e.key)[1:-1] == "nvcc"]
    if len(lists) != 1:
        return None
    span, word = file.span(lists[0]), file.quoted(option)
    if not isinstance(lists[0], cst.List):
        return build.replace(span, f"[*({build[span]}), {word}]")
    last = file.span(lists[0].elements[-1].value) if lists[0].elements else None
    return build.insert(last.end, f", {word}") if last else build.replace(span, f"[{word}]")
