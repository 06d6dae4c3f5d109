"""A relative `-I` among the compiler flags. ninja compiles from the build folder."""

import posixpath
import re
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.build.heeding import heeds_readers
from archfix.project.build.roles import avoids_ninja
from archfix.project.build.script_flags import flags_in
from archfix.project.build.script_helpers import Flag
from archfix.project.build.search_paths import holds_sources, is_needed
from archfix.text.faults import Fault
from archfix.text.source import Edit, Source

_RELATIVE = re.compile(r"-I(?![/\\$%{~]|[A-Za-z]:)([\w./-]+)")
_JOINED = re.compile(r"[\w.]*join\((\w+),(.*)\)")
_OWN_FOLDER = re.compile(r"(?!.*dirname.*dirname)(?:[\w.]+\(){1,3}__file__\)+")
_PROBLEM = "ninja compiles from the build folder, where {} finds nothing".format


@heeds_readers
def check(source: Source, project: Project) -> Iterator[Fault]:
    if not re.search(r"""["']-I[\w."'{%]""", source.text) or avoids_ninja(source):
        return
    for flag in flags_in(project, source):
        from archfix.python.file import PythonFile
        from archfix.python.strings import is_relative_path, value_after

        statement, word = flag.statement, flag.word
        file, item = source.view(PythonFile), word.item
        index = statement.words.index(word)
        separate = index > 0 and statement.words[index - 1].text == "-I"
        match = _RELATIVE.fullmatch("-I" * separate + word.text)
        follows = source.text[item.outer.end : item.outer.end + 40].lstrip()
        if match and word.span == item.inner and not follows.startswith((".", "%", "+")):
            if "os.path.abspath(" in source.text[item.outer.start - 16 : item.outer.start]:
                continue
            folder = posixpath.normpath(posixpath.join(source.folder, match[1]))
            # Two levels up from the build folder is where the script is.
            from_the_build = match[1].startswith("../..") and not holds_sources(project, folder)
            if from_the_build or (
                holds_sources(project, folder) and not is_needed(project, folder)
            ):
                continue
            absolute = f"os.path.abspath({file.quoted(match[1])})"
            replacement = absolute if separate else f"{file.quoted('-I')} + {absolute}"
            edit, message = source.replace(item.outer, replacement), _PROBLEM(match[0])
            written = match[1]
        elif (path := value_after(file, item.outer, "-I")) and is_relative_path(file, path):
            absolute = f"os.path.abspath({file.text(path)})"
            edit = source.replace(file.span(path), absolute)
            message, written = _PROBLEM("this relative -I"), file.text(path)
            if file.source[item.inner] not in ("-I", "-I{}", "-I{0}", "-I%s"):
                absolute = ""
        else:
            continue
        if not _is_among_include_dirs(source, written):
            # torch chooses no architectures if a flag for nvcc holds "arch", as /research/ does.
            moves = "nvcc" in flag.compilers and absolute
            edits = (_as_include_dir(flag, absolute, separate) if moves else None) or [edit]
            imports = file.add_import("import os", "os", word.start)
            yield Fault(source, word.start, message, [*imports, *edits])


def _as_include_dir(flag: Flag, path: str, separate: bool) -> list[Edit]:
    """Empty where it is not clear which extension gets the flag."""
    import libcst as cst

    from archfix.project.build.script_flow import extension_calls, jit_calls
    from archfix.python.editing import extend_keyword, remove_elements
    from archfix.python.file import PythonFile

    file = flag.statement.source.view(PythonFile)
    literal = file.literal_at(flag.word.item.outer)
    calls = list(jit_calls(file) if flag.jit else extension_calls(file))
    element = file.enclosing(literal, cst.Element) if literal else None
    if not (element and isinstance(flags := file.parents[element], cst.List)):
        return []
    around = [call for call in calls if call in file.ancestors(element)]
    is_plain = (
        len(calls) == 1
        and not flag.statement.guard
        and re.fullmatch(r"os\.path\.abspath\(['\"][^'\"]*['\"]\)", path)
    )
    if not (call := next(iter(around or (calls if is_plain else ())), None)):
        return []
    at = flags.elements.index(element)
    keyword = "extra_include_paths" if flag.jit else "include_dirs"
    added = extend_keyword(file, call, keyword, path)
    return added and [*remove_elements(file, flags, flags.elements[at - separate : at + 1]), *added]


def _is_among_include_dirs(source: Source, path: str) -> bool:
    """Whether the script's only extension gets the same path, joined to the script's folder."""
    from archfix.project.build.script_flow import extension_calls, include_dirs_of
    from archfix.python.file import PythonFile

    def words(text: str) -> list[str]:
        return sorted(re.findall(r"\b(?!(?:format|join|osp?|path|f|s)\b)\w+", text))

    file = source.view(PythonFile)
    calls = list(extension_calls(file))
    folders = include_dirs_of(file, calls[0]) if len(calls) == 1 else ()
    joins = (_JOINED.fullmatch(file.text(folder)) for folder in folders)
    return any(
        _OWN_FOLDER.fullmatch(file.value_of(join[1])) and words(join[2]) == words(path)
        for join in filter(None, joins)
    )
