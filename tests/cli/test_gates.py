"""`check` and `apply --strict` pass only what they have checked."""

import json
import shutil
import sys

import pytest
from trees import BROKEN, FIXED, OPTIONS, ROOT, TARGET, archfix, posix_only, snapshot, write

from archfix import Options, check
from archfix.toolchain import probes

NO_TOOLS = {"PATH": ""}
HEALTHY = "from torch.utils.cpp_extension import CppExtension\nCppExtension('a', ['a.cpp'])\n"
WIDE = "all:\n".encode("utf-16")


@pytest.fixture
def extension(tmp_path):
    return shutil.copytree(ROOT / "examples/torch-extension", tmp_path / "extension")


@pytest.fixture
def bare_machine(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(probes, "nvccs", lambda: iter(()))


@pytest.mark.parametrize(
    "command", ["check", "check --format github", "apply --strict", "apply --strict --dry-run"]
)
def test_an_extension_needs_torchs_version(command, extension):
    before = snapshot(extension)
    done = archfix(*command.split(), *TARGET, cwd=extension, env=NO_TOOLS)
    assert done.returncode == 2 and "--torch" in done.stderr and "--ignore torch" in done.stderr
    assert ("::error title=archfix::setup.py builds" in done.stdout) == ("github" in command)
    assert snapshot(extension) == before
    opted_out = archfix(*command.split(), *TARGET, "--ignore", "torch", cwd=extension, env=NO_TOOLS)
    assert opted_out.returncode == 0


def test_machines_are_told_too(extension):
    def printed(form):
        done = archfix("check", "--format", form, *TARGET, cwd=extension, env=NO_TOOLS)
        assert done.returncode == 2
        return json.loads(done.stdout)

    assert printed("json")["needs"] == [{"flag": "--torch", "path": "setup.py"}]
    assert not printed("sarif")["runs"][0]["invocations"][0]["executionSuccessful"]


def test_plain_apply_goes_on_and_says_what_it_lacks(extension):
    done = archfix("apply", *TARGET, cwd=extension, env=NO_TOOLS)
    assert done.returncode == 0 and "the torch rules did not run" in done.stdout


@pytest.mark.parametrize(
    ("files", "flags"),
    [
        ({"setup.py": HEALTHY}, ["--torch"]),
        (
            {"op.py": "from torch.utils import (\n  cpp_extension)\ncpp_extension.load()"},
            ["--torch"],
        ),
        ({"build.py": "from torch.utils.ffi import create_extension\n"}, ["--torch"]),
        ({"CMakeLists.txt": "FIND_PACKAGE (Torch REQUIRED)\n"}, ["--torch"]),
        ({"CMakeLists.txt": "find_package(Torch)\nADD_TORCH_PACKAGE(a a.c a.lua)\n"}, []),
        ({"a.cpp": "#include <ATen/ATen.h>\nvoid f() { AT_CHECK(1); }\n"}, ["--torch"]),
        ({"setup.py": HEALTHY.replace("torch", "paddle")}, []),
        ({"setup.py": "# " + HEALTHY}, []),
        ({"train.py": "import torch.utils.data\nassert torch.cuda.is_available()\n"}, []),
        ({"env.py": "from torch.utils.cpp_extension import CUDA_HOME\n"}, []),
        ({"old/setup.py": HEALTHY, "archfix.toml": 'exclude = ["old"]'}, []),
        ({"kernel.cu": BROKEN["kernel.cu"]}, ["--cuda"]),
        ({"CMakeLists.txt": "cmake_minimum_required(VERSION 2.8)\n"}, ["--cmake"]),
        ({"Makefile": "a.o:\n\tg++ -std=c++11 -c a.cpp\n", "a.cpp": "int a;\n"}, []),
    ],
)
def test_what_a_tree_needs(files, flags, tmp_path, bare_machine):
    report = check(write(tmp_path, files))
    assert list(report.needs) == flags
    assert check(tmp_path, Options(ignore=("torch", "cuda", "cmake"))).needs == {}


@pytest.mark.parametrize("command", ["check", "check --format github", "apply --strict"])
def test_a_skipped_build_file_fails_the_gate(command, tmp_path):
    write(tmp_path, {**FIXED, "Makefile": WIDE})
    done = archfix(*command.split(), *TARGET, cwd=tmp_path)
    assert done.returncode == 1 and "Makefile" in done.stdout and "UTF-16" in done.stdout
    assert archfix(*command.split(), *TARGET, "--exclude", "Makefile", cwd=tmp_path).returncode == 0


@pytest.mark.parametrize(
    ("path", "data", "fails"),
    [
        ("kernel.cu", WIDE, True),
        ("CMakeLists.txt", "set(CMAKE_CUDA_ARCHITECTURES 35", True),
        ("setup.py", "flags = ['-arch=sm_35']\nexec 'x' in y z\n", True),
        ("tools/plot.py", WIDE, False),
        ("app.vcxproj", WIDE, False),
        ("Dockerfile", WIDE, False),
        ("third_party/idle/Makefile", WIDE, False),
    ],
)
def test_which_skipped_files_count(path, data, fails, tmp_path):
    report = check(write(tmp_path, {**FIXED, path: data}), OPTIONS)
    assert [entry.path for entry in report.skipped] == [path]
    assert report.unchecked == [path] * fails


@posix_only
def test_a_build_file_that_links_outside_is_unchecked(project, tmp_path):
    (project / "Makefile").rename(tmp_path / "Makefile")
    (project / "Makefile").symlink_to(tmp_path / "Makefile")
    assert check(project, OPTIONS).unchecked == ["Makefile"]


def test_an_empty_patch_is_called_empty_and_passes_no_gate(project):
    command = ("apply", "--patch", "-", *TARGET)
    done = archfix(*command, cwd=project, stdin="")
    assert done.returncode == 0 and "is empty" in done.stdout and "applied" not in done.stdout
    assert archfix(*command, "--strict", cwd=project, stdin="").returncode == 1
    diff = check(project, OPTIONS).diff
    assert archfix(*command, "--strict", cwd=project, stdin=diff, text=False).returncode == 0


def test_a_torch_that_does_not_fit_is_named_only_where_torch_is_used(
    extension, project, monkeypatch
):
    old = probes.Torch(probes.Version(2, 4), probes.Version(12, 1))
    monkeypatch.setattr(probes, "find_torch", lambda _: old)
    options = Options(cuda="12.8", gpu=("12.0",), python=sys.executable)
    assert "newer torch" in check(extension, options).as_json()["notes"][0]
    assert check(project, options).warnings == []
