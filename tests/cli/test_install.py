"""`archfix install`, with real pip, and local indexes and repositories alone."""

import functools
import hashlib
import http.server
import shutil
import threading

import pytest
from packages import HEADERS, NEEDS_A_FIX, Site, need_setuptools, source_files, tar
from trees import checkout, git, posix_only, snapshot, write

from archfix.installing.declared import declared_by

pytestmark = posix_only
MODULE = """#include <Python.h>
__global__ void fill(int* out) { *out = 1; }
void run() { fill<<<1, 1>>>(nullptr); cudaThreadSynchronize(); }
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "op", nullptr, 0, nullptr};
PyMODINIT_FUNC PyInit_op() { return PyModuleDef_Init(&definition); }
"""


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def statuses(packages):
    return {name: package["status"] for name, package in packages.items()}


def kernels(arch, extra=""):
    script = f"nvcc -shared -Xcompiler -fPIC -arch=sm_{arch} -I{HEADERS} op.cu -o op.so\n"
    return {"files": {"op.cu": MODULE + extra, "build.sh": script}, "module": False}


def test_a_broken_dependency_of_a_dependency_is_patched_built_and_cached(site):
    site.wheel("app", "1.0")
    site.wheel("app", "2.0", ['op>=1; extra == "more"', 'absent; os_name == "nt"'])
    site.sdist("op", requires=["helper"], **kernels(35))
    site.wheel("helper")
    write(
        site.folder, {"all.txt": "\ufeff-r sub/a.txt\r\n", "sub/a.txt": b"app[more] # \xd6\xd0\n"}
    )
    status, packages = site.install("-r", "all.txt", "--gpu", "8.6")
    assert (status, statuses(packages)) == (0, {"op": "built", "app": "installed"})
    assert packages["op"]["needed_by"] == "app"
    assert "cudaDeviceSynchronize" in packages["op"]["diff"]
    assert site.installed == ["app-2.0", "helper-1.0", "op-1.0"]
    assert site.evaluate("import op; print(op.__name__)") == "op"

    (site.folder / "ran").unlink()
    assert statuses(site.install("-r", "all.txt", "--gpu", "8.6")[1]) == {"app": "present"}
    site.python = site.new_python("other")
    status, packages = site.install("op", "--gpu", "8.6", "--wheel-dir", "wheels")
    assert (status, statuses(packages), site.ran) == (0, {"op": "cached"}, set())
    assert [path.name for path in (site.folder / "wheels").iterdir()] == ["op-1.0-py3-none-any.whl"]
    other_card = site.install("op", "--gpu", "9.0", "--dry-run", "--save-patches", "patches")[1]
    assert statuses(other_card) == {"op": "to-build"}


@pytest.mark.long
def test_a_build_for_another_card_that_does_not_import_is_no_success(site):
    unlinked = "void missing(); void call() { missing(); }\n"
    site.sdist("op", **kernels("$((70+5))", unlinked))
    status, packages = site.install("op", "--gpu", "7.0", "--cuda", "13.0")
    problems = {problem["kind"]: problem["message"] for problem in packages["op"]["problems"]}
    assert status == 1
    assert "only for 7.5, 7.5 PTX" in problems["other-gpu"]
    assert "undefined symbol" in problems["does-not-load"]


def test_a_failure_names_its_package_and_leaves_the_others(site):
    site.sdist("bad", files={"a.c": "int x = ;\n", "build.sh": "gcc -c a.c\n"})
    site.wheel("user", "1.0")
    site.wheel("user", "2.0", ["bad"])
    site.wheel("good")
    status, packages = site.install("bad", "user", "nowhere", "good")
    assert (status, site.installed) == (1, ["good-1.0"])
    assert "a.c:1:9: error" in packages["bad"]["cause"]
    assert packages["user"]["cause"] == "it needs bad, which failed"
    assert "No matching distribution" in packages["nowhere"]["cause"]


@pytest.mark.long
def test_torch_is_replaced_only_when_asked(site):
    site.wheel("torch", "2.14")
    site.wheel("torch", "1.4")
    site.wheel("old", requires=["torch==1.4"])
    site.sdist("op", requires=["torch<2"])
    write(site.folder, {"pins.txt": "torch==1.4\nold\nop\n"})
    site.install("torch")
    status, packages = site.install("-r", "pins.txt")
    assert (status, site.evaluate("import torch; print(torch.version)")) == (1, "2.14")
    assert "torch 2.14 is kept" in packages["torch"]["cause"]
    assert "it needs torch<2, but torch 2.14 is kept" in packages["op"]["cause"]
    assert "torch==1.4" in packages["old"]["cause"]
    assert site.install("-r", "pins.txt", "--replace-torch")[0] == 0
    assert site.installed == ["old-1.0", "op-1.0", "torch-1.4"]


def test_a_dry_run_runs_nothing_and_its_patches_replay(site):
    script = "g++ -fsyntax-only a.cpp && ! grep Thread k.cu\n"
    files = {"k.cu": "void f() { cudaThreadExit(); }\n", "a.cpp": "", "build.sh": script}
    site.sdist("op", files=files)
    done = site.run("op", "--dry-run", "--save-patches", "patches")
    assert (done.returncode, site.ran, site.installed) == (0, set(), [])
    assert "+void f() { cudaDeviceReset(); }" in done.stdout
    patch = site.folder / "patches/op-1.0.patch"
    patch.write_text(patch.read_text().replace("cudaDeviceReset()", "reviewed()"))
    status, packages = site.install("op", "--use-patches", "patches")
    assert status == 0 and "reviewed()" in packages["op"]["diff"]


def test_a_dry_run_takes_a_rule_file_in_gbk_and_a_script_with_old_escapes(site):
    rule = 'format = 1\nid = "acme"\ntitle = "Acme"\nreason = "Renamed."  # 改名\n'
    rule += '[[rename]]\nold = "acme_old"\nnew = "acme_new"\n'
    write(site.folder, {"rules/acme.toml": rule.encode("gbk")})
    site.sdist("op", files={"setup.py": "digits = '\\d'\n"})
    done = site.run("op", "--dry-run", "--patches", "rules", PYTHONWARNINGS="default")
    assert done.returncode == 0 and "invalid escape" not in done.stderr, done.stderr


@pytest.mark.long
def test_a_git_url_with_a_tag_a_subdirectory_and_a_submodule(site):
    inner = checkout(site.folder / "inner", {"a.cpp": NEEDS_A_FIX["a.cpp"]})
    files = source_files("op", files={"build.sh": "g++ -fsyntax-only inner/a.cpp\n"})
    outer = checkout(site.folder / "outer", {f"lib/{path}": text for path, text in files.items()})
    git(outer, "submodule", "add", inner.as_uri(), "lib/inner")
    git(outer, "commit", "-qm", "Add the submodule")
    git(outer, "tag", "v1")
    git(outer, "rm", "-rq", "lib")
    git(outer, "commit", "-qm", "Drop the package")
    allowed = {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "protocol.file.allow",
        "GIT_CONFIG_VALUE_0": "always",
    }
    url = f"git+{outer.as_uri()}@v1#subdirectory=lib"
    status, packages = site.install(url, **allowed)
    assert (status, site.installed) == (0, ["op-1.0"])
    assert "b/inner/a.cpp" in packages["op"]["diff"]
    assert statuses(site.install(url, **allowed)[1]) == {"op": "cached"}


@pytest.mark.long
def test_a_folder_is_patched_in_a_copy_and_its_tools_stay_out_of_the_environment(site):
    site.wheel("tool")
    files = {**NEEDS_A_FIX, "build.sh": "python -c 'import tool' && " + NEEDS_A_FIX["build.sh"]}
    folder = write(site.folder / "my op", source_files("op", files=files, tools=["tool"]))
    before = snapshot(folder)
    assert site.install("./my op")[0] == 0
    assert (snapshot(folder), site.installed) == (before, ["op-1.0"])


@pytest.mark.long
def test_an_editable_folder_is_patched_where_it_lies(site):
    need_setuptools()
    script = (
        "from setuptools import Extension, setup\n"
        "setup(name='op', version='1.0', py_modules=[], ext_modules=[Extension('op', ['a.cpp'])])\n"
    )
    folder = write(site.folder / "op", {"setup.py": script, "a.cpp": NEEDS_A_FIX["a.cpp"]})
    site.python = site.new_python("shared", sharing=True)
    status, packages = site.install("-e", "./op")
    assert (status, statuses(packages), site.installed) == (0, {"op": "built"}, ["op-1.0"])
    assert "empty" not in (folder / "a.cpp").read_text()


@pytest.mark.long
def test_the_c_of_an_old_cython_is_generated_again(site):
    pytest.importorskip("Cython", "3", reason="needs the torch extra")
    files = {
        "src/op.pyx": "from sizes cimport SEVEN\ncdef int power = -1\nhalf = 7 / 2, SEVEN**power\n",
        "src/sizes.pxd": "cdef enum:\n    SEVEN = 7\n",
        "src/made.c": '/* Generated by Cython 0.25.2 */\n#error "src/op.pyx"\n',
        "build.sh": f"gcc -shared -fPIC -I{HEADERS} src/made.c -o op.so\n",
    }
    site.sdist("op", files=files, module=False)
    site.python = site.new_python("shared", sharing=True)
    assert site.install("op")[0] == 0
    assert site.evaluate("import op; print(op.half)") == "(3, 0)"


@pytest.mark.long
def test_hashes_and_constraints_are_kept(site):
    def pinned(name, path):
        return f"{name} --hash=sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}\n"

    helper, op = site.wheel("helper"), site.sdist("op", requires=["helper"])
    site.sdist("op", "2.0")
    lists = {
        "wrong.txt": pinned("op==1.0", helper),
        "right.txt": pinned("op==1.0", op) + pinned("helper==1.0", helper),
        "limits.txt": "op<2\n",
    }
    write(site.folder, lists)
    assert site.install("op", "-c", "limits.txt", "--dry-run")[1]["op"]["version"] == "1.0"
    assert "hash" in site.install("-r", "wrong.txt")[1]["op"]["cause"]
    assert not site.ran
    assert (site.install("-r", "right.txt")[0], site.installed) == (0, ["helper-1.0", "op-1.0"])


@pytest.mark.long
def test_an_index_is_taken_from_pips_file(site):
    pages = site.folder / "pages"
    for name, path in (
        ("op", site.sdist("op", requires=["helper"])),
        ("helper", site.wheel("helper")),
    ):
        write(pages, {f"{name}/index.html": f'<a href="{path.name}">{path.name}</a>'})
        shutil.move(path, pages / name)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=pages)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings = (
            f"[global]\nindex-url = http://127.0.0.1:{server.server_port}\nextra-index-url =\n"
        )
        write(site.folder, {"pip.conf": settings})
        status, _ = site.install(
            "op", PIP_NO_INDEX="0", PIP_CONFIG_FILE=str(site.folder / "pip.conf")
        )
        server.shutdown()
    assert (status, site.installed) == (0, ["helper-1.0", "op-1.0"])


def test_an_archive_stays_in_its_folder_and_within_the_limit(site, monkeypatch):
    from unearth import Link, PackageFinder

    from archfix import ArchfixError
    from archfix.installing import sources
    from archfix.installing.requirements import Wanted

    def fetch(name, members):
        link = Link.from_path(tar(site.index / f"{name}.tar.gz", {"op/setup.py": "", **members}))
        return sources.fetch(Wanted("op"), link, PackageFinder(), site.folder / "work" / name)

    with pytest.raises(ArchfixError, match="outside"):
        fetch("up", {"op/../../escaped": "x"})
    assert not list(site.folder.rglob("escaped"))
    monkeypatch.setattr(sources, "MAX_BYTES", 1000)
    with pytest.raises(ArchfixError, match="limit"):
        fetch("large", {"op/zeros": "0" * 1001})
    assert not (site.folder / "work/large").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "name what to install"),
        (("-r", "absent.txt"), "cannot read absent.txt"),
        (("-r", "loop.txt"), "includes itself"),
        (("-r", "bad.txt"), "bad.txt:2: 'op ==' is not a requirement"),
        (("-e", "op==1"), "cannot be editable"),
    ],
)
def test_wrong_use_names_its_cause(site, arguments, message):
    write(site.folder, {"loop.txt": "-r loop.txt\n", "bad.txt": "good\nop ==\n"})
    done = site.run(*arguments)
    assert done.returncode == 2 and message in done.stderr and "bug" not in done.stderr


def test_plain_python_that_does_not_import_gets_a_note(site):
    site.sdist("plain", files={"build.sh": "sed -i 's/version = /1 + /' wheel.json\n"})
    status, packages = site.install("plain")
    (note,) = (note for note in packages["plain"]["notes"] if "does not import" in note)
    assert (status, "TypeError" in note) == (0, True)


def test_a_version_from_git_needs_its_tool(tmp_path):
    write(tmp_path, {"setup.py": "setup(use_scm_version=True, setup_requires=computed())\n"})
    assert "setuptools_scm" in declared_by(tmp_path).tools


def test_a_source_that_builds_another_version_is_named(site):
    site.archive("odd", "1.0", source_files("odd", "0.0"))
    status, packages = site.install("odd==1.0")
    assert (status, packages["odd"]["cause"]) == (1, "its source gives itself the version 0.0")


def test_a_release_that_fails_names_the_later_ones_that_have_wheels(site):
    site.sdist("old", "1.0", files={"build.sh": "exit 1"})
    site.sdist("old", "1.1")
    for version in ("0.9", "1.2", "1.10", "2.0", "3.0rc1"):
        site.wheel("old", version)
    status, packages = site.install("old==1.0")
    assert status == 1 and not site.installed
    assert packages["old"]["notes"][-1].endswith("has wheels of old 1.2 to 2.0.")


@pytest.mark.long
def test_the_package_beside_an_extension_is_imported_too(site):
    keywords = kernels(75) | {"module": True}
    keywords["files"]["build.sh"] += "sed -i 's/version = /1 + /' wheel.json\n"
    site.sdist("front", **keywords)
    notes = site.install("front")[1]["front"]["notes"]
    assert any("front is installed, but does not import" in note for note in notes)


@pytest.mark.long
def test_the_subpackage_that_holds_an_extension_is_imported_too(site):
    keywords = kernels(75) | {"module": True}
    member = '"front/ops/__init__.py": "1 + str", "front/__init__.py"'
    keywords["files"]["build.sh"] += (
        "mkdir -p front/ops; mv *.so front/ops\n"
        f"sed -i 's|\"front/__init__.py\"|{member}|' wheel.json\n"
    )
    site.sdist("front", **keywords)
    status, packages = site.install("front")
    assert status == 0
    assert any(
        "front.ops is installed, but does not" in note for note in packages["front"]["notes"]
    )
