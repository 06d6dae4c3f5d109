"""Feeds each reader damaged copies of the catalogue's examples, and saves what breaks it.

A finding is an exception, a fix that does not converge, or an input that takes seconds.
"""

import argparse
import contextlib
import io
import random
import signal
import tempfile
import time
import traceback
from collections import defaultdict
from pathlib import Path

import archfix
from archfix.catalogue import load_catalogue
from archfix.manual import example_diff, plan_in_memory
from archfix.text.languages import language_of
from archfix.workspace.patches import changes_from_patch

RULES = list(load_catalogue().values())
MARKS = [*(bytes([byte]) for byte in b"()[]{}<>\"'\\#$%;,:= \t\n\r09\xff"), b"/*", b"${", b"$("]
SLOW_SECONDS = 5
BUILD_FILES = {
    "a.sh": 'A="${A:-35}"\nfor a in 35 $A; do\n  nvcc -arch=sm_$a \\\n -c a.cu /MP\ndone\n',
    "a.bat": 'SET "A=52"\nif "%A%"=="" (\n nvcc -arch=sm_%A% ^\n -I C:\\a b\\ a.cu\n)\n',
    "a.vcxproj": (
        "<CudaCompile><CodeGeneration>compute_35,sm_35;%(X)</CodeGeneration>\n"
        "<AdditionalOptions>/bigobj --use-local-env 2015</AdditionalOptions></CudaCompile>\n"
    ),
}


def damaged(generator, data, donors):
    for _ in range(generator.randint(1, 4)):
        start = generator.randint(0, len(data))
        end = start + generator.choice([0, 0, 1, 5, 30])
        donor = generator.choice(donors)
        lines = donor.splitlines(keepends=True) or [b""]
        pieces = [b"", generator.choice(MARKS), generator.choice(lines), donor, data[start:end] * 2]
        piece = generator.choice(pieces)
        if generator.random() < 0.02:
            piece = generator.choice([*MARKS, data[start:end]]) * 5000
        data = data[:start] + piece + data[end:]
    return data


def fix_project(generator, files):
    target = {
        "cuda": generator.choice(["11.0", "12.1", "13.0", "13.2"]),
        "os": generator.choice(["linux", "windows"]),
        "gpu": generator.choice(["", "8.6"]),
    }
    report = plan_in_memory(files, target, RULES, unsafe_fixes=True)
    defects = [entry.reason for entry in report.skipped if "bug in archfix" in entry.reason]
    assert not defects, defects[0].replace("failed here, which is a bug in archfix", "")
    after = files | {change.path: change.after for change in report.changes}
    again = plan_in_memory(after, target, RULES, unsafe_fixes=True)
    assert not again.changes, f"not stable: {[f.rule for f in again.findings if f.in_diff][:1]}"


def read_log(_, files):
    archfix.diagnose(io.BytesIO(files["log"]))


def read_patch(_, files):
    with tempfile.TemporaryDirectory() as root, contextlib.suppress(archfix.ArchfixError):
        Path(root, "a").write_text("x\ny\n")
        changes_from_patch(Path(root).resolve(), files["patch"])


def seeds():
    """By reader: the files, and which of them to damage."""
    projects = [{**rule.example.shared, **rule.example.broken} for rule in RULES if rule.example]
    found = defaultdict(list)
    for files in [*projects, BUILD_FILES]:
        for path in filter(language_of, files):
            found[language_of(path)].append((files, path))
    found["log"] = [({"log": s.sample + "\n"}, "log") for rule in RULES for s in rule.signature]
    start = "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n x\n-y\n+z\n"
    found["patch"] = [({"patch": start + example_diff(rule)}, "patch") for rule in RULES[:3]]
    found["patch"].append(({"patch": start}, "patch"))
    return found


def too_slow(*_):
    raise KeyboardInterrupt("too slow")


def fuzz(reader, cases, options):
    generator, seen, tries = random.Random(options.seed), set(), 0
    donors = [files[path].encode() for files, path in cases]
    run = {"log": read_log, "patch": read_patch}.get(reader, fix_project)
    deadline = time.process_time() + options.seconds
    while time.process_time() < deadline:
        texts, path = generator.choice(cases)
        files = {name: text.encode() for name, text in texts.items()}
        files[path] = damaged(generator, files[path], donors)
        tries += 1
        signal.setitimer(signal.ITIMER_VIRTUAL, SLOW_SECONDS)
        try:
            run(generator, files)
        except (Exception, KeyboardInterrupt) as error:
            if isinstance(error, KeyboardInterrupt) and not error.args:
                raise
            frames = [
                f for f in traceback.extract_tb(error.__traceback__) if "archfix" in f.filename
            ]
            where = ", ".join(f"{Path(f.filename).name}:{f.lineno}" for f in frames[-3:])
            if (kind := f"{error!r:.120} at {where}") not in seen:
                seen.add(kind)
                folder = options.out / f"{reader}-{options.seed}-{tries}"
                for name, data in files.items():
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / name).write_bytes(data)
                print(f"{folder}: {kind}", flush=True)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    print(f"{reader}: {tries} inputs, {len(seen)} findings", flush=True)


def main():
    cases = seeds()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("readers", nargs="*", help=f"of {', '.join(cases)} (default: all)")
    parser.add_argument("--out", type=Path, required=True, help="where findings are saved")
    parser.add_argument("--seconds", type=float, default=180, help="CPU time for each reader")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    signal.signal(signal.SIGVTALRM, too_slow)
    for reader in options.readers or cases:
        fuzz(reader, cases[reader], options)


if __name__ == "__main__":
    main()
