"""What `install` tries on a source that no small patch mends."""

import sys

import pytest
from packages import Site, source_files
from trees import checkout, git, posix_only, write

from archfix.installing.declared import declared_by
from archfix.installing.unshipped import stand_in_for

pytestmark = posix_only


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def running(program):
    return {"build.py": program, "build.sh": "python build.py\n"}


def test_the_libraries_of_a_computed_list_are_known_before_the_build(tmp_path):
    record = "enum34\nscikit-learn>=0.17\n\n[plots]\nPillow\n"
    files = {"setup.py": "setup(install_requires=read())", "op.egg-info/requires.txt": record}
    assert declared_by(write(tmp_path, files)).requires == []
    write(tmp_path, {"PKG-INFO": "Name: op\n"})
    assert declared_by(tmp_path).requires == ["scikit-learn>=0.17"]


def test_requirements_come_from_the_sdists_own_record(tmp_path):
    assert stand_in_for("requirements.txt", tmp_path, "1.0") is None
    record = 'six\n\n[:os_name == "nt"]\ncolorama\n\n[plots]\nmatplotlib\n'
    write(tmp_path, {"op.egg-info/requires.txt": record})
    expected = 'six\ncolorama; os_name == "nt"\n'
    assert stand_in_for("requirements.txt", tmp_path, "1.0") == expected


@pytest.mark.parametrize(
    "name", ["kernel.cu", "CMakeLists.txt", "weights.bin", "requirements-docker.txt", "nvcc"]
)
def test_nothing_stands_in_for_a_file_that_matters(tmp_path, name):
    assert stand_in_for(name, tmp_path, "1.0") is None


@pytest.mark.long
def test_a_source_gets_the_files_and_the_repository_that_it_lacks(site):
    program = (
        "import subprocess\nopen('../README.md'), open('docs/README.md')\n"
        "tag = subprocess.check_output(['git', 'describe'], text=True)\n"
        "assert tag.strip() == 'v' + open('VERSION').read()\n"
    )
    site.sdist("op", files=running(program))
    status, packages = site.install("op")
    assert (status, len(packages["op"]["notes"])) == (0, 4)
    site.python = site.new_python("second")
    again = site.install("op")[1]["op"]
    assert (again["status"], again["notes"]) == ("cached", packages["op"]["notes"])


@pytest.mark.long
def test_a_subfolder_that_asks_git_is_built_with_its_clones_tags(site):
    script = {"build.sh": 'git describe --tags >> "$RAN"\n', "setup.py": "# git describe\n"}
    files = {f"op/{path}": text for path, text in source_files("op", files=script).items()}
    clone = checkout(site.folder / "clone", files)
    git(clone, "tag", "v2.0")
    site.install("./clone/op")
    git(clone, "tag", "-d", "v2.0")
    git(clone, "tag", "v2.1")
    site.install("./clone/op")
    assert site.ran == {"op", "v2.0", "v2.1"}


@pytest.mark.long
def test_no_file_is_made_outside_the_source_or_in_an_editable_folder(site):
    site.sdist("op", files=running(f"open({str(site.folder / 'README.md')!r})\n"))
    own = source_files("own", files=running("open('README.md')\n"))
    own["backend.py"] += "build_editable = build_wheel\n"
    write(site.folder / "own", own)
    packages = site.install("op", "-e", "own")[1]
    assert ["README.md" in package["cause"] for package in packages.values()] == [True, True]
    assert not list(site.folder.rglob("README.md"))


@pytest.mark.long
def test_undeclared_and_older_tools_stay_out_of_the_environment(site):
    for name, version in (("six", "1.0"), ("wheel", "0.44"), ("setuptools", "84.0")):
        site.wheel(name, version)
    site.wheel("setuptools", "57.5.0")
    site.wheel("setuptools", "68.2.2")
    program = (
        "import six, setuptools\nif setuptools.version > '7': from setuptools import convert_path\n"
    )
    site.sdist("op", files=running(program), tools=["setuptools"])
    site.sdist("late", files=running(program), tools=["setuptools>=77"])
    packages = site.install("op", "late")[1]
    assert (packages["late"]["status"], site.installed) == ("failed", ["op-1.0"])


@pytest.mark.long
@pytest.mark.skipif(sys.version_info >= (3, 13), reason="Cython 0.29 does not know this Python")
def test_a_source_that_todays_cython_refuses_gets_the_last_before_3(site):
    for version in ("0.29.37", "3.1"):
        site.wheel("Cython", version)
    program = "import Cython\nif Cython.version > '3': raise AttributeError('cython_sources')\n"
    site.sdist("op", files=running(program), tools=["Cython"])
    site.sdist("late", files=running(program), tools=["Cython>=3"])
    packages = site.install("op", "late")[1]
    assert (packages["late"]["status"], site.installed) == ("failed", ["op-1.0"])


@pytest.mark.long
def test_a_bundled_pybind11_that_fails_is_replaced(site):
    members = {
        "pybind11/__init__.py": "def get_include(): return __path__[0]\n",
        "pybind11/pybind11/pybind11.h": "int renewed;\n",
    }
    site.wheel("pybind11", "2.13", files=members)
    files = {
        "lib/pybind11/pybind11.h": "#error too old\n",
        "op.cpp": "#include <pybind11/pybind11.h>\nint copy = renewed;\n",
        "build.sh": "g++ -Ilib -fsyntax-only op.cpp\n",
    }
    site.sdist("op", files=files)
    assert (site.install("op")[0], site.installed) == (0, ["op-1.0"])


@pytest.mark.long
def test_cmake_is_shown_the_environments_torch(site):
    site.wheel("torch", "2.14", files={"torch/share/cmake/Torch/TorchConfig.cmake": ""})
    project = (
        "cmake_minimum_required(VERSION 3.20)\nproject(op NONE)\nfind_package(Torch REQUIRED)\n"
    )
    site.sdist("op", files={"CMakeLists.txt": project, "build.sh": "cmake -B build\n"})
    assert site.install("torch", "op")[0] == 0


@pytest.mark.long
def test_old_pins_build_nothing_in_vain(site):
    site.wheel("torch", "2.14")
    site.wheel("numpy", "2.4")
    site.sdist("numpy", "1.15")
    record = "Name: op\nVersion: 1.0\nRequires-Dist: torch==1.4\nRequires-Dist: numpy==1.15\n"
    site.sdist("op", files={"PKG-INFO": record}, requires=["numpy"])
    site.install("torch")
    assert "torch 2.14 is kept" in site.install("op")[1]["op"]["cause"]
    assert not site.ran
    assert (site.install("op", "--unsafe-fixes")[0], site.ran) == (0, {"op"})


@pytest.mark.long
def test_an_sdist_without_its_own_header_is_named_as_the_cause(site):
    for name, header in (("op", "op.h"), ("other", "library.h")):
        files = {"op.cpp": f'#include "{header}"\n', "build.sh": "g++ -c op.cpp\n"}
        site.sdist(name, files=files)
    packages = site.install("op", "other")[1]
    assert "its sdist lacks op.h" in packages["op"]["cause"]
    assert "does not find library.h" in packages["other"]["cause"]
