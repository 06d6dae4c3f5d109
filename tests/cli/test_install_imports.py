"""What `install` does where a dependency is why a built package does not import."""

import shlex

import pytest
from packages import Site, need_setuptools, source_files
from trees import posix_only, write

pytestmark = [posix_only, pytest.mark.long]

# Its wheel holds the module as it is in the tree, so a patch shows.
PACKS = (
    "import json, pathlib\n"
    "file, members = json.loads(pathlib.Path('wheel.json').read_text())\n"
    "members |= {str(p): p.read_text() for p in pathlib.Path().glob('*/*.py')}\n"
    "pathlib.Path('wheel.json').write_text(json.dumps([file, members]))\n"
)
PACKING = {"pack.py": PACKS, "build.sh": "python pack.py\n"}


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def offer(site, name, code, requires=()):
    files = {f"{name}/__init__.py": code, **PACKING}
    site.archive(name, "1.0", source_files(name, files=files, requires=requires))


def release(site, name, codes, requires=()):
    for version, code in codes.items():
        site.wheel(name, version, requires, {f"{name}/__init__.py": code})


@pytest.mark.parametrize(
    ("use", "new"),
    [
        ("from lib import old", ""),
        ("import lib\nlib.old", ""),
        ("from lib import old\nold(1)", "def old(a, b): pass"),
        ("import lib\nlib.old(1)", "def old(a): raise TypeError('regenerate your code')"),
    ],
)
def test_the_newest_release_that_works_is_taken(site, use, new):
    old = "def old(a): pass"
    release(site, "lib", {"1.0": old, "1.1": old, "1.1.1": old, "1.2": new, "2.0": new, "2.1": new})
    offer(site, "op", use, ["lib"])
    status, packages = site.install("op")
    assert (status, site.installed) == (0, ["lib-1.1.1", "op-1.0"])
    assert packages["op"]["notes"] == [
        "It does not import with lib 2.1, so it got lib==1.1.1. Add that to your requirements."
    ]


def test_two_dependencies_go_back_together(site):
    release(site, "base", {"1.0": "old = 1", "2.0": ""})
    release(site, "lib", {"1.0": "from base import old", "2.0": ""}, ["base"])
    offer(site, "op", "from lib import old", ["lib"])
    site.install("op")
    assert site.installed == ["base-1.0", "lib-1.0", "op-1.0"]


@pytest.mark.parametrize(
    "why", ["was there", "is pinned", "a wheel needs it", "an import needs it"]
)
def test_a_release_that_is_wanted_stays(site, why):
    release(site, "lib", {"1.0": "old = 1", "2.0": "new = 1"})
    offer(site, "op", "from lib import old", ["lib"])
    offer(site, "built", "from lib import new", ["lib"])
    site.wheel("ready", requires=["lib>=2"])
    if why == "was there":
        site.install("lib")
    others = {"is pinned": ["lib==2.0"], "a wheel needs it": ["ready"], "was there": []}
    notes = site.install("op", *others.get(why, ["built"]))[1]["op"]["notes"]
    assert "lib-2.0" in site.installed
    assert len(notes) == 1 and "cannot import name 'old'" in notes[0]


def test_nothing_goes_back_if_the_import_still_fails(site):
    release(site, "lib", {"1.0": "old = 1", "2.0": ""})
    offer(site, "op", "from lib import old\nimport stranger", ["lib"])
    site.install("op")
    assert site.installed == ["lib-2.0", "op-1.0"]


def offer_scipy(site):
    release(site, "scipy", {"1.5": "habit = 1\ndef log2(x): return 'old'", "1.14": ""}, ["numpy"])
    files = {"numpy/lib/__init__.py": "", "numpy/lib/scimath.py": "def log2(x): return 'new'\n"}
    files["numpy/__init__.py"] = "import numpy.lib.scimath\n"
    site.wheel("numpy", "2.0", files=files)


def test_a_library_that_comes_after_the_build_has_a_say_in_the_patch(site):
    offer_scipy(site)
    offer(site, "op", "from scipy import log2\nx = log2(1)\n", ["scipy"])
    site.install("op")
    assert "scipy-1.14" in site.installed
    assert site.evaluate("import op; print(op.x)") == "new"


def test_a_patch_for_the_newer_release_is_made_again(site):
    offer_scipy(site)
    offer(site, "op", "from scipy import log2\nfrom scipy import habit\nx = log2(habit)\n")
    assert "build 1, with 1 of its files patched" in site.run("op", "scipy").stderr
    assert site.evaluate("import op; print(op.x)") == "old"


def test_a_cached_wheel_is_not_used_with_another_release_of_its_library(site):
    offer_scipy(site)
    offer(site, "op", "from scipy import log2\nx = log2(1)\n")
    assert "scimath" in site.install("op", "scipy")[1]["op"]["diff"]
    site.python = site.new_python("second")
    assert site.install("op", "scipy==1.5")[1]["op"]["diff"] == ""


def test_a_broken_wheel_is_named_with_the_command_that_patches_it(site):
    broken = "from collections import Mapping\nclass Table(Mapping): pass\n"
    release(site, "lib", {"1.0": broken})
    offer(site, "lib", broken)
    offer(site, "op", "import lib", ["lib==1.0"])
    advice = site.install("op")[1]["op"]["notes"][1]
    assert site.ran == {"op"}
    site.install(*shlex.split(advice.partition("archfix install")[2]))
    assert site.evaluate("import op; print(1)") == "1"


def test_a_name_that_came_and_went_is_found(site):
    release(site, "lib", {"0.1": "", "1.0": "old = 1", "1.1": "old = 1", "2.0": "", "2.1": ""})
    offer(site, "op", "from lib import old", ["lib"])
    site.install("op")
    assert site.installed == ["lib-1.1", "op-1.0"]


@pytest.mark.parametrize(("old", "kept"), [("", "lib-2.0"), ("old = 1", "lib-1.0")])
def test_a_release_that_first_misses_a_library_is_judged_with_it(site, old, kept):
    site.wheel("six")
    release(site, "lib", {"1.0": f"import six\n{old}", "2.0": ""})
    offer(site, "op", "from lib import old", ["lib"])
    site.install("op")
    assert site.installed == [kept, "op-1.0", *(["six-1.0"] if old else [])]


def test_the_report_is_of_the_final_state(site):
    release(site, "lib", {"1.0": "old = other = 1", "2.0": ""})
    offer(site, "first", "from lib import old", ["lib"])
    offer(site, "second", "from lib import other", ["lib"])
    offer(site, "broken", "from collections import Set\nimport stranger\nSet", ["lib"])
    packages = site.install("broken", "first", "second")[1]
    assert not packages["second"]["notes"] and "stranger" in packages["broken"]["notes"][0]


def test_nothing_goes_back_beside_the_users_own_project(site):
    release(site, "lib", {"1.0": "old = 1", "2.0": ""})
    offer(site, "op", "from lib import old", ["lib"])
    own = source_files("own")
    own["backend.py"] += "build_editable = build_wheel\n"
    write(site.folder / "own", own)
    site.install("op", "-e", "own")
    assert "lib-2.0" in site.installed


def test_a_patch_keeps_its_name_when_it_is_made_again(site):
    offer_scipy(site)
    code = "from scipy import log2\nfrom scipy import habit\nx = log2(habit)\n"
    write(site.folder / "repo", source_files("op", files={"op/__init__.py": code, **PACKING}))
    site.install("./repo", "scipy", "--save-patches", "saved")
    assert [(p.name, p.read_text()) for p in (site.folder / "saved").iterdir()] == [
        ("repo.patch", "")
    ]


def test_a_library_that_no_import_reaches_is_loaded_too(site):
    code = "int gone(void);\nint PyInit_x(void) { return gone(); }\n"
    script = "gcc -shared -fPIC x.c -o op/x.so\n"
    site.sdist("op", files={"x.c": code, "build.sh": script, "op/keep": ""})
    done = site.run("op")
    assert done.returncode == 0 and "undefined symbol: gone" in done.stdout


def test_a_warning_about_the_driver_hides_no_failure(site):
    warns = "import warnings\nwarnings.warn('Found no NVIDIA driver')\n"
    release(site, "lib", {"1.0": f"{warns}old = 1", "2.0": warns})
    offer(site, "op", "from lib import old", ["lib"])
    site.install("op")
    assert site.installed == ["lib-1.0", "op-1.0"]


def test_a_wheel_that_was_asked_for_is_not_broken_for_a_source(site):
    release(site, "lib", {"1.0": "old = 1", "2.0": "new = 1"})
    release(site, "modern", {"1.0": "from lib import new"}, ["lib"])
    offer(site, "op", "from lib import old", ["lib"])
    site.install("op", "modern")
    assert site.installed == ["lib-2.0", "modern-1.0", "op-1.0"]


def test_a_setuptools_that_this_run_brought_goes_back_for_pkg_resources(site):
    site.wheel("setuptools", "80.0", files={"pkg_resources.py": ""})
    site.wheel("setuptools", "84.0")
    offer(site, "op", "import pkg_resources", ["setuptools"])
    site.install("op")
    assert site.installed == ["op-1.0", "setuptools-80.0"]


def test_a_package_that_reads_its_arguments_gets_none(site):
    offer(site, "op", "import argparse\nargparse.ArgumentParser().parse_args()")
    assert site.install("op")[1]["op"]["notes"] == []


def test_a_declared_library_is_not_called_undeclared(site):
    offer(site, "op", "import six", ["six"])
    (note,) = site.install("op", "--no-deps")[1]["op"]["notes"]
    assert note.endswith("It needs six: install that too")


def test_a_version_that_pip_cannot_pin_stops_no_repair(site):
    packages = next(site.python.parent.parent.glob("lib/*/site-packages"))
    write(packages, {"odd-1.1build1.dist-info/METADATA": "Name: odd\nVersion: 1.1build1\n"})
    site.wheel("six")
    offer(site, "op", "import six")
    site.install("op")
    assert "six-1.0" in site.installed


@pytest.mark.parametrize("code", ["", "import stranger"])
def test_an_editable_package_is_imported(site, code):
    need_setuptools()
    script = "from setuptools import setup\nsetup(name='own', version='1', packages=['models'])\n"
    write(site.folder / "own", {"setup.py": script, "models/__init__.py": code})
    site.python = site.new_python("shared", sharing=True)
    status, packages = site.install("-e", "own")
    failure = "models is installed, but does not import: ModuleNotFoundError: No module named"
    assert (status, packages["own"]["notes"]) == (0, [f"{failure} 'stranger'"] if code else [])


def test_advice_on_a_wheel_asks_for_the_index_options_and_does_not_show_them(site):
    release(site, "lib", {"1.0": "from collections import Set"})
    offer(site, "op", "import lib", ["lib"])
    advice = site.install("op", "-f", site.index)[1]["op"]["notes"][-1]
    assert "with this run's index options" in advice and str(site.index) not in advice
