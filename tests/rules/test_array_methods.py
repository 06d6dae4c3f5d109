"""The methods that arrays dropped, and other objects that still have them."""

import pytest
from snippets import WITH_NUMPY
from trees import fixed, plan

IMPORTS = "import array\nimport numpy as np\nfrom xml.etree import ElementTree\n"


def fixes(code, **target):
    return [f.fix for f in plan({"a.py": IMPORTS + code}, **WITH_NUMPY | target).findings]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("x = np.uint8(65).tostring()", b"A"),
        ("a = np.array([[65, 66], [67, 68]])\nx = a.T.astype('u1').tostring('F')", b"ABCD"),
        ("a = np.arange(6).reshape(2, 3)\nx = a[:1].ptp(axis=1).tolist()", [2]),
        ("x = (np.arange(4)).ptp()", 3),
        ("a = array.array('B')\na.fromstring(b'AB')\nx = a.tostring()", b"AB"),
    ],
)
def test_the_fixed_call_gives_what_the_method_gave(code, expected):
    pytest.importorskip("numpy", minversion="2.3")
    with pytest.raises(AttributeError):
        exec(IMPORTS + code, {})
    module = {}
    exec(fixed("a.py", f"{IMPORTS}{code}\n", **WITH_NUMPY), module)
    assert module["x"] == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("def f(image):\n    return image.tostring()\n", ["unsafe"]),
        ("np.array(drawings)[0].tostring()\n", ["unsafe"]),
        ("np.matrix([1]).ptp()\n", ["unsafe"]),
        ("ElementTree.tostring(tree)\nself.etree.tostring(tree)\nnp.ptp(a)\n", []),
        ("class A:\n    def tostring(self): pass\nheader.tostring()\n", []),
        ("a = np.zeros(1)\na.tobytes() if hasattr(a, 'tobytes') else a.tostring()\n", []),
        ("parser.fromstring(text)\n", []),
    ],
)
def test_only_a_certain_array_gets_a_safe_fix(code, expected):
    assert fixes(code) == expected


def test_a_numpy_that_has_the_method_keeps_it():
    assert fixes("np.zeros(1).tostring()\n", library="numpy=2.2") == []
