"""Local indexes of small packages, and environments to install them into."""

import io
import json
import subprocess
import sysconfig
import tarfile
import venv
import zipfile
from importlib.metadata import distributions

from compilers import environment, need
from packaging.version import Version
from trees import archfix, as_bytes

# A backend of the package's own builds in a tenth of setuptools' time, and notes that it ran.
BACKEND = """
import json, os, pathlib, subprocess, zipfile
open(os.environ["RAN"], "a").write(pathlib.Path("name").read_text() + " ")
def build_wheel(folder, *_, **__):
    if os.path.exists("build.sh"):
        subprocess.run(["sh", "build.sh"], check=True)
    file, members = json.loads(pathlib.Path("wheel.json").read_text())
    with zipfile.ZipFile(os.path.join(folder, file), "w") as wheel:
        for name, text in members.items():
            wheel.writestr(name, text)
        for library in pathlib.Path().rglob("*.so"):
            wheel.write(library)
    return file
"""
PYPROJECT = '[build-system]\nrequires = {}\nbuild-backend = "backend"\nbackend-path = ["."]\n'
OLD_C = "#include <memory>\nbool idle(std::unique_ptr<int>& job) { return job.empty(); }\n"
NEEDS_A_FIX = {"a.cpp": OLD_C, "build.sh": "g++ -fsyntax-only a.cpp\n"}


def wheel_members(name, version, requires=(), module=True):
    info = f"{name}-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {line}\n" for line in requires)
    extras = "Provides-Extra: more\n" if "extra ==" in needs else ""
    members = {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        + extras
        + needs,
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    if module:
        members[f"{name}/__init__.py"] = f"version = {version!r}\n"
    return f"{name}-{version}-py3-none-any.whl", members


def source_files(name, version="1.0", files=None, requires=(), tools=(), module=True):
    return {
        "name": name,
        "backend.py": BACKEND,
        "pyproject.toml": PYPROJECT.format(json.dumps(tools)),
        "wheel.json": json.dumps(wheel_members(name, version, requires, module)),
        **(files or {}),
    }


def tar(path, members):
    with tarfile.open(path, "w:gz") as archive:
        for name, text in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(as_bytes(text))
            archive.addfile(info, io.BytesIO(as_bytes(text)))
    return path


class Site:
    """An index, and a Python with nothing in it: not even pip."""

    def __init__(self, folder):
        self.folder, self.index = folder, folder / "index"
        self.index.mkdir()
        self.python = self.new_python("env")

    def new_python(self, name, sharing=False):
        """With `sharing`, it also sees the packages of the tests' own Python."""
        venv.create(self.folder / name, symlinks=True)
        if sharing:
            own = sysconfig.get_path("purelib")
            (next((self.folder / name).glob("lib/*/site-packages")) / "own.pth").write_text(own)
        return self.folder / name / "bin/python"

    def wheel(self, name, version="1.0", requires=(), files=None):
        file, members = wheel_members(name, version, requires)
        members |= files or {}
        record = next(name for name in members if name.endswith("RECORD"))
        members[record] = "".join(f"{name},,\n" for name in members)
        with zipfile.ZipFile(self.index / file, "w") as wheel:
            for member, text in members.items():
                wheel.writestr(member, text)
        return self.index / file

    def sdist(self, name, version="1.0", **keywords):
        return self.archive(name, version, source_files(name, version, **keywords))

    def archive(self, name, version, files):
        members = {f"{name}-{version}/{path}": text for path, text in files.items()}
        return tar(self.index / f"{name}-{version}.tar.gz", members)

    def run(self, *arguments, **variables):
        settings = {
            **environment(),
            "PIP_CONFIG_FILE": "/dev/null",
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": str(self.index),
            "ARCHFIX_CACHE_DIR": str(self.folder / "cache"),
            "RAN": str(self.folder / "ran"),
            **variables,
        }
        words = ("install", "--python", self.python, *arguments)
        return archfix(*words, cwd=self.folder, env=settings)

    def install(self, *arguments, **variables):
        """The exit status, and each package's part of the report."""
        done = self.run("--format", "json", *arguments, **variables)
        assert done.stdout, done.stderr
        return done.returncode, {p["name"]: p for p in json.loads(done.stdout)["packages"]}

    @property
    def ran(self):
        """The packages whose own code has run."""
        log = self.folder / "ran"
        return set(log.read_text().split()) if log.exists() else set()

    @property
    def installed(self):
        folders = self.python.parent.parent.glob("lib/*/site-packages/*.dist-info")
        return sorted(folder.stem for folder in folders)

    def evaluate(self, program):
        done = subprocess.run([self.python, "-c", program], capture_output=True, text=True)
        return done.stdout.strip() or done.stderr


HEADERS = sysconfig.get_path("include")


def need_setuptools():
    """Not by importing it, which fails in a process that has imported pip."""
    found = (Version(d.version) for d in distributions(name="setuptools"))
    need(any(version >= Version("70.1") for version in found), "the torch extra")
