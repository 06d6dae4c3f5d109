"""Every rule's own example is its test: it fails with a real tool, and builds after the fix."""

import io
import re
import shutil

import pytest
from compilers import assert_builds, assert_fails
from trees import ROOT, plan, write

import archfix
from archfix.catalogue import load_catalogue
from archfix.manual import EXAMPLE_TARGET, reference

RULES = list(load_catalogue().values())
WITH_EXAMPLE = [rule for rule in RULES if rule.example]
EARLIER_CUDAS = ("12.9", "12.8", "11.8")


def cases(rules, builds=False, over_torch=()):
    for rule in rules:
        marks = [pytest.mark.torch] if builds and rule.area in ("torch", "python") else []
        marks += over_torch if rule.area == "torch" else ()
        yield pytest.param(rule, id=rule.id, marks=marks)


def files(rule, kind):
    return {**rule.example.shared, **getattr(rule.example, kind)}


def options(rule, **overrides):
    target = {**EXAMPLE_TARGET, **rule.example.target, **overrides}
    gpu = tuple(target.pop("gpu", "").split())
    library = tuple(target.pop("library", "").split())
    return archfix.Options(**target, gpu=gpu, library=library, unsafe_fixes=rule.fix == "unsafe")


def test_every_rule_that_reads_or_edits_files_has_an_example():
    at_work = (rule for rule in RULES if rule.trigger_words or rule.fix != "manual")
    assert [rule.id for rule in at_work if not rule.example] == []


def test_files_are_named_after_their_rules():
    assert {f"{rule.area}/{rule.id}.toml" for rule in RULES} == {
        path.relative_to(ROOT / "patches").as_posix() for path in (ROOT / "patches").rglob("*.toml")
    }


def test_the_rule_reference_is_current():
    assert (ROOT / "docs/rules.md").read_text(encoding="utf-8") == reference()


@pytest.mark.parametrize("rule", list(cases(WITH_EXAMPLE, builds=True)))
def test_example_fails_and_is_fixed(rule, tmp_path):
    project = write(tmp_path / "project", files(rule, "broken"))
    log = assert_fails(rule.example.build, shutil.copytree(project, tmp_path / "before"))
    if rule.signature and rule.signature[0].rank == "cause":
        assert rule.id in [
            cause.rule for cause in archfix.diagnose(io.BytesIO(log.encode())).causes
        ], log

    log_file = write(tmp_path, {"build.log": log}) / "build.log" if rule.example.log else None
    report = archfix.apply(project, options(rule), log=log_file)
    assert (rule.id, rule.fix) in {(finding.rule, finding.fix) for finding in report.findings}
    if rule.fix != "manual":
        assert not report.remaining
        assert_builds(rule.example.build, project)
        if rule.example.also_builds:
            assert_builds(rule.example.also_builds, project)


@pytest.mark.long
@pytest.mark.parametrize(
    "rule", list(cases(WITH_EXAMPLE, builds=True, over_torch=[pytest.mark.slow]))
)
def test_look_alike_builds(rule, tmp_path):
    assert_builds(rule.example.build, write(tmp_path, files(rule, "healthy")))


@pytest.mark.parametrize("rule", list(cases(WITH_EXAMPLE)))
def test_look_alike_is_left_alone(rule):
    report = plan(files(rule, "healthy"), unsafe=True, **rule.example.target)
    assert (report.findings, report.changes, report.skipped) == ([], [], [])


def boundaries():
    """Each example with the newest earlier CUDA on which archfix takes it for healthy."""
    for rule in (r for r in WITH_EXAMPLE if r.area in ("cuda", "cmake") and not r.example.log):
        for cuda in EARLIER_CUDAS:
            if not plan(files(rule, "broken"), **{**rule.example.target, "cuda": cuda}).findings:
                marks = [pytest.mark.slow] * (cuda == "11.8")
                yield pytest.param(rule, cuda, id=f"{rule.id}-{cuda}", marks=marks)
                break


@pytest.mark.parametrize(("rule", "cuda"), list(boundaries()))
def test_the_example_builds_before_the_boundary(rule, cuda, tmp_path):
    assert_builds(rule.example.build, write(tmp_path, files(rule, "broken")), cuda)


def with_gbk_comment(path, data):
    mark = b"//" if path.endswith((".cu", ".cpp", ".h", ".c", ".cuh")) else b"#"
    return mark + " 中文注释 ".encode("gbk") + b"\n" + data


VARIANTS = {
    "crlf": lambda _, data: data.replace(b"\n", b"\r\n"),
    "bom": lambda _, data: b"\xef\xbb\xbf" + data,
    "gbk": with_gbk_comment,
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("rule", list(cases(r for r in WITH_EXAMPLE if r.id != "source-code-page")))
def test_a_file_as_people_save_it_gets_the_same_fix(rule, variant):
    save = VARIANTS[variant]
    clean = {path: text.encode() for path, text in files(rule, "broken").items()}
    log, target = rule.example.log, rule.example.target
    expected = plan(clean, True, log, **target)
    if variant == "gbk":
        log = re.sub(r"(?<=\w[:(])\d+", lambda line: str(int(line[0]) + 1), log)
    saved = plan({path: save(path, data) for path, data in clean.items()}, True, log, **target)
    assert [finding.rule for finding in saved.findings] == [f.rule for f in expected.findings] != []
    edited = {change.path: change.after for change in saved.changes if change.before}
    assert edited == {c.path: save(c.path, c.after) for c in expected.changes if c.before}


@pytest.mark.parametrize("rule", list(cases(rule for rule in RULES if rule.signature)))
def test_each_signature_is_diagnosed(rule):
    for signature in rule.signature:
        signature.check()
    for signature in (
        entry for entry in rule.signature if entry.rank not in ("consequence", "lead")
    ):
        later = "RuntimeError" if signature.rank == "family" else "main.cpp:1:1: error"
        log = f"{signature.sample}\n{later}: something else\n"
        diagnosis = archfix.diagnose(io.BytesIO(log.encode()))
        if signature.rank == "symptom":
            assert diagnosis.notes and not diagnosis.causes
        else:
            assert [cause.rule for cause in diagnosis.causes] == [rule.id], signature.sample
            assert "{" not in diagnosis.causes[0].message + diagnosis.causes[0].remedy
