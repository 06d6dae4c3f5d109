"""Says which library supplies a header, a library file or a symbol that a build lacks."""

import re
from dataclasses import replace
from typing import NamedTuple

from archfix.logs.causes import Cause
from archfix.logs.hits import Hit


class _Library(NamedTuple):
    name: str
    headers: str
    files: str
    remedy: str


def _debian(package: str, more: str = "") -> str:
    return f"Install its development package ({package} on Debian and Ubuntu). {more}".strip()


def _nvidia(package: str) -> str:
    return (
        f"It is no part of the CUDA toolkit: install {package} for your CUDA, and give the build "
        "its include and lib folders (CPATH and LIBRARY_PATH)."
    )


_LIBRARIES = [
    _Library("NumPy", r"numpy/.+", "",
             "The build does not pass its folder: add numpy.get_include() to include_dirs."),
    _Library("Python", r"Python\.h|pyconfig\.h", r"python[\d.]+m?",
             _debian("python3-dev", "If it is there, the build names another Python's folder.")),
    _Library("cuDNN", r"cudnn(?:_(?!frontend)\w+)?\.h", r"cudnn\w*", _nvidia("cuDNN")),
    _Library("NCCL", r"nccl\.h", r"nccl\w*", _nvidia("NCCL")),
    _Library("TensorRT", r"Nv(?:Infer|OnnxParser)\w*\.h", r"nvinfer\w*|nvonnxparser",
             _nvidia("TensorRT")),
    _Library("the CUDA toolkit", r"(?:curand|cufft|nvrtc|npp|cuda_fp16|cuda_profiler)\w*\.h",
             r"(?:cudart|cudadevrt|cublas|curand|cufft|cusparse|cusolver|nvrtc|culibos)(?:_static)?",
             "Give the build the toolkit's include and lib64 folders (lib in conda). If the file "
             "is not there, only a part of the toolkit is installed. For a torch extension, "
             "`archfix doctor` shows whether CUDA_HOME must be set."),
    _Library("pybind11", r"pybind11/.+", "",
             "Fetch the submodule that holds it, or pip install pybind11 and add the folders that "
             "python -m pybind11 --includes prints."),
    _Library("Eigen", r"(?:eigen3/|unsupported/)?Eigen/.+", "",
             _debian("libeigen3-dev", "Its headers need -I/usr/include/eigen3.")),
    _Library("HDF5", r"hdf5\w*\.h|H5\w+\.h", r"hdf5\w*",
             _debian("libhdf5-dev", "pkg-config --cflags --libs hdf5 prints its folders.")),
    _Library("Boost", r"boost/.+", r"boost_[\w-]+",
             _debian("libboost-all-dev", "Its Python library's name ends in Python's version.")),
    _Library("MPI", r"mpi\.h", r"mpi(?:_cxx)?",
             _debian("libopenmpi-dev", "mpicxx -show prints its folders.")),
    _Library("OpenGL", r"GL/glx?\.h", "GL", _debian("libgl-dev")),
    _Library("EGL", r"EGL/.+", "EGL", _debian("libegl-dev")),
    _Library("GLU", r"GL/glu\.h", "GLU", _debian("libglu1-mesa-dev")),
    _Library("GLUT", r"GL/(?:free)?glut\.h", "glut", _debian("freeglut3-dev")),
    _Library("GLEW", r"GL/glew\.h", "GLEW", _debian("libglew-dev")),
    _Library("GLFW", r"GLFW/.+", "glfw3?", _debian("libglfw3-dev")),
    _Library("BLAS", r"cblas\.h", r"(?:open|c)?blas", _debian("libopenblas-dev")),
    _Library("glog", r"glog/.+", "glog", _debian("libgoogle-glog-dev")),
    _Library("gflags", r"gflags/.+", "gflags", _debian("libgflags-dev")),
    _Library("Protobuf", r"google/protobuf/.+", "protobuf", _debian("libprotobuf-dev")),
    _Library("sparsehash", r"(?:google|sparsehash)/\w+_hash_\w+", "", _debian("libsparsehash-dev")),
    _Library("zlib", r"zlib\.h", "z", _debian("zlib1g-dev")),
    _Library("libxcrypt", r"crypt\.h", "crypt",
             _debian("libcrypt-dev", "conda's compilers need conda-forge's libxcrypt.")),
]  # fmt: skip


def _torch(library: str) -> tuple[str, str]:
    return (
        f"torch's {library}",
        f"Link {library}.lib from torch/lib; CUDAExtension and TORCH_LIBRARIES name torch's "
        "libraries. If it is linked, this torch does not export the symbol, or is not the one "
        "whose headers were read.",
    )


# The first that matches the start of a symbol counts.
_SYMBOLS = {
    r"__(?:[atml]san|ubsan|sanitizer)_": (
        "a sanitizer's runtime",
        "Give the link the -fsanitize option that the files were compiled with (for nvcc, through "
        "-Xcompiler), or compile them all again without it.",
    ),
    r"_*(?:kmpc_|kmp_)": (
        "the OpenMP runtime of Clang and Intel",
        "Link with the compiler that compiled the OpenMP code and its -fopenmp, or add -lomp "
        "(-liomp5 for Intel's). GCC's libgomp does not have these names.",
    ),
    r"GOMP_|omp_[gs]et_": ("the OpenMP runtime", "Give the link -fopenmp too."),
    r"__gcov_": ("GCC's coverage runtime", "Give the link --coverage too."),
    r"_gfortran_": ("the Fortran runtime", "Link with gfortran, or add -lgfortran."),
    r"__atomic_\w+_\d": ("libatomic", "Add -latomic after the objects."),
    r"operator (?:new|delete)|_Z(?:n[aw]|d[al])|(?:vtable for )?__cxxabiv1|\w+@+(?:CXXABI|GLIBCXX)_"
    r"|std::(?:ios_base|cout|cerr)": (
        "the C++ runtime",
        "Link with the g++ that compiled the code, not with gcc or ld, or add -lstdc++ after the "
        "objects.",
    ),
    r"[sdcz](?:gemm|gemv|axpy|getr[fis]|potrf|ges(?:v|vd|dd)|geqrf|syevd?)_\b": (
        "BLAS or LAPACK",
        "Add -llapack -lblas, or -lopenblas, after the objects.",
    ),
    r"_?Py[A-Z_]": (
        "Python",
        "Build and run with one version of Python, and on Windows link its libs folder's library.",
    ),
}
_MSVC_SYMBOLS = {
    r"THP[A-Z]|pybind11::detail::type_caster<class at::": _torch("torch_python"),
    r"c10::cuda::": _torch("c10_cuda"),
    r"at::cuda::": _torch("torch_cuda"),
    r"(?:c10|caffe2)::": _torch("c10"),
    r"(?:at|torch)::": _torch("torch_cpu"),
}
# What stands before the calling convention is the return type, which may be anyone's.
_MSVC_NAME = re.compile(
    r'LNK20(?:01|19): [^"]{0,60}?(?:"[^"]{0,300}?__cdecl (?P<function>[^"(]+)'
    r"|external symbol (?:__imp_)?(?P<plain>\w+))"
)
_GENERATED = re.compile(r".+\.pb\.h")


def name_the_supplier(cause: Cause, hit: Hit) -> Cause:
    """Only for the broad signatures: an exact one knows more than these tables."""
    if hit.signature.rank == "cause":
        return cause
    if hit.rule.id == "missing-header":
        return _of_header(cause, hit.fields.get("header", ""))
    if hit.rule.id == "missing-library":
        return _of_file(cause, hit.fields.get("library", ""))
    if hit.rule.id in ("link-mismatch", "library-not-loaded"):
        return _of_symbol(cause, hit.fields.get("symbol", ""), _SYMBOLS)
    if hit.rule.id == "unresolved-msvc-symbol" and (name := _MSVC_NAME.search(hit.evidence)):
        return _of_symbol(cause, name["function"] or name["plain"], _MSVC_SYMBOLS | _SYMBOLS)
    return cause


def _of_header(cause: Cause, header: str) -> Cause:
    if library := next((lib for lib in _LIBRARIES if re.fullmatch(lib.headers, header)), None):
        message = f"{cause.message}, a header of {library.name}"
        # The project may hold a copy of the library, so the rule's advice for that stays.
        own_copy = cause.remedy.partition(" Otherwise ")[0]
        return replace(cause, message=message, remedy=f"{library.remedy} {own_copy}")
    if _GENERATED.fullmatch(header):
        remedy = (
            "Run protoc on the .proto of that name first, or build the target that does. If a "
            "second build gets further, the build lacks a dependency on that step."
        )
        return replace(cause, message=f"{cause.message}, which protoc generates", remedy=remedy)
    return cause


def _of_file(cause: Cause, file: str) -> Cause:
    for library in _LIBRARIES:
        if file and re.fullmatch(library.files, file):
            message = f"{cause.message}, a library of {library.name}"
            folder = "If it is installed, add its folder to LIBRARY_PATH (LIB on Windows)."
            return replace(cause, message=message, remedy=f"{library.remedy} {folder}")
    return cause


def _of_symbol(cause: Cause, symbol: str, table: dict[str, tuple[str, str]]) -> Cause:
    for start, (supplier, remedy) in table.items():
        if re.match(start, symbol):
            message = f"{symbol.strip()} comes from {supplier}, which is not linked, or lacks it"
            return replace(cause, message=message, remedy=remedy)
    return cause
