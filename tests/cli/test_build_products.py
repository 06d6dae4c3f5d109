"""What `build` does with fetched sources, and what it says of the files that a build made."""

import json
import shutil
import subprocess
import sys

import pytest
from compilers import environment
from packages import tar
from trees import OLD_KERNEL, archfix, posix_only, write

from archfix.catalogue import load_catalogue
from archfix.engine import running
from archfix.engine.products import gpu_problems
from archfix.toolchain.arch import Arch
from archfix.toolchain.binaries import read_binary
from archfix.toolchain.target import Target

pytestmark = posix_only
DEPENDENCY = {
    "dep/CMakeLists.txt": "cmake_minimum_required(VERSION 2.8)\nproject(dep CXX)\n"
    "add_library(dep a.cpp)\n",
    "dep/a.cpp": "#include <memory>\nbool idle(std::unique_ptr<int>& j) { return j.empty(); }\n",
}
SOURCE = "dep URL ${CMAKE_SOURCE_DIR}/../dep.tgz"
FETCHERS = [
    f"include(FetchContent)\nFetchContent_Declare({SOURCE})\nFetchContent_MakeAvailable(dep)\n",
    f'include(ExternalProject)\nExternalProject_Add({SOURCE} INSTALL_COMMAND "")\n',
]
CMAKE = "cmake -B out && cmake --build out"


def build(project, script, *flags, **variables):
    words = ("build", "--format", "json", *flags, "--", "sh", "-c", script)
    return json.loads(archfix(*words, cwd=project, env={**environment(), **variables}).stdout)


@pytest.mark.parametrize("fetcher", FETCHERS, ids=["FetchContent", "ExternalProject"])
@pytest.mark.long
def test_a_fetched_source_is_repaired_and_its_patch_can_be_kept(tmp_path, fetcher):
    tar(tmp_path / "dep.tgz", DEPENDENCY)
    top = f"cmake_minimum_required(VERSION 3.24)\nproject(app CXX)\n{fetcher}"
    project = write(tmp_path / "app", {"CMakeLists.txt": top})
    result = build(project, CMAKE)
    (fetched,) = result["fetched"]
    assert result["ending"] == "built"
    assert result["changed"] == [f"{fetched['folder']}/{n}" for n in ("CMakeLists.txt", "a.cpp")]

    shutil.move(project / fetched["patch"], project)
    shutil.rmtree(project / "out")
    patch = f'{sys.executable} -m archfix apply --patch "${{CMAKE_CURRENT_LIST_DIR}}/dep.patch"'
    write(project, {"CMakeLists.txt": top.replace(SOURCE, f"{SOURCE} PATCH_COMMAND {patch}")})
    assert subprocess.run(CMAKE, shell=True, cwd=project, env=environment()).returncode == 0


def test_a_program_for_another_card_is_named(tmp_path):
    kernel = "__global__ void k(int* p) { *p = 1; }\nint main() { k<<<1, 1>>>(0); }\n"
    project = write(tmp_path, {"k.cu": kernel})
    script = "nvcc -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90a,code=compute_90a"
    (problem,) = build(project, f"{script} k.cu -o app", "--gpu", "8.6,12.0")["problems"]
    assert problem["message"].startswith(
        "app holds GPU code only for 8.0, 9.0a PTX, which your GPU (12.0) cannot run."
    )
    seen = Target(detected_gpus=(Arch(120),))
    (problem,) = gpu_problems([read_binary(project / "app")], project, project, seen)
    assert problem.message.endswith("run this again with --gpu 12.0.")
    assert build(project, "true", "--gpu", "12.0")["problems"] == []
    assert read_binary(project / "k.cu") is None


def test_an_extension_without_its_kernels_or_a_symbol_is_named(tmp_path):
    files = {
        "setup.py": "from torch.utils.cpp_extension import CUDAExtension\n",
        "k.cu": OLD_KERNEL,
        "cpu.c": 'const char* linked = "libc10.so";\n',
        "lacking.c": "void gone(void); void PyInit_lacking(void) { gone(); }\n",
    }
    script = "gcc -shared -fPIC cpu.c -o cpu.so && gcc -shared -fPIC lacking.c -o lacking.so"
    result = build(write(tmp_path, files), script, "--gpu", "8.6", "--torch", "2.0")
    kinds = [(problem["kind"], problem["path"]) for problem in result["problems"]]
    assert kinds == [("cpu-only", "cpu.so"), ("does-not-load", "lacking.so")]


def test_a_swallowed_failure_of_torchs_compiler_is_named(tmp_path):
    cache = write(tmp_path / "cache", {"earlier/build.ninja": ""})
    script = f"cd {cache} && mkdir op fine && touch op/build.ninja fine/build.ninja fine/fine.so"
    project = write(tmp_path / "project", {"a.txt": ""})
    (problem,) = build(project, script, TORCH_EXTENSIONS_DIR=str(cache))["problems"]
    assert (problem["kind"], problem["path"]) == ("jit-failed", str(cache / "op"))


def test_a_silent_command_is_reported_as_at_work(tmp_path, monkeypatch):
    monkeypatch.setattr(running, "QUIET_SECONDS", 0.01)
    mark = tmp_path / "told"
    script = f"until [ -e {mark} ]; do sleep 0.01; done; echo $PIP_VERBOSE"
    output = bytearray()
    command = running.Command(["sh", "-c", script], output.extend, lambda _: mark.touch())
    assert (command.run(tmp_path, len), output) == (0, b"1\n")


@pytest.mark.compiles
@pytest.mark.parametrize(
    ("flag", "causes"), [("", ["device-link-architecture"]), ("-arch=sm_86", [])]
)
def test_a_device_link_that_loses_the_kernels_is_said_aloud(tmp_path, flag, causes):
    write(tmp_path, {"k.cu": "__global__ void fill(int* p) { *p = 1; }\n"})
    result = build(tmp_path, f"nvcc -arch=sm_86 -dc k.cu && nvcc {flag} -dlink k.o -o linked.o")
    assert [cause["rule"] for cause in result["causes"]] == causes


def build_with_blur_4(folder, lines, *flags):
    package = load_catalogue()["older-package-version"].example.shared
    top = f"cmake_minimum_required(VERSION 3.10)\nproject(tool NONE)\n{lines}\n"
    write(folder, {**package, "CMakeLists.txt": top})
    return build(folder, "cmake -B out -DBlur_DIR=$PWD/blur", *flags)


def test_an_optional_package_that_cmake_refused_for_its_version_is_named(tmp_path):
    result = build_with_blur_4(tmp_path, "find_package(Absent 1)\nfind_package(Blur 2.4)")
    (note,) = result["left_out"]
    assert result["ending"] == "built"
    assert "without Blur: the project asks for 2.4, and 4.6.0 is installed" in note


@pytest.mark.parametrize(("value", "builds"), [('"3.0" CACHE STRING ""', True), ("5.1", False)])
def test_an_older_version_is_dropped_where_a_variable_holds_it(tmp_path, value, builds):
    lines = f"set(WANTED {value})\nfind_package(Blur ${{WANTED}} REQUIRED)"
    result = build_with_blur_4(tmp_path, lines, "--unsafe-fixes")
    assert (result["ending"] == "built") == builds and not result["left_out"]
