"""Builds that need no newer C++ standard, or that one would break."""

import subprocess

import pytest
from compilers import environment
from snippets import CUDA_PROJECT, OPTIONAL_GOAL, PROJECT, THRUST, THRUST_IF
from trees import Pair, fixed, plan, write

CXX14 = "a:\n\tnvcc -std=c++14 a.cu\n"
TWO_GOALS = "F = -std=c++14\na: a.cpp\n\tg++ $(F) $<\nb: b.cu\n\tnvcc $(F) $<\n"
BESIDE_A_GOAL = {"Makefile": TWO_GOALS, "b.cu": THRUST}
STD = "using namespace std;\n"
CLAMP = "template <class T>\nT clamp(T x, T low, T high);\n"
OPTIONAL_GPU = {
    "CMakeLists.txt": f"{CUDA_PROJECT}set(CMAKE_CXX_STANDARD 11)\nadd_executable(a a.cpp)\n"
    "if(WITH_GPU)\n  target_sources(a PRIVATE gpu.cu)\nendif()\n",
    "gpu.cu": THRUST,
}
DEFAULT_GOAL = "F = -std=c++14\nall: a\na: a.cu\n\tnvcc $(F) $<\nb: b.cu\n\tnvcc $(F) $<\n"
SHARED = (
    "STD = -std=c++11\na: a.cpp\n\tg++ $(STD) {}a.cpp\ngpu: b.cu\n\tnvcc $(STD) -c b.cu\n".format
)
TO_THE_HOST = (
    "FLAGS = -Xcompiler -std=c++11\nFLAGS += -Xcompiler {}\na:\n\tnvcc $(FLAGS) a.cu\n".format
)
TWO_TARGETS = {
    "Makefile": "STD = -std=c++11\ncpu: a.cpp\n\tg++ $(STD) a.cpp\ngpu: k.cu\n\tnvcc $(STD) k.cu\n",
    "k.cu": "#include <thrust/sort.h>\n",
}
STEPPED = "int main() {{ bool other = false; {} seen = 0; seen++; }}\n"
SIZE = "template <class C> int {}(const C& c) {{ return c.size(); }}\n"
SORTED = (
    "struct Less {{ bool operator()(int a, int b){} {{ return a < b; }} }};\nset<int, Less> s;\n"
)
SOURCES = {"new.cpp": "#include <thrust/pair.h>\n", "old.cpp": "", "a.cu": ""}
OLD_STANDARD = "OBJS = main.o\napp: $(OBJS)\n%.o: %.cu\n\tnvcc -std=c++14 -c $<\n"
FOR_THE_HOST = 'F = -std=c++11\nH = $({},$(F))\na:\n\tnvcc -Xcompiler "$(H)" a.cu\n'.format

FOR_ONE_OBJECT = (
    "F = -std=c++11\nall: a.o b.o\n{}.o: F += -std=c++17\n%.o: %.cu\n\tnvcc $(F) -c $<\n"
).format
BY_FIND_CUDA = "find_package(CUDA)\ncuda_add_executable(a a.cu)\n"
HOST_14 = 'set(CMAKE_CXX_FLAGS "-std=c++14")\n'
GLOBBED = "file(GLOB ALL *.cpp)\nadd_library(b ${ALL})\n"

ADDS_KERNELS, SETS_14 = "cuda_add_library(k k.cu)\n", "set(CMAKE_CXX_FLAGS -std=c++14)\n"
FOR_BOTH = "F = -std=c++14\n{}\na.o: a.cpp\n\tg++ $(F) $<\nb.o: b.cu\n\tnvcc $(N) $<\n".format
FILTERED = (
    "HOST = -O2 -std=c++14\nF = $({},$(HOST))\n"
    "a: a.cpp b.cu\n\tg++ $(HOST) -c a.cpp\n\tnvcc $(F) -c b.cu\n"
).format

PAIRS = {
    **{
        f"a standard that {function} keeps from nvcc": Pair(
            {"Makefile": FILTERED(f"{function} {given}"), "b.cu": THRUST},
            {"Makefile": FILTERED(f"{function} {other}")},
        )
        for function, given, other in [
            ("patsubst", "-std=%,", "-std=%,--std=%"),
            ("filter-out", "-std=%", "-W%"),
            ("subst", "-std=c++14,", "-Wall,"),
        ]
    },
    "cooperative groups without libcu++": Pair(
        {
            "Makefile": "a:\n\tnvcc -std=c++14 -D_CG_LIMIT_INCLUDED_DEPENDENCIES a.cu\n",
            "a.cu": "#include <cooperative_groups.h>\n",
        },
        {"a.cu": "#include <cooperative_groups.h>\n" + THRUST},
    ),
    "a host standard for a shader": Pair(
        {"Makefile": "a:\n\tnvcc --optix-ir -Xcompiler -std=c++11 a.cu\n"},
        {"Makefile": "a:\n\tnvcc -c -Xcompiler -std=c++11 a.cu\n"},
    ),
    "a map that numbers its keys by its size": Pair(
        TWO_TARGETS
        | {"a.cpp": "std::map<int, int> ids;\nvoid f(int k) { ids[k] = ids.size(); }\n"},
        {"a.cpp": "std::map<int, int> ids;\nvoid f(int k) { ids[k] = keys.size(); }\n"},
    ),
    "a host standard in the flags of a command for PTX": Pair(
        {"Makefile": "F = -Xcompiler -std=c++14\na:\n\tnvcc $(F) -ptx a.cu\n", "a.cu": ""},
        {"Makefile": "F = -Xcompiler -std=c++14\na:\n\tnvcc $(F) -c a.cu\n"},
    ),
    "a higher standard that follows for nvcc": Pair(
        {"Makefile": FOR_BOTH("N = $(F) -std=c++17"), "b.cu": THRUST},
        {"Makefile": FOR_BOTH("N = -std=c++17 $(F)")},
    ),
    "the same, added later": Pair(
        {"Makefile": FOR_BOTH("N = $(F)\nN += -std=c++17"), "b.cu": THRUST},
        {"Makefile": FOR_BOTH("N = $(F)\nifdef NEW\nN += -std=c++17\nendif")},
    ),
    "a header that turns the check of the standard off": Pair(
        {
            "Makefile": CXX14,
            "a.cu": '#include "a.h"\n' + THRUST,
            "a.h": "#define CCCL_IGNORE_DEPRECATED_CPP_DIALECT\n",
        },
        {"a.h": ""},
    ),
    "a build that turns off CCCL's check of the standard": Pair(
        {
            "a.cu": "#include <cooperative_groups.h>\n",
            "Makefile": "a.o:\n\tnvcc -std=c++14 -DCCCL_IGNORE_DEPRECATED_CPP_DIALECT -c a.cu\n",
        },
        {"Makefile": "a.o:\n\tnvcc -std=c++14 -c a.cu\n"},
    ),
    "a macro that lists exceptions": Pair(
        {
            "Makefile": "STD = -std=c++11\na:\n\tg++ $(STD) a.cpp\nk:\n\tnvcc $(STD) k.cu\n",
            "k.cu": "#include <thrust/sort.h>\n",
            "a.cpp": "#define THROWS(e) throw(e)\nvoid f() THROWS(int);\n",
        },
        {"a.cpp": "#define THROWS(e) throw(e)\nvoid f() { if (g()) THROWS(1); }\n"},
    ),
    "traits that noexcept would slip past": Pair(
        {
            "Makefile": "STD = -std=c++11\na:\n\tg++ $(STD) a.cpp\nk:\n\tnvcc $(STD) k.cu\n",
            "k.cu": "#include <thrust/sort.h>\n",
            "a.cpp": "template <class R, class... A> struct traits<R (*)(A...)> {};\n",
        },
        {"a.cpp": ""},
    ),
    "a standard that is set after FindCUDA's target": Pair(
        {"CMakeLists.txt": f"{PROJECT}find_package(CUDA)\n{ADDS_KERNELS}{SETS_14}", "k.cu": ""},
        {"CMakeLists.txt": f"{PROJECT}find_package(CUDA)\n{SETS_14}{ADDS_KERNELS}"},
    ),
    "a standard in a sibling folder": Pair(
        {
            "CMakeLists.txt": PROJECT + "add_subdirectory(gpu)\nadd_subdirectory(cpu)\n",
            "gpu/CMakeLists.txt": BY_FIND_CUDA,
            "cpu/CMakeLists.txt": HOST_14,
        },
        {"gpu/CMakeLists.txt": HOST_14 + BY_FIND_CUDA},
    ),
    "a script that keeps the host's flags from nvcc": Pair(
        {
            "CMakeLists.txt": PROJECT + HOST_14 + BY_FIND_CUDA,
            "build.sh": "cmake -DCUDA_PROPAGATE_HOST_FLAGS=OFF .\n",
        },
        {"build.sh": None},
    ),
    "a base that C++17 deprecates, where warnings are errors": Pair(
        {
            "Makefile": OPTIONAL_GOAL("-std=c++14 -Werror", "b.cu", "nvcc"),
            "a.cpp": "struct A : std::iterator<std::input_iterator_tag, int> {};\n",
            "b.cu": THRUST,
        },
        {"a.cpp": "struct A {};\n"},
    ),
    "an object with a standard of its own": Pair(
        {"Makefile": FOR_ONE_OBJECT("a"), "a.cu": THRUST}, {"Makefile": FOR_ONE_OBJECT("b")}
    ),
    "a globbed target with a standard of its own": Pair(
        {
            "CMakeLists.txt": PROJECT + "set(CMAKE_CXX_STANDARD 11)\nadd_subdirectory(b)\n",
            "b/CMakeLists.txt": GLOBBED + "set_target_properties(b PROPERTIES CXX_STANDARD 17)\n",
            "b/c.cpp": THRUST,
        },
        {"b/CMakeLists.txt": GLOBBED},
    ),
    "a standard that is filtered out of the host's flags": Pair(
        {"Makefile": FOR_THE_HOST("filter-out -std=%"), "a.cu": ""},
        {"Makefile": FOR_THE_HOST("filter-out -O%")},
    ),
    "a global among others": Pair(
        BESIDE_A_GOAL | {"a.cpp": f"{STD}float *result, *data, *rest;\n"},
        {"a.cpp": f"{STD}float *result, *rows, *rest;\n"},
    ),
    "a program for the CPU that can be built alone": Pair(
        {
            "Makefile": TWO_GOALS.replace("a: ", "all: a b\na: "),
            "b.cu": f"{THRUST}int main() {{}}\n",
            "a.cpp": f"{STD}const int size = 8;\nint main() {{ return size; }}\n",
        },
        {"a.cpp": f"{STD}int main() {{}}\n"},
    ),
    "a hypot for three numbers": Pair(
        BESIDE_A_GOAL | {"a.cpp": f"{STD}double hypot(double x, double y, double z);\n"},
        {"a.cpp": f"{STD}double hypot(Point at);\n"},
    ),
    "Thrust only with C++17": Pair(
        {"a.cu": THRUST_IF("__cplusplus >= 201703L"), "Makefile": CXX14, "own.h": ""},
        {"a.cu": THRUST_IF("__cplusplus >= 201103L")},
    ),
    "a header only with C++17": Pair(
        {
            "a.cu": '#define NEW (__cplusplus > 201402L)\n#if NEW\n#include "own.h"\n#endif\n',
            "Makefile": CXX14,
            "own.h": THRUST,
        },
        {"a.cu": '#define NEW (__cplusplus > 201402L)\n#include "own.h"\n'},
    ),
    "its own clamp": Pair(
        BESIDE_A_GOAL | {"a.cpp": STD + CLAMP}, {"a.cpp": STD + "int clamp(int x, int a, int b);\n"}
    ),
    "its own clamp in std": Pair(
        BESIDE_A_GOAL | {"a.cpp": f"namespace std {{\n{CLAMP}}}\n"},
        {"a.cpp": f"#if __cplusplus < 201703L\nnamespace std {{\n{CLAMP}}}\n#endif\n"},
    ),
    "its own optional": Pair(
        BESIDE_A_GOAL
        | {"a.cpp": f"{STD}namespace own {{\nstruct optional {{}};\n}}\nusing namespace own;\n"},
        {"a.cpp": f"{STD}namespace own {{\nstruct optional {{}};\n}}\n"},
    ),
    "its own gcd beside an optional goal": Pair(
        {"Makefile": OPTIONAL_GOAL("-std=c++11", "b.cu", "nvcc"), "b.cu": THRUST}
        | {"a.cpp": "using namespace std;\nlong gcd(long a, long b);\n"},
        {"a.cpp": "long gcd(long a, long b);\n"},
    ),
    "exception specifications beside an optional unit": Pair(
        {**OPTIONAL_GPU, "a.cpp": "void f() throw(Error) {}\n"},
        {"a.cpp": "void f() { if (bad) throw(error); }\n"},
    ),
    "its own byte beside a goal that must be named": Pair(
        {
            "Makefile": DEFAULT_GOAL,
            "a.cu": "using namespace std;\ntypedef unsigned char byte;\n",
            "b.cu": THRUST,
        },
        {"Makefile": DEFAULT_GOAL.replace("all: a", "all: a b")},
    ),
    "register, where warnings are errors": Pair(
        {
            "Makefile": SHARED("-Werror "),
            "a.cpp": "int main() { register int n = 0; }\n",
            "b.cu": "#include <thrust/sort.h>\n",
        },
        {"Makefile": SHARED("")},
    ),
    "a later standard for the host": Pair(
        {"Makefile": TO_THE_HOST("-std=c++17"), "a.cu": ""}, {"Makefile": TO_THE_HOST("-Wall")}
    ),
    "a bool that is counted up": Pair(
        TWO_TARGETS | {"a.cpp": STEPPED.format("bool")}, {"a.cpp": STEPPED.format("int")}
    ),
    "a template that an argument brings from std": Pair(
        TWO_TARGETS | {"a.cpp": SIZE.format("size")}, {"a.cpp": SIZE.format("apply")}
    ),
    "a comparator that C++17 refuses": Pair(
        {"Makefile": "S = -std=c++11\na: a.cpp\n\tg++ $(S) $<\nb: b.cu\n\tnvcc $(S) $<\n"}
        | {"a.cpp": SORTED.format(""), "b.cu": "#include <thrust/sort.h>\n"},
        {"a.cpp": SORTED.format(" const")},
    ),
}
LOOK_ALIKES = {
    "a switch that nothing sets": {
        "Makefile": OLD_STANDARD,
        "main.cu": f"#if defined(HAVE_THRUST)\n{THRUST}#endif\n",
    },
    "a unit that the build leaves out": {"Makefile": OLD_STANDARD, "main.cu": "", "x.cu": THRUST},
    "a switch that is off by default": {
        "Makefile": f"ifdef USE_THRUST\nX = -DUSE_THRUST\nendif\n{OLD_STANDARD}",
        "main.cu": f"#ifdef USE_THRUST\n{THRUST}#endif\n",
    },
    "PTX alone": {"Makefile": "k.ptx:\n\tnvcc -Xcompiler -std=c++14 -ptx k.cu\n"},
}


@pytest.mark.parametrize("name", PAIRS)
def test_only_the_twin_is_fixed(name):
    PAIRS[name].check()


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_a_look_alike_gets_no_edit(name):
    assert not plan(LOOK_ALIKES[name]).changes


def test_an_error_settles_the_doubt():
    log = "#error libcu++ requires at least C++ 17.\n"
    assert plan(PAIRS["Thrust only with C++17"].working, log=log).diff


def test_an_old_standard_that_comes_last_is_passed_on():
    makefile = TO_THE_HOST("-std=c++11").replace("c++11", "c++17", 1)
    assert "+= -std=c++11 -Xcompiler" in fixed("Makefile", makefile, {"a.cu": ""})


@pytest.mark.parametrize("given", [[], ["STD=-std=c++20"]])
def test_nvcc_follows_a_standard_that_the_user_may_set(tmp_path, given):
    makefile = "STD ?= -std=c++14\na:\n\tnvcc -Xcompiler $(STD) a.cu\n"
    write(tmp_path, {"Makefile": fixed("Makefile", makefile)})
    command = subprocess.check_output(["make", "-n", *given], cwd=tmp_path, env=environment())
    flag = b"-std=c++20" if given else b"-std=c++14"
    assert command.split()[1:4] == [flag, b"-Xcompiler", flag]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("Makefile", "all:\n\tg++ -std=c++@ new.cpp\n\tg++ -std=c++11 old.cpp\n"),
        (
            "Makefile",
            "A = -std=c++@\nB = -std=c++11\nn: new.cpp\n\tg++ $(A) $<\no: old.cpp\n\tg++ $(B) $<\n",
        ),
        ("b.sh", "g++ -std=c++@ new.cpp\nnvcc -std=c++11 a.cu\n"),
        (
            "CMakeLists.txt",
            "add_library(n new.cpp)\nset_target_properties(n PROPERTIES CXX_STANDARD @)\n"
            "add_library(o old.cpp)\nset_target_properties(o PROPERTIES CXX_STANDARD 11)\n"
            "target_compile_options(o PRIVATE -std=c++11)\n",
        ),
    ],
)
def test_only_the_standard_of_what_uses_thrust_rises(path, text):
    assert fixed(path, text.replace("@", "14"), SOURCES, cmake="3.28") == text.replace("@", "17")


def test_thrust_behind_a_switch_that_nothing_sets_needs_no_newer_standard():
    files = {"a.cpp": "#ifdef WITH_THRUST\n#include <thrust/pair.h>\n#endif\n"}
    recipe = "all:\n\tg++ {} -std=c++11 a.cpp\n".format
    assert fixed("Makefile", recipe("-O2"), files) == recipe("-O2")
    assert "c++17" in fixed("Makefile", recipe("-DWITH_THRUST"), files)


@pytest.mark.parametrize(("test", "fix"), [("ifndef NO_CUB", "safe"), ("ifdef CUB", "unsafe")])
def test_a_switch_that_make_sets_by_default_is_on(test, fix):
    makefile = f"{test}\nON = -DHAVE_CUB\nendif\na: a.cu\n\tnvcc $(ON) -std=c++14 a.cu\n"
    report = plan(
        {"Makefile": makefile, "a.cu": "#ifdef HAVE_CUB\n#include <cub/cub.cuh>\n#endif\n"}
    )
    assert [finding.fix for finding in report.findings] == [fix]


def test_a_folder_that_lists_a_namesake_keeps_its_standard():
    top = "project(a CXX)\nadd_subdirectory(src)\nadd_subdirectory(test)\n"
    listing = (
        "set(CMAKE_CXX_STANDARD 11)\ninclude_directories(../src)\nadd_executable(t {}sort.cpp)\n"
    )
    files = {
        "CMakeLists.txt": top,
        "src/sort.cpp": "#include <thrust/sort.h>\n",
        "test/sort.cpp": "",
    }
    for folder, standard in (("", "11"), ("../src/", "17")):
        after = fixed("test/CMakeLists.txt", listing.format(folder), files)
        assert f"STANDARD {standard}" in after


def test_nvcc_follows_the_cxxflags_that_a_user_may_replace():
    text = "CXXFLAGS = -std=c++11\na:\n\tnvcc -Xcompiler $(CXXFLAGS) a.cu\n"
    assert "nvcc $(filter -std=c++%,$(CXXFLAGS)) -X" in fixed("Makefile", text, {"a.cu": ""})


def test_nvcc_gets_whichever_standard_the_user_gives_the_host():
    makefile = "HOST = -std=c++11\na:\n\tnvcc -Xcompiler $(HOST) a.cu\n"
    assert b"$(filter -std=c++%,$(HOST))" in plan({"Makefile": makefile, "a.cu": ""}).diff


IN_MAKE = (
    "V := $(shell nvcc --version | cut -c1)\nifeq ($(shell expr $(V) \\< 13),1)\nOLD := 1\nendif\n"
)
IN_CMAKE = (
    f"{CUDA_PROJECT}if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 13)\n  set(OLD ON)\nendif()\n"
)
IN_SHELL = 'OLD=0\nif [ "$CUDA_MAJOR" -lt 13 ]; then\n  OLD=1\nfi\n'
FOR_MAKE = "\nF = -std=c++14\nendif\na:\n\tnvcc $(F) a.cu\n"
FOR_CMAKE = "\n  set(CMAKE_CUDA_STANDARD 14)\nendif()\nadd_executable(a a.cu)\n"
FOR_SHELL = "; then\n  nvcc -std=c++14 a.cu\nfi\n"


@pytest.mark.parametrize(
    ("name", "switch", "closed", "still_open", "rest"),
    [
        ("Makefile", IN_MAKE, "ifdef OLD", "ifndef OLD", FOR_MAKE),
        ("Makefile", IN_MAKE, "ifneq ($(OLD),1)\nelse", "ifeq ($(OLD),)", FOR_MAKE),
        ("CMakeLists.txt", IN_CMAKE, "if(OLD)", "if(NOT OLD)", FOR_CMAKE),
        ("CMakeLists.txt", IN_CMAKE, "if(${OLD})", 'option(OLD "")\nif(OLD)', FOR_CMAKE),
        ("make.sh", IN_SHELL, 'if [ "$OLD" = 1 ]', 'if [ -n "$OLD" ]', FOR_SHELL),
    ],
)
def test_a_branch_that_only_an_older_toolkit_switches_on_stays(
    name, switch, closed, still_open, rest
):
    assert not plan({name: switch + closed + rest, "a.cu": THRUST}).findings
    assert "17" in fixed(name, switch + still_open + rest, {"a.cu": THRUST})


def test_such_a_switch_behind_an_option_leaves_a_doubt():
    text = (
        f"{CUDA_PROJECT}if(GPU)\n  if(CUDA_VERSION VERSION_GREATER 12.9)\n    set(NEW ON)\n"
        f"  endif()\nendif()\nif(NOT NEW){FOR_CMAKE}"
    )
    report = plan({"CMakeLists.txt": text, "a.cu": THRUST})
    assert [finding.fix for finding in report.findings] == ["unsafe"]


def test_a_standard_is_raised_in_a_file_that_a_variable_names():
    top = "set(FILE ${PROJECT_SOURCE_DIR}/cmake/flags.cmake)\ninclude(${FILE})\n"
    files = {"CMakeLists.txt": f"{CUDA_PROJECT}{top}add_executable(a a.cu)\n", "a.cu": THRUST}
    assert "17" in fixed("cmake/flags.cmake", "set(CMAKE_CUDA_STANDARD 14)\n", files)


@pytest.mark.parametrize(("name", "value"), [("GPU", "OFF"), ("CUDA_FOUND", "ON")])
def test_a_switch_that_is_turned_on_elsewhere_closes_no_branch(name, value):
    text = f"{CUDA_PROJECT}if(CUDA_VERSION VERSION_LESS 9.0)\n  set({name} {value})\nendif()\n"
    assert "17" in fixed("CMakeLists.txt", f"{text}if({name}){FOR_CMAKE}", {"a.cu": THRUST})


def test_cmakes_own_flags_reach_more_than_a_command_for_ptx():
    text = (
        "set(CUDA_PROPAGATE_HOST_FLAGS OFF)\nset(CUDA_NVCC_FLAGS -Xcompiler -std=c++11)\n"
        "cuda_add_executable(a a.cu)\n"
        "add_custom_command(OUTPUT r.ptx COMMAND nvcc -ptx ${CUDA_NVCC_FLAGS} r.cu)\n"
    )
    assert fixed("CMakeLists.txt", text, {"a.cu": ""}).count("-std=c++11") == 2
