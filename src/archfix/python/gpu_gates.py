"""The tests of `torch.cuda.is_available()` that decide whether a script builds its kernels."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import libcst as cst

from archfix.graphs import closure
from archfix.python.file import PythonFile
from archfix.text.faults import Fault
from archfix.text.source import Source

_BUILDS = re.compile(
    r"CUDAExtension|\.cu\b|\braise\b|exit\(|(?i:with_cuda|use_cuda|_cuda = )|nvcc"
    r"""|\breturn\b(?! *["'])"""
)
_RECORDS = re.compile(r"\.write(?:_text|lines)?\(|\bdump\(|\bfile=")
_LEAVES = re.compile(r"\breturn\b|exit\(")
_ON_AMD = re.compile(r"torch\.version\.hip(?: is not None)?")
_ASKS_THE_DEVICE = re.compile(
    r"cuda\.(?:get_device_|current_device|set_device|init|mem_get_info|synchronize)|nvidia-smi|pycuda"
    r"""|\.cuda\(\)|(?:device\s*[=(]|\.to\()\s*["']cuda"""
)


class Gate(NamedTuple):
    call: cst.Call
    condition: cst.CSTNode
    """The call, with the `and`, `or` and `not` around it."""
    code: str
    """What the condition decides on."""


def gates(file: PythonFile) -> Iterator[Gate]:
    """Those that TORCH_CUDA_ARCH_LIST does not open already, and that are not for AMD's cards."""
    for call in file.nodes(cst.Call):
        if not re.fullmatch(r"(?:\w+\.)?cuda\.is_available", file.text(call.func)):
            continue
        condition: cst.CSTNode = call
        while isinstance(file.parents[condition], cst.BooleanOperation | cst.UnaryOperation):
            condition = file.parents[condition]
        code = _gated_code(file, condition)
        is_open = "TORCH_CUDA_ARCH_LIST" in file.text(condition)
        required = (side for outer in file.ancestors(call) for side in _conjuncts(outer))
        for_amd = any(_ON_AMD.fullmatch(file.text(side)) for side in required)
        if code is not None and not is_open and not for_amd:
            yield Gate(call, condition, code)


def asks_the_device(file: PythonFile, gate: Gate, helpers: Iterable[Source]) -> bool:
    """`helpers` are the modules that the script imports."""
    asking = [helper.view(PythonFile) for helper in helpers if _ASKS_THE_DEVICE.search(helper.text)]
    return bool(_ASKS_THE_DEVICE.search(_with_callees([*asking, file], gate.code)))


def is_fatal(file: PythonFile, gate: Gate) -> bool:
    """Whether the script stops where it sees no GPU."""
    owner = file.parents[gate.condition]
    if not isinstance(owner, cst.If):
        return isinstance(owner, cst.Assert)
    without_gpu = owner.body if file.text(gate.condition).startswith("not ") else owner.orelse
    return bool(without_gpu and re.search(r"\braise\b|exit\((?!0?\))", file.text(without_gpu)))


def opened(file: PythonFile, gate: Gate, by_arch_list: bool) -> Fault | None:
    """Lets a toolkit and a request for it stand in for the GPU. `None` if they do already."""
    call, condition = gate.call, gate.condition
    source, span, quoted = file.source, file.span(call), file.quoted
    arch_list = f"os.getenv({quoted('TORCH_CUDA_ARCH_LIST')})"
    only_tested = isinstance(file.parents[condition], cst.If | cst.IfExp | cst.Assert)
    requests = [arch_list if only_tested else f"bool({arch_list})"] if by_arch_list else []
    honours_force = "FORCE_CUDA" in file.text(condition).upper() or (
        "FORCE_CUDA" in source.text and isinstance(file.parents[condition], cst.Assign)
    )
    if not honours_force:
        requests.append(f"os.getenv({quoted('FORCE_CUDA')}) == {quoted('1')}")
    if not requests:
        return None
    edits = file.add_import("import os", "os", span.start)
    request, parent = " or ".join(requests), file.parents[call]
    with_toolkit = (
        isinstance(parent, cst.BooleanOperation)
        and isinstance(parent.operator, cst.And)
        and "CUDA_HOME" in file.text(parent)
    )
    if not with_toolkit:
        request = f"(CUDA_HOME is not None and {f'({request})' if requests[1:] else request})"
        edits += file.add_import(
            "from torch.utils.cpp_extension import CUDA_HOME", "CUDA_HOME", span.start
        )
    text = f"{file.text(call)} or {request}"
    among_ors = isinstance(parent, cst.BooleanOperation) and isinstance(parent.operator, cst.Or)
    edits.append(source.replace(span, text if call is condition or among_ors else f"({text})"))
    message = (
        "the kernels are built only if a GPU is visible; a toolkit with "
        f"{'TORCH_CUDA_ARCH_LIST or ' if by_arch_list else ''}FORCE_CUDA=1 is now enough"
    )
    # The script's own CUDA_HOME may not be set yet, and must not be overwritten.
    sets_home = not file.binds("CUDA_HOME", span.start) and re.search(
        r"\bCUDA_HOME *=[^=]", source.text
    )
    # A script that works without torch must not come to import it.
    first = file.first_import_of("torch")
    is_optional = first and file.enclosing(first, cst.Try)
    adds_imports = len(edits) > 1
    unsafe = not with_toolkit and bool(sets_home or (is_optional and adds_imports))
    return Fault(source, span.start, message, edits, unsafe or file.shadows("os", span.start))


def _conjuncts(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    while isinstance(node, cst.BooleanOperation) and isinstance(node.operator, cst.And):
        yield from (node.left, node.right)
        node = node.left


def _gated_code(file: PythonFile, condition: cst.CSTNode) -> str | None:
    """The code that a condition decides on, or `None` if it does not decide the build."""
    owner = file.parents[condition]
    if isinstance(owner, cst.If | cst.IfExp):
        text = file.text(owner)
        without_gpu = owner.body if file.text(condition).startswith("not ") else owner.orelse
        has_fallback = without_gpu and re.search(r"-arch\b|-gencode", file.text(without_gpu))
        detects_only = "TORCH_CUDA_ARCH_LIST" in text and "CUDAExtension" not in text
        with_gpu = owner.orelse if without_gpu is owner.body else owner.body
        refuses_a_gpu = with_gpu and re.match(r"\s*(?:raise |sys.exit)", file.text(with_gpu))
        if has_fallback or detects_only or refuses_a_gpu or not _BUILDS.search(text):
            return None
        # A test that raises also guards what follows it in a function or branch.
        block = file.parents[owner]
        guards_rest = "raise " in text or (without_gpu and _LEAVES.search(file.text(without_gpu)))
        return (
            file.source.text[file.span(owner).start : _end_of(file, block)] if guards_rest else text
        )
    if isinstance(owner, cst.Assign | cst.AnnAssign):
        target = owner.targets[0].target if isinstance(owner, cst.Assign) else owner.target
        return _decided_by(file, file.text(target))
    if isinstance(owner, cst.Return) and (function := file.enclosing(owner, cst.FunctionDef)):
        return _decided_by(file, function.name.value)
    if isinstance(owner, cst.Assert) and not file.text(condition).startswith("not "):
        return file.source.text[
            file.span(owner).end : _end_of(file, file.parents[file.parents[owner]])
        ]
    return None


def _end_of(file: PythonFile, block: cst.CSTNode) -> int:
    return len(file.source.text) if block is file.module else file.span(block).end


def _decided_by(file: PythonFile, name: str) -> str | None:
    named = re.compile(rf"\b{re.escape(name)}\b")
    choices: list[cst.If | cst.IfExp] = [*file.nodes(cst.If), *file.nodes(cst.IfExp)]
    code = " ".join(file.text(choice) for choice in choices if named.search(file.text(choice.test)))
    lines = (line for line in file.source.text.splitlines() if named.search(line))
    reads = [line for line in lines if "is_available" not in line]
    if not code and reads and all(map(_RECORDS.search, reads)):
        return None
    return code if not code or _BUILDS.search(code) or "_macros" in code else None


def _with_callees(files: list[PythonFile], code: str) -> str:
    """Some code, and the functions of these files that it calls."""
    bodies = {
        n.name.value: file.text(n.body) for file in files for n in file.nodes(cst.FunctionDef)
    }

    def callees(text: str) -> Iterator[str]:
        return (bodies[name] for name in re.findall(r"(\w+)\(", text) if name in bodies)

    return " ".join(closure([code], callees))
