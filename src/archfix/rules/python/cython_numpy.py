"""NumPy's dropped aliases in Cython, where `int` and `float` would be C's types."""

import re
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.python import modules
from archfix.project.python.library_patches import is_supplied
from archfix.python.old_syntax import masked
from archfix.text.faults import Fault
from archfix.text.source import Source
from archfix.toolchain import numpy_flags

_SUCCESSORS = {
    (1, 24): {"int": "int_", "float": "float64", "complex": "complex128", "object": "object_"},
    (2, 0): {
        "int_t": "intp_t",
        "Py_intptr_t": "npy_intp",
        "uint_t": "uintp_t",
        "long_t": "longlong_t",
        "ulong_t": "ulonglong_t",
        "float_": "float64",
        "complex_": "complex128",
        "Inf": "inf",
        "Infinity": "inf",
        "infty": "inf",
        "NaN": "nan",
        "NAN": "nan",
        "product": "prod",
        "cumproduct": "cumprod",
        "alltrue": "all",
        "sometrue": "any",
    },
    # Cython takes an unknown one for Python's attribute, so these fail only when they are run.
    numpy_flags.GONE_FROM: numpy_flags.SUCCESSORS,
}
_DECLARES = re.compile(r">| +(?!(?:if|else|for|in|is|and|or|not)\b)\w")
_MAY_HAVE_A_FALLBACK = re.compile(r"hasattr|__version__|except (?:Attribute|Exception)|except:")
_IS_A_TYPE = re.compile(r"(?:dtype *=|astype\(|\w*(?:TYPE|type)\w* *=) *$")


def check(source: Source, project: Project) -> Iterator[Fault]:
    version = project.target.library("numpy")
    if not version or modules.is_own(project, "numpy", source):
        return
    gone = {
        old: new
        for since, table in _SUCCESSORS.items()
        if version >= since
        for old, new in table.items()
    }
    if (1, 24) <= version < (2, 0):
        gone["bool"] = "bool_"
    code = source.view(masked)
    imports = re.finditer(r"(?m)^c?import +numpy(?: +as +(\w+))? *$", code)
    for bound in {match[1] or "numpy" for match in imports}:
        # Any other bare use may be a variable of that name.
        bare = rf"(?m)^(?!c?import |from ).*(?<![\w.])(?<!hasattr\(){bound}\b(?!\.)"
        is_rebound = re.search(bare, code)
        for use in re.finditer(rf"(?<![\w.]){bound}\.(\w+)", code):
            old, line = use[1], source.line_span(use.start())
            if old not in gone or is_supplied(project, f"numpy.{old}"):
                continue
            # Cython itself reads `np.float x` as a declaration of Python's type.
            if not old.endswith("_t") and _DECLARES.match(code, use.end()):
                continue
            # A C type is looked up as the file is translated, where no fallback can catch it.
            is_caught = not old.endswith("_t") and _MAY_HAVE_A_FALLBACK.search(code)
            is_in_doubt = is_rebound or is_caught
            # As a dtype the two agree. Called, or in isinstance, the alias was Python's own type.
            differs = old in ("bool", *_SUCCESSORS[1, 24]) and not _IS_A_TYPE.search(
                code, line.start, use.start()
            )
            edit = source.replace(use.span(1), gone[old])
            message = f"numpy.{old} is gone: use numpy.{gone[old]}"
            yield Fault(source, use.start(), message, [edit], unsafe=bool(is_in_doubt or differs))
