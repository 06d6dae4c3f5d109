"""Jetsons against desktop cards, torch's names, and versions that do not go together."""

import os
import re
import sys

import pytest
from compilers import TORCH
from trees import fake_tool, fixed, posix_only, write

from archfix.toolchain import facts, probes
from archfix.toolchain.arch import Arch, Output
from archfix.toolchain.detect import chosen_python, detect_target
from archfix.toolchain.doctor import compilers, gpus, memory
from archfix.toolchain.version import Version

LIST = "set(CMAKE_CUDA_ARCHITECTURES {})\n"


@pytest.mark.parametrize(
    ("code", "ptx", "gpu", "runs"),
    [
        ("80", False, "86", True),
        ("80", False, "87", False),
        ("80", True, "87", True),
        ("87", False, "87", True),
        ("87", False, "89", False),
        ("72", False, "75", False),
        ("60", False, "62", False),
        ("100f", True, "101", False),
        ("100f", False, "103", True),
        ("101", False, "103", False),
        ("101", False, "110", True),
    ],
)
def test_machine_code_does_not_cross_between_jetson_and_desktop(code, ptx, gpu, runs):
    assert Output(Arch.parse(code), ptx).runs_on(Arch.parse(gpu)) == runs


@pytest.mark.parametrize(
    ("cuda", "before", "after"),
    [
        ("11.7", "75 86 89", "75 86"),
        ("11.7", "75 90", "75 86"),
        ("11.7", "87 89", "87 86"),
        ("12.8", "90 103", "90 100"),
        ("11.2", "30", "52"),
        ("11.8", "30", "50"),
    ],
)
def test_a_stand_in_is_a_desktop_one_that_is_not_deprecated(cuda, before, after):
    assert fixed("CMakeLists.txt", LIST.format(before), cuda=cuda) == LIST.format(after)


def test_a_jetson_gets_its_own_machine_code():
    text = "SM = 80\nk.o: k.cu\n\tnvcc -gencode arch=compute_$(SM),code=sm_$(SM) -c k.cu\n"
    assert fixed("Makefile", text, gpu="8.7") == text.replace("80", "87")
    assert fixed("Makefile", text, gpu="8.6") == text


def test_a_dead_number_beside_a_new_name():
    text = 'import os\nos.environ.setdefault("TORCH_CUDA_ARCH_LIST", "6.1;Blackwell+Tegra")\n'
    assert fixed("setup.py", text) == text.replace("6.1;", "")


@pytest.mark.parametrize(
    ("torch", "cuda", "before", "after"),
    [
        ("2.7", "12.8", "Blackwell", "Blackwell"),
        ("2.8", "12.8", "Blackwell", "10.0+PTX;12.0+PTX"),
        ("2.8", "12.9", "Blackwell;Blackwell+Tegra", "Blackwell;Blackwell+Tegra"),
    ],
)
def test_a_name_means_what_the_targets_torch_makes_of_it(torch, cuda, before, after):
    text = 'import os\nos.environ.setdefault("TORCH_CUDA_ARCH_LIST", "{}")\n'
    assert fixed("setup.py", text.format(before), torch=torch, cuda=cuda) == text.format(after)


@pytest.mark.torch
def test_the_names_are_those_of_the_real_torch():
    script = os.path.join(os.path.dirname(TORCH.origin), "utils", "cpp_extension.py")
    with open(script, encoding="utf-8") as file:
        names = re.findall(r"\('([A-Z][\w+]+)', '(\d[\d.;+PTX]+)'\)", file.read())
    version = probes.find_torch(sys.executable).version
    assert facts.torch_generations(version) == {n: text.replace(";", " ") for n, text in names}


@pytest.mark.parametrize(
    ("torch", "cuda", "value", "status"),
    [
        ("2.14", "13.0", "8.6;Blackwell+Tegra", "ok"),
        ("2.8", "12.9", "Blackwell+Tegra", "ok"),
        ("2.7", "12.8", "Blackwell", "ok"),
        ("2.8", "12.8", "Blackwell", "problem"),
        ("1.13", "11.8", "Ada", "problem"),
    ],
)
def test_doctor_reads_a_name_as_that_torch_does(torch, cuda, value, status, monkeypatch):
    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", value)
    found = probes.Torch(Version.parse(torch), Version.parse(cuda))
    (check,) = gpus.check_arch_variables(facts.nvcc_archs(found.cuda), found)
    assert check.status == status


@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        ({"cuda": "12.8", "torch": "2.4", "gpu": ["12.0"]}, "newer torch: 2.7 or later"),
        ({"cuda": "11.8", "torch": "1.13", "gpu": ["9.0"]}, "newer torch: 2.0 or later"),
        ({"cuda": "11.8", "torch": "1.13", "gpu": ["8.9"]}, ""),
        ({"cuda": "12.9", "torch": "2.8", "gpu": ["11.0"]}, ""),
        ({"cuda": "13.0", "torch": "2.4"}, "released for CUDA 11 and 12, not for CUDA 13.0"),
        ({"cuda": "11.8", "torch": "2.14"}, "not for CUDA 11.8"),
        ({"cuda": "11.8", "torch": "2.4", "gcc": "13"}, "takes GCC 5 to 11"),
        ({"cuda": "12.4", "torch": "2.4", "gcc": "13"}, ""),
    ],
)
def test_parts_that_do_not_go_together(flags, warning):
    target = detect_target(**{"gpu": ["7.5"], "os": "linux", **flags})
    said = target.warnings() + target.torch_warnings()
    assert [warning in line for line in said] == [True] * bool(warning)


def test_an_installed_torch_is_judged_by_its_own_cuda(monkeypatch):
    monkeypatch.setattr(probes, "find_torch", lambda _: probes.Torch(Version(2), Version(12, 1)))
    given = {"python": sys.executable, "gpu": ["7.5"]}
    assert detect_target(cuda="12.1", **given).torch_warnings() == []
    assert "built for CUDA 12.1" in detect_target(cuda="11.8", **given).torch_warnings()[0]


@pytest.mark.parametrize(("driver", "status"), [("13.0", "warning"), ("13.2", "ok")])
def test_a_driver_older_than_nvcc(driver, status, monkeypatch):
    monkeypatch.setattr(probes, "driver_cuda", lambda: Version.parse(driver))
    (check,) = gpus.check_driver(probes.Nvcc("nvcc", "PATH", Version(13, 2)))
    assert check.status == status and ("PTX" in check.detail) == (status != "ok")


@posix_only
@pytest.mark.parametrize("value", ["{}", '"{}" -allow-unsupported-compiler', "'{}'  -ccbin g++"])
def test_cudacxx_may_hold_options(value, tmp_path, monkeypatch):
    nvcc = fake_tool(tmp_path / "my cuda", "nvcc", "echo release 11.3,")
    monkeypatch.setenv("CUDACXX", value.format(nvcc))
    assert detect_target().cuda == (11, 3)


@posix_only
@pytest.mark.parametrize(
    ("variable", "value", "status"),
    [
        ("NVCC_CCBIN", "{}/11", "ok"),
        ("NVCC_CCBIN", "{}/16", "problem"),
        ("NVCC_CCBIN", "{}", "problem"),
        ("CUDAHOSTCXX", "{}/11/gcc", "ok"),
        ("NVCC_APPEND_FLAGS", "-ccbin={}/16", "problem"),
        ("NVCC_PREPEND_FLAGS", "-ccbin {}/16/gcc -allow-unsupported-compiler", "warning"),
    ],
)
def test_the_host_compiler_may_be_named_by_its_folder(
    variable, value, status, tmp_path, monkeypatch
):
    for major in ("11", "16"):
        fake_tool(tmp_path / major, "gcc", f"echo 'gcc (GCC) {major}.1.0 Free Software'")
    monkeypatch.setenv(variable, value.format(tmp_path))
    assert compilers.check_host_compiler(probes.Nvcc("nvcc", "", Version(13))).status == status


@pytest.mark.skipif(sys.platform != "linux", reason="control groups are Linux's")
@pytest.mark.parametrize(
    "files",
    [
        {"own": "0::/\n", "memory.max": "1073741824\n"},
        {"own": "0::/a/b\n", "a/memory.max": "1073741824\n", "a/b/memory.max": "max\n"},
        {"own": "5:cpu:/\n4:memory:/docker/1f\n", "memory/memory.limit_in_bytes": "1073741824\n"},
    ],
)
def test_doctor_reads_a_containers_memory_limit(files, tmp_path, monkeypatch):
    monkeypatch.delenv("MAX_JOBS", raising=False)
    monkeypatch.setattr(memory, "_GROUPS", write(tmp_path, files))
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    (check,) = memory.check_memory()
    assert check.detail.startswith("1.0 GiB") and check.remedy == "Set MAX_JOBS=1."


@posix_only
def test_under_pre_commit_the_users_python_counts(tmp_path, monkeypatch):
    hooks, users = (fake_tool(tmp_path / n / "bin", "python", "") for n in ("py_env-3", "mine"))
    monkeypatch.setenv("PATH", f"{hooks.parent}:{users.parent}")
    monkeypatch.setattr(sys, "prefix", str(hooks.parents[1]))
    monkeypatch.setenv("PRE_COMMIT", "1")
    assert chosen_python(None) == str(users)
