"""`get_config_var('SO')` in the Python that a build file runs."""

import re
from collections.abc import Iterator

from archfix.builds.uses.commands import holder_of
from archfix.project import Project
from archfix.project.build.readers import Readers
from archfix.project.build.variables import Variables
from archfix.text.faults import Fault
from archfix.text.source import Source

_ASKED = re.compile(r"""get_config_var\(\\?["']SO\\?["']""")
# Only where the answer is printed as it is: other code may test it for None.
_PRINTED = re.compile(rf"\bprint ?\(((?:\w+\.)*{_ASKED.pattern}\))\)")
_TESTS_ITS_SHAPE = re.compile(r"\$[({](?:filter|findstring)|\bMATCHES\b|=~")
_LOOKS_FOR_NONE = re.compile(r"(?m)^[^#\n]*\bNone\b")


def check(source: Source, project: Project) -> Iterator[Fault]:
    python = project.target.python
    if not python or python < (3, 11) or not _can_change(source):
        return
    for asked in _PRINTED.finditer(source.text):
        around = [s for s in project.statements(source) if s.live and s.span.holds(asked.start())]
        if around:
            edit = source.insert(asked.end(1), f" or {asked[1].replace('SO', 'EXT_SUFFIX')}")
            other = project.analysis(_left_with_none)
            doubt = f"unless {other} names the file in the same way" if other else ""
            reads = (line for s in around if s.variable for line in Readers.of(project, s).lines())
            names = "|".join(filter(None, map(holder_of, around)))
            is_a_case = names and re.search(rf"\bcase \W+(?:{names})\b", source.text)
            if is_a_case or any(map(_TESTS_ITS_SHAPE.search, reads)):
                doubt = "unless the build has its own answer to a suffix that is none"
            stems = (
                re.findall(rf"([\w/$(){{}}]+)\$[({{]?(?:{names})\b", source.text) if names else ()
            )
            stems = Variables(project, [source]).expanded(" ".join(stems)).split()
            for module in (source.beside(f"{stem}.py") for stem in stems):
                if module in project.files.languages:
                    doubt = f"unless the library then hides {module}"
            message = "the setting SO is now EXT_SUFFIX"
            yield Fault(source, asked.start(1), message, [edit], doubt=doubt)


def _can_change(source: Source) -> bool:
    has_an_answer = "EXT_SUFFIX" in source.text or _LOOKS_FOR_NONE.search(source.text)
    return source.language != "python" and not has_an_answer and bool(_PRINTED.search(source.text))


def _left_with_none(project: Project) -> str:
    users = project.mentioning("get_config_var", "python", "cmake", "make", "shell")
    asking = (user for user in users if _ASKED.search(user.text) and not user.has("EXT_SUFFIX"))
    return next((user.name for user in asking if not _can_change(user)), "")
