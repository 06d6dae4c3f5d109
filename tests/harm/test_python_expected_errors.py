"""Old Python whose failure a caller or an importer expects."""

import pytest
from snippets import (
    OLD_NUMPY,
    WITH_CYTHON,
    WITH_NUMPY,
    WITH_SETUPTOOLS,
    WITH_TORCHVISION,
    WITH_YAML,
)
from trees import Pair, plan

BY_PATH = "for path in glob('plugins/*.py'):\n    {}\n".format
EXECUTES = "spec.loader.exec_module(module)"
PROPERTY = "import collections\nclass Rows:\n    @property\n    def kind(self):\n"
PROPERTY += "        return collections.Iterable\n"
CALLER = "import old\ntry:\n    old.f()\nexcept {}:\n    new()\n".format
OPTIONAL = {
    "fast/__init__.py": "from .sums import total\n",
    "fast/sums.py": "from collections import Iterable\ntotal = Iterable\n",
    "main.py": "try:\n    from fast import total\nexcept ImportError:\n    total = sum\n",
}
PLUG_IN = "importlib.import_module(found.name)"
PLUG_INS = "import importlib, pkgutil\nfor found in pkgutil.iter_modules(__path__):\n    {}\n"
TRIED = "try:\n        {}\n    except ImportError:\n        pass"
IN_TURN = "def old():\n    import cPickle\n    return cPickle\nfor way in (old, new):\n    {}\n"
CALLED = "def old():\n    import cPickle\n    return cPickle\ntry:\n    old()\nexcept {}\n"
FAST = "import numpy\ndef mean(x):\n    return numpy.float(x).mean()\n"
CAREFUL = "import fast\ndef mean(x):\n    try:\n        {}\n    except{}:\n        {}\nmean(1)\n"
IMPORTER = "import torch\ntry:\n    import a\nexcept {}:\n    a = None\n"
LOAD = "importlib.import_module(name)"
LOADER = "import importlib\nfor name in ('pack.old', 'pack.new'):\n    {}\n"

REPORTED = (
    "import pickle, torch\ndef load():\n    return pickle.load(open('a'))\n"
    "words = None\ntry:\n    words = load()\nexcept Exception:\n    print('no cache')\n"
)
TRIED_MASK = (
    "import torch\ntry:\n    x.masked_fill(torch.ones(1).byte(), 0)\nexcept {}:\n    new = True\n"
).format
TRIED_PICKLE = (
    "import pickle, torch\ntry:\n    a = pickle.load(open('a'))\nexcept {}:\n    a = []\n"
).format
OR_ELSE = (
    "import numpy\ndef or_else(f):\n    def call():\n        try:\n            return f()\n"
    "        except {}:\n            return 0\n    return call\n"
    "@or_else\ndef count():\n    return numpy.product([2])\n"
).format
SETS_A_TYPE = "#include <Python.h>\nvoid f(PyObject* a) {{ Py_TYPE(a) = 0; {}(1); }}\n".format
ABORTS = "def rows():\n    yield 1\n    raise StopIteration\n"

PAIRS = {
    "a Cython module that is only tried": Pair(
        {
            "fast.pyx": "from collections import Iterable\n",
            "main.py": OPTIONAL["main.py"],
        },
        {"main.py": "from fast import total\n"},
        **WITH_CYTHON,
    ),
    "an optional extension that would build and not load": Pair(
        {
            "setup.py": "setup(ext_modules=[Extension('a', ['a.c'], optional=True)])\n",
            "a.c": SETS_A_TYPE("PyInt_FromLong"),
        },
        {"a.c": SETS_A_TYPE("PyLong_FromLong")},
        **WITH_NUMPY,
    ),
    **{
        f"a generator that is read {place}": Pair(
            {"a.py": ABORTS + reader.format("Exception")},
            {"a.py": ABORTS + reader.format("KeyError")},
            **WITH_NUMPY,
        )
        for place, reader in {
            "under a name": "made = rows()\ntry:\n    list(made)\nexcept {}:\n    pass\n",
            "by a function": "def load(given):\n    try:\n        return list(given)\n"
            "    except {}:\n        return []\nload(rows())\n",
        }.items()
    },
    **{
        f"a script whose status decides, by {ending}": Pair(
            {"old.py": "from numpy import asfarray\n", "run.sh": f"python old.py {ending}\n"},
            {"run.sh": "python old.py || failed=1\n"},
            **WITH_NUMPY,
        )
        for ending in ("&& entry=a.py", "2>/dev/null || python new.py")
    },
    "a cache that is made anew after a handler has reported it": Pair(
        {"a.py": REPORTED + "if words is None:\n    words = []\n"},
        {"a.py": REPORTED + "if words is None:\n    exit()\n"},
        **WITH_NUMPY,
    ),
    "a decorator that falls back": Pair(
        {"a.py": OR_ELSE("AttributeError")}, {"a.py": OR_ELSE("OSError")}, library="numpy=2.4"
    ),
    "a probe that another script starts": Pair(
        {
            "old.py": "from numpy import product\n",
            "a.py": "is_old = subprocess.call([python, 'old.py']) == 0\n",
        },
        {"a.py": "subprocess.check_call([python, 'old.py'])\n"},
        library="numpy=2.4",
    ),
    "a script whose status CMake asks for": Pair(
        {
            "CMakeLists.txt": "execute_process(COMMAND python old.py\n"
            "  RESULT_VARIABLE IS_NEW ERROR_QUIET)\n",
            "old.py": "import numpy\nnumpy.float\n",
        },
        {"CMakeLists.txt": "execute_process(COMMAND python old.py OUTPUT_VARIABLE TEXT)\n"},
        **WITH_NUMPY,
    ),
    "a module whose import answers a question": Pair(
        {
            "old.py": "from numpy import float_\n",
            "Makefile": 'A := $(shell python -c "import old" && echo yes)\n',
        },
        {"Makefile": None},
        library="numpy=2.4",
    ),
    "a pattern that is tried in place": Pair(
        {"a.py": "import re\ntry:\n    re.compile('a(?i)')\nexcept re.error:\n    late = False\n"},
        {"a.py": "import re\ntry:\n    re.compile('a(?i)')\nexcept OSError:\n    late = False\n"},
        python_version="3.11",
    ),
    "a mask that is tried in place": Pair(
        {"a.py": TRIED_MASK("RuntimeError")}, {"a.py": TRIED_MASK("KeyError")}
    ),
    "a mode that is tried in place": Pair(
        {"a.py": "try:\n    open('a', 'rU')\nexcept ValueError:\n    mode = 'r'\n"},
        {"a.py": "try:\n    open('a', 'rU')\nexcept OSError:\n    mode = 'r'\n"},
        python_version="3.11",
    ),
    "a handler for the base of pickle's error": Pair(
        {"a.py": TRIED_PICKLE("UnicodeError")},
        {"a.py": TRIED_PICKLE("OSError")},
        python_version="3.11",
    ),
    "a script whose status answers a question": Pair(
        {
            "old.py": "from numpy import float_\n",
            "Makefile": "OLD = $(shell python old.py && echo 1)\n",
        },
        {"Makefile": "all:\n\tpython old.py\n"},
        python_version="3.11",
        library="numpy=2.1",
    ),
    "an import that a shell tries": Pair(
        {"run.sh": "if python -c 'import old'; then a; fi\n", "old.py": OLD_NUMPY},
        {"run.sh": "python old.py\n"},
        **WITH_CYTHON,
    ),
    "a plug-in that is tried by its path": Pair(
        {"plugins/old.py": OLD_NUMPY}
        | {"main.py": BY_PATH(f"try:\n        {EXECUTES}\n    except Exception:\n        pass")},
        {"main.py": BY_PATH(EXECUTES)},
        **WITH_CYTHON,
    ),
    "a property that may be absent": Pair(
        {"rows.py": PROPERTY, "main.py": "getattr(rows, 'kind', list)\n"},
        {"main.py": "getattr(rows, 'kind')\n"},
        **WITH_NUMPY,
    ),
    "a manager that ignores the error": Pair(
        {"a.py": "with ignoring(ImportError):\n    import __builtin__\n"},
        {"a.py": "with timing(imports):\n    import __builtin__\n"},
        **WITH_NUMPY,
    ),
    "a caller that expects an old import": Pair(
        {"old.py": "def f():\n    import cPickle\n", "a.py": CALLER("ImportError")},
        {"b.py": "import old\nold.f()\n"},
        **WITH_YAML,
    ),
    "a caller that expects a missing argument": Pair(
        {"old.py": "import yaml\ndef f():\n    yaml.load(s)\n", "a.py": CALLER("TypeError")},
        {"a.py": CALLER("ImportError")},
        **WITH_YAML,
    ),
    "a caller that expects an old name": Pair(
        {"old.py": "import torch\ndef f():\n    basestring\n", "a.py": CALLER("NameError")},
        {"a.py": CALLER("Exception")},
        **WITH_YAML,
    ),
    "an import that is tried two modules up": Pair(
        OPTIONAL, {"tool.py": "import fast\n"}, **WITH_SETUPTOOLS
    ),
    "a plug-in that is found by listing its folder": Pair(
        {
            "pack/__init__.py": PLUG_INS.format(TRIED.format(PLUG_IN)),
            "pack/old.py": "import cPickle\ncPickle\n",
        },
        {"pack/__init__.py": PLUG_INS.format(PLUG_IN)},
        **WITH_TORCHVISION,
    ),
    "functions that are tried in turn": Pair(
        {"a.py": IN_TURN.format(TRIED.format("way()"))},
        {"a.py": IN_TURN.format("way()")},
        **WITH_TORCHVISION,
    ),
    "a caller that falls back": Pair(
        {"a.py": CALLED.format("ImportError:\n    new()")},
        {"a.py": CALLED.format("ImportError:\n    sys.exit('Install it')")},
        **WITH_TORCHVISION,
    ),
    "a caller that does not quit": Pair(
        {"a.py": CALLED.format("ImportError:\n    new()")},
        {"a.py": CALLED.format("ImportError:\n    quit()")},
        **WITH_TORCHVISION,
    ),
    "a module that a test expects to fail": Pair(
        {
            "a.py": "import numpy\nnumpy.float\n",
            "b.py": "with raises(AttributeError):\n    import a\n",
        },
        {"b.py": "import a\n"},
        **WITH_TORCHVISION,
    ),
    "a caller that catches just this error": Pair(
        {"a.py": CALLED.format("ImportError:\n    new()")},
        {"a.py": CALLED.format("Exception:\n    clean_up()")},
        **WITH_TORCHVISION,
    ),
    "a caller that returns another result after any error": Pair(
        {"fast.py": FAST, "a.py": CAREFUL.format("return fast.mean(x)", " Exception", "return x")},
        {"a.py": CAREFUL.format("return fast.mean(x)", " Exception", "return 1")},
        **WITH_TORCHVISION,
    ),
    "a caller that assigns another result": Pair(
        {"fast.py": FAST, "a.py": CAREFUL.format("y = fast.mean(x)", "", "y = slow()")},
        {"a.py": CAREFUL.format("y = fast.mean(x)", "", "failed = True")},
        **WITH_TORCHVISION,
    ),
    "a caller that gives the work to another function": Pair(
        {"fast.py": FAST, "a.py": CAREFUL.format("fast.mean(x)", "", "slow(x)")},
        {"a.py": CAREFUL.format("fast.mean(x)", "", "print(x)")},
        **WITH_TORCHVISION,
    ),
    "an importer that expects old syntax": Pair(
        {"a.py": "x.cuda(async=True)\n", "b.py": IMPORTER.format("(ImportError, SyntaxError)")},
        {"b.py": IMPORTER.format("ImportError")},
        **WITH_TORCHVISION,
    ),
    "an importer that expects an old name": Pair(
        {"a.py": "xrange(3)\n", "b.py": IMPORTER.format("Exception")},
        {"c.py": "import a\n"},
        **WITH_TORCHVISION,
    ),
    "a module that is tried by its name": Pair(
        {
            "a.py": LOADER.format(f"try:\n        {LOAD}\n    except ImportError:\n        pass"),
            "pack/old.py": "from torch._six import inf\nprint(inf)\n",
        },
        {"a.py": LOADER.format(LOAD)},
        **WITH_TORCHVISION,
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_only_the_twin_is_fixed(name):
    PAIRS[name].check()


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": "import numpy\nwith reraised(ValueError):\n    numpy.float(1)\n"},
        {"rows.py": PROPERTY, "main.py": "hasattr(other, 'kind')\nprint(rows.kind)\n"},
    ],
    ids=["another error", "read directly"],
)
def test_a_mere_likeness_holds_no_fix_back(files):
    assert plan(files, **WITH_NUMPY).diff
