"""Python that works as it is, each beside a twin that does not and is fixed."""

import pytest
from trees import assert_only_the_twin_is_fixed, fixed

TARGET = {
    "python_version": "3.13",
    "torch": "2.14",
    "library": "numpy=2.4 pyyaml=6.0 torchvision=0.29 cython=3.0",
}
CALLED = "def old():\n    import cPickle\n    return cPickle\ntry:\n    old()\nexcept {}\n"
LOADER = "import importlib\nfor name in ('pack.old', 'pack.new'):\n    {}\n"
LOAD = "importlib.import_module(name)"
PATCH = "import numpy\ndef restore(module):\n    module.float = module.float32\nrestore({})\n"
FEED = "class Feed:\n    def __next__(self):\n        return next(self.rest)\n"
FEED += "    def next(self):\n        return {}\n"
LOSS = "import torch\nf = torch.nn.MSELoss()\n{}\nloss = f(a, b)\nloss.data[0]\n"
BY_VERSION = "import torchvision\nif float(torchvision.__version__[:3]) > 0.7:\n    import {}\n"
BY_VERSION += "else:\n    raise SystemExit\n"
RANK = "parser.add_argument('--local-rank')\n"
SAMPLER = "from torch.utils.data import Sampler\nclass Logged(Sampler):\n"
SAMPLER += "    def __init__(self, data):\n        super().__init__(data)\n"
SETUP = "from torch.utils.cpp_extension import BuildExtension, CppExtension\n"
WITH_FLAG = SETUP + "CppExtension('a', {}, extra_compile_args=['-O2', '{}'])\n"
FOLDERS = SETUP + "dirs = ['include']\n{}\nCppExtension('a', ['a.cpp'], include_dirs=dirs)\n"
FAST = "import numpy\ndef mean(x):\n    return numpy.float(x).mean()\n"
CAREFUL = "import fast\ndef mean(x):\n    try:\n        {}\n    except{}:\n        {}\nmean(1)\n"
IMPORTER = "import torch\ntry:\n    import a\nexcept {}:\n    a = None\n"
TWO_WAYS = (
    "import sys\nis_old = sys.version[:3] < '3.4'\nif not is_old:\n    new()\nelse:\n    {}\n"
)
CONVOLUTION = (
    "from torch.nn.modules.conv import _ConvNd\nclass C(_ConvNd):\n"
    "    def __init__(self):\n        super().__init__(a, b, c, d, e, f, g, h, i, j)\n"
)
ZOO = {
    "a.py": "import torch, zoo.nets\n",
    "zoo/__init__.py": "",
    "zoo/nets.py": "from registry import MODELS\n",
    "zoo/registry.py": "MODELS = {}\n",
}
ON_PATH = "import os, sys, zoo\ndef add(folder):\n    sys.path.insert(0, folder)\n{}\n".format
WIDTH = "class Width:\n    def __truediv__(self, by):\n        return {}\nBASE = Width()\n".format
PLUG_INS = "import importlib, pkgutil\nfor found in pkgutil.iter_modules(__path__):\n    {}\n"
PLUG_IN = "importlib.import_module(found.name)"
IN_TURN = "def old():\n    import cPickle\n    return cPickle\nfor way in (old, new):\n    {}\n"
TRIED = "try:\n        {}\n    except ImportError:\n        pass"
MASKED = "import torch, ops\n{}.masked_fill(x, y.byte(), 0)\n"
OPTIONS = "class Options:\n    def add_argument(self, {}, **more):\n        pass\n"
MOCKED = "import yaml\nfrom unittest import mock\nmock.patch.object(yaml, {!r}, f)\n"

# The project that works, and what makes it one that does not.
CASES = {
    "a folder without __init__.py": (
        {"a.py": "from Queue.ring import Ring\nRing\n", "Queue/ring.py": ""},
        {"a.py": "import cPickle\ncPickle\n"},
    ),
    "a plug-in that is found by listing its folder": (
        {
            "pack/__init__.py": PLUG_INS.format(TRIED.format(PLUG_IN)),
            "pack/old.py": "import cPickle\ncPickle\n",
        },
        {"pack/__init__.py": PLUG_INS.format(PLUG_IN)},
    ),
    "functions that are tried in turn": (
        {"a.py": IN_TURN.format(TRIED.format("way()"))},
        {"a.py": IN_TURN.format("way()")},
    ),
    "next with a keyword": (
        {"a.py": "import torch\nit = iter(feed)\nit.next(size=5)\n"},
        {"a.py": "import torch\nit = iter(feed)\nit.next()\n"},
    ),
    "its own masked_fill": ({"a.py": MASKED.format("ops")}, {"a.py": MASKED.format("torch")}),
    "a script in the package with no test of __main__": (
        ZOO | {"zoo/train.py": "import nets\nprint(nets)\n"},
        {"zoo/train.py": "import nets\n"},
    ),
    "its own add_argument": (
        {
            "a.py": "import torch\ninit_process_group()\noptions.add_argument('--local_rank')\n",
            "options.py": OPTIONS.format("name"),
        },
        {"options.py": OPTIONS.format("*names")},
    ),
    "a function that is mocked outside the tests": (
        {"a.py": "import yaml\nyaml.load(f)\n", "main.py": MOCKED.format("load")},
        {"main.py": "", "tests/test_a.py": MOCKED.format("load")},
    ),
    "a caller that falls back": (
        {"a.py": CALLED.format("ImportError:\n    new()")},
        {"a.py": CALLED.format("ImportError:\n    sys.exit('Install it')")},
    ),
    "a caller that does not quit": (
        {"a.py": CALLED.format("ImportError:\n    new()")},
        {"a.py": CALLED.format("ImportError:\n    quit()")},
    ),
    "a module that a test expects to fail": (
        {
            "a.py": "import numpy\nnumpy.float\n",
            "b.py": "with raises(AttributeError):\n    import a\n",
        },
        {"b.py": "import a\n"},
    ),
    "a caller that catches just this error": (
        {"a.py": CALLED.format("ImportError:\n    new()")},
        {"a.py": CALLED.format("Exception:\n    clean_up()")},
    ),
    "a caller that returns another result after any error": (
        {"fast.py": FAST, "a.py": CAREFUL.format("return fast.mean(x)", " Exception", "return x")},
        {"a.py": CAREFUL.format("return fast.mean(x)", " Exception", "return 1")},
    ),
    "a caller that assigns another result": (
        {"fast.py": FAST, "a.py": CAREFUL.format("y = fast.mean(x)", "", "y = slow()")},
        {"a.py": CAREFUL.format("y = fast.mean(x)", "", "failed = True")},
    ),
    "a caller that gives the work to another function": (
        {"fast.py": FAST, "a.py": CAREFUL.format("fast.mean(x)", "", "slow(x)")},
        {"a.py": CAREFUL.format("fast.mean(x)", "", "print(x)")},
    ),
    "an importer that expects old syntax": (
        {"a.py": "x.cuda(async=True)\n", "b.py": IMPORTER.format("(ImportError, SyntaxError)")},
        {"b.py": IMPORTER.format("ImportError")},
    ),
    "an importer that expects an old name": (
        {"a.py": "xrange(3)\n", "b.py": IMPORTER.format("Exception")},
        {"c.py": "import a\n"},
    ),
    "a misread version whose branch works": (
        {"a.py": TWO_WAYS.format("old()")},
        {"a.py": TWO_WAYS.format("sys.exit('Too old')")},
    ),
    "a misread version whose branch has only public names": (
        {"a.py": TWO_WAYS.format("from torchvision.ops import nms")},
        {"a.py": TWO_WAYS.format("from torchvision.ops import _new_empty_tensor as e; e()")},
    ),
    "a stand-in that would load the library early": (
        {"a.py": "def f():\n    import numpy\n    numpy.sctypes\n"},
        {"a.py": "import numpy\ndef f():\n    numpy.sctypes\n"},
    ),
    "a package that is put on the path by its module": (
        ZOO | {"paths.py": ON_PATH("add(os.path.dirname(zoo.__file__))")},
        {"paths.py": ON_PATH("add(os.path.dirname(__file__))")},
    ),
    "a package that is put on the path by a listing": (
        ZOO | {"paths.py": ON_PATH("for name in os.listdir():\n    add(name)")},
        {"paths.py": ON_PATH("add('lib')\nprint(os.listdir())")},
    ),
    "a package that is put on the path from below": (
        ZOO | {"zoo/tools/run.py": ON_PATH("add('..')")},
        {"zoo/tools/run.py": ON_PATH("add('../..')")},
    ),
    "an imported object with its own division": (
        {
            "units.py": WIDTH("self.table[by]"),
            "a.py": "import torch\nfrom units import BASE\ntorch.zeros(BASE / 2)\n",
        },
        {"a.py": "import torch\ntorch.zeros(size / 2)\n"},
    ),
    "a class whose quotient is an integer": (
        {"units.py": WIDTH("self.n // by"), "a.py": "import torch\ntorch.zeros(size / 2)\n"},
        {"units.py": WIDTH("Width(self.n / by)")},
    ),
    "an iterator whose two methods only end alike": (
        {
            "feed.py": FEED.format("next(self.rest)").replace(
                "next(self):", "next(self):\n        f()"
            ),
            "a.py": "import torch\nbatches = iter(feed)\nbatches.next()\n",
        },
        {"feed.py": FEED.format("next(self.rest)")},
    ),
    "an option that a script shortens": (
        {
            "a.py": "import torch\nparser.add_argument('--local_rank')\ninit_process_group()\n",
            "run.sh": "python a.py --local 0\n",
        },
        {"run.sh": "git config --local a b\npython a.py --local_rank 0\n"},
    ),
    "a sampler whose base is patched": (
        {"a.py": SAMPLER, "b.py": "import torch\ntorch.utils.data.sampler.Sampler.__init__ = f\n"},
        {"b.py": "import torch\nOther.__init__ = f\n"},
    ),
    "a convolution whose base is patched": (
        {"a.py": CONVOLUTION + "setattr(_ConvNd, '__init__', f)\n"},
        {"a.py": CONVOLUTION},
    ),
    "a module that is tried by its name": (
        {
            "a.py": LOADER.format(f"try:\n        {LOAD}\n    except ImportError:\n        pass"),
            "pack/old.py": "from torch._six import inf\nprint(inf)\n",
        },
        {"a.py": LOADER.format(LOAD)},
    ),
    "a library that is patched through a parameter": (
        {"compat.py": PATCH.format("numpy"), "a.py": "import numpy\nnumpy.float\n"},
        {"compat.py": PATCH.format("settings")},
    ),
    "a class with its own division": (
        {
            "shapes.py": "class Shape:\n    def __truediv__(self, stride): ...\n",
            "a.py": "import torch\nfrom shapes import Shape\ntorch.zeros(Shape(4) / 2)\n",
        },
        {"a.py": "import torch\ntorch.zeros(size / 2)\n"},
    ),
    "an iterator with its own next": (
        {
            "feed.py": FEED.format("next(self.rest, None)"),
            "a.py": "import torch\nbatches = iter(feed)\nbatches.next()\n",
        },
        {"feed.py": FEED.format("self.__next__()")},
    ),
    "a loss whose reduction is set later": (
        {"a.py": LOSS.format("f.reduction = 'none'")},
        {"a.py": LOSS.format("")},
    ),
    "a maximum of two": (
        {"a.py": "import torch\ntorch.max(*pair).data[0]\n"},
        {"a.py": "import torch\ntorch.max(one).data[0]\n"},
    ),
    "a package that is also a site folder": (
        {
            "a.py": "import torch, det.anchors, paths\n",
            "paths.py": "import site\nsite.addsitedir('det')\n",
            "det/__init__.py": "",
            "det/anchors.py": "from config import STRIDE\n",
            "det/config.py": "STRIDE = 8\n",
        },
        {"paths.py": ""},
    ),
    "a branch that needs another package": (
        {"a.py": BY_VERSION.format("fused_ops")},
        {"a.py": BY_VERSION.format("torchvision.ops")},
    ),
    "an option that another file adds": (
        {
            "a.py": "import torch\nparser.add_argument('--local_rank')\ninit_process_group()\n",
            "options.py": RANK,
        },
        {"options.py": f"parser = ArgumentParser()\n{RANK}"},
    ),
    "a sampler that type() mixes in": (
        {"a.py": SAMPLER, "b.py": "made = type('Made', (Logged, base), {})\n"},
        {"b.py": "isinstance(sampler, (Logged, Other))\n"},
    ),
    "a source that the script writes": (
        {
            "setup.py": "write('table.c')\ncythonize('a.pyx')\n",
            "a.pyx": "# distutils: sources = table.c\n",
        },
        {"lib/table.c": "", "a.pyx": "# distutils: sources = ../old/table.c\n"},
    ),
    "plain sources from a glob": (
        {
            "setup.py": WITH_FLAG.format("sorted(glob('io/*.cpp'))", "-std=c++14"),
            "io/a.cpp": "",
            "ops/b.cpp": "#include <torch/extension.h>\n",
        },
        {"io/c.cpp": "#include <torch/extension.h>\n"},
    ),
    "folders that the script completes": (
        {
            "setup.py": FOLDERS.format("dirs = [f'{ROOT}/{d}' for d in dirs]"),
            "a.cpp": '#include "a.h"\n',
            "include/a.h": "",
        },
        {"setup.py": FOLDERS.format("dirs = [d for d in dirs if d]")},
    ),
    "a folder in the build folder": (
        {"setup.py": WITH_FLAG.format("['a.cpp']", "-Imade") + "write(self.build_temp, 'made')\n"},
        {"setup.py": WITH_FLAG.format("['a.cpp']", "-Imade")},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_only_the_twin_is_fixed(name):
    assert_only_the_twin_is_fixed(*CASES[name], **TARGET)


@pytest.mark.parametrize(
    ("start", "margin"),
    [("def f():\n", "    "), ("os.environ['OMP_NUM_THREADS'] = '1'\n", "")],
)
def test_a_new_import_runs_no_earlier_than_the_old_one(start, margin):
    before = f"import os\n{start}{margin}import torchvision\n{margin}"
    after = f"import torchvision.transforms\n{margin}torchvision.transforms.Resize(1)\n"
    assert fixed("a.py", f"{before}torchvision.transforms.Scale(1)\n", **TARGET) == before + after


def test_exec_sees_the_variable_of_its_loop():
    old = "def f():\n    for a in (1, 2):\n        exec('b = a')\n    return locals().get('b')\n"
    new, results = fixed("a.py", old, **TARGET), {}
    exec(new, results)
    assert "namespace.update(locals())" in new and results["f"]() == 2
