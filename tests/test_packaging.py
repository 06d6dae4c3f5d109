"""The wheel works away from the checkout."""

import subprocess
import sys
import zipfile

from trees import FIXED, ROOT, TARGET, snapshot

RUN_FROM = "import sys, archfix.cli; assert sys.argv.pop(1) in archfix.__file__; archfix.cli.main()"


def test_the_wheel_holds_what_a_run_needs(project, tmp_path, monkeypatch):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next((tmp_path / "dist").glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    package = tmp_path / "site/archfix"
    assert (package / "py.typed").exists()
    for folder in ("grammars", "patches"):
        assert snapshot(package / "data" / folder) == snapshot(ROOT / folder)

    monkeypatch.setenv("PYTHONPATH", str(package.parent))
    command = [sys.executable, "-c", RUN_FROM, package, "apply", *TARGET]
    subprocess.run(command, cwd=project, check=True, capture_output=True)
    assert snapshot(project) == FIXED


def test_one_module_alone_uses_the_library_that_a_new_python_lacks():
    users = [p.name for p in (ROOT / "src").rglob("*.py") if b"ahocorasick" in p.read_bytes()]
    assert users == ["word_search.py"]
