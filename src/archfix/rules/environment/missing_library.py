"""One of the toolkit's libraries that the linker is not told the folder of, or the SDK's cutil."""

import re
from collections.abc import Iterator

from archfix.builds.editing import remove_words
from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.project.build.additions import adding_search_folder, outermost_builds
from archfix.project.build.pins import USUAL_TOOLKIT, has_usual_toolkit
from archfix.project.sample_helpers import missing_includes
from archfix.text.faults import Fault

_TOOLKITS = re.compile(r"cu(?:dart|dadevrt|blas(?:Lt)?|rand|fftw?|sparse|solver)(?:_static)?|nvrtc")
_CUTIL = re.compile(r"-l(?:cutil|shrutil)\w*(?:\$[({]\w+[)}])*")


def fix_build_from_log(hit: Hit, project: Project) -> Iterator[Fault]:
    library = hit.fields.get("library", "")
    if _TOOLKITS.fullmatch(library) and has_usual_toolkit(project.target):
        for build in outermost_builds(project):
            if edits := adding_search_folder(project, build, "-L", f"{USUAL_TOOLKIT}/lib64"):
                yield Fault(build, 0, "the linker is not told of CUDA's libraries", edits)
    elif _CUTIL.fullmatch(f"-l{library}") and not missing_includes(project):
        for build in project.mentioning("util", "make"):
            for statement in project.flag_statements(build):
                if words := [word for word in statement.words if _CUTIL.fullmatch(word.text)]:
                    message = f"{words[0].text} left the SDK with CUDA 5"
                    yield Fault(build, words[0].start, message, remove_words(statement, words))
