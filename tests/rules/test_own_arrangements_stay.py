"""Projects that work by an arrangement of their own, each beside a broken twin."""

import hashlib
from dataclasses import replace

import pytest
from trees import (
    NEW_KERNEL,
    OLD_KERNEL,
    TARGET,
    archfix,
    assert_only_the_twin_is_fixed,
    plan,
    snapshot,
    write,
)

from archfix.catalogue import load_catalogue
from archfix.engine.planner import Planner
from archfix.project.files import Files
from archfix.text.languages import language_of

PYTHON = {"python_version": "3.13", "torch": "2.14", "library": "numpy=2.4 yaml=6.0"}
OLD_LINE, NEW_LINE = OLD_KERNEL.splitlines()[1], NEW_KERNEL.splitlines()[1]
PATCH = f"--- a/k.cu\n+++ b/k.cu\n@@ -2 +2 @@\n-{OLD_LINE}\n+{NEW_LINE}\n"
MAKE = "all:\n\t{}\n\tnvcc -c k.cu\n".format
PATCHED = {"Makefile": MAKE("patch -p1 < new.patch"), "k.cu": OLD_KERNEL, "new.patch": PATCH}
SUMS = f"{hashlib.sha256(OLD_KERNEL.encode()).hexdigest()}  k.cu\n"
CMAKE = "cmake_minimum_required(VERSION 3.18)\nproject(a CXX)\n"
FINDS = CMAKE + "find_library(MARKS NAMES {} PATHS /x)\ntarget_link_libraries(a ${{MARKS}})\n"
NVTX = "#include <nvToolsExt.h>\n"
CALLER = "import old\ntry:\n    old.f()\nexcept {}:\n    new()\n".format
FEED = "import torch\nclass Base:\n    def __next__(self):\n        return {}\n"
FEED += "class Feed(Base):\n    def next(self):\n        return 2\nit = iter(Feed())\nit.next()\n"
LOADS = "from torch.utils.cpp_extension import load\nload('ops', ['o.cpp'])\nimport ops\n"
RANK = "import torch\ntorch.distributed.init_process_group()\np.add_argument('--local_rank')\n"
BY_VERSION = "import numpy, torch\nif float(torch.__version__[:3]) >= 2.3:\n    print(numpy.{})\n"
BY_VERSION += "else:\n    raise SystemExit\n"
SETUP = "from torch.utils.cpp_extension import BuildExtension, CppExtension\n"
SETUP += "CppExtension('a', sources, {})\n"
OPTIONAL = "NVCC = /usr/local/cuda-9.0/bin/nvcc\nHAS := $(shell $(NVCC) -V 2>/dev/null{})\n"
OPTIONAL += "ifneq ($(HAS),)\nOBJS += k.o\nendif\nk.o:\n\t$(NVCC) -c k.cu\n"
PINNED = "a:\n\tg++ -I/usr/local/cuda-10.2/include a.cpp{}\n".format
NO_ARCHS = CMAKE + 'set(CMAKE_CUDA_ARCHITECTURES "")\nif({})\n  enable_language(CUDA)\nendif()\n'
TABLE = '{} {{\n#define API(name) {}\n#include "list.h"\n#undef API\n}};\n'.format
LIST = "API(cudaThreadSynchronize)\n"
UNISTD = "#include <unistd.h>\n"

# The project that works, and what makes it one that does not.
EXACT_TEXT = {
    "a patch that the build applies": (PATCHED, {"Makefile": MAKE("true")}),
    "a patch for these lines": (PATCHED, {"new.patch": PATCH.replace("-void", "-int")}),
    "a list of checksums": (
        {"Makefile": MAKE("sha256sum -c SHA256SUMS"), "k.cu": OLD_KERNEL, "SHA256SUMS": SUMS},
        {"k.cu": OLD_KERNEL + "\n"},
    ),
    "a line that sed rewrites": (
        {"Makefile": MAKE("sed s/cudaThreadSynchronize/wait/ k.cu > k.cpp"), "k.cu": OLD_KERNEL},
        {"Makefile": MAKE("sed s/void/int/ k.cu > k.cpp")},
    ),
    "a copy that sed makes, and no port in place": (
        {"port.sh": "sed s/ThreadSync/Wait/ k.cu > k.cpp\nnvcc k.cpp\n", "k.cu": OLD_KERNEL},
        {"port.sh": "sed -i s/ThreadSync/DeviceSync/ k.cu\nnvcc k.cu\n"},
    ),
    "a test's input": (
        {"tests/fixtures/old.py": "import numpy\nnumpy.float(1)\n"},
        {"tests/conftest.py": "from fixtures import old\n"},
    ),
}
MADE_BY_THE_BUILD = {
    "a library from a script": (
        {"build.sh": "ar rcs libnvToolsExt.a stub.o\ngcc a.c -L. -lnvToolsExt\n"},
        {"build.sh": "gcc a.c -L. -lnvToolsExt\n"},
    ),
    "a library from a rule": (
        {"Makefile": "a:\n\tgcc a.c -lcublas_device\nlibcublas_device.a: stub.o\n"},
        {"Makefile": "a: libcublas_device.a\n\tgcc a.c -lcublas_device\n"},
    ),
    "a search with other names": (
        {"CMakeLists.txt": FINDS.format("nvToolsExt roctx64")},
        {"CMakeLists.txt": FINDS.format("nvToolsExt nvToolsExt64_1")},
    ),
    "a header that CMake writes": (
        {"CMakeLists.txt": CMAKE + 'file(WRITE gen/nvToolsExt.h "")\n', "a.cpp": NVTX},
        {"CMakeLists.txt": CMAKE + "find_path(DIR nvToolsExt.h)\n"},
    ),
    "a header that is copied from a stub": (
        {"Makefile": MAKE("cp stub.txt gen/nvToolsExt.h"), "k.cu": NVTX},
        {"Makefile": MAKE("cp $(CUDA)/include/nvToolsExt.h gen/")},
    ),
}
EXPECTED_ERRORS = {
    "an import": (
        {"old.py": "def f():\n    import cPickle\n", "a.py": CALLER("ImportError")},
        {"b.py": "import old\nold.f()\n"},
    ),
    "an argument": (
        {"old.py": "import yaml\ndef f():\n    yaml.load(s)\n", "a.py": CALLER("TypeError")},
        {"a.py": CALLER("ImportError")},
    ),
    "a name": (
        {"old.py": "import torch\ndef f():\n    basestring\n", "a.py": CALLER("NameError")},
        {"a.py": CALLER("Exception")},
    ),
}
OWN_NAMES = {
    "range through a star": (
        {"a.py": "import torch\nfrom b import *\nrange(n / 2)\n", "b.py": "range = arange\n"},
        {"b.py": "n = 4\n"},
    ),
    "reduce through exec": (
        {"a.py": "import torch\nexec(text)\nreduce(x)\n", "b.py": "def reduce(x): pass\n"},
        {"b.py": ""},
    ),
    "a module from a folder on the path": (
        {"a.py": "import sys\nsys.path.insert(0, '..')\nfrom pipes import quote\n"},
        {"a.py": "from pipes import quote\n"},
    ),
    "next beside an inherited __next__": (
        {"a.py": FEED.format("1")},
        {"a.py": FEED.format("self.next()")},
    ),
    "a wrapper with the extension's name": ({"a.py": LOADS, "ops.py": ""}, {"ops.py": None}),
    "options that a loop adds": (
        {"a.py": RANK + "for key in keys:\n    p.add_argument(key.replace('_', '-'))\n"},
        {"a.py": RANK},
    ),
    "a list for a macro in an enum": (
        {"a.cu": TABLE("enum Id", "ID_##name,"), "list.h": LIST},
        {"a.cu": TABLE("void f()", "name();")},
    ),
    "a list for a macro in a table": (
        {"a.cu": TABLE("const char* names[] =", "#name,"), "list.h": LIST},
        {"a.cu": TABLE("int results[] =", "name(),")},
    ),
}
SLEEPING_CODE = {
    "a branch with a name that is gone": (
        {"a.py": BY_VERSION.format("trapz")},
        {"a.py": BY_VERSION.format("trapezoid")},
    ),
    **{
        f"a folder that hides the system's header, in {option[:12]}": (
            {"setup.py": SETUP.format(option), "a.cpp": "#include <stdint.h>\n", "x/stdint.h": ""},
            {"b.cpp": "#include <own.h>\n", "x/own.h": ""},
        )
        for option in ("extra_compile_args=['-Ix']", "include_dirs=['x']")
    },
    "kernels if nvcc answers": (
        {"Makefile": OPTIONAL.format("")},
        {"Makefile": OPTIONAL.format(" | grep release")},
    ),
    "CUDA if its header is found": (
        {"Makefile": PINNED(""), "a.cpp": "#if __has_include(<cuda_runtime.h>)\n#endif\n"},
        {"Makefile": PINNED(" -lcudart")},
    ),
    "CUDA if architectures are given": (
        {"CMakeLists.txt": NO_ARCHS.format('NOT CMAKE_CUDA_ARCHITECTURES STREQUAL ""')},
        {"CMakeLists.txt": NO_ARCHS.format("UNIX")},
    ),
    "torch only in an example": (
        {
            "setup.py": SETUP.format("extra_compile_args=['-std=c++14']"),
            "a.cpp": "",
            "examples/b.cpp": "#include <torch/torch.h>\n",
        },
        {"a.cpp": "#include <torch/extension.h>\n"},
    ),
}
OTHER_PROGRAMS = {
    "a second nvcc": (
        {"Makefile": "a:\n\t$(NVCC12) -arch=sm_52 k.cu\n"},
        {"Makefile": "NVCC12 = nvcc\na:\n\t$(NVCC12) -arch=sm_52 k.cu\n"},
    ),
    "a script that compiles nothing": (
        {"Makefile": MAKE("python3 report.py -arch=sm_35 k.cu"), "report.py": "print(1)\n"},
        {"report.py": "import subprocess\n"},
    ),
}
LINUX = (
    EXACT_TEXT | MADE_BY_THE_BUILD | EXPECTED_ERRORS | OWN_NAMES | SLEEPING_CODE | OTHER_PROGRAMS
)
WINDOWS = {
    "ulong from a generated header": (
        {
            "CMakeLists.txt": CMAKE + "configure_file(config.txt config.h)\n",
            "a.cpp": '#include "config.h"\nulong n;\n',
        },
        {"a.cpp": '#include "config.h"\nuint n;\n'},
    ),
    "MinGW's own unistd.h": (
        {"Makefile": "a.exe:\n\tx86_64-w64-mingw32-gcc a.c\n", "a.c": UNISTD},
        {"Makefile": "a.exe:\n\tcl a.c\n"},
    ),
    "a second macro after a comma": (
        {"Makefile": "a:\n\tnvcc -DT=float,fast a.cu\n", "a.cu": "void f() { if (fast) {} }\n"},
        {"a.cu": "void f(bool fast) { if (fast) {} }\n"},
    ),
}


@pytest.mark.parametrize("name", LINUX | WINDOWS)
def test_only_the_twin_is_fixed(name):
    assert_only_the_twin_is_fixed(
        *(LINUX | WINDOWS)[name], **PYTHON, os="windows" if name in WINDOWS else "linux"
    )


@pytest.mark.parametrize(
    "patch",
    [
        PATCH.replace("-2 +2", "-2,2 +2,2"),
        PATCH.replace("k.cu\n", "k.cu 2020-01-01 10:00\n"),
        "+++ notes\n\n" + PATCH,
    ],
    ids=["a blank last line trimmed", "spaces before the date", "prose like a header"],
)
def test_an_untidy_patch_guards_its_lines(patch):
    """GNU patch applies each of these."""
    files = PATCHED | {"k.cu": OLD_KERNEL + "\n", "new.patch": patch}
    assert not plan(files).diff
    assert plan(files | {"Makefile": MAKE("true")}).diff


def test_a_compilers_error_settles_the_doubt():
    log = 'k.cu(2): error: identifier "cudaThreadSynchronize" is undefined\n'
    assert plan(PATCHED, log=log).diff


def test_patches_are_found_on_disk_and_a_binary_one_is_no_gap(tmp_path):
    before = snapshot(write(tmp_path, PATCHED | {"logo.patch": b"\0"}))
    said = archfix("apply", *TARGET, cwd=tmp_path).stdout
    assert snapshot(tmp_path) == before and "new.patch" in said and "logo.patch" not in said


@pytest.mark.parametrize(("folder", "is_fixed"), [("$PWD/tools", False), ("/opt/cuda/bin", True)])
def test_a_compiler_that_the_calling_script_may_bring(folder, is_fixed):
    data = {
        "Makefile": b"CXX = g++-9\na:\n\t$(CXX) a.cpp\n\tnvcc k.cu\n",
        "build.sh": f"export PATH={folder}:$PATH\nmake\n".encode(),
    }
    target = replace(plan({}).target, versioned_compilers=frozenset({"g++-12"}))
    files = Files({path: language_of(path) for path in data}, data.get)
    assert bool(Planner(files, target, list(load_catalogue().values())).plan().diff) == is_fixed
