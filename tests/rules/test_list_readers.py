"""A list that the build subtracts, searches, slices or edits is no plain list of targets."""

import pytest
from compilers import assert_builds
from trees import fixed, plan, write

G = "-gencode=arch=compute_{0},code=sm_{0}".format
IN_CMAKE = "\nset(CMAKE_CUDA_ARCHITECTURES ${A})\n"
IN_MAKE = "\nk.o:\n\tnvcc $(foreach a,$(A),-gencode arch=compute_$(a),code=sm_$(a)) -c k.cu\n"
IN_SHELL = "\nfor a in $A; do\n  nvcc -arch=sm_$a -c k.cu\ndone\n"
IN_PYTHON = "\nrun(['nvcc', *[f'-gencode=arch=compute_{a},code=sm_{a}' for a in A]])\n"
TORCH = (
    "from torch.utils.cpp_extension import CUDAExtension\n"
    "{}\nCUDAExtension('a', [], extra_compile_args=F)\n"
).format

WORKING = [
    ("a.cmake", "set(A 75 80)\nset(OLD 35 70)\nlist(REMOVE_ITEM A ${OLD})" + IN_CMAKE),
    ("a.cmake", "set(A 70 80)\nset(OLD 70)\nlist(REMOVE_ITEM A ${OLD})" + IN_CMAKE),
    (
        "a.cmake",
        "set(A 75)\nset(old_known_gpu_archs 35 70)\n"
        "foreach(o ${old_known_gpu_archs})\nlist(REMOVE_ITEM A ${o})\nendforeach()" + IN_CMAKE,
    ),
    ("a.cmake", "set(A 50 70 80)\nlist(REMOVE_AT A 0 1)" + IN_CMAKE),
    ("a.cmake", "set(A 50 70 80)\nlist(POP_FRONT A)\nlist(POP_FRONT A)" + IN_CMAKE),
    ("a.cmake", "set(ALL 50 70 80)\nlist(SUBLIST ALL 2 -1 A)" + IN_CMAKE),
    ("a.cmake", "set(ALL 50 80 90)\nlist(GET ALL 1 A)" + IN_CMAKE),
    ("a.cmake", 'set(A "70;80")\nstring(REPLACE "70" "86" A "${A}")' + IN_CMAKE),
    (
        "a.cmake",
        f'set(F {G(70)} {G(80)})\nlist(FILTER F EXCLUDE REGEX "compute_[3-7]0")\nrun(${{F}})\n',
    ),
    ("a.cmake", f"set(F {G(70)} {G(80)})\nlist(REMOVE_ITEM F {G(70)})\nrun(${{F}})\n"),
    ("a.cmake", 'set(BAD -arch=sm_35)\nif(CMAKE_CUDA_FLAGS MATCHES "${BAD}")\nendif()\n'),
    ("a.cmake", "check_compiler_flag(CUDA -arch=sm_35 OK)\nif(OK)\nrun(-arch=sm_35)\nendif()\n"),
    ("a.cmake", "set(CMAKE_REQUIRED_FLAGS -arch=sm_35)\n"),
    (
        "a.cmake",
        "set(known_gpu_archs10 35)\nif(CUDA_VERSION LESS 11)\nrun(${known_gpu_archs10})\nendif()\n",
    ),
    ("Makefile", "OLD = 35 70\nALL = 75 80\nA = $(filter-out $(OLD),$(ALL))" + IN_MAKE),
    ("Makefile", "OLD = 35 70\nALL = 35 70 80\nA = $(filter-out $(OLD),$(ALL))" + IN_MAKE),
    ("Makefile", "ALL = 35 70 80\nA = $(filter $(shell nvcc --list-gpu-arch),$(ALL))" + IN_MAKE),
    ("Makefile", "ALL = 35 70 80 90\nA = $(wordlist 3,$(words $(ALL)),$(ALL))" + IN_MAKE),
    ("Makefile", "ALL = 35 80 90\nA = $(word 2,$(ALL))" + IN_MAKE),
    ("Makefile", "F = -arch=sm_35\nk.o:\n\tnvcc $(subst sm_35,sm_80,$(F)) -c k.cu\n"),
    ("Makefile", "F = -arch=sm_35\nk.o:\n\tnvcc $(F:sm_35=sm_80) -c k.cu\n"),
    ("Makefile", "F = -O2 -arch=sm_35\nk.o:\n\tnvcc $(filter-out -arch=%,$(F)) -c k.cu\n"),
    ("Makefile", "BAD = -arch=sm_35\nifneq ($(filter $(BAD),$(F)),)\n$(error old)\nendif\n"),
    ("Makefile", "all:\n\tnvcc k.cu\nsm35:\n\tnvcc -arch=sm_35 k.cu\n"),
    ("Makefile", "all:\n\tnvcc k.cu\nlegacy:\n\t/usr/local/cuda-10.2/bin/nvcc -arch=sm_35 k.cu\n"),
    ("Makefile", "K = -arch=sm_35\nall:\n\tnvcc k.cu\nkepler:\n\tnvcc $(K) k.cu\n"),
    ("Makefile", "all:\n\tnvcc $(F) k.cu\nkepler: F = -arch=sm_35\nkepler: all\n"),
    ("Makefile", "all:\n\tnvcc -arch=sm_35 k.cu || nvcc -arch=sm_80 k.cu\n"),
    ("b.sh", 'A="35 80"\nA=${A#35}' + IN_SHELL),
    ("b.sh", 'A="70 80"\nA=${A/70/86}' + IN_SHELL),
    ("b.sh", "F=-arch=sm_35\nF=$(echo $F | sed 's/sm_35/sm_80/')\nnvcc $F k.cu\n"),
    ("b.sh", "OLD=-arch=sm_35\nnvcc ${F//$OLD/} k.cu\n"),
    ("b.sh", "for a in 35 80; do\n  [ $a -lt 75 ] && continue\n  nvcc -arch=sm_$a k.cu\ndone\n"),
    (
        "b.sh",
        "for a in 35 80; do\n  if nvcc --help | grep -q sm_$a; then\n"
        "  nvcc -arch=sm_$a k.cu\n  fi\ndone\n",
    ),
    (
        "b.sh",
        "case $GPU in\n  kepler) F=-arch=sm_35 ;;\n  *) F=-arch=sm_80 ;;\nesac\nnvcc $F k.cu\n",
    ),
    ("b.sh", "case $CUDA_VERSION in\n  9.*|10.*) F=-arch=sm_35 ;;\nesac\nnvcc $F k.cu\n"),
    ("b.sh", '[ "$CUDA_MAJOR" -lt 12 ] && F=-arch=sm_35\nnvcc $F k.cu\n'),
    ("b.sh", "nvcc -arch=sm_35 -c k.cu -o /dev/null && echo old\n"),
    ("b.bat", "set F=-arch=sm_35\nset F=%F:sm_35=sm_80%\nnvcc %F% k.cu\n"),
    ("b.bat", "if %CUDA_MAJOR% LSS 12 (\n  set F=-arch=sm_35\n)\nnvcc %F% k.cu\n"),
    ("b.bat", 'if "%1"=="kepler" set F=-arch=sm_35\nnvcc %F% k.cu\n'),
    ("b.py", "A = ['60', '70', '80']\nA = A[2:]" + IN_PYTHON),
    ("b.py", "A = ['60', '70', '80'][-1:]" + IN_PYTHON),
    ("b.py", "A = ['60', '70', '80']\ndel A[:2]" + IN_PYTHON),
    ("b.py", "A = ['70', '80']\nA.pop(0)" + IN_PYTHON),
    ("b.py", "A = ['70', '80']\nA[0] = '86'" + IN_PYTHON),
    ("b.py", "A = ['70', '80']\nA.remove('70')" + IN_PYTHON),
    ("b.py", "A = [70, 80]\nA = [a for a in A if a >= lowest()]" + IN_PYTHON),
    ("b.py", "A = ['70', '80']\nA = sorted(set(A) - {'70'})" + IN_PYTHON),
    (
        "b.py",
        "for a in [70, 80]:\n    if a < lowest():\n        continue\n    run(f'-arch=sm_{a}')\n",
    ),
    ("b.py", "OLD = ['-arch=sm_35']\nrun([f for f in flags if f not in OLD])\n"),
    ("b.py", "F = {'kepler': ['-arch=sm_35'], 'ampere': ['-arch=sm_80']}\nrun(F[card])\n"),
    ("b.py", "if supports('-arch=sm_35'):\n    run(['-arch=sm_35'])\n"),
    ("b.py", "parser.add_argument('--flags', help='such as -arch=sm_35')\n"),
    ("test_flags.py", "check(flags(35), ['-arch=sm_35'])\n"),
    ("setup.py", TORCH("F = ['-std=c++17']\nF.remove('-std=c++17')")),
    ("setup.py", TORCH("F = ['-std=c++17', '-O2']\nF[0] = '-std=c++20'")),
    ("setup.py", TORCH("F = ['-O2', '-std=c++17']\nF.pop()")),
    ("setup.py", TORCH("F = ['-std=c++17']\nF[F.index('-std=c++17')] = '-std=c++20'")),
    ("setup.py", TORCH("F = ['-std=c++17']\nF = [f.replace('c++17', 'c++20') for f in F]")),
    ("setup.py", TORCH("F = ['-std=c++17']\nF = [f for f in F if not f.startswith('-std')]")),
    (
        "a.cmake",
        "set(L nvToolsExt m)\nlist(REMOVE_ITEM L nvToolsExt)\ntarget_link_libraries(a ${L})\n",
    ),
]


@pytest.mark.parametrize(("path", "text"), WORKING)
def test_a_build_that_looks_after_its_list_has_no_finding(path, text):
    assert plan({path: text}, unsafe=True).findings == []


@pytest.mark.parametrize(
    ("path", "text", "fix"),
    [
        (
            "a.cmake",
            "set(A 50 70 80)\nif(NEW)\nlist(REMOVE_AT A 0 1)\nendif()" + IN_CMAKE,
            "manual",
        ),
        ("a.cmake", "set(ALL 50 70 80)\nlist(GET ALL ${N} A)" + IN_CMAKE, "manual"),
        ("a.cmake", "set(A 50 70)\nlist(REMOVE_ITEM B ${A})" + IN_CMAKE, "manual"),
        ("b.sh", f'F=( {G(35)} {G(80)} )\nnvcc "${{F[@]:1}}" k.cu\n', "manual"),
        ("b.py", "A = ['60', '70', '80']\nA = A[first():]" + IN_PYTHON, "manual"),
        ("setup.py", TORCH("F = ['-std=c++17']\nif new():\n    F.remove('-std=c++17')"), "unsafe"),
        ("Makefile", "k_sm35.cubin:\n\tnvcc -arch=sm_35 -cubin k.cu -o $@\n", "unsafe"),
    ],
)
def test_what_archfix_cannot_follow_is_left_to_the_user(path, text, fix):
    assert [finding.fix for finding in plan({path: text}).findings] == [fix]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.cmake", "set(A @)\nlist(GET A -1 TOP)\nlist(REMOVE_DUPLICATES A)" + IN_CMAKE),
        (
            "a.cmake",
            'set(A @)\nstring(REPLACE "." "" A "${A}")\nif(90 IN_LIST A)\nendif()' + IN_CMAKE,
        ),
        ("Makefile", "A = @\nTOP = $(word $(words $(A)),$(A))" + IN_MAKE),
        ("b.sh", 'A="@"\necho $A' + IN_SHELL),
        ("b.py", "A = '@'.split()\nA = [a for a in A if a]\ntop = A[-1]" + IN_PYTHON),
    ],
)
def test_a_reader_that_takes_any_list_does_not_stand_in_the_way(path, text):
    assert fixed(path, text.replace("@", "35 75 80")) == text.replace("@", "75 80")


def test_a_flag_that_is_read_by_position_is_replaced_where_it_stands():
    text = TORCH("F = ['-std=c++17', '-O2']\nF[1] = '-O3'")
    assert fixed("setup.py", text) == text.replace("17", "20")


@pytest.mark.parametrize(
    "lines",
    [
        f'target_compile_options(a PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:{G(70)}>")',
        f"set(CMAKE_CUDA_FLAGS {G(70)})",
        f'set(F "{G(70)}")\nset(CMAKE_CUDA_FLAGS "-O2 ${{F}}")',
    ],
)
def test_cmake_keeps_two_flags_apart(lines):
    after = fixed("a.cmake", lines + "\n")
    separator = ";" if "$<" in lines else " "
    assert f"{G(75)}{separator}-gencode=arch=compute_75,code=compute_75" in after
    assert after.count('"') == max(lines.count('"'), 2)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("b.sh", f'F={G(70)}\nnvcc "$F" --dryrun -c k.cu\n'),
        ("b.py", f"F = '{G(70)}'\nsubprocess.check_call(['nvcc', F, '--dryrun', '-c', 'k.cu'])\n"),
        (
            "b.py",
            f"F = ['nvcc', '--dryrun', '-c', 'k.cu']\n"
            f"F.append('{G(70)}')\nsubprocess.check_call(F)\n",
        ),
    ],
)
def test_one_argument_stays_one_flag(path, text, tmp_path):
    is_python = path.endswith(".py")
    after = fixed(path, "import subprocess\n" * is_python + text)
    assert after.count("compute_75") > 1
    command = f"{'python' if is_python else 'sh'} {path}"
    assert_builds(command, write(tmp_path, {path: after, "k.cu": ""}))
