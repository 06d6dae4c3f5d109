"""C from an old Cython, in a tree that lacks its source."""

import os
import subprocess
import sys

import pytest
from compilers import assert_builds, assert_fails, building_for, need
from trees import plan, write

import archfix
from archfix.catalogue import load_catalogue

PLAIN = """# cython: binding=True, language_level=3
cdef class Counter:
    cdef public long long count
    def __dealloc__(self): pass
    def add(self, long long step, times=1):
        self.count += step * times
        return f"{self.count:5}!"
def squares(limit):
    for n in range(limit):
        try:
            raise KeyError(n)
        except KeyError:
            yield n * n
def both(set seen):
    yield from (n for n in seen.union([2]))
def fail():
    raise ValueError
"""
USES_PLAIN = """import a, inspect
try:
    a.fail()
except ValueError as error:
    line = error.__traceback__.tb_next.tb_lineno
names = inspect.getargs(a.Counter.add.__code__).args
print(a.Counter().add(2**40, 2), [*a.squares(3)], [*a.both({1})], line, names)
"""
WITH_NUMPY = """import numpy as np
cimport numpy as np
def size(np.dtype kind, double[:] row):
    return kind.itemsize, kind.names, row[1], np.float
"""
USES_NUMPY = "import a, numpy\nprint(a.size(numpy.dtype('i2,f4'), numpy.arange(2.0)))\n"
NUMPY_HEADERS = "-I$(python -c 'import numpy; print(numpy.get_include())')"


@pytest.mark.parametrize(
    ("python", "flags", "source", "program", "printed"),
    [
        *(
            (python, "", PLAIN, USES_PLAIN, "2199023255552! [0, 1, 4] [1, 2] 17 ['self', 'step'")
            for python in ("python", "python3.13")
        ),
        (
            "python",
            NUMPY_HEADERS,
            WITH_NUMPY,
            USES_NUMPY,
            "(6, ('f0', 'f1'), 1.0, <class 'float'>)",
        ),
    ],
    ids=["plain", "plain on 3.13", "NumPy"],
)
def test_real_output_builds_and_runs(tmp_path, python, flags, source, program, printed):
    cython = need(os.environ.get("ARCHFIX_TEST_OLD_CYTHON"), "Cython 0.29.21")
    need((3, 11) <= sys.version_info < (3, 13), "a Python that runs that Cython, and refuses its C")
    tree = write(tmp_path / "tree", {"a.pyx": source, "use.py": program})
    # With -S it takes its own declarations of NumPy, as it did then.
    subprocess.run([sys.executable, "-S", f"{cython}/cython.py", "a.pyx"], cwd=tree, check=True)
    (tree / "a.pyx").unlink()
    build = building_for(python, "a", flags)
    write(tmp_path, {"log": assert_fails(build, tree)})
    archfix.apply(tree, archfix.Options(cuda="13.0", python=sys.executable), log=tmp_path / "log")
    assert_builds(build, tree)
    assert printed in assert_builds(f"{python} -X dev use.py", tree)


EXAMPLE = load_catalogue()["old-cython-output"].example


def test_with_its_source_it_is_left_to_cython():
    assert not plan({**EXAMPLE.broken, "a.pyx": ""}, log=EXAMPLE.log).diff


def test_one_error_mends_every_such_file():
    files = {**EXAMPLE.broken, "more/b.c": EXAMPLE.broken["a.c"]}
    changed = [change.path for change in plan(files, log=EXAMPLE.log).changes]
    assert changed == ["a.c", "archfix_cython.h", "more/archfix_cython.h", "more/b.c"]


@pytest.mark.torch
@pytest.mark.parametrize("listed", ["[Extension('a', [os.path.join('.', 'a.pyx')])]", "'*.pyx'"])
def test_a_script_that_misses_its_pyx_gets_the_c(tmp_path, listed):
    script = (
        "import os\nfrom Cython.Build import cythonize\nfrom setuptools import Extension, setup\n"
        f"setup(ext_modules=cythonize({listed}), py_modules=[])\n"
    )
    tree = write(tmp_path / "tree", {"setup.py": script, "a.pyx": "print('size %d' % 2)\n"})
    assert_builds("python -m cython a.pyx && rm a.pyx", tree)
    options = archfix.Options(cuda="13.0", python=sys.executable)
    assert not archfix.check(tree, options).findings
    build = "CFLAGS=-O0 python setup.py -q build_ext -i && python -c 'import a'"
    write(tmp_path, {"log": assert_fails(build, tree)})
    archfix.apply(tree, options, log=tmp_path / "log")
    assert "size 2" in assert_builds(build, tree)
