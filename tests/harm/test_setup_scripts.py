"""Setup scripts whose requirements, sources and old imports still work."""

import runpy
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
from snippets import (
    IMPORTS_SETUPTOOLS,
    PLAIN_SETUP,
    TORCH_SETUP,
    WITH_CYTHON,
    WITH_SETUPTOOLS,
    WITH_TORCHVISION,
)
from trees import OPTIONS, Pair, fixed, plan, posix_only, write

from archfix import check

LISTS = (
    IMPORTS_SETUPTOOLS
    + "names = open('requirements.txt').read().split()\n{}setup(install_requires=names)\n"
)
SCRIPT = "{}\nif False:\n    from torch.utils import cpp_extension\n".format


def result_of(text, tmp_path):
    return runpy.run_path(str(write(tmp_path, {"setup.py": text}) / "setup.py"))["result"]


ASKED_SUFFIX = """A := $(shell python -c "print(s.get_config_var('SO'))")\n"""
CYTHON_COMMAND = (
    "from Cython.Distutils import build_ext as base\nclass Own(base):\n"
    "    def build_extension(self, e): self.cython_sources(e.sources, e)\n"
    "setup(cmdclass={{'{}': Own}})\n"
).format
ASKS_FOR_SO = """SO=$(python -c "import sysconfig; print(sysconfig.get_config_var('SO'))")\n"""
NAMED_BY_SUFFIX = (
    "S := $(shell python -c \"import sysconfig; print(sysconfig.get_config_var('SO'))\")\n"
    "a$(S): a.c\n\tgcc -shared a.c -o $@\n"
)

PAIRS = {
    "the same, where a variable names the library": Pair(
        {"Makefile": "N = a\n" + NAMED_BY_SUFFIX.replace("a$(S)", "$(N)$(S)"), "a.py": ""},
        {"a.py": None},
        python_version="3.11",
    ),
    "a library whose suffix would hide a module": Pair(
        {"Makefile": NAMED_BY_SUFFIX, "a.py": ""}, {"a.py": None}, python_version="3.11"
    ),
    "a source that the script copies in": Pair(
        {
            "setup.py": "shutil.copy('core/crc.c', 'vendor')\ncythonize('a.pyx')\n",
            "a.pyx": "# distutils: sources = vendor/crc.c\n",
            "core/crc.c": "",
        },
        {"setup.py": "Extension('a', ['a.pyx', 'core/crc.c'])\n"},
        **WITH_TORCHVISION,
    ),
    "Cython's old method in a command that a build does not run": Pair(
        {"setup.py": CYTHON_COMMAND("cython")},
        {"setup.py": CYTHON_COMMAND("build_ext")},
        library="cython=3.1",
    ),
    "a suffix that a case falls back from": Pair(
        {"b.sh": f'{ASKS_FOR_SO}case "$SO" in\n  .*) ;;\n  *) SO=.so ;;\nesac\ngcc -o a$SO\n'},
        {"b.sh": f"{ASKS_FOR_SO}gcc -o a$SO\n"},
        python_version="3.11",
    ),
    "a suffix whose shape the build tests": Pair(
        {"Makefile": f"{ASKED_SUFFIX}SO := $(or $(filter .%,$(A)),.so)\n"},
        {"Makefile": f"{ASKED_SUFFIX}SO := $(A)\n"},
        python_version="3.11",
    ),
    "requirements that a shell script imports": Pair(
        {
            "setup.py": "from setuptools import setup\n"
            "setup(install_requires=open('requirements.txt').readlines())\n",
            "requirements.txt": "sklearn\n",
            "a.sh": 'for m in $(cat requirements.txt); do python -c "import $m"; done\n',
        },
        {"a.sh": None},
        python_version="3.11",
        library="setuptools=80.0",
    ),
    "a suffix of None on both sides": Pair(
        {
            "a.sh": "cc -o a`python -c \"print(s.get_config_var('SO'))\"` a.c\n",
            "a.py": "load('a{}'.format(s.get_config_var('SO')))\n",
        },
        {"a.py": None},
        python_version="3.11",
    ),
    "requirements that a script imports": Pair(
        {
            "setup.py": "from setuptools import setup\n"
            "setup(install_requires=open('requirements.txt').readlines())\n",
            "requirements.txt": "sklearn\n",
            "check.py": "for name in open('requirements.txt'):\n    __import__(name.strip())\n",
        },
        {"check.py": None},
        python_version="3.11",
        library="setuptools=80.0",
    ),
    "a version that a makefile spells too": Pair(
        {"setup.py": f"{IMPORTS_SETUPTOOLS}setup(version='1.0-cuda9')\n"}
        | {"Makefile": "check:\n\ttar xf a-1.0-cuda9.tar.gz\n"},
        {"Makefile": None},
        **WITH_SETUPTOOLS,
    ),
    "a list that conda reads too": Pair(
        {"setup.py": LISTS.format(""), "requirements.txt": "pytorch\n"}
        | {"env.sh": "conda install --file requirements.txt\n"},
        {"env.sh": "conda activate a\npip install -r requirements.txt\n"},
        **WITH_SETUPTOOLS,
    ),
    "a requirement that another script knows": Pair(
        {"setup.py": PLAIN_SETUP("").replace("()", "(install_requires=read('requirements.txt'))")}
        | {"requirements.txt": "pickle\n", "a.py": "open('requirements.txt')\n{'pickle': 1}\n"},
        {"a.py": None},
        **WITH_CYTHON,
    ),
    "a requirement that the script translates": Pair(
        {"setup.py": LISTS.format("names.remove('pytorch')\n"), "requirements.txt": "pytorch\n"},
        {"setup.py": LISTS.format("")},
        **WITH_SETUPTOOLS,
    ),
    "a source that the script writes": Pair(
        {
            "setup.py": "write('table.c')\ncythonize('a.pyx')\n",
            "a.pyx": "# distutils: sources = table.c\n",
        },
        {"lib/table.c": "", "a.pyx": "# distutils: sources = ../old/table.c\n"},
        **WITH_TORCHVISION,
    ),
}
LOOK_ALIKES = {
    "an old keyword that is only tried": {
        "setup.py": TORCH_SETUP("try:\n    include_paths(cuda=True)\nexcept TypeError:\n    pass"),
        "a.cu": "",
    },
    "its own include_paths": {
        "setup.py": TORCH_SETUP("import mine\nmine.include_paths(cuda=True)").replace("*", "load"),
        "a.cu": "",
    },
}


@pytest.mark.parametrize("name", PAIRS)
def test_only_the_twin_is_fixed(name):
    PAIRS[name].check()


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_a_look_alike_gets_no_edit(name):
    assert not plan(LOOK_ALIKES[name]).changes


@pytest.mark.parametrize(
    "lines",
    [
        "from pkg_resources import parse_version as parse\nresult = parse('1.2')",
        "import pkg_resources\nresult = pkg_resources.parse_version('1.2')",
    ],
)
def test_pkg_resources_is_still_used_where_it_exists(lines, tmp_path, monkeypatch):
    after = fixed("setup.py", SCRIPT(lines))
    monkeypatch.setitem(sys.modules, "pkg_resources", SimpleNamespace(parse_version=len))
    assert result_of(after, tmp_path) == 3
    monkeypatch.setitem(sys.modules, "pkg_resources", None)
    monkeypatch.setitem(sys.modules, "setuptools", SimpleNamespace())
    assert result_of(after, tmp_path).minor == 2


@pytest.mark.filterwarnings("error")
def test_load_source_reads_any_file_and_registers_the_module(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"VERSION": "number = 7\n"}))
    monkeypatch.setattr(sys, "modules", dict(sys.modules))
    lines = (
        "import imp, sys\nimp.load_source('mine', pathname='VERSION')\n"
        "result = sys.modules['mine'].number"
    )
    assert result_of(fixed("setup.py", SCRIPT(lines)), tmp_path) == 7


@pytest.mark.parametrize(
    ("lines", "fix"),
    [
        ("from pkg_resources import get_distribution as g\ng('torch').version", "safe"),
        (
            "from pkg_resources import get_distribution as g\ndef f(n):\n    g(n)\nf('torch')",
            "safe",
        ),
        (
            "from pkg_resources import get_distribution as g\ndef f(n):\n    g(n)\nf('a>1')",
            "unsafe",
        ),
        ("from pkg_resources import get_distribution as g\ng('torch>=1')", "manual"),
        ("from pkg_resources import get_distribution as g\ng('torch').location", "manual"),
        ("import imp\nreload = False\nimp.reload(a)", "manual"),
        ("import imp\ngetattr(imp, 'reload')", "manual"),
        ("if a: from imp import load_source", "manual"),
        ("if sys.version_info < (3, 4):\n    import imp", None),
        ("try:\n    import imp\nexcept Exception:\n    pass", None),
    ],
)
def test_a_stand_in_is_safe_only_where_it_does_the_same(lines, fix):
    assert [f.fix for f in plan({"setup.py": SCRIPT(lines)}).findings] == ([fix] if fix else [])


@posix_only
@pytest.mark.parametrize(("link", "place"), [("csrc", "native"), ("csrc/b.c", "../native/b.c")])
def test_a_source_behind_a_link_is_there(tmp_path, link, place):
    files = {
        "a.pyx": "# distutils: sources = csrc/b.c\n",
        "setup.py": "cythonize('a.pyx')\nExtension('b', ['native/b.c'])\n",
        "native/b.c": "int b;\n",
    }
    options = replace(OPTIONS, python_version="3.13", library=("cython=3.0",))
    assert b"-# distutils" in check(write(tmp_path, files), options).diff
    (tmp_path / link).parent.mkdir(exist_ok=True)
    (tmp_path / link).symlink_to(place)
    assert b"-# distutils" not in check(tmp_path, options).diff
