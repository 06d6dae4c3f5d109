"""Old code that this build does not compile."""

import pytest
from snippets import OLD_NUMPY, WITH_CYTHON
from trees import OLD_KERNEL, Pair, plan

BY_COMPILER = "int f(cudaDeviceProp p) {\n#if defined(__CUDACC__) && !defined(__HIP__)\n"
BY_COMPILER += "  return 0;\n#else\n  return p.clockRate;\n#endif\n}\n"
UNIT = '#include <cuda_runtime.h>\n#include "a.h"\n'

PAIRS = {
    "a kernel that is needed only as PTX": Pair(
        {"Makefile": "k.ptx: k.cu\n\tnvcc -ptx k.cu\n", "k.cu": OLD_KERNEL, "k.ptx": ""},
        {"Makefile": "a: k.cu\n\tnvcc k.cu\nk.ptx: k.cu\n\tnvcc -ptx k.cu\n"},
    ),
    "shipped PTX": Pair(
        {"Makefile": "k.ptx: k.cu\n\tnvcc -ptx k.cu\n", "k.cu": OLD_KERNEL, "k.ptx": ""},
        {"k.ptx": None},
    ),
    "the generator of a shipped header": Pair(
        {"Makefile": "t.h: t.py\n\tpython t.py > t.h\n", "t.py": OLD_NUMPY, "t.h": ""},
        {"t.h": None},
        **WITH_CYTHON,
    ),
    "a branch for other compilers, in a header that nvcc alone reads": Pair(
        {"a.h": BY_COMPILER, "a.cu": UNIT}, {"b.cpp": UNIT}
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_only_the_twin_is_fixed(name):
    PAIRS[name].check()


@pytest.mark.parametrize(("cuda", "reported"), [("13.0", False), ("12.1", True)])
def test_code_behind_the_projects_own_version_macro(cuda, reported):
    files = {
        "config.h": "#if CUDART_VERSION < 12020\n#define WITH_TEXREF\n#endif\n",
        "a.cu": '#include "config.h"\n#ifdef WITH_TEXREF\ntexture<int, 1> table;\n#endif\n',
    }
    assert bool(plan(files, cuda=cuda).findings) == reported


@pytest.mark.parametrize(
    ("definition", "is_fixed"),
    [
        ("#define OWN_VERSION CUDA_VERSION", False),
        (
            "#ifdef AS_VERSION\n#define OWN_VERSION AS_VERSION\n#else\n"
            "#define OWN_VERSION CUDA_VERSION\n#endif",
            False,
        ),
        ("#define OWN_VERSION LIBRARY_VERSION", True),
        ("#define OWN_VERSION CUDA_VERSION\n#undef OWN_VERSION", True),
    ],
)
def test_a_macro_for_the_toolkits_version_closes_a_branch(definition, is_fixed):
    unit = '#include "own.h"\n#if OWN_VERSION < 9000\nvoid f() { cudaThreadExit(); }\n#endif\n'
    assert bool(plan({"own.h": f"{definition}\n", "a.cu": unit}).changes) == is_fixed
