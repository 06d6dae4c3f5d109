"""Seeded properties: reading loses nothing, diffs replay and revert, and fixes converge."""

import cProfile
import pstats
import random

import libcst as cst
import pytest
from trees import git, plan, seeds, snapshot, write

import archfix
from archfix.catalogue import load_catalogue
from archfix.python.file import PythonFile
from archfix.text.source import Edit, Source
from archfix.workspace.changes import Change, diff_of

LINES = [b"a", b"b", b"", b"  c", b"--- a", b"+++ b", b"@@", b"\\ x", b"\xd6\xd0", b"x\ry", b"\x0c"]
NAMES = ["a.cu", "dir/b c.cu", "é.cu"]
IN_PYTHON_2 = ("python2-setup", "old-syntax")
EXAMPLES = [r.example for r in load_catalogue().values() if r.example and r.id not in IN_PYTHON_2]


def random_file(generator):
    ends = generator.choice([[b"\n"], [b"\r\n"], [b"\n", b"\r\n"]])
    lines = generator.choices(LINES, k=generator.randint(1, 40))
    body = b"".join(line + generator.choice(ends) for line in lines)
    return generator.choice([b"", b"\xef\xbb\xbf"]) + body + generator.choice([b"", b"end"])


def random_edits(generator, source):
    cuts = sorted(generator.choices(range(len(source.text) + 1), k=2 * generator.randint(1, 3)))
    texts = ["new", "new\n", "\nnew\nnew\n"]
    spans = zip(cuts[::2], cuts[1::2], strict=True)
    return [Edit(source.path, *span, generator.choice(texts)) for span in spans]


def test_an_edit_changes_only_its_span():
    generator = random.Random(1)
    for _ in range(500):
        source = Source("a.cu", "cpp", random_file(generator))
        assert source.edited([]).data == source.data
        edits, expected = random_edits(generator, source), source.text
        for edit in reversed(edits):
            expected = expected[: edit.start] + edit.text + expected[edit.end :]
        assert source.edited(edits).text.replace("\r", "") == expected.replace("\r", "")


@pytest.mark.parametrize("seed", seeds(15, 40))
def test_any_diff_replays_and_reverts(seed, tmp_path):
    generator = random.Random(seed)
    before = {name: random_file(generator) for name in NAMES}
    sources = [Source(name, "cpp", data) for name, data in before.items()]
    after = {s.path: s.edited(random_edits(generator, s)).data for s in sources}
    after["new/file.h"] = random_file(generator)
    diff = diff_of(Change(name, before.get(name), data) for name, data in after.items())

    by_git, by_archfix = write(tmp_path / "git", before), write(tmp_path / "archfix", before)
    git(by_git, "-c", "core.autocrlf=false", "apply", "--whitespace=nowarn", stdin=diff)
    archfix.apply_patch(diff, by_archfix)
    assert snapshot(by_git) == snapshot(by_archfix) == after
    assert archfix.apply_patch(diff, by_archfix).changes == []
    archfix.revert(by_archfix)
    assert snapshot(by_archfix) == before


def test_each_python_name_and_string_is_placed_on_its_text():
    texts = [text for e in EXAMPLES for path, text in e.broken.items() if path.endswith(".py")]
    assert texts
    for text in texts:
        file = PythonFile(Source("a.py", "python", text.encode()))
        for node in file.nodes(cst.Name, cst.SimpleString):
            assert file.text(node) == node.value


@pytest.mark.parametrize("seed", range(60))
def test_fixes_converge_on_mixed_projects(seed):
    """`plan` checks that a second run changes nothing."""
    generator, files = random.Random(seed), {}
    for example in generator.sample(EXAMPLES, 5):
        for path, text in {**example.shared, **example.broken}.items():
            files[path] = files.get(path, "") + text
    target = {
        "cuda": generator.choice(["11.8", "12.1", "13.0", "13.2"]),
        "os": generator.choice(["linux", "windows"]),
        "gpu": generator.choice(["", "8.6", "7.5 12.0"]),
    }
    assert plan(files, unsafe=True, **target).skipped == []


@pytest.mark.parametrize("filler", ['"', "[", "\n", "$(", "/*"])
@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.cu", "void f(int n) { cudaThreadExit(); int a[4]; }\n"),
        ("a.sh", "nvcc -arch=sm_35 /MP\n"),
        ("Makefile", "a:\n\tnvcc -arch=sm_35 /MP\n"),
    ],
)
def test_a_long_run_of_one_mark_changes_no_fix(path, text, filler):
    """benchmarks/shapes.py measures what such a run costs."""
    run = filler * (40 if filler == "$(" else 2000)
    (plain,), (filled,) = (plan({path: text + end}, os="windows").changes for end in ("", run))
    assert filled.after == plain.after + run.encode()


def calls_to_plan(files):
    """A measure of work that, unlike time, is the same on every run."""
    with cProfile.Profile() as profile:
        assert plan(files).changes
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize(
    ("path", "repeated", "last"),
    [
        ("Makefile", "A += b\n", "CXX = g++-4.8 # for nvcc\n"),
        ("CMakeLists.txt", "set(A 35)\ncuda_add_library(k k.cu OPTIONS -arch=sm_${A})\n", ""),
        ("a.cu", "void f() { cudaThreadExit(); }\n", ""),
    ],
)
def test_the_work_grows_with_the_statements_and_no_faster(path, repeated, last):
    _warm_up, few, many = (calls_to_plan({path: repeated * n + last}) for n in (1, 20, 200))
    assert many < 12 * few
