"""What a user should know about architectures that no edit settles."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from archfix.project import Project
from archfix.project.archs.lists import ArchList
from archfix.project.archs.slots import outputs_of
from archfix.project.archs.tracing import Trace
from archfix.project.build.owners import build_files_of
from archfix.project.build.reach import reached
from archfix.text.faults import Note
from archfix.text.source import Source
from archfix.toolchain.arch import Arch, Output, archs_in, serves
from archfix.toolchain.archlist import ArchPolicy
from archfix.toolchain.target import Target

_OTHER_RULES_SET_IT = re.compile(r"(?i)torch|CUDA_ARCHITECTURES|cuda_select_nvcc|cuda_detect_")


def cards_left_out(
    target: Target, policy: ArchPolicy, path: str, outputs: frozenset[Output]
) -> Iterator[Note]:
    for_later_cards = any(output.ptx for output in outputs)
    if not (for_later_cards or target.gpus or target.detected_gpus):
        yield Note(
            "A build without PTX runs only on the cards that it names. If yours is not among "
            "them, name it, as in --gpu 8.6."
        )
    for gpu in (gpu for gpu in policy.gpus if gpu in policy.accepted):
        if not any(output.arch.number == gpu.number for output in outputs):
            runs = "runs on it too" if serves(outputs, gpu) else "may not run on it"
            yield Note(
                f"{path} takes one architecture, so {gpu.dotted} is left out; the build {runs}."
            )
    machine_code = [output for output in outputs if not output.ptx]
    for gpu in (gpu for gpu in target.detected_gpus if gpu not in target.stranded_gpus):
        if not serves(outputs, gpu):
            yield Note(
                f"{path} builds nothing that your GPU (compute capability "
                f"{gpu.dotted}) is sure to run. Add it with --gpu {gpu.dotted}."
            )
        elif gpu in policy.accepted and not serves(machine_code, gpu):
            yield Note(
                f"Your GPU (compute capability {gpu.dotted}) will run this through PTX, which its "
                f"driver compiles at the first start. --gpu {gpu.dotted} builds its machine code."
            )


def no_place_for_the_gpu(project: Project, builds: list[Source]) -> Iterator[Note]:
    gpus = project.target.policy().gpus
    if gpus and not any(_OTHER_RULES_SET_IT.search(build.text) for build in builds):
        if any(build.language in ("cmake", "make", "shell") for build in builds):
            yield Note(
                "archfix sees no place for --gpu in this build. To build for your GPU, "
                f"set NVCC_APPEND_FLAGS=-arch=sm_{gpus[0]} for the build."
            )


def makefile_without_the_gpu(project: Project, lists: Sequence[ArchList]) -> Iterator[Note]:
    """Other makefiles of the tree may get the GPU, and the one that has the kernels not."""
    gpus, listed = project.target.policy().gpus, {found.statement.source for found in lists}
    kernels = (path for path in project.paths("cpp") if gpus and path.endswith(".cu"))
    for kernel in {posixpath.dirname(path): path for path in kernels}.values():
        builds = build_files_of(project, kernel)
        is_plain = builds and all(build.language == "make" for build in builds)
        if is_plain and listed.isdisjoint(builds) and reached(project, kernel):
            if any(build.has("nvcc") for build in builds):
                yield Note(
                    f"{builds[0].path} names no architecture that this CUDA has, so --gpu may not "
                    f"reach it. Set NVCC_APPEND_FLAGS=-arch=sm_{gpus[0]} for that build."
                )
                return


def worked_out_by_the_build(trace: Trace, lists: Sequence[ArchList]) -> Iterator[Note]:
    """A list that stands in a branch beside such code may be a mere fallback."""
    gpus = trace.project.target.policy().gpus
    plain = {
        found.statement.source for found in lists if not (found.filtered or found.statement.guard)
    }
    places = [*(found.statement for found in lists if found.filtered), *trace.computed]
    for source in dict.fromkeys(place.source for place in places if gpus):
        has_lists = any(found.statement.source is source for found in lists)
        if source not in plain and (has_lists or source in trace.project.build_files()):
            yield Note(
                f"{source.path} works out its architectures as it runs, so --gpu may not reach "
                f"them. Check that it builds for {', '.join(gpu.dotted for gpu in gpus)}."
            )


def stale_caches(project: Project, trace: Trace) -> Iterator[Note]:
    holders = {statement.variable for statement in trace.holders} | {"CMAKE_CUDA_ARCHITECTURES"}
    for path, text in project.cmake_caches.items():
        for name, value in re.findall(r"(?m)^(\w+):\w+=(.*)$", text):
            archs: set[Arch] = {output.arch for output in outputs_of(value)}
            archs.update(archs_in(value) if name in holders else ())
            if archs - project.target.archs:
                yield Note(
                    f"{path} still holds the old architectures in {name}. "
                    "Build in a fresh folder, and leave them out of any -D option."
                )
                break


def native_without_gpu(project: Project, trace: Trace) -> Iterator[Note]:
    """`native` is right wherever a GPU is visible, so it is no finding."""
    for statement in trace.holders if not project.target.detected_gpus else ():
        native = [word.text for word in statement.words] == ["native"]
        if native and statement.source.language == "cmake" and not statement.guard:
            source = statement.source
            yield Note(
                f"{source.path}:{source.original_line_of(statement.span.start)} builds for the "
                "native architecture, and CMake stops at that where it sees no GPU. For such a "
                "build, write your GPU's number there, as in 86."
            )
