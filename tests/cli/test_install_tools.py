"""What a build runs with, and when an earlier one stands in for it."""

import pytest
from compilers import assert_builds
from packages import Site, source_files
from trees import checkout, git, posix_only, write

pytestmark = [posix_only, pytest.mark.long]


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def checking(program):
    return {"check.py": program, "build.sh": "python check.py\n"}


def status_of(site, *arguments, **variables):
    return site.install(*arguments, **variables)[1]["op"]["status"]


def test_a_tool_brings_no_other_numpy_to_a_source_that_compiles(site):
    for version in ("1.0", "2.0"):
        site.wheel("numpy", version)
        site.wheel("scipy", version, [f"numpy>={version}"])
    site.install("numpy==1.0")
    expecting = "import numpy\nassert numpy.version == '{}'".format
    site.sdist("op", files={"a.c": "", **checking(expecting("1.0"))}, tools=["scipy"])
    site.sdist("plain", files=checking(expecting("2.0")), tools=["scipy>=2"])
    assert site.install("op", "plain")[0] == 0


def test_a_build_with_tools_has_the_prefix_of_the_environment(site):
    site.wheel("six")
    files = source_files("op", tools=["six"])
    files["backend.py"] += f"import six, sys\nassert sys.prefix == {str(site.folder / 'env')!r}\n"
    site.archive("op", "1.0", files)
    assert status_of(site, "op") == "built"


def test_tools_stay_out_of_the_prefix_that_pip_is_given(site):
    site.wheel("six")
    site.sdist("op", files=checking("import six"), tools=["six"])
    assert status_of(site, "op", PIP_PREFIX=str(site.folder / "env")) == "built"
    assert site.installed == ["op-1.0"]


def test_a_tool_that_cannot_be_had_is_not_said_to_have_been_used(site):
    site.sdist("op", files=checking("import six"), tools=["absent"])
    assert site.install("op")[1]["op"]["notes"] == [
        "Its build might pass with six, but pip says: No matching distribution found for six",
        "Its build lacked absent; pip says: No matching distribution found for absent",
    ]


def test_a_folder_is_built_again_for_other_flags_or_linked_code(site):
    write(site.folder, {"vendor/v.h": "1", "vendor/train.log": "1"})
    folder = write(site.folder / "op", source_files("op", files={"build.sh": "cat linked/v.h\n"}))
    (folder / "linked").symlink_to("../vendor")
    assert status_of(site, "./op") == "built"
    write(site.folder, {"vendor/train.log": "2"})
    assert status_of(site, "./op") == "cached"
    assert status_of(site, "./op", CPPFLAGS="-DOTHER") == "built"
    write(site.folder, {"vendor/v.h": "2"})
    assert status_of(site, "./op") == "built"


def test_what_a_run_writes_into_a_folder_is_no_change_to_it(site):
    write(site.folder / "op", source_files("op", files={"own/a.h": "", "build.sh": "cat own/a.h"}))
    flags = (
        "./op",
        "--wheel-dir",
        "op/own",
        "--save-patches",
        "op/own",
        "--cache-dir",
        "op/.cache/archfix",
    )
    assert [status_of(site, *flags) for _ in range(2)] == ["built", "cached"]


def test_a_new_tag_counts_where_the_version_comes_from_git(site):
    files = source_files("op", files={"setup.cfg": "[versioneer]\n"})
    clone = checkout(site.folder / "op", files)
    assert status_of(site, f"op @ git+{clone.as_uri()}") == "built"
    git(clone, "tag", "2.0")
    assert status_of(site, f"op @ git+{clone.as_uri()}") == "built"


def test_a_damaged_wheel_in_the_cache_is_built_again(site):
    write(site.folder / "op", source_files("op"))
    site.install("./op")
    next(site.folder.glob("cache/*/*/*.whl")).write_bytes(b"")
    assert status_of(site, "./op") == "built"


def test_2to3_is_run_where_no_setuptools_has_it(site):
    assert_builds("python3.13 -m venv --without-pip new", site.folder)
    site.python = site.folder / "new/bin/python"
    converts = "def main(fixers, words):\n    open('converted', 'w').write(' '.join(words))\n"
    site.wheel("fissix", files={"fissix/main.py": converts, "appdirs.py": ""})
    refuses = (
        "if 'True' in open('setup.py').read():\n"
        "    exit('error in op setup command: use_2to3 is invalid.')\n"
        "words = open('converted').read().split()\n"
        "assert 'op/old.py' in words and 'setup.py' not in words\n"
    )
    files = {"setup.py": "extra['use_2to3'] = True\n", "op/old.py": "", **checking(refuses)}
    site.sdist("op", files=files)
    assert status_of(site, "op") == "built"


def test_cython_is_hidden_from_a_script_that_can_do_without_its_missing_sources(site):
    site.wheel("Cython")
    script = (
        "try:\n    import Cython\nexcept ImportError:\n    pass\n"
        "else:\n    raise ValueError(\"'op/*.pyx' doesn't match any files\")\n"
    )
    site.sdist("op", files={"setup.py": script, "build.sh": "python setup.py\n"})
    assert status_of(site, "op") == "built"


def test_numpys_distutils_is_lent_where_numpy_has_none(site):
    assert_builds("python3.13 -m venv --without-pip new", site.folder)
    site.python = site.folder / "new/bin/python"
    site.wheel("numpy", "2.2.6", files={"numpy/distutils/__init__.py": ""})
    for name, version in (("numpy", "2.6"), ("setuptools", "68.2.2"), ("wheel", "0.44")):
        site.wheel(name, version)
    site.install("numpy")
    site.sdist("op", files=checking("import numpy.distutils\nassert numpy.version == '2.6'"))
    assert status_of(site, "op") == "built"
    assert site.installed == ["numpy-2.6", "op-1.0"]


def test_a_build_does_not_write_through_a_link_to_code(site):
    write(site.folder, {"shared.py": "mine"})
    folder = write(site.folder / "op", source_files("op", files={"build.sh": "echo > shared.py"}))
    (folder / "shared.py").symlink_to("../shared.py")
    assert status_of(site, "./op") == "built"
    assert (site.folder / "shared.py").read_text() == "mine"
