"""archfix among other tools: CI formats, shells, and its start-up."""

import json
import os
import subprocess
import sys

import pytest
from trees import BROKEN, TARGET, archfix, write

import archfix as package


def test_sarif(tmp_path):
    write(tmp_path / "my lib", BROKEN)
    done = archfix("check", "--repo", "my lib", "--format", "sarif", *TARGET, cwd=tmp_path)
    log = json.loads(done.stdout)
    (run,) = log["runs"]
    assert (done.returncode, log["version"]) == (1, "2.1.0")
    assert [r["id"] for r in run["tool"]["driver"]["rules"]] == [
        r["ruleId"] for r in run["results"]
    ]
    assert all(rule["help"]["text"] for rule in run["tool"]["driver"]["rules"])
    assert run["results"][0]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20lib/Makefile"},
        "region": {"startLine": 2},
    }


def test_github_commands_keep_a_path_as_text(tmp_path):
    write(tmp_path / "a,line=9%", BROKEN)
    lines = archfix("check", "--format", "github", *TARGET, cwd=tmp_path).stdout.splitlines()
    assert len(lines) == 2
    assert lines[0].startswith(
        "::error file=a%2Cline=9%25/Makefile,line=2,title=archfix cuda-arch::"
    )


def test_shell_completion():
    variables = {
        "_ARCHFIX_COMPLETE": "complete_bash",
        "COMP_WORDS": "archfix di",
        "COMP_CWORD": "1",
    }
    assert archfix(env=variables).stdout.split() == ["diagnose"]


@pytest.mark.parametrize("flags", ["--help", "--version", "apply --help"])
def test_help_loads_no_parser_and_no_git(flags):
    done = archfix(*flags.split(), env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "typer" in loaded
    assert not loaded & {"lark", "libcst", "git", "unidiff", "archfix.builds"}


def test_every_public_name_exists():
    assert [getattr(package, name).__name__ for name in package.__all__] == package.__all__


def test_a_closed_pipe_gives_no_traceback():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "archfix", "rules"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert b"Traceback" not in done.stderr
