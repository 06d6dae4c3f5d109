"""The old programs that use cuSPARSE, cuDNN and torch.utils.ffi, ported and built."""

from compilers import assert_builds, assert_fails
from trees import ROOT, plan, snapshot, write

STRICT = '-std=c99 -Wall -Wextra -Wshadow -Werror -isystem "$CUDA_HOME/include"'
# NVIDIA's wheels, which come with torch.
WHEELS = '"$TORCH_INCLUDE"/../../nvidia'


def ported(name, folder, rule):
    """Writes a program of tests/gpu/programs with every fix made."""
    files = snapshot(ROOT / "tests/gpu/programs" / name)
    report = plan(files, unsafe=True)
    assert {(finding.rule, finding.fix) for finding in report.findings} == {(rule, "unsafe")}
    return write(folder, files | {change.path: change.after for change in report.changes})


def build_cusparse_routines(folder, on_cpu):
    original = ROOT / "tests/gpu/programs/cusparse/routines.c"
    assert_fails(f"gcc {STRICT} -fsyntax-only {original}", folder)
    ported("cusparse", folder, "cusparse-wrappers")
    loops = '-w -I"$CUDA_HOME/include" on_cpu.cpp' if on_cpu else ""
    libraries = f"-L{WHEELS}/cu13/lib -Wl,-rpath,{WHEELS}/cu13/lib -l:libcusparse.so.12 -lcudart"
    link = f"g++ -shared -fPIC routines.o {loops} {libraries} -o routines.so"
    assert_builds(f"gcc {STRICT} -fPIC -c routines.c && {link}", folder)


def build_cudnn_queries(folder, on_cpu):
    ported("cudnn", folder, "cudnn-wrappers")
    real = f"-L{WHEELS}/cudnn/lib -Wl,-rpath,{WHEELS}/cudnn/lib -l:libcudnn.so.9"
    library = "on_cpu.c" if on_cpu else real
    assert_builds(f"gcc {STRICT} -isystem {WHEELS}/cudnn/include queries.c {library}", folder)


def build_ffi_extension(folder, with_cuda):
    ported("ffi", folder, "torch-ffi")
    kernel = "nvcc -arch=sm_75 -Xcompiler -fPIC -c rows/src/kernel.cu -o rows/src/kernel.o && "
    assert_builds(
        f"{kernel}python rows/build.py gpu" if with_cuda else "python rows/build.py", folder
    )
