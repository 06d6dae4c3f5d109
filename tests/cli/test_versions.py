"""`archfix versions`."""

from trees import BROKEN, ROOT, archfix, archfix_json, snapshot, write


def test_each_toolkit_gets_its_own_count_and_the_card_its_advice(project):
    flags = ("versions", "--gpu", "12.0", "--cuda", "12.1", "--gcc", "12")
    rows = {row["cuda"]: row for row in archfix_json(*flags, cwd=project)["versions"]}
    shown = {cuda: (rows[cuda]["findings"], rows[cuda]["gpu"]) for cuda in ("11.8", "12.8", "13.0")}
    assert shown == {"11.8": (0, "ptx"), "12.8": (1, "yes"), "13.0": (2, "yes")}
    assert (rows["11.8"]["gcc"], rows["12.8"]["gcc"], rows["12.1"]["yours"]) == ("11", "12", True)
    assert archfix(*flags, cwd=project).stdout.splitlines()[-4:] == [
        "Untouched up to CUDA 11.8.",
        "Your GPU needs at least CUDA 12.8.",
        "The least work for it is CUDA 12.9: 1 edit, none by hand.",
        "Yours, CUDA 12.1, takes 1 edit, none by hand.",
    ]
    assert snapshot(project) == BROKEN


def test_an_extension_is_judged_by_torchs_releases_and_conveniences_do_not_count():
    report = archfix_json("versions", "--repo", ROOT / "examples/torch-extension", "--gpu", "6.1")
    rows = {row["torch"]: row for row in report["versions"]}
    assert (rows["1.4"]["findings"], rows["1.4"]["gpu"], rows["2.14"]["gpu"]) == (0, "yes", "no")
    assert 0 < rows["1.5"]["findings"] < rows["2.14"]["findings"]


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    write(tmp_path, {"Makefile": "all:\n".encode("utf-16")})
    assert archfix_json("versions", cwd=tmp_path)["unchecked"] == ["Makefile"]
