"""Shapes of the torch faults beyond each rule's own example."""

import runpy
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from compilers import assert_builds
from trees import ROOT, fixed, plan, write

TORCH = "#include <ATen/ATen.h>\n"
SETUP = """\
import torch
from setuptools import setup
from torch.utils.cpp_extension import CUDA_HOME, CppExtension, CUDAExtension

{}
"""
GATES = [
    (
        "kind = CppExtension\nif torch.cuda.is_available() and CUDA_HOME is not None:\n"
        "    kind = CUDAExtension\nsetup(ext_modules=[kind('a', [])])"
    ),
    (
        "WITH_CUDA = torch.cuda.is_available()\n"
        "setup(ext_modules=[(CUDAExtension if WITH_CUDA else CppExtension)('a', [])])"
    ),
    (
        "def gpu():\n    return torch.cuda.is_available()\n"
        "setup(ext_modules=[CUDAExtension('a', []) if gpu() else CppExtension('a', [])])"
    ),
]


def run_setup(text, tmp_path, monkeypatch, toolkit="/cuda", **variables):
    """Runs a setup.py against a torch with no GPU, and gives its extension."""
    torch, setuptools = MagicMock(), MagicMock()
    torch.cuda.is_available.return_value = False
    module = torch.utils.cpp_extension
    module.CUDA_HOME = toolkit
    module.CUDAExtension = lambda *_, **options: SimpleNamespace(cuda=True, **options)
    module.CppExtension = lambda *_, **options: SimpleNamespace(cuda=False, **options)
    for name, fake in {
        "torch": torch,
        "torch.utils.cpp_extension": module,
        "setuptools": setuptools,
    }.items():
        monkeypatch.setitem(sys.modules, name, fake)
    monkeypatch.setattr("os.environ", variables)
    runpy.run_path(str(write(tmp_path, {"setup.py": text}) / "setup.py"))
    return setuptools.setup.call_args.kwargs["ext_modules"][0], variables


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


def test_flags_are_followed_into_helpers_and_jit_calls():
    files = {
        "setup.py": SETUP.format(
            "from flags import common\nargs = {'cxx': common()}\n"
            "args['nvcc'] = ['-O2'] + ['-std=c++14']\n"
            "setup(ext_modules=[CUDAExtension('a', [], extra_compile_args=args)])"
        ),
        "flags.py": (
            "def common():\n    flags = ['-g']\n    flags.append('-std=c++11')\n"
            "    flags.extend(['-Iinc', '-std=c++17'])\n    return flags\n"
        ),
        "jit.py": (
            "from torch.utils.cpp_extension import load\n"
            "load('a', ['a.cpp'], extra_cflags=['-std=c++14', '-O2'])\n"
        ),
    }
    after = {change.path: change.after.decode() for change in plan(files).changes}
    assert "['-O2'] + []" in after["setup.py"] and "extra_cflags=['-O2']" in after["jit.py"]
    assert after["flags.py"] == (
        "import os\ndef common():\n    flags = ['-g']\n"
        "    flags.extend(['-I' + os.path.abspath('inc')])\n    return flags\n"
    )


@pytest.mark.parametrize(
    ("text", "last_healthy", "first_broken"),
    [
        ("void f() { AT_CHECK(1, 2); }\n", "1.4", "1.5"),
        ("#include <THC/THC.h>\n", "1.10", "1.11"),
        ("int a = THCCeilDiv(1, 2);\n", "1.10", "1.11"),
        ('void f() { AT_DISPATCH_ALL_TYPES_AND(kHalf, x.type(), "f", [&] {}); }\n', "2.5", "2.6"),
    ],
)
def test_fixes_go_by_the_targets_torch(text, last_healthy, first_broken):
    assert not plan({"a.cpp": TORCH + text}, torch=last_healthy).findings
    assert plan({"a.cpp": TORCH + text}, torch=first_broken).changes


@pytest.mark.parametrize(
    "files",
    [
        {"a.cpp": "void f() { AT_CHECK(1); THCudaCheck(2); }\n"},
        {
            "a.cpp": '#include "compat.h"\nvoid f() { AT_CHECK(1); }\n',
            "compat.h": TORCH + "#define AT_CHECK TORCH_CHECK\n",
        },
        {
            "a.cpp": TORCH + "void f() { AT_CHECK(1); }\n",
            "Makefile": "F = -DAT_CHECK=TORCH_CHECK\n",
        },
        {"a.cpp": TORCH + "#if 0\nAT_CHECK(1);\n#endif\n"},
        {"a.cu": "#include <THC/THCAtomics.cuh>\n#include <THC/THCDeviceUtils.cuh>\n"},
        {"binding.cpp": "#include <luaT.h>\n#include <THC/THC.h>\nTHCState* state;\n"},
    ],
)
def test_look_alikes(files):
    assert plan(files).findings == []


def test_a_header_gets_its_evidence_of_torch_from_its_includer():
    assert "TORCH_CHECK" in fixed(
        "u.h", "#define C(x) AT_CHECK(x)\n", {"a.cpp": TORCH + '#include "u.h"\n'}
    )


def test_state_parameters_go_in_every_file():
    files = {
        "k.h": "#include <THC/THC.h>\nvoid launch(THCState* state, int n);\n",
        "k.cu": (
            '#include "k.h"\nvoid launch(THCState* state, int n) { '
            "use(THCState_getCurrentStream(state)); }\n"
        ),
        "a.cpp": (
            '#include "k.h"\nTHCState* state = at::globalContext().lazyInitCUDA();\n'
            "void f() { launch(state, 1); }\n"
        ),
    }
    report = plan(files)
    assert not report.remaining and len(report.changes) == 3
    assert not any(b"state" in change.after.lower() for change in report.changes)


def test_ceil_div_gets_arguments_of_one_type():
    text = fixed(
        "a.cpp", TORCH + "int f(at::Tensor t, int n) { return THCCeilDiv(t.numel(), n); }\n"
    )
    assert "at::ceil_div(t.numel(), static_cast<int64_t>(n))" in text


def test_python_2_is_skipped_by_name():
    (skipped,) = plan({"setup.py": SETUP.format("print 'x'\n" + GATES[0])}).skipped
    assert skipped.path == "setup.py" and "Python 3" in skipped.reason


@pytest.mark.torch
@pytest.mark.slow
def test_the_cpu_blas_header_agrees_with_plain_loops(tmp_path):
    program = """
    #include "th_blas_compat.h"
    int main() {
      float a[12], b[12];
      for (int i = 0; i < 12; i++) a[i] = i, b[i] = 2 - i;
      for (char ta : {'n', 't'}) for (char tb : {'n', 't'}) {
        float c[8] = {1, 1, 1, 1, 1, 1, 1, 1};
        THFloatBlas_gemm(ta, tb, 3, 2, 3, 2.0f, a, 4, b, 4, 3.0f, c, 4);
        for (int i = 0; i < 3; i++) for (int j = 0; j < 2; j++) {
          float sum = 0;
          for (int k = 0; k < 3; k++)
            sum += a[ta == 'n' ? i + 4 * k : k + 4 * i] * b[tb == 'n' ? k + 4 * j : j + 4 * k];
          if (c[i + 4 * j] != 2 * sum + 3) return 1;
        }
      }
      float y[4] = {0, 7, 0, 7};
      THFloatBlas_gemv('t', 3, 2, 1.0f, a, 4, b, 1, 0.0f, y, 2);
      return !(y[0] == 1 && y[1] == 7 && y[2] == 13);
    }
    """
    libraries = "-L$TORCH_INCLUDE/../lib -Wl,-rpath,$TORCH_INCLUDE/../lib -ltorch_cpu -lc10"
    build = (
        f"python -c pass && g++ -std=c++20 -I$TORCH_INCLUDE -I{ROOT}/patches/torch a.cpp "
        f"{libraries} && ./a.out"
    )
    assert_builds(build, write(tmp_path, {"a.cpp": program}))


@pytest.mark.parametrize(
    ("platform", "cxx"),
    [("win32", ["-O2", "/Zc:preprocessor", "/utf-8"]), ("linux", ["-O2", "-Wno-cpp"])],
)
def test_windows_flags_in_setup_py_leave_linux_as_it_was(platform, cxx, tmp_path, monkeypatch):
    body = (
        "setup(ext_modules=[CUDAExtension('a', ['a.cu'], extra_compile_args={'cxx': ['-O2', "
        "'-Wno-cpp'], 'nvcc': []})])"
    )
    others = {"a.cu": "#include <thrust/pair.h>\n// 宽\nfloat pi = M_PI;\n"}
    text = fixed("setup.py", SETUP.format(body), others, os="windows", cuda="13.2")
    monkeypatch.setattr(sys, "platform", platform)
    extension, _ = run_setup(text, tmp_path, monkeypatch)
    assert sorted(extension.extra_compile_args["cxx"]) == sorted(cxx)
    assert sorted(extension.extra_compile_args["nvcc"]) == sorted(
        f"-Xcompiler={f}" for f in cxx if f[0] == "/"
    )
    assert extension.define_macros == [("_USE_MATH_DEFINES", None)]


def test_a_c_file_is_fixed_only_if_it_is_written_in_cpp():
    body = "#include <THC/THC.h>\nvoid f() { THCudaCheck(0); }\n"
    assert "C10_CUDA_CHECK" in fixed("a.c", TORCH + body)
    assert fixed("a.c", body) == body


def test_a_percent_sign_in_a_th_message():
    after = fixed("a.cpp", TORCH + 'void f(int n) { THError("%d%% done", n); }\n')
    assert 'TORCH_CHECK(false, n, "% done");' in after


def with_flag(flag):
    names = 'import os\nroot = "ext"\nhere = os.path.dirname(os.path.abspath(__file__))\n'
    return SETUP.format(f'{names}CppExtension("a", ["a.cpp"], extra_compile_args=[{flag}])')


@pytest.mark.parametrize(
    ("flag", "path"),
    [
        ('"-I{}".format(@)', '"{}/include".format(root)'),
        ('"-I%s/include" % @', "root"),
        ('"-I" + @', 'os.path.join(root, "include")'),
        ('f"-I{@}/include"', "root"),
    ],
)
def test_a_computed_include_path(flag, path):
    relative = with_flag(flag.replace("@", path))
    assert fixed("setup.py", relative) == with_flag(flag.replace("@", f"os.path.abspath({path})"))
    absolute = with_flag(flag.replace("@", path.replace("root", "here")))
    assert not plan({"setup.py": absolute}).findings


def test_check_macros_from_glog_stay():
    check = "void f(int n) { CHECK_GT(n, 0); }\n"
    assert "TORCH_CHECK_GT" in fixed("a.cpp", TORCH + check)
    assert not plan({"a.cpp": f"{TORCH}#include <glog/logging.h>\n{check}"}).findings
    assert not plan({"a.cpp": TORCH + check}, torch="1.12").findings


def test_a_header_that_two_rules_need_is_included_once():
    text = TORCH + "#include <THC/THC.h>\nvoid f() { THCState_getCurrentStream(state); }\n"
    assert fixed("a.cpp", text).count("#include <ATen/cuda/CUDAContext.h>") == 1


def test_flags_in_a_module_that_several_extensions_share():
    script = 'from flags import host\nCppExtension("a", ["a.cpp"], extra_compile_args=host)'
    others = {"blur/setup.py": SETUP.format(script)}
    assert fixed("flags.py", 'host = ["-std=c++11", "-w"]\n', others) == 'host = ["-w"]\n'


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


@pytest.mark.parametrize(("bound", "rules"), [("1.0.0", []), ("3.0.0", ["torch-ffi"])])
def test_a_version_test_is_followed_through_its_names(bound, rules):
    script = (
        f"least = parse('{bound}')\nnow = parse(torch.__version__)\n"
        "if now < least:\n    from torch.utils.ffi import create_extension\n"
    )
    assert [f.rule for f in plan({"setup.py": SETUP.format(script)}).findings] == rules


@pytest.mark.parametrize(
    ("old", "new"),
    [("True", '"cuda"'), ("cuda=False", '""'), ("cuda = a or b", '"cuda" if a or b else ""')],
)
def test_the_path_helpers_get_a_device_type(old, new):
    script = "from torch.utils.cpp_extension import library_paths\nx = library_paths({})\n".format
    assert fixed("build.py", script(old)) == script(new)
    assert fixed("build.py", script(old), torch="2.5") == script(old)


def test_lerp_stays_where_the_standard_stays_lower():
    kernel = "inline float lerp(float a, float b, float t) { return a + t * (b - a); }\n"
    setup = {"setup.py": SETUP.format("flags = ['-std=c++17']")}
    assert fixed("a.cu", kernel, setup, torch="2.13") == fixed("a.cu", kernel) == kernel
    assert fixed("a.cu", kernel, setup) == f"template <class = void>\n{kernel}"


def test_one_name_may_serve_torch_and_another_framework():
    text = SETUP.format(
        "if other:\n    args = ['-std=c++11']\n    Extension('a', [], extra_compile_args=args)\n"
        "else:\n    args = {'cxx': ['-g', '-std=c++17']}\n"
        "    CUDAExtension('a', [], extra_compile_args=args)"
    )
    assert fixed("setup.py", text) == text.replace(", '-std=c++17'", "")


@pytest.mark.parametrize(
    ("block", "result"),
    [
        ("if a:\n    b()\nelse:\n    PIN  # old\n", "if a:\n    b()\n"),
        ("if a:\n    b()\nelse:\n    PIN\n\n    c()\n", "if a:\n    b()\nelse:\n\n    c()\n"),
        ("if a:\n    b()\nelse:\n    PIN; c()\n", "if a:\n    b()\nelse:\n    pass; c()\n"),
        ("if a:\n    PIN\n    b()\n", "if a:\n    b()\n"),
        ("if a:\n    PIN\n    PIN\n", "if a:\n    pass\n"),
        ("if a:\n    PIN\nelse:\n    PIN\n", "if a:\n    pass\n"),
        ("if a: PIN\n", "if a: pass\n"),
    ],
)
def test_a_deleted_statement_leaves_pass_only_where_a_block_needs_it(block, result):
    script = SETUP.format("args = []\n{}CUDAExtension('a', [], extra_compile_args=args)")
    text = script.format(block.replace("PIN", "args += ['-std=c++14']"))
    assert fixed("setup.py", text) == script.format(result)


@pytest.mark.parametrize(
    "script",
    [
        "def make(name, more=()):\n    BUILD\nmake('-std=c++11', more=['-w', '-std=c++17'])",
        "def make(name, more):\n    BUILD\nmake('-std=c++11', ['-w', '-std=c++17'])",
        "def make(name, *, more=['-w', '-std=c++17']):\n    BUILD\nmake('-std=c++11')",
    ],
)
def test_flags_are_followed_into_a_helper_of_the_script(script):
    build = "CUDAExtension(name, [], extra_compile_args={'cxx': [] + more})"
    text = SETUP.format(script.replace("BUILD", build))
    assert fixed("setup.py", text) == text.replace(", '-std=c++17'", "")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("run.py", "import torch\nassert torch.cuda.is_available()\nself.op.setup(1)\n"),
        (
            "setup.py",
            SETUP.format(
                "if (torch.version.hip and wanted and torch.cuda.is_available()) or rocm:\n"
                "    kind = CUDAExtension\nsetup()"
            ),
        ),
        (
            "setup.py",
            SETUP.format(
                "flags = []\nif 'darwin' in platform:\n    flags += ['-std=c++17']\n"
                "CppExtension('a', [], extra_compile_args=flags)"
            ),
        ),
    ],
    ids=["a method named setup", "for AMD", "for macOS"],
)
def test_python_that_does_not_build_for_this_target_stays(path, text):
    assert not plan({path: text}).findings


def test_flags_are_followed_into_the_subclasses_of_a_builder():
    base = (
        "from torch.utils.cpp_extension import load\nclass Builder:\n    def load(self):\n"
        "        return load('a', [], extra_cflags=self.cxx_args())\n"
    )
    text = (
        "from .base import Builder\nclass Adam(Builder):\n"
        "    def cxx_args(self):\n        return ['-O3', '-std=c++14']\n"
        "    def probe(self):\n        return ['-std=c++11']\n"
    )
    assert fixed("ops/adam.py", text, {"ops/base.py": base}) == text.replace(", '-std=c++14'", "")


EXTENSION = SETUP.format(
    "import os\n{}\nop = CppExtension('a', [], include_dirs=dirs)\n"
    "setup(cmdclass=dict(build_ext=BuildExtension))"
).format
NEEDS_A_FOLDER = {"src/a.cpp": '#include "b.h"\n#include "c.h"\n', "src/b.h": "", "lib/inc/c.h": ""}


@pytest.mark.parametrize(
    ("lines", "entry"),
    [
        ("dirs = include_paths() + ['src', @, '/opt/inc']", "'lib/inc'"),
        ("dirs = []\ndirs.append(@)", "os.path.join('lib', 'inc')"),
        ("lib = './lib/inc/'\ndirs = [@] if wanted else []", "lib"),
    ],
)
def test_only_a_relative_folder_that_an_include_needs_becomes_absolute(lines, entry):
    after = fixed("setup.py", EXTENSION(lines.replace("@", entry)), NEEDS_A_FOLDER)
    assert after == EXTENSION(lines.replace("@", f"os.path.abspath({entry})"))


@pytest.mark.parametrize(
    "lines",
    [
        "dirs = [os.path.join(here, 'lib/inc')]",
        "dirs = []\ndirs.append(here + 'lib/inc')",
        "dirs = [os.path.realpath('lib/inc')]",
    ],
)
def test_a_folder_that_is_made_absolute_stays(lines):
    assert not plan({"setup.py": EXTENSION(lines), **NEEDS_A_FOLDER}).findings


def test_the_successor_of_thc_comes_before_a_header_that_needs_it():
    context = "#include <ATen/cuda/CUDAContext.h>\n"
    rest = f'#include "launch.h"\n{context}'
    header = {"launch.h": "void launch(cudaStream_t stream);\n"}
    assert fixed("a.cpp", f"#include <THC/THC.h>\n{rest}", header) == context + rest
    assert fixed("a.cpp", f"#include <THC/THC.h>\n{context}") == context


def test_an_extension_without_kernels_gets_no_architecture():
    files = {"setup.py": SETUP.format("setup(ext_modules=[CUDAExtension('a', glob('*'))])")}
    assert not plan(files | {"a.cpp": ""}, gpu="8.6").changes
    assert plan(files | {"a.cu": ""}, gpu="8.6").changes


def test_a_tree_with_its_own_thc_is_not_pytorch():
    text = '#include "torch/utils.h"\n#include "THC/THC.h"\nvoid f() { THArgCheck(0, 1, "no"); }\n'
    assert not plan({"lib/THC/THC.h": "", "a.cu": text}).findings


@pytest.mark.parametrize(
    ("folder", "needed"),
    [("here, root, 'include'", False), ("here, 'include'", True), ("sdk, root, 'include'", True)],
)
def test_a_relative_flag_stays_if_its_folder_is_searched_anyway(folder, needed):
    flag = "'-I{}'.format('{}/include'.format(root))"
    text = SETUP.format(
        "here = osp.dirname(osp.abspath(__file__))\n"
        f"root = 'src'\nCppExtension('a', [], include_dirs=[osp.join({folder})],\n"
        f"    extra_compile_args=[{flag}])"
    )
    assert bool(plan({"setup.py": text}).changes) == needed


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
