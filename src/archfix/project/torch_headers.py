"""Which of torch's headers some files get, and whether those need a new C++ standard."""

import re

from archfix.project import Project, includes
from archfix.project.old_dialect import first_refused_by_cxx17, first_refused_by_cxx20
from archfix.text.branches import has_own_choice
from archfix.toolchain import facts

_MAY_BRING_TORCH = re.compile(r"(?i)torch|^(?:ATen|c10|THC?)\b|^THC")
_MODEST = re.compile(
    r"(?:.*/)?torch/(?:headeronly/)?version\.h|(?:c10|torch/headeronly)/macros/|ATen/dlpack\.h"
)
_BRINGS_TENSORS = re.compile(
    r"torch/(?:extension|torch|all|script|types|library|python|autograd|serialize(?:/tensor)?"
    r"|nn|optim|data|custom_class|csrc/autograd/(?:variable|(?:custom_)?function)|csrc/utils/pybind"
    r")\.h|ATen/(?:ATen|(?:core/)?Tensor(?:Base|Utils|Iterator)?|(?:Native)?Functions|ops/\w+"
    r"|Context|DeviceGuard|cuda/(?:CUDAContext|Exceptions))\.h|c10/cuda/CUDA(?:Guard|Stream)\.h"
)


def doubt_about_standard(project: Project, paths: list[str], standard: int) -> str:
    """torch's small headers ask for less than those that bring its tensors."""
    named = {header for path in paths for header in includes.headers_of(project, path)}
    torchs = [
        h for h in filter(_MAY_BRING_TORCH.search, named) if not includes.resolve(project, h, "")
    ]
    if torchs and standard < 17 and not _always_include(project, paths, torchs):
        if old := first_refused_by_cxx17(project, ""):
            return f"unless the build leaves {min(torchs)} out, as {old} may not suit C++17"
    with_tensors = list(filter(_BRINGS_TENSORS.fullmatch, torchs))
    needs_20 = project.target.torch and facts.torch_standard(project.target.torch) >= 20
    if torchs and needs_20 and not _always_include(project, paths, with_tensors):
        if old := first_refused_by_cxx20(project, paths):
            return f"unless the build can do without C++20, which {old} may not suit"
    is_open = torchs and (not with_tensors if standard >= 17 else all(map(_MODEST.match, torchs)))
    return f"unless {min(torchs)} and its like compile as C++{standard}" if is_open else ""


def _always_include(project: Project, paths: list[str], headers: list[str]) -> bool:
    """Whether one of the files includes one of the headers, under no switch."""
    naming = (p for p in paths if not {*headers}.isdisjoint(includes.headers_of(project, p)))
    found = (include for path in naming for include in project.includes(path))
    return any(i.header in headers and not has_own_choice(i.directive.arms) for i in found)


def torch_units(project: Project) -> list[str]:
    units = filter(includes.is_unit, project.paths("cpp"))
    return [unit for unit in units if includes.uses_torch(project, project.files[unit])]


def lack_torch(project: Project, paths: list[str]) -> bool:
    """Whether there are files, and none of them could be getting torch's headers."""
    headers = (header for path in paths for header in includes.headers_of(project, path))
    suspects = filter(_MAY_BRING_TORCH.search, headers)
    return bool(paths) and all(_is_the_projects(project, header) for header in suspects)


def _is_the_projects(project: Project, header: str) -> bool:
    """In the tree, or written by a script, though it has torch in its name."""
    if includes.resolve(project, header, ""):
        return True
    return "/" not in header and any(script.has(header) for script in project.build_scripts())
