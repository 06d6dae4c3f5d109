"""Which standards of a CMake project torch's headers raise."""

import pytest
from compilers import assert_builds, assert_fails
from snippets import CUDA_PROJECT, LIBTORCH
from trees import Pair, plan, write

OPTIONAL_TORCH = (
    "cmake_minimum_required(VERSION 3.20)\nproject(a CXX)\nset(CMAKE_CXX_STANDARD 14)\n"
    "add_executable(tool tool.cpp)\nfind_package(Torch {})\nif(Torch_FOUND)\n"
    "  add_executable(a a.cpp)\n  target_link_libraries(a ${{TORCH_LIBRARIES}})\n{}endif()\n"
).format
WITH_A_TOOL = {"CMakeLists.txt": OPTIONAL_TORCH("QUIET", ""), "tool.cpp": ""}
FINDS = "find_package(Torch REQUIRED)\n"
OP = {"op/op.cpp": "#include <ATen/ATen.h>\n", "cmake/torch.cmake": FINDS}
TOP = "cmake_minimum_required(VERSION 3.18)\nproject(a CXX)\nset(CMAKE_CXX_STANDARD 14)\n"
BELOW = "add_subdirectory(op)\n"
LINKS = "add_library(op op.cpp)\ntarget_link_libraries(op ${TORCH_LIBRARIES})\n"
ASKS_PYTHON = 'execute_process(COMMAND python -c "import torch" OUTPUT_VARIABLE TORCH)\n'
IF_ASKED = 'option(OP "It (needs torch)" OFF)\nif(OP)\n{}endif()\n'

PAIRS = {
    "torch that CMake may not find": Pair(
        WITH_A_TOOL | {"a.cpp": LIBTORCH}, {"CMakeLists.txt": OPTIONAL_TORCH("REQUIRED", "")}
    ),
    "torch whose absence is no error": Pair(
        WITH_A_TOOL | {"a.cpp": LIBTORCH},
        {"CMakeLists.txt": OPTIONAL_TORCH("", "else()\n  message(FATAL_ERROR missing)\n")},
    ),
    "small headers in a CMake project": Pair(
        {
            "CMakeLists.txt": OPTIONAL_TORCH("REQUIRED", ""),
            "a.cpp": "#include <c10/macros/Export.h>\n",
        },
        {"a.cpp": LIBTORCH},
    ),
    "torch that a module only tries": Pair(
        OP
        | {
            "CMakeLists.txt": f"{TOP}include(cmake/torch.cmake)\nif(Torch_FOUND)\n{BELOW}endif()\n",
            "op/CMakeLists.txt": f"set(CMAKE_CXX_STANDARD 14)\n{LINKS}",
            "main.cpp": "",
            "cmake/torch.cmake": "find_package(Torch QUIET)\n",
        },
        {"cmake/torch.cmake": FINDS},
    ),
}
LOOK_ALIKES = {
    "torch behind an option": {
        "CMakeLists.txt": f'{CUDA_PROJECT}set(CMAKE_CXX_STANDARD 17)\noption(OP "" OFF)\nif(OP)\n'
        "  find_package(Torch)\n  target_link_libraries(a ${TORCH_LIBRARIES})\nendif()\n",
        "a.cpp": "#include <torch/torch.h>\n",
    },
}


@pytest.mark.parametrize("name", PAIRS)
def test_only_the_twin_is_fixed(name):
    PAIRS[name].check()


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_a_look_alike_gets_no_edit(name):
    assert not plan(LOOK_ALIKES[name]).changes


@pytest.mark.parametrize(
    ("top", "below", "path", "fix"),
    [
        (FINDS + BELOW, LINKS, "op/CMakeLists.txt", "safe"),
        ("include(cmake/torch.cmake)\n" + BELOW, LINKS, "op/CMakeLists.txt", "safe"),
        (BELOW, FINDS + LINKS, "op/CMakeLists.txt", "safe"),
        (ASKS_PYTHON + BELOW, "add_library(op op.cpp)\n", "CMakeLists.txt", "unsafe"),
        (FINDS + IF_ASKED.format(BELOW), LINKS, "op/CMakeLists.txt", "unsafe"),
        (f"{FINDS}option(OP OFF)\nif(OP)\n{BELOW}endif()\n", LINKS, "op/CMakeLists.txt", "unsafe"),
    ],
)
def test_torch_is_found_and_linked_in_different_files(top, below, path, fix):
    report = plan(OP | {"CMakeLists.txt": TOP + top, "op/CMakeLists.txt": below})
    assert [(finding.path, finding.fix) for finding in report.findings] == [(path, fix)]


@pytest.mark.parametrize(
    ("switch", "fix"),
    [
        ('option(OP "It needs torch")\n', "unsafe"),
        ('set(OP OFF CACHE BOOL "")\n', "unsafe"),
        ("option(OP OFF)\noption(ALL OFF)\nif(ALL)\nset(OP ON)\nendif()\n", "unsafe"),
        ('option(OP "" ON)\n', "safe"),
        ("option(OP OFF)\nif(Torch_FOUND)\nset(OP ON)\nendif()\n", "safe"),
    ],
)
def test_a_switch_is_off_until_the_build_itself_turns_it_on(switch, fix):
    top = f"{TOP}{FINDS}{switch}if(OP)\n{BELOW}endif()\n"
    report = plan(OP | {"CMakeLists.txt": top, "op/CMakeLists.txt": LINKS})
    assert [finding.fix for finding in report.findings] == [fix]


def test_an_imported_target_gets_no_standard():
    config = FINDS + "target_link_libraries(Op::op INTERFACE ${TORCH_LIBRARIES})\n"
    assert not plan(OP | {"OpConfig.cmake.in": config}).findings


@pytest.mark.long
@pytest.mark.torch
def test_a_targets_own_standard_beats_that_of_the_folder_above(tmp_path):
    files = {
        "CMakeLists.txt": TOP + BELOW,
        "op/CMakeLists.txt": "find_package(Torch REQUIRED)\n" + LINKS,
        # It stands for torch's, which needs all of the toolkit's libraries.
        "TorchConfig.cmake": "include_directories(${HEADERS})\nset(TORCH_LIBRARIES m)\n",
        "op/op.cpp": "#include <c10/core/Device.h>\n#if __cplusplus < 202002L\n"
        "#include <ATen/ATen.h>\n#endif\n",
    }
    headers = "$(python -c 'import torch; print(torch.__path__[0])')/include"
    build = (
        f"cmake -B b -DTorch_DIR=$PWD -DHEADERS={headers} -DCMAKE_CXX_FLAGS=-Wfatal-errors"
        " && cmake --build b"
    )
    assert_fails(build, write(tmp_path, files))
    write(tmp_path, {change.path: change.after for change in plan(files).changes})
    assert_builds(build, tmp_path)
