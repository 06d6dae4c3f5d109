"""Shows how the diffs and findings of two commits of archfix differ over some folders.

A revision is anything that git names, or `.` for the working tree. Nothing in the folders is run
or changed. The exit code is 1 if anything differs.
"""

import argparse
import difflib
import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SYSTEMS = ("linux", "windows")
TARGET = {"cuda": "13.0", "torch": "2.14", "cmake": "4.0", "gcc": "12"}
# Through the public API alone, which every release has.
DRY_RUN = """
import json, sys, archfix
options = json.loads(sys.argv[2])
report = archfix.check(sys.argv[1], archfix.Options(**{**options, "gpu": tuple(options["gpu"])}))
json.dump({**report.as_json(), "diff": report.diff.decode(errors="replace")}, sys.stdout)
"""


def git(*arguments):
    return subprocess.run(["git", "-C", ROOT, *arguments], check=True, capture_output=True).stdout


def checked_out(revision, work):
    """The folder that holds a revision, and its commit, which is None for the working tree."""
    if revision == ".":
        return ROOT, None
    commit = git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    folder = work / commit.decode().strip()
    if not folder.exists():
        archive = git("archive", folder.name, "src", "patches", "grammars")
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
    return folder, folder.name


def dry_run(checkout, folder, options, work):
    """A commit's result is kept in the work folder, so a baseline is computed once."""
    source, commit = checkout
    arguments = [str(folder.resolve()), json.dumps(options)]
    # The Python on PATH is part of the target.
    key = repr([arguments, os.environ["PATH"]])
    kept = work / f"{commit}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.json"
    if commit and kept.exists():
        return json.loads(kept.read_text())
    done = subprocess.run(
        [sys.executable, "-c", DRY_RUN, *arguments],
        cwd=source / "src",
        env={**os.environ, "PYTHONPATH": str(source / "src")},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        return {"failure": done.stderr.strip().splitlines()[-1]}
    if commit:
        kept.write_text(done.stdout)
    return json.loads(done.stdout)


def finding_lines(result):
    if "failure" in result:
        return {f"the run failed: {result['failure']}"}
    findings = (
        f"{f['path']}:{f['line']}: [{f['rule']}, {f['fix']}] {f['message']}"
        for f in result["findings"]
    )
    skipped = (f"{entry['path']}: skipped, {entry['reason']}" for entry in result["skipped"])
    return {*findings, *skipped, *(f"note: {note}" for note in result["notes"])}


def edits_by_file(result):
    """The removed and added lines alone, so that an edit elsewhere does not shift them."""
    edits = {}
    for part in ("\n" + result.get("diff", "")).split("\ndiff --git ")[1:]:
        header, _, hunks = part.partition("\n@@")
        changed = [line.rstrip() for line in hunks.split("\n") if line.startswith(("+", "-"))]
        edits[header.rpartition("\n+++ ")[2].replace("b/", "", 1).strip()] = changed
    return edits


def differences(old, new):
    before, after = finding_lines(old), finding_lines(new)
    lines = [f"lost   {line}" for line in sorted(before - after)]
    lines += [f"gained {line}" for line in sorted(after - before)]
    old_edits, new_edits = edits_by_file(old), edits_by_file(new)
    for path in sorted({*old_edits, *new_edits}):
        changes = difflib.unified_diff(old_edits.get(path, []), new_edits.get(path, []), n=0)
        shown = [line for line in list(changes)[2:] if not line.startswith("@@")]
        if shown:
            lines.append(f"edits of {path}:")
            lines += [f"  {'was' if line[0] == '-' else 'now'} {line[1:]}" for line in shown]
    return lines


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old")
    parser.add_argument("new")
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--os", action="append", choices=SYSTEMS, help="default: both")
    parser.add_argument("--gpu", action="append", default=[])
    parser.add_argument("--unsafe-fixes", action="store_true")
    parser.add_argument("--work", type=Path, help="keeps checkouts and results for later runs")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    for part, version in TARGET.items():
        parser.add_argument(f"--{part}", default=version)
    given = parser.parse_args()
    options = {name: getattr(given, name) for name in (*TARGET, "gpu", "unsafe_fixes")}
    runs = [(folder, system) for folder in given.folders for system in given.os or SYSTEMS]

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(given.jobs) as pool:
        work = (given.work or Path(scratch)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        checkouts = [checked_out(revision, work) for revision in (given.old, given.new)]

        def compared(run):
            folder, system = run
            settings = {**options, "os": system}
            return differences(*(dry_run(side, folder, settings, work) for side in checkouts))

        differing = 0
        for (folder, system), lines in zip(runs, pool.map(compared, runs), strict=True):
            if lines:
                differing += 1
                print(f"## {folder.name}, {system}", *lines, "", sep="\n", flush=True)
    print(f"{differing} of {len(runs)} runs differ")
    return int(differing > 0)


if __name__ == "__main__":
    sys.exit(main())
