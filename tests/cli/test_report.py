"""A report has one line for each edit or kind of finding, and hides nothing that is left to do."""

from trees import BROKEN, OLD_KERNEL, TARGET, archfix, archfix_json, snapshot, write

from archfix import Finding
from archfix.cli.finding_lines import finding_lines

OLD_CMAKE = "cmake_minimum_required(VERSION {})\nproject(p)\n"


def lines(findings, verbose=False):
    return [line.text.strip() for line in finding_lines(findings, verbose)]


def test_own_code_comes_first_then_sub_projects_then_vendored_code(tmp_path):
    top = OLD_CMAKE.format("3.20") + "add_subdirectory(3rdparty/a)\nadd_subdirectory(3rdparty/b)\n"
    files = {
        "CMakeLists.txt": top + "file(GLOB sources src/*.cu)\n",
        "3rdparty/a/CMakeLists.txt": OLD_CMAKE.format("2.8"),
        "3rdparty/b/CMakeLists.txt": OLD_CMAKE.format("3.1"),
        "demo/CMakeLists.txt": OLD_CMAKE.format("2.6"),
        **{f"src/k{number}.cu": OLD_KERNEL for number in range(9)},
    }
    said = archfix("check", *TARGET, cwd=write(tmp_path, files)).stdout
    assert [line.partition(":")[0] for line in said.splitlines() if line.startswith(" ")] == [
        "  src/k0.cu",
        "  In demo",
        "    demo/CMakeLists.txt",
        "  In vendored code",
        "    3rdparty/a/CMakeLists.txt",
    ]
    assert "src/k0.cu:2 and 8 more files: " in said and "--verbose" in said
    verbose = archfix("check", *TARGET, "--verbose", cwd=tmp_path).stdout
    assert [path for path in files if f" {path}:" not in verbose] == ["CMakeLists.txt"]


def test_many_faults_with_one_cure_name_the_file_that_is_edited():
    fixed = [
        Finding("r", f"{n}.cpp", 1, "it gets /utf-8", "safe", in_diff=True, edits=("Makefile",))
        for n in range(60)
    ]
    assert lines(fixed) == ["0.cpp:1 and 59 more files: it gets /utf-8 (in Makefile) [r]"]
    assert len(lines(fixed, verbose=True)) == 60


def test_every_place_and_message_that_is_left_is_shown():
    left = [Finding("r", f"{n % 12}.cu", n, f"port {n % 6}", "manual") for n in range(240)]
    said = lines(left)
    assert len(said) == 6
    for finding in left:
        (line,) = (line for line in said if finding.message in line)
        numbers = line.partition(f"{finding.path}:")[2].partition(" ")[0].strip(":,")
        assert str(finding.line) in numbers.split(",")


def test_messages_that_differ_in_a_name_share_a_line():
    left = [
        Finding("r", "a.cu", n, f"it's '{name}': use 'x'", "manual") for n, name in enumerate("ab")
    ]
    assert lines(left) == ["a.cu:0,1: it's 'a'/'b': use 'x' [r]"]


def test_one_fault_in_many_sub_projects_is_one_line(tmp_path):
    for number in range(12):
        write(tmp_path / f"samples/s{number}", BROKEN)
    said = archfix("check", *TARGET, cwd=tmp_path).stdout
    assert said.count("and 11 more files") == 2 and len(said.splitlines()) < 10


def test_build_lists_a_file_that_it_created(tmp_path):
    call = "THFloatBlas_gemm('n', 'n', 1, 1, 1, 1.f, x, 1, x, 1, 0.f, x, 1);"
    includes = "#include <ATen/ATen.h>\n#include <TH/TH.h>\n"
    write(tmp_path, {"a.cpp": f"{includes}void f(float* x) {{ {call} }}\n"})
    report = archfix_json(
        "build", *TARGET, "--torch", "2.14", "--", "git", "--version", cwd=tmp_path
    )
    assert report["changed"] == list(snapshot(tmp_path)) and len(report["changed"]) == 2
