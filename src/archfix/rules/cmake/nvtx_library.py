"""The `nvToolsExt` library. NVTX 3 is headers only, and needs just the dynamic loader."""

import re
from collections.abc import Iterator

from archfix.builds.editing import remove_words
from archfix.project import Project
from archfix.text.branches import conditions_around
from archfix.text.faults import Fault
from archfix.text.source import Source

_LIBRARY = re.compile(
    r"(-l)?nvToolsExt(?:64_1)?(?:\.lib)?|\S*/libnvToolsExt\.so[.\d]*|\$\{CUDA_nvToolsExt_LIBRARY\}"
)
_FINDS = ("find_library", "cuda_find_library_local_first")
_TESTS_FOR_IT = re.compile(r"(?i)nvtoolsext|nvtx3")


def check(source: Source, project: Project) -> Iterator[Fault]:
    statements, cmake = list(project.flag_statements(source)), project.target.cmake
    found = {
        f"${{{s.words[0].text}}}"
        for s in statements
        if s.command in _FINDS and "nvToolsExt" in s.text and "REQUIRED" not in s.text
    }
    for statement in statements:
        tested = any(map(_TESTS_FOR_IT.search, conditions_around(statement.arms)))
        if tested or "find" in statement.command:
            continue
        for word in statement.words:
            library = _LIBRARY.fullmatch(word.text)
            if word.text == "nvToolsExt" and statement.command == "literal":
                # Outside a list, Python names a module or a file with it.
                continue
            if word.text == "CUDA::nvToolsExt":
                new = "CUDA::nvtx3" if not cmake or cmake >= (3, 25) else "CUDA::toolkit"
            elif not library and word.text not in found:
                continue
            elif library and library[1]:
                new = "-ldl"
            elif source.language == "cmake":
                new = "${CMAKE_DL_LIBS}"
            else:
                new = "dl" if word.text == "nvToolsExt" else "-ldl"
            present = any(other.text == new for other in statement.words)
            if present or (project.target.windows and "::" not in new):
                edits = remove_words(statement, [word])
            else:
                edits = [source.replace(word.span, new)]
            message = "the nvToolsExt library is gone; NVTX 3 needs none"
            yield Fault(source, word.start, message, edits)
