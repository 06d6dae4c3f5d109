"""What `install` does with the pins of a requirements file that this Python cannot meet."""

import re

import pytest
from packages import Site, source_files
from trees import posix_only, write

from archfix.installing.requirements import Wanted

pytestmark = posix_only
FAILS = {"build.sh": "echo 'error: too old'; exit 1\n"}


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def install(site, lines, *flags):
    write(site.folder, {"pins.txt": re.sub(r" (?!--)", "\n", lines)})
    return site.install("-r", "pins.txt", *flags)


def moves(site, lines, *flags):
    """What a dry run would move, and where to."""
    packages = install(site, lines, "--dry-run", "--unsafe-fixes", *flags)[1]
    return {name: p["version"] for name, p in packages.items() if p["moved_from"]}


def offer(site, name, releases, requires=()):
    for version in releases.split():
        site.wheel(name, version, requires)


@pytest.mark.parametrize(
    ("pin", "cap"),
    [("==1.2.*", "1.2"), ("==1.2+cu110", "1.2"), (">=1,<2", "2"), ("~=1.4", "1.4"), (">1", "None")],
)
def test_the_cap_of_a_pin(pin, cap):
    assert str(Wanted.parse(f"lib{pin}").cap) == cap


@pytest.mark.long
def test_each_pin_moves_as_little_as_it_can(site):
    site.sdist("numpy", "1.15")
    offer(site, "numpy", "1.26.0 1.26.4 1.27.0rc1 2.4")
    offer(site, "gone", "2.0 3.0", ["small>=1.2"])
    offer(site, "small", "1.0 1.1 1.2 1.3")
    offer(site, "capped", "1.0 1.1", ["numpy<1.16"])
    offer(site, "capped", "1.2 1.3", ["numpy"])
    offer(site, "fine", "1.0 2.0")
    # pip can take an earlier release of one that has no pin, so that moves nothing.
    site.wheel("free", "1.0")
    site.wheel("free", "2.0", ["numpy>=2", "fine>=2"])
    found = moves(site, "free numpy==1.15 gone<1 small==1.0 capped==1.0 fine==1.0")
    assert found == {"numpy": "1.26.4", "gone": "2.0", "small": "1.2", "capped": "1.2"}


@pytest.mark.long
def test_a_pin_does_not_move_in_vain(site):
    site.wheel("early", "1.0b1")
    write(site.folder / "near", source_files("near", files={"PKG-INFO": "Name: near\nVersion: 1"}))
    site.wheel("works", "1.0", ["early>=1.0b1", "near>=1"])
    site.wheel("leaves", "1.0", ["small>=2", "gone==1"])
    site.wheel("holds", "1.0", ["held<2"])
    site.wheel("pulls", "1.0", ["held>=2"])
    for name in ("works", "leaves"):
        site.wheel(name, "2.0")
    for name in ("small", "held", "twice"):
        offer(site, name, "1.0 2.0 3.0")
    pins = "works==1.0 leaves==1.0 holds==1.0 pulls==1.0 small==1.0 held==1.0 twice==1.0"
    assert moves(site, f"./near {pins} twice>=2") == {"leaves": "2.0", "twice": "2.0"}


@pytest.mark.long
def test_what_is_asked_for_as_it_stands_does_not_move(site):
    for name in ("named", "limited", "listed"):
        site.wheel(name, "2.0")
    write(site.folder, {"limits.txt": "limited<2\n"})
    lines, flags = "named==1.0 limited==1.0 listed==1.0", ("named==1.0", "-c", "limits.txt")
    assert moves(site, lines, *flags) == {"listed": "2.0"}
    assert not moves(site, lines, "--ignore", "stale-pins")
    assert not moves(site, f"listed==1.0 --hash=sha256:{'0' * 64}")
    packages = install(site, lines, "--dry-run", *flags)[1]
    advice = "If its pin can move, this Python has wheels of {} 2.0."
    assert packages["listed"]["notes"] == [advice.format("listed") + " --unsafe-fixes moves it."]
    assert packages["named"]["notes"] == [advice.format("named")]


@pytest.mark.long
def test_lines_that_were_frozen_for_another_machine(site):
    site.wheel("lib", "2.0")
    lines = "lib@file:///nowhere/lib_1625814231433/work dataclasses==0.8 private==1.0"
    packages = install(site, lines, "--dry-run", "--unsafe-fixes")[1]
    found = {name: package["status"] for name, package in packages.items()}
    assert found == {"lib": "to-install", "dataclasses": "passed-over", "private": "failed"}


@pytest.mark.long
def test_a_pin_moves_once_its_build_has_failed_and_a_second_run_builds_nothing(site):
    site.sdist("builds")
    site.sdist("old", files={**FAILS, "PKG-INFO": "Name: old\nRequires-Dist: below<2\n"})
    site.sdist("below")
    site.wheel("below", "2.0")
    site.wheel("old", "2.0", ["below>=2"])
    site.sdist("inner", files=FAILS)
    site.wheel("outer", "1.0", ["inner<2"])
    site.wheel("outer", "1.1", ["inner"])
    for name in ("builds", "inner"):
        site.wheel(name, "2.0")
    site.wheel("torch", "2.14", ["builds>=1"])
    lines = "builds==1.0 old==1.0 outer==1.0 torch==1.4"
    status, packages = install(site, lines, "--unsafe-fixes", "--wheel-dir", "wheels")
    assert status == 0
    assert " ".join(site.installed) == "below-2.0 builds-1.0 inner-2.0 old-2.0 outer-1.1 torch-2.14"
    assert [wheel.name[:10] for wheel in (site.folder / "wheels").iterdir()] == ["builds-1.0"]
    assert packages["old"]["notes"] == ["old 1.0 does not build: error: too old"]
    assert packages["outer"]["notes"] == ["outer==1.0 needs inner<2, which does not build."]
    (site.folder / "ran").unlink()
    status, again = install(site, lines, "--unsafe-fixes")
    assert (status, site.ran, again["old"]["moved_from"]) == (0, set(), "old==1.0")


@pytest.mark.long
def test_a_reviewed_patch_that_does_not_fit_moves_no_pin(site):
    site.sdist("lib")
    site.wheel("lib", "2.0")
    write(site.folder, {"patches/lib-1.0.patch": "--- a/name\n+++ b/name\n@@ -1 +1 @@\n-x\n+y\n"})
    assert not moves(site, "lib==1.0", "--use-patches", "patches")


@pytest.mark.long
def test_a_source_is_built_again_once_numpy_has_moved(site):
    offer(site, "numpy", "1.23 2.0")
    site.sdist("op")
    site.sdist("old", files=FAILS)
    site.wheel("old", "2.0", ["numpy>=2"])
    write(site.folder, {"limits.txt": "other<2\n", "pins.txt": "numpy==1.23\nop\nold==1.0\n"})
    status = site.install("-r", "pins.txt", "--unsafe-fixes", PIP_CONSTRAINT="limits.txt")[0]
    assert (status, site.installed) == (0, ["numpy-2.0", "old-2.0", "op-1.0"])
    assert len(list(site.folder.glob("cache/wheels-1/op-*/*.whl"))) == 2


@pytest.mark.long
def test_a_conflict_that_only_pip_finds_moves_a_pin(site):
    site.wheel("free", "1.0", ["small>=1.1,<2"])
    site.wheel("free", "2.0", ["small>=1.2"])
    offer(site, "small", "1.0 1.1 1.2")
    assert install(site, "small==1.0 free", "--unsafe-fixes")[0] == 0
    assert site.installed == ["free-1.0", "small-1.1"]


@pytest.mark.long
def test_a_wheel_moves_only_to_a_release_that_imports(site):
    codes = {
        "lib": {"1.0": "print('compiled using NumPy 1.x')", "1.1": "old", "1.2": "", "1.3": ""},
        "lost": {"1.0": "old", "1.1": "other"},
        "held": {"1.0": "old", "2.0": ""},
        "kept": {"1.0": "import pkg_resources", "2.0": ""},
    }
    for name, releases in codes.items():
        for version, code in releases.items():
            site.wheel(name, version, files={f"{name}/__init__.py": code})
    site.wheel("setuptools", "80.0", files={"pkg_resources.py": ""})
    site.wheel("setuptools", "84.0")
    site.install("setuptools")
    site.wheel("app", "1.0", ["held==1.0"])
    pins = " ".join(f"{name}==1.0" for name in ("app", *codes))
    status, packages = install(site, pins, "--unsafe-fixes")
    assert status == 0
    assert " ".join(site.installed) == "app-1.0 held-1.0 kept-1.0 lib-1.2 lost-1.0 setuptools-80.0"
    assert "lost is installed, but does not import: NameError" in packages["lost"]["notes"][0]


@pytest.mark.long
def test_a_later_release_is_tried_with_the_source_that_it_needs(site):
    for version, code in (("1.0", "old"), ("2.0", "")):
        site.sdist("parser_base", version)
        needs = [f"parser-base=={version}"]
        site.wheel("conf", version, needs)
        site.wheel("lib", version, [*needs, f"conf=={version}"], {"lib/__init__.py": code})
    assert install(site, "lib==1.0", "--unsafe-fixes")[0] == 0
    assert site.installed == ["conf-2.0", "lib-2.0", "parser_base-2.0"]


@pytest.mark.long
def test_the_pins_of_another_torch_do_not_break_the_one_that_is_kept(site):
    site.wheel("torch", "2.14", ["small>=1.1"])
    offer(site, "small", "1.0 1.1 1.2")
    site.wheel("nvidia_nccl_cu12", "2.0", files={"torch/__init__.py": "broken"})
    for version, torch in (("1.0", "1.4"), ("2.0", "2.14"), ("3.0", "2.15")):
        site.wheel("vision", version, [f"torch=={torch}"])
    site.wheel("flow", "1.0", ["small<1.1"])
    site.wheel("flow", "2.0", ["small"])
    site.install("torch")
    lines = "torch==1.4 small==1.0 nvidia-nccl-cu12==2.0 vision==1.0 flow==1.0"
    status, packages = install(site, lines)
    assert (status, site.installed) == (1, ["small-1.2", "torch-2.14"])
    assert packages["nvidia-nccl-cu12"]["status"] == "passed-over"
    assert packages["small"]["cause"].startswith("torch is kept, and needs small>=1.1")
    assert install(site, lines, "--unsafe-fixes")[0] == 0
    assert site.installed == ["flow-2.0", "small-1.1", "torch-2.14", "vision-2.0"]
    site.wheel("boost", requires=["nvidia-nccl-cu12"])
    status, packages = install(site, f"{lines} boost", "--unsafe-fixes")
    assert status == 1
    assert "torch does not import" in packages["nvidia-nccl-cu12"]["problems"][0]["message"]
