"""Generated projects whose cost must grow no faster than their size."""

from collections.abc import Callable
from typing import NamedTuple


class Shape(NamedTuple):
    files: Callable[[int], dict[str, str]]
    size: int
    """The smaller of the two sizes that are measured."""
    os: str = "linux"


def lines(text, count):
    return "".join(map(text.format, range(count)))


def one_file(name, repeated, before="", after=""):
    return lambda count: {name: before + lines(repeated, count) + after}


def shared_headers(count):
    """Each unit sees every header, and only the last of them has Thrust, for nvcc alone."""
    units = {f"src/u{n}.cpp": '#include "all.h"\nint main() {}\n' for n in range(count)}
    headers = {f"include/h{n}.h": '#pragma once\n#include "base.h"\n' for n in range(count)}
    return {
        **units,
        **headers,
        "include/all.h": lines('#include "h{0}.h"\n', count),
        "include/base.h": "#ifdef __CUDACC__\n#include <thrust/sort.h>\n#endif\n",
        "Makefile": "%.o: %.cpp\n\tg++ -std=c++11 -I/usr/local/cuda/include -c $<\n",
    }


def headers_without_cstdint(count):
    units = {f"u{n}.cpp": f'#include "all.h"\nuint32_t u{n};\n' for n in range(count)}
    headers = {f"h{n}.h": f"#include <vector>\nextern uint32_t u{n};\n" for n in range(count)}
    return {**units, **headers, "all.h": lines('#include "h{0}.h"\n', count)}


def subfolders(count):
    top = "cmake_minimum_required(VERSION 3.18)\nproject(p CXX CUDA)\n"
    files = {"CMakeLists.txt": top + lines("add_subdirectory(s{0:05})\n", count)}
    for n in range(count):
        files[f"s{n:05}/main.cu"] = "#include <thrust/sort.h>\nvoid f() { cudaThreadExit(); }\n"
        files[f"s{n:05}/CMakeLists.txt"] = (
            "set(CMAKE_CUDA_ARCHITECTURES 35)\nset(CMAKE_CUDA_STANDARD 11)\n"
            f"add_executable(s{n} main.cu)\n"
        )
    return files


def nested_foreach(count):
    return {"Makefile": f"F = {'$(foreach a,35,' * count}-arch=sm_$(a){')' * count}\n"}


def long_run(name, text, mark):
    """For patterns that backtrack."""
    return lambda count: {name: text + mark * count}


BEFORE_A_RUN = {
    "a.cu": "void f(int n) { cudaThreadExit(); int a[4]; }\n",
    "a.sh": "nvcc -arch=sm_35 /MP\n",
    "Makefile": "a:\n\tnvcc -arch=sm_35 /MP\n",
}
SHAPES = {
    "faults in CUDA": Shape(
        one_file("a.cu", "void f{0}() {{\n  step({0});\n  cudaThreadSynchronize();\n}}\n"), 1000
    ),
    "faults in CMake": Shape(
        one_file("CMakeLists.txt", 'message(STATUS "{0}")\nset(F{0} -O2 -arch=sm_35)\n'), 500
    ),
    "faults in Make": Shape(
        one_file("Makefile", "k{0}.o: k{0}.cu\n\tnvcc -arch=sm_35 -c $<\n"), 500
    ),
    "faults in shell": Shape(one_file("build.sh", "echo {0}\nnvcc -arch=sm_35 -c k{0}.cu\n"), 500),
    "faults in Python": Shape(
        one_file("setup.py", "print({0})\nflags{0} = ['-O2', '-arch=sm_35']\n"), 1000
    ),
    "old names in Python": Shape(
        one_file("train.py", "a{0} = np.float({0})\n", "import numpy as np\nimport torch\n"), 1000
    ),
    "host units over shared headers": Shape(shared_headers, 300),
    "headers that lack <cstdint>": Shape(headers_without_cstdint, 300),
    "reads of one field": Shape(
        one_file(
            "a.cu",
            "  use({0}, p.clockRate);\n",
            "void f(int d) {\n  cudaDeviceProp p;\n  cudaGetDeviceProperties(&p, d);\n",
            "}\n",
        ),
        300,
    ),
    "CMake subfolders": Shape(subfolders, 100),
    "one C++ function, many definitions": Shape(
        one_file(
            "a.cu",
            "void step(T{0} x) {{ cudaThreadSynchronize(); }}\nvoid g{0}(T{0} x) {{ step(x); }}\n",
        ),
        300,
    ),
    "one CMake function, many definitions": Shape(
        one_file(
            "CMakeLists.txt",
            "function(gen a)\n  list(APPEND F -arch=sm_${{a}})\nendfunction()\ngen(35)\n",
        ),
        100,
    ),
    "one CMake variable, many definitions": Shape(
        one_file(
            "CMakeLists.txt", "set(A 35)\ncuda_add_library(k{0} k.cu OPTIONS -arch=sm_${{A}})\n"
        ),
        100,
    ),
    "one Make variable, many definitions": Shape(
        one_file("Makefile", "F += -arch=sm_35\nk{0}.o: k{0}.cu\n\tnvcc $(F) -c $<\n"), 100
    ),
    "a comment of `and` and `or`": Shape(
        one_file("a.cpp", "this and that or ", "int a; // ", "\nbool b = a and a;\n"),
        10_000,
        "windows",
    ),
    **{
        f"a run of {mark!r} in {name}": Shape(long_run(name, text, mark), 10_000, "windows")
        for name, text in BEFORE_A_RUN.items()
        for mark in ('"', "[", "\n", "$(", "/*")
    },
    "Make statements before a pin": Shape(
        one_file("Makefile", "A += b{0}\n", after="CXX = g++-4.8 # for nvcc\n"), 1000
    ),
    "nested $(foreach": Shape(nested_foreach, 1000),
    "nested calls beside a library": Shape(
        long_run("Makefile", "L = -lnvToolsExt\na:\n\tg++ a.o $(L) ", "$(a "), 1000
    ),
}
