"""Python that only looks like a use of torch's old interface."""

import pytest
from snippets import WITH_NUMPY, WITH_SETUPTOOLS, WITH_TORCHVISION, WITH_YAML
from trees import Pair, plan

RUNNER = "import torch\nclass Run:\n    def start(self, rows):\n        self.rows = iter(rows)\n"
RUNNER += "    def step(self):\n        return self.rows.next()\n"
PREFETCHER = "import run\nclass Ahead:\n    def next(self):\n        return 1\n"
COST = "import torch\ncost = torch.nn.MSELoss()\nloss = cost(a, b)\nprint(loss.data[0])\n"
INHERITED_NEXT = "import torch\nclass Base:\n    def __next__(self):\n        return {}\n"
INHERITED_NEXT += (
    "class Feed(Base):\n    def next(self):\n        return 2\nit = iter(Feed())\nit.next()\n"
)
ALIASED_NEXT = (
    "import torch\nclass Feed:\n    def next(self):\n        return 1\n    __next__ = next\n"
)
ALIASED_NEXT += (
    "class Endless(Feed):\n    def {}(self):\n        return 2\nit = iter(Endless())\nit.next()\n"
)
SUMMED = "import torch\nloss = torch.sum(x)\n{}print(loss.data[0])\n"
MASK = "import torch\nx.masked_fill(m.byte(), 0)\n"
OWN_METHOD = "class Canvas:\n    def {}(self, alpha, colour): pass\n"
HEIRS = (
    "from torch.utils.data import Sampler\nclass Part(Sampler):\n    def __init__(self, data):\n"
    "        super().__init__(data)\nclass Half(Part): pass\nclass Last({}): pass\n"
)
MASKED = "import torch, ops\n{}.masked_fill(x, y.byte(), 0)\n"
WIDTH = "class Width:\n    def __truediv__(self, by):\n        return {}\nBASE = Width()\n".format
FEED = "class Feed:\n    def __next__(self):\n        return next(self.rest)\n"
FEED += "    def next(self):\n        return {}\n"
SAMPLER = "from torch.utils.data import Sampler\nclass Logged(Sampler):\n"
SAMPLER += "    def __init__(self, data):\n        super().__init__(data)\n"
CONVOLUTION = (
    "from torch.nn.modules.conv import _ConvNd\nclass C(_ConvNd):\n"
    "    def __init__(self):\n        super().__init__(a, b, c, d, e, f, g, h, i, j)\n"
)
LOSS = "import torch\nf = torch.nn.MSELoss()\n{}\nloss = f(a, b)\nloss.data[0]\n"

OWN_ITEMS = (
    "import torch\nclass A(dict):\n    def __init__(self): {}\n    def iteritems(self): pass\n"
    "A().__dict__.iteritems()\n"
).format
NEXT_IS = (
    "import torch\nclass A:\n    def __next__(self): return 1\n    def or_none(self): pass\n"
    "    next = {}\nbatches = iter(A())\nbatches.next()\n"
).format
OWN_SAMPLER = (
    "from torch.utils.data import Sampler\nclass A(Sampler):\n    def __init__(self, data):\n"
    "        super().__init__(data)\n"
)
POOLS = "import torch\npool = torch.nn.MaxPool2d(size / 2)\n"
CHOOSES_NEXT = "class A:\n  def __next__(self): pass\n  def f(self): self.next = self.{}\n".format

PAIRS = {
    "an attribute that a subclass fills with a tar file": Pair(
        {
            "a.py": "import torch\nclass A:\n  def f(self):\n    self.it = iter(self)\n"
            "  def g(self):\n    self.it.next()\n",
            "b.py": "class B(A):\n  def f(self):\n    self.it = tarfile.open('t')\n",
        },
        {"b.py": "class B(A):\n  def f(self):\n    self.it = itertools.cycle(self)\n"},
        **WITH_NUMPY,
    ),
    "an iterator that hands next on to another": Pair(
        {
            "a.py": "import torch\niter(batches).next()\n",
            "b.py": "class A:\n    def __next__(self): pass\n    def __getattr__(self, n): pass\n",
            "c.py": "class Held:\n    def next(self): pass\n",
        },
        {"c.py": None},
        **WITH_NUMPY,
    ),
    "a next that each instance chooses": Pair(
        {"a.py": "import torch\niter(batches).next()\n", "b.py": CHOOSES_NEXT("scaled")},
        {"b.py": CHOOSES_NEXT("__next__")},
        **WITH_NUMPY,
    ),
    "a next that is a method, and no prefetched batch": Pair(
        {"a.py": "import torch\niter(batches).next()\n", "b.py": CHOOSES_NEXT("loader.__next__")},
        {"b.py": CHOOSES_NEXT("loader.fetch()")},
        **WITH_NUMPY,
    ),
    "a reduction from the settings": Pair(
        {"train.py": COST, "options.py": "criterion.reduction = SETTINGS['reduction']\n"},
        {"options.py": "criterion.reduction = 'sum'\n"},
        **WITH_NUMPY,
    ),
    "a window that is rounded afterwards": Pair(
        {"a.py": POOLS + "pool.kernel_size = ceil(pool.kernel_size)\n"},
        {"a.py": POOLS + "other.stride = (1, 1)\nself.stride = self.stride * 2\n"},
        **WITH_NUMPY,
    ),
    "a size that SymPy divides": Pair(
        {"a.py": "import sympy, torch\nrange(n / 2 * (n + 1))\n"},
        {"a.py": "import torch\nrange(n / 2 * (n + 1))\n"},
        **WITH_NUMPY,
    ),
    "a sampler that is mixed in through a variable": Pair(
        {"a.py": OWN_SAMPLER + "base = A\nclass B(base, Sized): pass\n"},
        {"a.py": OWN_SAMPLER + "base = A\nclass B(base): pass\n"},
        **WITH_NUMPY,
    ),
    "a next of its own, two classes below __next__": Pair(
        {
            "a.py": "import torch\nfrom b import C\niter(C()).next()\n",
            "b.py": "class A:\n    def __next__(self): pass\nclass B(A): pass\n"
            "class C(B):\n    def next(self): self.wrap()\n",
        },
        {"b.py": "class C: pass\n"},
        **WITH_YAML,
    ),
    "a dictionary that is its own __dict__": Pair(
        {"a.py": OWN_ITEMS("self.__dict__ = self")},
        {"a.py": OWN_ITEMS("pass")},
        python_version="3.11",
    ),
    "a sampler that is a second base, and is then mixed in": Pair(
        {
            "a.py": "from torch.utils.data import Sampler\nclass A(Sampler):\n"
            "    def __init__(self, data):\n        super().__init__(data)\n"
            "class B(Named, A): pass\n",
            "b.py": "from a import B\nclass C(B, Counted): pass\n",
        },
        {"b.py": None},
        python_version="3.11",
    ),
    "a method that is assigned to next": Pair(
        {"a.py": NEXT_IS("or_none")}, {"a.py": NEXT_IS("__next__")}, python_version="3.11"
    ),
    "a sampler that is mixed in under an alias": Pair(
        {
            "a.py": "from torch.utils.data import Sampler\nclass A(Sampler):\n"
            "    def __init__(self, data):\n        super().__init__(data)\n",
            "b.py": "from a import A as Base\nclass B(Base, Counted): pass\n",
        },
        {"b.py": None},
        python_version="3.11",
    ),
    "an object with its own next": Pair(
        {"run.py": RUNNER, "main.py": PREFETCHER + "run.Run().rows = Ahead()\n"},
        {"main.py": PREFETCHER},
        **WITH_NUMPY,
    ),
    "a reduction that another file changes": Pair(
        {"train.py": COST, "each.py": "def each(cost):\n    cost.reduction = 'none'\n"},
        {"each.py": "def each(self):\n    self.reduction = 'none'\n"},
        **WITH_NUMPY,
    ),
    "next beside an inherited __next__": Pair(
        {"a.py": INHERITED_NEXT.format("1")},
        {"a.py": INHERITED_NEXT.format("self.next()")},
        **WITH_YAML,
    ),
    "an override of an aliased next": Pair(
        {"a.py": ALIASED_NEXT.format("next")},
        {"a.py": ALIASED_NEXT.format("reset")},
        **WITH_SETUPTOOLS,
    ),
    "a loss that gains a dimension in place": Pair(
        {"a.py": SUMMED.format("loss.unsqueeze_(0)\n")},
        {"a.py": SUMMED.format("loss.add_(1)\n")},
        **WITH_SETUPTOOLS,
    ),
    "a method of the project's with torch's name": Pair(
        {"a.py": MASK, "b.py": OWN_METHOD.format("masked_fill")},
        {"b.py": OWN_METHOD.format("fill")},
        **WITH_SETUPTOOLS,
    ),
    "a sampler whose heir is mixed in": Pair(
        {"a.py": HEIRS.format("Half, Other")}, {"a.py": HEIRS.format("Half")}, **WITH_SETUPTOOLS
    ),
    "next with a keyword": Pair(
        {"a.py": "import torch\nit = iter(feed)\nit.next(size=5)\n"},
        {"a.py": "import torch\nit = iter(feed)\nit.next()\n"},
        **WITH_TORCHVISION,
    ),
    "its own masked_fill": Pair(
        {"a.py": MASKED.format("ops")}, {"a.py": MASKED.format("torch")}, **WITH_TORCHVISION
    ),
    "an imported object with its own division": Pair(
        {
            "units.py": WIDTH("self.table[by]"),
            "a.py": "import torch\nfrom units import BASE\ntorch.zeros(BASE / 2)\n",
        },
        {"a.py": "import torch\ntorch.zeros(size / 2)\n"},
        **WITH_TORCHVISION,
    ),
    "a class whose quotient is an integer": Pair(
        {"units.py": WIDTH("self.n // by"), "a.py": "import torch\ntorch.zeros(size / 2)\n"},
        {"units.py": WIDTH("Width(self.n / by)")},
        **WITH_TORCHVISION,
    ),
    "an iterator whose two methods only end alike": Pair(
        {
            "feed.py": FEED.format("next(self.rest)").replace(
                "next(self):", "next(self):\n        f()"
            ),
            "a.py": "import torch\nbatches = iter(feed)\nbatches.next()\n",
        },
        {"feed.py": FEED.format("next(self.rest)")},
        **WITH_TORCHVISION,
    ),
    "a sampler whose base is patched": Pair(
        {"a.py": SAMPLER, "b.py": "import torch\ntorch.utils.data.sampler.Sampler.__init__ = f\n"},
        {"b.py": "import torch\nOther.__init__ = f\n"},
        **WITH_TORCHVISION,
    ),
    "a convolution whose base is patched": Pair(
        {"a.py": CONVOLUTION + "setattr(_ConvNd, '__init__', f)\n"},
        {"a.py": CONVOLUTION},
        **WITH_TORCHVISION,
    ),
    "a class with its own division": Pair(
        {
            "shapes.py": "class Shape:\n    def __truediv__(self, stride): ...\n",
            "a.py": "import torch\nfrom shapes import Shape\ntorch.zeros(Shape(4) / 2)\n",
        },
        {"a.py": "import torch\ntorch.zeros(size / 2)\n"},
        **WITH_TORCHVISION,
    ),
    "an iterator with its own next": Pair(
        {
            "feed.py": FEED.format("next(self.rest, None)"),
            "a.py": "import torch\nbatches = iter(feed)\nbatches.next()\n",
        },
        {"feed.py": FEED.format("self.__next__()")},
        **WITH_TORCHVISION,
    ),
    "a loss whose reduction is set later": Pair(
        {"a.py": LOSS.format("f.reduction = 'none'")}, {"a.py": LOSS.format("")}, **WITH_TORCHVISION
    ),
    "a maximum of two": Pair(
        {"a.py": "import torch\ntorch.max(*pair).data[0]\n"},
        {"a.py": "import torch\ntorch.max(one).data[0]\n"},
        **WITH_TORCHVISION,
    ),
    "a sampler that type() mixes in": Pair(
        {"a.py": SAMPLER, "b.py": "made = type('Made', (Logged, base), {})\n"},
        {"b.py": "isinstance(sampler, (Logged, Other))\n"},
        **WITH_TORCHVISION,
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_only_the_twin_is_fixed(name):
    PAIRS[name].check()


def test_another_reduction_holds_no_fix_back():
    files = {"train.py": COST, "options.py": "args.reduction = 16\n"}
    assert plan(files, **WITH_NUMPY).diff
