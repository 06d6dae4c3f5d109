"""Times a dry run beside ripgrep and ast-grep, at ten times the input, and `diagnose` on 100 MB.

Needs GNU time, and for folders rg and ast-grep, on PATH. Each figure is a median.
"""

import argparse
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from archfix.catalogue import load_catalogue

ARCHFIX = [sys.executable, "-m", "archfix"]
TARGET = ["--cuda", "13.0", "--torch", "2.14", "--cmake", "4.0", "--gcc", "12"]
# Every repeat holds a fault, so these measure editing and diffing as well as reading.
REPEATED = {
    "a.cu": "void f{0}() {{\n  step({0});\n  cudaThreadSynchronize();\n}}\n",
    "CMakeLists.txt": 'message(STATUS "{0}")\nset(F{0} -O2 -arch=sm_35)\n',
    "Makefile": "k{0}.o: k{0}.cu\n\tnvcc -arch=sm_35 -c $<\n",
    "build.sh": "echo {0}\nnvcc -arch=sm_35 -c k{0}.cu\n",
    "setup.py": "print({0})\nflags{0} = ['-O2', '-arch=sm_35']\n",
}
LOG_LINES = [
    "[{0}/9000] /usr/local/cuda/bin/nvcc -I/src/include -O3 -arch=sm_86 -c k{0}.cu -o k{0}.o",
    '/src/k{0}.cu(12): warning #177-D: variable "v{0}" was declared but never referenced',
    "In file included from /src/include/tensor{0}.h:3,",
    "   {0} |   for (int i = 0; i < size; ++i) out[i] = in[i];",
    "/src/op{0}.cpp:7:3: warning: 'data' is deprecated [-Wdeprecated-declarations]",
]


def time_once(command):
    """CPU seconds and peak MB. GNU time starts the command, so this script's size is left out."""
    done = subprocess.run(
        ["time", "-f", "%U %S %M", *map(str, command)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    if done.returncode > 1:
        sys.exit(done.stderr.decode(errors="replace"))
    user, system, kilobytes = map(float, done.stderr.splitlines()[-1].split())
    return user + system, kilobytes / 1000


def measure(commands, runs):
    """The commands take turns, so that a slow spell of the machine falls on all of them."""
    rounds = [[time_once(command) for command in commands] for _ in range(runs)]
    by_command = zip(*rounds, strict=True)
    return [tuple(map(statistics.median, zip(*times, strict=True))) for times in by_command]


def dry_run_command(folder, options):
    return [*ARCHFIX, "apply", "--dry-run", "--repo", folder, *TARGET, "--os", options.os]


def dry_run(folder, options):
    return measure([dry_run_command(folder, options)], options.runs)[0]


def compare(folder, scratch, options):
    words = {word for rule in load_catalogue().values() for word in rule.trigger_words}
    (scratch / "words").write_text("\n".join(word for word in words if word and "\n" not in word))
    ripgrep = ["rg", "--no-ignore", "--count-matches", "-F", "-f", scratch / "words", folder]
    settings = Path(__file__).parent / "ast-grep/sgconfig.yml"
    ast_grep = ["ast-grep", "scan", "-c", settings, "--no-ignore", "vcs", "--json=stream", folder]
    commands = [ripgrep, ast_grep, dry_run_command(folder, options)]
    (floor, _), (rival, _), (seconds, megabytes) = measure(commands, options.runs)
    print(
        f"{folder.name}: archfix {seconds:.2f} s in {megabytes:.0f} MB, ripgrep {floor:.2f} s, "
        f"ast-grep {rival:.2f} s ({seconds / rival:.0%} of ast-grep's)"
    )
    if options.scaling:
        for copy in range(10):
            skip = shutil.ignore_patterns(".git")
            shutil.copytree(folder, scratch / f"tree/{copy}", symlinks=True, ignore=skip)
        tenfold, megabytes = dry_run(scratch / "tree", options)
        print(
            f"  ten copies: {tenfold:.2f} s in {megabytes:.0f} MB ({tenfold / seconds:.1f} times)"
        )


def grow_files(scratch, options):
    for name, text in REPEATED.items():
        seconds = []
        for count in (1000, 10_000):
            (scratch / name).write_text("".join(map(text.format, range(count))))
            seconds.append(dry_run(scratch, options)[0])
        (scratch / name).unlink()
        print(
            f"{name}: 1,000 faults {seconds[0]:.2f} s, 10,000 faults {seconds[1]:.2f} s "
            f"({seconds[1] / seconds[0]:.1f} times)"
        )


def read_log(scratch, options):
    generator = random.Random(0)
    with open(scratch / "log", "w") as log:
        while log.tell() < 100e6:
            lines = generator.choices(LOG_LINES, k=1000)
            log.writelines(line.format(generator.randrange(10**6)) + "\n" for line in lines)
        log.write("nvcc fatal   : Unsupported gpu architecture 'compute_35'\n")
    seconds, megabytes = measure([[*ARCHFIX, "diagnose", scratch / "log"]], options.runs)[0]
    print(f"a 100 MB log: {seconds:.2f} s in {megabytes:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--os", default="linux", help="the target system")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--scaling", action="store_true", help="also ten times each input")
    parser.add_argument("--log", action="store_true", help="also diagnose a 100 MB log")
    options = parser.parse_args()
    jobs = [lambda *rest, folder=folder: compare(folder, *rest) for folder in options.folders]
    for job in jobs + [grow_files] * options.scaling + [read_log] * options.log:
        with tempfile.TemporaryDirectory() as scratch:
            job(Path(scratch), options)


if __name__ == "__main__":
    main()
