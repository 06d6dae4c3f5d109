from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="products",
    ext_modules=[CUDAExtension("products", ["products.cu"])],
    cmdclass={"build_ext": BuildExtension},
)
