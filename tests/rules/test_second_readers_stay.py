"""Projects that work through something one step away from the fault, each beside a broken twin."""

import pytest
from trees import OLD_KERNEL, assert_only_the_twin_is_fixed, fixed, plan

PYTHON = {"python_version": "3.11", "torch": "2.14", "library": "numpy=2.4 yaml=6.0 setuptools=82"}
PACKAGE = {
    "main.py": "import torch\nimport nets.tiny\n",
    "nets/__init__.py": "",
    "nets/registry.py": "def register(): pass\n",
    "nets/tiny.py": "import torch\nfrom registry import register\n",
}
OPTIONAL = {
    "fast/__init__.py": "from .sums import total\n",
    "fast/sums.py": "from collections import Iterable\ntotal = Iterable\n",
    "main.py": "try:\n    from fast import total\nexcept ImportError:\n    total = sum\n",
}
FEED = "import torch\nclass Feed:\n    def next(self):\n        return 1\n    __next__ = next\n"
FEED += (
    "class Endless(Feed):\n    def {}(self):\n        return 2\nit = iter(Endless())\nit.next()\n"
)
LOSS = "import torch\nloss = torch.sum(x)\n{}print(loss.data[0])\n"
MASK = "import torch\nx.masked_fill(m.byte(), 0)\n"
OWN_METHOD = "class Canvas:\n    def {}(self, alpha, colour): pass\n"
SETUP = "import sys\nfrom setuptools import Extension, setup\n"
BY_VERSION = SETUP + "if sys.version[:3] >= '3.6':\n    {}\nsetup()\n"
LISTS = SETUP + "names = open('requirements.txt').read().split()\n{}setup(install_requires=names)\n"
RANK = "import torch, options\ninit_process_group()\nparser.add_argument('--local_rank')\n"
SAMPLER = (
    "from torch.utils.data import Sampler\nclass Part(Sampler):\n    def __init__(self, data):\n"
    "        super().__init__(data)\nclass Half(Part): pass\nclass Last({}): pass\n"
)
EXTENSION = "from torch.utils.cpp_extension import BuildExtension, CppExtension\n"
EXTENSION += "CppExtension('a', ['a.cpp'], {})\n"
IN_PYTHON = {
    "a folder on pytest's path": (
        PACKAGE | {"pytest.ini": "[pytest]\npythonpath = . nets\n"},
        {"pytest.ini": None},
    ),
    "the same in pyproject.toml": (
        PACKAGE | {"pyproject.toml": '[tool.pytest.ini_options]\npythonpath = [\n  "nets",\n]\n'},
        {"pyproject.toml": '[tool.pytest.ini_options]\ntestpaths = ["nets"]\n'},
    ),
    "an import that is tried two modules up": (OPTIONAL, {"tool.py": "import fast\n"}),
    "an override of an aliased next": (
        {"a.py": FEED.format("next")},
        {"a.py": FEED.format("reset")},
    ),
    "a loss that gains a dimension in place": (
        {"a.py": LOSS.format("loss.unsqueeze_(0)\n")},
        {"a.py": LOSS.format("loss.add_(1)\n")},
    ),
    "a method of the project's with torch's name": (
        {"a.py": MASK, "b.py": OWN_METHOD.format("masked_fill")},
        {"b.py": OWN_METHOD.format("fill")},
    ),
    "a function that a star replaces": (
        {"a.py": "from yaml import load\nfrom b import *\nload('1')\n", "b.py": "def load(s): 1\n"},
        {"b.py": "def save(s): 1\n"},
    ),
    "a misread version that keeps C code out": (
        {"setup.py": BY_VERSION.format("macros = [('FRAMES', '1')]")},
        {"setup.py": BY_VERSION.format("needs = ['numpy']")},
    ),
    "a requirement that the script translates": (
        {"setup.py": LISTS.format("names.remove('pytorch')\n"), "requirements.txt": "pytorch\n"},
        {"setup.py": LISTS.format("")},
    ),
    "options that a helper spells with dashes": (
        {"a.py": RANK, "options.py": "parser.add_argument('--' + name.replace('_', '-'))\n"},
        {"options.py": "parser.add_argument('--' + name)\n"},
    ),
    "a sampler whose heir is mixed in": (
        {"a.py": SAMPLER.format("Half, Other")},
        {"a.py": SAMPLER.format("Half")},
    ),
    "an extension with the name of an old module": (
        {"a.py": "import Queue\nQueue.size()\n", "setup.py": SETUP + "Extension('Queue', [])\n"},
        {"setup.py": SETUP + "Extension('ring', [])\n"},
    ),
    "a copy of a header that the system has": (
        {
            "setup.py": EXTENSION.format("include_dirs=['compat']"),
            "a.cpp": "#include <byteswap.h>\n",
            "compat/byteswap.h": "",
        },
        {"a.cpp": "#include <swaps.h>\n", "compat/swaps.h": ""},
    ),
    "a header of the project's that is named for torch": (
        {
            "setup.py": EXTENSION.format("extra_compile_args=['-std=c++14']"),
            "a.cpp": '#include "torch_buffer.h"\n',
            "torch_buffer.h": "",
        },
        {"torch_buffer.h": "#include <torch/extension.h>\n"},
    ),
}
HEAD = "cmake_minimum_required(VERSION 3.18)\nproject(a CXX CUDA)\n"
WAITS = "#include <cuda_runtime.h>\n" + OLD_KERNEL.splitlines()[1]
WRITES = "a: a.cpp\n\techo > gen/{}\n\tg++ -Igen a.cpp\n"
SHIM = (
    "namespace old {{ struct Max {{}}; }}\nnamespace {} {{ using namespace old; }}\ncub::Max m;\n"
)
SORTS = "#include <thrust/pair.h>\n#define SORT(p) thrust::sort(p, p)\n"
PASTES = (
    "#define ALL(X) X(MAX)\n#define ENTRY(n) {}##n,\nenum {{ ALL(ENTRY) }};\nint n = FLT_MAX;\n"
)
DETECTS = "cuda_select_nvcc_arch_flags(FLAGS Auto)\n"
LINKS = HEAD + "add_subdirectory(t)\ntarget_link_libraries(a nvToolsExt)\n"
OPENS = "#include <thrust/host_vector.h>\nusing namespace thrust;\nhost_vector<int> v;\n"
ON_LINUX = {
    "a runtime header that the build writes": (
        {"Makefile": WRITES.format("cuda_runtime.h"), "a.cpp": WAITS},
        {"Makefile": WRITES.format("stamp")},
    ),
    "a runtime header later on the path": (
        {
            "Makefile": "a: a.cpp\n\tg++ -I/usr/local/cuda-10.2/include -Iemu a.cpp\n",
            "emu/cuda_runtime.h": "",
        },
        {"emu/cuda_runtime.h": None},
    ),
    "a name that a directive lends to CUB": (
        {"a.cu": SHIM.format("cub")},
        {"a.cu": SHIM.format("mine")},
    ),
    "a macro that is never used": ({"a.cu": SORTS}, {"a.cu": SORTS + "void f() { SORT(p); }\n"}),
    "an enumerator that a list pastes": (
        {"a.cu": PASTES.format("FLT_")},
        {"a.cu": PASTES.format("FILTER_")},
    ),
    "a fallback list from the folder above": (
        {
            "CMakeLists.txt": HEAD
            + "set(CUDA_COMMON_GPU_ARCHITECTURES 8.0)\nadd_subdirectory(s)\n",
            "s/CMakeLists.txt": DETECTS,
        },
        {"CMakeLists.txt": HEAD + "add_subdirectory(s)\n"},
    ),
    "a library that is named by its project": (
        {"CMakeLists.txt": LINKS, "t/CMakeLists.txt": "project(nvToolsExt C)\n"},
        {"t/CMakeLists.txt": "project(tracer C)\n"},
    ),
    "an opened Thrust without host code": (
        {"Makefile": "a: a.cu\n\tnvcc -ptx a.cu\n", "a.cu": OPENS},
        {"Makefile": "a: a.cu\n\tnvcc -c a.cu\n"},
    ),
}
BUCKETS = "class Bucket {{\n{} Bucket();\n public:\n void f(int n) {{\n Bucket b[n];\n }}\n}};\n"
TWICE = HEAD + 'add_definitions(-DA)\nset(CMAKE_CUDA_FLAGS "${CMAKE_CUDA_FLAGS} -DA")\n'
FORWARDS = "a: a.cu\n\tnvcc -Xcompiler '-O2 -DV={}' a.cu\n"
ON_WINDOWS = {
    "code for the assembler": (
        {"a.cpp": "#ifdef __ASSEMBLER__\nx xor y\n#endif\n"},
        {"a.cpp": "#ifdef FAST\nint z = x xor y;\n#endif\n"},
    ),
    "an array of a class with a private constructor": (
        {"a.cpp": BUCKETS.format("")},
        {"a.cpp": BUCKETS.format("public:")},
    ),
    "quotes that keep the shell from a value": (
        {"Makefile": FORWARDS.format('\\"1\\"')},
        {"Makefile": FORWARDS.format("1")},
    ),
    "a definition that a probe needs": (
        {"CMakeLists.txt": TWICE + "try_run(SIZE BUILT b size.cu)\n"},
        {"CMakeLists.txt": TWICE},
    ),
}


@pytest.mark.parametrize("name", IN_PYTHON | ON_LINUX | ON_WINDOWS)
def test_only_the_twin_is_fixed(name):
    target = PYTHON if name in IN_PYTHON else {"os": "windows" if name in ON_WINDOWS else "linux"}
    assert_only_the_twin_is_fixed(*(IN_PYTHON | ON_LINUX | ON_WINDOWS)[name], **target)


def test_cccl_hides_no_folder_that_follows_cudas():
    command = "a: a.cpp\n\tg++ -I$(CUDA)/include -Ideps{} a.cpp\n"
    result = fixed("Makefile", command.format(""), {"a.cpp": "#include <thrust/pair.h>\n"})
    assert result == command.format(" -I$(CUDA)/include/cccl")


def test_the_helpers_for_a_field_suit_c89():
    code = (
        "#include <cuda_runtime_api.h>\nint f(struct cudaDeviceProp *p) { return p->clockRate; }\n"
    )
    diff = plan({"Makefile": "a: a.c\n\tgcc -std=c89 a.c\n", "a.c": code}).diff
    assert b"static __inline int" in diff and b" inline " not in diff
