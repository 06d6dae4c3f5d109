"""The target as detected, and `doctor`. Broken machines are scripts that answer like tools."""

import os
import sys

import pytest
from compilers import environment
from trees import archfix, archfix_json, fake_tool, posix_only, write

from archfix.toolchain import facts, probes
from archfix.toolchain.detect import detect_target
from archfix.toolchain.version import Version

pytestmark = posix_only


def fake_nvcc(home, version):
    return fake_tool(home / "bin", "nvcc", f"echo Cuda compilation tools, release {version},")


def fake_torch(folder, version, cuda):
    text = f"__version__ = '{version}+cu'\ncuda: Optional[str] = '{cuda}'\n"
    write(folder, {"torch/__init__.py": "raise SystemExit('imported')", "torch/version.py": text})
    return {"PYTHONPATH": str(folder)}


def doctor(folder, **variables):
    result = archfix_json("doctor", "--python", sys.executable, cwd=folder, env=variables)
    return {check["name"]: check for check in result["checks"] if check["status"] != "ok"}


@pytest.mark.parametrize("cuda", ["12.1", "12.9", "13.0", "13.2"])
def test_the_table_agrees_with_the_real_nvcc(cuda, monkeypatch):
    monkeypatch.setattr(os, "environ", environment(cuda))
    target = detect_target()
    assert str(target.cuda) == cuda
    assert target.listed_archs == facts.nvcc_archs(Version.parse(cuda))


def test_a_toolkit_that_was_put_aside_on_windows(tmp_path, monkeypatch):
    names = ["v12.1", "v11.8_old", "v9.2"]
    write(tmp_path / "NVIDIA GPU Computing Toolkit/CUDA", {f"{name}/a": "" for name in names})
    monkeypatch.setenv("PROGRAMFILES", str(tmp_path))
    monkeypatch.setattr(sys, "platform", "win32")
    assert [folder.name for folder in probes._install_folders()] == names


def test_the_order_in_which_nvcc_is_found(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDACXX", str(fake_nvcc(tmp_path / "a", "11.1")))
    monkeypatch.setenv("CUDA_HOME", str(fake_nvcc(tmp_path / "b", "11.2").parents[1]))
    monkeypatch.setenv("CUDA_PATH", str(fake_nvcc(tmp_path / "c", "11.3").parents[1]))
    monkeypatch.setenv("PATH", str(fake_nvcc(tmp_path / "d", "11.4").parent))
    for minor, variable in enumerate(["CUDACXX", "CUDA_HOME", "CUDA_PATH", "PATH"], 1):
        target = detect_target()
        assert target.cuda == (11, minor) and target.sources["cuda"].endswith(variable)
        monkeypatch.delenv(variable)


def test_torch_is_read_without_importing_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", fake_torch(tmp_path, "1.13.1", "11.7")["PYTHONPATH"])
    assert detect_target(python=sys.executable).torch == (1, 13)


def test_gpus_come_from_variables_then_nvidia_smi(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(fake_tool(tmp_path, "nvidia-smi", "echo 8.9; echo 6.1").parent))
    for variable, value, expected in (
        ("OTHER", "", ["6.1", "8.9"]),
        ("CUDAARCHS", "90-real", ["9.0"]),
        ("TORCH_CUDA_ARCH_LIST", "7.5 8.6+PTX", ["7.5", "8.6"]),
    ):
        monkeypatch.setenv(variable, value)
        target = detect_target()
        assert ([gpu.dotted for gpu in target.detected_gpus], target.gpus) == (expected, ())


def test_cl_is_found_through_vswhere(tmp_path, monkeypatch):
    cl = fake_tool(tmp_path / "VC", "cl.exe", "echo 用于 x64 的优化编译器 19.44.35207 版; exit 2")
    fake_tool(tmp_path / "Microsoft Visual Studio/Installer", "vswhere.exe", f"echo {cl}")
    monkeypatch.setenv("PROGRAMFILES(X86)", str(tmp_path))
    assert probes.msvc_version(probes.find_cl()) == 1944


def test_doctor_passes_a_working_machine(tmp_path):
    variables = environment()
    variables["PATH"] = variables["PATH"].replace(os.environ["PATH"], os.defpath)
    done = archfix("doctor", cwd=tmp_path, env=variables)
    assert done.returncode == 0 and "test kernel: it compiles" in done.stdout, done.stdout


def test_doctor_sees_a_kernel_that_does_not_compile(tmp_path):
    compiler = fake_tool(tmp_path, "g++", "echo fatal error: broken host >&2; exit 1")
    done = archfix("doctor", cwd=tmp_path, env={**environment(), "CUDAHOSTCXX": str(compiler)})
    assert done.returncode == 1 and "problem  test kernel" in done.stdout


def test_doctor_names_each_problem_with_its_remedy(tmp_path):
    tools = fake_nvcc(tmp_path / "other", "11.8").parent
    fake_tool(tools, "g++", "echo 'g++ (GCC) 16.1.0 Free Software Foundation'")
    fake_tool(tools, "nvidia-smi", '[ "$1" ] && echo 6.1 || echo "CUDA Version: 12.2"')
    project = write(tmp_path / "my project", {".gitmodules": "[submodule]\n\tpath = glm\n"})
    found = doctor(
        project,
        PATH=str(tools),
        CUDA_HOME=str(fake_nvcc(tmp_path / "cuda", "13.0").parents[1]),
        CUDA_PATH=str(tmp_path),
        TORCH_CUDA_ARCH_LIST="6.1",
        CUDAARCHS="8.6",
        **fake_torch(tmp_path / "site", "2.4.0", "12.1"),
    )
    remedies = {
        "CUDA_PATH": "Set CUDA_PATH",
        "other nvcc": "first on PATH",
        "torch": "built for CUDA 13",
        "host compiler": "g++-15",
        "GPU": "CUDA 12.9",
        "driver": "Update the driver",
        "TORCH_CUDA_ARCH_LIST": "lowest here is 7.5",
        "CUDAARCHS": "86;90",
        "CMake": "pip install cmake",
        "path": "plain one",
        "submodules": "git submodule update",
    }
    assert [name for name, text in remedies.items() if text not in found[name]["remedy"]] == []


@pytest.mark.parametrize(("gpu", "status"), [("8.6", "ok"), ("6.1", "problem")])
def test_doctor_checks_the_gpu_that_it_is_given(gpu, status, tmp_path):
    variables = {"CUDACXX": str(fake_nvcc(tmp_path, "13.0"))}
    checks = archfix_json("doctor", "--gpu", gpu, cwd=tmp_path, env=variables)["checks"]
    assert [check["status"] for check in checks if check["name"] == "GPU"] == [status]


def test_doctor_advises_a_command_with_the_flags_that_it_was_given(tmp_path):
    variables = {"PATH": str(fake_nvcc(tmp_path, "13.0").parent)}
    given = ("--repo", str(tmp_path), "--python", sys.executable)
    checks = archfix_json("doctor", *given, env=variables)["checks"]
    [remedy] = [check["remedy"] for check in checks if check["name"] == "GPU"]
    assert f"`archfix apply {' '.join(given)} --gpu 8.6`" in remedy
