"""Writes the table of what each CUDA release declares, from the releases' own headers.

python patches/cuda/write_names.py 11.8=/opt/11.8/include 12.0=... > patches/cuda/names.json
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

# A name belongs to the first of these that declares it.
HEADERS = (
    "cuda_runtime_api.h cuda_runtime.h cuda.h cublas_v2.h cublasLt.h cusparse.h cufft.h "
    "cusolverDn.h cusolverSp.h"
)
ARCHITECTURES = (35, 50, 53, 60, 61, 70, 75, 80, 90)
NAME = re.compile(r"\b(?:cu(?:da|blas|sparse|fft|solver)?[A-Z]|CU[a-z]|CU[A-Z]*_)\w+")
INTRINSIC = re.compile(r"__attribute__\(\(device\)\)[^;{}]*?\b(\w+)\s*\((?!\()")
FUNCTION = re.compile(r"\b(cu\w+)\s*\(([^(){};]*)\)\s*;")


def preprocessed(folder: str, headers: str, *flags: str) -> str:
    command = ["g++", "-E", "-P", "-w", "-x", "c++", f"-I{folder}", *flags, "-"]
    text = "".join(f"#include <{header}>\n" for header in headers.split())
    return subprocess.run(command, input=text, text=True, stdout=subprocess.PIPE, check=True).stdout


def declared_in(text: str) -> set[str]:
    """Without the names of parameters, and of the macros that the headers use and undefine."""
    macros = set(re.findall(r"(?m)^#define (\w+)", text))
    macros -= {name for name in re.findall(r"(?m)^#undef (\w+)", text) if not name.startswith("cu")}
    code, count = re.sub(r"\(\s*\*\s*(\w+)\s*\)", r" \1 ", re.sub(r"(?m)^#.*", "", text)), 1
    while count:
        code, count = re.subn(r"\([^()]*\)", " ", code)
    names = {*NAME.findall(code), *filter(NAME.fullmatch, macros)}
    return {name for name in names if not re.search(r"_H_*$|_(?:st|enum|ptsz|ptds)$", name)}


def parameters_in(text: str) -> Iterator[tuple[str, list[str]]]:
    """Each parameter's name, with `=` after one that has a default."""
    functions = {
        name: [
            re.findall(r"\w+", parameter.partition("=")[0])[-1] + "=" * ("=" in parameter)
            for parameter in parameters.split(",")
            if parameter.strip() not in ("", "void")
        ]
        for name, parameters in FUNCTION.findall(re.sub(r"(?m)^#.*", "", text))
    }
    yield from functions.items()
    aliases = re.findall(r"(?m)^#define (cu\w+) (?:__CUDA\w+\()?(cu\w+)\)?$", text)
    yield from ((name, functions[real]) for name, real in aliases if real in functions)


def lowest_architectures(folder: str) -> dict[str, str]:
    known: set[str] = set()
    added = {}
    for arch in ARCHITECTURES:
        flags = ("-D__CUDACC__", f"-D__CUDA_ARCH__={arch}0", "-D__NV_NO_HOST_COMPILER_CHECK")
        text = preprocessed(folder, "cuda_runtime.h cuda_fp16.h cuda_bf16.h", *flags)
        names = {name for name in INTRINSIC.findall(text) if re.match(r"__|atomic|h\w", name)}
        if known and names - known:
            added[str(arch)] = " ".join(sorted(names - known))
        known |= names
    return added


def table(folders: dict[str, str]) -> dict[str, object]:
    home: dict[str, str] = {}
    having = defaultdict(list)
    forms: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for release, folder in folders.items():
        seen: set[str] = set()
        for header in HEADERS.split():
            text = preprocessed(folder, header, "-dD")
            for name in declared_in(text) - seen:
                home[name] = header
                having[name].append(release)
                seen.add(name)
            # The runtime's C++ header adds overloads.
            if header in ("cuda_runtime_api.h", "cuda.h"):
                for name, parameters in parameters_in(text):
                    forms[name][release] = parameters
    groups = defaultdict(list)
    for name, releases in sorted(having.items()):
        groups[f"{home[name]} {releases[0]} {releases[-1]}"].append(name)
    changes = {
        name: [release, " ".join(old), " ".join(new)]
        for name, history in sorted(forms.items())
        for (_, old), (release, new) in pairwise(history.items())
        if len(old) != len(new)
    }
    return {
        "releases": list(folders),
        "names": {group: " ".join(names) for group, names in sorted(groups.items())},
        "parameters": changes,
        "architectures": lowest_architectures(next(iter(folders.values()))),
    }


if __name__ == "__main__":
    print(json.dumps(table(dict(argument.split("=", 1) for argument in sys.argv[1:])), indent=0))
