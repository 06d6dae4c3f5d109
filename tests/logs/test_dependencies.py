"""A failure in something that pip or CMake fetched."""

import io

import pytest

import archfix

FAULT = "nvcc fatal   : Unsupported gpu architecture 'compute_35'\n"


@pytest.mark.parametrize(
    ("log", "command"),
    [
        (
            "Collecting old_op==1.0 (from -r requirements.txt (line 2))\nCollecting six\n"
            f"{FAULT}  ERROR: Failed building wheel for old-op\n",
            "archfix install old_op==1.0",
        ),
        (
            "Collecting six\nCollecting git+https://example.org/op.git@v1\n"
            f"  python setup.py egg_info did not run successfully.\n{FAULT}",
            "archfix install git+https://example.org/op.git@v1",
        ),
        (
            f"{FAULT}make[2]: *** [_deps/dep-build/CMakeFiles/dep.dir/build.make:7: k.o] Error 1\n",
            "archfix build -- YOUR_BUILD_COMMAND",
        ),
        (
            f"FAILED: dep-prefix/src/dep-stamp/dep-build\n{FAULT}",
            "archfix build -- YOUR_BUILD_COMMAND",
        ),
        (
            f"Collecting six\nProcessing /home/me/op\n{FAULT}ERROR: Failed building wheel for op\n",
            "archfix apply",
        ),
        (f"[ 10%] Building CXX object _deps/dep-build/a.o\n{FAULT}", "archfix apply"),
    ],
)
def test_the_remedy_is_the_command_that_reaches_the_source(log, command):
    diagnosis = archfix.diagnose(io.BytesIO(log.encode()))
    assert f"`{command}`" in diagnosis.causes[0].remedy
    assert bool(diagnosis.dependencies) == (command != "archfix apply")
