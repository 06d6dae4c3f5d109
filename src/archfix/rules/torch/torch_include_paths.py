"""A relative `-I` among the compiler flags. ninja compiles from the build folder."""

import posixpath
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from archfix.project import Project
from archfix.project.build.heeding import heeds_readers
from archfix.project.build.roles import avoids_ninja
from archfix.project.build.script_flags import flags_in
from archfix.project.build.script_helpers import Flag
from archfix.project.build.search_paths import (
    doubt_about_need,
    holds_sources,
    is_needed,
    lacked_a_header,
)
from archfix.project.includes import is_unit
from archfix.text.faults import Fault
from archfix.text.source import Edit, Item, Source

if TYPE_CHECKING:
    from archfix.python.file import PythonFile

_RELATIVE = re.compile(r"-I(?![/\\$%{~]|[A-Za-z]:)([\w./-]+)")
_JOINED = re.compile(r"[\w.]*join\((\w+),(.*)\)")
_OWN_FOLDER = re.compile(r"(?!.*dirname.*dirname)(?:[\w.]+\(){1,3}__file__\)+")
_PROBLEM = "ninja compiles from the build folder, where {} finds nothing".format


class _Cure(NamedTuple):
    edit: Edit
    message: str
    written: str
    """The folder as the script spells it."""
    absolute: str
    """Code for the whole folder. Empty where more of the flag follows the part that is edited."""


@heeds_readers
def check(source: Source, project: Project) -> Iterator[Fault]:
    if not re.search(r"""["']-I[\w."'{%]""", source.text) or avoids_ninja(source):
        return
    for flag in flags_in(project, source):
        from archfix.python.file import PythonFile

        file, word, words = source.view(PythonFile), flag.word, flag.statement.words
        index = words.index(word)
        separate = index > 0 and words[index - 1].text == "-I"
        match = _RELATIVE.fullmatch(f"-I{word.text}" if separate else word.text)
        follows = source.text[word.item.outer.end : word.item.outer.end + 40].lstrip()
        if match and word.span == word.item.inner and not follows.startswith((".", "%", "+")):
            cure = _cure_literal(project, file, word.item, match[1], separate)
        else:
            cure = _cure_computed(file, word.item)
        if not cure or _is_among_include_dirs(source, cure.written):
            continue
        edits = [cure.edit]
        # torch chooses no architectures if a flag for nvcc holds "arch", as /research/ does.
        folder = source.beside(cure.written.strip("\"'"))
        if "nvcc" in flag.compilers and cure.absolute and not _has_a_namesake(project, folder):
            edits = _as_include_dir(flag, cure.absolute, separate) or edits
        imports = file.add_import("import os", "os", word.start)
        doubt = "" if lacked_a_header(project) else _doubt(project, source, cure.written)
        yield Fault(source, word.start, cure.message, [*imports, *edits], doubt=doubt)


def _has_a_namesake(project: Project, folder: str) -> bool:
    """Among include_dirs, such a folder could hide the other header from the host compiler."""
    places = [posixpath.split(path) for path in project.paths("cpp") if not is_unit(path)]
    inside = {name for place, name in places if place == folder}
    return any(place != folder and name in inside for place, name in places)


def _doubt(project: Project, script: Source, written: str) -> str:
    folder = script.beside(written.strip("\"'"))
    # One step up from ninja's folder is build/, where a script may write headers.
    may_be_made = written.startswith("../") or re.search(r"build_temp|build_directory", script.text)
    if may_be_made and not holds_sources(project, folder):
        return "unless the script makes it in the build folder"
    if re.search(r"build_directory *=", script.text):
        return "unless it is meant from build_directory"
    return doubt_about_need(project, script, folder)


def _cure_literal(
    project: Project, file: "PythonFile", item: Item, written: str, separate: bool
) -> _Cure | None:
    source = file.source
    if source.text.endswith("os.path.abspath(", 0, item.outer.start):
        return None
    folder = source.beside(written)
    if holds_sources(project, folder):
        if not is_needed(project, folder):
            return None
    elif written.startswith("../.."):
        # Two levels up from the build folder is where the script is.
        return None
    absolute = f"os.path.abspath({file.quoted(written)})"
    edit = source.replace(item.outer, absolute if separate else f"{file.quoted('-I')} + {absolute}")
    return _Cure(edit, _PROBLEM(f"-I{written}"), written, absolute)


def _cure_computed(file: "PythonFile", item: Item) -> _Cure | None:
    from archfix.python.strings import is_relative_path, value_after

    path = value_after(file, item.outer, "-I")
    if not (path and is_relative_path(file, path)):
        return None
    absolute = f"os.path.abspath({file.text(path)})"
    edit = file.source.replace(file.span(path), absolute)
    is_whole = file.source[item.inner] in ("-I", "-I{}", "-I{0}", "-I%s")
    return _Cure(edit, _PROBLEM("this relative -I"), file.text(path), absolute if is_whole else "")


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
    if not (around or is_plain):
        return []
    call, last = (around or calls)[0], flags.elements.index(element)
    first = last - 1 if separate else last
    keyword = "extra_include_paths" if flag.jit else "include_dirs"
    if not (added := extend_keyword(file, call, keyword, path)):
        return []
    return [*remove_elements(file, flags, flags.elements[first : last + 1]), *added]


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
