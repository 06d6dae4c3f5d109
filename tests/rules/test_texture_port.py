"""Ported references compute their values on a stand-in for the runtime, which interprets PTX."""

import shutil
from dataclasses import replace

import pytest
from compilers import STANDINS, assert_builds, assert_fails
from trees import OPTIONS, ROOT, fixed, plan, write

import archfix
from archfix.toolchain.probes import installed_gpus

PROGRAM = ROOT / "tests/gpu/programs/textures"
HEADER = "texture_references_compat.h"
ON_STAND_IN = (
    "nvcc -std=c++17 -arch=compute_75 -code=compute_75 -Xfatbin -compress=false -cudart none "
    f"-cudadevrt none --no-device-link main.cu other.cu arrays.cpp {STANDINS}/cudart.cpp -o app"
)
KERNEL = "__global__ void k(float* x) { *x = tex1Dfetch(line, 0); }\n"


@pytest.fixture
def ported(tmp_path):
    tree = shutil.copytree(PROGRAM, tmp_path / "ported")
    assert not archfix.apply(tree, replace(OPTIONS, unsafe_fixes=True)).remaining
    return tree


def test_every_form_computes_its_values(ported):
    assert "texture is not a template" in assert_fails("nvcc -ptx -o /dev/null other.cu", PROGRAM)
    assert "warning" not in assert_builds(ON_STAND_IN, ported)
    log = assert_builds("STANDIN_LOG=1 ./app", ported)
    assert log.partition("same memory\n")[2].partition("bound again")[0] == "from symbol\n"


@pytest.mark.gpu
def test_every_form_computes_its_values_on_a_gpu(ported):
    if not installed_gpus():
        pytest.skip("needs a GPU")
    assert_builds("nvcc -arch=native main.cu other.cu arrays.cpp -o app && ./app", ported)


@pytest.mark.slow
def test_an_old_toolkit_compiles_the_same_kernels(ported):
    # One folder for both, as nvcc puts a hash of the path into the names of static variables.
    build = "nvcc -w -ptx main.cu && cat main.ptx"
    after = assert_builds(build, ported, "11.8")
    archfix.revert(ported)
    assert assert_builds(build, ported, "11.8") == after


def test_a_reference_that_another_unit_declares_links(tmp_path):
    files = {"a.cu": "texture<float> line;\n", "b.cu": f"extern texture<float> line;\n{KERNEL}"}
    write(tmp_path, {change.path: change.after for change in plan(files, unsafe=True).changes})
    assert_builds("nvcc -rdc=true -cudadevrt none -dlink a.cu b.cu -o linked.o", tmp_path)


def test_a_tree_gets_one_header_and_each_declaration_one_word():
    text = f"static texture<float> line;\n{KERNEL}"
    changes = plan({"src/a/a.cu": text, "src/b.cu": text}, unsafe=True).changes
    assert [change.path for change in changes] == ["src/a/a.cu", "src/b.cu", f"src/{HEADER}"]
    marked = text.replace("static", "static ARCHFIX_TEXREF")
    assert changes[0].after.decode() == f'#include "../{HEADER}"\n{marked}'


@pytest.mark.parametrize("gap", ["  ", "\t", "\n", "\r\n"])
def test_any_spacing_before_the_arguments_is_ported(gap):
    (change, _) = plan({"a.cu": f"texture{gap}<float> line;\n{KERNEL}"}, unsafe=True).changes
    assert f"ARCHFIX_TEXREF texture{gap}<float> line;" in change.after.decode()


def test_a_reference_that_is_looked_up_by_name_is_reported():
    text = f"texture<float> line;\n{KERNEL}"
    files = {"a/k.cu": text, "a/host.cpp": 'void f() { cuModuleGetTexRef(&r, m, "line"); }\n'}
    report = plan({**files, "b/k.cu": text}, unsafe=True)
    assert [(finding.path, finding.fix) for finding in report.findings] == [
        ("a/k.cu", "manual"),
        ("b/k.cu", "unsafe"),
    ]


def test_inline_ptx_that_names_a_reference_is_reported_with_advice_that_builds(tmp_path):
    fetch = (
        'asm volatile("tex.1d.v4.f32.s32 {%0,%0,%0,%0}, "\n"[line, {%1}];" : "=f"(*x) : "r"(0));'
    )
    write(tmp_path, {"a.cu": f"texture<float> line;\n__global__ void k(float* x) {{ {fetch} }}\n"})
    for _ in range(2):
        (left,) = archfix.apply(tmp_path, replace(OPTIONS, unsafe_fixes=True)).remaining
        assert left.fix == "manual" and '"l"(line.binding.object)' in left.message
    assert "Arguments mismatch" in assert_fails("nvcc -c a.cu", tmp_path)

    text = (tmp_path / "a.cu").read_text().replace("[line,", "[%2,")
    write(tmp_path, {"a.cu": text.replace('"r"(0)', '"r"(0), "l"(line.binding.object)')})
    assert_builds("nvcc -c a.cu", tmp_path)
    assert not archfix.apply(tmp_path, OPTIONS).findings


@pytest.mark.parametrize(
    ("rest", "goes"),
    [("", True), ("#if 0\nint x = a_ref;\n#endif\n", False), ("#define R(x) x##_ref\n", False)],
)
def test_plain_apply_removes_only_a_reference_that_nothing_can_name(rest, goes):
    text = f"static texture<float, 1> a_ref;\n{rest}"
    assert fixed("a.cu", text) == (rest if goes else text)


@pytest.mark.parametrize(
    "text",
    [
        "template <class T> struct texture {};\ntexture<float> a;\nint n = sizeof a;\n",
        "gli::texture<float> a;\nint n = sizeof a;\n",
        "bool f(int surface, int a, int b) { return surface < a && b > a; }\n",
        "void f(cudaTextureDesc* d, Own o) { d->filterMode = o.normalized = 1; }\n",
    ],
)
def test_a_look_alike_stays(text):
    assert not plan({"a.cu": text}, unsafe=True).findings


def test_the_header_comes_before_the_projects_macros():
    text = f'#include "sizes.h"\ntexture<float> line;\n{KERNEL}'
    after = fixed("a.cu", text, {"sizes.h": "#define width 640\n"}, unsafe=True)
    assert after.startswith(f'#include "{HEADER}"\n#include "sizes.h"')


def test_kernels_in_a_c_file_that_a_cu_file_includes_are_ported(tmp_path):
    files = {"k.c": f"texture<float> line;\n{KERNEL}", "a.cu": '#include "k.c"\n'}
    assert not archfix.apply(write(tmp_path, files), replace(OPTIONS, unsafe_fixes=True)).remaining
    assert_builds("nvcc -c a.cu", tmp_path)


@pytest.mark.long
def test_references_in_global_memory_compute_the_same_values(ported):
    log = write(ported, {"log": "ptxas error   : File uses too much global constant data"}) / "log"
    report = archfix.apply(ported, replace(OPTIONS, unsafe_fixes=True), log=log)
    assert [finding.rule for finding in report.findings] == ["texture-constant-space"]
    assert_builds(f"{ON_STAND_IN} && ./app", ported)


def test_a_reference_that_only_comments_name_goes():
    remark = "// cudaBindTexture(0, rows, data);\n"
    assert fixed("a.cu", f"texture<int, 1> rows;\n{remark}") == remark


SMOOTH = "filterMode = cudaFilterModeLinear"
BIND = "cudaBindTextureToArray(image, a)"
LAUNCHERS = """\
__global__ void k(float* x) { *x = tex2D(image, 0, 0); }
void launch() { k<<<1, 1>>>(0); }
void draw() { launch(); }
void prepare() {}
"""


def updates(helpers, body):
    text = f"texture<float, 2> image;\n{LAUNCHERS}{helpers}\nvoid f(cudaArray_t a) {{ {body} }}\n"
    return fixed("a.cu", text, unsafe=True).count("ARCHFIX_TEXREF_UPDATE")


@pytest.mark.parametrize(
    ("helpers", "body"),
    [
        (f"#define SET(t) t.{SMOOTH}", "SET(image);"),
        (f"#define SET(n, t) do {{ (t).{SMOOTH}; }} while (0)", "SET(1, image);"),
        (f"#define SET(t) t.{SMOOTH}\n#define ALL(u) SET(u)", "ALL(image);"),
        (f"#define SET image.{SMOOTH}", "SET;"),
        (f"template <class T> void set(T& t) {{ t.{SMOOTH}; }}", "set(image);"),
        (f"template <class T> void set(int, T* t) {{ t->{SMOOTH}; }}", "set(1, &image);"),
        ("", f"image.{SMOOTH}; draw(); {BIND};"),
        ("", f"image.{SMOOTH}; if (a) {BIND}; draw();"),
        ("", f"image.{SMOOTH}; if (!a) draw(); else {{ {BIND}; }}"),
    ],
)
def test_an_attribute_that_a_launch_may_read_before_the_next_bind_is_passed_on(helpers, body):
    assert updates(helpers, body) == 1


@pytest.mark.parametrize(
    ("helpers", "body"),
    [
        (f"#define SET(t) t.{SMOOTH}", "cudaTextureDesc d; SET(d);"),
        (f"#define SET(t, u) t.{SMOOTH}", "cudaTextureDesc d; SET(d, image);"),
        (f"template <class T> void set(T& t) {{ t.{SMOOTH}; }}", "cudaTextureDesc d; set(d);"),
        (f"#define SET(t) {{ t.{SMOOTH}; \\\n cudaBindTextureToArray(t, a); }}", "SET(image);"),
        ("#define SET(t) t.filterMode =", "SET(image) cudaFilterModeLinear;"),
        ("", "int was = image.normalized = 1;"),
        ("", f"image.{SMOOTH}; prepare(); {BIND}; draw();"),
        ("", f"image.{SMOOTH}; if ({BIND}) return;"),
        ("", f"if (a) {{ image.{SMOOTH}; {BIND}; }}"),
        ("", f"if (a) {{ image.{SMOOTH}; }} {BIND};"),
    ],
)
def test_an_attribute_of_something_else_or_before_a_bind_stays(helpers, body):
    assert updates(helpers, body) == 0


def test_files_that_the_header_could_break_do_not_get_it():
    files = {
        "a.cu": '#include "set.h"\ntexture<float, 2> image;\n'
        f"{LAUNCHERS}void f() {{ SET(image); }}\n",
        "set.h": f"#define SET(t) t.{SMOOTH}\n#define RELEASE(a) cudaFreeArray(a)\n",
        "own.cu": "int texture;\nvoid g(cudaArray_t a) { cudaFreeArray(a); }\n",
        "plain.cu": "void h(cudaArray_t a) { cudaFreeArray(a); }\n",
    }
    changed = {change.path: change.after.decode() for change in plan(files, unsafe=True).changes}
    assert {path for path, text in changed.items() if f'"{HEADER}"' in text} == {"a.cu", "plain.cu"}
    assert "ARCHFIX_TEXREF_UPDATE(t)" in changed["set.h"]
