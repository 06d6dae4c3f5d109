"""Failures that no rule knows, from real tools: the line that says why is still shown."""

import io
import sys

import pytest
from compilers import assert_builds, assert_fails
from trees import write

import archfix

SCRIPT = f"{sys.executable} a.py"


def first_error(log):
    return archfix.diagnose(io.BytesIO(log.encode())).first_error


@pytest.mark.parametrize(
    ("files", "command", "said"),
    [
        ({"Makefile": "all:\n        true\n"}, "make -w", "missing separator"),
        ({"Makefile": "$(error GPU is not set)\n"}, "make -w", "GPU is not set"),
        ({"a.py": "raise Exception('no toolkit')\n"}, SCRIPT, "Exception: no toolkit"),
        ({"a.py": "assert False\n"}, SCRIPT, "AssertionError"),
        ({}, SCRIPT, "can't open file"),
        ({}, f"{sys.executable} -m absent", "No module named absent"),
        ({"build.sh": ""}, "./build.sh", "Permission denied"),
        ({}, "./configure", "./configure"),
    ],
)
def test_the_reason_is_shown(files, command, said, tmp_path):
    assert said in first_error(assert_fails(command, write(tmp_path, files)))


def test_a_complaint_that_the_build_survives_is_no_error(tmp_path):
    makefile = "all:\n\t-@cat absent\n\t@echo done\n"
    log = assert_builds("make 2>&1 | grep -v ignored", write(tmp_path, {"Makefile": makefile}))
    assert "No such file" in log and not first_error(log)


def test_cythons_own_line_comes_before_its_exception():
    error = "crf/dense.pxd:1:0: 'eigen.pxd' not found"
    log = f"warning: crf/dense.pyx:20:4: Unreachable code\n  {error}\nCompileError: crf/dense.pyx\n"
    assert first_error(log) == error


@pytest.mark.parametrize(
    ("rest", "said"),
    [
        ("g++ -c a.cpp", "a.cpp:1"),
        (f"{sys.executable} -c 'raise ValueError(\"no version\")'", "not a git repository"),
    ],
)
def test_a_compilers_error_outranks_a_version_that_git_could_not_give(rest, said, tmp_path):
    write(tmp_path, {"a.cpp": "int a = ;\n"})
    assert said in first_error(assert_fails(f"GIT_DIR=absent git describe; {rest}", tmp_path))


def test_the_sentence_with_which_a_setup_script_gives_up_is_the_error():
    report = (
        "  error: subprocess-exited-with-error\n  \n  Preparing it did not run successfully.\n"
        "  exit code: 1\n  See above for output.\nerror: metadata-generation-failed\n"
    )
    diagnosis = archfix.diagnose(io.BytesIO(f"  Set KIT_PREFIX first.\n{report}".encode()))
    assert diagnosis.first_error == diagnosis.last_words == "Set KIT_PREFIX first."


def test_a_complaint_counts_for_more_than_the_last_line_before_pips_report():
    log = (
        "  sh: 1: cd: lib: No such file or directory\n  make: *** [all] Error 1\n  make: Leaving\n"
        "  error: subprocess-exited-with-error\n\n  It failed.\n  exit code: 1\n  See above.\n"
    )
    assert "cd: lib" in archfix.diagnose(io.BytesIO(log.encode())).first_error
