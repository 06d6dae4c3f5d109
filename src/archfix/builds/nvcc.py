"""nvcc's command line: how Windows splits it, and which options take a value."""

import re
from collections.abc import Iterator, Sequence

HOST_OPTIONS = ("-Xcompiler", "--compiler-options")
FORWARD = "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=>"
"""In CMake, before a host flag: nvcc hands the flag on, and other compilers get it as it is."""
FORWARD_COMMENT = "# For CUDA files, the $<...> puts -Xcompiler= before MSVC's flag."
MSVC_FLAG = re.compile(
    r"/(?:utf-8|bigobj|MP\d*|EH[acrs-]+|W[0-4X]-?|Wall|w(?:[deo1-4]\d+)?|Z[ci7Imp]\S*"
    r"|M[DT]d?|O[12dxbity]\d?-?|G[A-Za-z]-?|FS|nologo|sdl-?|permissive-?|openmp\S*|RTC\w+|D[A-Z_]\w*(?:[=#]\S*)?"
    r"|(?:fp|std|arch|source-charset|execution-charset|diagnostics|external|guard):\S+)"
)
# From `nvcc --help`: the options whose value may be the next word.
VALUE_OPTIONS = frozenset({
    "-o", "--output-file", "-include", "--pre-include", "-l", "--library", "-D",
    "--define-macro", "-U", "--undefine-macro", "-I", "--include-path", "-isystem",
    "--system-include", "-L", "--library-path", "-odir", "--output-directory", "-MF",
    "--dependency-output", "-MT", "--dependency-target-name", "-ccbin", "--compiler-bindir",
    "-arbin", "-cudart", "--cudart", "-cudadevrt", "--cudadevrt", "-ldir", "-target-dir", "-x",
    "--x", "-std", "--std", "-m", "--machine", "-O", "--optimize", "-Xcompiler",
    "--compiler-options", "-Xlinker", "--linker-options", "-Xarchive", "-Xptxas",
    "--ptxas-options", "-Xnvlink", "--nvlink-options", "-Xcudafe", "-Xfatbin", "-Xcicc",
    "-keep-dir", "--keep-dir", "-t", "--threads", "-split-compile", "--split-compile", "-arch",
    "--gpu-architecture", "-code", "--gpu-code", "-gencode", "--generate-code", "-rdc",
    "--relocatable-device-code", "-e", "--entries", "-maxrregcount", "--maxrregcount", "-ftz",
    "--ftz", "-prec-div", "--prec-div", "-prec-sqrt", "--prec-sqrt", "-fmad", "--fmad",
    "-default-stream", "--default-stream", "-Werror", "--Werror", "-optf", "--options-file",
    "--cl-version", "-diag-suppress", "--diag-suppress", "-diag-error", "--diag-error",
    "-diag-warn", "--diag-warn", "--generate-dependencies-with-compile-target",
    "-ftemplate-depth", "--ftemplate-depth", "-time", "--time",
})  # fmt: skip
INPUT_FILE = re.compile(
    r"(?i).*\.(?:cu|c|cc|cpp|cxx|o|obj|a|lib|so|ptx|cubin|fatbin|res|exe|dll|cuh|h|hpp|s|def|hip|inl)"
)
_WINDOWS_PIECE = re.compile(r'(\\*)"|\\+|[^\s"\\]+|\s')


def split_windows(command: str) -> Iterator[str]:
    """Splits a command line by the rules of the Microsoft C runtime."""
    word: str | None = None
    quoted, closed_at = False, -1
    for piece in _WINDOWS_PIECE.finditer(command):
        if piece[0].isspace() and not quoted:
            if word is not None:
                yield word
            word = None
        elif piece[1] is None:
            word = (word or "") + piece[0]
        else:
            pairs, escaped = divmod(len(piece[1]), 2)
            doubled = piece.start() == closed_at and not piece[1]
            word = (word or "") + "\\" * pairs + ('"' if escaped or doubled else "")
            if not escaped:
                closed_at = piece.end() if quoted else -1
                quoted = not quoted
    if word is not None:
        yield word


def stray_words(arguments: Sequence[str]) -> list[tuple[str, str]]:
    """Each word that nvcc takes for an input file but is none, with the word before it."""
    strays, is_value = [], False
    for before, word in zip(["nvcc", *arguments], arguments, strict=False):
        if not (is_value or word.startswith("-") or INPUT_FILE.fullmatch(word)):
            strays.append((word, before))
        is_value = not is_value and word in VALUE_OPTIONS
    return strays
