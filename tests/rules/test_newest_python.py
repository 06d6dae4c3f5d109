"""What Python 3.14 and 3.15 dropped. A fixed script prints there what it printed on 3.13."""

import pytest
from compilers import assert_builds, assert_fails, building_for
from trees import fixed, plan, write

PARSER = "import argparse\nparser = argparse.ArgumentParser(prog='p')\n"
SCRIPTS = {
    "kinds-of-literal": """\
import ast
from ast import Num

for text in ("'a'", "b'a'", "1.5", "True", "None", "...", "name"):
    node = ast.parse(text).body[0].value
    kinds = (ast.Str, ast.Bytes, Num, ast.NameConstant, ast.Ellipsis)
    print([isinstance(node, kind) for kind in kinds], isinstance(node, (ast.Str, Num)))
made = (ast.Str("a"), ast.Str(s="b", lineno=3), Num(n=2), ast.NameConstant(None), ast.Ellipsis())
print([ast.unparse(node) for node in made], made[1].lineno)
""",
    "values-of-literals": """\
import ast

class Version(ast.NodeVisitor):
    def visit_Assign(self, node):
        print(node.value.s)

tree = ast.parse("version = '1.2'")
Version().visit(tree)
for line in ast.parse("a = 'b'\\nc = 2").body:
    if isinstance(line, ast.Assign) and isinstance(line.value, ast.Str):
        print(line.value.s)
    print(isinstance(line.value, ast.Num) and line.value.n)
""",
    "literals-in-loops": """\
import ast

for line in ast.parse("version = '1.2'").body:
    print(line.value.s)

def shown(nodes):
    print([e.s for e in nodes if isinstance(e, ast.Str)])
    return [e.n if isinstance(e, ast.Num) else None for e in nodes]

print(shown(ast.parse("'a', 2").body[0].value.elts))
""",
    "a-version-from-a-file": """\
import ast

class Version(ast.NodeVisitor):
    def visit_Assign(self, node):
        if getattr(node.targets[0], "id", None) == "version":
            print(node.value.s)

for line in open("about.py"):
    if line.startswith("version ="):
        print(ast.parse(line).body[0].value.s)
    Version().visit(ast.parse(line))
for line in ast.parse("__version__ = '3'").body:
    if line.targets[0].id == "__version__" and isinstance(line.value, ast.Str):
        print(line.value.s)
""",
    "loaders-by-name": """\
import json, os, pkgutil

os.makedirs("bare_folder", exist_ok=True)
for name in ("json", "sys", "absent", "bare_folder", "csv"):
    print(type(pkgutil.find_loader(name)).__name__, type(pkgutil.get_loader(name)).__name__)
print(pkgutil.get_loader(json).name)
""",
    "a-loaded-file": """\
import sys

if sys.version_info.major == 2:
    import imp
else:
    from importlib.machinery import SourceFileLoader

    about = SourceFileLoader("tool.about",
                             "about.py").load_module()
    loader = SourceFileLoader("tool.about", "about.py")
    print(loader.load_module("tool.about") is about is sys.modules["tool.about"])
    print(about.version, about.runs, about.__name__, about.__file__[-8:])
    print(SourceFileLoader("tool.about", "./about.py").load_module().__file__[-10:])
""",
    "patterns-parser": """\
import sre_parse
from sre_constants import error

print(sre_parse.parse("ab?").getwidth(), error.__base__)
""",
    "help": PARSER
    + """\
commands = parser.add_subparsers()
train = commands.add_parser("train", help="on 90% of it")
train.add_argument("--share", default=5, help=("in %, "  # not in 0.1%
                                               "now %(default)s%%"))
print(parser.parse_args(["train"]))
""",
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_fixed_script_prints_what_it_did(name, tmp_path):
    about = "version = '1.2'\nruns = globals().get('runs', 0) + 1\n"
    write(tmp_path, {"main.py": SCRIPTS[name], "about.py": about})
    before = assert_builds("python3.13 -W ignore main.py", tmp_path)
    assert_fails("python3.15 main.py", tmp_path)
    write(tmp_path, {"main.py": fixed("main.py", SCRIPTS[name], python_version="3.15")})
    for python in ("python3.13", "python3.15"):
        assert assert_builds(f"{python} -W ignore main.py", tmp_path) == before


@pytest.mark.parametrize("name", SCRIPTS)
def test_nothing_changes_for_an_earlier_python(name):
    assert not plan({"main.py": SCRIPTS[name]}, python_version="3.13").findings


def fixes(text, others=None, **target):
    report = plan({"main.py": text, **(others or {})}, **{"python_version": "3.15", **target})
    return [finding.fix for finding in report.findings]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("parser.add_argument('-a', help='10% set, and 5%% more')", []),
        ("parser.add_argument('-a', help='%d' % 3)", []),
        ("parser.add_argument_group('g').add_argument('-a', help='10%')", []),
        ("def add(other):\n    other.add_argument('-a', help='10%')", ["unsafe"]),
        ("class P:\n    def add_argument(s, help): pass\nP().add_argument(help='10%')", []),
        ("argparse.ArgumentParser(formatter_class=Own).add_argument('a', help='1%')", ["unsafe"]),
        ("parser._check_help = print\nparser.add_argument('-a', help='10%')", []),
        (
            "parser.add_subparsers().add_parser('a', formatter_class=F).add_argument(help='%')",
            ["unsafe"],
        ),
        ("parser.add_argument('-a', help='1% of %' '(default)s')", ["manual"]),
    ],
)
def test_a_percent_sign_is_doubled_only_where_argparse_refuses_it(code, expected):
    assert fixes(f"{PARSER}{code}\n") == expected


@pytest.mark.parametrize(
    "code",
    [
        "own(ast.parse(text)).s",
        "ast.parse(text).body[0].value.s = 1",
        "if isinstance(a, ast.Constant):\n    print(b.s)\nelse:\n    print(a.n)",
        "isinstance(a, ast.Constant) or a.n",
        "isinstance(a, (ast.Constant, Own)) and a.n",
        "class V(Own):\n    def visit_Assign(self, node): return node.s",
        "class V(ast.NodeVisitor):\n    def visit_Assign(self, node): return self.n",
        "class Count(ast.expr): pass\nast.parse(text).body[0].value.n",
        "node.n = 1\nclass V(ast.NodeVisitor):\n    def visit_Name(self, node): return node.n",
        "if hasattr(node, 's'):\n    ast.parse(text).body[0].value.s",
        "class V(ast.NodeVisitor):\n    def visit_Repeat(self, node): return node.n",
        "ast.Constant.s = property(own)\nast.parse(text).body[0].value.s",
        "class V(ast.NodeVisitor):\n    def visit_Str(s, n): 0\n    def visit_Constant(s, n): 0",
    ],
)
def test_an_s_or_n_that_may_work_stays(code):
    assert fixes(f"import ast\n{code}\n") == []


def test_a_pattern_gets_no_safe_stand_in():
    assert fixes("import ast\nmatch node:\n    case ast.Num(n=1): pass\n") == ["unsafe"]


def test_a_visitor_that_would_silently_miss_literals_is_listed():
    assert fixes("import ast\nclass V(ast.NodeVisitor):\n    def visit_Str(s, n): 0\n") == [
        "manual"
    ]


@pytest.mark.parametrize(
    ("arguments", "others", "target", "expected"),
    [
        ("num_workers=options.workers", {}, {}, ["unsafe"]),
        ("num_workers=0", {}, {}, []),
        ("batch_size=4", {}, {}, []),
        ("num_workers=2, multiprocessing_context='fork'", {}, {}, []),
        ("num_workers=2", {"train.py": "import main\n"}, {}, []),
        ("num_workers=2", {}, {"python_version": "3.13"}, []),
        ("num_workers=2", {}, {"os": "windows"}, []),
    ],
)
def test_a_fork_is_offered_to_a_script_that_has_workers(arguments, others, target, expected):
    script = f"from torch.utils.data import DataLoader\nlist(DataLoader(data, {arguments}))\n"
    assert fixes(script, others, **target) == expected


@pytest.mark.parametrize(
    ("test", "arm"),
    [
        ("sys.version_info[0] == 2", "else"),
        ("sys.version_info.major >= 3", "if"),
        ("sys.version_info >= (3, 3)", "if"),
        ("sys.version_info > (3,)", "if"),
        ("sys.version_info[:2] <= (2, 7)", "else"),
        ("not OLD", "if"),
        ("OLD and own.wish", "else"),
        ("OLD or own.wish", None),
        ("six.PY2", "else"),
        ("sys.version_info >= (3, 8)", "if"),
        ("sys.version_info >= (3, 13, 2)", None),
        ("sys.version_info < (3, 14)", None),
        ("sys.version_info[1] > 3", None),
        ("own.version_info >= (3, 0)", None),
    ],
)
def test_a_test_for_an_earlier_python_is_no_answer_to_a_lost_name(test, arm):
    script = (
        "import collections, own, six, sys\nOLD = sys.version_info < (3,)\n"
        f"if {test}:\n    collections.Mapping\nelse:\n    collections.Sized\n"
    )
    report = plan({"main.py": script}, python_version="3.13")
    assert [f.line for f in report.findings] == {"if": [4], "else": [6], None: []}[arm]


@pytest.mark.parametrize(
    "use",
    [
        "if sys.version_info >= (3, 8):\n        return {}",
        "if sys.version_info < (3, 8):\n        return None\n    return {}",
    ],
)
@pytest.mark.parametrize(
    "lost", ["collections.Mapping", "parser.add_argument('-a', help='5% off')"]
)
def test_every_rule_reads_a_version_test_for_the_targets_python(use, lost):
    script = f"import collections, sys\n{PARSER}def f():\n    {use.format(lost)}\nf()\n"
    assert fixes(script) == ["safe"]
    assert fixes(script.replace("(3, 8)", "(3, 99)")) == []


WEAK = """#include <Python.h>
static PyObject* behind(PyObject* self, PyObject* weak) {
  PyObject* object = PyWeakref_GetObject(weak);
  return object ? Py_BuildValue("OO", object, PyWeakref_GET_OBJECT(weak)) : NULL;
}
static PyMethodDef methods[] = {{"behind", behind, METH_O, 0}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "a", 0, -1, methods};
PyMODINIT_FUNC PyInit_a(void) {
  return PyImport_ImportModuleNoBlock("json") ? PyModule_Create(&definition) : NULL;
}
"""
USES_WEAK = """\
import a, sys, weakref
held = {1}
weak, count = weakref.ref(held), sys.getrefcount(held)
print(a.behind(weak))
print(sys.getrefcount(held) - count)
del held
print(a.behind(weak))
"""


def test_a_weak_reference_is_still_only_borrowed(tmp_path):
    def printed(python):
        build = building_for(python, "a", "-Wno-deprecated-declarations")
        return assert_builds(f"{build} && {python} main.py", tmp_path)

    write(tmp_path, {"a.c": WEAK, "main.py": USES_WEAK})
    before = printed("python3.13")
    assert_fails(building_for("python3.15", "a"), tmp_path)
    write(tmp_path, {"a.c": fixed("a.c", WEAK, python_version="3.15")})
    assert printed("python3.15") == printed("python3.13") == before


HOOK = """\
import json, sys
__path__ = []
class Moves(object):
\tdef find_module(self, name, path=None):
\t\treturn self if name == "compat.moves" else None
\tdef load_module(self, name):
\t\treturn sys.modules.setdefault(name, json)
sys.meta_path.append(Moves())
"""


OTHER_HOOK = (
    HOOK.replace("append(", "insert(0, ")
    .replace("return self if", "return Loader() if")
    .replace("\tdef load_module", "class Loader:\n\tdef load_module")
    .replace("return sys.modules", "sys.modules")
)


@pytest.mark.parametrize("hook", [HOOK, OTHER_HOOK], ids=["last", "first, with a loader"])
@pytest.mark.parametrize("python", ["3.13", "3.15"])
def test_an_old_import_hook_supplies_its_modules_again(python, hook, tmp_path):
    uses = "from compat.moves import dumps\nimport json\nprint(dumps([1]), json.__spec__.name)\n"
    user = {"main.py": uses}
    assert_fails(f"python{python} main.py", write(tmp_path, user | {"compat.py": hook}))
    write(tmp_path, {"compat.py": fixed("compat.py", hook, user, python_version=python)})
    assert assert_builds(f"python{python} main.py", tmp_path) == "[1] json\n"


def test_a_hook_that_nothing_needs_stays_idle():
    assert fixes(HOOK) == ["unsafe"]


def test_a_hook_whose_file_poses_as_no_package_stays_idle():
    files = {"compat.py": HOOK.replace("__path__", "path"), "a.py": "import other.compat.text\n"}
    assert [finding.fix for finding in plan(files, python_version="3.13").findings] == ["unsafe"]
