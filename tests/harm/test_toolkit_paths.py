"""Paths to a toolkit or a compiler that only look out of date."""

from dataclasses import replace

import pytest
from snippets import PROJECT, WITH_YAML
from trees import Pair, fixed, plan

from archfix.catalogue import load_catalogue
from archfix.engine.planner import Planner
from archfix.project.files import Files
from archfix.text.languages import language_of

WITH_HOME = 'import os\nHOME = {}\n{}\nsetup(include_dirs=[HOME + "/include"])\n'.format
PIN = '"/usr/local/cuda-10.2"'
LOOKS = "import os\nhome = os.environ['CUDA_HOME']\nif not os.path.exists(home):\n    {}\n".format
IF_INSTALLED = "DIR = /usr/local/cuda-10.2\nifneq ($(wildcard $(DIR)/lib64),)\n{}\nendif\n"
IF_INSTALLED += "a:\n\t$(DIR)/bin/nvcc $(F) a.cu\n"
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
RUNTIME = (
    PROJECT + "set(ROOT /usr/local/cuda-10.2)\ninclude_directories(${{ROOT}}/include)\n"
    "find_library(CUDART cudart PATHS ${{ROOT}}/lib64 NO_DEFAULT_PATH{})\n"
    "if(CUDART)\n  add_definitions(-DGPU)\nendif()\n"
)
ASKS_NVCC = (
    "CUDA=/usr/local/cuda-9.0\nif $CUDA/bin/nvcc --version; then\n"
    "  $CUDA/bin/nvcc -DGPU a.cu\nelse\n  {}\nfi\n"
)
OPTIONAL = "NVCC = /usr/local/cuda-9.0/bin/nvcc\nHAS := $(shell $(NVCC) -V 2>/dev/null{})\n"
OPTIONAL += "ifneq ($(HAS),)\nOBJS += k.o\nendif\nk.o:\n\t$(NVCC) -c k.cu\n"
PINNED = "a:\n\tg++ -I/usr/local/cuda-10.2/include a.cpp{}\n".format
WHEELS = "./configure --with-cuda=/usr/local/cuda-12.9\n{} a.whl\n".format
IF_FOUND = (
    "NVCC = /usr/local/cuda-9.0/bin/nvcc\nifneq ({},)\nF += -DGPU\nendif\na:\n\t$(NVCC) $(F) a.cu\n"
)
DEAD_FOLDER = PROJECT + "include_directories(/usr/local/cuda-10.2/include)\n"
IF_IT_IS_THERE = (
    "ROOT = /usr/local/cuda-8.0\nifneq ($(wildcard $(ROOT)),)\n{}\nendif\n"
    "all: cpu $(GOALS)\ngpu: gpu.cu\n\t$(ROOT)/bin/nvcc $< $(LIBS)\n"
).format

PAIRS = {
    **{
        f"a path whose test chooses {kind}": Pair(
            {"Makefile": IF_IT_IS_THERE(choice)},
            {"Makefile": IF_IT_IS_THERE("LIBS = -L$(ROOT)/lib64")},
        )
        for kind, choice in {
            "the default goal": "all: gpu",
            "a list of goals": "GOALS += gpu",
            "another make": "more:\n\t$(MAKE) -C kernels",
        }.items()
    },
    "a dead folder before a header that the build writes": Pair(
        {
            "CMakeLists.txt": DEAD_FOLDER + "configure_file(a.in host_config.h)\n",
            "a.cpp": '#include "host_config.h"\n',
        },
        {"CMakeLists.txt": DEAD_FOLDER},
    ),
    "a dead nvcc that the build asks `which` for": Pair(
        {"Makefile": IF_FOUND.format("$(shell which $(NVCC))") + "b:\n\tcat a | sort\n"},
        {"Makefile": IF_FOUND.format("$(GPU)")},
    ),
    "a dead folder before the project's own bin2c": Pair(
        {
            "Makefile": "export PATH := /usr/local/cuda-10.2/bin:tools:$(PATH)\na:\n\tnvcc a.cu\n",
            "tools/bin2c": "#!/bin/sh\n",
        },
        {"tools/bin2c": None},
    ),
    "a dead nvcc in a recipe that may fail": Pair(
        {"Makefile": "NVCC = /usr/local/cuda-11.4/bin/nvcc\na:\n\t-$(NVCC) a.cu\n"},
        {"Makefile": "NVCC = /usr/local/cuda-11.4/bin/nvcc\na:\n\t@$(NVCC) a.cu\n"},
    ),
    "a dead folder before the project's own runtime": Pair(
        {"Makefile": "a:\n\tgcc a.c -L/usr/local/cuda-9.0/lib64 -L. -lcudart\nlibcudart.a: b.o\n"},
        {"Makefile": "a:\n\tgcc a.c -L/usr/local/cuda-9.0/lib64 -L. -lcudart\n"},
    ),
    "vector types for the CPU, behind a dead path": Pair(
        {
            "Makefile": "D = /usr/local/cuda-9.0\ncpu:\n\tg++ -I$(D)/include -Iown a.cpp\n"
            "gpu:\n\t$(D)/bin/nvcc k.cu\n",
            "a.cpp": '#include "vector_types.h"\n',
            "own/vector_types.h": "",
        },
        {"a.cpp": '#include <cuda.h>\n#include "vector_types.h"\n'},
    ),
    "a stand-in for the runtime, behind a dead path": Pair(
        {
            "Makefile": "D = /usr/local/cuda-9.0\ncpu:\n\tg++ -I$(D)/include -Iemu a.cpp\n"
            "gpu:\n\t$(D)/bin/nvcc -x cu a.cpp\n",
            "a.cpp": "#include <cuda_runtime.h>\n",
            "emu/cuda_runtime.h": "",
        },
        {"emu/cuda_runtime.h": None},
    ),
    "a path that a script hands to a makefile, which looks for it": Pair(
        {
            "build.sh": "export CUDA_HOME=/usr/local/cuda-10.1\nmake\n",
            "Makefile": "ifneq ($(wildcard $(CUDA_HOME)/bin/nvcc),)\nF = -DGPU\nendif\n",
        },
        {"Makefile": "a:\n\t$(CUDA_HOME)/bin/nvcc a.cu\n"},
    ),
    "a toolkit that setup.py looks for": Pair(
        {"setup.py": WITH_HOME(PIN, 'if os.path.isdir(HOME):\n    macros.append(("CUDA", 1))')},
        {"setup.py": WITH_HOME(PIN, "if not os.path.isdir(HOME):\n    raise OSError(None)")},
    ),
    "a toolkit that a function looks for": Pair(
        {
            "setup.py": WITH_HOME(
                f'os.environ.get("CUDA", {PIN})',
                "def found():\n    return os.path.exists(HOME)\n"
                'files = ["a.cu"] if found() else []',
            )
        },
        {"setup.py": WITH_HOME(PIN, 'lib = "lib64" if os.path.exists(HOME + "/lib64") else "lib"')},
    ),
    "a toolkit that setup.py tries": Pair(
        {
            "setup.py": WITH_HOME(
                PIN, "try:\n    os.listdir(HOME)\nexcept OSError:\n    gpu = False"
            )
        },
        {
            "setup.py": WITH_HOME(
                PIN, "try:\n    os.listdir(HOME)\nexcept OSError:\n    sys.exit(None)"
            )
        },
    ),
    "a path that Python looks for": Pair(
        {"b.sh": "export CUDA_HOME=/usr/local/cuda-9.0\npython b.py\n"}
        | {"b.py": LOOKS("sources = ['cpu.cpp']")},
        {"b.py": LOOKS("raise SystemExit")},
    ),
    "a toolkit whose absence chooses the CPU": Pair(
        {"Makefile": IF_INSTALLED.format("F = -DUSE_GPU")},
        {"Makefile": IF_INSTALLED.format("F = -L$(DIR)/lib64")},
    ),
    "a toolkit that is not required": Pair(
        {"Makefile": IF_INSTALLED.format("F = -DUSE_GPU")},
        {"Makefile": IF_INSTALLED.format("F = -DUSE_GPU\nelse\n$(error no CUDA)")},
    ),
    "a compiler that Make tries": Pair(
        {"Makefile": ASKS("")}, {"Makefile": ASKS("else\n$(error No CUDA)\n")}
    ),
    "a compiler that CMake tries": Pair(
        {"CMakeLists.txt": RUNS("")},
        {"CMakeLists.txt": RUNS('else()\n  message(FATAL_ERROR "No CUDA")\n')},
    ),
    "a runtime that need not be found": Pair(
        {"CMakeLists.txt": RUNTIME.format("")}, {"CMakeLists.txt": RUNTIME.format(" REQUIRED")}
    ),
    "an nvcc that need not answer": Pair(
        {"build.sh": ASKS_NVCC.format("g++ a.cpp")}, {"build.sh": ASKS_NVCC.format("exit 1")}
    ),
    "kernels if nvcc answers": Pair(
        {"Makefile": OPTIONAL.format("")},
        {"Makefile": OPTIONAL.format("").replace("OBJS += k.o", "$(info $(HAS))")},
        **WITH_YAML,
    ),
    "kernels if nvcc names its release": Pair(
        {"Makefile": OPTIONAL.format(" | grep release")},
        {"Makefile": OPTIONAL.format(" | grep release").replace("($(HAS),)", "($(HAS),8.0)")},
    ),
    "a stand-in for halves behind a dead folder": Pair(
        {
            "Makefile": "CXXFLAGS = -I/usr/local/cuda-11.1/include -Icpu\nk:\n\tnvcc k.cu\n",
            "a.cpp": "#include <cuda_fp16.h>\n",
            "cpu/cuda_fp16.h": "typedef _Float16 half;\n",
        },
        {"cpu/cuda_fp16.h": None},
    ),
    "CUDA if its header is found": Pair(
        {"Makefile": PINNED(""), "a.cpp": "#if __has_include(<cuda_runtime.h>)\n#endif\n"},
        {"Makefile": PINNED(" -lcudart")},
        **WITH_YAML,
    ),
    "a script that makes wheels": Pair(
        {"b.sh": WHEELS("auditwheel repair")}, {"b.sh": WHEELS("ls")}
    ),
}
LOOK_ALIKES = {
    "a toolkit in a sysroot": {"Makefile": "CXXFLAGS = -I$(ROOT)/usr/local/cuda-11.4/include\n"},
    "a folder named for a compiler": {"Makefile": "a:\n\tnvcc -ccbin g++ -L/sdk/lib/gcc-4.8 a.o\n"},
    "a newer g++ that nvcc does not use": {
        "Makefile": "CXX = g++-16\nall:\n\t$(CXX) -c new.cpp\n\tnvcc -c a.cu\n",
        "a.cu": "",
    },
    "an older gcc that nvcc does not use": {
        "Makefile": "CC = /opt/gcc-5/bin/gcc-5\nall:\n\t$(CC) -c a.c\n\tnvcc -c a.cu\n",
        "a.cu": "",
    },
    "a compiler that nvcc is told to allow": {
        "Makefile": "all:\n\tnvcc -allow-unsupported-compiler -ccbin g++-16 a.cu\n",
        "a.cu": "",
    },
    "a second toolkit, named for its version": {
        "Makefile": "NVCC11 = /usr/local/cuda-11.8/bin/nvcc\nall:\n\t$(NVCC11) a.cu\n",
        "a.cu": "",
    },
}


@pytest.mark.parametrize("name", PAIRS)
def test_only_the_twin_is_fixed(name):
    PAIRS[name].check()


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_a_look_alike_gets_no_edit(name):
    assert not plan(LOOK_ALIKES[name]).changes


@pytest.mark.parametrize(("folder", "is_fixed"), [("$PWD/tools", False), ("/opt/cuda/bin", True)])
def test_a_compiler_that_the_calling_script_may_bring(folder, is_fixed):
    data = {
        "Makefile": b"CXX = g++-9\na:\n\t$(CXX) a.cpp\n\tnvcc k.cu\n",
        "build.sh": f"export PATH={folder}:$PATH\nmake\n".encode(),
    }
    target = replace(plan({}).target, versioned_compilers=frozenset({"g++-12"}))
    files = Files({path: language_of(path) for path in data}, data.get)
    assert bool(Planner(files, target, list(load_catalogue().values())).plan().diff) == is_fixed


@pytest.mark.parametrize("folder", ["$(CUDA_PATH_V{}_{})\\extras", "$(VCTargetsPath)\\Build"])
def test_a_project_file_moves_its_toolkit_with_its_architectures(folder):
    def project(major, minor, arch):
        return (
            f'<Import Project="{folder.format(major, minor)}\\CUDA {major}.{minor}.props" />\n'
            f"<CudaCompile><CodeGeneration>compute_{arch},sm_{arch}</CodeGeneration></CudaCompile>"
        )

    assert fixed("a.vcxproj", project(12, 9, 50), os="windows") == project(13, 0, 75)


@pytest.mark.parametrize(
    "search",
    [
        "<Cuda>$(CUDA_PATH_V12_9);$(CUDA_PATH_V11_8)</Cuda>",
        """<Cuda Condition="'$(CUDA_PATH_V11_8)' != ''">11.8</Cuda>""",
    ],
)
def test_a_search_for_a_toolkit_stays(search):
    assert not plan({"a.props": search}, os="windows").diff
