"""torch.utils.ffi extensions, built by the support folder that stands in for it."""

import re

import pytest
from compilers import assert_builds
from library_ports import build_ffi_extension
from trees import ROOT, plan, write

from archfix.project.ffi_extensions import SUPPLIED

IMPORT = "from torch.utils.ffi import create_extension\n"
CALL = "ffi = create_extension('_ext.nms', headers=['src/op.h'], sources=['src/op.c'])\n"
C = "#include <TH/TH.h>\nvoid op(THFloatTensor* t) { THFloatTensor_zero(t); }\n"
TREE = {"build.py": IMPORT + CALL, "src/op.c": C, "src/op.h": "void op(THFloatTensor* t);\n"}
FUNCTION = "class Op(Function):\n    def forward(self, x):\n        return x\n"
AUTOGRAD = "from torch.autograd import Function\n"


def after(files):
    return files | {c.path: c.after.decode() for c in plan(files, unsafe=True).changes}


def left(files, **target):
    findings = plan(files, unsafe=True, **target).findings
    return {f.path: f.message for f in findings if f.rule == "torch-ffi" and f.fix == "manual"}


@pytest.mark.torch
def test_an_operator_agrees_with_torch(tmp_path):
    build_ffi_extension(tmp_path, with_cuda=False)
    assert "agrees" in assert_builds("rm -r rows/archfix_ffi && python compare.py cpu", tmp_path)


def test_the_names_that_count_as_supplied_are_those_that_the_headers_define():
    text = assert_builds(
        'gcc -E -dD -I"$CUDA_HOME/include" THC/THC.h', ROOT / "patches/torch/archfix_ffi"
    )
    defined = set(re.findall(r"\bTH[A-Z]+[a-z]\w*", text))
    kinds, functions = zip(*(name.partition("_")[::2] for name in defined), strict=True)
    candidates = {
        f"{kind}_{function}".rstrip("_") for kind in set(kinds) for function in set(functions)
    }
    prefixes = {name for name in defined if f"{name}Tensor" in defined}
    assert set(filter(SUPPLIED.fullmatch, candidates)) == defined - prefixes


def test_an_old_torch_builds_with_its_own_module(tmp_path):
    old_torch = {
        "torch/__init__.py": "__version__ = '0.4.1'\n",
        "torch/utils/ffi.py": "def create_extension(*arguments):\n    print(arguments[:3])\n",
        "_ext/nms/__init__.py": "",
    }
    write(tmp_path, after(TREE) | old_torch)
    assert "('_ext.nms', ['src/op.h'], ['src/op.c'])" in assert_builds("python3 build.py", tmp_path)
    assert "as InstanceFunction" in (tmp_path / "_ext/nms/__init__.py").read_text()


@pytest.mark.parametrize(
    ("old", "callee", "new"),
    [
        ("import torch.utils.ffi", "torch.utils.ffi.", "import torch\n"),
        ("import torch\nimport torch.utils.ffi", "torch.utils.ffi.", "import torch\n"),
        ("from torch.utils import ffi as old", "old.", ""),
    ],
)
def test_each_way_to_import_it(old, callee, new):
    script = f"{old}\n{CALL.replace('create', f'{callee}create')}"
    expected = f"{new}from archfix_ffi import create_extension\n{CALL}"
    assert after(TREE | {"build.py": script})["build.py"] == expected


def test_the_scripts_of_a_tree_share_one_folder():
    files = {f"ops/{name}/{path}": text for name in "ab" for path, text in TREE.items()}
    result = after(files)
    assert {path.partition("archfix_ffi")[0] for path in set(result) - set(files)} == {"ops/"}
    assert "os.path.abspath(__file__)), '..'))\nfrom archfix_ffi" in result["ops/b/build.py"]


@pytest.mark.parametrize(
    ("path", "text", "lacking"),
    [
        ("src/op.c", C.replace("zero", "addmm"), "THFloatTensor_addmm"),
        ("src/op.c", C.replace("TH/TH.h", "TH/THMath.h"), "TH/THMath.h"),
        ("src/op.c", C.replace("THFloatTensor_zero(t)", "t->storageOffset"), "->storageOffset"),
        ("src/kernel.cu", "#include <THC/THC.h>\nTHCudaTensor* t;\n", "the C++ of kernel.cu"),
    ],
)
def test_what_the_folder_lacks_is_listed(path, text, lacking):
    (message,) = left(TREE | {path: text}).values()
    assert lacking in message and "torchvision.ops.nms" in message


@pytest.mark.parametrize(
    "files",
    [
        {"src/op.c": f"{C}#define THREADS_PER_BLOCK 64\nint THOwnHelper(void) {{ return 0; }}\n"},
        {"build.py": f"from torch.utils.cpp_extension import CUDA_HOME\n{IMPORT}{CALL}"},
        {"lua/other.c": C.replace("zero", "addmm")},
        {"_ext/nms/__init__.py": "from torch.utils.ffi import _wrap_function\n"},
    ],
)
def test_what_does_not_stand_in_the_way(files):
    assert not left(TREE | files) and "archfix_ffi" in after(TREE | files)["build.py"]


def test_what_is_left_to_the_user():
    assert "Python 3" in left(TREE | {"build.py": f"{IMPORT}print 'hello'\n{CALL}"})["build.py"]
    assert "needs Linux" in left(TREE, os="windows")["build.py"]
    setup = "from setuptools import setup\nsetup(cffi_modules=['build.py:ffi'])\n"
    assert "run build.py first" in left(TREE | {"setup.py": setup})["setup.py"]
    both = (
        f"try:\n    {IMPORT}    {CALL}except ImportError:\n    import torch.utils.cpp_extension\n"
    )
    assert "port the C code" in left(TREE | {"build.py": both})["build.py"]
    sometimes = f"{AUTOGRAD}if gpu:\n    from _ext import nms\n{FUNCTION}"
    assert "InstanceFunction" in left(TREE | {"op.py": sometimes})["op.py"]


@pytest.mark.parametrize(
    ("statement", "package"),
    [
        ("from .._ext import nms as backend", ".._ext.nms"),
        ("from top._ext.nms import op", "top._ext.nms"),
        ("import _ext.nms as backend", "_ext.nms"),
    ],
)
def test_an_instance_style_function_gets_its_base_from_the_extension(statement, package):
    result = after(TREE | {"functions/op.py": f"{AUTOGRAD}{statement}\n{FUNCTION}"})
    expected = f"{statement}\nfrom {package} import InstanceFunction\nclass Op(InstanceFunction):"
    assert expected in result["functions/op.py"]


@pytest.mark.parametrize(
    "text",
    [
        AUTOGRAD + FUNCTION.replace("    def", "    @staticmethod\n    def"),
        f"{AUTOGRAD}{FUNCTION}op = Op.apply\n",
        f"import torch.autograd\nfrom sympy import Function\n{FUNCTION}",
    ],
)
def test_a_function_that_runs_as_it_is_stays(text):
    text = f"from _ext import nms\n{text}"
    assert after(TREE | {"op.py": text})["op.py"] == text
