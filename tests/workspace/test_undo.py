"""`revert`, and the format of its records."""

import pytest
from trees import BROKEN, FIXED, OPTIONS, checkout, git, posix_only, snapshot, write

from archfix import ArchfixError, Options, apply, revert

FORMAT_1 = """{"format": 1, "files": [
  {"path": "a.cu", "before": "b2xkDQr/", "after": "bmV3DQr/"},
  {"path": "made.h", "before": null, "after": "bWFkZQo="}
]}"""


def test_runs_are_undone_last_first(project):
    apply(project, Options(cuda="12.1"))
    halfway = snapshot(project)
    apply(project, OPTIONS)
    assert apply(project, OPTIONS).changes == []
    assert BROKEN != halfway != snapshot(project)
    for expected in (halfway, BROKEN, BROKEN):
        revert(project)
        assert snapshot(project) == expected
    assert not (project / ".archfix").exists()


def test_a_later_edit_is_never_destroyed(project):
    apply(project, OPTIONS)
    edited = snapshot(write(project, {"kernel.cu": FIXED["kernel.cu"] + b"// mine\n"}))
    with pytest.raises(ArchfixError, match=r"kernel\.cu changed after the last run"):
        revert(project)
    assert snapshot(project) == edited


def test_records_stay_out_of_git_status(tmp_path):
    checkout(tmp_path, {f"inner/{path}": data for path, data in BROKEN.items()} | BROKEN)
    apply(tmp_path / "inner", OPTIONS)
    apply(tmp_path, OPTIONS)
    assert {line[:2] for line in git(tmp_path, "status", "--porcelain").splitlines()} == {" M"}
    assert (tmp_path / ".git/archfix/000001.json").exists()


def test_a_format_1_record_opens(tmp_path):
    write(tmp_path, {".archfix/000001.json": FORMAT_1, "a.cu": b"new\r\n\xff", "made.h": "made\n"})
    revert(tmp_path)
    assert snapshot(tmp_path) == {"a.cu": b"old\r\n\xff"}


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        ('{"format": 99}', "needs a newer archfix"),
        ('{"format": 1, "files": [', "damaged"),
        (FORMAT_1.replace("a.cu", "../a.cu"), "leads outside"),
    ],
)
def test_a_bad_record_names_its_cause(project, record, reason):
    write(project, {".archfix/000001.json": record})
    with pytest.raises(ArchfixError, match=reason):
        revert(project)
    assert snapshot(project) == BROKEN


SHIPPED = {"a.cu": b"new\r\n\xff", "made.h": b"made\n"}


@pytest.mark.parametrize("name", ["pending.json", "000001.json", "999999.json"])
@pytest.mark.parametrize("folder", [".", "inner"])
def test_a_record_that_came_with_a_clone_changes_nothing(name, folder, tmp_path):
    files = {**BROKEN, **SHIPPED, f".archfix/{name}": FORMAT_1}
    origin = checkout(tmp_path / "origin", {f"{folder}/{p}": data for p, data in files.items()})
    git(tmp_path, "clone", "-q", origin, "clone")
    project = tmp_path / "clone" / folder
    assert revert(project) == []
    apply(project, OPTIONS)
    assert snapshot(project) == FIXED | SHIPPED
    assert revert(project) and not revert(project)
    assert git(project, "status", "--porcelain", "--ignored") == ""


@pytest.mark.parametrize("record", [FORMAT_1, "[" * 100_000], ids=["sound", "damaged"])
def test_apply_does_not_roll_back_a_record_from_an_archive(record, project):
    apply(write(project, {**SHIPPED, ".archfix/pending.json": record}), OPTIONS)
    assert snapshot(project) == FIXED | SHIPPED
    revert(project)
    assert snapshot(project) == BROKEN | SHIPPED


@posix_only
@pytest.mark.parametrize("ending", ["x" * 240, "中" * 80], ids=["ascii", "wide"])
def test_long_names_that_end_alike_keep_their_own_text(ending, tmp_path):
    def tree(files):
        return {f"{n}{ending}.cu": files["kernel.cu"] + f"// {n}\n".encode() for n in "ab"}

    apply(write(tmp_path, tree(BROKEN)), OPTIONS)
    assert snapshot(tmp_path) == tree(FIXED)
