"""The flags and include folders that a torch extension's script gives its compilers."""

import sys

import pytest
from setup_scripts import GATES, SETUP, run_setup
from trees import fixed, plan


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


def test_python_2_is_skipped_by_name():
    (skipped,) = plan({"setup.py": SETUP.format("print 'x'\n" + GATES[0])}).skipped
    assert skipped.path == "setup.py" and "Python 3" in skipped.reason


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


def test_flags_in_a_module_that_several_extensions_share():
    script = 'from flags import host\nCppExtension("a", ["a.cpp"], extra_compile_args=host)'
    others = {"blur/setup.py": SETUP.format(script)}
    assert fixed("flags.py", 'host = ["-std=c++11", "-w"]\n', others) == 'host = ["-w"]\n'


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
