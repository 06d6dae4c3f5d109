"""`torch.utils.ffi`, which built C extensions before torch 1.0. A support folder stands in."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from archfix.graphs import folders_above, nearest
from archfix.project import Project
from archfix.resources import shipped_text
from archfix.text.faults import Fault
from archfix.text.source import Edit, ParseError, Source

if TYPE_CHECKING:
    from archfix.project.ffi_extensions import FfiScript

_SUPPORT = "archfix_ffi"
_SUPPORT_FILES = ("__init__.py", "builder.py", "runtime.py", "th.c", "TH/TH.h", "THC/THC.h")
_IMPORT = re.compile(r"(?m)^[ \t]*(?:from|import) +torch\.utils(?:\.ffi\b| +import +ffi\b)")
_BY_HAND = (
    "port the C code to at::Tensor, bind it with PYBIND11_MODULE, and build it with "
    "torch.utils.cpp_extension.CUDAExtension"
)
_PORTED = (
    f"torch.utils.ffi is gone; {_SUPPORT}/ builds the same C, and each TH call that allocates or "
    "changes a tensor then goes through Python"
)
# In the names of an extension and its files. Of those that overlap, the longer comes first.
_IN_TORCHVISION = {
    r"ps_?roi_?align": "ps_roi_align",
    r"ps_?roi_?pool": "ps_roi_pool",
    r"roi_?align|crop_and_resize": "roi_align",
    r"(?<!pr)roi_?pool": "roi_pool",
    r"nms": "nms",
    r"deform\w*conv|dcn": "deform_conv2d",
    r"focal_?loss": "sigmoid_focal_loss",
}


def check_all(sources: Iterable[Source], project: Project) -> Iterator[Fault]:
    """Finds the import by text: scripts of that age are often Python 2."""
    sources = [source for source in sources if posixpath.basename(source.folder) != _SUPPORT]
    scripts = {source: script for source in sources if (script := _script(project, source))}
    old = {source: offsets for source in sources if (offsets := _old_imports(project, source))}
    obstacles = {source: _obstacle(project, source, scripts.get(source)) for source in old}
    portable = [scripts[source] for source in old if not obstacles[source]]
    for source, offsets in old.items():
        if not obstacles[source]:
            yield _port(scripts[source], offsets[0], _home(project, source, portable))
        elif not any(script.writes(source.path) for script in scripts.values()):
            message = f"torch.utils.ffi is gone{obstacles[source]}{_ready_made(source)}"
            yield from (Fault(source, offset, message) for offset in offsets)
    for source, script in scripts.items():
        if source not in old and _SUPPORT in source.text:
            yield from _left_to_do(script)


def _script(project: Project, source: Source) -> "FfiScript | None":
    from archfix.project.ffi_extensions import FfiScript

    try:
        script = FfiScript(project, source) if "create_extension" in source.text else None
    except ParseError:
        return None
    return script if script and script.calls else None


def _old_imports(project: Project, source: Source) -> list[int]:
    offsets = [match.end() for match in _IMPORT.finditer(source.text)]
    return [
        at for at in offsets if "cpp_extension" not in source.text or _runs(source, project, at)
    ]


def _runs(source: Source, project: Project, offset: int) -> bool:
    """A script that has both interfaces may choose between them by torch's version."""
    from archfix.python.branches import Branches

    try:
        branches = source.view(Branches, project.target)
    except ParseError:
        return True
    return any(
        branches.live(node)
        for node in branches.file.imports()
        if branches.file.span(node).holds(offset - 1)
    )


def _obstacle(project: Project, source: Source, script: "FfiScript | None") -> str:
    """The rest of a manual finding's message, or nothing if the script can be ported."""
    if not script and re.search(r"(?m)^\s*print +[^\s(]", source.text):
        return ": convert this script to Python 3, and archfix can try to port it"
    # A script that falls back to the newer interface must go on doing so.
    has_fallback = "cpp_extension" in source.text and re.search(r"(?m)^[ \t].*\.ffi", source.text)
    if not script or has_fallback or not _new_import(script, source.folder):
        return f": {_BY_HAND}"
    if project.target.windows:
        return f", and archfix's stand-in for it needs Linux: {_BY_HAND}"
    if lacking := script.lacking():
        return f", and archfix's stand-in for it lacks {', '.join(lacking)}: {_BY_HAND}"
    return ""


def _ready_made(source: Source) -> str:
    named = " ".join([source.path, *re.findall(r"""["']([\w./]+)["']""", source.text)]).lower()
    operators = (name for words, name in _IN_TORCHVISION.items() if re.search(words, named))
    return next((f"; or see whether torchvision.ops.{name} will do" for name in operators), "")


def _home(project: Project, source: Source, portable: list["FfiScript"]) -> str:
    """The folder that holds the support folder. The scripts of a tree share one."""
    for folder in folders_above(source.folder):
        if posixpath.join(folder, _SUPPORT, "__init__.py") in project.files.languages:
            return folder
    return posixpath.commonpath([script.source.folder for script in portable])


def _port(script: "FfiScript", offset: int, home: str) -> Fault:
    edits = _new_import(script, home)
    edits += [edit for _, _, cure in _old_functions(script) for edit in cure]
    paths = {posixpath.join(home, _SUPPORT, name): name for name in _SUPPORT_FILES}
    missing = (path for path in paths if path not in script.project.files.languages)
    new_files = {path: shipped_text("torch", _SUPPORT, paths[path]) for path in missing}
    return Fault(script.source, offset, _PORTED, edits, new_files=new_files)


def _new_import(script: "FfiScript", home: str) -> list[Edit]:
    """Empty unless one statement imports the old module, and for `create_extension` alone."""
    import libcst as cst

    file, source = script.file, script.source
    old = [node for node in file.imports() if _IMPORT.match(file.text(node))]
    if len(old) != 1 or "," in file.text(old[0]):
        return []
    span, text = file.span(old[0]), file.text(old[0])
    lines, edits = [], []
    if home != source.folder:
        upwards = file.quoted(source.path_to(home))
        lines += [f"import {name}" for name in ("os", "sys") if not file.binds(name, span.start)]
        here = "os.path.dirname(os.path.abspath(__file__))"
        lines.append(f"sys.path.append(os.path.join({here}, {upwards}))")
    if text.startswith("from torch.utils.ffi"):
        lines.append(text.replace("torch.utils.ffi", _SUPPORT))
    else:
        if isinstance(old[0], cst.Import) and not file.binds("torch", span.start):
            lines.insert(0, "import torch")
        lines.append(f"from {_SUPPORT} import create_extension")
        edits = [source.replace(file.span(call.func), "create_extension") for call in script.calls]
    return [source.replace(span, f"\n{source.indent_at(span.start)}".join(lines)), *edits]


def _old_functions(script: "FfiScript") -> Iterator[tuple[Source, int, list[Edit]]]:
    """The instance-style Functions of the files that import the extension, each with its cure."""
    from archfix.python.autograd import imports_of, instance_functions, rebased
    from archfix.python.file import PythonFile

    project = script.project
    for package in script.packages:
        for source in project.mentioning(package.rpartition(".")[2], "python"):
            if "autograd" not in source.text or not _is_its_own(script, package, source):
                continue
            if not (file := project.or_skip(source.path, partial(source.view, PythonFile))):
                continue
            if not (found := list(imports_of(file, package))):
                continue
            for node, base in instance_functions(file):
                # Called through `apply`, it runs as it is.
                if not project.mentioning(f"{node.name.value}.apply", "python"):
                    edits = rebased(file, base, "InstanceFunction", found)
                    yield source, file.span(node).start, edits


def _is_its_own(script: "FfiScript", package: str, source: Source) -> bool:
    """Not a file that stands nearer to another script's package of the same name."""
    builders = script.project.mentioning("create_extension", "python")
    rivals = [other.path for other in builders if package in other.text]
    return script.source.path in nearest(rivals, source.folder)


def _left_to_do(script: "FfiScript") -> Iterator[Fault]:
    """What a ported script's users still need."""
    for source, offset, edits in _old_functions(script):
        base = "InstanceFunction, from the built extension"
        message = f"torch no longer runs a Function of this style: its base must be {base}"
        yield Fault(source, offset, message, edits)
    for setup in script.project.mentioning("cffi_modules", "python"):
        if setup.is_above(script.source.path) and f"{script.source.name}:" in setup.text:
            message = (
                f"cffi cannot build a ported extension: run {script.source.name} first, and "
                'replace cffi_modules with package_data={"": ["*.so"]}'
            )
            yield Fault(setup, setup.text.index("cffi_modules"), message)
