"""Choosing rules and files: flags, settings, ignore comments and a user's own rules."""

import pytest
from trees import BROKEN, OPTIONS, ROOT, TARGET, archfix, archfix_json, plan, snapshot, write

from archfix import ArchfixError, Options, apply, check

SETTINGS_FORMAT_1 = """\
format = 1
cuda = "13.0"
torch = "2.4"
cmake = "4.0"
gcc = "12"
os = "linux"
gpu = ["8.6"]
select = ["cuda"]
ignore = ["cuda-arch"]
exclude = ["old/*"]
unsafe-fixes = true
patches = ["rules"]
"""
RULE_FORMAT_1 = """\
format = 1
id = "acme"
title = "Acme 2"
reason = "Acme 2 renamed things."
when = { cuda = ">=12" }
[[rename]]
old = "acme_old"
new = "acme::fresh"
include = "acme/fresh.h"
[[header]]
old = "acme.h"
new = "acme/core.h"
[[signature]]
pattern = "acme_old. was not declared"
sample = "error: 'acme_old' was not declared in this scope"
"""


def rules_found(folder, *flags):
    return [finding["rule"] for finding in archfix_json("check", *flags, cwd=folder)["findings"]]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (("--select", "cuda-arch"), ["cuda-arch"]),
        (("--select", "torch,cmake"), []),
        (("--ignore", "cuda-arch"), ["cuda-thread-api"]),
        (("--exclude", "*.cu"), ["cuda-arch"]),
    ],
)
def test_flags(project, flags, expected):
    assert rules_found(project, *TARGET, *flags) == expected


@pytest.mark.parametrize(
    ("name", "start"), [("archfix.toml", "\ufeff"), ("pyproject.toml", "[tool.archfix]\r\n")]
)
def test_format_1_settings_and_rules_open(project, name, start):
    source = "#include <acme.h>\nvoid f() { acme_old(); }\n"
    write(project, {name: start + SETTINGS_FORMAT_1, "rules/acme.toml": RULE_FORMAT_1})
    write(project, {"old/a.cu": BROKEN["kernel.cu"], "a.cpp": source})
    assert rules_found(project) == ["cuda-thread-api"]
    assert rules_found(project, "--cuda", "12.1") == []

    apply(project, Options(select=("acme",)))
    expected = b"#include <acme/core.h>\n#include <acme/fresh.h>\nvoid f() { acme::fresh(); }\n"
    assert snapshot(project)["a.cpp"] == expected
    log = "a.cpp:2:1: error: 'acme_old' was not declared in this scope"
    assert (
        archfix_json("diagnose", "-", "--repo", project, stdin=log)["causes"][0]["rule"] == "acme"
    )


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("exlude = []", "did you mean 'exclude'"),
        ('ignore = ["warp-snyc"]', "did you mean 'warp-sync'"),
        ("cuda = 12.1", "cuda must be a string"),
        ('python = "./run-me"', "may not choose a program"),
        ("format = 2", "needs a newer archfix"),
        ("cuda = ", "line 1"),
    ],
)
def test_bad_settings(project, text, reason):
    with pytest.raises(ArchfixError, match=reason):
        check(write(project, {"archfix.toml": text + "\n"}))


def test_settings_that_are_no_table(project):
    with pytest.raises(ArchfixError, match="must be a table"):
        check(write(project, {"pyproject.toml": '[[tool.archfix]]\ncuda = "13.0"\n'}))


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("[[rename]]", "[[renames]]", "did you mean 'rename'"),
        ('title = "Acme 2"', "", "'title' is missing"),
        ('"acme"', '"cuda-arch"', "already has the id"),
        (">=12", "twelve", "when: cuda"),
        ("acme_old.", "(", "not a regular expression"),
        ("[[signature]]", '[[signature]]\nsearch = "("', "search is not a regular expression"),
        ("acme/fresh.h", "<acme/fresh.h>", "without <> or quotes"),
        ("format = 1", "format = 2", "needs a newer archfix"),
    ],
)
def test_bad_rule_files(project, old, new, reason):
    write(project, {"rules/acme.toml": RULE_FORMAT_1.replace(old, new)})
    done = archfix("check", *TARGET, "--patches", "rules", cwd=project)
    assert done.returncode == 2 and "acme.toml" in done.stderr and reason in done.stderr


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.cu", "void f() { cudaThreadExit(); }  // archfix: ignore[cuda-thread-api]\n"),
        ("a.c", "/* archfix: ignore-file */\n\nvoid f() { cudaThreadExit(); }\n"),
        ("CMakeLists.txt", "set(CMAKE_CUDA_ARCHITECTURES 35)  # archfix: ignore[cuda-arch]\n"),
        ("Makefile", "# archfix: ignore[cuda-arch]\nA = -O2 \\\n  -arch=sm_35\n"),
        ("a.sh", "nvcc -arch=sm_35 a.cu  # archfix: ignore\n"),
        ("a.bat", "REM archfix: ignore[cuda-arch]\nnvcc -arch=sm_35 a.cu\n"),
        ("a.props", "<!-- archfix: ignore -->\n<CodeGeneration>compute_35,sm_35</CodeGeneration>"),
        ("setup.py", "flags = ['-arch=sm_35']  # archfix: ignore[warp-sync, cuda-arch]\n"),
    ],
)
def test_ignore_comments(path, text):
    assert plan({path: text}).findings == []
    assert plan({path: text.replace("archfix:", "other:")}).findings != []


def test_a_mistyped_ignore_comment_gets_a_suggestion(tmp_path):
    write(tmp_path, {"a.sh": "nvcc -arch=sm_35 a.cu  # archfix: ignore[cuda-arc]\n"})
    report = check(tmp_path, OPTIONS)
    assert report.findings and "did you mean 'cuda-arch'" in report.notes[0]


def test_rules_and_explain():
    listed = {rule["id"] for rule in archfix_json("rules")["rules"]}
    assert listed == {path.stem for path in (ROOT / "patches").rglob("*.toml")}
    page = archfix("explain", "at-check").stdout
    assert "was not declared" in page and "torch 1.2 renamed" in page and "+#define" in page


@pytest.mark.parametrize(
    "text",
    [
        '[tool]\narchfix = { exclude = ["*"] }',
        '[tool]\narchfix.exclude = ["*"]',
        '[ tool . "archfix" ]\nexclude = ["*"]',
        'tool = { archfix = { exclude = ["*"] } }',
    ],
)
def test_every_spelling_of_the_table_counts(project, text):
    assert check(write(project, {"pyproject.toml": text}), OPTIONS).findings == []


@pytest.mark.parametrize("text", ['tool = "archfix"', 'dependencies = ["archfix"\n[broken'])
def test_a_pyproject_without_settings_is_no_obstacle(project, text):
    assert check(write(project, {"pyproject.toml": text}), OPTIONS).findings
