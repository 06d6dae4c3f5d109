"""Each package imports only those below it, and `rules/` holds rules alone."""

import ast
from graphlib import TopologicalSorter

from trees import ROOT

from archfix.catalogue import load_catalogue

SOURCE = ROOT / "src/archfix"
LAYERS = [
    "errors graphs resources command_text",
    "records text",
    "workspace",
    "toolchain",
    "config",
    "cpp python",
    "builds",
    "catalogue",
    "results",
    "logs project",
    "rules",
    "engine",
    "installing",
    "api manual",
    "cli",
    "__main__",
]
HEIGHTS = {name: height for height, names in enumerate(LAYERS) for name in names.split()}
MODULES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in SOURCE.rglob("*.py")
    if path != SOURCE / "__init__.py"
}


def imports_of(module):
    """Those inside functions and those for type checking count too."""
    found = set()
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "archfix":
            home = node.module.partition(".")[2]
            names = (f"{home}.{alias.name}".lstrip(".") for alias in node.names)
            found.update(name if name in MODULES else home for name in names)
    return found - {""}


IMPORTS = {module: imports_of(module) for module in MODULES}


def package(module):
    return module.partition(".")[0]


def test_imports_go_downwards():
    upwards = [
        (module, other)
        for module, others in IMPORTS.items()
        for other in others
        if package(other) != package(module) and HEIGHTS[package(other)] >= HEIGHTS[package(module)]
    ]
    assert upwards == []


def test_there_is_no_cycle():
    assert len(list(TopologicalSorter(IMPORTS).static_order())) == len(MODULES)


def test_each_module_among_the_rules_is_a_rule_and_imports_no_other():
    rules = {f"rules.{r.area}.{r.id.replace('-', '_')}" for r in load_catalogue().values()}
    modules = {
        m for m, path in MODULES.items() if package(m) == "rules" and path.stem != "__init__"
    }
    assert modules <= rules
    assert [m for m in modules if any(package(other) == "rules" for other in IMPORTS[m])] == []
