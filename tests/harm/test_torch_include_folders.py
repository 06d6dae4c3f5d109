"""Relative include folders of torch extensions that must stay as they are."""

import pytest
from snippets import (
    EXTENSION,
    EXTENSION_AFTER,
    EXTENSION_OF_ANY,
    EXTENSION_WITH_FLAG,
    IMPORTS_BUILD,
    IMPORTS_CUDA,
    WITH_SETUPTOOLS,
    WITH_TORCHVISION,
    WITH_YAML,
)
from trees import Pair, fixed, plan

FOLDER = IMPORTS_CUDA + "CppExtension('a', ['a.cpp'], include_dirs=['include'])\n"
LOADS = (
    "from torch.utils.cpp_extension import load\nload('a', ['a.cpp'], extra_cflags=['-Iinc']{})\n"
).format
TWO_HEADERS = {"a.cpp": '#include "a.h"\n', "include/a.h": "", "cpu/a.h": ""}
FOLDERS = (
    IMPORTS_BUILD + "dirs = ['include']\n{}\nCppExtension('a', ['a.cpp'], include_dirs=dirs)\n"
)
LIBRARY_PATHS = "from torch.utils.cpp_extension import library_paths\nlibrary_paths(True)\n"

PAIRS = {
    "a library folder that is taken by its position": Pair(
        {"setup.py": LIBRARY_PATHS.replace("(True)", "(True)[-1]")}, {"setup.py": LIBRARY_PATHS}
    ),
    "a runtime that the script makes": Pair(
        {"setup.py": LIBRARY_PATHS + "os.system('ar rcs emu/libcudart.a a.o')\n"},
        {"setup.py": LIBRARY_PATHS},
    ),
    "a folder that -iquote supplies": Pair(
        {
            "setup.py": EXTENSION("include_dirs=['inc'], extra_compile_args=['-iquote', HERE]"),
            "a.cpp": '#include "sizes.h"\n',
            "inc/sizes.h": "",
        },
        {"setup.py": EXTENSION("include_dirs=['inc']")},
    ),
    "a copy of what torch brings": Pair(
        {
            "setup.py": FOLDER,
            "a.cpp": "#include <pybind11/stl.h>\n",
            "include/pybind11/stl.h": "",
            "include/own.h": "",
        },
        {"a.cpp": "#include <own.h>\n"},
    ),
    "a folder of stand-ins for Windows": Pair(
        {
            "setup.py": EXTENSION_AFTER("", "include_dirs=['win32']"),
            "a.cpp": '#include "unistd.h"\n',
            "win32/unistd.h": "",
        },
        {"a.cpp": '#include "own.h"\n', "win32/own.h": ""},
    ),
    "a folder below build_directory": Pair(
        {"jit.py": LOADS(", build_directory=here"), "a.cpp": '#include "b.h"\n', "inc/b.h": ""},
        {"jit.py": LOADS("")},
    ),
    "a folder that would hide another's header": Pair(
        TWO_HEADERS | {"setup.py": EXTENSION("include_dirs=['include', join(here, 'cpu')]")},
        {"setup.py": EXTENSION("include_dirs=['include', 'cpu']")},
    ),
    "a flag that would hide another folder's header": Pair(
        TWO_HEADERS | {"setup.py": EXTENSION("extra_compile_args=['-Iinclude', f'-I{here}/cpu']")},
        {"setup.py": EXTENSION("extra_compile_args=['-Iinclude']")},
    ),
    "a folder beside ninja's": Pair(
        {"setup.py": EXTENSION("extra_compile_args=['-I../made']"), "a.cpp": ""},
        {"setup.py": EXTENSION("extra_compile_args=['-Imade']")},
    ),
    **{
        f"a folder that hides the system's header, in {option[:12]}": Pair(
            {
                "setup.py": EXTENSION_OF_ANY(option),
                "a.cpp": "#include <stdint.h>\n",
                "x/stdint.h": "",
            },
            {"b.cpp": "#include <own.h>\n", "x/own.h": ""},
            **WITH_YAML,
        )
        for option in ("extra_compile_args=['-Ix']", "include_dirs=['x']")
    },
    "a copy of a header that the system has": Pair(
        {
            "setup.py": EXTENSION("include_dirs=['compat']"),
            "a.cpp": "#include <byteswap.h>\n",
            "compat/byteswap.h": "",
        },
        {"a.cpp": "#include <swaps.h>\n", "compat/swaps.h": ""},
        **WITH_SETUPTOOLS,
    ),
    "folders that the script completes": Pair(
        {
            "setup.py": FOLDERS.format("dirs = [f'{ROOT}/{d}' for d in dirs]"),
            "a.cpp": '#include "a.h"\n',
            "include/a.h": "",
        },
        {"setup.py": FOLDERS.format("dirs = [d for d in dirs if d]")},
        **WITH_TORCHVISION,
    ),
    "a folder in the build folder": Pair(
        {
            "setup.py": EXTENSION_WITH_FLAG("['a.cpp']", "-Imade")
            + "write(self.build_temp, 'made')\n"
        },
        {"setup.py": EXTENSION_WITH_FLAG("['a.cpp']", "-Imade")},
        **WITH_TORCHVISION,
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_only_the_twin_is_fixed(name):
    PAIRS[name].check()


@pytest.mark.parametrize(
    "name",
    [
        "a folder that would hide another's header",
        "a flag that would hide another folder's header",
        "a folder beside ninja's",
    ],
)
def test_a_missing_header_settles_the_need_for_a_folder(name):
    assert plan(
        PAIRS[name].working, log="a.cpp:1:10: fatal error: a.h: No such file or directory\n"
    ).diff


def test_a_folder_for_nvcc_does_not_hide_the_hosts_header():
    script = IMPORTS_CUDA + "CUDAExtension('a', ['a.cu'], extra_compile_args={'nvcc': ['-Igpu']})\n"
    files = {"a.cu": "#include <backend.h>\n", "gpu/backend.h": ""}
    assert "include_dirs" in fixed("setup.py", script, files)
    after = fixed("setup.py", script, files | {"cpu/backend.h": ""})
    assert "abspath('gpu')" in after and "include_dirs" not in after
