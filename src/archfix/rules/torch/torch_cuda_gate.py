"""A build script that asks for a GPU where a toolkit is enough, as in a Docker build."""

import re
from collections.abc import Iterator
from dataclasses import replace

from archfix.project import Project, includes
from archfix.project.build import links
from archfix.project.build.reach import may_be_listed_by
from archfix.project.build.roles import calls_setup
from archfix.project.symbols import Symbols
from archfix.text.faults import Fault
from archfix.text.source import Source

_IS_AT_HAND = re.compile(r"cu|nv|c10|torch|(?:m|dl|rt|gomp|pthread)$")
_SETS_ARCH_LIST = re.compile(
    r"""(?m)^[^#\n]*(?:(?:setdefault|putenv)\(\s*["']TORCH_CUDA_ARCH_LIST"""
    r"""|TORCH_CUDA_ARCH_LIST["'](?:\] *=[^=]|:)|update\(.*TORCH_CUDA_ARCH_LIST)"""
)


def check(source: Source, project: Project) -> Iterator[Fault]:
    if not _is_build_script(source, project):
        return
    from archfix.python.branches import Branches
    from archfix.python.gpu_gates import asks_the_device, gates, is_fatal, opened

    branches = source.view(Branches, project.target)
    file = branches.file
    for gate in gates(file):
        if not branches.live(gate.call):
            continue
        if not asks_the_device(file, gate, links.descendants(project, source)[1:]):
            # A list that the script sets for itself is no request of the user's.
            is_wanted = bool(project.target.gpus) or is_fatal(file, gate)
            by_arch_list = is_wanted or not _sets_arch_list(project, source, gate.code)
            if fault := opened(file, gate, by_arch_list):
                if user := _run_time_user(project, source):
                    message = f"{fault.message}, but {user.path} may read it when it runs"
                    fault = replace(fault, message=message, unsafe=True)
                yield fault if is_wanted else _if_it_builds(project, fault, gate.code)
        elif "CUDAExtension" in gate.code:
            message = (
                "the CUDA build needs a visible GPU, and asks it for its architecture: read "
                "TORCH_CUDA_ARCH_LIST instead"
            )
            yield Fault(source, file.span(gate.call).start, message)


def _if_it_builds(project: Project, fault: Fault, gated: str) -> Fault:
    """Some images set TORCH_CUDA_ARCH_LIST for every build, so a CPU build that works may turn."""
    kernels = _kernels(project, fault.source)
    lists = re.findall(r"\blibraries *\+?= *\[([^\]]*)", gated)
    linked = (name for listed in lists for name in re.findall(r"""["'](\w+)["']""", listed))
    needs = [name for name in linked if not _IS_AT_HAND.match(name)]
    sources = (project.files[path] for path in kernels if path.endswith(".cu"))
    needs += (f"headers for {s.name}" for s in sources if Symbols(project, s).sees_unknown_header())
    doubt = f"unless this machine lacks {needs[0]}" if needs else fault.doubt
    return replace(fault, opens=kernels, doubt=doubt)


def _run_time_user(project: Project, helper: Source) -> Source | None:
    """A file that imports a helper of the build, and that is no part of the build."""
    users = [] if calls_setup(helper) else links.parents(project, helper)
    building = (
        links.descendants(project, *filter(calls_setup, project.build_files())) if users else []
    )
    return next((user for user in users if user not in building), None)


def _kernels(project: Project, script: Source) -> list[str]:
    below = filter(script.is_above, may_be_listed_by(project, script))
    units = (path for path in below if path.endswith(".cu"))
    return includes.downwards(project, *units)


def _sets_arch_list(project: Project, source: Source, gated: str) -> bool:
    """Whether the script or a helper does so, outside the code that a gate decides on."""
    scripts = links.descendants(project, source, *links.ancestors(project, source))
    return any(_SETS_ARCH_LIST.search(script.text.replace(gated, "")) for script in scripts)


def _is_build_script(source: Source, project: Project) -> bool:
    """setup.py, or a helper of it that is about building. A package's own checks are run-time."""
    if calls_setup(source):
        return "torch" in source.text
    named_so = re.search(r"(?i)setup|build", source.name)
    about_building = named_so or re.search(r"CUDAExtension|CUDA_HOME", source.text)
    scripts = filter(calls_setup, project.build_files()) if about_building else ()
    return any(source in links.descendants(project, script) for script in scripts)
