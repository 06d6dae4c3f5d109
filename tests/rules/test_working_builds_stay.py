"""Projects that work, and that only look as if a safe fix were due."""

import pytest
from trees import plan

HEAD = "cmake_minimum_required(VERSION 3.18)\nproject(a CXX CUDA)\n"
THRUST = "#include <thrust/sort.h>\n"
OLD_STANDARD = "OBJS = main.o\napp: $(OBJS)\n%.o: %.cu\n\tnvcc -std=c++14 -c $<\n"
EXTENSION = "from torch.utils.cpp_extension import CppExtension\n"
LINUX = {
    "a switch that nothing sets": {
        "Makefile": OLD_STANDARD,
        "main.cu": f"#if defined(HAVE_THRUST)\n{THRUST}#endif\n",
    },
    "a unit that the build leaves out": {"Makefile": OLD_STANDARD, "main.cu": "", "x.cu": THRUST},
    "its own Thrust": {
        "Makefile": "a: a.cpp\n\tg++ -I$(CUDA_HOME)/include -I$(THRUST_DIR) a.cpp\n",
        "a.cpp": THRUST,
    },
    "a switch that is off by default": {
        "Makefile": f"ifdef USE_THRUST\nX = -DUSE_THRUST\nendif\n{OLD_STANDARD}",
        "main.cu": f"#ifdef USE_THRUST\n{THRUST}#endif\n",
    },
    "torch behind an option": {
        "CMakeLists.txt": f'{HEAD}set(CMAKE_CXX_STANDARD 17)\noption(OP "" OFF)\nif(OP)\n'
        "  find_package(Torch)\n  target_link_libraries(a ${TORCH_LIBRARIES})\nendif()\n",
        "a.cpp": "#include <torch/torch.h>\n",
    },
    "a header from a folder beside the tree": {
        "Makefile": "a:\n\tg++ -I../compat a.cpp\n",
        "a.cpp": "#include <THC/THC.h>\n",
    },
    "the new folder on the path": {
        "Makefile": "a:\n\tg++ -I$(CUDA)/include/nvtx3 a.cpp\n",
        "a.cpp": "#include <nvToolsExt.h>\n",
    },
    "an atomicAdd for the CPU": {
        "a.cuh": "#ifdef CPU_ONLY\n__device__ double atomicAdd(double* p, double v) {}\n#endif\n"
    },
    "a toolkit in a sysroot": {"Makefile": "CXXFLAGS = -I$(ROOT)/usr/local/cuda-11.4/include\n"},
    "no architecture as a choice": {
        "CMakeLists.txt": f'{HEAD}set(CMAKE_CUDA_ARCHITECTURES "")\n'
        "if(CMAKE_CUDA_ARCHITECTURES)\n  add_library(a a.cu)\nendif()\n"
    },
    "a macro that opens a namespace": {
        "a.cu": "MY_NAMESPACE_BEGIN\n__device__ double atomicAdd(double* p, double v) {}\n"
    },
    "names by position": {
        "a.cpp": "#include <cufft.h>\nauto names = {\n  __STRING(CUFFT_PARSE_ERROR),\n};\n"
    },
    "its own NVTX": {"Makefile": "a:\n\tg++ a.cpp -L$(NVTX_ROOT) -lnvToolsExt\n"},
    "a folder named for a compiler": {"Makefile": "a:\n\tnvcc -ccbin g++ -L/sdk/lib/gcc-4.8 a.o\n"},
    "files named for architectures": {
        "build.sh": "nvcc k.cu\nfor sm in 50 61; do\n  cp k.sm_$sm.cubin out/\ndone\n"
    },
    "PTX alone": {"Makefile": "k.ptx:\n\tnvcc -Xcompiler -std=c++14 -ptx k.cu\n"},
    "an argument from another library": {
        "a.cu": "#include <glm/glm.hpp>\n__device__ void f(glm::vec3 v) { saturate(v); }\n"
    },
    "a header with C linkage": {
        "setup.py": EXTENSION,
        "a.cu": 'extern "C" {\n#include "a.h"\n}\n',
        "a.h": "inline float lerp(float a, float b, float t) { return a + t * (b - a); }\n",
    },
    "a standard for code without torch": {
        "setup.py": f'{EXTENSION}old = ["-std=c++14"]\n'
        'CppExtension("a", ["a.cpp"])\nCppExtension("b", ["b.cpp"], extra_compile_args=old)\n',
        "a.cpp": "#include <torch/extension.h>\n",
        "b.cpp": "#include <vector>\n",
    },
    "torch as an option": {
        "setup.py": "try:\n    import torch\nexcept ImportError:\n    torch = None\n"
        "if torch and torch.cuda.is_available():\n    build(CUDAExtension)\nsetup()\n"
    },
    "an overload behind #ifdef": {
        "a.cpp": '#ifdef A || B\n#include "fast.h"\n#endif\ndouble x = sqrt(2);\n',
        "fast.h": "float sqrt(int);\n",
    },
    "a header that only C reads": {
        "a.h": "#include <TH/TH.h>\n",
        "a.c": '#include "a.h"\n',
    },
}
WINDOWS = {
    "elements with a destructor": {"a.cpp": "struct G { ~G(); };\nvoid f(int n) {\n  G a[n];\n}\n"},
    "a macro named max": {"a.cpp": "#define max(a, b) a\nvoid f(int n) {\n  int a[n];\n}\n"},
    "an assembler's macro": {"a.hpp": "#define CLEAR(r) xor r, r\n"},
    "options that are read back": {
        "CMakeLists.txt": f"{HEAD}add_compile_options(-Wextra)\n"
        "get_directory_property(X COMPILE_OPTIONS)\n"
    },
    "the parent's flags": {
        "CMakeLists.txt": f"{HEAD}add_definitions(-DN=1)\n"
        'set(CMAKE_CUDA_FLAGS "${CMAKE_CUDA_FLAGS} -DN=1" PARENT_SCOPE)\n'
    },
    "a bit set's size": {"a.cpp": "void f(std::bitset<8> b) {\n  int a[b.size()];\n}\n"},
    "a shared inline function": {"a.hpp": "inline __attribute__((always_inline)) void f() {}\n"},
    "a definition that is removed": {
        "CMakeLists.txt": f"{HEAD}add_definitions(-DN)\n"
        'set(CMAKE_CUDA_FLAGS "${CMAKE_CUDA_FLAGS} -DN")\nremove_definitions(-DN)\n'
    },
    "two macros in one": {"Makefile": "a:\n\tnvcc a.cu -DTILE=32,use_bias\n"},
    "a definition that comes after a folder": {
        "CMakeLists.txt": f'{HEAD}set(CMAKE_CUDA_FLAGS "${{CMAKE_CUDA_FLAGS}} -DN")\n'
        "add_subdirectory(k)\nadd_definitions(-DN)\n"
    },
    "a redirection": {"Makefile": "a:\n\tnvcc a.cu -DN=1 2>log\n"},
    "a folder that refuses Windows": {
        "CMakeLists.txt": f'{HEAD}if(NOT UNIX)\n  message(FATAL_ERROR "no")\nendif()\n'
        "add_library(a a.cpp)\n",
        "a.cpp": "uint n;\n",
    },
    "a driver for Linux": {"a.cpp": "#include <linux/types.h>\nuint n;\n"},
    "a target with a file for Linux": {
        "CMakeLists.txt": f"{HEAD}if(MSVC)\nendif()\nadd_library(a a.cpp b.cpp)\n",
        "a.cpp": "#include <dlfcn.h>\n",
        "b.cpp": "uint n;\n",
    },
    "code for AMD": {"a.cu": "#if defined(MY_USE_HIP)\nuint n;\n#endif\n"},
}


@pytest.mark.parametrize("name", LINUX)
def test_for_linux(name):
    assert not plan(LINUX[name]).diff


@pytest.mark.parametrize("name", WINDOWS)
def test_for_windows(name):
    assert not plan(WINDOWS[name], os="windows").diff


def test_a_probe_keeps_the_standard_that_it_had():
    text = "cmake_minimum_required(VERSION 3.1)\nset(CMAKE_CXX_STANDARD 11)\ntry_compile(A b c)\n"
    assert b"3.1...3.5" in plan({"CMakeLists.txt": text}).diff


def test_two_headers_of_one_name_get_helpers_of_two_names():
    text = "inline int {}(cudaDeviceProp p) {{ return p.clockRate; }}\n".format
    diff = plan({"a/info.h": text("f"), "b/info.h": text("g")}).diff
    assert b"int a_info_hDeviceAttribute" in diff and b"int b_info_hDeviceAttribute" in diff


def test_the_library_itself_is_no_folder_for_it():
    assert b"+LIBS = -ldl" in plan({"Makefile": "LIBS = -lnvToolsExt\n"}).diff


def test_a_removed_flag_leaves_the_star_of_its_neighbour():
    script = f'{EXTENSION}CppExtension("a", [], extra_compile_args=["-std=c++14", *more])\n'
    assert b"extra_compile_args=[*more]" in plan({"setup.py": script}).diff


def test_a_helper_does_not_part_a_function_from_its_linkage():
    text = '#ifdef A\nextern "C" API()\n#else\nextern "C"\n#endif\n'
    function = "int f(cudaDeviceProp p) { return p.clockRate; }\n"
    (change,) = plan({"a.cu": text + function}).changes
    assert 'extern "C"\n#endif\nint f(' in change.after.decode()
