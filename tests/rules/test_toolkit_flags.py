"""Standards and options that nvcc no longer takes, beyond each rule's own example."""

import pytest
from compilers import assert_builds, assert_fails, environment
from trees import archfix, fake_tool, fixed, plan, write

KERNEL = {"k.cu": "__global__ void k() {}\n"}
RECIPE = "{}\nk.o:\n\tnvcc {} -c k.cu\n".format
LISTS = (
    "cmake_minimum_required(VERSION 3.10)\nproject(k)\n{}\nfind_package(CUDA)\n"
    "{}cuda_add_library(k k.cu)\n"
).format
HOST = 'set(CMAKE_CXX_FLAGS "${{CMAKE_CXX_FLAGS}} -std={}")'.format
FIND_CUDA = "rm -rf out && cmake -B out -DCUDA_CUDART_LIBRARY=$CUDART && cmake --build out"


@pytest.mark.parametrize(
    ("setting", "old", "new"),
    [
        ("", '-Xcompiler "-Wall -std=gnu++11"', '-std=c++11 -Xcompiler "-Wall -std=gnu++11"'),
        ("", "--compiler-options=-ansi", "-std=c++03 --compiler-options=-ansi"),
        (
            "HOST = -std=c++0x -O2",
            "$(addprefix -Xcompiler ,$(HOST))",
            "-std=c++11 $(addprefix -Xcompiler ,$(HOST))",
        ),
        ("", "-Xptxas -abi=no -O2", "-O2"),
        ("", "--ptxas-options=-abi=no,-v", "--ptxas-options=-v"),
        ("", "-O2 -Xptxas=-abi=no", "-O2"),
        ("", "-Xopencc -OPT:unroll_size=2 -O2", "-O2"),
        ("", '-O2 -Xopencc "-OPT:Olimit=0"', "-O2"),
        ("", "$(addprefix -Xopencc , $(O)) -Xptxas=-abi=no", "$(addprefix -Xopencc , $(O))"),
        ("", "-O2 --opencc-options=-LIST:source=on", "-O2"),
        ("", "-O2 -po maxrregcount=32", "-O2 -maxrregcount=32"),
        ("", "-po  maxrregcount=32", "-maxrregcount=32"),
    ],
)
@pytest.mark.long
def test_a_recipe(setting, old, new, tmp_path):
    assert_fails("make", write(tmp_path, {"Makefile": RECIPE(setting, old), **KERNEL}))
    assert fixed("Makefile", RECIPE(setting, old), KERNEL) == RECIPE(setting, new)
    assert_builds("make", write(tmp_path, {"Makefile": RECIPE(setting, new)}))


def test_findcuda_passes_the_standard_to_the_host_alone(tmp_path):
    old = LISTS(HOST("c++14"), "")
    assert "redefinition" in assert_fails(
        FIND_CUDA, write(tmp_path, {"CMakeLists.txt": old, **KERNEL})
    )
    new = fixed("CMakeLists.txt", old, KERNEL)
    assert new == LISTS(HOST("c++14"), "list(APPEND CUDA_NVCC_FLAGS -std=c++14)\n")
    assert_builds(FIND_CUDA, write(tmp_path, {"CMakeLists.txt": new}))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (HOST("c++11"), ""),
        (f"if(HAS_11)\n{HOST('c++11')}\nelse()\n{HOST('c++0x')}\nendif()", ""),
        (f"if(WITH_14)\n{HOST('c++14')}\nendif()", ""),
        (HOST("c++14"), "set(CUDA_PROPAGATE_HOST_FLAGS False)\n"),
        (HOST("c++14"), "set(CUDA_NVCC_FLAGS --std c++14)\n"),
    ],
)
def test_findcuda_builds_that_agree_stay(before, after):
    assert not plan({"CMakeLists.txt": LISTS(before, after), **KERNEL}).findings


def test_an_older_gcc_agrees_with_the_host_flag():
    assert not plan({"Makefile": RECIPE("", "-Xcompiler -std=c++14"), **KERNEL}, gcc="10").findings


def test_with_thrust_the_host_flag_rises_and_none_is_added():
    thrust = {"k.cu": "#include <thrust/sort.h>\n"}
    assert fixed("CMakeLists.txt", LISTS(HOST("c++14"), ""), thrust) == LISTS(HOST("c++17"), "")


def test_a_pinned_gcc_is_replaced_only_where_it_is_missing(tmp_path):
    makefile = "k.o: k.cu\n\tnvcc -ccbin g++-7.1 -c k.cu\n"
    project = write(tmp_path / "project", {"Makefile": makefile, "k.cu": "__global__ void k() {}"})
    assert_fails("make", project)
    here = environment()
    pinned = fake_tool(tmp_path / "bin", "g++-7.1", "")
    with_it = here | {"PATH": f"{pinned.parent}:{here['PATH']}"}
    assert archfix("check", cwd=project, env=with_it).returncode == 0
    assert archfix("check", "--gcc", "12", cwd=project, env=here).returncode == 0
    assert "g++-7.1 is not installed" in archfix("apply", cwd=project, env=here).stdout
    assert_builds("make", project)


@pytest.mark.parametrize(
    ("line", "rest", "changes"),
    [
        ("HEADERS = /usr/local/cuda-5.0/include", "", False),
        ("HEADERS = /usr/local/cuda-5.0/include", "F = -I$(HEADERS)", True),
        ("HEADERS = /usr/local/cuda-5.0/include", "export", True),
        ("CPPFLAGS = -I/usr/local/cuda-5.0/include", "", True),
    ],
)
def test_a_pinned_path_that_nothing_reads_stays(line, rest, changes):
    assert bool(plan({"Makefile": f"{line}\n{rest}\n"}).changes) == changes


def test_a_variable_may_hold_the_whole_standard(tmp_path):
    makefile = RECIPE("STD = c++11", "-std=$(STD) -E")
    kernel = {"k.cu": "#include <cooperative_groups.h>\n"}
    assert_fails("make", write(tmp_path, {"Makefile": makefile, **kernel}))
    after = fixed("Makefile", makefile, kernel)
    assert after == makefile.replace("11", "17")
    assert_builds("make", write(tmp_path, {"Makefile": after}))


def test_a_minimum_does_not_rise_to_the_users_gpu():
    makefile = RECIPE("ARCH_MIN = 35", "-arch=sm_$(ARCH_MIN)")
    assert fixed("Makefile", makefile, gpu="8.6") == makefile.replace("35", "75")


def test_the_branch_that_builds_without_cuda_keeps_its_standard():
    lists = (
        "find_package(CUDA)\nif(WITH_GPU)\n  {}\n  cuda_add_library(k k.cu)\n"
        "else()\n  {}\n  add_library(k cpu.cpp)\nendif()\n"
    ).format
    others = {"k.cu": "#include <thrust/sort.h>\n", "cpu.cpp": ""}
    after = fixed("CMakeLists.txt", lists(HOST("c++11"), HOST("c++11")), others)
    assert after == lists(HOST("c++17"), HOST("c++11"))


def test_the_standard_of_an_nvcc_under_another_name_is_raised(tmp_path):
    makefile = (
        "CC = nvcc\nCFLAGS = -std=c++14\nHOST = -std=c++14\n"
        "k.ii: k.cu\n\t$(CC) $(CFLAGS) -E $< -o $@\na.o: a.cpp\n\t$(CXX) $(HOST) -c $<\n"
    )
    kernel = {"k.cu": "#include <thrust/pair.h>\n"}
    assert "C++17" in assert_fails("make", write(tmp_path, {"Makefile": makefile, **kernel}))
    after = fixed("Makefile", makefile, kernel)
    assert after == makefile.replace("14", "17", 1)
    assert_builds("make", write(tmp_path, {"Makefile": after}))


TEMPLATES = {
    "fill.h": "template <typename T>\n__global__ void __launch_bounds__(64) fill(T* out);\n",
    "k.cu": '#include "fill.h"\ntemplate <typename T> __global__ void fill(T* out) {}\n'
    "template __global__ void fill<int>(int*);\n",
    "main.cu": '#include "fill.h"\nint main() { fill<int><<<1, 1>>>(nullptr); }\n',
}


@pytest.mark.parametrize(
    "lines",
    [
        "project(k)\nFIND_PACKAGE(CUDA)\nCUDA_ADD_EXECUTABLE(k main.cu k.cu)\n",
        "project(k CUDA)\nadd_executable(k main.cu k.cu)\n",
    ],
    ids=["FindCUDA", "language"],
)
@pytest.mark.long
def test_a_template_from_another_file_links_under_cmake(lines, tmp_path):
    lists = fixed("CMakeLists.txt", f"cmake_minimum_required(VERSION 3.18)\n{lines}", TEMPLATES)
    assert_builds(FIND_CUDA, write(tmp_path, {"CMakeLists.txt": lists, **TEMPLATES}))


def test_a_template_from_another_file_is_reported_for_a_script():
    files = {"build.sh": "nvcc main.cu k.cu\n", **TEMPLATES}
    assert [(f.path, f.line, f.fix) for f in plan(files).findings] == [("main.cu", 2, "manual")]
    assert plan(files | {"main.cu": '#include "k.cu"\n' + files["main.cu"]}).findings == []


def test_the_options_for_templates_stand_outside_a_branch_for_windows():
    makefile = "ifeq ($(OS),Windows_NT)\nEND = .exe\nendif\nk$(END):\n\tnvcc main.cu k.cu\n"
    assert fixed("Makefile", makefile, TEMPLATES).endswith(f"=false\n\n{makefile}")
