"""What the docs show is run."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
import yaml
from compilers import assert_builds, assert_fails
from trees import ROOT, archfix, fake_tool, posix_only

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"(?s)```{language}\n(.*?)```", text)


def test_the_readmes_diff_is_real():
    diff = archfix(
        *blocks("README.md", "sh")[0].partition("&& archfix ")[2].split(), cwd=ROOT
    ).stdout
    assert blocks("README.md", "diff")[0].splitlines() == re.findall(r"(?m)^(?:\+|-(?!--)).*", diff)


@pytest.mark.parametrize("recipe", blocks("docs/dockerfile.md", "dockerfile")[1:3])
@pytest.mark.long
def test_a_dockerfiles_run_lines(recipe, tmp_path):
    """Each recipe follows the first block, which installs what the tests' environment has."""
    project = shutil.copytree(ROOT / "examples/old-cmake", tmp_path / "project")
    assert_fails("cmake -S project -B before", tmp_path)
    assert_builds(blocks("docs/dockerfile.md", "sh")[0], tmp_path)
    lines = re.findall(r"(?m)^RUN ((?:.*\\\n)*.*)", recipe)
    for line in lines:
        assert_builds(line, tmp_path)
    assert len(lines) >= 2 and (project.parent / "build/saxpy").exists()


@pytest.mark.torch
@pytest.mark.slow
def test_the_walk_through(tmp_path):
    project = shutil.copytree(ROOT / "examples/old-paper", tmp_path / "paper")
    steps = blocks("docs/walk-through.md", "sh")
    look, _, result = (assert_builds(f"CXXFLAGS=-O0 {step}", project) for step in steps)
    report, tensor = blocks("docs/walk-through.md", "text")
    assert report in look and result.endswith(tensor)


@pytest.fixture
def extension(tmp_path):
    return shutil.copytree(ROOT / "examples/torch-extension", tmp_path / "project")


def assert_guards(gate, extension):
    """The gate fails on the broken extension, and passes once it is fixed."""
    assert gate().returncode == 1
    archfix("apply", "--cuda", "13.0", "--torch", "2.14", cwd=extension)
    assert gate().returncode == 0


def test_the_hook(extension):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    (use,) = yaml.safe_load(blocks("docs/gates.md", "yaml")[1])["repos"][0]["hooks"]
    words = [*hook["entry"].split()[1:], *use["args"]]
    assert use["id"] == hook["id"]
    assert_guards(lambda: archfix(*words, cwd=extension, env={"PATH": ""}), extension)


@posix_only
def test_the_action(extension, tmp_path):
    """Its first step, which installs archfix, is stood in for."""
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    inputs = {name: entry.get("default", "") for name, entry in action["inputs"].items()}
    inputs |= yaml.safe_load(blocks("docs/gates.md", "yaml")[0])["steps"][-1]["with"]
    step = action["runs"]["steps"][-1]
    given = {
        name: inputs[re.search(r"inputs\.(\w+)", text)[1]] for name, text in step["env"].items()
    }
    fake_tool(tmp_path / "archfix/bin", "archfix", f'exec "{sys.executable}" -m archfix "$@"')
    variables = {**os.environ, **given, "RUNNER_TEMP": str(tmp_path), "PATH": ""}
    command = [shutil.which("bash"), "-eo", "pipefail", "-c", step["run"]]
    assert_guards(lambda: subprocess.run(command, cwd=extension, env=variables), extension)


@pytest.mark.parametrize("recipe", blocks("docs/dockerfile.md", "dockerfile")[1:])
def test_a_recipe_lets_no_broken_extension_through(recipe, extension):
    def run(line, *more):
        words = shlex.split(line.partition(">")[0])[1:]
        return archfix(*words, *more, cwd=extension.parent, env={"PATH": ""}, text=False)

    line, write_patch = (
        re.search(r"RUN (archfix .*)", recipe)[1],
        blocks("docs/dockerfile.md", "sh")[0],
    )
    image = ("--cuda", "13.0", "--torch", "2.14")
    (extension.parent / "fix.patch").write_bytes(run(write_patch).stdout)
    assert run(line, *image[:2]).returncode == 2
    if "--patch" in line:
        assert run(line, *image).returncode == 1
        (extension.parent / "fix.patch").write_bytes(run(write_patch, *image).stdout)
    assert run(line, *image).returncode == 0
    assert run("archfix check --repo project", *image).returncode == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([\w./-]+)(?:#[\w-]*)?\)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_flag_is_documented():
    commands = ("apply", "check", "revert", "diagnose", "doctor", "build", "install", "versions")
    flags = {
        f for name in commands for f in re.findall(r"(?m)^  (--[\w-]+)", archfix(name, "-h").stdout)
    }
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert len(flags) > 15 and [flag for flag in flags if flag not in text] == []
