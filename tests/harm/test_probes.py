"""Sources that a build compiles only to see whether they compile."""

import pytest
from snippets import CUDA_PROJECT
from trees import OLD_KERNEL, Pair

TRIES = "run(['nvcc'])\nflags = ['-DOLD'] if {}('checks/k.cu') else []\n".format
WORKS = (
    "def works(path):\n    return subprocess.call(['nvcc', '-c', path, '-o', {}]) == 0\n"
    "is_old = works(os.path.join('checks', 'k.cu'))\nif not is_old:\n    {}\n"
).format
TRIED = f"{CUDA_PROJECT}try_compile(HAS_IT b ${{CMAKE_SOURCE_DIR}}/probe.cpp)\n"
RUN = TRIED.replace("try_compile(", "try_run(STATUS ")
PROBE = {"probe.cpp": "#include <nvToolsExt.h>\n"}

PAIRS = {
    "probes whose answers become flags": Pair(
        {
            "configure.sh": 'for p in probes/*.cu; do\n nvcc -c $p && echo "D += -DHAS_$p"\ndone\n',
            "probes/old.cu": "int main() { return cudaThreadSynchronize(); }\n",
        },
        {"configure.sh": "for p in probes/*.cu; do\n nvcc -DA -c $p && echo built\ndone\n"},
    ),
    "a probe that CMake would run": Pair(
        {"CMakeLists.txt": RUN, **PROBE},
        {"CMakeLists.txt": f"{RUN}if(NOT HAS_IT)\n  message(FATAL_ERROR no)\nendif()\n"},
    ),
    "a probe in the manner of Autoconf": Pair(
        {"setup.sh": "if g++ -c probe.cpp -o conftest.o; then\n  OLD=1\nfi\n", **PROBE},
        {"setup.sh": "g++ -c probe.cpp -o conftest.o\n"},
    ),
    "probes that a script finds by a glob": Pair(
        {
            "configure.sh": "for p in probes/*.cu; do\n if nvcc -c $p; then\n"
            '  echo "#define HAS_$(basename $p .cu)"\n fi\ndone\n',
            "probes/old.cu": "int main() { return cudaThreadSynchronize(); }\n",
        },
        {"configure.sh": "for p in probes/*.cu; do\n nvcc -c $p\ndone\n"},
    ),
    "a probe that Python runs": Pair(
        {"build.py": TRIES("compiles"), "checks/k.cu": OLD_KERNEL}, {"build.py": TRIES("exists")}
    ),
    "a probe by a function of any name": Pair(
        {"build.py": WORKS("os.devnull", "flags = ['-DNEW']"), "checks/k.cu": OLD_KERNEL},
        {"build.py": WORKS("'k.o'", "flags = ['-DNEW']")},
    ),
    "a probe that may fail": Pair(
        {"build.py": WORKS("os.devnull", "pass"), "checks/k.cu": OLD_KERNEL},
        {"build.py": WORKS("os.devnull", "sys.exit(1)")},
    ),
    "a probe of CMake's": Pair(
        {"CMakeLists.txt": TRIED, **PROBE},
        {"CMakeLists.txt": f"{TRIED}if(NOT HAS_IT)\n  message(FATAL_ERROR no)\nendif()\n"},
    ),
    "a probe that is no source": Pair(
        {"CMakeLists.txt": TRIED, **PROBE},
        {"CMakeLists.txt": f"{TRIED}add_executable(a probe.cpp)\n"},
    ),
    "a probe of Make's": Pair(
        {"Makefile": "OLD := $(shell g++ -fsyntax-only probe.cpp && echo 1)\n", **PROBE},
        {"Makefile": "lint:\n\tg++ -fsyntax-only probe.cpp\n"},
    ),
    "a probe of a script's": Pair(
        {"setup.sh": "if g++ probe.cpp -o /dev/null; then\n  OLD=1\nfi\n", **PROBE},
        {"setup.sh": "if g++ probe.cpp -o a; then\n  echo built\nfi\n"},
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_only_the_twin_is_fixed(name):
    PAIRS[name].check()
