"""The ways projects state architectures, and what each becomes on CUDA 13."""

import pytest
from gencode_flags import LOOP, G, P
from trees import fixed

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
