"""`TORCH_CUDA_ARCH_LIST`: the user's own value wins, and `--gpu` gives it a default."""

import posixpath
import re
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.build import links
from archfix.text.faults import Fault, Note
from archfix.text.source import Source
from archfix.toolchain.arch import Output

_VARIABLE = "TORCH_CUDA_ARCH_LIST"
_SETS_BY_DEFAULT = re.compile(rf"""(?:setdefault\(|environ\[)["']{_VARIABLE}["'](?:,|\] *=[^=])""")
_ENVIRONMENT_ENTRY = re.compile(rf"""((?:os\.)?environ)\[(["']{_VARIABLE}["'])\]""")
_READS_IT = re.compile(rf"""(?:get\(|getenv\()["']{_VARIABLE}|{_VARIABLE}["'] (?:not )?in""")
_BUILDS_KERNELS = re.compile(r"CUDAExtension\b|\.cu\b|cuda_sources")
_IMPORT = re.compile(r"cpp_extension import +(?![^\n]* as )(?:\([\w\s,]*\)|[\w ,]*)")
_MAY_NEED_IT = re.compile(r"""[.'"]cu\b|cuda_sources|is_available""")
_OWN_ARCH_FLAGS = re.compile(
    r"""(?m)^[^#\n]*["'](?:-gencode|-arch\b|--generate-code|--gpu-architecture)"""
)


def check(source: Source, project: Project) -> Iterator[Fault | Note]:
    if _SETS_BY_DEFAULT.search(source.text):
        yield from _overwrites(source, project)
    elif "cpp_extension" in source.text and _BUILDS_KERNELS.search(_IMPORT.sub("", source.text)):
        yield from _without_default(source, project)


def _overwrites(source: Source, project: Project) -> Iterator[Fault]:
    import libcst as cst

    from archfix.python.branches import Branches

    branches = source.view(Branches, project.target)
    file = branches.file
    for node in filter(branches.live, file.nodes(cst.Assign)):
        target = _ENVIRONMENT_ENTRY.fullmatch(file.text(node.targets[0].target))
        if not (target and isinstance(node.value, cst.SimpleString) and file.content(node.value)):
            continue
        start, value = file.span(node).start, file.span(node.value)
        # Code that has looked at the variable already knows what it overwrites.
        if not _READS_IT.search(source.text, 0, start):
            edits = [
                source.replace((start, value.start), f"{target[1]}.setdefault({target[2]}, "),
                source.insert(value.end, ")"),
            ]
            message = f"this overwrites the user's {_VARIABLE}; it becomes a default"
            yield Fault(source, start, message, edits)


def _without_default(source: Source, project: Project) -> Iterator[Fault | Note]:
    target, policy = project.target, project.target.torch_policy() if project.target.cuda else None
    family = links.descendants(project, source) if source.name == "setup.py" else [source]
    if any(_SETS_BY_DEFAULT.search(member.text) for member in family):
        return
    files = project.paths("cpp")
    host_only = files and not any(path.endswith(".cu") for path in files)
    # torch asks for an architecture only when it compiles a kernel.
    if host_only and not any(_MAY_NEED_IT.search(member.text) for member in family):
        return
    gated = "is_available" in source.text and _VARIABLE in source.text
    if not policy or (any(_OWN_ARCH_FLAGS.search(member.text) for member in family) and not gated):
        return
    only_loads = "CUDAExtension" not in source.text
    if only_loads and "is_available" in source.text and not _ungated_loads(source, project):
        return
    if not policy.gpus:
        compiles = re.search(r"CUDAExtension\(|= CUDAExtension\b|\bload\w*\(", source.text)
        if not target.detected_gpus and (gated or compiles):
            yield Note(
                "No GPU is visible here, and torch needs to know what to build for. Run archfix "
                f"again with --gpu and your GPU's number, or set {_VARIABLE} to it for the build. "
                f'For any card from {policy.floor.dotted} on, set "{policy.floor.dotted}+PTX".'
            )
        return
    if only_loads and _has_setup_script(source, project):
        # This load() is a fallback at run time, where torch sees the GPU by itself.
        return
    outputs = policy.survivors(frozenset(map(Output, policy.gpus)))
    value = ";".join(
        arch.dotted + "+PTX" * (Output(arch, True) in outputs)
        for arch in sorted({o.arch for o in outputs})
    )
    yield from _add_default(source, project, value)


def _has_setup_script(source: Source, project: Project) -> bool:
    beside = posixpath.join(source.folder, "setup.py")
    return beside in project.files.languages and b"CUDAExtension" in project.files.data(beside)


def _ungated_loads(source: Source, project: Project) -> list[int]:
    """Where the `load()` calls for kernels start that run even if no GPU is visible."""
    from archfix.project.build.script_flow import jit_calls
    from archfix.python.branches import Branches

    branches = source.view(Branches, project.target)
    file, calls = branches.file, list(jit_calls(branches.file))
    for_kernels = [call for call in calls if _BUILDS_KERNELS.search(file.text(call))]
    return [
        file.span(call).start
        for call in for_kernels or calls
        if not any("is_available" in arm.condition for arm in branches.around(call))
    ]


def _add_default(source: Source, project: Project, value: str) -> Iterator[Fault]:
    import libcst as cst

    from archfix.python.file import PythonFile

    file = source.view(PythonFile)
    line = f"os.environ.setdefault({file.quoted(_VARIABLE)}, {file.quoted(value)})"
    if any(name.value == "CUDAExtension" for name in file.nodes(cst.Name)):
        # After the imports that open the script, so that it comes before any test of it.
        def has_import(statement: cst.CSTNode) -> bool:
            return isinstance(statement, cst.SimpleStatementLine | cst.Try) and bool(
                re.search(r"(?m)^[ \t]*(?:from \S+ )?import ", file.text(statement))
            )

        body = list(file.module.body)
        last = next((index for index, statement in enumerate(body) if has_import(statement)), None)
        if last is None:
            return
        while last + 1 < len(body) and has_import(body[last + 1]):
            last += 1
        start = file.span(body[last]).end
        edits = [source.insert_line_after(start, f"\n{line}")]
    elif loads := _ungated_loads(source, project):
        # This runs on every user's machine, where a visible GPU should decide.
        start = file.statement_start(loads[0])
        edits = [
            *file.add_import("import torch", "torch", start),
            source.insert_line_before(start, f"if not torch.cuda.is_available():\n    {line}"),
        ]
    else:
        return
    message = f"{_VARIABLE} defaults to {value}, so the build needs no visible GPU"
    yield Fault(source, start, message, [*file.add_import("import os", "os", start), *edits])
