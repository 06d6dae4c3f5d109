"""A class that Python 3 refuses gets the slots that Python 2 gave it."""

import pytest
from trees import fixed, plan

CLASS = "class A{}:\n    __slots__ = {}\n    b = 1\n{}".format
REFUSED = "ValueError: 'b' in __slots__ conflicts with class variable\n"


@pytest.mark.parametrize(
    ("slots", "kept"),
    [
        ("('b',)", ()),
        ("('a', 'b')", ("a",)),
        ("['b', 'a']", ["a"]),
        ("(\n        'a',  # first\n        'b',\n        'c',\n    )", ("a", "c")),
    ],
)
def test_the_default_stays_and_its_slot_goes(slots, kept):
    with pytest.raises(ValueError, match="conflicts"):
        exec(CLASS("", slots, ""), {})
    module = {}
    exec(fixed("a.py", CLASS("", slots, ""), python_version="3.11"), module)
    assert (module["A"].__slots__, module["A"]().b) == (kept, 1)


def test_a_class_that_deletes_the_value_is_left_alone():
    assert not plan({"a.py": CLASS("", "('b',)", "    del b\n")}, python_version="3.11").findings


@pytest.mark.parametrize("bases", ["(Record)", "(metaclass=Fields)"])
def test_a_class_that_may_have_a_metaclass_waits_for_the_error(bases):
    files = {"a.py": CLASS(bases, "('b',)", "")}
    assert not plan(files, python_version="3.11").diff
    assert plan(files, log=REFUSED, python_version="3.11").diff


def test_a_slot_that_is_written_to_is_only_listed():
    files = {"a.py": CLASS("", "('b',)", "    def __init__(self): self.b = 2\n")}
    assert [finding.fix for finding in plan(files, python_version="3.11").findings] == ["manual"]


def test_a_class_that_takes_the_slot_out_is_left_alone():
    files = {"a.py": CLASS("", "['b']", "    __slots__.remove('b')\n")}
    assert not plan(files, python_version="3.11").findings


@pytest.mark.parametrize(
    "accessors",
    [
        "    @property\n    def b(self): return self.a\n"
        "    @b.setter\n    def b(self, b): self.a = b\n",
        "    def get(self): return self.a\n    def put(self, b): self.a = b\n"
        "    b = property(get, put)\n",
    ],
)
def test_a_property_with_a_setter_needs_no_slot(accessors):
    old = CLASS("", "('a', 'b')", accessors + "    def __init__(self): self.b = 2\n")
    module = {}
    exec(fixed("a.py", old, python_version="3.11"), module)
    assert module["A"]().b == 2
