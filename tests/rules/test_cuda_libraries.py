"""cuFFT's results and the C++ runtime, beyond each rule's own example."""

from io import BytesIO

import pytest
from compilers import assert_builds, assert_fails, need
from trees import TARGET, archfix, fixed, plan, write

from archfix import diagnose
from archfix.catalogue import load_catalogue

SWITCH = """\
#include <cufft.h>
#define NAME(result) case result: return #result
const char* name(cufftResult result) {{
  switch (result) {{
{}
  }}
  return "";
}}
""".format
OLDER = "#if CUFFT_VERSION < 12000\n{}\n#endif".format


@pytest.mark.torch
@pytest.mark.parametrize(
    ("before", "guarded", "after"),
    [
        ("", 'case CUFFT_PARSE_ERROR:\n  return "a";', '\n\ncase CUFFT_SUCCESS: return "b";'),
        ("", 'case CUFFT_PARSE_ERROR: return "a";  // why', ""),
        ("case CUFFT_INVALID_PLAN:\n", "case CUFFT_LICENSE_ERROR:", '\n  return "shared";'),
        ("", "case CUFFT_LICENSE_ERROR:", '\ncase CUFFT_INVALID_PLAN:\n  return "shared";'),
        ("NAME(CUFFT_SUCCESS);\n", "NAME(CUFFT_PARSE_ERROR);", ""),
    ],
)
def test_only_the_lines_of_a_removed_result_are_guarded(before, guarded, after, tmp_path):
    old, new = SWITCH(before + guarded + after), SWITCH(before + OLDER(guarded) + after)
    assert fixed("cufft.cpp", old) == new
    assert_fails("nvcc -c cufft.cpp", write(tmp_path, {"cufft.cpp": old}))
    assert_builds("nvcc -c cufft.cpp", write(tmp_path, {"cufft.cpp": new}))


@pytest.mark.torch
def test_table_entries_that_share_a_line_are_guarded(tmp_path):
    table = (
        "#include <cufft.h>\nstruct {{ cufftResult code; const char* name; }} names[] = {{\n{}}};\n"
    ).format
    old = table(
        '  {CUFFT_SUCCESS, "a"}, {CUFFT_PARSE_ERROR, "b}"}, {CUFFT_INVALID_PLAN, "c"},\n'
        '  {CUFFT_LICENSE_ERROR, "d"}, {CUFFT_INCOMPLETE_PARAMETER_LIST, "e"}'
    )
    new = fixed("cufft.cpp", old)
    assert '"a"},\n' + OLDER('  {CUFFT_PARSE_ERROR, "b}"},') + "\n  {CUFFT_INVALID_PLAN" in new
    assert_fails("nvcc -c cufft.cpp", write(tmp_path, {"cufft.cpp": old}))
    for cuda in ("13.0", "12.9"):
        assert_builds("nvcc -c cufft.cpp", write(tmp_path, {"cufft.cpp": new}), cuda)


def test_an_unpacked_library_is_fixed_only_where_the_build_uses_it():
    wait = "void wait() { cudaThreadSynchronize(); }\n"
    files = {
        "Makefile": "app: main.cu\n\tnvcc main.cu\n",
        "main.cu": '#include "cub-1.8.0/cub/util.cuh"\n',
        "cub-1.8.0/cub/util.cuh": wait,
        "cub-1.8.0/test/Makefile": "t: t.cu\n\tnvcc -arch=sm_20 t.cu\n",
        "cub-1.8.0/test/t.cu": wait,
        "solver-1.0/Makefile": "s: s.cu\n\tnvcc -arch=sm_20 s.cu\n",
    }
    changed = {change.path for change in plan(files).changes}
    assert changed == {"cub-1.8.0/cub/util.cuh", "solver-1.0/Makefile"}


def test_a_new_line_does_not_part_a_comment_from_its_statement():
    example = load_catalogue()["kernel-template-stubs"].example
    makefile = "# Licence\n\n# The program\n" + example.broken["Makefile"]
    lines = fixed("Makefile", makefile, example.shared).splitlines()
    assert lines[2].startswith("export") and lines[4:6] == ["# The program", "app: main.cu fill.cu"]


KERNEL = {"fill.cu": "__global__ void fill() {}\n"}


@pytest.mark.parametrize(
    "makefile",
    [
        "LD = /usr/bin/gcc\napp: fill.o\n\t@$(LD) fill.o \\\n\t  -lcudart -o app\n",
        "OBJECTS = $(patsubst %.cu,%.o,$(wildcard *.cu))\napp: $(OBJECTS)\n\tcc $^ -lcudart\n",
    ],
)
def test_a_c_compiler_that_links_kernels(makefile):
    assert fixed("Makefile", makefile, KERNEL) == f"{makefile.rstrip()} -lstdc++\n"


def test_the_libraries_go_after_the_objects(tmp_path):
    makefile = (
        "app: fill.o\n\tgcc -Wl,--as-needed -lcudart main.c $^{} && echo done\n"
        "fill.o:\n\tnvcc -c fill.cu\n"
    ).format
    assert_fails(
        "make", write(tmp_path, {"Makefile": makefile(""), "main.c": "int main() {}", **KERNEL})
    )
    assert fixed("Makefile", makefile(""), KERNEL) == makefile(" -lcudart -lstdc++")
    assert_builds("make", write(tmp_path, {"Makefile": makefile(" -lcudart -lstdc++")}))


@pytest.mark.parametrize(
    "makefile",
    [
        "query: query.o\n\tgcc query.o -lcudart\n",
        "CC = nvcc\napp: fill.o\n\t$(CC) fill.o -lcudart\n",
        "app: fill.o\n\tgcc fill.o -lcudart -lstdc++\n",
        "F = -lcudart\nmain.o: main.c fill.cu\n\tgcc $(F) -c main.c\n",
    ],
)
def test_links_that_lack_nothing(makefile):
    assert not plan({"Makefile": makefile, **KERNEL}).findings


def test_the_header_of_a_removed_iterator_goes_with_it(tmp_path):
    text = (
        "#include <cub/iterator/counting_input_iterator.cuh>\n"
        "#include <cub/iterator/transform_input_iterator.cuh>\n"
        "int third() { return cub::CountingInputIterator<int>(0)[2]; }\n"
    )
    log = assert_fails("nvcc -c a.cu", write(tmp_path, {"a.cu": text}))
    assert [cause.rule for cause in diagnose(BytesIO(log.encode())).causes] == ["cccl-names"]
    assert_builds("nvcc -c a.cu", write(tmp_path, {"a.cu": fixed("a.cu", text)}))


@pytest.mark.parametrize(
    "name", ["XcsrgemmNnz", "Dcsrsv2_analysis", "Sgtsv", "Scsrilu0", "Xcsrgeam2Nnz", "Sgtsv2"]
)
@pytest.mark.long
def test_the_cusparse_routines_that_are_listed_are_those_that_fail(name, tmp_path):
    files = {"a.cu": f"#include <cusparse.h>\nvoid* f() {{ return (void*)cusparse{name}; }}\n"}
    judge = assert_fails if plan(files).findings else assert_builds
    judge("nvcc -c a.cu -o cusparse.o", write(tmp_path, files))


@pytest.mark.long
def test_a_log_brings_the_header_of_a_rarer_thrust_name(tmp_path):
    text = "#include <thrust/version.h>\nvoid f() { thrust::device_malloc<int>(1); }\n"
    log = assert_fails("nvcc -cuda a.cu", write(tmp_path, {"a.cu": text}))
    archfix("apply", *TARGET, "--log", write(tmp_path, {"log": log}) / "log", cwd=tmp_path)
    assert_builds("nvcc -cuda a.cu", tmp_path)


AFTER_AN_ERROR = {
    e.header: e.names for e in load_catalogue()["thrust-includes"].include if e.on_error
}


@pytest.mark.slow
@pytest.mark.parametrize("header", AFTER_AN_ERROR)
def test_each_thrust_header_declares_its_names(header, tmp_path):
    uses = "".join(f"using {name};\n" for name in AFTER_AN_ERROR[header])
    text = f"#include <{header}>\nnamespace own {{\n{uses}}}\n"
    assert_builds("nvcc -cuda a.cu", write(tmp_path, {"a.cu": text}))


@pytest.mark.parametrize("cuda", ["12.9", "13.0"])
def test_many_old_calls_share_one_overload(cuda, tmp_path):
    calls = (
        "  cudaMemPrefetchAsync(p, 8, next());\n  cudaMemPrefetchAsync(p, 8, cudaCpuDeviceId, 0);\n"
        "  cudaMemAdvise(p, 8, cudaMemAdviseSetReadMostly, 0);\n" * 4
    )
    body = f"namespace own {{\nint next();\nvoid move(float* p) {{\n{calls}}}\n}}\n"
    after = fixed("a.cu", f"#include <cuda_runtime.h>\n\n{body}")
    assert after.endswith(body) and after.count("#if") == 2
    assert_builds("nvcc -cuda a.cu", write(tmp_path, {"a.cu": after}), cuda)
    assert fixed("a.cuh", body).count("#else") == 8


def test_the_cccl_folder_follows_a_spaced_include_flag_where_it_is_needed(tmp_path):
    files = {
        "Makefile": "CUDA_INCLUDEPATH = $(CUDA_HOME)/include\nall:\n"
        "\tg++ -E -o a.ii a.cpp -I $(CUDA_INCLUDEPATH)\n\tg++ -c b.cpp -I $(CUDA_INCLUDEPATH)\n",
        "a.cpp": "#include <thrust/host_vector.h>\n",
        "b.cpp": "int b;\n",
    }
    assert "thrust/host_vector.h" in assert_fails("make", write(tmp_path, files))
    after = fixed("Makefile", files.pop("Makefile"), files)
    assert_builds("make", write(tmp_path, {"Makefile": after}))
    assert after.count("cccl") == 1
    older = "all:\n\tg++ -c a.cpp -I/opt/cuda/cuda-10.2/include\n"
    assert "10.2/include/cccl" not in fixed("Makefile", older, files)


STATIC = "all:\n\tnvcc a.cpp -lcublas_static -lculibos -o a\n"


@pytest.mark.parametrize(("cuda", "added"), [("10.0", 0), ("13.0", 1)])
def test_static_cublas_gets_its_other_half(cuda, added):
    assert fixed("Makefile", STATIC, cuda=cuda).count("_static -lcublasLt_static ") == added


@pytest.mark.slow
def test_static_cublas_links(tmp_path):
    main = 'extern "C" int cublasCreate_v2(void*);\nint main() { return cublasCreate_v2(0); }\n'
    log = assert_fails("make", write(tmp_path, {"Makefile": STATIC, "a.cpp": main}), "12.8")
    need("cannot find -lcublas_static" not in log, "static cuBLAS")
    assert "-lcublasLt_static" in diagnose(BytesIO(log.encode())).causes[0].remedy
    write(tmp_path, {"Makefile": fixed("Makefile", STATIC, cuda="12.8")})
    assert_builds("make", tmp_path, "12.8")


VALUE_TYPES = """\
#include <cub/iterator/transform_input_iterator.cuh>
#include <thrust/execution_policy.h>
#include <thrust/functional.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/reduce.h>
#include <assert.h>
#include <vector>

struct Odd { __host__ __device__ bool operator()(int x) const { return x % 2; } };
struct Half { __host__ __device__ float operator()(int x) const { return x / 2.0f; } };

int main() {
  int numbers[] = {1, 3, 5};
  cub::TransformInputIterator<int, Odd, int*> odd(numbers, Odd());
  assert(thrust::reduce(thrust::seq, odd, odd + 3) == 3);
  cub::TransformInputIterator<float, Half, int*, ptrdiff_t> halves(numbers, Half());
  assert(*halves == 0.5f);
  std::vector<char> flags(300, 1);
  auto wide = thrust::make_transform_iterator(flags.data(), thrust::identity<int>());
  static_assert(sizeof(*wide) == sizeof(int), "the sum would be a char");
}
"""


@pytest.mark.slow
def test_iterators_keep_the_type_that_they_compute_in(tmp_path):
    build = "nvcc -w a.cu && ./a.out"
    assert_builds(build, write(tmp_path, {"a.cu": VALUE_TYPES}), "12.9")
    assert_builds(build, write(tmp_path, {"a.cu": fixed("a.cu", VALUE_TYPES)}))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "cub::TransformInputIterator<P<a, b>, decltype(p->f),\n  Q<R<c>>, long>",
            "thrust::transform_iterator<decltype(p->f),\n  Q<R<c>>, P<a, b>>",
        ),
        ("cub::CountingInputIterator<int, long>", "thrust::counting_iterator<int>"),
        ("cub::DiscardOutputIterator<long>", "thrust::discard_iterator<>"),
        ("cub::DiscardOutputIterator<>", "thrust::discard_iterator<>"),
        ("thrust::identity<P<Q<int>>>", "cub::CastOp<P<Q<int>>>"),
        (
            "thrust::transform_iterator<thrust::identity<>, int*>",
            "thrust::transform_iterator<::cuda::std::identity, int*>",
        ),
    ],
)
def test_template_arguments_follow_the_new_name(old, new):
    assert f"using It = {new};" in fixed("a.cu", f"using It = {old};\n")


def test_the_legacy_cublas_header_stays_while_its_own_names_are_used():
    both = "#include <cublas.h>\n#include <cublas_v2.h>\n"
    files = {"blas.h": both, "a.cu": '#include "blas.h"\nvoid start() { cublasInit(); }\n'}
    [finding] = plan(files).findings
    assert finding.fix == "manual"
    assert "cublasInit" in finding.message


def test_both_cublas_headers_stay_where_the_guard_is_undone():
    both = "#include <cublas.h>\n#undef CUBLAS_H_\n#include <cublas_v2.h>\n"
    assert not plan({"a.cpp": both}).findings
    assert plan({"a.cpp": both.replace("#undef", "// #undef")}).changes


def test_a_rewrite_that_would_drop_a_write_is_unsafe():
    call = "cufftSetCompatibilityMode(plans[%s], CUFFT_COMPATIBILITY_FFTW_PADDING);"
    text = f"#include <cufft.h>\nvoid f(cufftHandle* plans, int n) {{ {call} }}\n"
    fixes = [plan({"a.cu": text % index}).findings[0].fix for index in ("n", "n++")]
    assert fixes == ["safe", "unsafe"]


def test_a_call_that_was_a_whole_statement_leaves_no_bare_constant():
    call = "cufftSetCompatibilityMode(plan, CUFFT_COMPATIBILITY_FFTW_PADDING);"
    text = "#include <cufft.h>\nvoid f(cufftHandle plan) {{\n{}  if (plan) {}\n}}\n".format
    assert fixed("a.cu", text(f"  {call}\n", call)) == text("", "CUFFT_SUCCESS;")


@pytest.mark.torch
@pytest.mark.parametrize("name", ["INCOMPLETE_PARAMETER_LIST", "PARSE_ERROR", "LICENSE_ERROR"])
def test_a_comparison_with_a_removed_result_keeps_its_value(name, tmp_path):
    body = f"if (r == CUFFT_{name}) return true; return false;"
    old = f"#include <cufft.h>\nconstexpr bool is(cufftResult r) {{ {body} }}\n"
    new = fixed("cufft.cpp", old)
    assert_fails("nvcc -c cufft.cpp", write(tmp_path, {"cufft.cpp": old}))
    assert_builds("nvcc -c cufft.cpp", write(tmp_path, {"cufft.cpp": new}))
    check = f"static_assert(is(CUFFT_{name}));\n"
    assert_builds("nvcc -c cufft.cpp", write(tmp_path, {"cufft.cpp": new + check}), "12.9")
