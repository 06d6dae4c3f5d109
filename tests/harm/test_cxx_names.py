"""C++ names that look like CUDA's, and belong to the project or another library."""

import pytest
from compilers import assert_fails
from snippets import IMPORTS_CPP, SURROUNDINGS, WITH_NUMPY, WITH_YAML
from trees import OPTIONS, Pair, fixed, plan, snapshot, write

from archfix import apply

VECTOR = "#include <thrust/device_vector.h>\n"
OPENED = VECTOR + "using namespace thrust;\n"
OWN_SYNCHRONIZE = "int cudaThreadSynchronize(void) { return 0; }\n"
CALLS_SYNCHRONIZE = (
    "#include <cuda_runtime_api.h>\nint main(void) { return cudaThreadSynchronize(); }\n"
)
MAXIMUM = "struct Max {};\nCUB_NAMESPACE_END\nauto larger = cub::Max();\n"
LOOP = """\
#include <thrust/tuple.h>
struct Row {{ template <int I> int get() const; }};
void f(thrust::tuple<int> t) {{
  FOREACH(const Row& {}, rows) {{ t.get<0>(); }}
}}
""".format
STARRED = "#define STAR *\nvoid {} start() {{ import_array(); }}\n".format
LABEL = '{}\n#define LABEL(s) ("format: "s)\nauto label = LABEL("a");\n'.format
LIST = "API(cudaThreadSynchronize)\n"
TABLE = '{} {{\n#define API(name) {}\n#include "list.h"\n#undef API\n}};\n'.format
LENT_MAX = (
    "namespace old {{ struct Max {{}}; }}\nnamespace {} {{ using namespace old; }}\ncub::Max m;\n"
)
PASTES = (
    "#define ALL(X) X(MAX)\n#define ENTRY(n) {}##n,\nenum {{ ALL(ENTRY) }};\nint n = FLT_MAX;\n"
)
OPENS = "#include <thrust/host_vector.h>\nusing namespace thrust;\nhost_vector<int> v;\n"
EXITS = "#include <lab/{}.h>\nvoid f() {{ cudaThreadExit(); }}\n".format
SATURATES = "#include <cuda/{}>\n__device__ float f(float x) {{ return saturate(x); }}\n".format
DEFINES_EACH = (
    "set(STUBS cudaThreadExit)\nforeach(f ${{{}}})\n  add_definitions(-D${{f}})\nendforeach()\n"
).format
STARTS = (
    "#include <chrono>\nvoid f() {{\n  {}::time_point t = high_resolution_clock::now();\n}}\n"
).format

PAIRS = {
    "a clock that is only named like the steady one": Pair(
        {"a.cpp": STARTS("steady_clock_compat")}, {"a.cpp": STARTS("steady_clock")}
    ),
    "C whose object is linked beside a C++ source": Pair(
        {
            "dft.c": "#include <complex.h>\ndouble power(const double complex *z);\n",
            "Makefile": "app: main.cpp dft.o\n\t$(CXX) $^ -o $@\ndft.o: dft.c\n\t$(CC) -c $<\n",
        },
        {"Makefile": "app: main.cpp dft.c\n\t$(CXX) $^ -o $@\n"},
    ),
    "a name in a list that CMake makes macros of": Pair(
        {"CMakeLists.txt": DEFINES_EACH("STUBS"), "a.cu": "int done = cudaThreadExit();\n"},
        {"CMakeLists.txt": DEFINES_EACH("OTHERS")},
    ),
    "a name in a list that becomes macros": Pair(
        {
            "Makefile": "STUBS = cudaThreadExit\nF = $(foreach f,$(STUBS),'-D$(f)()=0')\n",
            "a.cu": "int done = cudaThreadExit();\n",
        },
        {"Makefile": "STUBS = cudaFree\nF = $(foreach f,$(STUBS),'-D$(f)()=0')\n"},
    ),
    "Thrust for the CPU, by a flag": Pair(
        {
            "Makefile": "a:\n\tnvcc -DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_OMP a.cu\n",
            "a.cu": OPENED,
        },
        {"Makefile": "a:\n\tnvcc -DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CUDA a.cu\n"},
    ),
    "Thrust for the CPU, by a macro": Pair(
        {"a.cu": f"#define THRUST_DEVICE_SYSTEM THRUST_DEVICE_SYSTEM_CPP\n{OPENED}"},
        {"a.cu": OPENED},
    ),
    "a function that C finds in another unit": Pair(
        {"shim.c": OWN_SYNCHRONIZE, "a.c": CALLS_SYNCHRONIZE},
        {"shim.c": f"static {OWN_SYNCHRONIZE}"},
    ),
    "a name that it adds to CUB": Pair(
        {"a.cu": f"CUB_NAMESPACE_BEGIN\n{MAXIMUM}"},
        {"a.cu": "struct Max {};\nauto larger = cub::Max();\n"},
    ),
    "a variable of a loop's macro": Pair({"a.cu": LOOP("t")}, {"a.cu": LOOP("row")}),
    "a star in a macro, which makes a function return a value": Pair(
        {"a.cpp": STARRED("STAR")}, {"a.cpp": STARRED("")}, **WITH_NUMPY
    ),
    "a parameter that is also a suffix": Pair(
        {"a.cu": LABEL("using namespace std::literals;")}, {"a.cu": LABEL("")}
    ),
    "a list for a macro in an enum": Pair(
        {"a.cu": TABLE("enum Id", "ID_##name,"), "list.h": LIST},
        {"a.cu": TABLE("void f()", "name();")},
        **WITH_YAML,
    ),
    "a list for a macro in a table": Pair(
        {"a.cu": TABLE("const char* names[] =", "#name,"), "list.h": LIST},
        {"a.cu": TABLE("int results[] =", "name(),")},
        **WITH_YAML,
    ),
    "a name that a directive lends to CUB": Pair(
        {"a.cu": LENT_MAX.format("cub")}, {"a.cu": LENT_MAX.format("mine")}
    ),
    "an enumerator that a list pastes": Pair(
        {"a.cu": PASTES.format("FLT_")}, {"a.cu": PASTES.format("FILTER_")}
    ),
    "an opened Thrust without host code": Pair(
        {"Makefile": "a: a.cu\n\tnvcc -ptx a.cu\n", "a.cu": OPENS},
        {"Makefile": "a: a.cu\n\tnvcc -c a.cu\n"},
    ),
    "a header that brings old names back": Pair(
        {"a.cu": EXITS("compat")}, {"a.cu": EXITS("tools")}
    ),
    "another library's folder named cuda": Pair(
        {"a.cu": SATURATES("helpers.h")}, {"a.cu": SATURATES("atomic")}
    ),
    "an overload for vectors": Pair(
        {"a.cu": "__device__ void f(float3 x) { saturate(x); }\n"},
        {"a.cu": "__device__ void f(float x) { saturate(x); }\n"},
    ),
}
LOOK_ALIKES = {
    "names by position": {
        "a.cpp": "#include <cufft.h>\nauto names = {\n  __STRING(CUFFT_PARSE_ERROR),\n};\n"
    },
    "an argument from another library": {
        "a.cu": "#include <glm/glm.hpp>\n__device__ void f(glm::vec3 v) { saturate(v); }\n"
    },
    "a header with C linkage": {
        "setup.py": IMPORTS_CPP,
        "a.cu": 'extern "C" {\n#include "a.h"\n}\n',
        "a.h": "inline float lerp(float a, float b, float t) { return a + t * (b - a); }\n",
    },
}


@pytest.mark.parametrize("name", PAIRS)
def test_only_the_twin_is_fixed(name):
    PAIRS[name].check()


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_a_look_alike_gets_no_edit(name):
    assert not plan(LOOK_ALIKES[name]).changes


def test_thrusts_placeholders_stay_in_sight():
    after = fixed("a.cu", f"{OPENED}auto twice = placeholders::_1 * 2;\n")
    assert "namespace placeholders = thrust::placeholders;" in after


@pytest.mark.parametrize(
    "text",
    [
        "#include <vecmath.h>\n__global__ void k(double* x) { *x = saturate(*x); }",
        "#include <cub/cub.cuh>\n#if MY_HIP\nnamespace cub = hipcub;\n#endif\ncub::Sum sum;",
        "inline float lerp(float t, float a, float b) { return a + t * (b - a); }",
    ],
)
def test_plain_apply_leaves_it(text):
    assert fixed("a.cu", f"{text}\n", SURROUNDINGS) == f"{text}\n"


def test_an_unknown_header_may_supply_an_old_call():
    text = "#include <emulator.h>\nint main() { return cudaThreadSynchronize(); }\n"
    assert fixed("a.cpp", text, {"b.cpp": ""}) == text


def test_a_compilers_error_proves_a_common_name(tmp_path):
    kernel = "#include <vecmath.h>\n__global__ void k(float* x) { *x = saturate(*x); }\n"
    write(tmp_path, {"outside/vecmath.h": "", "tree/a.cu": kernel})
    tree, build = tmp_path / "tree", "nvcc -I../outside -ptx a.cu"
    assert [finding.fix for finding in apply(tree, OPTIONS).remaining] == ["unsafe"]
    write(tmp_path, {"log": assert_fails(build, tree)})
    assert not apply(tree, OPTIONS, log=tmp_path / "log").remaining
    assert b"__saturatef" in snapshot(tree)["a.cu"]
