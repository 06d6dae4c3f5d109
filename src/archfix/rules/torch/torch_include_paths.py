"""A relative `-I` among the compiler flags. ninja compiles from the build folder."""

import re
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.build.script_flags import flags_in
from archfix.text.faults import Fault
from archfix.text.source import Source

_RELATIVE = re.compile(r"-I(?![/\\$%{~]|[A-Za-z]:)([\w./-]+)")
_JOINED = re.compile(r"[\w.]*join\((\w+),(.*)\)")
_OWN_FOLDER = re.compile(r"(?!.*dirname.*dirname)(?:[\w.]+\(){1,3}__file__\)+")
_PROBLEM = "ninja compiles from the build folder, where {} finds nothing".format


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not re.search(r"""["']-I[\w."'{%]""", source.text) or "use_ninja=False" in source.text:
        return
    for statement, word, *_ in flags_in(project, source):
        from archfix.python.file import PythonFile
        from archfix.python.strings import is_relative_path, value_after

        file, item = source.view(PythonFile), word.item
        index = statement.words.index(word)
        separate = index > 0 and statement.words[index - 1].text == "-I"
        match = _RELATIVE.fullmatch("-I" * separate + word.text)
        follows = source.text[item.outer.end : item.outer.end + 40].lstrip()
        if match and word.span == item.inner and not follows.startswith((".", "%", "+")):
            if "os.path.abspath(" in source.text[item.outer.start - 16 : item.outer.start]:
                continue
            absolute = f"os.path.abspath({file.quoted(match[1])})"
            replacement = absolute if separate else f"{file.quoted('-I')} + {absolute}"
            edit, message = source.replace(item.outer, replacement), _PROBLEM(match[0])
            written = match[1]
        elif (path := value_after(file, item.outer, "-I")) and is_relative_path(file, path):
            edit = source.replace(file.span(path), f"os.path.abspath({file.text(path)})")
            message, written = _PROBLEM("this relative -I"), file.text(path)
        else:
            continue
        if _is_among_include_dirs(source, written):
            continue
        yield Fault(
            source, word.start, message, [*file.add_import("import os", "os", word.start), edit]
        )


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
