"""Faults of plain C++, beyond each rule's own example."""

import pytest
from compilers import assert_builds, assert_fails
from trees import fixed, plan, write

HEADER = {
    "timer.h": "#include <chrono>\nusing namespace std::chrono;\n"
    "struct Timer { time_point<steady_clock> first, last; void stop(); };\n"
}


@pytest.mark.parametrize(
    "code",
    [
        "void Timer::stop() { last = CLOCK::now(); auto span = CLOCK::now() - first; }",
        "static time_point<steady_clock> start() { return std::chrono::CLOCK::now(); }",
        "void f() { steady_clock::time_point at; at = CLOCK::now(); }",
    ],
)
def test_a_file_that_mixes_clocks_gets_the_steady_one(code, tmp_path):
    old, new = (
        f'#include "timer.h"\n{code}\n'.replace("CLOCK", clock)
        for clock in ("high_resolution_clock", "steady_clock")
    )
    assert_fails("g++ -c a.cpp", write(tmp_path, {"a.cpp": old, **HEADER}))
    assert fixed("a.cpp", old, HEADER) == new
    assert fixed("a.cpp", old, HEADER, os="windows") == old
    assert_builds("g++ -c a.cpp", write(tmp_path, {"a.cpp": new}))


def test_a_local_that_hides_a_steady_member_keeps_its_clock():
    text = '#include "timer.h"\nvoid Timer::stop() { auto last = high_resolution_clock::now(); }\n'
    assert fixed("a.cpp", text, HEADER) == text


@pytest.mark.parametrize("default", ["WIDTH 16", "WIDTH", "WIDTH(x) x"])
def test_a_new_include_stays_out_of_a_default_that_begins_like_a_guard(default):
    text = f"#ifndef WIDTH\n#define {default}\n#endif\nfloat most = FLT_MAX;\n"
    log = 'a.cu(4): error: identifier "FLT_MAX" is undefined\n'
    (change,) = plan({"a.cu": text}, log=log).changes
    above = change.after.decode().partition("#include <")[0]
    assert above.rstrip() == ("" if "(" in default else text.partition("\nfloat")[0])


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.c", "#include <complex.h>\ndouble complex z;\n"),
        ("a.cpp", "#include <complex.h>\n#define complex __complex__\ndouble complex z;\n"),
        ("a.cpp", "#include <complex.h>\n#ifndef __cplusplus\ndouble complex z;\n#endif\n"),
        ("a.cpp", "#include <complex.h>\n#define NAME(x) #x\nauto s = NAME(double complex z);\n"),
        ("a.cpp", "#include <complex.h>\nstruct S { float complex __attribute__((packed)); };\n"),
        ("a.cpp", "#include <complex.h>\ndouble twice(double complex) { return complex; }\n"),
    ],
    ids=["C", "its own macro", "a branch for C", "quoted", "a member", "a parameter"],
)
def test_complex_stays_where_it_works(path, text):
    assert fixed(path, text) == text


def test_complex_stays_under_the_standard_of_1998():
    text = "#include <complex.h>\ndouble complex z;\n"
    lists = "project(a CXX)\nset(CMAKE_CXX_STANDARD {})\nadd_library(a a.cpp)\n".format
    assert fixed("a.cpp", text, {"CMakeLists.txt": lists(98)}) == text
    assert fixed("a.cpp", text, {"CMakeLists.txt": lists(11)}) != text


def test_complex_changes_throughout_a_file():
    text = (
        "#include <complex.h>\ndouble complex f(double complex);\nint n = sizeof(float complex);\n"
    )
    assert fixed("a.cpp", text) == text.replace(" complex", " _Complex")


OWN_FUNCTIONS = """\
#include <immintrin.h>
#include <unistd.h>
#ifndef _MSC_VER
/* Reads a control register. */
static inline unsigned
_xgetbv(unsigned index) { return index + 1; }
#endif
static pid_t gettid(void) { return -5; }
int main(void) { pid_t (*id)(void) = gettid; return _xgetbv(4) + id(); }
"""


@pytest.mark.parametrize("name", ["a.c", "a.cpp"])
def test_a_private_function_keeps_its_callers_beside_the_systems(name, tmp_path):
    build = f"gcc -D_GNU_SOURCE {name} -o a && ./a"
    log = assert_fails(build, write(tmp_path, {name: OWN_FUNCTIONS}))
    (change,) = plan({name: OWN_FUNCTIONS}, log=log).changes
    assert_builds(build, write(tmp_path, {name: change.after}))


@pytest.mark.parametrize(
    "files",
    [
        {"a.c": '#include "a.h"\nstatic int f(void) { return 1; }\n', "a.h": "int f(void);\n"},
        {"a.c": "int g(void) { return f(); }\nstatic long f(void) { return 1; }\n"},
        {"a.c": "#include <math.h>\nstatic int round(double x);\n#include <tgmath.h>\n"},
        {"a.c": '#include "a.h"\n', "a.h": "#include <math.h>\nstatic int round(double x);\n"},
        {"a.c": "#include <math.h>\n/* old\n */ static int round(double x);\n"},
        {"a.c": "#include <unistd.h>\nint sleep(char* s) { return 1; }\n"},
    ],
)
def test_a_clash_within_the_project_or_of_a_public_function_stays(files, tmp_path):
    log = assert_fails("gcc -c a.c", write(tmp_path, files))
    assert not plan(files, log=log).changes
