"""What is tried when a source does not build, and no small patch mends it."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from archfix.installing import old_cython
from archfix.installing.build_tools import in_front
from archfix.installing.cython_output import Generated
from archfix.installing.declared import recorded_for, undeclared_in
from archfix.installing.environment import Environment
from archfix.installing.nodes import Node
from archfix.installing.old_setuptools import for_setuptools
from archfix.installing.remedy import PYTHON, Remedy, admits, script_of
from archfix.installing.sources import Tree
from archfix.installing.unshipped import stand_in_for
from archfix.logs.causes import Diagnosis
from archfix.toolchain import probes

_NO_FILE = re.compile(r"\[Errno 2\] No such file or directory: '([^']+)'")
_NO_TORCH_FOR_CMAKE = re.compile(r'FindTorch\.cmake|provided by "Torch"')
_NAMES_THE_TOOLKIT = re.compile(
    r"(?m)^[\w.]*(?:Error|Exception): .*?"
    r"\b(CUDA_?(?:HOME|PATH|ROOT|DIR)|CUDA_TOOLKIT_ROOT_DIR|LD_LIBRARY_PATH)\b"
)
_CYTHON_REFUSES = re.compile(
    r"\.p(?:yx|xd|xi)\b|failed Cython compilation|\bcython_sources\b|\b__[Pp]yx_"
)
_NO_PYX = re.compile(r"\.pyx' doesn't match any files")
_TRIES_CYTHON = re.compile(r"\btry:\s+(?:.*\n\s+){0,3}?(?:from|import) Cython\b")
_OLD_CMAKE = "3.18.4.post1"
"""The last on the index that passes over an unknown argument."""
_COPY_PYBIND11 = (
    "import pybind11, shutil, sys; shutil.rmtree(sys.argv[1]); "
    "shutil.copytree(pybind11.get_include() + '/pybind11', sys.argv[1])"
)
_HEADERLESS = rb"(?m)^cdef extern(?! +from +[\"'])"
_INLINE = rb"(?m)^(?!static)(?:\w+ )*\w*(?:inline|INLINE)"
# A build makes again only what is older than its source, and some count in whole seconds.
_OUTDATE = (
    "import os, pathlib, sys, time; later = time.time() + 1; "
    "[os.utime(p, (later, later)) for p in pathlib.Path().rglob(sys.argv[1]) if p.is_file()]"
)
_GIT = ("git", "-c", "user.name=archfix", "-c", "user.email=", "-c", "core.hooksPath=.git/none")


def remedies_for(
    diagnosis: Diagnosis,
    node: Node,
    tree: Tree,
    environment: Environment,
    generated: Sequence[Generated],
) -> Iterator[Remedy]:
    """The most exact first. `generated` is what Cython had written when the source was unpacked."""
    python = environment.version
    lines = [
        diagnosis.first_error,
        diagnosis.last_words,
        *(cause.evidence for cause in diagnosis.causes),
    ]
    errors = "\n".join([*lines, *(error.path for error in diagnosis.unexplained)])
    yield from _search_paths(errors, environment)
    yield from _toolkit_variables(errors)
    yield from _without_cython(errors, node, tree)
    yield from _cython(errors, node, tree, generated, python)
    for tool in undeclared_in(errors):
        yield Remedy(f"Its build was given {tool}, which it does not declare.", [tool])
    for tool in recorded_for(errors, tree.package):
        yield Remedy(f"Its build was given {tool}, which it declares only for its use.", [tool])
    if re.search(r"soft_unicode\W+from \Wmarkupsafe", errors):
        yield Remedy("Its old Jinja2 was given a MarkupSafe of that time.", ["markupsafe<2.1"])
    yield from _unshipped_files(errors, node, tree)
    # These would change the user's own folder, or cannot make an editable package.
    if node.wanted.editable:
        return
    yield from _newer_pybind11(errors, tree, python)
    if "not a git repository" in diagnosis.first_error:
        yield _empty_repository(node.version or "0")
    if "CMake Error: Unknown argument" in errors and admits(node, "cmake", _OLD_CMAKE):
        note = f"CMake {_OLD_CMAKE} was used, as today's refuses an argument that it passed over."
        yield Remedy(note, [f"cmake=={_OLD_CMAKE}"])
    yield from for_setuptools(errors, node, tree, python)


def remedies_for_loading(
    errors: Iterable[str], node: Node, tree: Tree, python: tuple[int, ...]
) -> Iterator[Remedy]:
    """For a build that passes. The errors of loading its libraries are asked for only if needed."""

    def holds(suffix: str, pattern: bytes) -> bool:
        paths = filter(Path.is_file, tree.root.rglob(f"*.{suffix}"))
        return any(re.search(pattern, path.read_bytes()) for path in paths)

    if node.wanted.editable:
        return
    release = old_cython.release_for(python)
    may_be_cython = release == old_cython.BEFORE_3 and holds("pyx", _HEADERLESS)
    if not (may_be_cython or holds("c", _INLINE)):
        return
    for symbol in re.findall(r"undefined symbol: (\w+)", "\n".join(errors)):
        if symbol.startswith("_Z") and may_be_cython and admits(node, "cython", release):
            note = f"Cython {release} was used, as today's declares its C functions as C++."
            yield Remedy(note, [f"Cython=={release}"], commands=[[PYTHON, "-c", _OUTDATE, "*.pyx"]])
        elif holds("c", _INLINE + rb"[\w\s*]*\b%s\s*\(" % symbol.encode()):
            flags = f"{os.environ.get('CPPFLAGS', '')} -fgnu89-inline".strip()
            note = "Its inline functions were compiled as before GCC 5, which kept a copy of each."
            yield Remedy(
                note, variables={"CPPFLAGS": flags}, commands=[[PYTHON, "-c", _OUTDATE, "*.c"]]
            )


def _cython(
    errors: str, node: Node, tree: Tree, generated: Sequence[Generated], python: tuple[int, ...]
) -> Iterator[Remedy]:
    def commands(by_cython_3: bool) -> list[list[str]]:
        return [[PYTHON, "-m", "cython", *g.arguments(tree.root, by_cython_3)] for g in generated]

    if is_in_output := any(file.output.name in errors for file in generated):
        note = "The C that an older Cython wrote for it was generated again."
        yield Remedy(note, ["Cython>=3"], commands=commands(by_cython_3=True))
    release = old_cython.release_for(python)
    if admits(node, "cython", release) and (is_in_output or _CYTHON_REFUSES.search(errors)):
        note = f"Cython {release} was used, as today's does not take its sources."
        is_3 = release != old_cython.BEFORE_3
        files = dict(old_cython.with_old_defaults(tree.root)) if is_3 else {}
        if not (files and node.wanted.editable):
            yield Remedy(note, [f"Cython=={release}"], files=files, commands=commands(is_3))


def _without_cython(errors: str, node: Node, tree: Tree) -> Iterator[Remedy]:
    """Its script takes the shipped C only where it cannot import Cython."""
    lacks_sources = _NO_PYX.search(errors) and not any(tree.root.rglob("*.pyx"))
    if lacks_sources and not node.wanted.editable and _TRIES_CYTHON.search(script_of(tree)):
        note = "Cython was hidden from its build, as its sdist has only the C that Cython wrote."
        yield Remedy(note, files={tree.package / "Cython.py": "raise ImportError('Cython')\n"})


def _search_paths(errors: str, environment: Environment) -> Iterator[Remedy]:
    if _NO_TORCH_FOR_CMAKE.search(errors):
        found = (Path(folder, "torch/share/cmake") for folder in environment.folders)
        if prefixes := list(filter(Path.is_dir, found))[:1]:
            variables = {"CMAKE_PREFIX_PATH": in_front(prefixes, "CMAKE_PREFIX_PATH")}
            yield Remedy("CMake was told where this Python's torch is.", variables=variables)
    if re.search(r"numpy/\w+\.h: No such file", errors):
        found = (
            p for folder in environment.folders for p in Path(folder).glob("numpy/*core/include")
        )
        if headers := list(filter(Path.is_dir, found))[:1]:
            note = "The compiler was told where this Python's NumPy has its headers."
            yield Remedy(note, variables={"CPATH": in_front(headers, "CPATH")})
    if re.search(r"cannot find -lcuda\b", errors) and (nvcc := next(probes.nvccs(), None)):
        if stubs := [stub.parent for stub in nvcc.home().glob("lib*/stubs/libcuda.so")][:1]:
            note = "No driver is here, so it was linked with the toolkit's stub of libcuda."
            yield Remedy(note, variables={"LIBRARY_PATH": in_front(stubs, "LIBRARY_PATH")})


def _toolkit_variables(errors: str) -> Iterator[Remedy]:
    """A script may insist on a variable that every machine with CUDA had in its day."""
    for name in dict.fromkeys(_NAMES_THE_TOOLKIT.findall(errors)):
        if not os.environ.get(name) and (nvcc := next(probes.nvccs(), None)):
            is_for_libraries = name == "LD_LIBRARY_PATH"
            places = sorted(nvcc.home().glob("lib*/libcudart*")) if is_for_libraries else []
            value = places[-1].parent if places else nvcc.home()
            note = f"Its build asks for {name}, which was set to {value}."
            yield Remedy(note, variables={name: str(value)})


def _unshipped_files(errors: str, node: Node, tree: Tree) -> Iterator[Remedy]:
    for named in _NO_FILE.findall(errors):
        path = (tree.package / named).resolve()
        text = stand_in_for(path.name, tree.package, node.version)
        is_inside = tree.scratch and path.is_relative_to(tree.scratch)
        if text is not None and is_inside and not path.exists():
            name = os.path.relpath(path, tree.package)
            kind = "One was made from its metadata" if text else "An empty one stood in"
            note = f"Its setup script reads {name}, which its sdist lacks. {kind}."
            yield Remedy(note, files={path: text})


def _newer_pybind11(errors: str, tree: Tree, python: tuple[int, ...]) -> Iterator[Remedy]:
    # torch has a copy too, whose errors are no reason to touch this one.
    if not re.search(r"(?<!torch/include/)\bpybind11/[\w/]+\.h\b", errors):
        return
    if copies := [header.parent for header in sorted(tree.root.rglob("pybind11/pybind11.h"))]:
        commands = [[PYTHON, "-c", _COPY_PYBIND11, str(copy)] for copy in copies]
        # Version 2 still has the macros that old code uses, but does not know Python 3.14.
        tool = "pybind11>=2.13,<3" if python < (3, 14) else "pybind11>=3"
        yield Remedy("Its copy of pybind11 was replaced by a newer one.", [tool], commands=commands)


def _empty_repository(version: str) -> Remedy:
    commands = [
        [*_GIT, "init", "-q"],
        [*_GIT, "commit", "-q", "--allow-empty", "--no-gpg-sign", "-m", "Unpack"],
        [*_GIT, "tag", "--no-sign", "-a", "-m", "Unpack", f"v{version}"],
    ]
    note = f"Its setup script asks git, so an empty repository with the tag v{version} stood in."
    return Remedy(note, commands=commands)
