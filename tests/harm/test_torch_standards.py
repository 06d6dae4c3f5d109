"""Standards in a setup script that torch's headers give no reason to raise."""

import pytest
from snippets import (
    EXTENSION,
    EXTENSION_AFTER,
    EXTENSION_OF_ANY,
    EXTENSION_WITH_FLAG,
    IMPORTS_BUILD,
    IMPORTS_CPP,
    IMPORTS_CUDA,
    LIBTORCH,
    TORCH,
    TORCH_KERNEL,
    TORCH_SETUP,
    WITH_CYTHON,
    WITH_SETUPTOOLS,
    WITH_TORCHVISION,
    WITH_YAML,
    setup_with_flags,
)
from trees import Pair, fixed, plan

LISTS_ERRORS = "{}#include <torch/extension.h>\n{}int f() throw(int);\n".format
STANDARD = IMPORTS_CUDA + "CppExtension('a', ['a.cpp'], extra_compile_args=['-std=c++17'])\n"
OLD_STANDARD = "extra_compile_args=['-std=c++14']"
MIXED = (
    "from torch.utils.cpp_extension import CppExtension\n"
    "class Lazy(Extension): pass\nflags = ['-O3'] if mac else ['-std=c++11']\n"
    "Extension('a', ['a.cpp'], extra_compile_args=flags)\n"
    "Lazy('b', ['b.pyx'], extra_compile_args=flags)\nCppExtension('c', ['c.cpp'])\n"
)


def old_standard_if(test):
    return setup_with_flags(f"other = {test}\nflags = []\nif other:\n    flags = ['-std=c++14']")


PINNED_TO_17 = EXTENSION("extra_compile_args=['-std=c++17']")

SHARES = (
    "from torch.utils.cpp_extension import CppExtension\nFLAGS = ['-O1', '-std=c++14']\n"
    "parts = [Extension('a', ['a.cpp'], extra_compile_args=FLAGS)]\n"
    "if {}:\n    parts.append(CppExtension('b', ['b.cpp'], extra_compile_args=FLAGS))\n"
    "setup(ext_modules=parts)\n"
).format

PAIRS = {
    "a standard that only a plain extension keeps": Pair(
        {
            "setup.py": IMPORTS_BUILD + "flags = ['-O2', '-std=c++14']\n"
            "Extension('io', ['io.cpp'], extra_compile_args=flags)\n"
            "CppExtension('a', ['a.cpp'], extra_compile_args=flags + ['-std=c++20'])\n",
            "io.cpp": "void f() throw(Error) {}\n",
            "a.cpp": TORCH,
        },
        {"io.cpp": "void f() {}\n"},
        torch="2.14",
    ),
    "a header of ATen that brings no tensors": Pair(
        {
            "setup.py": EXTENSION("extra_compile_args=['-std=c++17']"),
            "a.cpp": "#include <ATen/Parallel.h>\n",
        },
        {"a.cpp": "#include <ATen/Functions.h>\n"},
    ),
    "a standard that an optional extension shares": Pair(
        {"setup.py": SHARES("os.getenv('OPS')"), "a.cpp": "", "b.cpp": "#include <torch/all.h>\n"},
        {"setup.py": SHARES("sys.maxsize")},
    ),
    "the same, where an argument asks for torch": Pair(
        {
            "setup.py": SHARES("'--ops' in sys.argv"),
            "a.cpp": "",
            "b.cpp": "#include <torch/all.h>\n",
        },
        {"setup.py": SHARES("sys.maxsize")},
    ),
    "a u8 literal beside a small header of torch's": Pair(
        {"setup.py": PINNED_TO_17, "a.cpp": '#include <ATen/core/a.h>\nconst char* a = u8"a";\n'},
        {"a.cpp": '#include <ATen/ATen.h>\nconst char* a = u8"a";\n'},
    ),
    "a new keyword as a name, where torch is optional": Pair(
        {
            "setup.py": PINNED_TO_17,
            "a.cpp": "#if A\n#include <ATen/ATen.h>\n#endif\nint concept;\n",
        },
        {"a.cpp": "#if A\n#include <ATen/ATen.h>\n#endif\nint idea;\n"},
    ),
    "torch behind a switch, beside old C++": Pair(
        {
            "setup.py": EXTENSION(OLD_STANDARD),
            "a.cpp": LISTS_ERRORS("#ifdef TENSORS\n", "#endif\n"),
        },
        {"a.cpp": LISTS_ERRORS("", "")},
        **WITH_CYTHON,
    ),
    "only DLPack of torch": Pair(
        {"setup.py": STANDARD, "a.cpp": "#include <ATen/dlpack.h>\n"},
        {"a.cpp": "#include <ATen/ATen.h>\n"},
    ),
    "a header that the script writes": Pair(
        {
            "setup.py": EXTENSION_AFTER("open('torchy.h', 'w')", OLD_STANDARD),
            "a.cpp": '#include "torchy.h"\n',
        },
        {"setup.py": EXTENSION_AFTER("", OLD_STANDARD)},
    ),
    "headers that hold only macros": Pair(
        {
            "setup.py": EXTENSION(OLD_STANDARD),
            "a.cpp": "#include <torch/version.h>\n",
        },
        {"a.cpp": "#include <c10/util/Half.h>\n"},
    ),
    "the stable interface": Pair(
        {
            "setup.py": EXTENSION("extra_compile_args=['-std=c++17']"),
            "a.cpp": "#include <torch/csrc/stable/tensor.h>\n",
        },
        {"a.cpp": f"#include <torch/csrc/stable/tensor.h>\n{LIBTORCH}"},
    ),
    "torch only in an example": Pair(
        {
            "setup.py": EXTENSION_OF_ANY(OLD_STANDARD),
            "a.cpp": "",
            "examples/b.cpp": "#include <torch/torch.h>\n",
        },
        {"a.cpp": "#include <torch/extension.h>\n"},
        **WITH_YAML,
    ),
    "a header of the project's that is named for torch": Pair(
        {
            "setup.py": EXTENSION(OLD_STANDARD),
            "a.cpp": '#include "torch_buffer.h"\n',
            "torch_buffer.h": "",
        },
        {"torch_buffer.h": "#include <torch/extension.h>\n"},
        **WITH_SETUPTOOLS,
    ),
    "plain sources from a glob": Pair(
        {
            "setup.py": EXTENSION_WITH_FLAG("sorted(glob('io/*.cpp'))", "-std=c++14"),
            "io/a.cpp": "",
            "ops/b.cpp": "#include <torch/extension.h>\n",
        },
        {"io/c.cpp": "#include <torch/extension.h>\n"},
        **WITH_TORCHVISION,
    ),
    "a branch for AMD": Pair(
        TORCH_KERNEL | old_standard_if("bool(torch.version.hip)"),
        old_standard_if("bool(torch.version.cuda)"),
        os="windows",
    ),
    "a standard that only plain extensions get": Pair(
        {"setup.py": MIXED, "a.cpp": "", "b.pyx": "", "c.cpp": TORCH}, {"a.cpp": TORCH}
    ),
}
LOOK_ALIKES = {
    "a standard for code without torch": {
        "setup.py": f'{IMPORTS_CPP}old = ["-std=c++14"]\n'
        'CppExtension("a", ["a.cpp"])\nCppExtension("b", ["b.cpp"], extra_compile_args=old)\n',
        "a.cpp": "#include <torch/extension.h>\n",
        "b.cpp": "#include <vector>\n",
    },
    "an extension whose source is empty": {
        "setup.py": TORCH_SETUP("CUDAExtension('a', ['a.cu'], extra_compile_args=['-std=c++14'])"),
        "a.cu": "",
    },
}


@pytest.mark.parametrize("name", PAIRS)
def test_only_the_twin_is_fixed(name):
    PAIRS[name].check()


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_a_look_alike_gets_no_edit(name):
    assert not plan(LOOK_ALIKES[name]).changes


def test_only_an_extension_that_uses_torch_loses_its_standard():
    call = "CppExtension('{0}', ['{0}.cpp'], extra_compile_args=[{1}])\n".format
    plain = call("old", "'-std=c++14'")
    files = {"old.cpp": "", "new.cpp": "#include <torch/extension.h>\n"}
    after = fixed("setup.py", TORCH_SETUP(plain + call("new", "'-std=c++14'")), files)
    assert after == TORCH_SETUP(plain + call("new", ""))


def test_a_removed_flag_leaves_the_star_of_its_neighbour():
    script = f'{IMPORTS_CPP}CppExtension("a", [], extra_compile_args=["-std=c++14", *more])\n'
    assert b"extra_compile_args=[*more]" in plan({"setup.py": script}).diff


def test_a_variable_that_may_hold_the_new_standard_stays():
    start = "std = 20\nif old:\n    std = 14\nflags = [f'-std=c++{std}']"
    findings = plan(TORCH_KERNEL | setup_with_flags(start)).findings
    assert "torch-std-flag" not in [f.rule for f in findings]


@pytest.mark.parametrize(
    ("reader", "fix"),
    [("print(std)", "safe"), ("old = std < 20", "unsafe"), ("CppExtension('b', [])", "unsafe")],
)
def test_a_standard_in_a_variable_is_raised(reader, fix):
    files = TORCH_KERNEL | setup_with_flags(f"std = 17\n{reader}\nflags = [f'-std=c++{{std}}']")
    report = plan(files, unsafe=True)
    assert [finding.fix for finding in report.findings if "std" in finding.rule] == [fix]
    assert b"+std = 20\n" in report.diff
