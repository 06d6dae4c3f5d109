"""Kinds of failure that people report. The messages are the tools'; the logs are made up."""

import io

import pytest

import archfix
from archfix.catalogue import load_catalogue
from archfix.catalogue.bounded_patterns import parse_pattern
from archfix.logs.literals import literals_in

MAKE_STOPS = "make: *** [Makefile:9: blur.o] Error 1"
CAUSES = [
    (
        "-- The CUDA compiler identification is unknown\n"
        "-- Check for working CUDA compiler: /opt/cuda-11.8\n"
        "CMake Error: Error required internal CMake variable not set",
        "cmake-cuda-compiler",
        "the folder /opt/cuda-11.8",
    ),
    (
        "-- The CUDA compiler identification is unknown\n"
        "-- Check for working CUDA compiler: /opt/cuda/bin/nvcc\n"
        "CMake Error: Error required internal CMake variable not set",
        "cmake-cuda-compiler",
        "cannot identify",
    ),
    (
        "-- The CUDA compiler identification is unknown\n"
        "CMake Error at CMakeLists.txt:2 (project):\n  No CMAKE_CUDA_COMPILER could be found.",
        "cuda-home",
        "CUDACXX",
    ),
    ("By not providing \u201cFindBlur.cmake\u201d in", "missing-library", "Blur_DIR"),
    ("CMake Error at a.cmake:4 (MESSAGE):\n  Blur needs a GPU.", "cmake-script", "needs a GPU"),
    ("nvcc fatal   : Value 'c++14\r' is not defined for option 'std'", "makefile-syntax", "line"),
    ('a.vcxproj : error  : The imported project "D:/CUDA 9.2.props"', "pinned-toolchain", "9.2"),
    ("  Specify CUDA_TOOLKIT_ROOT_DIR", "cuda-home", "nvcc is not where"),
    ("error: command '/opt/cuda/bin/nvcc' failed: No such file", "cuda-home", "nvcc is not where"),
    (r"error: command 'D:/cuda\\bin\\nvcc.exe' failed: No such file", "cuda-home", "is not where"),
    ("error: command ':/opt/cuda/bin/nvcc' failed: No such file", "cuda-home", "':/opt/cuda'"),
    ("error: command '/a:/b/bin/nvcc' failed with exit status 1", "cuda-home", "'/a:/b'"),
    ("/bin/sh: 1: /opt/cuda:/bin/nvcc: not found", "cuda-home", "'/opt/cuda:'"),
    ("/bin/sh: 1: /opt/cuda/bin/nvcc: not found", "cuda-home", "nvcc is not where"),
    ("blur.c:1:10: fatal error: cuda.h: No such file or directory", "cuda-home", "include_dirs"),
    ("/bin/sh: 1: -gencode: not found", "command-without-compiler", "'-gencode'"),
    ("make: c: No such file or directory", "command-without-compiler", "'c'"),
    ("make[1]: Isrc/gpu: No such file or directory", "command-without-compiler", "'Isrc/gpu'"),
    (
        "nvcc fatal   : cl.exe in PATH (D:/a) is different than one specified with -ccbin (D:/b)",
        "msvc-missing",
        "where cl",
    ),
    ("error: command 'cl.exe' failed: None", "msvc-missing", "Native Tools"),
    ("gcc: error: ops/blur.cu: No such file or directory", "missing-source", "ops/blur.cu"),
    ("gcc: 错误\uff1aops/blur.cu\uff1a没有那个文件或目录", "missing-source", "ops/blur.cu"),
    ("cc1plus: fatal error: blur.cpp: No such file or directory", "missing-source", "blur.cpp"),
    ("make: *** No rule to make target 'blur.cu', needed by 'all'.", "missing-source", "blur.cu"),
    (
        "ninja: error: '/p/blur.cu', needed by '/p/blur.o', missing and no known rule to make it",
        "missing-source",
        "/p/blur.cu",
    ),
    ("a.cu:1:10: fatal error: blur.cu: No such file or directory", "missing-header", "blur.cu"),
    ("g++: error: Files/blur/include: No such file or directory", "awkward-path", "space"),
    (f"gcc: No such file or directory\n{MAKE_STOPS}", "host-compiler-missing", "gcc cannot"),
    ("error: command 'g++' failed: No such file or directory", "host-compiler-missing", "g++ can"),
    ("gcc: error trying to exec 'cc1plus': execvp", "host-compiler-missing", "same version"),
    ("/usr/bin/gcc-7: No such file or directory", "pinned-toolchain", ""),
    ("blur.cu(3): internal error: assertion failed: bad kind", "nvcc-crash", "CUDA release"),
    ("nvcc error   : 'cicc' died due to signal 11", "nvcc-crash", "CUDA release"),
    ("nvcc error   : 'cudafe++' died with status 0xC0000005", "nvcc-crash", "x64"),
    ("nvcc error   : 'cicc' died due to signal 9 (Kill signal)", "out-of-memory", "MAX_JOBS"),
    ("virtual\xa0memory exhausted", "out-of-memory", "MAX_JOBS"),
    ("FAILED: [code=137] blur.o", "out-of-memory", "MAX_JOBS"),
    ("nvcc fatal   : Value 'c++17' is not defined for option 'std'", "cuda-too-old", "for c++17"),
    ("nvcc fatal   : Unknown option '-threads'", "cuda-too-old", "--threads"),
    ("nvcc fatal   : Unknown option '--compress-mode=size'", "cuda-too-old", "--compress-mode"),
    ("nvcc fatal   : Unknown option 'Wall'", "nvcc-unknown-option", "-Xcompiler=-Wall"),
    ("nvcc fatal   : Unknown option '-march=native'", "nvcc-unknown-option", "=-march=native"),
    ("nvcc fatal   : Unknown option '-Wl,-z,defs'", "nvcc-unknown-option", "-Xlinker="),
    ("nvcc fatal   : Unknown option '--blur'", "nvcc-unknown-option", "no option --blur"),
    ("nvcc fatal : Value 'c++1z' is not defined for option 'std'", "nvcc-unknown-option", "=c++1z"),
    ("nvcc fatal   : Unsupported gpu architecture 'compute_120'", "cuda-arch", "12.8"),
    (
        "nvcc fatal : Value 'sm_90a' is not defined for option 'gpu-name'",
        "cuda-arch",
        "12.0 for sm_90a",
    ),
    (
        "CMake Error in CMakeLists.txt:\n"
        '  CUDA_ARCHITECTURES is set to "native", but no NVIDIA GPU was detected.',
        "native-without-gpu",
        "-DCMAKE_CUDA_ARCHITECTURES",
    ),
    ("a.cc:1:10: fatal error: ATen/cuda/CUDAContext.h: No such file", "torch-too-old", "include_p"),
    ("a.cc:1:9: fatal error: ATen/CUDAGeneratorImpl.h: No such file", "torch-moved-headers", ""),
    ('a.cu(4): error: identifier "TORCH_CHECK" is undefined', "torch-too-old", "TORCH_CHECK"),
    (
        "a.cc:4:2: error: 'class at::Tensor' has no member named 'mutable_data_ptr'",
        "torch-too-old",
        "mutable_data_ptr",
    ),
    (
        "ATen.h:4:2: error: #error C++17 or later compatible compiler is required to use ATen.\n"
        "a.h:9:2: error: 'is_same_v' is not a member of 'std'",
        "torch-std-flag",
        "CXXFLAGS",
    ),
    ('a.h(9): error: namespace "std" has no member "is_same_v"', "standard-too-low", "Raise -std"),
    (
        "a.h:9:6: error: 'variant' in namespace 'std' does not name a template type\n"
        "a.h:9:1: note: 'std::variant' is only available from C++17 onwards",
        "standard-too-low",
        "needs C++17",
    ),
    ('blur.cu(2): error: identifier "nullptr" is undefined', "standard-too-low", "-std=c++11"),
    ("c++: error: unrecognized command-line option '-std=c++20'", "host-compiler-too-old", "c++20"),
    (
        "tuple:489:65: error: mismatched argument pack lengths while expanding "
        "'std::is_convertible<_UElements&&, _Elements>'",
        "host-compiler-too-new",
        "g++-5",
    ),
    (
        "blur.c:8:3: error: too many arguments to function 'cudnnAddTensor'",
        "cudnn-version",
        "cudnnAddTensor",
    ),
    (
        'blur.cu(8): error: identifier "cudnnGetConvolutionForwardAlgorithm" is undefined',
        "cudnn-version",
        "removed in cuDNN 8",
    ),
    (
        "ld: libblur.so: undefined reference to `cudaFree@libcudart.so.11.0'",
        "undefined-symbol",
        "needs libcudart.so.11.0,",
    ),
    (
        "ld: warning: libcuda.so.1, needed by libblur.so.2, not found\n"
        "ld: libblur.so.2: undefined reference to `cuMemMap'",
        "undefined-symbol",
        "--allow-shlib-undefined",
    ),
    ("blur.cpp:(.text+0x9): undefined reference to `cuMemMap'", "undefined-symbol", "after the"),
    ("a.cc:1:10: fatal error: opencv2/core.hpp: No such file", "missing-header", "opencv4"),
    ("a.cc:1:10: fatal error: opencv2/sfm.hpp: No such file", "missing-header", "submodule"),
    (
        "a.cc:1:10: schwerwiegender Fehler: blur.h: Datei oder Verzeichnis nicht gefunden",
        "missing-header",
        "blur.h",
    ),
    (
        "Package blur was not found in the pkg-config search path.\n"
        "a.cpp:(.text+0x9): undefined reference to `blur_init'",
        "missing-library",
        "blur.pc",
    ),
]
FIRST_ERRORS = [
    ("Package blur was not found in the pkg-config search path.\n[100%] Built target blur", ""),
    ("ld: warning: libcuda.so.1, needed by libblur.so, not found\n[100%] Built target blur", ""),
    ("a.c:1:1: error: 'blur_v' is not a member of 'std'",) * 2,
    (
        "#7 1.0 CMake Error at CMakeLists.txt:4 (blur):\n#7 1.0   Blur needs\n#7 1.0   a GPU.\n"
        "#7 1.0 \n#7 1.0   More text.",
        "CMake Error at CMakeLists.txt:4 (blur): Blur needs a GPU.",
    ),
    (
        f"cp: cannot open 'a'\nMakefile:9: recipe for target 'a' failed\n{MAKE_STOPS}",
        "cp: cannot open 'a'",
    ),
    (f"sh: 1: git: not found\nnvcc -c blur.cu\n{MAKE_STOPS}", MAKE_STOPS),
    (f"sh: 1: git: not found\na.cu(1): error: bad\n{MAKE_STOPS}", "a.cu(1): error: bad"),
    ("a.cu(1): error: bad\ng++: error: a.cu.o: No such file or directory", "a.cu(1): error: bad"),
    ("sh: 1: git: not found\n[100%] Built target blur", ""),
    ("-- Check for working CUDA compiler: /opt/cuda/bin/nvcc - skipped", ""),
]


def diagnose(log):
    return archfix.diagnose(io.BytesIO(f"{log}\n".encode()))


@pytest.mark.parametrize(("log", "rule", "words"), CAUSES)
def test_the_cause_is_named(log, rule, words):
    causes = diagnose(log).causes
    assert [cause.rule for cause in causes] == [rule]
    assert words in f"{causes[0].message} {causes[0].remedy}"


@pytest.mark.parametrize(("log", "first_error"), FIRST_ERRORS)
def test_without_a_known_cause_the_first_error_is_shown(log, first_error):
    diagnosis = diagnose(log)
    assert (diagnosis.causes, diagnosis.first_error) == ([], first_error)


@pytest.mark.parametrize(
    ("pattern", "literals"),
    [
        (r"One thing|another\W+it", {"one thing", "another"}),
        (r"a (?P<name>long name|other name) b", {"long name", "other name"}),
        (r"(?:optional text)?kept(?!never there)", {"kept"}),
        (r"isn't quoted", {"t quoted"}),
        (r"word|\d+", set()),
    ],
)
def test_literals_cover_every_wording(pattern, literals):
    assert literals_in(parse_pattern(pattern)) == literals


def test_no_signature_slows_down_ordinary_commands():
    command = "g++ -I/usr/local/cuda/include -gencode arch=compute_80,code=sm_80 -c source/a.cpp"
    patterns = [entry.pattern for rule in load_catalogue().values() for entry in rule.signature]
    for pattern in patterns:
        assert not any(text in command for text in literals_in(parse_pattern(pattern)) or {""}), (
            pattern
        )
