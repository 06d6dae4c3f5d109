"""What NumPy 2 took out of its C interface."""

import re
from collections.abc import Iterator

from archfix.catalogue.schema import Rename
from archfix.cpp.editing import after_the_includes
from archfix.project import Project, includes
from archfix.project.build.model import Build
from archfix.project.build.roles import is_cython_output
from archfix.project.symbols import Symbols
from archfix.project.symbols.sight import files_in_sight
from archfix.project.tables.renames import renamed
from archfix.text.branches import has_own_choice
from archfix.text.faults import Fault
from archfix.text.source import Source, Span
from archfix.toolchain import numpy_flags

_HEADER = re.compile(r"numpy/(?:nd)?arrayobject\.h")
_GONE_HEADERS = ("numpy/noprefix.h", "numpy/old_defines.h")
_CONSTANT = re.compile(
    r"\bPyArray_(U?(?:BYTE|SHORT|INT(?:8|16|32|64|P)?|LONG|LONGLONG)|C?(?:FLOAT|(?:LONG)?DOUBLE)"
    r"|FLOAT(?:16|32|64)|COMPLEX(?:64|128)|HALF|BOOL|OBJECT|STRING|UNICODE|VOID|NOTYPE"
    r"|(?:ANY|C|FORTRAN)ORDER)\b"
)
_ACCESSOR = re.compile(
    r"\bPyArray_(?:DATA|BYTES|NDIM|DIMS?|STRIDES?|DESCR|TYPE|FLAGS|CHKFLAGS|ITEMSIZE|SIZE|NBYTES"
    r"|GETPTR[1-4]|ISCONTIGUOUS|IS_[CF]_CONTIGUOUS|IS[CF]ARRAY)\b"
)
_DTYPE_OF = re.compile(r"^PyArray_(?:DESCR|DTYPE)\(.*\)$|->descr$")
_READS_ELSIZE = r"\s*->\s*elsize\b(?!\s*(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--))"
_ELSIZE = "#if NPY_ABI_VERSION < 0x02000000\n#define PyDataType_ELSIZE(d) ((d)->elsize)\n#endif"
_FROM_DIMS = """
/* NumPy 2 has dropped this. */
static inline PyObject *zeros_from_dims(int count, const int *sizes, int type) {
  npy_intp wide[NPY_MAXDIMS];
  int axis;
  for (axis = 0; axis < count && axis < NPY_MAXDIMS; axis++) wide[axis] = sizes[axis];
  return PyArray_ZEROS(count, wide, type, 0);
}
#define PyArray_FromDims zeros_from_dims"""


def check(source: Source, project: Project) -> Iterator[Fault]:
    version = project.target.library("numpy")
    if not version or version < (2, 0) or is_cython_output(source):
        return
    # A copy of the headers in the tree may be the one that is compiled with.
    has_own_copy = includes.resolve(project, "numpy/ndarraytypes.h", "")
    if has_own_copy:
        return
    if any(map(source.has, _GONE_HEADERS)):
        yield from _gone_headers(project, source)
    if not includes.sees_header(project, source.path, _HEADER):
        return
    names = {use[0]: f"NPY_{use[1]}" for use in _CONSTANT.finditer(source.text)}
    if version >= numpy_flags.GONE_FROM:
        names |= {old: new for old, new in numpy_flags.SUCCESSORS.items() if old in source.text}
    for old, new in names.items():
        yield from renamed(Rename(old, new), source, project)
    if "PyArray_FromDims" in source.text:
        yield from _from_dims(Symbols(project, source))
    if "elsize" in source.text and not Build(project, source).may_have_flag("NPY_TARGET_VERSION"):
        yield from _item_sizes(Symbols(project, source))
    gcc = project.target.gcc
    if not source.path.endswith(".c") or (gcc and gcc >= (14, 0)):
        yield from _uncast_objects(Symbols(project, source))


def _gone_headers(project: Project, source: Source) -> Iterator[Fault]:
    """Each only added old spellings to this one."""
    for include in project.code(source).includes:
        is_chosen = has_own_choice(include.directive.arms)
        if include.header in _GONE_HEADERS and include.directive.live and not is_chosen:
            if not includes.resolve(project, include.header, source.folder):
                edit = source.replace(include.header_span, "numpy/ndarrayobject.h")
                yield Fault(source, edit.start, f"NumPy 2 has no {include.header}", [edit])


def _from_dims(symbols: Symbols) -> Iterator[Fault]:
    """Its sizes were `int`s, so no successor takes the same arguments."""
    code, source = symbols.code, symbols.source
    use = next(code.uses("PyArray_FromDims"), None)
    if use and symbols.owner(use) == "vendor":
        edits = after_the_includes(code, use.start, _FROM_DIMS)
        # In a header, a second copy could meet this one.
        edits = edits if includes.is_unit(source.path) else []
        yield Fault(source, use.start, "PyArray_FromDims is gone: PyArray_ZEROS serves", edits)


def _uncast_objects(symbols: Symbols) -> Iterator[Fault]:
    code, source = symbols.code, symbols.source
    for name in sorted(set(_ACCESSOR.findall(code.text))):
        for use in code.uses(name):
            call = code.call(use)
            if not call or not call.arguments or symbols.is_own(use):
                continue
            array = call.arguments[0]
            given = _given_to_the_macro(symbols, array)
            kinds = filter(None, map(symbols.type_of, given or [array]))
            if any((kind.name, kind.levels) == ("PyObject", 1) for kind in kinds):
                is_bare = code.operand_before(array.end) == array and not given
                opens, closes = ("", "") if is_bare else ("(", ")")
                edit = source.replace(array, f"(PyArrayObject*){opens}{source[array]}{closes}")
                yield Fault(source, use.start, f"{name} no longer casts a PyObject*", [edit])


def _given_to_the_macro(symbols: Symbols, parameter: Span) -> list[Span]:
    """What the file's calls pass for a macro's parameter, as with those of SWIG's numpy.i."""
    code, macro = symbols.code, symbols.scopes.macro_at(parameter.start)
    if not macro or code[parameter] not in macro.parameters:
        return []
    index = macro.parameters.index(code[parameter])
    return [given for call in code.calls(macro.name) for given in call.arguments[index : index + 1]]


def _item_sizes(symbols: Symbols) -> Iterator[Fault]:
    """A dtype has the field only for code that gives up NumPy 1, and says so."""
    project, code, source = symbols.project, symbols.code, symbols.source
    if any(files_in_sight(project, source.path, "NPY_TARGET_VERSION")):
        return
    reads = (read for read in code.find(_READS_ELSIZE) if _is_a_dtype(symbols, read.start()))
    edits = []
    for read in (read for read in reads if not has_own_choice(code.arms_at(read.start()))):
        dtype = code.operand_before(read.start())
        if not re.search(r"(?:(?<!&)&|\+\+|--)$", code.before(dtype.start)):
            new = f"(int)PyDataType_ELSIZE({source[dtype]})"
            edits.append(source.replace((dtype.start, read.end()), new))
    if edits:
        start, for_numpy_1 = edits[0].start, after_the_includes(code, edits[0].start, _ELSIZE)
        # The function asks for NumPy's version, and gives 0 in a unit that has not loaded it.
        words = ("import_array", "PY_ARRAY_UNIQUE_SYMBOL")
        is_loaded = includes.is_unit(source.path) and any(
            any(files_in_sight(project, source.path, word)) for word in words
        )
        message = "NumPy 2 hides a dtype's elsize: use PyDataType_ELSIZE, after import_array()"
        yield Fault(
            source, start, message, for_numpy_1 + edits if is_loaded and for_numpy_1 else []
        )


def _is_a_dtype(symbols: Symbols, end: int) -> bool:
    operand = symbols.code.operand_before(end)
    kind = symbols.type_of(operand)
    return kind.name == "PyArray_Descr" if kind else bool(_DTYPE_OF.search(symbols.code[operand]))
