"""What could make any rule's fix wrong, until a build shows that the fault is real."""

import re

from archfix.catalogue import Rule
from archfix.cpp.includes import NEEDS_TOOLKIT
from archfix.project import Project, includes
from archfix.project.build.model import Build
from archfix.project.symbols import Symbols
from archfix.project.symbols.foreign import is_compiled_at_run_time, sees_cuda
from archfix.text.branches import conditions_around
from archfix.text.faults import Fault

_INCLUDE = re.compile(r"""#include [<"]([^>"]+)""")
_NOT_STANDARD = re.compile(rf"{NEEDS_TOOLKIT.pattern}|^(?:ATen|c10)/")


def doubt_about(rule: Rule, fault: Fault, project: Project) -> str:
    """Words that begin with "unless", or none."""
    source = fault.source
    if fault.doubt:
        return fault.doubt
    if fault.unproven:
        return f"unless this {fault.unproven.rpartition('::')[2]} is another library's"
    if source.language != "cpp" or not (rule.fix == "safe" or fault.proven):
        return ""
    symbols = Symbols(project, source)
    if rule.doubt_unseen == "always" or (
        rule.doubt_unseen == "without-cuda" and not sees_cuda(project, source.path)
    ):
        if symbols.sees_unknown_header():
            return "unless a header outside the tree still supplies it"
    directive = symbols.code.directive_at(fault.offset)
    if directive and directive.name == "include" and rule.when.os != "windows":
        if rule.area != "user" and Build(project, source).searches_outside:
            return "unless a folder outside the tree still has this header"
    added = [header for edit in fault.edits for header in _INCLUDE.findall(edit.text)]
    if not added or rule.area == "user" or (directive and directive.name == "include"):
        return ""
    if is_compiled_at_run_time(project, source.path):
        return "unless NVRTC compiles this file, without that header"
    foreign = [header for header in added if _NOT_STANDARD.match(header)]
    if (
        foreign
        and _may_be_unused(symbols, fault.offset)
        and not _has_library(symbols, foreign[0], fault.offset)
    ):
        return f"unless a build without <{foreign[0]}> reads this file"
    return ""


def _may_be_unused(symbols: Symbols, offset: int) -> bool:
    """A compiler looks at a macro or a template only where it is used, and not into a dead arm."""
    code = symbols.code
    is_chosen = any(arm.is_own_choice for arm in code.arms_at(offset))
    return bool(is_chosen or code.directive_at(offset) or symbols.scopes.in_template(offset))


def _has_library(symbols: Symbols, header: str, offset: int) -> bool:
    """Whether every build of a file can find a header, or the new include has the same `#if`."""
    project, source = symbols.project, symbols.source
    is_torch = header.startswith(("ATen/", "c10/"))
    is_kernel = Build(project, source).languages == {"cuda"} or source.path.endswith(".cu")
    if is_kernel and not is_torch:
        return True
    kin = ("ATen/", "c10/", "torch/", "TH") if is_torch else ("thrust/", "cub/", "cuda/")
    seen = list(includes.headers_seen(project, source))
    has_cuda = is_kernel or not NEEDS_TOOLKIT.match(header) or any(map(NEEDS_TOOLKIT.match, seen))
    tests = conditions_around(symbols.code.arms_at(offset))
    is_switched = any(re.search("(?i)cuda|gpu", test) for test in tests)
    return any(other.startswith(kin) for other in seen) and (has_cuda or is_switched)
