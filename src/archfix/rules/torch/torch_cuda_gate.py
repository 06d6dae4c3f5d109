"""A build script that asks for a GPU where a toolkit is enough, as in a Docker build."""

import re
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.build import links
from archfix.project.build.roles import calls_setup
from archfix.text.faults import Fault
from archfix.text.source import Source


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not _is_build_script(source, project):
        return
    from archfix.python.branches import Branches
    from archfix.python.gpu_gates import asks_the_device, gates, opened

    branches = source.view(Branches, project.target)
    file = branches.file
    for gate in gates(file):
        if not branches.live(gate.call):
            continue
        if not asks_the_device(file, gate):
            yield opened(file, gate)
        elif "CUDAExtension" in gate.code:
            message = (
                "the CUDA build needs a visible GPU, and asks it for its architecture: read "
                "TORCH_CUDA_ARCH_LIST instead"
            )
            yield Fault(source, file.span(gate.call).start, message)


def _is_build_script(source: Source, project: Project) -> bool:
    """setup.py, or a helper of it that is about building. A package's own checks are run-time."""
    if calls_setup(source):
        return "torch" in source.text
    named_so = re.search(r"(?i)setup|build", source.name)
    about_building = named_so or re.search(r"CUDAExtension|CUDA_HOME", source.text)
    scripts = filter(calls_setup, project.build_files()) if about_building else ()
    return any(source in links.descendants(project, script) for script in scripts)
