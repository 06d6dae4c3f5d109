"""A flag that never reaches this target's compilers, or reaches them as it should, stays."""

import pytest
from trees import plan

SCRIPT = (
    "import os, sys, torch\nfrom setuptools import setup\n"
    "from torch.utils.cpp_extension import CUDAExtension, BuildExtension, CUDA_HOME\n"
)
KERNEL = {"a.cu": "#include <torch/extension.h>\n"}


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.cmake", "set(CMAKE_CUDA_ARCHITECTURES 35 80)\nset(CMAKE_CUDA_ARCHITECTURES 80)\n"),
        ("a.cmake", "set(CMAKE_CUDA_ARCHITECTURES 35)\nunset(CMAKE_CUDA_ARCHITECTURES)\n"),
        (
            "a.cmake",
            "set(CMAKE_CUDA_ARCHITECTURES 80)\nif(NOT CMAKE_CUDA_ARCHITECTURES)\n"
            "set(CMAKE_CUDA_ARCHITECTURES 35)\nendif()\n",
        ),
        (
            "a.cmake",
            'option(LEGACY_GPUS "" OFF)\nset(CMAKE_CUDA_ARCHITECTURES 80)\n'
            "if(LEGACY_GPUS)\nlist(APPEND CMAKE_CUDA_ARCHITECTURES 35 52)\nendif()\n",
        ),
        (
            "a.cmake",
            "function(drop L)\nlist(REMOVE_ITEM ${L} ${ARGN})\n"
            "set(${L} ${${L}} PARENT_SCOPE)\nendfunction()\nset(A 70 80)\ndrop(A 70)\n"
            "set(CMAKE_CUDA_ARCHITECTURES ${A})\n",
        ),
        (
            "a.cmake",
            'set(ALL 50 70 80)\nforeach(a ${ALL})\nif(a MATCHES "^[5-7]0")\ncontinue()\n'
            "endif()\nlist(APPEND A ${a})\nendforeach()\n"
            "set(CMAKE_CUDA_ARCHITECTURES ${A})\n",
        ),
        (
            "a.cmake",
            "set(ALL 50 70 80)\nforeach(a IN LISTS ALL)\n"
            'if(NOT a STREQUAL "50" AND NOT a EQUAL 70)\nlist(APPEND A ${a})\nendif()\n'
            "endforeach()\nset(CMAKE_CUDA_ARCHITECTURES ${A})\n",
        ),
        ("a.cmake", "set(ALL 50 70 80)\nlist(GET ALL -1 A)\nset(CMAKE_CUDA_ARCHITECTURES ${A})\n"),
        ("a.cmake", "set(ALL 80 70 50)\nlist(GET ALL 0 A)\nset(CMAKE_CUDA_ARCHITECTURES ${A})\n"),
        (
            "a.cmake",
            "set(ALL 50 70 80)\nset(NAMES m v a)\nlist(FIND NAMES a i)\n"
            "list(LENGTH ALL n)\nlist(GET ALL ${i} A)\nset(CMAKE_CUDA_ARCHITECTURES ${A})\n",
        ),
        (
            "a.cmake",
            "if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12)\nreturn()\nendif()\n"
            "set(CMAKE_CUDA_ARCHITECTURES 35)\n",
        ),
        (
            "a.cmake",
            "function(old)\nset(CMAKE_CUDA_FLAGS -arch=sm_35 PARENT_SCOPE)\nendfunction()\n"
            "if(CUDA_VERSION LESS 11)\nold()\nendif()\n",
        ),
        (
            "a.cmake",
            "target_compile_options(a PRIVATE "
            "$<$<VERSION_LESS:${CMAKE_CUDA_COMPILER_VERSION},12>:-arch=sm_35>)\n"
            "",
        ),
        ("a.cmake", "add_test(NAME rejects COMMAND tool -arch=sm_35)\n"),
        (
            "a.cmake",
            'set(CMAKE_CUDA_ARCHITECTURES 80 CACHE STRING "")\n'
            'set(CMAKE_CUDA_ARCHITECTURES 35 CACHE STRING "")\n',
        ),
        (
            "a.cmake",
            'string(REGEX MATCH "^[0-9]+" V ${CMAKE_CUDA_COMPILER_VERSION})\n'
            "if(V LESS 13)\nset(CMAKE_CUDA_ARCHITECTURES 52)\nendif()\n",
        ),
        ("Makefile", "F = -arch=sm_35\nF = -arch=sm_80\nall:\n\tnvcc $(F) a.cu\n"),
        ("Makefile", "F = -arch=sm_80\nF ?= -arch=sm_35\nall:\n\tnvcc $(F) a.cu\n"),
        ("Makefile", "SM = 35\nSM = 80\nall:\n\tnvcc -arch=sm_$(SM) a.cu\n"),
        ("Makefile", "ALL = 35 70 80\nall:\n\tnvcc -arch=sm_$(lastword $(ALL)) a.cu\n"),
        (
            "Makefile",
            "V := $(shell nvcc --version | sed -n 's/.*release \\([0-9]*\\).*/\\1/p')\n"
            "F = $(if $(filter 10 11,$(V)),-arch=sm_35,-arch=sm_80)\nall:\n"
            "\tnvcc $(F) a.cu\n",
        ),
        (
            "Makefile",
            "CUDA_MAJOR := $(shell nvcc --version | cut -c9)\n"
            "ifneq ($(filter 10 11,$(CUDA_MAJOR)),)\nF = -arch=sm_35\nendif\nall:\n"
            "\tnvcc $(F) a.cu\n",
        ),
        (
            "Makefile",
            "all:\n\tnvcc a.cu\n\tssh nano nvcc -arch=sm_53 a.cu\n"
            "\tdocker run img nvcc -arch=sm_35 a.cu\n",
        ),
        ("Makefile", "F=-arch=sm_80\nifdef LEGACY\nF=-arch=sm_35\nendif\nall:\n\tnvcc $(F) a.cu\n"),
        ("Makefile", "all:\n\tnvcc -arch=sm_35 -arch=sm_80 a.cu\n"),
        ("b.sh", "build_old() {\n nvcc -arch=sm_35 a.cu\n}\nnvcc a.cu\n"),
        (
            "b.sh",
            "cat > doc.txt <<EOF\nnvcc -arch=sm_35\nEOF\nif nvcc -arch=sm_35 a.cu; then echo; fi\n",
        ),
        ("b.sh", "A='35 70 80'\nA=${A##* }\nnvcc -arch=sm_$A a.cu\n"),
        ("b.sh", "F=-arch=sm_35\nF=-arch=sm_80\nnvcc $F a.cu\nexit 0\nnvcc -arch=sm_35 a.cu\n"),
        (
            "b.sh",
            "export PATH=/usr/local/cuda-11.8/bin:$PATH\n"
            "PATH=$(echo $PATH | sed 's#/usr/local/cuda-11.8/bin:##')\nnvcc a.cu\n",
        ),
        ("b.sh", "OLD=/usr/local/cuda-11.8\nexport PATH=${PATH//$OLD/}\nnvcc a.cu\n"),
        ("b.sh", "TK=/usr/local/cuda-11.8\ndu -sh $TK\nls $TK\n"),
        (
            "b.sh",
            "docker run -e CUDA_HOME=/usr/local/cuda-11.8 img make\n"
            "ssh h /usr/local/cuda-11.8/bin/nvcc a.cu\n",
        ),
        (
            "setup.py",
            SCRIPT
            + "ALL=['7.0','8.0']\nos.environ['TORCH_CUDA_ARCH_LIST']=';'.join(ALL[1:])\nsetup()\n",
        ),
        (
            "setup.py",
            SCRIPT + "F=['-arch=sm_35']\nF=['-arch=sm_80']\n"
            "CUDAExtension('a',['a.cu'],extra_compile_args={'nvcc':F})\n",
        ),
        (
            "setup.py",
            SCRIPT + "T={11:['-arch=sm_35'],13:['-arch=sm_80']}\n"
            "CUDAExtension('a',['a.cu'],extra_compile_args={'nvcc':T[int(torch.version.cuda[:2])]})\n"
            "",
        ),
        (
            "setup.py",
            SCRIPT + "for a in ['70','80']:\n    if supported(a):\n"
            "        F.append(f'-gencode=arch=compute_{a},code=sm_{a}')\n    else:\n"
            "        print(a)\n",
        ),
        (
            "setup.py",
            SCRIPT + "def keep(l): return l[1:]\nA=keep(['70','80'])\n"
            "F=[f'-gencode=arch=compute_{a},code=sm_{a}' for a in A]\n",
        ),
        ("setup.py", SCRIPT + "if torch.version.cuda.startswith('11'):\n    F=['-arch=sm_35']\n"),
        (
            "setup.py",
            SCRIPT + "def f():\n    if int(torch.version.cuda.split('.')[0])>=12:\n"
            "        return ['-arch=sm_80']\n    return ['-arch=sm_35']\n",
        ),
        (
            "setup.py",
            SCRIPT + "F=['-std=c++17']\nif torch.__version__ >= '2.10':\n    F=['-std=c++20']\n"
            "CUDAExtension('a',['a.cu'],extra_compile_args=F)\n",
        ),
        (
            "setup.py",
            SCRIPT + "e=CUDAExtension('a',['a.cu'],extra_compile_args=['-std=c++17'])\n"
            "e.extra_compile_args.remove('-std=c++17')\n",
        ),
        (
            "setup.py",
            SCRIPT
            + "e=CUDAExtension('a',['a.cu'],extra_compile_args={'cxx':['-std=c++17'],'nvcc':[]})\n"
            "class B(BuildExtension):\n    def build_extensions(self):\n"
            "        for x in self.extensions:\n"
            "            x.extra_compile_args['cxx'][0]='-std=c++20'\n",
        ),
        (
            "setup.py",
            SCRIPT
            + "def std():\n    if torch.__version__ >= '2.10':\n        return '-std=c++20'\n"
            "    return '-std=c++17'\n"
            "CUDAExtension('a',['a.cu'],extra_compile_args=[std()])\n",
        ),
        (
            "setup.py",
            SCRIPT + "STD={'old':'-std=c++14','new':'-std=c++20'}\n"
            "CUDAExtension('a',['a.cu'],extra_compile_args=[STD['new']])\n",
        ),
        (
            "setup.py",
            SCRIPT + "gpu=torch.cuda.is_available()\n"
            "setup(name='a', install_requires=['cupy'] if gpu else [])\n",
        ),
        (
            "setup.py",
            SCRIPT + "if torch.cuda.is_available():\n    raise SystemExit('CPU only')\nsetup()\n",
        ),
        ("setup.py", SCRIPT + "assert not torch.cuda.is_available()\nsetup()\n"),
        (
            "setup.py",
            SCRIPT + "def dev():\n    if torch.cuda.is_available():\n        return 'cuda'\n"
            "    return 'cpu'\ntorch.zeros(1,device=dev())\nsetup()\n",
        ),
        (
            "setup.py",
            SCRIPT + "os.chdir('sub')\n"
            "CUDAExtension('a',['a.cu'],extra_compile_args={'cxx':['-I../../inc']})\n",
        ),
    ],
)
def test_a_build_that_works_stays(path, text):
    assert not plan({path: text, **KERNEL}).changes


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (
            "setup.py",
            SCRIPT
            + "CUDAExtension('a',['a.cu'],extra_compile_args={'cxx':['-Wextra','-Wno-x'][:1]})\n",
        ),
        (
            "setup.py",
            SCRIPT + "F=['-Wextra','-O2']\nif os.name=='nt':\n    F=['/O2']\n"
            "CUDAExtension('a',['a.cu'],extra_compile_args={'cxx':F})\n",
        ),
        (
            "setup.py",
            SCRIPT + "F=['/O2']\nN=['-Xcompiler='+f for f in F]\n"
            "CUDAExtension('a',['a.cu'],extra_compile_args={'cxx':[],'nvcc':N})\n",
        ),
        (
            "setup.py",
            SCRIPT + "N=['-Xcompiler']+['/O2']\nN.append('-Xcompiler')\nN.append('/MD')\n"
            "CUDAExtension('a',['a.cu'],extra_compile_args={'cxx':[],'nvcc':N})\n",
        ),
        (
            "a.cmake",
            "set(H /MP /bigobj)\nlist(TRANSFORM H PREPEND -Xcompiler=)\n"
            "add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:${H}>)\n",
        ),
        ("a.cmake", "list(APPEND CUDA_NVCC_FLAGS -Xcompiler)\nlist(APPEND CUDA_NVCC_FLAGS /MP)\n"),
    ],
)
def test_a_build_that_works_on_windows_stays(path, text):
    assert not plan({path: text, **KERNEL}, os="windows").changes


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.24)\nproject(p CUDA)\n"
            "set(CMAKE_CUDA_STANDARD 14)\nadd_library(o o.cu)\n"
            "set(CMAKE_CUDA_STANDARD 17)\nadd_library(a t.cu)\n",
        ),
        (
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.24)\nproject(p CUDA CXX)\n"
            "set(CMAKE_CXX_STANDARD 11)\nadd_library(o o.cpp)\nadd_library(a t.cpp)\n"
            "set_target_properties(a PROPERTIES CXX_STANDARD 17)\n",
        ),
        ("Makefile", "CXXFLAGS=-std=c++11\nall: o.o t.o\nt.o: t.cpp\n\tg++ -std=c++17 -c t.cpp\n"),
        ("Makefile", "F=-std=c++11\nall:\n\tg++ $(F) o.cpp\n\tg++ $(F) -std=c++17 -c t.cpp\n"),
    ],
)
def test_a_standard_stays_where_the_user_of_thrust_has_its_own(path, text):
    suffix = ".cu" if "t.cu" in text else ".cpp"
    files = {path: text, f"t{suffix}": "#include <thrust/sort.h>\n", f"o{suffix}": ""}
    assert not plan(files).changes
