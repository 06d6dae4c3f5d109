"""torch.utils.ffi.create_extension, for the versions of torch that no longer have it.

Written by archfix; edit it as you like. An extension's C stays as it is. It is compiled against
TH/TH.h and THC/THC.h in this folder, which pass each request on to torch through runtime.py.
No header or library of torch is used, so one build works with any later torch.

Before torch 1.0, torch's own function does the work, so this file is also valid Python 2.
"""

import os

import torch


def create_extension(
    name, headers, sources, verbose=True, with_cuda=False, package=False, relative_to=".", **options
):
    """Gives an object whose build() writes the package `name` beside the file `relative_to`."""
    base = os.path.abspath(os.path.dirname(relative_to))
    if not torch.__version__.startswith("0."):
        from .builder import Extension

        return Extension(name, base, headers, sources, verbose, with_cuda, **options)

    from torch.utils import ffi

    extension = ffi.create_extension(
        name, headers, sources, verbose, with_cuda, package, relative_to, **options
    )
    with open(os.path.join(base, name.replace(".", os.sep), "__init__.py"), "a") as module:
        module.write("from torch.autograd import Function as InstanceFunction\n")
    return extension
