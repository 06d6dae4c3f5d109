"""Sources that a fix for MSVC would change on Linux, or that Windows never builds."""

import pytest
from compilers import assert_builds
from snippets import CUDA_PROJECT, PROJECT, TORCH, WITH_YAML
from trees import Pair, fixed, plan, write

EXPORTED = "{}\nExported int __attribute__((deprecated)) f() {{ return 1; }}\n"
UNISTD = "#include <unistd.h>\n"
SAYS = "#ifdef __GNUC__\n#define SAY(x) {}\n#endif\nint a = SAY(b and c);\n".format
WITH_STANDARD = (CUDA_PROJECT + "set(CMAKE_CXX_STANDARD {})\nadd_library(a a.cpp)\n").format
REFUSES = (
    "#if {}\n#error Use another file\n#endif\n#include <unistd.h>\nint t = isatty(1);\n".format
)
C_BUILD = {"Makefile": "a: a.c\n\t$(CC) a.c\n", "a.c": '#include "a.h"\n'}
ALIGNED = "static int a[4] __attribute__((aligned(64)));\nvoid f() {{ {}; }}\n".format
ENDS = "__attribute__((noreturn)) void on_quit() { std::abort(); }\n"
WAITS = "#include <unistd.h>\nusing namespace std;\nint {};\nint i = usleep(1);\n".format

PAIRS = {
    **{
        f"a type that {tool} defines where it is lacking": Pair(
            {
                "config.h.in": line.format("uint"),
                **C_BUILD,
                "a.h": '#include "config.h"\nuint a;\n',
            },
            {"config.h.in": line.format("HAVE_MATH")},
            os="windows",
        )
        for tool, line in {
            "CMake": "#cmakedefine {0} @{0}@\n",
            "Autoconf": "/* Define if absent. */\n#undef {}\n",
        }.items()
    },
    "a name that <chrono> would bring too": Pair(
        {"a.cpp": WAITS("ratio")}, {"a.cpp": WAITS("share")}, os="windows"
    ),
    "a function for large files": Pair(
        {"a.cpp": "#include <unistd.h>\nint f() { return ftruncate64(1, 0); }\n"},
        {"a.cpp": "#include <unistd.h>\nint f() { return close(1); }\n"},
        os="windows",
    ),
    "a function that a macro has declared before": Pair(
        {"a.cpp": "#define DECLARE(name) void on_##name();\nDECLARE(quit)\n" + ENDS},
        {"a.cpp": ENDS},
        os="windows",
    ),
    "sleep as a value": Pair(
        {"a.cpp": "#include <unistd.h>\nauto wait = sleep;\n"},
        {"a.cpp": "#include <unistd.h>\nauto left = sleep(1);\n"},
        os="windows",
    ),
    "a header whose only colons are those of an asm": Pair(
        {"a.h": ALIGNED('asm("" ::: "memory")'), "a.cpp": '#include "a.h"\n'},
        {"a.h": ALIGNED("std::abort()")},
        os="windows",
    ),
    "a file that a script opens too": Pair(
        {"a.cpp": "bool b = x and y;\n", "a.py": "eval(open('a.cpp').read()[9:-2])\n"},
        {"a.py": "run(['g++', str(Path(HERE) / 'a.cpp')])\n"},
        os="windows",
    ),
    "a file that a script reads through a variable": Pair(
        {"a.cpp": "bool b = x and y;\n", "a.py": "file = Path('a.cpp')\neval(file.read_text())\n"},
        {"a.py": "file = Path('a.cpp')\nrun(['g++', file], log.read_text())\n"},
        os="windows",
    ),
    "an alignment that only GCC knows": Pair(
        {"a.cpp": "char a[9] __attribute__((aligned(__BIGGEST_ALIGNMENT__)));\n"},
        {"a.cpp": "char a[9] __attribute__((__aligned__(16)));\n"},
        os="windows",
    ),
    "a type that only unistd.h has": Pair(
        {"a.cpp": "#include <unistd.h>\nuseconds_t pause;\n"},
        {"a.cpp": "#include <unistd.h>\nint pause;\n"},
        os="windows",
    ),
    "a method with the name of an operator": Pair(
        {"a.cpp": "void f(Emitter& e) { e. xor (0, 0); }\n"},
        {"a.cpp": "int f(int e) { return e xor (1); }\n"},
        os="windows",
    ),
    "a build without operator names": Pair(
        {"a.cpp": "void xor (int);\n", "Makefile": "a:\n\t$(CXX) -fno-operator-names a.cpp\n"},
        {"a.cpp": "int a = 1 xor (2);\n", "Makefile": "a:\n\t$(CXX) a.cpp\n"},
        os="windows",
    ),
    "a sleep under C++98": Pair(
        {"a.cpp": f"{UNISTD}int t = usleep(1);\n", "CMakeLists.txt": WITH_STANDARD(98)},
        {"CMakeLists.txt": WITH_STANDARD(11)},
        os="windows",
    ),
    "two attributes in one": Pair(
        {"a.cpp": 'float w[4] __attribute__((aligned(64), visibility("default")));\n'},
        {"a.cpp": "float w[4] __attribute__((aligned(64)));\n"},
        os="windows",
    ),
    "linkage in a macro of mixed case": Pair(
        {"a.cpp": EXPORTED.format('#define Exported extern "C"')},
        {"a.cpp": EXPORTED.format("").replace("Exported", "static")},
        os="windows",
    ),
    "ulong from a generated header": Pair(
        {
            "CMakeLists.txt": PROJECT + "configure_file(config.txt config.h)\n",
            "a.cpp": '#include "config.h"\nulong n;\n',
        },
        {"a.cpp": '#include "config.h"\nuint n;\n'},
        os="windows",
        **WITH_YAML,
    ),
    "MinGW's own unistd.h": Pair(
        {"Makefile": "a.exe:\n\tx86_64-w64-mingw32-gcc a.c\n", "a.c": UNISTD},
        {"Makefile": "a.exe:\n\tcl a.c\n"},
        os="windows",
        **WITH_YAML,
    ),
    "code for the assembler": Pair(
        {"a.cpp": "#ifdef __ASSEMBLER__\nx xor y\n#endif\n"},
        {"a.cpp": "#ifdef FAST\nint z = x xor y;\n#endif\n"},
        os="windows",
    ),
    "a word that a macro for GCC quotes": Pair(
        {"a.cpp": SAYS("#x")}, {"a.cpp": SAYS("x")}, os="windows"
    ),
    "operators under C++20": Pair(
        {"CMakeLists.txt": WITH_STANDARD(20), "a.cpp": "bool a = b and c;\n"},
        {"CMakeLists.txt": WITH_STANDARD(17)},
        os="windows",
    ),
    "a header's need of POSIX": Pair(
        {"a.cpp": '#include <unistd.h>\n#include "a.h"\n', "a.h": "int f() { return fork(); }\n"},
        {"a.h": "int f() { return g(); }\n"},
        os="windows",
    ),
    "a target whose other list has a file for POSIX": Pair(
        {
            "CMakeLists.txt": "if(MSVC)\nendif()\nset(HOST a.cpp)\nset(REST b.cpp)\n"
            "set(ALL ${HOST} ${REST})\nadd_library(a ${ALL})\n",
            "a.cpp": "#include <sys/wait.h>\n",
            "b.cpp": "uint n;\n",
        },
        {"a.cpp": "#include <sys/stat.h>\n"},
        os="windows",
    ),
    "a file that needs InfiniBand": Pair(
        {"a.cpp": "#include <unistd.h>\n#include <infiniband/verbs.h>\n"},
        {"a.cpp": "#include <unistd.h>\n#include <kit/verbs.h>\n"},
        os="windows",
    ),
    "a file that refuses Windows": Pair(
        {"a.cpp": REFUSES("defined(_WIN32)")},
        {"a.cpp": REFUSES("defined(_WIN32) && OLD")},
        os="windows",
    ),
}
LOOK_ALIKES = {
    "an assembler's macro": {"a.hpp": "#define CLEAR(r) xor r, r\n"},
    "a shared inline function": {"a.hpp": "inline __attribute__((always_inline)) void f() {}\n"},
    "a folder that refuses Windows": {
        "CMakeLists.txt": f'{CUDA_PROJECT}if(NOT UNIX)\n  message(FATAL_ERROR "no")\nendif()\n'
        "add_library(a a.cpp)\n",
        "a.cpp": "uint n;\n",
    },
    "a driver for Linux": {"a.cpp": "#include <linux/types.h>\nuint n;\n"},
    "a target with a file for Linux": {
        "CMakeLists.txt": f"{CUDA_PROJECT}if(MSVC)\nendif()\nadd_library(a a.cpp b.cpp)\n",
        "a.cpp": "#include <dlfcn.h>\n",
        "b.cpp": "uint n;\n",
    },
    "code for AMD": {"a.cu": "#if defined(MY_USE_HIP)\nuint n;\n#endif\n"},
}


@pytest.mark.parametrize("name", PAIRS)
def test_only_the_twin_is_fixed(name):
    PAIRS[name].check()


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_a_look_alike_gets_no_edit(name):
    assert not plan(LOOK_ALIKES[name], os="windows").changes


def test_mingw_keeps_its_own_unistd_header():
    text = "#include <unistd.h>\n"
    crossed = {"Makefile": "CROSS ?= x86_64-w64-mingw32-\na.exe:\n\t$(CROSS)g++ a.cpp\n"}
    assert fixed("a.cpp", text, crossed, os="windows") == text
    assert fixed("a.cpp", text, os="windows") == f"#ifndef _WIN32\n{text}#endif\n"


def test_gcc_prints_and_inlines_as_before(tmp_path):
    text = (
        '#include <cstdio>\n#define SHOW(x) printf("%s %d", #x, x)\n'
        "static inline __attribute__((always_inline)) int one() { return 1; }\n"
        "template <class T> __attribute__((cold)) T two() { return 2; }\n"
        "int main() { SHOW((one() and two<int>())); }\n"
    )
    after = fixed("a.cpp", text, os="windows")
    assert "<iso646.h>" in after and after.count("#ifndef _WIN32") == 2
    folder = write(tmp_path, {"a.cpp": after})
    assert "(one() and two<int>()) 1" in assert_builds("g++ -Werror a.cpp && ./a.out", folder)
    assert b"_ZL3onev" not in (folder / "a.out").read_bytes()


@pytest.mark.parametrize(
    "text",
    [
        "struct P { char a[4] __attribute__((aligned(16))), b[4]; };",
        "struct W { char t; double v; } __attribute__((packed)) __attribute__((aligned(4)));",
        "struct __attribute__((aligned(4))) W { double v; };",
        "struct W { int bits : 3 __attribute__((aligned(16))); };",
        "double low __attribute__((aligned(4)));",
        'extern "C" float buffer[8] __attribute__((aligned(32)));\nfloat buffer[8];',
        "void die();\n__attribute__((noreturn)) void die() { throw 1; }",
        "void (*die)() __attribute__((noreturn));",
        "void f() __attribute__((aligned(64)));",
        'inline __attribute__((always_inline)) void f(int n) { asm("" :: "i"(n)); }',
        "#include <unistd.h>\nvoid f(Timer t) { t.sleep(1); sleep(10); }",
        "struct __attribute__((aligned(32))) EXPORT V {};",
        "#include <rtos.h>\n__attribute__((noreturn)) void hook() { throw 1; }",
        "#define OPS(X) X(and) X(not)\n#define SAY(x) puts(#x)\nint b = (SAY(1 or 2));",
        "union V { unsigned uint; }; int f(V v) { return v.uint; }",
        "int f(int ulong) { return ulong * 2; }",
        (
            "namespace w { __device__ int ceil(int n); } using namespace w;\n"
            "__global__ void k(int n) { ceil(n); }"
        ),
        TORCH
        + "struct B { template <class T> T* data(); };\nlong* f(B b) { auto p = b.data<long>(); }",
        "#define TEXT(x) #x\nconst char* s = TEXT(this and that);",
    ],
)
def test_windows_rules_leave_it(text):
    assert fixed("a.cu", f"{text}\n", os="windows") == f"{text}\n"


@pytest.mark.parametrize(
    "text",
    [
        "static const float ramp[8] __attribute__((aligned(32))) = {1, 2};\n",
        "#include <unistd.h>\nstatic void nap(void) { usleep(10); }\n",
        "static void f(int n) {\n  int a[n];\n  a[0] = 1;\n}\n",
        "static int f(int and, int not) { return and + not; }\n",
    ],
)
def test_a_header_that_c_reads_gets_no_cxx(text):
    assert fixed("a.h", text, C_BUILD, os="windows") == text


def test_windows_rules_leave_other_platforms_alone():
    code = "static int spare __attribute__((unused));\n"
    lists = "project(a CXX)\nif(UNIX)\n  add_library(a posix.cpp)\nendif()\nadd_library(b b.cpp)\n"
    files = {"CMakeLists.txt": lists, "posix.cpp": code, "b.cpp": f"#ifdef __riscv\n{code}#endif\n"}
    assert not plan(files, os="windows").findings


def test_what_windows_gets_runs_the_same_on_linux(tmp_path):
    text = (
        '#include <cstdio>\n#include <cstdlib>\nextern "C" {\n#include <unistd.h>\n}\n'
        'extern "C" void die() __attribute__((noreturn));\nextern "C" void die() { exit(0); }\n'
        "ulong key;\n"
        'static_assert(sizeof key == 8, "");\n'
        'int main() { if (usleep(1)) return 1; puts("ok"); die(); }\n'
    )
    after = fixed("a.cpp", text, os="windows")
    write(tmp_path, {"a.cpp": after})
    assert_builds("cl-standin a.cpp", tmp_path)
    assert assert_builds("g++ -Werror a.cpp && ./a.out", tmp_path) == "ok\n"


def test_a_macro_whose_body_is_printed_keeps_its_words():
    text = "#define QUOTE(x) #x\n#define TEXT(x) QUOTE(x)\n#define RULE (a and b)\n"
    assert "(a && b)" in fixed("a.cpp", f"{text}bool holds = RULE;\n", os="windows")
    after = fixed("a.cpp", f"{text}auto words = TEXT(RULE);\n", os="windows")
    assert "(a and b)" in after and "iso646" in after


@pytest.mark.parametrize(
    ("call", "header"),
    [("_getpid()", "process"), ("_spawnvp(0, a, b)", "process"), ('mkdir("a")', "direct")],
)
def test_a_branch_for_windows_keeps_what_unistd_brought_it(call, header):
    text = f"{UNISTD}#ifdef _WIN32\nint id = {call};\n#endif\n"
    assert f"#include <{header}.h>" in fixed("a.cpp", text, os="windows")


def test_mingw_keeps_its_own_header_where_a_macro_would_break_the_stand_in():
    text = '#include "a.h"\n' + UNISTD + "int i = usleep(1);\n"
    for macro, test in [("max", "_MSC_VER"), ("MAX", "_WIN32")]:
        header = {"a.h": f"#define {macro}(a, b) (a)\n"}
        assert f"#ifdef {test}\n#include <chrono>" in fixed("a.cpp", text, header, os="windows")


@pytest.mark.parametrize(("name", "header"), [("mktemp", "io.h"), ("spawnve", "process.h")])
def test_what_mingw_brings_with_unistd_gets_its_header(name, header):
    text = f"{UNISTD}void f(char* a) {{ {name}(a); }}\n"
    assert f"#include <{header}>" in fixed("a.cpp", text, os="windows")


def test_a_header_that_c_reads_gets_a_cast_that_c_knows():
    text = "static inline __device__ int f(int n) { return ceil(n / 2); }\n"
    assert "ceil((double)(n / 2))" in fixed("a.h", text, C_BUILD, os="windows")
    assert "ceil(static_cast<double>(n / 2))" in fixed("a.cu", text, os="windows")
