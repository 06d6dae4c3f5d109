"""`revert`, and the format of its records."""

import pytest
from trees import BROKEN, FIXED, OPTIONS, checkout, git, snapshot, write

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
