"""What setuptools, pip and Python refuse in an old package's setup script."""

import pytest
from trees import fixed, plan

from archfix.builds.requirement_text import mended

TARGET = {"python_version": "3.12", "library": "setuptools=84"}
SCRIPT = "from setuptools import setup\n{}\nsetup({})\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("numpy>=1.16.*", "numpy>=1.16"),
        ("numpy >=1.16 <2 ; os_name == 'nt'", "numpy >=1.16,<2 ; os_name == 'nt'"),
        ("torch>=1.4.0+cu101", "torch>=1.4.0"),
        ("tqdm>='4.0'", "tqdm>=4.0"),
        ("six>=1.", "six>=1"),
        ("pytorch>=1.2", "torch>=1.2"),
        ("sklearn==0.0", "scikit-learn"),
        ("math", ""),
    ],
)
def test_a_refused_requirement_is_mended(old, new):
    assert mended(old) == new


@pytest.mark.parametrize(
    "line",
    [
        "numpy==1.*",
        "torch==1.4.0+cu101",
        "pytorch-lightning",
        "pytorch @ file:///wheels/own.whl",
        "argparse",
        "numpy=>1",
        "git+file:///op.git",
        "",
    ],
)
def test_any_other_stays(line):
    assert mended(line) == line


def test_requirements_are_followed_through_variables():
    old = SCRIPT.format("base = ['a>=1.*']\nwords = ['os']", "install_requires=base + ['os', 'b']")
    new = old.replace("1.*", "1").replace("['os', 'b']", "['', 'b']")
    assert fixed("setup.py", old, **TARGET) == new
    assert fixed("setup.py", old, library="setuptools=65 wheel=0.38") == old
    assert fixed("setup.py", old, library="setuptools=65") == new


def test_only_the_lists_that_the_script_reads_are_mended():
    script = SCRIPT.format("", "install_requires=open('requirements.txt').readlines()")
    files = {
        "setup.py": script,
        "requirements.txt": "os\r\npytorch  # 1.2\r\n# sklearn\r\n",
        "conda-requirements.txt": "pytorch\n",
        "setup.cfg": "[options]\npython_requires = >=3.6.*\ninstall_requires =\n#\n  sklearn\n",
    }
    assert {change.path: change.after for change in plan(files, **TARGET).changes} == {
        "requirements.txt": b"torch  # 1.2\r\n# sklearn\r\n",
        "setup.cfg": b"[options]\npython_requires = >=3.6\ninstall_requires =\n#\n  scikit-learn\n",
    }


@pytest.mark.parametrize(
    ("old", "new"), [("1.0-cuda9", "1.0+cuda9"), ("", "0.0.0"), ("dev", "0.0.0+dev")]
)
def test_a_version_is_mended_in_the_call_alone(old, new):
    script = SCRIPT.format(f"VERSION = '{old}'", "version=VERSION")
    assert fixed("setup.py", script, **TARGET) == script.replace("=VERSION", f'="{new}"')


@pytest.mark.parametrize("version", ["1.0-beta", "v2.1", "1.0-1", "0.3.dev0+abc"])
def test_a_valid_version_stays(version):
    assert not plan({"setup.py": SCRIPT.format("", f"version='{version}'")}, **TARGET).findings


def test_a_setup_function_of_the_project_is_left_alone():
    script = "from tools import setup\nsetup(version='dev', install_requires=['os'])\n"
    assert not plan({"setup.py": script}, **TARGET).findings


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (r"re.search(r'^v\s(.*)$(?sm)', text)", r"re.search(r'(?sm)^v\s(.*)$', text)"),
        ("re.compile('a' 'b(?i)')", "re.compile('(?i)a' 'b')"),
        (r"re.compile(r'a[(?i)]'), re.compile(r'(a\(?i)'), re.compile('(?i)a'), own('a(?i)')", ""),
        ("re.compile('a # not (?i)', re.X)", ""),
    ],
)
def test_flags_move_to_the_start_of_a_pattern(old, new):
    assert fixed("a.py", f"import re\n{old}\n", **TARGET) == f"import re\n{new or old}\n"


def test_the_mode_u_goes_only_from_pythons_own_open():
    old = "import io\nio.open('a', mode='U')\nopen('a', 'rbU')\narchive.open('a', 'rU')\n"
    assert fixed("a.py", old, **TARGET) == old.replace("'U'", "'r'").replace("rbU", "rb")
    assert fixed("a.py", old, python_version="3.10") == old


@pytest.mark.parametrize(
    ("before", "arguments"),
    [
        ("v = 'unknown'\nexec(open('version.py').read())", "version=v"),
        ("v = 'unknown'\nfrom version import *", "version=v"),
        ("needs = ['sklearn', 'json']\nlist(map(__import__, needs))", "install_requires=needs"),
        ("", "data_files=['requirements.txt'], install_requires=find()"),
        ("print(open('requirements.txt').read())", "install_requires=['six']"),
    ],
)
def test_what_may_mean_something_else_stays(before, arguments):
    files = {"setup.py": SCRIPT.format(before, arguments), "requirements.txt": "pytorch\n"}
    assert not plan(files, **TARGET).changes


SEVERAL = "AssertionError: Exactly one .egg-info should have been produced, but found 2"


def test_joined_calls_keep_the_entries_of_each():
    calls = (
        "setup(name='a', package_data={'': ['*.a']})\nsetup(name='b', package_data={'': ['*.b']})"
    )
    report = plan({"setup.py": f"from setuptools import setup\n{calls}\n"}, log=SEVERAL, **TARGET)
    given = {}
    exec(report.changes[0].after.partition(b"\n")[2], {"setup": given.update})
    assert given == {"name": "b", "package_data": {"": ["*.a", "*.b"]}}


@pytest.mark.parametrize("more", ["ext_package='b'", "install_requires=['a>=1']", "**rest"])
def test_calls_that_would_act_on_each_other_are_not_joined(more):
    script = SCRIPT.format("setup(name='a')", f"name='b', {more}")
    assert not plan({"setup.py": script}, log=SEVERAL, **TARGET).changes


def test_a_blank_may_follow_setup():
    one = "import setuptools as tools\ntools.setup (python_requires = '>=3.5.*')\n"
    assert fixed("setup.py", one, **TARGET) == one.replace(".*", "")
    two = "from setuptools import setup\nsetup (name='a')\nsetup (name='b')\n"
    assert plan({"setup.py": two}, log=SEVERAL, **TARGET).changes


def test_the_setting_so_stays_where_none_is_no_error():
    old = "import sysconfig\nprint('%s' % sysconfig.get_config_var('SO'))\n"
    assert fixed("a.py", old, **TARGET) == old


@pytest.mark.parametrize(
    "test", ["python_version_tuple() < ('3', '4')", "python_version() < '3.4'"]
)
def test_platforms_version_is_compared_as_numbers(test):
    script = "import platform, sys\nif {}:\n    raise RuntimeError('Too old')\n".format
    new = fixed("setup.py", script(f"platform.{test}"), python_version="3.11")
    assert new == script("sys.version_info[:2] < (3, 4)")
    assert not plan({"setup.py": script(f"platform.{test}")}, python_version="3.9").diff


def test_a_bound_is_mended_in_a_list_that_has_other_readers():
    script = SCRIPT.format("extras = {'a': ['cv>=3.']}\nprint(extras)", "extras_require=extras")
    assert fixed("setup.py", script, library="setuptools=82") == script.replace("3.'", "3'")
