"""A cloned tree runs nothing, reads nothing outside itself, and cannot speak for archfix."""

import io
import os
import re
import subprocess
import sys
from random import Random

import pytest
from trees import BROKEN, OLD_KERNEL, OPTIONS, TARGET, archfix, posix_only, seeds, snapshot, write

import archfix as package
from archfix import ArchfixError, apply, check, cli, diagnose
from archfix.catalogue import bounded_patterns, load_catalogue

RULE = 'format = 1\nid = "mine"\ntitle = "t"\nreason = "r"\n'
SIGNATURE = RULE + "[[signature]]\npattern = '{}'\nsample = '{}'\nsearch = '{}'\n"
RENAME = RULE + '[[rename]]\nold = "wait"\nnew = "{}"\n'
SLOW, MANY = "(?:a|aa|a?)+(?:a|aa)+$", "a" * 80 + "!"


def with_rule(project, text):
    return write(project, {"archfix.toml": 'patches = ["rules"]', "rules/mine.toml": text})


def test_python_m_imports_nothing_from_the_tree(project):
    names = ("typer", "typing", "re", "json", "lark", "dataclasses", "gc", "__future__")
    write(project, {f"{name}.py": "raise SystemExit(9)\n" for name in names})
    assert archfix("check", *TARGET, cwd=project, cold=True).returncode == 1


@posix_only
@pytest.mark.parametrize(
    "name",
    ["x\n::error::forged\n", "::error::forged", "##[error]forged", "x\r\x1b]0;t\a\x9b\u2028\u202e"],
)
@pytest.mark.parametrize("commands", [["check"], ["check --format github"], ["apply", "revert"]])
def test_a_name_makes_no_line_and_no_escape(name, commands, tmp_path):
    write(tmp_path, {f"{name}.cu": OLD_KERNEL, f"{name}.h": "\0"})
    for command in commands:
        flags = TARGET * (command != "revert")
        said = archfix(*command.split(), *flags, cwd=tmp_path, text=False).stdout.decode()
        for line in said.split("\n"):
            if not line.startswith(("::error file=", "::error title=archfix::")):
                assert not line.lstrip().startswith("::") and "##[" not in line
            assert line.isprintable()
        assert ".cu" in said


@posix_only
def test_nor_does_it_in_a_refusal(tmp_path):
    name = "x\n::error::forged\x1b.cu"
    (write(tmp_path, {name: OLD_KERNEL}) / name).chmod(0o444)
    done = archfix("apply", *TARGET, cwd=tmp_path)
    assert done.returncode == 2 and done.stderr.removesuffix("\n").isprintable()


@posix_only
@pytest.mark.parametrize("variables", [{}, {"NO_COLOR": "1"}])
def test_a_diff_sends_no_escape_to_a_terminal(variables, tmp_path):
    write(tmp_path, {"a.cu": b"// \x1b]0;title\x07 \x9b \rgone\n" + BROKEN["kernel.cu"]})
    leader, follower = os.openpty()
    command = [sys.executable, "-m", "archfix", "apply", "--dry-run", *TARGET]
    subprocess.run(command, cwd=tmp_path, env=os.environ | variables, stdout=follower)
    shown = os.read(leader, 1 << 16)
    os.close(leader), os.close(follower)
    assert rb"\x1b]0;title\x07 \udc9b \rgone" in shown
    assert b"\x1b]0;title\x07" in archfix(*command[3:], cwd=tmp_path, text=False).stdout


@pytest.mark.parametrize("folder", ["../rules", "{}/rules", "/"])
def test_settings_name_no_rules_outside_the_tree(folder, project, tmp_path):
    write(tmp_path, {"rules/mine.toml": RENAME.format("stay")})
    write(project, {"archfix.toml": f"patches = ['{folder.format(tmp_path)}']"})
    with pytest.raises(ArchfixError, match="leads outside the project"):
        check(project, OPTIONS)


@posix_only
@pytest.mark.parametrize("link", ["rules", "rules/mine.toml"])
def test_nor_do_links(link, project, tmp_path):
    write(tmp_path, {"rules/mine.toml": RENAME.format("stay")})
    (write(project, {"archfix.toml": 'patches = ["rules"]'}) / link).parent.mkdir(exist_ok=True)
    (project / link).symlink_to(tmp_path / link)
    with pytest.raises(ArchfixError, match="leads outside the project"):
        check(project, OPTIONS)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (RENAME.format("x") + "#" * 2**18, "at most 256 KiB"),
        (SIGNATURE.format(SLOW, MANY, ""), "takes too long"),
        (SIGNATURE.format("a|(?:(?:b{9999}){9999})?", "a", ""), "too large"),
        (SIGNATURE.format("a{99999999999999999999}", "a", ""), "not a regular expression"),
        (SIGNATURE.format("(" * 2000 + ")" * 2000, "a", ""), "not a regular expression"),
    ],
    ids=["size", "time", "repeats", "number", "depth"],
)
def test_a_rule_file_is_bounded(text, reason, project, monkeypatch):
    monkeypatch.setattr(bounded_patterns, "_SECONDS", 0.2)
    with pytest.raises(ArchfixError, match=reason):
        check(with_rule(project, text), OPTIONS)


@pytest.mark.parametrize(("pattern", "search"), [(f"error: {SLOW}", ""), ("error", SLOW)])
def test_so_is_its_time_on_a_log_and_on_the_tree(pattern, search, project, monkeypatch):
    monkeypatch.setattr(bounded_patterns, "_SECONDS", 0.2)
    write(with_rule(project, SIGNATURE.format(pattern, "error: aa", search)), {"a.sh": MANY})
    with pytest.raises(ArchfixError, match="rule mine takes too long"):
        diagnose(io.BytesIO(f"error: {MANY}\n".encode()), project)


def test_a_rule_that_feeds_on_its_own_result_is_stopped(project):
    write(
        with_rule(project, RENAME.format("f(wait()," * 3000)), {"a.cpp": "int a = wait();\n" * 50}
    )
    before = snapshot(project)
    with pytest.raises(ArchfixError, match="--ignore mine"):
        apply(project, OPTIONS)
    assert snapshot(project) == before


@pytest.mark.parametrize(
    "text",
    [
        "a = " + "[" * 5000,
        "format = " + "9" * 5000,
        'patches = ["a\\u0000"]',
        f'patches = ["{"a" * 5000}"]',
        'patches = ["archfix.toml"]',
        'gpu = [""]',
        'gcc = "\\u00b2"',
        'select = [""]',
        "exclude = [[]]",
        b"\xff\xfea\0",
    ],
    ids=lambda text: repr(text[:20]),
)
def test_a_bad_setting_names_its_cause(text, project):
    with pytest.raises(ArchfixError):
        check(write(project, {"archfix.toml": text}), OPTIONS)


def test_a_bug_exits_with_2_and_no_traceback(monkeypatch, capsys):
    monkeypatch.setattr(package, "revert", lambda _: 1 / 0, raising=False)
    monkeypatch.setattr(sys, "argv", ["archfix", "revert"])
    with pytest.raises(SystemExit, match="2"):
        cli.main()
    assert "bug in archfix" in capsys.readouterr().err


@pytest.mark.parametrize("seed", seeds(1, 6))
def test_a_damaged_log_gives_no_traceback(seed, project, tmp_path):
    random, odd = Random(seed), ["\0", "(", "\\", "{x}", "\u00b2", "9" * 5000, "\u0130", "\r", ""]
    lines = []
    for sample in (entry.sample for rule in load_catalogue().values() for entry in rule.signature):
        words = re.split(r"(\W)", sample)
        words[random.randrange(len(words))] = random.choice(odd)
        lines.append(random.choice(["", "kernel.cu:2:1: ", "kernel.cu(900): "]) + "".join(words))
    encoding = ("utf-8", "utf-16", "gb18030")[seed % 3]
    log = write(tmp_path, {"log": "\n".join(lines).encode(encoding)}) / "log"
    assert diagnose(log, project).causes
    assert check(project, OPTIONS, log=log).skipped == []
