"""The projects in examples/ fail, and build after the command that their README gives."""

import re
import shutil

import pytest
from compilers import assert_builds, assert_fails
from trees import ROOT, archfix

ROWS = re.findall(r"(?m)^\| `([\w-]+)` .* `(--.*)` \|$", (ROOT / "examples/README.md").read_text())
BUILDS = {
    "old-cmake": "cmake --fresh -B build && cmake --build build",
    "torch-extension": "python setup.py build_ext --inplace && python -c 'import torch, twice'",
    "old-paper": "python setup.py build_ext --inplace && python demo.py",
    "windows-flags": "cmake-standin --no-repeats",
    "ceil-div": "x86_64-w64-mingw32-g++ -I. -c grid.cpp",
    "include-guard": "nvcc -c area.cu",
    # libstdc++ keeps the type, as deprecated; libc++ and MSVC drop it.
    "own-rule": "g++ -Werror=deprecated-declarations -c count.cpp",
}
LONG = [pytest.mark.torch, pytest.mark.slow]


def test_every_example_is_listed():
    folders = {path.name for path in (ROOT / "examples").iterdir() if path.is_dir()}
    assert folders == set(dict(ROWS)) == set(BUILDS)


@pytest.mark.parametrize(
    ("name", "flags"),
    [pytest.param(*row, id=row[0], marks=LONG * ("--torch 2" in row[1])) for row in ROWS],
)
def test_example(name, flags, tmp_path):
    project = shutil.copytree(ROOT / "examples" / name, tmp_path / "examples" / name)
    assert_fails(BUILDS[name], project)
    done = archfix("apply", "--strict", "--repo", project, *flags.split(), cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert_builds(BUILDS[name], project)
