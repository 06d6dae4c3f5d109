from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

flags = {"cxx": ["-std=c++14"], "nvcc": ["-gencode=arch=compute_60,code=sm_60"]}
sources = ["shrink.cpp", "shrink_kernel.cu"]
setup(
    name="shrink",
    ext_modules=[CUDAExtension("shrink", sources, extra_compile_args=flags)],
    cmdclass={"build_ext": BuildExtension},
)
