"""The ways projects state architectures, and what each becomes on CUDA 13."""

import re

import pytest
from compilers import assert_builds, assert_fails
from trees import BROKEN, OPTIONS, fixed, plan, write

from archfix import check

G = "-gencode arch=compute_{0},code=sm_{0}".format
P = "-gencode arch=compute_{0},code=compute_{0}".format
LOOP = (
    'foreach(g ${GPUS})\n  list(APPEND NV "-gencode=arch=compute_${g},code=sm_${g}")\n'
    "endforeach()\n"
)

FLAGS = [
    ("-arch=sm_35", "-arch=sm_75"),
    ("-arch sm_52", "-arch sm_75"),
    ("-arch=compute_50 -ptx", "-arch=compute_75 -ptx"),
    (G(60), f"{G(75)} {P(75)}"),
    (
        "-gencode=arch=compute_61,code=sm_61 -gencode=arch=compute_80,code=sm_80",
        "-gencode=arch=compute_80,code=sm_80",
    ),
    (f"{G(70)} {G(80)}", f"{G(75)} {G(80)}"),
    (
        "-gencode arch=compute_50,code=[sm_50,compute_50]",
        "-gencode arch=compute_75,code=[sm_75,compute_75]",
    ),
    (
        r"-gencode=arch=compute_52,code=\"sm_52,compute_52\"",
        r"-gencode=arch=compute_75,code=\"sm_75,compute_75\"",
    ),
    (P(61), P(75)),
    (f"-gencode arch=compute_20,code=sm_21 {G(86)}", G(86)),
    ("-gencode arch=compute_50,code=sm_80", G(80)),
    (
        "--gpu-architecture=compute_50 --gpu-code=sm_50,sm_80",
        "--gpu-architecture=compute_75 --gpu-code=sm_75,sm_80",
    ),
    ("-arch=compute_35 -code=sm_35", "-arch=compute_75 -code=sm_75,compute_75"),
    (
        "--generate-code arch=compute_35,code=sm_35",
        f"{G(75)} {P(75)}".replace("-gencode", "--generate-code"),
    ),
    (f"{G(75)} {G(86)} {P(35)}", f"{G(75)} {G(86)} {P(75)}"),
    (f"-arch=sm_30 {G(30)} {G(80)}", f"-arch=sm_75 {G(80)}"),
    (G(101), G(110)),
    (f"{G(80)} {G(107)}", f"{G(80)} {G(103)} {P(103)}"),
]


@pytest.mark.parametrize(("old", "new"), FLAGS)
def test_flags_in_a_recipe(old, new, tmp_path):
    phase = "" if "-ptx" in old else "-c "
    before, after = (f"k.o:\n\tnvcc {flags} --dryrun {phase}k.cu\n" for flags in (old, new))
    assert fixed("Makefile", before) == after
    assert_fails("make", write(tmp_path, {"Makefile": before, "k.cu": ""}))
    assert_builds("make", write(tmp_path, {"Makefile": after}))


MAKE = [
    (f"GEN = {G(35)} \\\n      {G(80)} \\\n      {P(52)}\n", f"GEN = {G(80)} \\\n      {P(75)}\n"),
    (f"GEN = {G(80)} \\\n      {G(35)}\nX = 1\n", f"GEN = {G(80)}\nX = 1\n"),
    (
        "CAP ?= 50\nNV += -arch=compute_$(subst .,,$(CAP))\n",
        "CAP ?= 75\nNV += -arch=compute_$(subst .,,$(CAP))\n",
    ),
    (
        "CAP = 5.0 # mine\ncap = $(shell echo $(CAP) | tr -d .)\nNV = -arch=sm_$(cap)\n",
        "CAP = 7.5 # mine\ncap = $(shell echo $(CAP) | tr -d .)\nNV = -arch=sm_$(cap)\n",
    ),
    ("A = sm_35\nNV = -arch=$(A)\n", "A = sm_75\nNV = -arch=$(A)\n"),
    (
        (
            "GPUS ?= 35 50 70 75 86\n$(foreach g,$(GPUS),$(eval GEN += -gencode "
            "arch=compute_$(g),code=sm_$(g)))\n"
        ),
        (
            "GPUS ?= 75 86\n$(foreach g,$(GPUS),$(eval GEN += -gencode "
            "arch=compute_$(g),code=sm_$(g)))\n"
        ),
    ),
    (
        f"SMS ?=\nifeq ($(SMS),)\nGEN += {P(35)}\nendif\n",
        f"SMS ?=\nifeq ($(SMS),)\nGEN += {P(75)}\nendif\n",
    ),
    (
        f"G50 := {G(50)}\nG80 := {G(80)}\nGEN := $(G50) $(G80)\n",
        f"G50 := {G(50)}\nG80 := {G(80)}\nGEN := $(G80)\n",
    ),
    (
        (
            f"GEN = {G(80)}\nifeq ($(HALF),1)\n"
            "GEN += -gencode arch=compute_70,code=[sm_70,compute_70]\nendif\n"
        ),
        (
            f"GEN = {G(80)}\nifeq ($(HALF),1)\n"
            "GEN += -gencode arch=compute_75,code=[sm_75,compute_75]\nendif\n"
        ),
    ),
    (f"GEN = {G(86)}\nGEN += {G(35)}\nGEN += {G(50)} -O2\n", f"GEN = {G(86)}\nGEN += -O2\n"),
    (
        (
            "MAJOR = $(shell nvcc --version | cut -c9)\n"
            f'ifeq ($(shell test "$(MAJOR)" -ge 11; echo $$?),0)\nGEN = {G(60)} {G(80)}\nelse\n'
            f"GEN = {G(35)}\nendif\n"
        ),
        (
            "MAJOR = $(shell nvcc --version | cut -c9)\n"
            f'ifeq ($(shell test "$(MAJOR)" -ge 11; echo $$?),0)\nGEN = {G(80)}\nelse\n'
            f"GEN = {G(35)}\nendif\n"
        ),
    ),
]
CMAKE = [
    (
        f'set(F "${{F}} {G(80)}")\nset(F "${{F}} {G(30)} -O3")\nset(F "${{F}} {G(35)}")\n',
        f'set(F "${{F}} {G(80)}")\nset(F "${{F}} -O3")\n',
    ),
    (f"set(F ${{F}};-O2 {G(30)} {G(75)})\n", f"set(F ${{F}};-O2 {G(75)})\n"),
    ('set(F "-arch=sm_35;-O2")\n', 'set(F "-arch=sm_75;-O2")\n'),
    (
        'set(F "-gencode;arch=compute_35,code=sm_35")\n',
        'set(F "-gencode;arch=compute_75,code=sm_75;-gencode;arch=compute_75,code=compute_75")\n',
    ),
    (
        f'string(APPEND CMAKE_CUDA_FLAGS " {G(35)}")\n',
        f'string(APPEND CMAKE_CUDA_FLAGS " {G(75)} {P(75)}")\n',
    ),
    (
        "cuda_add_executable(app a.cu OPTIONS -arch=sm_35)\n",
        "cuda_add_executable(app a.cu OPTIONS -arch=sm_75)\n",
    ),
    (
        f"target_compile_options(a PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:{G(35)}>)\n",
        (
            f"target_compile_options(a PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:{G(75)} "
            f"{P(75).replace(' ', '=')}>)\n"
        ),
    ),
    ('set(CMAKE_CUDA_ARCHITECTURES "52;72;75;86")\n', 'set(CMAKE_CUDA_ARCHITECTURES "75;86")\n'),
    (
        'SET (CMAKE_CUDA_ARCHITECTURES 60 70 80 CACHE STRING "e.g. 35")\n',
        'SET (CMAKE_CUDA_ARCHITECTURES 75 80 CACHE STRING "e.g. 35")\n',
    ),
    ("set(CMAKE_CUDA_ARCHITECTURES 60-real 70-virtual)\n", "set(CMAKE_CUDA_ARCHITECTURES 75)\n"),
    (
        "set(CMAKE_CUDA_ARCHITECTURES\n  60-real # P100\n  80-real # A100\n)\n",
        "set(CMAKE_CUDA_ARCHITECTURES\n  80-real # A100\n)\n",
    ),
    (
        'set_target_properties(a PROPERTIES CUDA_ARCHITECTURES "60;80")\n',
        'set_target_properties(a PROPERTIES CUDA_ARCHITECTURES "75;80")\n',
    ),
    (
        "set_target_properties(a PROPERTIES CUDA_ARCHITECTURES 60 61 70 75 80 FOLDER x)\n",
        'set_target_properties(a PROPERTIES CUDA_ARCHITECTURES "75;80" FOLDER x)\n',
    ),
    (
        "set_property(TARGET a PROPERTY CUDA_ARCHITECTURES 35 80)\n",
        "set_property(TARGET a PROPERTY CUDA_ARCHITECTURES 75 80)\n",
    ),
    (
        'set(GPU "61")\nset(F "-arch sm_${GPU} -DGPU=${GPU}")\n',
        'set(GPU "75")\nset(F "-arch sm_${GPU} -DGPU=${GPU}")\n',
    ),
    (
        'set(GPUS 75)\nif(NOT CUDA_VERSION VERSION_LESS 9.0)\n  list(APPEND GPUS "70")\nendif()\n'
        + LOOP,
        "set(GPUS 75)\nif(NOT CUDA_VERSION VERSION_LESS 9.0 AND CUDA_VERSION VERSION_LESS "
        '13.0)\n  list(APPEND GPUS "70")\nendif()\n' + LOOP,
    ),
    ('set(Known_GPU_Archs "20 21(20) 35 61")\n', 'set(Known_GPU_Archs "75")\n'),
    (
        'set(x_known_gpu_archs "2.1(2.0) 3.5 8.0")\nset(CUDA_ARCH_PTX "50" CACHE STRING "")\n',
        'set(x_known_gpu_archs "8.0")\nset(CUDA_ARCH_PTX "75" CACHE STRING "")\n',
    ),
    (
        "cuda_select_nvcc_arch_flags(OUT Common)\n",
        "cuda_select_nvcc_arch_flags(OUT 7.5 8.0 8.6+PTX)\n",
    ),
    ("cuda_select_nvcc_arch_flags(OUT 6.1+PTX)\n", "cuda_select_nvcc_arch_flags(OUT 7.5+PTX)\n"),
    (
        "set(A Pascal Turing)\ncuda_select_nvcc_arch_flags(OUT ${A})\n",
        "set(A Turing)\ncuda_select_nvcc_arch_flags(OUT ${A})\n",
    ),
    ('set(GPUS "52" "70" "80")\n' + LOOP, 'set(GPUS "75" "80")\n' + LOOP),
    ('set(ENV{TORCH_CUDA_ARCH_LIST} "7.0;8.0")\n', 'set(ENV{TORCH_CUDA_ARCH_LIST} "7.5;8.0")\n'),
    (
        f'function(add GPUS)\n{LOOP}endfunction()\nadd("35;86")\n',
        f'function(add GPUS)\n{LOOP}endfunction()\nadd("86")\n',
    ),
    (
        (
            f'option(SM35 "" ON)\noption(SM75 "" OFF)\nif(SM35)\n  list(APPEND F {G(35)})\n'
            f"endif()\nif(SM75)\n  list(APPEND F {G(75)})\nendif()\n"
        ),
        (
            f'option(SM35 "" OFF)\noption(SM75 "" ON)\nif(SM35)\n  list(APPEND F {G(35)})\n'
            f"endif()\nif(SM75)\n  list(APPEND F {G(75)})\nendif()\n"
        ),
    ),
    (
        "if(CUDA_VERSION_MAJOR EQUAL 11)\n  set(GPUS 35 80)\n"
        "elseif(CUDA_VERSION_MAJOR EQUAL 12)\n  set(GPUS 50 80 90)\nelse()\n"
        "  set(GPUS 30 61)\nendif()\n" + LOOP,
        "if(CUDA_VERSION_MAJOR EQUAL 11)\n  set(GPUS 35 80)\n"
        "elseif(CUDA_VERSION_MAJOR EQUAL 12)\n  set(GPUS 50 80 90)\n"
        "elseif(CUDA_VERSION_MAJOR GREATER_EQUAL 13)\n  set(GPUS 80 90)\nelse()\n"
        "  set(GPUS 30 61)\nendif()\n" + LOOP,
    ),
]
LADDER = (
    "(CUDA_VERSION VERSION_GREATER_EQUAL 12)\n  set(LOW 50)\nendif()\nforeach(c 35 50 75 80)\n"
    "  if(c GREATER_EQUAL ${LOW})\n    list(APPEND GPUS ${c})\n  endif()\nendforeach()\n" + LOOP
)
CMAKE.append(
    ("if" + LADDER, "if(CUDA_VERSION VERSION_GREATER_EQUAL 13)\n  set(LOW 75)\nelseif" + LADDER)
)
OTHERS = [
    (
        "a.vcxproj",
        "<CudaCompile><CodeGeneration>compute_35,sm_35;compute_80,sm_80</CodeGeneration></CudaCompile>",
        "<CudaCompile><CodeGeneration>compute_80,sm_80</CodeGeneration></CudaCompile>",
    ),
    (
        "a.props",
        '<CodeGeneration Condition="x">compute_35,compute_35;</CodeGeneration>',
        '<CodeGeneration Condition="x">compute_75,compute_75;</CodeGeneration>',
    ),
    (
        "Makefile.am",
        f"if CUDA\nk.o: k.cu\n\t$(NVCC) {P(50)} -c $<\nendif\n",
        f"if CUDA\nk.o: k.cu\n\t$(NVCC) {P(75)} -c $<\nendif\n",
    ),
    ("Makefile.config.example", "CUDA_ARCH := -arch=sm_30\n", "CUDA_ARCH := -arch=sm_75\n"),
    (
        "b.sh",
        'CAP="${CAP:-5.2}"\nnvcc -arch=sm_${CAP/./} a.cu\n',
        'CAP="${CAP:-7.5}"\nnvcc -arch=sm_${CAP/./} a.cu\n',
    ),
    ("b.sh", f'A="{G(30)} \\\n   {G(80)}"\nnvcc $A a.cu\n', f'A="{G(80)}"\nnvcc $A a.cu\n'),
    (
        "b.sh",
        'cmake -DCMAKE_CUDA_ARCHITECTURES="35;80" ..\n',
        'cmake -DCMAKE_CUDA_ARCHITECTURES="75;80" ..\n',
    ),
    (
        "b.sh",
        'export TORCH_CUDA_ARCH_LIST="6.0 7.0+PTX"\n',
        'export TORCH_CUDA_ARCH_LIST="7.5+PTX"\n',
    ),
    (
        "b.sh",
        "for a in 35 86; do nvcc -arch=sm_$a a.cu; done\n",
        "for a in 86; do nvcc -arch=sm_$a a.cu; done\n",
    ),
    (
        "b.bat",
        f"set GEN={G(35)} {G(86)}\r\nnvcc %GEN% a.cu\r\n",
        f"set GEN={G(86)}\r\nnvcc %GEN% a.cu\r\n",
    ),
    ("b.bat", 'SET "SM=52"\nnvcc -arch=sm_%SM% a.cu\n', 'SET "SM=75"\nnvcc -arch=sm_%SM% a.cu\n'),
    ("b.py", "run(['nvcc', '-arch=sm_35', '-c'])\n", "run(['nvcc', '-arch=sm_75', '-c'])\n"),
    (
        "b.py",
        (
            "f = ['-O2']\nf += ['-gencode=arch=compute_35,code=sm_35']\n"
            "f.append('-gencode=arch=compute_80,code=sm_80')\n"
        ),
        "f = ['-O2']\nf.append('-gencode=arch=compute_80,code=sm_80')\n",
    ),
    (
        "b.py",
        "f.append('-gencode')\nf.append('arch=compute_70,code=sm_70')\n",
        "f.append('-gencode')\nf.append('arch=compute_75,code=[sm_75,compute_75]')\n",
    ),
    (
        "b.py",
        "ARCHS = [35, 70, 86]\nf = [f'-gencode=arch=compute_{a},code=sm_{a}' for a in ARCHS]\n",
        "ARCHS = [75, 86]\nf = [f'-gencode=arch=compute_{a},code=sm_{a}' for a in ARCHS]\n",
    ),
    (
        "setup.py",
        "args = ['-DCMAKE_CUDA_ARCHITECTURES=60;80']\n",
        "args = ['-DCMAKE_CUDA_ARCHITECTURES=75;80']\n",
    ),
]


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [*(("Makefile", *pair) for pair in MAKE), *(("cuda.cmake", *pair) for pair in CMAKE), *OTHERS],
)
def test_spelling(path, old, new):
    assert fixed(path, old) == new


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.cmake", f"if(CUDA_VERSION VERSION_LESS 11.0)\n  set(F {G(30)})\nendif()\n"),
        (
            "a.cmake",
            (
                "if(${CMAKE_CUDA_COMPILER_VERSION} LESS 12.0)\n"
                "  set(CMAKE_CUDA_ARCHITECTURES 35)\nendif()\n"
            ),
        ),
        ("a.cmake", "set(CMAKE_CUDA_ARCHITECTURES all-major)\nset(CUDA_ARCHITECTURES OFF)\n"),
        (
            "a.cmake",
            'message("use -arch=sm_30")\n# set(F -arch=sm_30)\n#[[ set(F -arch=sm_30) ]]\n',
        ),
        (
            "a.cmake",
            'check_cuda_compiler_flag(-arch=sm_35 OK)\nstring(REPLACE "-arch=sm_35" "" F "${F}")\n',
        ),
        (
            "a.cmake",
            "set(GPUS 35 80)\nif(CUDA_VERSION VERSION_GREATER_EQUAL 12)\n"
            "  list(REMOVE_ITEM GPUS 35)\nendif()\n" + LOOP,
        ),
        (
            "a.cmake",
            "set(GPUS 35 80)\nif(CUDA_VERSION VERSION_GREATER_EQUAL 13)\n  set(GPUS 80)\nendif()\n"
            + LOOP,
        ),
        ("a.cmake", "set(SIZES 35 50)\nset(GPUS 80)\n" + LOOP),
        ("a.cmake", f'if(SM STREQUAL "70")\n  set(F {G(70)})\nendif()\n'),
        ("a.cmake", 'set(known_gpu_archs "35 fast")\n'),
        ("a.cmake", "if(WIN32)\n  set(F -arch=sm_35)\nendif()\n"),
        ("Makefile", f"GEN_SM35 = {G(35)}\nF = --maxrregcount=72 -m64 -DOPTS=31 -march=native\n"),
        ("Makefile", "dump:\n\tcuobjdump -arch sm_35 a.out\n\t@echo use -arch=sm_35\n"),
        ("Makefile", f"OLD = {G(35)}\nifeq ($(CUDA_MAJOR),10)\nF = $(OLD)\nendif\n"),
        ("b.sh", "env CAP=2.0 CUDA=8.0 nvcc -arch=sm_20 a.cu\n# nvcc -arch=sm_20\n"),
        ("b.sh", 'if [ "$CUDA_MAJOR" -lt 12 ]; then\n  nvcc -arch=sm_35 a.cu\nfi\n'),
        ("b.bat", "rem nvcc -arch=sm_35\ncall VsDevCmd.bat -arch=x64\n"),
        ("b.py", "if cuda_major < 11:\n    flags = ['-arch=sm_35']\nprint('-arch=sm_35')\n"),
        ("ProjectCUDA8.vcxproj", "<CodeGeneration>compute_20,sm_20</CodeGeneration>"),
        (
            "a.vcxproj",
            "<!-- <CodeGeneration>compute_20,sm_20</CodeGeneration> --><LinkTimeCodeGeneration/>",
        ),
        ("a.cu", "#include <sm_35_intrinsics.h>\n#define TAG sm_35\n"),
        ("README.md", "nvcc -arch=sm_35\n"),
    ],
)
def test_looks_like_an_architecture(path, text):
    assert plan({path: text}, unsafe=True).findings == []


BOARDS = (
    """\
if(BUILD_ON_JETSON)
  set(my_known_gpu_archs "53 62 72")
else()
  set(my_known_gpu_archs "35 50 52 60 61 70 75 80 86")
  set(my_known_gpu_archs10 "35 50 52 60 61 70 75")
endif()
if(${NAME} STREQUAL "Kepler")
  set(GPUS "30 35")
endif()
"""
    + LOOP
)


def test_other_hardware_gets_one_note_and_is_never_rewritten():
    assert fixed("a.cmake", BOARDS, cuda="12.1") == BOARDS.replace('"35 50', '"50')
    for cuda in ("12.1", "13.0"):
        report = plan({"a.cmake": BOARDS}, cuda=cuda)
        assert not report.remaining
        assert sum("other hardware" in note for note in report.notes) == 1
    after = fixed("a.cmake", BOARDS, gpu="8.9")
    assert re.findall(r'"([\d ]+)"', after) == ["53 62 72", "75 80 86 89", "75 89", "30 35"]


def test_the_message_says_which_cards_the_result_runs_on():
    (finding,) = plan({"a.cmake": 'set(known_gpu_archs "35 86")\n'}).findings
    assert "RTX 30" in finding.message and "A100" not in finding.message


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (
            "a.cmake",
            "set(CMAKE_CUDA_ARCHITECTURES 75)\n",
            "set(CMAKE_CUDA_ARCHITECTURES 75 86 90)\n",
        ),
        (
            "a.cmake",
            'set(CMAKE_CUDA_ARCHITECTURES "75")\n',
            'set(CMAKE_CUDA_ARCHITECTURES "75;86;90")\n',
        ),
        (
            "a.cmake",
            "set(A 61)\nset_target_properties(t PROPERTIES CUDA_ARCHITECTURES ${A})\n",
            "set(A 86)\nset_target_properties(t PROPERTIES CUDA_ARCHITECTURES ${A})\n",
        ),
        ("Makefile", "F = -arch=sm_35\n", "F = -arch=sm_86 -gencode=arch=compute_90,code=sm_90\n"),
        ("Makefile", f"F = {G(80)}\n", f"F = {G(80)} {G(86)} {G(90)}\n"),
        (
            "Makefile",
            "k:\n\tnvcc -arch=compute_50 -ptx k.cu\n",
            "k:\n\tnvcc -arch=compute_86 -ptx k.cu\n",
        ),
        (
            "b.sh",
            "cmake -DCMAKE_CUDA_ARCHITECTURES=75 ..\n",
            'cmake -DCMAKE_CUDA_ARCHITECTURES="75;86;90" ..\n',
        ),
    ],
)
def test_gpu_adds_machine_code_without_turning_a_value_into_a_list(path, old, new):
    assert fixed(path, old, gpu="8.6 9.0") == new


def test_a_removal_that_strands_the_users_gpu_is_unsafe():
    report = plan({"Makefile": f"F = {G(61)} {G(80)}\n"}, gpu="6.1")
    assert [finding.fix for finding in report.findings] == ["unsafe"]
    assert "12.9" in report.target.warnings()[0]


def test_a_number_is_traced_across_included_files_only():
    files = {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\ninclude(cmake/gpus.cmake)\n"
        + LOOP,
        "cmake/gpus.cmake": "set(GPUS 35 80)\n",
        "other/unrelated.cmake": "set(GPUS 35 80)\n",
    }
    assert [(c.path, c.after) for c in plan(files).changes] == [
        ("cmake/gpus.cmake", b"set(GPUS 80)\n")
    ]
    assert (
        fixed("config.mk", "SM = 35\n", {"Makefile": "include config.mk\nF = -arch=sm_$(SM)\n"})
        == "SM = 75\n"
    )


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("Dockerfile", 'FROM nvidia/cuda:10.2-devel\nENV TORCH_CUDA_ARCH_LIST="3.5;7.0"\n'),
        (".github/workflows/ci.yml", "steps:\n  - run: cmake -DCMAKE_CUDA_ARCHITECTURES=35 .\n"),
        ("Makefile", "cap = $(shell echo $(CAP) | tr -d .)\nF = -arch=sm_$(cap)\n"),
    ],
)
def test_reported_but_not_edited(path, text):
    report = plan({path: text}, unsafe=True)
    assert [finding.fix for finding in report.findings] == ["manual"] and not report.changes


@pytest.mark.parametrize(
    ("cuda", "old", "new"),
    [("12.1", 35, 50), ("12.1", 120, 90), ("12.9", 110, 101), ("13.0", 70, 75)],
)
def test_each_side_of_a_boundary_with_its_real_nvcc(cuda, old, new, tmp_path):
    before = f"k.o:\n\tnvcc -arch=sm_{old} -c k.cu\n"
    assert_fails("make", write(tmp_path, {"Makefile": before, "k.cu": ""}), cuda)
    after = fixed("Makefile", before, cuda=cuda)
    assert after == before.replace(str(old), str(new))
    assert_builds("make", write(tmp_path, {"Makefile": after}), cuda)


def test_msbuild_falls_back_for_a_gpu_that_is_too_new():
    element = "<CodeGeneration>compute_35,sm_35{}</CodeGeneration>".format
    assert fixed("a.props", element(""), cuda="11.0", gpu="8.6") == element(";compute_80,sm_80")


def test_a_damaged_msbuild_entry_is_left_alone():
    assert plan({"a.props": "<CodeGeneration>compute_35,9</CodeGeneration>"}).findings == []


@pytest.mark.parametrize("folder", ["prism_01", "prism_20", "compute_02"])
def test_a_folder_name_in_the_cache_is_no_architecture(tmp_path, folder):
    cache = f"CMAKE_HOME_DIRECTORY:INTERNAL=/home/me/{folder}\n"
    report = check(write(tmp_path, {**BROKEN, "build/CMakeCache.txt": cache}), OPTIONS)
    assert report.changes and not report.notes


def test_an_unsorted_msbuild_list_that_already_serves_the_gpu():
    text = "<CodeGeneration>compute_80,sm_80;compute_75,sm_75</CodeGeneration>"
    assert plan({"a.props": text}, cuda="11.0", gpu="8.6").findings == []


def test_a_live_option_is_added_where_there_is_none():
    option = 'option(WITH_SM{0} "Build for {0}" {1})\n'.format
    branch = "if(WITH_SM{})\n  list(APPEND F {})\nendif()\n".format
    branches = branch(35, G(35)) + branch(70, G(70))
    assert fixed("CMakeLists.txt", option(35, "ON") + option(70, "ON") + branches) == (
        option(35, "OFF")
        + option(70, "OFF")
        + option(75, "ON")
        + f"{branches}\n"
        + branch(75, f"{G(75)} -gencode=arch=compute_75,code=compute_75")
    )


def test_an_option_without_the_ending_of_the_dead_one_is_its_successor():
    options = 'option(CC70_ASYNC "" {})\noption(CC75 "" {})\n'.format
    branch = "if({})\n  list(APPEND F {})\nendif()\n".format
    branches = branch("CC70_ASYNC", G(70)) + branch("CC75", G(75))
    old, new = options("ON", "OFF") + branches, options("OFF", "ON") + branches
    assert fixed("CMakeLists.txt", old) == new


@pytest.mark.parametrize(
    ("value", "flag", "ptx"),
    [
        ("sm_35", "-arch=$(A)", True),
        ("35", "-arch sm_$(A)", True),
        ("35", "-gencode arch=compute_$(A),code=sm_$(A)", False),
    ],
)
def test_a_variable_that_goes_into_arch_has_ptx(value, flag, ptx):
    report = plan({"Makefile": f"A ?= {value}\nk.o:\n\tnvcc {flag} -c k.cu\n"})
    assert ("and newer cards" in report.findings[0].message, not report.notes) == (ptx, ptx)


def test_of_branches_for_520_and_350_only_the_default_changes():
    branch = "ifeq ({0}, $(findstring {0}, $(SM)))\nGEN += {1}\nendif\n".format
    start = "SM = 350\n" + branch(520, P(52))
    assert fixed("Makefile", start + branch(350, P(35))) == start + branch(350, P(75))


def test_a_list_left_without_ptx_gets_advice():
    def notes(flags, **target):
        return plan({"Makefile": f"GEN = {flags}\n"}, **target).notes

    assert "--gpu" in notes(f"{G(35)} {G(75)}")[0]
    assert notes(f"{G(35)} {G(75)} {P(75)}") == notes(f"{G(35)} {G(75)}", gpu="8.6") == []


def test_a_variable_for_one_architecture_lends_its_style():
    start, rule = f"G50 := {G(50)}\nGEN := ", "\n{0}k.o:\n{0}\tnvcc $(GEN) -c k.cu\n".format
    assert fixed("Makefile", f"{start}$(G50){rule('')}") == f"{start}{G(75)} {P(75)}{rule('')}"
    assert not plan({"Makefile": f"{start}$(G50){rule('#')}"}).findings


def test_flags_that_are_named_for_a_newer_card_stay():
    flags = '_flags = ["-gencode=arch=compute_107a,code=sm_107a"]\n'
    assert not plan({"jit.py": f"sm107a{flags}"}).findings
    assert "compute_103" in fixed("jit.py", f"nvcc{flags}")


def test_a_list_mapped_onto_the_virtual_architecture_stays_one_number(tmp_path):
    flags = "$(SM:%=--gpu-architecture=compute_%) $(SM:%=--gpu-code=sm_%)"
    makefile = f"SM ?= {{}}\nk.o:\n\tnvcc {flags} --dryrun -c k.cu\n".format
    report = plan({"Makefile": makefile(75)}, gpu="8.6 9.0")
    assert report.changes[0].after.decode() == makefile(86)
    assert "yours replaces it" in report.findings[0].message
    assert "9.0 is left out; the build may not run on it" in report.notes[0]
    assert_fails("make", write(tmp_path, {"Makefile": makefile("75 86"), "k.cu": ""}))
    assert_builds("make", write(tmp_path, {"Makefile": makefile(86)}))


def test_the_list_that_switches_options_on_is_fixed_with_their_menu():
    text = (
        "list(APPEND FOUND @chosen)\nforeach(x ${FOUND})\n  set(WITH_${x} ON)\nendforeach()\n"
        "macro(add n)\n  list(APPEND F -gencode=arch=compute_${n},code=sm_${n})\nendmacro()\n"
        "foreach(v @offered)\n  if(${WITH_${v}})\n    add(${v})\n  endif()\nendforeach()\n"
    )

    def lists(chosen, offered):
        return text.replace("@chosen", chosen).replace("@offered", offered)

    assert fixed("a.cmake", lists("50 70", "30 50 70 75")) == lists("75", "75")
    assert fixed("a.cmake", lists("75", "75"), gpu="8.9") == lists("75 89", "75 89")


@pytest.mark.parametrize(
    "line", ["sm = major * 10 + minor", "sm = 80\nsm -= 10", "sm = name[20:]", "sm = code // 10"]
)
def test_a_number_in_arithmetic_is_no_architecture(line):
    assert not plan({"jit.py": f'{line}\nrun("nvcc -arch=sm_{{}}".format(sm))\n'}).findings


@pytest.mark.parametrize(("origin", "dead"), [("cuda_version(home)", 0), ("capability()", 1)])
def test_a_plain_major_is_known_by_its_origin(origin, dead):
    text = (
        f"_, major, minor = {origin}\nmajor = int(major)\nif major == 11:\n"
        "    os.environ['TORCH_CUDA_ARCH_LIST'] = '6.0;8.0'\n"
    )
    assert len(plan({"setup.py": text}).changes) == dead


def test_options_that_are_named_for_generations_are_switched(tmp_path):
    def lists(pascal, turing):
        branch = "if(FOR_{})\n  list(APPEND F -gencode=arch=compute_{n},code=sm_{n})\nendif()\n"
        return (
            f'option(FOR_PASCAL "" {pascal})\noption(FOR_TURING "" {turing})\n'
            f"{branch.format('PASCAL', n=60)}{branch.format('TURING', n=75)}"
            "execute_process(COMMAND nvcc ${F} --dryrun -c k.cu COMMAND_ERROR_IS_FATAL ANY)\n"
        )

    assert fixed("a.cmake", lists("ON", "ON")) == lists("OFF", "ON")
    assert fixed("a.cmake", lists("ON", "OFF")) == lists("OFF", "ON")
    assert_fails("cmake -P a.cmake", write(tmp_path, {"a.cmake": lists("ON", "OFF"), "k.cu": ""}))
    assert_builds("cmake -P a.cmake", write(tmp_path, {"a.cmake": lists("OFF", "ON")}))


@pytest.mark.parametrize("path", ["jni/Android.mk", "scripts/travis/build.sh"])
def test_builds_for_other_machines_stay(path):
    assert not plan({path: "FLAGS=-arch=sm_30\n"}).findings


def test_a_script_that_ends_early_on_this_toolkit_is_healthy():
    script = (
        'SMS="60 70"\nif version_ge "$CUDA_VERSION" "12.6"; then\n  echo -arch=all\n  exit {}\nfi\n'
        "for sm in $SMS; do\n  nvcc -gencode arch=compute_$sm,code=sm_$sm -c a.cu\ndone\n"
    ).format
    assert plan({"flags.sh": script(0)}).findings == []
    assert 'SMS="75"' in fixed("flags.sh", script(1))


@pytest.mark.parametrize(
    ("more", "has_ptx"),
    [
        ("", False),
        ("TOP := $(lastword $(SMS))\nF += -gencode arch=compute_$(TOP),code=compute_$(TOP)", True),
    ],
)
def test_the_report_knows_whether_numbers_get_ptx(more, has_ptx):
    loop = "F = $(foreach sm,$(SMS),-gencode arch=compute_$(sm),code=sm_$(sm))"
    report = plan({"Makefile": f"SMS ?= 35 50\n{loop}\n{more}\nall:\n\tnvcc $(F) a.cu\n"})
    assert ("and newer" in report.findings[0].message) == has_ptx
    assert any("without PTX" in note for note in report.notes) != has_ptx


@pytest.mark.parametrize(
    ("name", "edited"), [("Makefile.bkp", False), ("Makefile~", False), ("a.mk.example", True)]
)
def test_a_template_is_fixed_and_a_backup_is_not(name, edited):
    assert bool(plan({name: BROKEN["Makefile"]}).changes) == edited


@pytest.mark.parametrize(
    ("name", "command", "edited"),
    [
        ("CUDA_FOUND", "find_package(CUDA)", True),
        ("HAVE_CUDA", "include(Detect)", True),
        ("NVCC", "find_program(NVCC nvcc)", True),
        ("USE_CUDA", "include(Detect)", False),
    ],
)
def test_a_command_may_set_a_variable_that_was_off(name, command, edited):
    lists = (
        f"set({name} OFF)\n{command}\nif({name})\n  set(CUDA_NVCC_FLAGS -O3;-arch sm_30)\nendif()\n"
    )
    assert ("-O3;-arch sm_75" in fixed("CMakeLists.txt", lists)) == edited


@pytest.mark.parametrize(
    ("codes", "flags", "expected"),
    [
        ("sm_37,sm_70,sm_80", "-arch=$(VIRTUAL) --gpu-code=$(CODES),$(VIRTUAL)", "sm_75,sm_80"),
        ("sm_35", "-gencode arch=$(VIRTUAL),code=$(CODES)", "sm_75"),
    ],
)
def test_whole_codes_in_variables(codes, flags, expected, tmp_path):
    text = f"VIRTUAL = compute_35\nCODES ?= {codes}\nall:\n\tnvcc {flags} -c a.cu\n"
    assert_fails("make", write(tmp_path, {"Makefile": text, "a.cu": ""}))
    after = fixed("Makefile", text)
    assert f"?= {expected}\n" in after
    assert_builds("make", write(tmp_path, {"Makefile": after}))


def test_of_a_menu_of_variables_only_the_default_changes():
    text = (
        "GPU = KEPLER\nFOR_KEPLER = -arch=sm_35\nFOR_VOLTA = -arch=sm_70\n"
        "all:\n\tnvcc $(FOR_$(GPU)) -c a.cu\n"
    )
    assert fixed("Makefile", text) == text.replace("35", "75")


def test_a_gpu_with_no_place_to_go_gets_advice_that_works(tmp_path):
    files = {"Makefile": "all:\n\tnvcc -ptx a.cu\n", "a.cu": ""}
    [note] = plan(files, gpu="8.6").notes
    assert_builds(re.search(r"NVCC_APPEND\S+", note)[0] + " make", write(tmp_path, files))
    assert ".target sm_86" in (tmp_path / "a.ptx").read_text()
    assert plan(files).notes == plan(BROKEN, gpu="8.6").notes == []


@pytest.mark.parametrize(("name", "edited"), [("Makefile_macosx", False), ("linux_osx.mk", True)])
def test_a_makefile_for_macos_stays(name, edited):
    assert bool(plan({name: BROKEN["Makefile"]}).findings) == edited


@pytest.mark.parametrize("gpu", ["", "9.0"])
@pytest.mark.parametrize(
    "origin",
    [
        "set(A 60 70 80)",
        'set(A "60;70;80")',
        "add_library(base INTERFACE)\n"
        "set_target_properties(base PROPERTIES CUDA_ARCHITECTURES 60 70 80)\n"
        "get_target_property(A base CUDA_ARCHITECTURES)",
    ],
)
def test_a_list_that_reaches_an_unquoted_property_arrives_whole(origin, gpu, tmp_path):
    text = (
        f"cmake_minimum_required(VERSION 3.19)\nproject(p NONE)\n{origin}\n"
        "add_library(t INTERFACE)\nset_target_properties(t PROPERTIES CUDA_ARCHITECTURES ${A})\n"
    )
    show = 'get_target_property(got t CUDA_ARCHITECTURES)\nmessage("[${got}]")\n'
    write(tmp_path, {"CMakeLists.txt": fixed("CMakeLists.txt", text, gpu=gpu) + show})
    assert f"[75;80{';90' * bool(gpu)}]" in assert_builds("cmake -B build", tmp_path)


def test_a_visual_studio_project_is_no_place_for_the_gpu_on_linux():
    project = "<Project><CodeGeneration>compute_86,sm_86</CodeGeneration></Project>\n"
    report = plan({"Makefile": "app:\n\tnvcc a.cu\n", "a.vcxproj": project}, gpu="8.6")
    assert any("NVCC_APPEND_FLAGS=-arch=sm_86" in note for note in report.notes)


@pytest.mark.parametrize(("gpu", "number"), [("", 75), ("8.6 9.0", 86)])
@pytest.mark.parametrize(("phase", "flag"), [("-cubin", G), ("-ptx", P)])
def test_a_phase_that_emits_one_file_keeps_one_kind_of_code(phase, flag, gpu, number, tmp_path):
    makefile = f"F = {{}}\nk:\n\tnvcc {phase} $(F) k.cu\n".format
    after = fixed("Makefile", makefile(f"{flag(20)} {flag(20)}"), gpu=gpu)
    assert after == makefile(flag(number))
    assert_builds("make", write(tmp_path, {"Makefile": after, "k.cu": ""}))
