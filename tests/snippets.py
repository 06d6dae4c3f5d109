"""Text and targets that several files of tests/harm use."""

from setup_scripts import SETUP

PROJECT = "cmake_minimum_required(VERSION 3.18)\nproject(a CXX)\n"
CUDA_PROJECT = "cmake_minimum_required(VERSION 3.18)\nproject(a CXX CUDA)\n"
ONLY_CUDA = "cmake_minimum_required(VERSION 3.24)\nproject(a CUDA)\n"
BEFORE_NVCC = "all:\n\t{}\n\tnvcc -c k.cu\n".format
OPTIONAL_GOAL = "F = {}\na: a.cpp\n\tg++ $(F) a.cpp\nb: {}\n\t{} $(F) $<\n".format

THRUST = "#include <thrust/sort.h>\n"
THRUST_IF = ("#if {}\n" + THRUST + "#endif\n").format
TORCH = "#include <torch/extension.h>\n"
LIBTORCH = "#include <torch/torch.h>\n"
TORCH_KERNEL = {"a.cu": TORCH}
# Two headers to choose from, and a script that makes the tree an extension of torch.
SURROUNDINGS = {
    "fast.h": "#define WHICH 1\n",
    "slow.h": "#define WHICH 2\n",
    "setup.py": "from torch.utils import cpp_extension\n",
}

OLD_NUMPY = "import numpy\nKIND = numpy.float\n"
PLAIN_SETUP = "import sys\nfrom setuptools import setup\n{}\nsetup()\n".format
IMPORTS_SETUPTOOLS = "import sys\nfrom setuptools import Extension, setup\n"
TORCH_SETUP = (
    "import torch\nfrom setuptools import setup\n"
    "from torch.utils.cpp_extension import *\n{}\nsetup()\n"
).format
IMPORTS_CPP = "from torch.utils.cpp_extension import CppExtension\n"
IMPORTS_BUILD = "from torch.utils.cpp_extension import BuildExtension, CppExtension\n"
IMPORTS_CUDA = "from torch.utils.cpp_extension import BuildExtension, CppExtension, CUDAExtension\n"
EXTENSION = (IMPORTS_BUILD + "CppExtension('a', ['a.cpp'], {})\n").format
EXTENSION_AFTER = (IMPORTS_BUILD + "{}\nCppExtension('a', ['a.cpp'], {})\n").format
EXTENSION_OF_ANY = (IMPORTS_BUILD + "CppExtension('a', sources, {})\n").format
EXTENSION_WITH_FLAG = (
    IMPORTS_BUILD + "CppExtension('a', {}, extra_compile_args=['-O2', '{}'])\n"
).format

# Targets for Python code.
WITH_NUMPY = {"python_version": "3.11", "torch": "2.14", "library": "numpy=2.4"}
WITH_SETUPTOOLS = WITH_NUMPY | {"library": "numpy=2.4 yaml=6.0 setuptools=82"}
WITH_YAML = {"python_version": "3.13", "torch": "2.14", "library": "numpy=2.4 yaml=6.0"}
WITH_CYTHON = WITH_YAML | {"library": "numpy=2.4 cython=3.0 setuptools=80.0"}
WITH_TORCHVISION = WITH_YAML | {"library": "numpy=2.4 pyyaml=6.0 torchvision=0.29 cython=3.0"}


def setup_with_flags(start):
    """A setup.py whose extension gets the `flags` that `start` sets."""
    call = "setup(ext_modules=[CUDAExtension('a', ['a.cu'], extra_compile_args=flags)])\n"
    return {"setup.py": f"import torch\n{start}\n{SETUP}{call}"}
