"""Compiles an extension's C into a shared library, and writes the package that loads it."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections import namedtuple
from pathlib import Path

from .runtime import is_supported

HERE = Path(__file__).resolve().parent
TYPE_WORDS = {"char", "short", "int", "long", "unsigned", "signed", "float", "double"}
Prototype = namedtuple("Prototype", "name result parameters")


class Extension:
    """The options are those of a setuptools Extension."""

    def __init__(self, name, base, headers, sources, verbose, with_cuda, **options):
        self.name, self.base = name, Path(base)
        self.headers = [self.base / h for h in ([headers] if isinstance(headers, str) else headers)]
        self.sources = [self.base / source for source in sources]
        self.verbose, self.with_cuda, self.options = verbose, with_cuda, options

    def build(self):
        parts = self.name.strip(".").split(".")
        package = self.base.joinpath(*parts)
        library = package / f"_{parts[-1]}.so"
        prototypes = [found for header in self.headers for found in prototypes_in(header)]
        package.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            entries = Path(scratch, "entries.c")
            entries.write_text(self._entries(prototypes), encoding="utf-8")
            sources = [*self.sources, HERE / "th.c", entries]
            objects = [Path(scratch, f"{number}.o") for number in range(len(sources))]
            for number, source in enumerate(sources):
                self._run("CC", "cc", *self._compile_flags(), "-c", source, "-o", objects[number])
            # Kernels that nvcc compiled need the C++ library.
            self._run("CXX", "c++", *objects, *self._link_flags(), "-o", library)
        for depth in range(1, len(parts)):
            self.base.joinpath(*parts[:depth], "__init__.py").touch()
        shutil.copyfile(HERE / "runtime.py", package / "_runtime.py")
        (package / "__init__.py").write_text(module_text(library.name, prototypes))

    def _each(self, option, prefix=""):
        return [f"{prefix}{value}" for value in self.options.get(option) or ()]

    def _compile_flags(self):
        folders = [HERE, HERE / "TH", HERE / "THC", cuda_home() / "include"]
        macros = self.options.get("define_macros") or ()
        return [
            *("-O2", "-fPIC", "-fwrapv"),
            *shlex.split(os.environ.get("CFLAGS", "")),
            *(f"-I{folder}" for folder in folders),
            *self._each("include_dirs", "-I"),
            *(f"-D{name}" if value is None else f"-D{name}={value}" for name, value in macros),
            *self._each("undef_macros", "-U"),
            *self._each("extra_compile_args"),
        ]

    def _link_flags(self):
        # A name that nothing defines is an error now, and not at the first import.
        flags = ["-shared", "-Wl,--no-undefined", "-Wl,-Bsymbolic", *self._each("extra_objects")]
        flags += shlex.split(os.environ.get("LDFLAGS", ""))
        flags += self._each("library_dirs", "-L") + self._each("libraries", "-l")
        flags += self._each("runtime_library_dirs", "-Wl,-rpath,") + self._each("extra_link_args")
        if "-fopenmp" in self._compile_flags():
            flags.append("-fopenmp")
        if self.with_cuda or (self._each("extra_objects") and cuda_home().is_dir()):
            flags += [f"-L{cuda_home() / folder}" for folder in ("lib64", "lib")]
            flags += ["-lcudart_static", "-ldl", "-lrt", "-pthread"]
        return flags

    def _run(self, variable, default, *arguments):
        command = [*shlex.split(os.environ.get(variable, default)), *map(str, arguments)]
        if self.verbose:
            print(" ".join(map(shlex.quote, command)), flush=True)
        subprocess.run(command, check=True)

    def _entries(self, prototypes):
        """For each function, one that calls it and gives 1 if THError ended the call."""
        lines = ["#include <stdbool.h>", f"#include <{'THC' if self.with_cuda else 'TH'}.h>"]
        lines += [f'#include "{header}"' for header in self.headers]
        for name, result, parameters in prototypes:
            arguments = [f"a{number}" for number in range(len(parameters))]
            declared = [f"{kind} a{number}" for number, kind in enumerate(parameters)]
            kept = "" if result == "void" else f"*result = ({result})"
            lines.append(
                f"int archfix_call_{name}({', '.join([f'{result}* result', *declared])}) "
                f"{{ ARCHFIX_TH_CATCH({kept}{name}({', '.join(arguments)})); }}"
            )
        return "\n".join(lines) + "\n"


def cuda_home():
    named = os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH")
    nvcc = shutil.which("nvcc")
    return Path(named or (Path(nvcc).resolve().parent.parent if nvcc else "/usr/local/cuda"))


def prototypes_in(header):
    """As before, a header holds plain declarations, and each function in it is exported."""
    text = header.read_text(encoding="utf-8-sig", errors="replace")
    text = re.sub(r"(?m)//.*|/\*[\s\S]*?\*/|^\s*#.*", " ", text)
    for result, name, listed in re.findall(r"([\w\s*]+?)\b(\w+)\s*\(([^()]*)\)\s*;", text):
        declared = [] if listed.strip() in ("", "void") else listed.split(",")
        found = Prototype(name, type_of(f"{result} {name}"), list(map(type_of, declared)))
        for kind in (found.result, *found.parameters):
            if not is_supported(kind):
                raise TypeError(f"{header}: {name} has the type {kind}, which Python cannot pass")
        yield found


def type_of(declaration):
    """`THFloatTensor*` for `const THFloatTensor *input`, and `long` for `long int count`."""
    stars = "*" * len(re.findall(r"[*[]", declaration))
    words = re.findall(r"\w+", declaration.partition("[")[0])
    words = [word for word in words if word not in ("const", "extern", "restrict", "struct")]
    if len(words) > 1 and words[-1] not in TYPE_WORDS:
        words.pop()
    if len(words) > 1 and words[-1] == "int":
        words.pop()
    return " ".join(words) + stars


def module_text(library, prototypes):
    lines = [
        "# Written by archfix_ffi at each build.",
        "from ._runtime import InstanceFunction, Library as _Library",
        "",
        f"__all__ = {[found.name for found in prototypes]}",
        f"_library = _Library({library!r})",
        *(f"{found.name} = _library.function{tuple(found)}" for found in prototypes),
    ]
    return "\n".join(lines) + "\n"
