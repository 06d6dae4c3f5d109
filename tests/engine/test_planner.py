"""What the engine does about a rule that misbehaves."""

import pytest
from trees import BROKEN, FIXED, OPTIONS, snapshot, write

from archfix import ArchfixError, apply
from archfix.rules.cmake import cmake_old_policy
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


def test_a_rule_that_never_settles_stops_the_run(project, monkeypatch):
    monkeypatch.setattr(cmake_old_policy, "check", inserting("\n"))
    with pytest.raises(ArchfixError, match="--ignore cmake-old-policy"):
        apply(write(project, POLICY), OPTIONS)
    assert snapshot(project) == BROKEN | POLICY
