"""Shapes of the faults in torch's C++ beyond each rule's own example."""

import pytest
from compilers import assert_builds, assert_fails
from setup_scripts import SETUP
from trees import ROOT, fixed, plan, write

TORCH = "#include <ATen/ATen.h>\n"


@pytest.mark.parametrize(
    ("text", "last_healthy", "first_broken"),
    [
        ("void f() { AT_CHECK(1, 2); }\n", "1.4", "1.5"),
        ("#include <THC/THC.h>\n", "1.10", "1.11"),
        ("int a = THCCeilDiv(1, 2);\n", "1.10", "1.11"),
        ('void f() { AT_DISPATCH_ALL_TYPES_AND(kHalf, x.type(), "f", [&] {}); }\n', "2.5", "2.6"),
    ],
)
def test_fixes_go_by_the_targets_torch(text, last_healthy, first_broken):
    assert not plan({"a.cpp": TORCH + text}, torch=last_healthy).findings
    assert plan({"a.cpp": TORCH + text}, torch=first_broken).changes


@pytest.mark.parametrize(
    "files",
    [
        {"a.cpp": "void f() { AT_CHECK(1); THCudaCheck(2); }\n"},
        {
            "a.cpp": '#include "compat.h"\nvoid f() { AT_CHECK(1); }\n',
            "compat.h": TORCH + "#define AT_CHECK TORCH_CHECK\n",
        },
        {
            "a.cpp": TORCH + "void f() { AT_CHECK(1); }\n",
            "Makefile": "F = -DAT_CHECK=TORCH_CHECK\n",
        },
        {"a.cpp": TORCH + "#if 0\nAT_CHECK(1);\n#endif\n"},
        {"a.cu": "#include <THC/THCAtomics.cuh>\n#include <THC/THCDeviceUtils.cuh>\n"},
        {"binding.cpp": "#include <luaT.h>\n#include <THC/THC.h>\nTHCState* state;\n"},
    ],
)
def test_look_alikes(files):
    assert plan(files).findings == []


def test_a_header_gets_its_evidence_of_torch_from_its_includer():
    assert "TORCH_CHECK" in fixed(
        "u.h", "#define C(x) AT_CHECK(x)\n", {"a.cpp": TORCH + '#include "u.h"\n'}
    )


def test_state_parameters_go_in_every_file():
    files = {
        "k.h": "#include <THC/THC.h>\nvoid launch(THCState* state, int n);\n",
        "k.cu": (
            '#include "k.h"\nvoid launch(THCState* state, int n) { '
            "use(THCState_getCurrentStream(state)); }\n"
        ),
        "a.cpp": (
            '#include "k.h"\nTHCState* state = at::globalContext().lazyInitCUDA();\n'
            "void f() { launch(state, 1); }\n"
        ),
    }
    report = plan(files)
    assert not report.remaining and len(report.changes) == 3
    assert not any(b"state" in change.after.lower() for change in report.changes)


def test_ceil_div_gets_arguments_of_one_type():
    text = fixed(
        "a.cpp", TORCH + "int f(at::Tensor t, int n) { return THCCeilDiv(t.numel(), n); }\n"
    )
    assert "at::ceil_div(t.numel(), static_cast<int64_t>(n))" in text


@pytest.mark.torch
@pytest.mark.slow
def test_the_cpu_blas_header_agrees_with_plain_loops(tmp_path):
    program = """
    #include "th_blas_compat.h"
    int main() {
      float a[12], b[12];
      for (int i = 0; i < 12; i++) a[i] = i, b[i] = 2 - i;
      for (char ta : {'n', 't'}) for (char tb : {'n', 't'}) {
        float c[8] = {1, 1, 1, 1, 1, 1, 1, 1};
        THFloatBlas_gemm(ta, tb, 3, 2, 3, 2.0f, a, 4, b, 4, 3.0f, c, 4);
        for (int i = 0; i < 3; i++) for (int j = 0; j < 2; j++) {
          float sum = 0;
          for (int k = 0; k < 3; k++)
            sum += a[ta == 'n' ? i + 4 * k : k + 4 * i] * b[tb == 'n' ? k + 4 * j : j + 4 * k];
          if (c[i + 4 * j] != 2 * sum + 3) return 1;
        }
      }
      float y[4] = {0, 7, 0, 7};
      THFloatBlas_gemv('t', 3, 2, 1.0f, a, 4, b, 1, 0.0f, y, 2);
      return !(y[0] == 1 && y[1] == 7 && y[2] == 13);
    }
    """
    libraries = "-L$TORCH_INCLUDE/../lib -Wl,-rpath,$TORCH_INCLUDE/../lib -ltorch_cpu -lc10"
    build = (
        f"python -c pass && g++ -std=c++20 -I$TORCH_INCLUDE -I{ROOT}/patches/torch a.cpp "
        f"{libraries} && ./a.out"
    )
    assert_builds(build, write(tmp_path, {"a.cpp": program}))


def test_a_c_file_is_fixed_only_if_it_is_written_in_cpp():
    body = "#include <THC/THC.h>\nvoid f() { THCudaCheck(0); }\n"
    assert "C10_CUDA_CHECK" in fixed("a.c", TORCH + body)
    assert fixed("a.c", body) == body


def test_a_percent_sign_in_a_th_message():
    after = fixed("a.cpp", TORCH + 'void f(int n) { THError("%d%% done", n); }\n')
    assert 'TORCH_CHECK(false, n, "% done");' in after


def test_check_macros_from_glog_stay():
    check = "void f(int n) { CHECK_GT(n, 0); }\n"
    assert "TORCH_CHECK_GT" in fixed("a.cpp", TORCH + check)
    assert not plan({"a.cpp": f"{TORCH}#include <glog/logging.h>\n{check}"}).findings
    assert not plan({"a.cpp": TORCH + check}, torch="1.12").findings


def test_a_header_that_two_rules_need_is_included_once():
    text = TORCH + "#include <THC/THC.h>\nvoid f() { THCState_getCurrentStream(state); }\n"
    assert fixed("a.cpp", text).count("#include <ATen/cuda/CUDAContext.h>") == 1


def test_lerp_stays_where_the_standard_stays_lower():
    kernel = "inline float lerp(float a, float b, float t) { return a + t * (b - a); }\n"
    setup = {"setup.py": SETUP.format("flags = ['-std=c++17']")}
    assert fixed("a.cu", kernel, setup, torch="2.13") == fixed("a.cu", kernel) == kernel
    assert fixed("a.cu", kernel, setup) == f"template <class = void>\n{kernel}"


def test_one_name_may_serve_torch_and_another_framework():
    text = SETUP.format(
        "if other:\n    args = ['-std=c++11']\n    Extension('a', [], extra_compile_args=args)\n"
        "else:\n    args = {'cxx': ['-g', '-std=c++17']}\n"
        "    CUDAExtension('a', [], extra_compile_args=args)"
    )
    assert fixed("setup.py", text) == text.replace(", '-std=c++17'", "")


def test_the_successor_of_thc_comes_before_a_header_that_needs_it():
    context = "#include <ATen/cuda/CUDAContext.h>\n"
    rest = f'#include "launch.h"\n{context}'
    header = {"launch.h": "void launch(cudaStream_t stream);\n"}
    assert fixed("a.cpp", f"#include <THC/THC.h>\n{rest}", header) == context + rest
    assert fixed("a.cpp", f"#include <THC/THC.h>\n{context}") == context


def test_a_tree_with_its_own_thc_is_not_pytorch():
    text = '#include "torch/utils.h"\n#include "THC/THC.h"\nvoid f() { THArgCheck(0, 1, "no"); }\n'
    assert not plan({"lib/THC/THC.h": "", "a.cu": text}).findings


def test_a_cmake_project_that_names_no_standard_gets_torchs():
    old = (
        "cmake_minimum_required(VERSION 3.20)\nproject(op)\nfind_package(Torch REQUIRED)\n"
        "add_library(op op.cpp)\ntarget_link_libraries(op ${TORCH_LIBRARIES})\n"
    )
    unit = {"op.cpp": "#include <torch/script.h>\n"}
    new = f"{old}target_compile_features(op PUBLIC cxx_std_20)\n"
    assert fixed("CMakeLists.txt", old, unit) == new
    assert fixed("CMakeLists.txt", old, unit, torch="2.4") == old
    assert fixed("CMakeLists.txt", old, unit | {"a.sh": "cmake -DCMAKE_CXX_STANDARD=20 ."}) == old


def test_only_the_target_that_links_torch_gets_its_standard(tmp_path):
    files = {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(op CXX)\n"
        "find_package(Torch REQUIRED PATHS ../torch)\nadd_library(old old.cpp)\n"
        "add_library(op op.cpp)\ntarget_link_libraries(op ${TORCH_LIBRARIES})\n",
        "op.cpp": TORCH,
        "old.cpp": 'const char* refused_by_cxx20 = u8"x";\n',
    }
    # As the real one does, this sets the standard on torch alone.
    stand_in = {
        "TorchConfig.cmake": "add_library(torch INTERFACE IMPORTED)\nset(TORCH_LIBRARIES torch)\n"
        "set_target_properties(torch PROPERTIES CXX_STANDARD 20\n"
        "  INTERFACE_INCLUDE_DIRECTORIES ${CMAKE_CURRENT_LIST_DIR})\n",
        "ATen/ATen.h": "static_assert(__cplusplus >= 202002L);\n",
    }
    write(tmp_path / "torch", stand_in)
    command = "cmake -B build && cmake --build build"
    assert_fails(command, write(tmp_path / "op", files))
    files["CMakeLists.txt"] = fixed("CMakeLists.txt", files.pop("CMakeLists.txt"), files)
    assert_builds(command, write(tmp_path / "op", files))


@pytest.mark.parametrize(
    ("between", "is_fixed"),
    [
        ("b = b.view({n / 2, 2, m}); b.copy_(g);", True),
        ("b = b.contiguous();", False),
        ("auto alias = b;", False),
        ("auto alias = b.copy_(g);", False),
        ("keep(b.data_ptr());", False),
    ],
)
def test_a_view_becomes_reshape_only_while_the_buffer_has_no_alias(between, is_fixed):
    body = f"g.transpose_(1, 2); auto b = at::zeros_like(g); {between} b = b.view({{n * m}});"
    text = f"{TORCH}void f(at::Tensor g, int n, int m) {{ {body} }}\n"
    new = text.replace("view({n * m", "reshape({n * m") if is_fixed else text
    assert fixed("a.cpp", text, torch="2.14") == new
