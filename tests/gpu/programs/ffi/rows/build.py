import os
import sys

from torch.utils.ffi import create_extension

with_cuda = "gpu" in sys.argv
kernel = os.path.join(os.path.dirname(__file__), "src/kernel.o")
ffi = create_extension(
    "_ext.squares",
    headers=["src/squares.h"] + ["src/squares_gpu.h"] * with_cuda,
    sources=["src/squares.c"] + ["src/squares_gpu.c"] * with_cuda,
    define_macros=[("DERIVATIVE", "2")],
    extra_compile_args=["-std=c99", "-Wall", "-Werror"],
    extra_objects=[kernel] * with_cuda,
    with_cuda=with_cuda,
    relative_to=__file__,
)

if __name__ == "__main__":
    ffi.build()
