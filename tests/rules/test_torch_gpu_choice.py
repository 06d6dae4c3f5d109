"""Build scripts that wait for a visible GPU, or that need a default architecture."""

import pytest
from setup_scripts import GATES, SETUP, run_setup
from trees import fixed, plan


@pytest.mark.parametrize("gate", GATES)
@pytest.mark.parametrize(
    ("gpu", "toolkit", "variables", "kernels"),
    [
        ("", "/cuda", {"TORCH_CUDA_ARCH_LIST": "8.6"}, True),
        ("", "/cuda", {"FORCE_CUDA": "1"}, True),
        ("", "/cuda", {}, False),
        ("", None, {"TORCH_CUDA_ARCH_LIST": "8.6"}, False),
        ("8.6", "/cuda", {}, True),
        ("8.6", None, {}, False),
    ],
)
def test_the_gate_opens_for_a_toolkit_and_a_request(
    gate, gpu, toolkit, variables, kernels, tmp_path, monkeypatch
):
    text = fixed("setup.py", SETUP.format(gate), gpu=gpu)
    assert run_setup(text, tmp_path, monkeypatch, toolkit, **variables)[0].cuda is kernels


def test_the_users_variable_wins_and_the_default_is_valid(tmp_path, monkeypatch):
    body = (
        'import os\nos.environ["TORCH_CUDA_ARCH_LIST"] = "3.7+PTX;7.5"\n'
        'setup(ext_modules=[CUDAExtension("a", [])])'
    )
    text = fixed("setup.py", SETUP.format(body))
    assert run_setup(text, tmp_path, monkeypatch)[1] == {"TORCH_CUDA_ARCH_LIST": "7.5+PTX"}
    assert run_setup(text, tmp_path, monkeypatch, TORCH_CUDA_ARCH_LIST="9.0")[1] == {
        "TORCH_CUDA_ARCH_LIST": "9.0"
    }


def test_a_gpu_that_this_torch_does_not_know_gets_ptx():
    text = fixed(
        "setup.py",
        SETUP.format("setup(ext_modules=[CUDAExtension('a', [])])"),
        torch="1.13",
        cuda="11.8",
        gpu="8.9",
    )
    assert "'8.6+PTX'" in text


def test_without_a_gpu_the_variable_to_set_is_printed():
    report = plan({"setup.py": SETUP.format(GATES[0])})
    assert "set TORCH_CUDA_ARCH_LIST" in report.notes[0] and '"7.5+PTX"' in report.notes[0]


def test_run_time_checks_stay():
    files = {
        "setup.py": SETUP.format("import pkg\nsetup()"),
        "pkg/__init__.py": "import torch\nif not torch.cuda.is_available():\n    raise OSError\n",
    }
    assert plan(files).changes == []


def test_no_gpu_is_noted_where_a_variable_holds_the_extension():
    script = SETUP.format('kind = CUDAExtension\nsetup(ext_modules=[kind("a", glob("*.c*"))])')
    assert "TORCH_CUDA_ARCH_LIST" in plan({"setup.py": script}).notes[0]


def test_a_gate_before_a_question_to_the_device_stays():
    script = (
        "def native():\n    if not torch.cuda.is_available():\n        raise OSError('no GPU')\n"
        "    return torch.cuda.get_device_properties(0)\nsetup()"
    )
    assert not plan({"setup.py": SETUP.format(script)}).changes
    assert plan({"setup.py": SETUP.format(script.replace("get_device_properties", "f"))}).changes


def test_a_gate_for_amd_stays():
    script = (
        "if torch.version.hip and torch.cuda.is_available():\n    kind = CUDAExtension\nsetup()"
    )
    assert not plan({"setup.py": SETUP.format(script)}).changes


def test_a_jit_fallback_beside_setup_py_is_not_pinned_to_a_gpu():
    jit = {"op.py": "from torch.utils.cpp_extension import load\nload('a', ['a.cu'])\n"}
    setup = {"setup.py": SETUP.format('setup(ext_modules=[CUDAExtension("a", ["a.cu"])])')}
    assert [change.path for change in plan(jit, gpu="8.6").changes] == ["op.py"]
    assert [change.path for change in plan(jit | setup, gpu="8.6").changes] == ["setup.py"]


LOAD = "load('a', ['a.cu'])\n"
JIT = "import os\nimport torch\nfrom torch.utils.cpp_extension import load\nload('c', ['c.cpp'])\n"


def test_a_jit_default_yields_to_a_visible_gpu():
    default = "    os.environ.setdefault('TORCH_CUDA_ARCH_LIST', '8.6')\n"
    guarded = f"{JIT}if not torch.cuda.is_available():\n{default}{LOAD}"
    assert fixed("op.py", JIT + LOAD, gpu="8.6") == guarded


@pytest.mark.parametrize("target", [{}, {"gpu": "8.6"}])
def test_a_load_that_waits_for_a_gpu_needs_no_default(target):
    report = plan({"op.py": f"{JIT}if torch.cuda.is_available():\n    {LOAD}"}, **target)
    assert (report.findings, report.notes) == ([], [])


def test_an_extension_without_kernels_gets_no_architecture():
    files = {"setup.py": SETUP.format("setup(ext_modules=[CUDAExtension('a', glob('*'))])")}
    assert not plan(files | {"a.cpp": ""}, gpu="8.6").changes
    assert plan(files | {"a.cu": ""}, gpu="8.6").changes


def test_an_import_alone_builds_no_kernels():
    files = {"setup.py": SETUP.format("setup(ext_modules=[CppExtension('a', [])])"), "b/k.cu": ""}
    assert not plan(files, gpu="8.6").changes


def test_a_test_that_only_picks_flags_for_a_machine_without_gpu_is_no_gate():
    body = (
        "def flags():\n    if torch.cuda.is_available():\n        return []\n"
        "    else:\n        return ['-arch=compute_60']\n"
        "setup(ext_modules=[CUDAExtension('a', ['a.cu'], extra_compile_args={'nvcc': flags()})])"
    )
    text = SETUP.format(body)
    assert fixed("setup.py", text) == text.replace("60", "75")


def test_a_load_under_another_name_gets_the_default_architecture():
    text = "from torch.utils.cpp_extension import load as jit\n\nops = jit('ops', ['ops.cu'])\n"
    assert "setdefault('TORCH_CUDA_ARCH_LIST', '8.6')" in fixed("ops.py", text, gpu="8.6")
