"""Builds that try something out, or choose by a value, each beside a twin that is fixed."""

import pytest
from trees import OPTIONS, assert_only_the_twin_is_fixed, fixed, plan, write

from archfix import check

HEAD = "cmake_minimum_required(VERSION 3.18)\nproject(a CXX CUDA)\n"
THRUST = "#include <thrust/sort.h>\n"
VECTOR = "#include <thrust/device_vector.h>\n"
OLD_NVCC = "nvcc -arch=sm_35 a.cu"
EMPTY = HEAD + 'set(CMAKE_CUDA_ARCHITECTURES "")\n'
CHOICE = "if({})\n  add_executable(a a.cpp)\nendif()\n".format
CURED = 'cmake_minimum_required(VERSION 2.8)\nset(A 1)\nif(B STREQUAL "A")\nendif()\n'
OVERRIDE = "CMAKE_POLICY_VERSION_MINIMUM"
PART = {"parts/a/CMakeLists.txt": "project(a C)\ninclude_directories(.)\n"}
LINKED_IF = "if(HAS_IT)\n  target_link_libraries(a {})\nendif()\n".format
CHECKED = HEAD + "set(CMAKE_REQUIRED_LIBRARIES {})\ncheck_c_source_compiles(x HAS_IT)\n"
REQUIRED = "if(NOT HAS_IT)\n  message(FATAL_ERROR no)\nendif()\n"
DETECTED = "cuda_detect_installed_gpus(GPUS)\n{}\nset(CMAKE_CUDA_ARCHITECTURES ${{ONE}})\n".format
BY_ARCH = "ARCH = sm_35\n{}\nk.o:\n\tnvcc -arch=$(ARCH) $(F) -c k.cu\n".format
SETUP = 'import os\nHOME = {}\n{}\nsetup(include_dirs=[HOME + "/include"])\n'.format
PIN = '"/usr/local/cuda-10.2"'
TWO_GOALS = "F = -std=c++14\na: a.cpp\n\tg++ $(F) $<\nb: b.cu\n\tnvcc $(F) $<\n"
STD = "using namespace std;\n"
CLAMP = "template <class T>\nT clamp(T x, T low, T high);\n"
GUARDED = "#if {}\n" + THRUST + "#endif\n"
OPENED = VECTOR + "using namespace thrust;\n"
ATOMIC = "{} double atomicAdd(double* p, double v) {{ return *p += v; }}\n".format
CALLS = "#include <cuda_runtime_api.h>\nint main(void) { return cudaThreadSynchronize(); }\n"
SHIM = "int cudaThreadSynchronize(void) { return 0; }\n"


def twins(path, working, broken, others=None):
    return {path: working, **(others or {})}, {path: broken}


def beside_an_optional_goal(working, broken):
    return twins("a.cpp", working, broken, {"Makefile": TWO_GOALS, "b.cu": THRUST})


def with_cxx14(working, broken, header=""):
    others = {"Makefile": "a:\n\tnvcc -std=c++14 a.cu\n", "own.h": header}
    return twins("a.cu", working, broken, others)


# The project that works, and what makes it one that does not.
TRIALS = {
    "another compiler after ||": twins(
        "build.sh", f"{OLD_NVCC} || g++ a.cpp\n", f"{OLD_NVCC} || echo failed; g++ a.o\n"
    ),
    "a group after ||": twins(
        "build.sh",
        f"{OLD_NVCC} || {{\n  echo CPU\n  make cpu\n}}\n",
        f"{OLD_NVCC} || {{ make clean; exit 1; }}\n",
    ),
    "a variable in such a recipe": twins(
        "Makefile",
        "F = -arch=sm_35\na:\n\tnvcc $(F) a.cu || $(CXX) a.cpp\n",
        "F = -arch=sm_35\na:\n\ttest -f a || nvcc $(F) a.cu\n",
    ),
    "a test of the status": twins(
        "build.sh",
        f"{OLD_NVCC}\nif [ $? -ne 0 ]; then\n  g++ a.cpp\nfi\n",
        f"{OLD_NVCC}\nif [ $? -eq 0 ]; then\n  g++ a.o\nfi\n",
    ),
    "a compiler as the condition": twins(
        "build.sh",
        "F=-arch=sm_35\nif ! nvcc $F a.cu; then\n  g++ a.cpp\nfi\n",
        "F=-arch=sm_35\nif ! nvcc $F a.cu; then\n  exit 1\nfi\n",
    ),
    "a library in a check": twins(
        "CMakeLists.txt",
        CHECKED.format("-lnvToolsExt") + LINKED_IF("-lnvToolsExt"),
        CHECKED.format("-lnvToolsExt") + REQUIRED,
    ),
    "a library that waits for a check": twins(
        "CMakeLists.txt",
        f'{HEAD}check_library_exists(nvToolsExt f "" HAS_IT)\n{LINKED_IF("nvToolsExt")}',
        f'{HEAD}check_library_exists(m f "" HAS_IT)\n{LINKED_IF("nvToolsExt")}',
    ),
    "a library that Make tries": twins(
        "Makefile",
        "L = -lnvToolsExt\nLIBS = $(shell cc t.c $(L) && echo $(L))\na:\n\tcc a.c $(LIBS)\n",
        "LIBS = -L$(shell pwd) -lnvToolsExt\na:\n\tcc a.c $(LIBS)\n",
    ),
}
CHOICES = {
    **{
        f"no architectures, in {test}": twins(
            "CMakeLists.txt",
            f"{EMPTY}list(LENGTH CMAKE_CUDA_ARCHITECTURES N)\n{CHOICE(test)}",
            EMPTY + CHOICE("DEFINED CMAKE_CUDA_ARCHITECTURES"),
        )
        for test in ("NOT CMAKE_CUDA_ARCHITECTURES", "N EQUAL 0")
    },
    "no architectures, in a generator expression": twins(
        "CMakeLists.txt",
        EMPTY + "target_sources(a PRIVATE $<$<BOOL:${CMAKE_CUDA_ARCHITECTURES}>:a.cu>)\n",
        EMPTY + "if(NOT CMAKE_CUDA_ARCHITECTURES)\n  message(STATUS none)\nendif()\n",
    ),
    "policies that a script has made new": (
        {"CMakeLists.txt": CURED, "build.sh": f"cmake -D{OVERRIDE}=3.5 .\n"},
        {"CMakeLists.txt": CURED.replace('"A"', '"C"')},
    ),
    "a folder that a loop may add": twins(
        "cmake/CMakeLists.txt",
        HEAD + "add_subdirectory(../parts/${PART} ${PART})\n",
        HEAD + "add_subdirectory(${fmt_SOURCE_DIR})\nadd_subdirectory(test_${PART})\n",
        PART,
    ),
    **{
        f"detected cards, after {reader[:16]}": twins(
            "a.cmake", DETECTED(reader), DETECTED("list(GET GPUS 0 ONE)")
        )
        for reader in (
            "list(GET GPUS -1 ONE)",
            "list(REVERSE GPUS)\nlist(GET GPUS 0 ONE)",
            "list(REMOVE_ITEM GPUS 5.3 6.0 6.1 7.0)\nset(ONE ${GPUS})",
            "foreach(G ${GPUS})\nif(G GREATER 7.0)\nlist(APPEND ONE ${G})\nendif()\nendforeach()",
        )
    },
    "an architecture that names a file": (
        {"Makefile": BY_ARCH("include tuning/$(ARCH).mk"), "tuning/sm_35.mk": ""},
        {"tuning/sm_75.mk": ""},
    ),
    "an architecture that names a folder": twins(
        "Makefile", BY_ARCH("F = -Igpu/$(ARCH)"), BY_ARCH("F = -o $(ARCH).o"), {"gpu/sm_35/a.h": ""}
    ),
    "a toolkit that setup.py looks for": twins(
        "setup.py",
        SETUP(PIN, 'if os.path.isdir(HOME):\n    macros.append(("CUDA", 1))'),
        SETUP(PIN, "if not os.path.isdir(HOME):\n    raise OSError(None)"),
    ),
    "a toolkit that a function looks for": twins(
        "setup.py",
        SETUP(
            f'os.environ.get("CUDA", {PIN})',
            'def found():\n    return os.path.exists(HOME)\nfiles = ["a.cu"] if found() else []',
        ),
        SETUP(PIN, 'lib = "lib64" if os.path.exists(HOME + "/lib64") else "lib"'),
    ),
    "a toolkit that setup.py tries": twins(
        "setup.py",
        SETUP(PIN, "try:\n    os.listdir(HOME)\nexcept OSError:\n    gpu = False"),
        SETUP(PIN, "try:\n    os.listdir(HOME)\nexcept OSError:\n    sys.exit(None)"),
    ),
}
IN_THE_CODE = {
    "Thrust behind the answer of __has_include": twins(
        "a.cpp",
        '#include "own.h"\n' + GUARDED.format("HAS_IT"),
        '#include "own.h"\n' + GUARDED.format("OTHER"),
        {
            "Makefile": "a:\n\tg++ -I$(CUDA_HOME)/include a.cpp\n",
            "own.h": "#if __has_include(<thrust/sort.h>)\n#define HAS_IT 1\n#endif\n",
        },
    ),
    "Thrust only with C++17": with_cxx14(
        GUARDED.format("__cplusplus >= 201703L"), GUARDED.format("__cplusplus >= 201103L")
    ),
    "a header only with C++17": with_cxx14(
        '#define NEW (__cplusplus > 201402L)\n#if NEW\n#include "own.h"\n#endif\n',
        '#define NEW (__cplusplus > 201402L)\n#include "own.h"\n',
        THRUST,
    ),
    "its own clamp": beside_an_optional_goal(
        STD + CLAMP, STD + "int clamp(int x, int a, int b);\n"
    ),
    "its own clamp in std": beside_an_optional_goal(
        f"namespace std {{\n{CLAMP}}}\n",
        f"#if __cplusplus < 201703L\nnamespace std {{\n{CLAMP}}}\n#endif\n",
    ),
    "its own optional": beside_an_optional_goal(
        f"{STD}namespace own {{\nstruct optional {{}};\n}}\nusing namespace own;\n",
        f"{STD}namespace own {{\nstruct optional {{}};\n}}\n",
    ),
    "Thrust for the CPU, by a flag": twins(
        "Makefile",
        "a:\n\tnvcc -DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_OMP a.cu\n",
        "a:\n\tnvcc -DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CUDA a.cu\n",
        {"a.cu": OPENED},
    ),
    "Thrust for the CPU, by a macro": twins(
        "a.cu", f"#define THRUST_DEVICE_SYSTEM THRUST_DEVICE_SYSTEM_CPP\n{OPENED}", OPENED
    ),
    "an atomicAdd that only g++ compiles": twins(
        "Makefile", "a:\n\tg++ -x c++ a.cu\n", "a:\n\tnvcc a.cu\n", {"a.cu": ATOMIC("__device__")}
    ),
    "a function that C finds in another unit": twins(
        "shim.c", SHIM, f"static {SHIM}", {"a.c": CALLS}
    ),
    "a macro that wraps NVTX": twins(
        "a.cu", f"#define nvtxRangeAround(x) x\n{THRUST}", f"#define nvtxMarkA(x)\n{THRUST}"
    ),
}
CASES = TRIALS | CHOICES | IN_THE_CODE


@pytest.mark.parametrize("name", CASES)
def test_only_the_twin_is_fixed(name):
    assert_only_the_twin_is_fixed(*CASES[name])


@pytest.mark.parametrize(
    ("name", "log"),
    [
        ("another compiler after ||", "nvcc fatal   : Unsupported gpu architecture 'compute_35'"),
        ("no architectures, in N EQUAL 0", 'CUDA_ARCHITECTURES is empty for target "a".'),
        ("a folder that a loop may add", "No cmake_minimum_required command is present."),
        ("Thrust only with C++17", "#error libcu++ requires at least C++ 17."),
    ],
)
def test_an_error_settles_the_doubt(name, log):
    assert plan(CASES[name][0], log=f"{log}\n").diff


@pytest.mark.parametrize("path", ["CMakePresets.json", "build/CMakeCache.txt"])
def test_the_override_is_found_in_presets_and_caches(tmp_path, path):
    assert check(write(tmp_path, {"CMakeLists.txt": CURED}), OPTIONS).changes
    [finding] = check(write(tmp_path, {path: OVERRIDE}), OPTIONS).findings
    assert finding.fix == "unsafe" and path in finding.message


@pytest.mark.parametrize(("mark", "is_kept"), [("DEVICE", True), ("__device__", False)])
def test_a_portable_atomic_add_stays_for_other_compilers(mark, is_kept):
    after = fixed("a.cu", f"#define DEVICE __device__\n{ATOMIC(mark)}")
    assert "__CUDA_ARCH__ < 600" in after and ("!defined(__CUDACC__) ||" in after) == is_kept


def test_thrusts_placeholders_stay_in_sight():
    after = fixed("a.cu", f"{OPENED}auto twice = placeholders::_1 * 2;\n")
    assert "namespace placeholders = thrust::placeholders;" in after
