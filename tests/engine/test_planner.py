"""What the engine does about a rule that misbehaves."""

from random import Random

import pytest
from trees import BROKEN, FIXED, OPTIONS, plan, snapshot, write

from archfix import ArchfixError, apply
from archfix.engine import log_fixes
from archfix.rules.cmake import cmake_old_policy
from archfix.rules.cuda import warp_sync
from archfix.text import word_search
from archfix.text.faults import Fault

POLICY = {"a.cmake": b"cmake_policy(SET CMP0054 OLD)\n"}


def inserting(text):
    return lambda source, _: [Fault(source, 0, "test", [source.insert(0, text)])]


def test_a_rule_that_raises_is_named_and_the_others_go_on(project, monkeypatch):
    monkeypatch.setattr(cmake_old_policy, "check", lambda *_: 1 / 0)
    (entry,) = apply(write(project, POLICY), OPTIONS).skipped
    assert entry.path == "a.cmake" and "cmake-old-policy failed" in entry.reason
    assert snapshot(project) == FIXED | POLICY


def test_a_result_that_does_not_parse_is_not_written(project, monkeypatch):
    monkeypatch.setattr(cmake_old_policy, "check", inserting("set("))
    (entry,) = apply(write(project, POLICY), OPTIONS).skipped
    assert "once fixed it is not valid CMake" in entry.reason
    assert snapshot(project) == FIXED | POLICY


@pytest.mark.parametrize("lines", [1, 2**15])
def test_a_rule_that_never_settles_stops_the_run(project, monkeypatch, lines):
    monkeypatch.setattr(cmake_old_policy, "check", inserting("\n" * lines))
    with pytest.raises(ArchfixError, match="--ignore cmake-old-policy"):
        apply(write(project, POLICY), OPTIONS)
    assert snapshot(project) == BROKEN | POLICY


def test_a_log_fix_that_raises_is_named_and_the_others_go_on(project, tmp_path, monkeypatch):
    monkeypatch.setattr(log_fixes, "fixes_from", lambda _: lambda _: 1 / 0)
    report = apply(project, OPTIONS, log=write(tmp_path, {"log": "error: x"}) / "log")
    assert "bug in archfix" in report.skipped[0].reason and report.unchecked
    assert snapshot(project) == FIXED


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("library", [word_search._LIBRARY, None], ids=["library", "without"])
def test_words_are_found_with_or_without_the_library(seed, library, monkeypatch):
    monkeypatch.setattr(word_search, "_LIBRARY", library)
    random = Random(seed)
    text = "".join(random.choices("ab(é\n", weights=[9, 4, 1, 1, 1], k=200))
    words = [text[at : at + random.randint(1, 14)] for at in random.choices(range(200), k=20)]
    words += [f"{word}b" for word in words]
    present = {word for word in words if word in text}
    assert word_search.WordSearch(words).found_in(text) == present
    as_bytes = word_search.WordSearch(word.encode() for word in words)
    assert as_bytes.found_in(text.encode()) == {word.encode() for word in present}
    starts = word_search.WordSearch(words).starts_in(text)
    assert starts and all(text.startswith(tuple(words), at) for at in starts)


@pytest.mark.parametrize(("script", "runs"), [("tool.py", 1), ("setup.py", 2)])
def test_an_edit_to_plain_python_does_not_run_the_other_rules_again(script, runs, monkeypatch):
    calls = []
    monkeypatch.setattr(warp_sync, "check_all", lambda *_: calls.append(1) or [])
    files = {"a.cu": "int __shfl;\n", script: "from collections import Mapping\nMapping\n"}
    assert [change.path for change in plan(files, python_version="3.12").changes] == [script]
    # `plan` makes a second run, of one pass.
    assert len(calls) == runs + 1
