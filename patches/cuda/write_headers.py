"""Writes the table of the headers that releases of CUDA and torch have, and of cuDNN's names.

python patches/cuda/write_headers.py cuda=11.8=INCLUDE ... torch=1.2=INCLUDE ... cudnn=7.6=INCLUDE

Each library's releases come oldest first. Several folders of one release are joined by commas, and
cuDNN's include those of a toolkit. What every release has is left out.
"""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path

from write_names import preprocessed

PUBLIC = {
    "cuda": re.compile(r"(?:thrust|cub)/(?!.*detail/|agent/|.*/(?:dispatch|specializations)/).*"),
    "torch": re.compile(r"(?:ATen|c10|torch)/(?!ops/|csrc/(?!stable/)).*"),
}
# A wheel has these or lacks them by its platform, not by its release.
BY_PLATFORM = re.compile(
    r"(?i)mps|metal|xpu|hip|miopen|mkl|vulkan|Config\.h|cmake_macros|Functions(?:_inl)?\.h"
)


def headers_in(library: str, folders: list[str]) -> set[str]:
    roots = [root for folder in folders for root in (Path(folder), Path(folder, "cccl"))]
    paths = (path.relative_to(root).as_posix() for root in roots for path in root.rglob("*.*h"))
    return {p for p in paths if PUBLIC[library].fullmatch(p) and not BY_PLATFORM.search(p)}


def cudnn_names_in(folders: list[str]) -> set[str]:
    text = preprocessed(folders[0], "cudnn.h", "-dD", *(f"-I{other}" for other in folders[1:]))
    return set(re.findall(r"\b(?:cudnn[A-Z]|CUDNN_)\w+(?<!_H_)(?<!_H)\b", text))


def lifetimes(contents: dict[str, set[str]]) -> dict[str, object]:
    groups = defaultdict(list)
    for name in sorted(set().union(*contents.values())):
        having = [release for release, names in contents.items() if name in names]
        groups[f"{having[0]} {having[-1]}"].append(name)
    releases = list(contents)
    groups.pop(f"{releases[0]} {releases[-1]}", None)
    return {"releases": releases, "names": {ends: " ".join(n) for ends, n in groups.items()}}


def table(arguments: list[str]) -> dict[str, object]:
    libraries: dict[str, dict[str, set[str]]] = defaultdict(dict)
    for library, release, joined in (argument.split("=", 2) for argument in arguments):
        folders = joined.split(",")
        found = cudnn_names_in(folders) if library == "cudnn" else headers_in(library, folders)
        libraries[library][release] = found
    return {library: lifetimes(contents) for library, contents in libraries.items()}


if __name__ == "__main__":
    print(json.dumps(table(sys.argv[1:]), indent=0))
