"""Projects that work through a macro, a probe or another file, each beside a broken twin."""

import pytest
from trees import assert_only_the_twin_is_fixed, fixed, plan

PYTHON = {"python_version": "3.11", "torch": "2.14", "library": "numpy=2.4"}
FEED = "import torch\nclass Run:\n    def start(self, rows):\n        self.rows = iter(rows)\n"
FEED += "    def step(self):\n        return self.rows.next()\n"
PREFETCHER = "import run\nclass Ahead:\n    def next(self):\n        return 1\n"
LOSS = "import torch\ncost = torch.nn.MSELoss()\nloss = cost(a, b)\nprint(loss.data[0])\n"
PROPERTY = "import collections\nclass Rows:\n    @property\n    def kind(self):\n"
PROPERTY += "        return collections.Iterable\n"
RANK = "import torch\ntorch.distributed.init_process_group()\np.add_argument('--local_rank')\n"
PACKAGE = {
    "lib/__init__.py": "",
    "lib/config.py": "cfg = {}\n",
    "lib/model.py": "import torch\nfrom config import cfg\n",
}
IN_PYTHON = {
    "a file that a new import would load": (
        {"get.py": "import urllib\ndef f():\n    urllib.urlretrieve(1)\n", "email.py": ""},
        {"email.py": None, "turtle.py": ""},
    ),
    "an object with its own next": (
        {"run.py": FEED, "main.py": PREFETCHER + "run.Run().rows = Ahead()\n"},
        {"main.py": PREFETCHER},
    ),
    "a reduction that another file changes": (
        {"train.py": LOSS, "each.py": "def each(cost):\n    cost.reduction = 'none'\n"},
        {"each.py": "def each(self):\n    self.reduction = 'none'\n"},
    ),
    "a property that may be absent": (
        {"rows.py": PROPERTY, "main.py": "getattr(rows, 'kind', list)\n"},
        {"main.py": "getattr(rows, 'kind')\n"},
    ),
    "a manager that ignores the error": (
        {"a.py": "with ignoring(ImportError):\n    import __builtin__\n"},
        {"a.py": "with timing(imports):\n    import __builtin__\n"},
    ),
    "an option whose name is printed": (
        {"train.py": f"import record\n{RANK}", "record.py": "print(action.option_strings[-1])\n"},
        {"record.py": None},
    ),
    "a folder that must be on the path": (
        PACKAGE | {"train.py": "import torch, lib.model\nfrom config import cfg\n"},
        {"train.py": "import torch, lib.model\nfrom lib.config import cfg\n"},
    ),
}

STATIC = "LIBS = -lm -lcublas_static\na: a.c\n\tgcc a.c {}\n".format
LOOP = """\
#include <thrust/tuple.h>
struct Row {{ template <int I> int get() const; }};
void f(thrust::tuple<int> t) {{
  FOREACH(const Row& {}, rows) {{ t.get<0>(); }}
}}
""".format
ASKS = """\
NVCC = /usr/local/cuda-9.0/bin/nvcc
HAVE := $(shell $(NVCC) --version >/dev/null 2>&1 && echo yes)
ifeq ($(HAVE),yes)
a: a.cu
\t$(NVCC) -DGPU a.cu
{}endif
""".format
RUNS = """\
cmake_minimum_required(VERSION 3.18)
project(a CXX)
set(NVCC /usr/local/cuda-10.1/bin/nvcc)
execute_process(COMMAND ${{NVCC}} --version RESULT_VARIABLE STATUS)
if(STATUS EQUAL 0)
  set(CMAKE_CUDA_COMPILER ${{NVCC}})
  enable_language(CUDA)
{}endif()
""".format
OLD_FOLDER = "CUDA = /usr/local/cuda-8.0\na: a.cpp\n\tg++ -I$(CUDA)/include -Iinclude a.cpp\n"
SHARED = (
    "STD = -std=c++11\na: a.cpp\n\tg++ $(STD) {}a.cpp\ngpu: b.cu\n\tnvcc $(STD) -c b.cu\n".format
)
TO_THE_HOST = (
    "FLAGS = -Xcompiler -std=c++11\nFLAGS += -Xcompiler {}\na:\n\tnvcc $(FLAGS) a.cu\n".format
)
ON_LINUX = {
    "a cuBLAS of its own": (
        {"Makefile": STATIC("$(LIBS)") + "libcublas_static.a: b.o\n\tar rcs $@ b.o\n"},
        {"Makefile": STATIC("$(LIBS)")},
    ),
    "a library that is filtered out": (
        {"Makefile": STATIC("$(filter-out -lcublas_static,$(LIBS))")},
        {"Makefile": STATIC("$(filter-out -lm,$(LIBS))")},
    ),
    "a variable of a loop's macro": ({"a.cu": LOOP("t")}, {"a.cu": LOOP("row")}),
    "a compiler that Make tries": (
        {"Makefile": ASKS("")},
        {"Makefile": ASKS("else\n$(error No CUDA)\n")},
    ),
    "a compiler that CMake tries": (
        {"CMakeLists.txt": RUNS("")},
        {"CMakeLists.txt": RUNS('else()\n  message(FATAL_ERROR "No CUDA")\n')},
    ),
    "its own cuComplex.h": (
        {"Makefile": OLD_FOLDER, "a.cpp": '#include "cuComplex.h"\n', "include/cuComplex.h": ""},
        {"include/cuComplex.h": None},
    ),
    "register, where warnings are errors": (
        {
            "Makefile": SHARED("-Werror "),
            "a.cpp": "int main() { register int n = 0; }\n",
            "b.cu": "#include <thrust/sort.h>\n",
        },
        {"Makefile": SHARED("")},
    ),
    "a later standard for the host": (
        {"Makefile": TO_THE_HOST("-std=c++17"), "a.cu": ""},
        {"Makefile": TO_THE_HOST("-Wall")},
    ),
}

ONE_CARD = "CODE = -gencode arch=compute_75,code=sm_75\na.o: a.cu\n\tnvcc $(CODE) --keep -c a.cu\n"
TUNING = """\
template <int Arch> struct Tuning{};
template <> struct Tuning<750> {{ enum {{ unroll = 2 }}; }};
#define THIS_ARCH __CUDA_ARCH__
__device__ int unroll() {{ return Tuning<THIS_ARCH>::unroll; }}
""".format
FOR_A_GPU = {
    "a kept file that is searched": (
        {"Makefile": ONE_CARD + "\tgrep -c entry a.ptx > count\n"},
        {"Makefile": ONE_CARD},
    ),
    "a case for each card, through a macro": (
        {"Makefile": ONE_CARD, "a.cu": TUNING("")},
        {"a.cu": TUNING(" { enum { unroll = 1 }; }")},
    ),
}


@pytest.mark.parametrize("name", IN_PYTHON | ON_LINUX | FOR_A_GPU)
def test_only_the_twin_is_fixed(name):
    target = PYTHON if name in IN_PYTHON else {"gpu": "8.6"} if name in FOR_A_GPU else {}
    assert_only_the_twin_is_fixed(*(IN_PYTHON | ON_LINUX | FOR_A_GPU)[name], **target)


def test_a_star_in_a_macro_makes_a_function_return_a_value():
    code = "#define STAR *\nvoid {} start() {{ import_array(); }}\n".format
    assert_only_the_twin_is_fixed({"a.cpp": code("STAR")}, {"a.cpp": code("")}, **PYTHON)


def test_an_atomic_add_stays_for_a_test_that_compiles_it_on_the_cpu():
    code = "__device__ double atomicAdd(double* at, double n) {\n  return *at += n;\n}\n"
    script = {"test.py": "run('g++ -x c++ -D__device__= a.cu')\n"}
    assert fixed("a.cu", code, script).startswith("#if !defined(__CUDACC__) ||")


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": "import numpy\nwith reraised(ValueError):\n    numpy.float(1)\n"},
        {"train.py": LOSS, "options.py": "args.reduction = 16\n"},
        {"rows.py": PROPERTY, "main.py": "hasattr(other, 'kind')\nprint(rows.kind)\n"},
        {
            "main.py": "import utils.kinds\n",
            "utils/kinds.py": "import collections\nkind = collections.Iterable\n",
            "utils/operator.py": "",
        },
        PACKAGE | {"train.py": "import torch, lib.model\n", "old/a.py": "import torch, config\n"},
    ],
    ids=["another error", "another reduction", "read directly", "no script's folder", "unused"],
)
def test_a_mere_likeness_holds_no_fix_back(files):
    assert plan(files, **PYTHON).diff


def test_an_old_standard_that_comes_last_is_passed_on():
    makefile = TO_THE_HOST("-std=c++11").replace("c++11", "c++17", 1)
    assert "+= -std=c++11 -Xcompiler" in fixed("Makefile", makefile, {"a.cu": ""})


def test_a_message_about_a_kept_file_does_not_read_it():
    assert "sm_86" in fixed("Makefile", f"{ONE_CARD}\t@echo see a.ptx\n", gpu="8.6")
