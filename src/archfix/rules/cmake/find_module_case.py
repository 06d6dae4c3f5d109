"""`find_package(cuda)`, which works only where file names ignore letter case."""

import re
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.build import links
from archfix.text.faults import Fault
from archfix.text.source import Source

_MODULES = {"cuda": "CUDA", "cudatoolkit": "CUDAToolkit"}
_MISSPELT = re.compile(r'\(\s*"?(?!CUDA(?:Toolkit)?\b)(?i:cuda(?:toolkit)?)[\s")]')
_USES_IT = {"CUDA": r"(?i)\bcuda_(?:add_\w+|compile\w*)\s*\(", "CUDAToolkit": r"\bCUDA::"}


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not _MISSPELT.search(source.text):
        return
    names = {path.rpartition("/")[2].removesuffix(".in") for path in project.paths("cmake")}
    family = " ".join(member.text for member in project.analysis(links.family, source))
    for command in project.cmake(source).live("find_package"):
        written = "".join(command.texts[:1])
        module = _MODULES.get(written.lower(), written)
        own = {f"Find{written}.cmake", f"{written}Config.cmake", f"{written.lower()}-config.cmake"}
        if module == written or names & own or {"CONFIG", "NO_MODULE"} & {*command.texts}:
            continue
        is_needed = "REQUIRED" in command.texts and re.search(_USES_IT[module], family)
        doubt = "" if is_needed else "unless the build is meant to go on without it"
        edit = source.replace(command.arguments[0].item.inner, module)
        message = f"CMake's module is {module}, and letter case counts here"
        yield Fault(source, edit.start, message, [edit], doubt=doubt)
