"""Patches and wheels, kept by what they were made from."""

import hashlib
import json
import os
import re
import shutil
import tempfile
import zipfile
from dataclasses import asdict
from pathlib import Path

import archfix
from archfix.engine.session import Session
from archfix.installing.environment import Environment
from archfix.installing.sources import Tree

FORMAT = 1
# These change what a build makes.
_VARIABLES = (
    "TORCH_CUDA_ARCH_LIST", "CUDAARCHS", "CC", "CXX", "CFLAGS", "CXXFLAGS", "LDFLAGS", "CMAKE_ARGS",
    "NVCC_APPEND_FLAGS", "NVCC_PREPEND_FLAGS", "CPPFLAGS",
)  # fmt: skip
_SWITCHES = ("FORCE_", "WITH_", "BUILD_", "MMCV_", "USE_")
_MODULE = re.compile(r"^(?!(?:.*/)?setup\.py$).*\.pyx?$")


class Entry:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.log = folder.with_name(f"{folder.name}.log")

    @property
    def wheel(self) -> Path | None:
        return next(filter(zipfile.is_zipfile, self.folder.glob("*.whl")), None)

    @property
    def patch(self) -> bytes:
        return (self.folder / "fix.patch").read_bytes()

    @property
    def notes(self) -> list[str]:
        """What else was done to build it. An entry need not have the file."""
        path = self.folder / "notes.txt"
        return path.read_text("utf-8", "replace").splitlines() if path.is_file() else []

    def store(self, wheel: Path, patch: bytes, notes: list[str]) -> None:
        """Whole or not at all, also when two runs build the same thing."""
        with tempfile.TemporaryDirectory(dir=self.folder.parent) as scratch:
            draft = Path(scratch, "entry")
            draft.mkdir()
            shutil.copy(wheel, draft)
            (draft / "fix.patch").write_bytes(patch)
            (draft / "notes.txt").write_text("\n".join(notes), "utf-8", "replace")
            try:
                draft.rename(self.folder)
            except OSError:
                if not self.wheel:
                    raise

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def entry_for(
    cache: Path,
    label: str,
    tree: Tree,
    session: Session,
    environment: Environment,
    replayed: bytes | None,
) -> Entry:
    options, target = session.options, session.target
    libraries = (environment.installed.get(name) for name in ("torch", "numpy"))
    own_rules = (
        path for folder in options.patches for path in sorted(Path(folder).rglob("*.toml"))
    )
    made_from = [
        archfix.__version__,
        tree.digest,
        [target.cuda, target.torch_cuda, target.gcc, target.gpus, target.detected_gpus],
        [str(environment.tags[0]), *(library and library.version for library in libraries)],
        asdict(options)
        | {"python": None, "patches": [path.read_text("utf-8", "replace") for path in own_rules]},
        {k: v for k, v in os.environ.items() if k in _VARIABLES or k.startswith(_SWITCHES)},
        None if replayed is None else replayed.hex(),
        *(_patched_modules(session) if replayed is None else ()),
    ]
    key = hashlib.sha256(json.dumps(made_from, sort_keys=True).encode()).hexdigest()
    return Entry(cache / f"wheels-{FORMAT}" / f"{label}-{key[:24]}")


def _patched_modules(session: Session) -> list[str]:
    """Their fixes follow every library that is installed, so they stand for all those releases."""
    changes = (change for change in session.plan().changes if _MODULE.search(change.path))
    return [f"{c.path} {hashlib.sha256(c.after or b'').hexdigest()}" for c in changes]
