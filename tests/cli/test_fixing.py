"""The contract of `apply`, `check` and `revert`."""

import os
import shlex
import subprocess
import sys

import pytest
from trees import (
    BROKEN,
    FIXED,
    TARGET,
    archfix,
    archfix_json,
    checkout,
    git,
    posix_only,
    snapshot,
    write,
)

from archfix.cli import terminal
from archfix.toolchain import probes

SHUFFLE = "__device__ void sum(float* x) { *x += __shfl_down(*x, 16); }\n"


def test_apply_check_and_revert(project):
    assert archfix("check", *TARGET, cwd=project).returncode == 1
    assert snapshot(project) == BROKEN

    done = archfix("apply", "--repo", project, *TARGET)
    assert done.returncode == 0 and snapshot(project) == FIXED
    for part in (
        "CUDA 13.0 (--cuda)",
        "Makefile:2:",
        "Turing",
        "Changed 2 files",
        "archfix revert",
    ):
        assert part in done.stdout
    assert "Nothing to fix" in archfix("apply", *TARGET, cwd=project).stdout
    assert archfix("check", *TARGET, cwd=project).returncode == 0

    assert archfix_json("revert", cwd=project) == {"schema": 1, "reverted": list(BROKEN)}
    assert snapshot(project) == BROKEN


def test_the_dry_runs_diff_equals_apply(tmp_path):
    checkout(tmp_path, BROKEN)
    done = archfix("apply", "--dry-run", *TARGET, cwd=tmp_path, text=False)
    assert done.stdout.startswith(b"diff --git a/Makefile") and b"Target:" in done.stderr
    assert snapshot(tmp_path) == BROKEN
    git(tmp_path, "apply", stdin=done.stdout)
    assert snapshot(tmp_path) == FIXED
    assert archfix("apply", "--dry-run", *TARGET, cwd=tmp_path).stdout == ""


def test_json(project):
    report = archfix_json("apply", *TARGET, cwd=write(project, {"sum.cu": SHUFFLE, "b.cu": "\0"}))
    assert (report["schema"], report["target"]["cuda"]) == (1, "13.0")
    assert [
        [f[key] for key in ("rule", "path", "line", "fix", "applied")] for f in report["findings"]
    ] == [
        ["cuda-arch", "Makefile", 2, "safe", True],
        ["cuda-thread-api", "kernel.cu", 2, "safe", True],
        ["warp-sync", "sum.cu", 1, "unsafe", False],
    ]
    assert [entry["path"] for entry in report["skipped"]] == ["b.cu"]


def test_strict_fails_while_findings_remain(project):
    write(project, {"sum.cu": SHUFFLE})
    runs = [(), ("--strict",), ("--strict", "--unsafe-fixes")]
    assert [archfix("apply", *TARGET, *more, cwd=project).returncode for more in runs] == [0, 1, 0]


@pytest.mark.parametrize("command", ["apply", "check"])
def test_an_unknown_cuda_is_never_a_quiet_success(project, command, monkeypatch, capsys):
    from archfix.cli import main

    monkeypatch.setattr(probes, "nvccs", lambda: iter(()))
    monkeypatch.setattr(sys, "argv", ["archfix", command, "--repo", "."])
    monkeypatch.chdir(project)
    with pytest.raises(SystemExit, match="2"):
        main()
    assert f"archfix {command} --repo . --cuda 12.1" in capsys.readouterr().err
    assert snapshot(project) == BROKEN


def test_rules_without_their_target_are_named(tmp_path):
    write(tmp_path, {"a.cpp": "#include <ATen/ATen.h>\nvoid f() { AT_CHECK(1); }\n"})
    arguments, hidden = ("check", *TARGET), {"cwd": tmp_path, "env": {"PATH": ""}}
    assert (
        "Not checked without --torch or --python: at-check" in archfix(*arguments, **hidden).stdout
    )
    assert {"rule": "at-check", "needs": ["--torch"]} in archfix_json(*arguments, **hidden)[
        "inactive"
    ]


def test_a_gpu_that_the_toolkit_dropped_comes_first(project):
    done = archfix("apply", *TARGET, "--gpu", "6.1", cwd=project)
    assert done.stdout.startswith("Warning: CUDA 13.0 cannot build for your GPU")
    assert "12.9" in done.stdout.splitlines()[0]
    assert snapshot(project)["Makefile"] == BROKEN["Makefile"]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("apply --repo nowhere", "not a folder"),
        ("apply --cuda twelve", "twelve"),
        ("apply --cuda 121", "like 12.1"),
        ("apply --gpu 9.9", "no GPU has"),
        ("apply --os mac", "linux or windows"),
        ("apply --python no-such-python", "not a program"),
        ("apply --select cuda-arhc", "did you mean 'cuda-arch'"),
        ("apply --branch fix", "goes with --commit"),
        ("apply --dry-run --commit", "writes nothing"),
        ("apply --patch missing.diff", "missing.diff"),
        ("apply --log missing.log", "missing.log"),
        ("apply project", "--repo project"),
        ("check project", "--repo project"),
        ("explain MSB3721", "appears in: only-a-symptom"),
        ("explain thc-header", "did you mean 'thc-headers'"),
    ],
)
def test_wrong_use_names_its_cause(project, arguments, reason):
    done = archfix(*shlex.split(arguments), cwd=project)
    assert done.returncode == 2 and reason in done.stderr and "Traceback" not in done.stderr
    assert snapshot(project) == BROKEN


@posix_only
@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(project, variables, coloured):
    leader, follower = os.openpty()
    command = [sys.executable, "-m", "archfix", "apply", "--dry-run", *TARGET]
    environment = {**os.environ, "TERM": "xterm", **variables}
    subprocess.run(command, cwd=project, env=environment, stdout=follower, stderr=follower)
    shown = os.read(leader, 1 << 16)
    os.close(leader), os.close(follower)
    assert b"sm_75" in shown and (b"\x1b[32m+" in shown) == (b"\x1b" in shown) == coloured


@pytest.mark.parametrize("on_terminal", [True, False])
def test_progress_shows_only_on_a_terminal(on_terminal, monkeypatch, capsys):
    monkeypatch.setattr(terminal, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: on_terminal)
    with terminal.progress_line() as progress:
        progress("reading", 3, 9)
    assert ("reading 3/9" in capsys.readouterr().err) == on_terminal


def test_a_console_that_lacks_the_paths_characters(tmp_path):
    write(tmp_path / "中文", BROKEN)
    done = archfix("apply", *TARGET, cwd=tmp_path, env={"PYTHONIOENCODING": "cp437"})
    assert done.returncode == 0 and "\\u4e2d\\u6587/Makefile" in done.stdout


def test_revert_says_that_an_earlier_run_remains(project):
    archfix("apply", *TARGET, "--select", "cuda-arch", cwd=project)
    archfix("apply", *TARGET, cwd=project)
    assert "An earlier run is still applied" in archfix("revert", cwd=project).stdout
    assert "still applied" not in archfix("revert", cwd=project).stdout


def test_a_long_run_of_lines_is_cut_short(tmp_path):
    write(tmp_path, {"a.cu": "void wait() {\n" + "cudaThreadSynchronize();\n" * 40 + "}\n"})
    assert "a.cu:2,3,4,5,6,7,8,9 and 32 more: " in archfix("check", *TARGET, cwd=tmp_path).stdout


def test_empty_submodules_are_named_from_a_folder_below(tmp_path):
    modules = "".join(f'[submodule "{n}"]\n\tpath = {n}\n' for n in ("cub", "fetched", "leftover"))
    checkout(tmp_path, {".gitmodules": modules, "fetched/a.h": "", "app/main.cu": ""})
    (tmp_path / "cub").mkdir()
    assert "Empty submodules: ../cub. " in archfix("apply", *TARGET, cwd=tmp_path / "app").stdout


def test_a_dry_run_names_the_command_that_makes_its_changes(project):
    hint = archfix("apply", "--cuda", "13.0", "--dry-run", "--gpu", "8.6", cwd=project).stderr
    assert "`archfix apply --cuda 13.0 --gpu 8.6` makes the changes" in hint


def test_revert_does_not_offer_a_run_that_is_undone_already(project):
    archfix("apply", *TARGET, cwd=project)
    write(project, BROKEN)
    archfix("apply", *TARGET, cwd=project)
    assert "earlier run" not in archfix("revert", cwd=project).stdout


def test_revert_in_a_folder_below_points_to_the_run(project):
    archfix("apply", *TARGET, cwd=project)
    (project / "src").mkdir()
    assert f"--repo {project}" in archfix("revert", cwd=project / "src").stdout


def test_a_project_without_torch_hears_nothing_of_it(tmp_path):
    write(tmp_path, {"gl.h": "#define GL_FLOAT_VEC2 1\n#define GL_DISPATCH 0xc10\n"})
    assert "torch" not in archfix("check", *TARGET, cwd=tmp_path).stdout.partition("\n")[2]


def test_it_says_that_what_is_left_can_stop_the_build(project):
    write(project, {"old.cu": "texture<float> weights;\nint size = sizeof weights;\n"})
    assert "will still fail" in archfix("apply", *TARGET, cwd=project).stdout


@pytest.mark.parametrize(("gpu", "advised"), [("86", True), ("75", False)])
def test_a_gpu_that_only_ptx_serves_is_pointed_to_the_flag(gpu, advised, tmp_path):
    done = archfix("check", *TARGET, cwd=write(tmp_path, BROKEN), env={"CUDAARCHS": gpu})
    assert "it becomes 75" in done.stdout and ("--gpu 8.6" in done.stdout) == advised


def test_revert_names_a_run_in_a_folder_below(tmp_path):
    inner = write(tmp_path / "ops/cuda", BROKEN)
    archfix("apply", *TARGET, cwd=inner)
    said = archfix("revert", cwd=tmp_path).stdout
    assert "Nothing to revert" in said and str(inner) in said and snapshot(inner) == FIXED


def test_a_refused_revert_names_the_run_in_its_way(tmp_path):
    inner = write(tmp_path / "ops", BROKEN)
    archfix("apply", *TARGET, cwd=tmp_path)
    archfix("apply", *TARGET, "--gpu", "8.6", cwd=inner)
    done = archfix("revert", cwd=tmp_path)
    assert done.returncode == 2 and str(inner) in done.stderr
