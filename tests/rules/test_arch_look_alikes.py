"""What looks like a dead architecture, or serves another machine, and stays."""

import re

import pytest
from gencode_flags import LOOP, G
from trees import BROKEN, OPTIONS, fixed, plan, write

from archfix import check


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


@pytest.mark.parametrize("folder", ["prism_01", "prism_20", "compute_02"])
def test_a_folder_name_in_the_cache_is_no_architecture(tmp_path, folder):
    cache = f"CMAKE_HOME_DIRECTORY:INTERNAL=/home/me/{folder}\n"
    report = check(write(tmp_path, {**BROKEN, "build/CMakeCache.txt": cache}), OPTIONS)
    assert report.changes and not report.notes


def test_flags_that_are_named_for_a_newer_card_stay():
    flags = '_flags = ["-gencode=arch=compute_107a,code=sm_107a"]\n'
    assert not plan({"jit.py": f"sm107a{flags}"}).findings
    assert "compute_103" in fixed("jit.py", f"nvcc{flags}")


@pytest.mark.parametrize(
    "line", ["sm = major * 10 + minor", "sm = 80\nsm -= 10", "sm = name[20:]", "sm = code // 10"]
)
def test_a_number_in_arithmetic_is_no_architecture(line):
    assert not plan({"jit.py": f'{line}\nrun("nvcc -arch=sm_{{}}".format(sm))\n'}).findings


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
    ("name", "edited"), [("Makefile.bkp", False), ("Makefile~", False), ("a.mk.example", True)]
)
def test_a_template_is_fixed_and_a_backup_is_not(name, edited):
    assert bool(plan({name: BROKEN["Makefile"]}).changes) == edited


@pytest.mark.parametrize(("name", "edited"), [("Makefile_macosx", False), ("linux_osx.mk", True)])
def test_a_makefile_for_macos_stays(name, edited):
    assert bool(plan({name: BROKEN["Makefile"]}).findings) == edited


def test_a_branch_for_one_banner_of_nvcc_stays():
    text = 'NVCCVERSION = $(shell nvcc -V | grep -o "V.*")\nifeq "${NVCCVERSION}" "V5.5.22"\n'
    text += "F = -arch sm_20\nelse\nF = -arch sm_30\nendif\na:\n\tnvcc $(F) a.cu\n"
    assert fixed("Makefile", text) == text.replace("sm_30", "sm_75")
