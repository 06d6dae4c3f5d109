"""Faults that take the compiler's word, each with its real message."""

import io

import pytest
from compilers import assert_builds, assert_fails
from trees import OPTIONS, fixed, plan, snapshot, write

import archfix

SPECIFIED = """\
struct Error {{}};
struct File {{ void open(bool bad) const {} {{ if (bad) throw(Error()); }} void close() throw(); }};
void fail(int code) {{ if (code) throw(code); }}
""".format
CLASHING = """\
#include <vector>
using namespace std;
typedef unsigned char byte;
int size = 3, *data;
{0}byte first(const {0}byte* b, vector<{0}byte> v);
int count(vector<int> v) {{ return v.size() ? 0 :{1}size; }}
int sum(int size) {{ return size + {0}data[0]; }}
""".format
INCLUDES = {
    "numeric": "int sum(int* x) { return std::accumulate(x, x + 2, 0); }\n",
    "functional": "void run() { std::function<void()> job; }\n",
    "unistd.h": "void nap() { usleep(1); }\n",
}
PAIRS = """\
#include <tuple>
void pairs(int a) {{
  std::{0}tuple<float, int>(0.5f,
      a);
  std::{0}pair<int, int>(a, 1);
  std::make_pair<int, int>(1, 2);
}}
""".format
TWICE = """\
struct Graph {{ Graph(int); static int size(); }};
Graph::Graph(int) {{}}
int build() {{ Graph graph = Graph{}(1); return Graph::size(); }}
""".format
FIXES = [
    (PAIRS("make_"), PAIRS("")),
    (TWICE("::Graph"), TWICE("")),
    (CLASHING("", ""), CLASHING("::", " ::")),
    (SPECIFIED("throw(Error, int)"), SPECIFIED("noexcept(false)")),
    *(
        (f"#include <cstddef>\n{code}", f"#include <cstddef>\n#include <{header}>\n{code}")
        for header, code in INCLUDES.items()
    ),
]


@pytest.mark.parametrize("command", ["g++ -std=c++17 -c a.cc", "nvcc -x cu -std=c++17 -c a.cc"])
@pytest.mark.parametrize(("old", "new"), FIXES)
@pytest.mark.long
def test_the_log_leads_to_the_fix(command, old, new, tmp_path):
    project = write(tmp_path / "project", {"a.cc": old, "unnamed.cc": old})
    log = write(tmp_path, {"build.log": assert_fails(command, project)}) / "build.log"
    assert not archfix.check(project, OPTIONS).findings
    archfix.apply(project, OPTIONS, log=log)
    assert snapshot(project) == {"a.cc": new.encode(), "unnamed.cc": old.encode()}
    assert not archfix.apply(project, OPTIONS, log=log).changes
    assert_builds(command, project)


@pytest.mark.parametrize(
    ("command", "text", "extra"),
    [
        (
            "g++ -c a.cc",
            "struct A {{\n  {0}A();\n  {0}~A();\n  static int {0}one() {{ return A::two(); }}\n"
            "  bool {0}operator==(int);\n  static int two();\n}};\n",
            "A::",
        ),
        (
            "nvcc -x cu -c a.cc",
            "#include <thrust/tuple.h>\nvoid f(int a) {{ thrust::{}tuple<int, float>(a, a); }}\n",
            "make_",
        ),
    ],
)
@pytest.mark.long
def test_a_fault_that_one_compiler_refuses(command, text, extra, tmp_path):
    project = write(tmp_path / "project", {"a.cc": text.format(extra)})
    log = write(tmp_path, {"build.log": assert_fails(command, project)}) / "build.log"
    archfix.apply(project, OPTIONS, log=log)
    assert snapshot(project) == {"a.cc": text.format("").encode()}
    assert not archfix.apply(project, OPTIONS, log=log).changes
    assert_builds(command, project)


@pytest.mark.parametrize(
    ("files", "command", "rule", "cure"),
    [
        (
            {
                "a.cu": "template <int> __global__ void k() {}\ntemplate __global__ void k<1>();\n",
                "b.cu": "template <int> __global__ void k();\nint main() { k<1><<<1, 1>>>(); }\n",
            },
            "nvcc a.cu b.cu",
            "hidden-kernel",
            "-static-global-template-stub=false",
        ),
        (
            {
                "a.cu": "__global__ void k() {}\n",
                "b.cu": "__global__ void k();\nint main() { k<<<1, 1>>>(); }\n",
            },
            "f() { nvcc $1 -shared -Xcompiler -fPIC a.cu -o a.so && nvcc $1 b.cu a.so; }; f",
            "hidden-kernel",
            "-device-entity-has-hidden-visibility=false",
        ),
        (
            {"a.c": "int count;\n", "b.c": "int count;\nint main() {}\n"},
            "gcc -g a.c b.c",
            "common-symbols",
            "-fcommon",
        ),
    ],
)
@pytest.mark.long
def test_the_advised_flag_cures_the_link(files, command, rule, cure, tmp_path):
    log = assert_fails(command, write(tmp_path, files))
    (cause,) = archfix.diagnose(io.BytesIO(log.encode())).causes
    assert cause.rule == rule and cure in cause.remedy
    assert_builds(f"{command} {cure}", tmp_path)


@pytest.mark.long
def test_a_macro_that_collides_with_cub(tmp_path):
    macro, include = "#define E 2.718\n", "#include <cub/detail/type_traits.cuh>\n"
    log = assert_fails("nvcc -c a.cu", write(tmp_path, {"a.cu": macro + include}))
    [cause] = archfix.diagnose(io.BytesIO(log.encode()), tmp_path).causes
    assert cause.rule == "macro-collision" and cause.remedy.startswith("a.cu:1 defines E,")
    assert_builds("nvcc -c a.cu", write(tmp_path, {"a.cu": include + macro}))


def test_a_library_that_the_loader_does_not_find(tmp_path):
    write(tmp_path, {"one.c": "int one() {}\n", "main.c": "int one();\nint main() { one(); }\n"})
    log = assert_fails(
        "gcc -shared one.c -o libone.so && gcc main.c -L. -lone && ./a.out", tmp_path
    )
    [cause] = archfix.diagnose(io.BytesIO(log.encode())).causes
    assert cause.remedy.startswith("If libone.so is installed, add its folder to LD_LIBRARY_PATH")
    assert_builds("LD_LIBRARY_PATH=. ./a.out", tmp_path)


@pytest.mark.torch
def test_a_module_that_is_loaded_before_torch(tmp_path):
    link = "gcc -shared empty.c -o ext.so -L$TORCH_INCLUDE/../lib -Wl,--no-as-needed -lc10"
    load = "python -c '{}import ctypes; ctypes.CDLL(\"./ext.so\")'".format
    log = assert_fails(f"{link} && {load('')}", write(tmp_path, {"empty.c": ""}))
    [cause] = archfix.diagnose(io.BytesIO(log.encode())).causes
    assert cause.remedy.startswith("Import torch before the extension")
    assert_builds(load("import torch; "), tmp_path)


def test_an_advised_check_names_the_repository(tmp_path):
    log = "a.obj : error LNK2019: unresolved external symbol launch"
    [cause] = archfix.diagnose(io.BytesIO(log.encode()), tmp_path).causes
    assert f"`archfix check --repo {tmp_path} --os windows`" in cause.remedy


def test_apply_says_when_it_knows_nothing_in_the_log(tmp_path):
    project = write(tmp_path / "project", {"a.c": "int x = ;\n"})
    log = write(tmp_path, {"build.log": assert_fails("gcc -c a.c", project)}) / "build.log"
    [note] = archfix.apply(project, OPTIONS, log=log).notes
    assert note.startswith("archfix knows no fix") and "a.c:1" in note


def test_one_error_brings_one_of_two_twin_headers():
    log = (
        "a.cpp:1:19: error: 'memset' was not declared in this scope\n"
        "a.cpp:1:1: note: 'memset' is defined in header '<cstring>'; "
        "did you forget to '#include <cstring>'?\n"
    )
    assert fixed("a.cpp", "void f(char* p) { memset(p, 0, 1); }\n", log=log).count("#include") == 1


def test_a_cmake_file_without_project_gets_its_repair(tmp_path):
    files = {"CMakeLists.txt": "cmake_minimum_required(VERSION 3.10)\nadd_executable(a a.c)\n"}
    files["a.c"] = "#include <math.h>\nint main(int n, char** v) { return cos(n); }\n"
    build = "cmake -B b && cmake --build b"
    log = assert_fails(build, write(tmp_path, files))
    after = fixed("CMakeLists.txt", files["CMakeLists.txt"], files, unsafe=True, log=log)
    assert_builds(build, write(tmp_path, {"CMakeLists.txt": after}))


@pytest.mark.parametrize(
    ("rest", "goes"),
    [
        ("enum { A };", True),
        ("enum class F : int\n{ A };", True),
        ("class D : B<int> { void f() {} };", True),
        ("struct P { int a; } p;", False),
        ("union { int a; };", False),
    ],
)
def test_static_goes_only_where_it_means_nothing(rest, goes):
    log = "a.cpp:1:1: error: a storage class can only be specified for objects and functions\n"
    assert fixed("a.cpp", f"static {rest}\n", log=log) == f"{'' if goes else 'static '}{rest}\n"


def test_a_number_without_a_value_gets_one_and_werror_stays(tmp_path):
    files = {
        "a.cc": "void look(const void*);\nvoid f() {\n  int dummy;\n  look(&dummy);\n}\n",
        "Makefile": "a.o: a.cc\n\tg++ -Wall -Werror -c a.cc\n",
    }
    [change] = plan(files, log=assert_fails("make", write(tmp_path, files))).changes
    assert b"int dummy = 0;" in change.after
    assert_builds("make", write(tmp_path, {change.path: change.after}))


def test_automake_gives_nvcc_no_flag_that_it_refuses():
    log = "ld: b.o:(.bss+0x0): multiple definition of `tally'; a.o:(.bss+0x0): first defined here\n"
    makefile = "COMPILER = $({})\na.o: a.c\n\t$(COMPILER) $(CFLAGS) -c a.c\n".format
    assert b"-fcommon" in plan({"a.c": "int tally;\n", "Makefile.am": makefile("CC")}, log=log).diff
    assert not plan({"a.c": "int tally;\n", "Makefile.am": makefile("NVCC")}, log=log).diff
