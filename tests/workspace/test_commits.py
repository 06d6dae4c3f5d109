"""`apply --commit`, and git as it is found in containers."""

import pytest
from trees import (
    BROKEN,
    FIXED,
    OPTIONS,
    TARGET,
    archfix,
    checkout,
    git,
    posix_only,
    snapshot,
    write,
)

from archfix import ArchfixError, apply, apply_patch
from archfix.workspace.changes import Change, diff_of

TAIL = b"\n" * 8


def test_only_archfixs_edits_are_committed(tmp_path):
    checkout(tmp_path, {**BROKEN, "kernel.cu": BROKEN["kernel.cu"] + TAIL, "notes": "a\n"})
    mine = {"kernel.cu": BROKEN["kernel.cu"] + TAIL + b"// mine\n", "notes": "b\n", "new": ""}
    git(write(tmp_path, mine), "add", "notes")

    report = apply(tmp_path, OPTIONS, commit=True, branch="fix/cuda")
    assert git(tmp_path, "rev-parse", "fix/cuda", "HEAD").split() == [report.commit] * 2
    assert git(tmp_path, "show", "HEAD:kernel.cu").encode() == FIXED["kernel.cu"] + TAIL
    assert git(tmp_path, "status", "--porcelain") == " M kernel.cu\nM  notes\n?? new\n"
    message = git(tmp_path, "log", "-1", "--format=%B")
    assert message.startswith("Fix the build for CUDA 13.0\n\ncuda-arch: nvcc stops")


def test_an_edit_to_the_same_line_is_refused(tmp_path):
    checkout(tmp_path, BROKEN)
    before = snapshot(write(tmp_path, {"Makefile": BROKEN["Makefile"].replace(b"-c", b"-g -c")}))
    with pytest.raises(ArchfixError, match="uncommitted edit to Makefile"):
        apply(tmp_path, OPTIONS, commit=True)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(("branch", "reason"), [("-x", "not a valid"), ("taken", "exists already")])
def test_a_bad_branch_is_refused(tmp_path, branch, reason):
    git(checkout(tmp_path, BROKEN), "branch", "taken")
    with pytest.raises(ArchfixError, match=reason):
        apply(tmp_path, OPTIONS, commit=True, branch=branch)
    assert snapshot(tmp_path) == BROKEN


def test_a_submodule_gets_its_own_commit(tmp_path):
    inner, outer = checkout(tmp_path / "inner", BROKEN), checkout(tmp_path / "outer", {"a": ""})
    git(outer, "submodule", "add", "-q", inner.as_uri(), "lib")
    git(outer, "commit", "-qm", "Add lib")
    apply(outer, OPTIONS, commit=True)
    assert git(outer / "lib", "show", "HEAD:Makefile").encode() == FIXED["Makefile"]
    assert git(outer, "status", "--porcelain") == ""


def test_an_autocrlf_checkout_commits_lf(tmp_path):
    git(checkout(tmp_path, BROKEN), "config", "core.autocrlf", "true")
    write(tmp_path, {path: data.replace(b"\n", b"\r\n") for path, data in BROKEN.items()})
    apply(tmp_path, OPTIONS, commit=True)
    assert git(tmp_path, "show", "HEAD:kernel.cu").encode() == FIXED["kernel.cu"]
    assert snapshot(tmp_path)["kernel.cu"] == FIXED["kernel.cu"].replace(b"\n", b"\r\n")


def test_a_missing_identity(tmp_path):
    git(checkout(tmp_path, BROKEN), "config", "user.useConfigOnly", "true")
    apply(tmp_path, OPTIONS, commit=True)
    assert git(tmp_path, "log", "-1", "--format=%an") == "archfix\n"


def test_dubious_ownership(tmp_path):
    checkout(tmp_path, BROKEN)
    distrust = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}
    done = archfix("apply", "--commit", *TARGET, cwd=tmp_path, env=distrust)
    assert done.returncode == 2 and "safe.directory" in done.stderr
    assert snapshot(tmp_path) == BROKEN
    assert archfix("apply", *TARGET, cwd=tmp_path, env=distrust).returncode == 0
    assert snapshot(tmp_path) == FIXED


def test_a_folder_that_an_outer_repository_ignores(tmp_path):
    project = write(checkout(tmp_path, {".gitignore": "work/\n"}) / "work", BROKEN)
    with pytest.raises(ArchfixError, match="ignored by an outer repository"):
        apply(project, OPTIONS, commit=True)
    apply(project, OPTIONS)
    assert snapshot(project) == FIXED


def test_without_git(tmp_path):
    checkout(tmp_path, BROKEN)
    done = archfix("apply", "--commit", *TARGET, cwd=tmp_path, env={"PATH": ""})
    assert done.returncode == 2 and "needs git" in done.stderr
    for command, expected in ((("apply", *TARGET), FIXED), (("revert",), BROKEN)):
        assert archfix(*command, cwd=tmp_path, env={"PATH": ""}).returncode == 0
        assert snapshot(tmp_path) == expected


def test_a_new_file_that_git_ignores_is_not_committed(tmp_path):
    checkout(tmp_path, {".gitignore": "local/\n"})
    patch = diff_of(Change(path, None, b"int a;\n") for path in ("a.h", "local/a.h"))
    report = apply_patch(patch, tmp_path, commit=True)
    assert git(tmp_path, "ls-files").split() == [".gitignore", "a.h"]
    assert "local/a.h" in report.notes[0] and "local/a.h" in snapshot(tmp_path)


@pytest.mark.parametrize("setting", ["autocrlf", "text=auto"])
@pytest.mark.parametrize("mine", [b"", b"// mine\r\n"])
def test_blobs_with_crlf_keep_it(setting, mine, tmp_path):
    old, new = ((tree["kernel.cu"] + TAIL).replace(b"\n", b"\r\n") for tree in (BROKEN, FIXED))
    checkout(tmp_path, {"kernel.cu": old})
    if setting == "autocrlf":
        git(tmp_path, "config", "core.autocrlf", "true")
    else:
        write(tmp_path, {".git/info/attributes": "* text=auto\n"})
    apply(write(tmp_path, {"kernel.cu": old + mine}), OPTIONS, commit=True)
    assert git(tmp_path, "show", "HEAD:kernel.cu").encode() == new
    assert git(tmp_path, "status", "--porcelain") == " M kernel.cu\n" * bool(mine)


def state_of(folder):
    questions = ("ls-files --stage", "for-each-ref", "rev-parse HEAD --symbolic-full-name HEAD")
    return snapshot(folder), [git(folder, *question.split()) for question in questions]


def with_submodule(tmp_path):
    inner, outer = checkout(tmp_path / "inner", BROKEN), checkout(tmp_path / "outer", BROKEN)
    git(outer, "submodule", "add", "-q", inner.as_uri(), "lib")
    git(outer, "commit", "-qm", "Add lib")
    return outer


@pytest.mark.parametrize(("taken", "branch"), [("fix", "fix/cuda"), ("fix/cuda", "fix")])
def test_a_branch_in_the_way_of_the_new_one(taken, branch, tmp_path):
    git(checkout(tmp_path, BROKEN), "branch", taken)
    before = state_of(tmp_path)
    with pytest.raises(ArchfixError, match=f"beside the branch '{taken}'"):
        apply(tmp_path, OPTIONS, commit=True, branch=branch)
    assert state_of(tmp_path) == before


@pytest.mark.parametrize("lock", ["index.lock", "HEAD.lock", "refs/heads/fix.lock"])
@pytest.mark.parametrize("detached", [False, True])
def test_a_late_refusal_takes_back_the_submodules_commit_too(lock, detached, tmp_path):
    outer = with_submodule(tmp_path)
    if detached:
        git(outer / "lib", "checkout", "-q", "--detach")
    before = state_of(outer), state_of(outer / "lib")
    write(outer / ".git", {lock: ""})
    with pytest.raises(ArchfixError, match="git failed"):
        apply(outer, OPTIONS, commit=True, branch="fix")
    assert (state_of(outer), state_of(outer / "lib")) == before


def test_the_middle_of_a_merge_is_refused(tmp_path):
    git(checkout(tmp_path, BROKEN), "checkout", "-qb", "side")
    git(tmp_path, "commit", "-qm", "Side", "--allow-empty")
    git(tmp_path, "checkout", "-q", "-")
    git(tmp_path, "merge", "--no-commit", "--no-ff", "side")
    before = state_of(tmp_path)
    with pytest.raises(ArchfixError, match="middle of a merge"):
        apply(tmp_path, OPTIONS, commit=True)
    assert state_of(tmp_path) == before


def test_a_submodules_commit_is_said_to_be_local_and_its_empty_submodules_are_named(tmp_path):
    outer = with_submodule(tmp_path)
    modules = '[submodule "a"]\n\tpath = "deep/cub"\n[submodule "b"]\n\tpath = ..\n'
    (write(outer / "lib", {".gitmodules": modules}) / "deep/cub").mkdir(parents=True)
    notes = " ".join(apply(outer, OPTIONS, commit=True).notes)
    assert "commit in lib exists on this disk alone" in notes
    assert "Empty submodules: lib/deep/cub. " in notes


@pytest.mark.parametrize("folder", ["app", "a", "ops"])
def test_the_diff_applies_in_a_subfolder_of_a_clone(folder, tmp_path):
    files = {f"ops/{path}": data for path, data in BROKEN.items()}
    project = write(checkout(tmp_path, {"other": ""}) / folder, files)
    done = archfix("apply", "--dry-run", *TARGET, cwd=project, text=False)
    git(project, "apply", *["-p1"] * (b"git apply -p1" in done.stderr), stdin=done.stdout)
    assert snapshot(project / "ops") == FIXED
    apply_patch(done.stdout, write(project, files))
    assert snapshot(project / "ops") == FIXED


@posix_only
def test_a_plain_diff_with_a_new_file_and_odd_names(tmp_path):
    project = write(checkout(tmp_path, {"other": ""}) / "app", {'q"t.cu': "a\n", "s p.cu": "a\n"})
    changes = [Change("new.h", None, b"b\n"), Change('q"t.cu', b"a\n", b"b\n")]
    diff = diff_of([*changes, Change("s p.cu", b"a\n", b"b\n")], plain=True)
    assert len(apply_patch(diff, project, dry_run=True).changes) == 3
    git(project, "apply", stdin=diff)
    assert list(snapshot(project).values()) == [b"b\n"] * 3
