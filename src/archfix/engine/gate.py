"""What keeps a tree without findings from being called fine: the things that were not checked."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from archfix.catalogue import Rule
from archfix.project import Project, includes
from archfix.project.build.reach import reached
from archfix.results import Report

_TORCH_BUILDER = re.compile(
    r"(?m)^[^#\n]*?\btorch\.utils(?:\.| +import +(?:\([\w\s,]*?|[\w ,]*?))\b(?:cpp_extension|ffi)\b"
)
_BUILDS = re.compile(
    r"(?:CUDA|Cpp|Build)Extension\b|\b(?:create_extension|load|load_inline|include_paths)\b"
)
_OF_LUA_TORCH = re.compile(r"(?i)\bADD_TORCH_(?:PACKAGE|LIBRARY|WRAP)\s*\(")
_FINDS_TORCH = re.compile(r'(?im)^[^#\n]*?\bfind_package\s*\(\s*"?Torch\b')
_PYTHON_BUILDERS = (b"setuptools", b"distutils", b"cpp_extension", b"torch.utils.ffi")


def builds_against_torch(project: Project, excluded: Callable[[str], bool]) -> bool:
    return Gate(project, excluded).first_torch_user(sources_too=True) is not None


class Gate:
    def __init__(self, project: Project, excluded: Callable[[str], bool]) -> None:
        self._project, self._excluded = project, excluded

    def judge(self, report: Report, rules: Sequence[Rule]) -> None:
        """Fills in the report's `needs`, `unchecked` and `torch_warnings`."""
        target = report.target
        waiting = {(rule.area, flag) for rule in rules for flag in report.inactive.get(rule.id, ())}
        evidence: dict[str, Iterable[str]] = {}
        if not target.torch and any(rule.area == "torch" for rule in rules):
            evidence["--torch"] = self._torch_users(sources_too=("torch", "--torch") in waiting)
        if ("cuda", "--cuda") in waiting:
            evidence["--cuda"] = self._ending_in(".cu", ".cuh")
        if ("cmake", "--cmake") in waiting:
            evidence["--cmake"] = self._ending_in("cmakelists.txt")
        report.needs = {flag: path for flag in evidence if (path := self._first(evidence[flag]))}
        report.unchecked = list(dict.fromkeys(p for p, _ in report.skipped if self._matters(p)))
        if warnings := target.torch_warnings():
            if target.sources.get("torch") == "--torch" or self.first_torch_user():
                report.torch_warnings = warnings

    def first_torch_user(self, sources_too: bool = False) -> str | None:
        return self._first(self._torch_users(sources_too))

    def _first(self, paths: Iterable[str]) -> str | None:
        return next(filter(self._is_built, paths), None)

    def _is_built(self, path: str) -> bool:
        return not self._excluded(path) and reached(self._project, path)

    def _ending_in(self, *ends: str) -> list[str]:
        paths = (path for path in self._project.files.languages if path.lower().endswith(ends))
        return sorted(paths, key=lambda path: path.count("/"))

    def _torch_users(self, sources_too: bool = False) -> Iterator[str]:
        project = self._project
        scripts = project.mentioning("torch.utils", "python")
        for script in sorted(scripts, key=lambda script: script.name != "setup.py"):
            if _TORCH_BUILDER.search(script.text) and _BUILDS.search(script.text):
                yield script.path
        for build in project.mentioning("Torch", "cmake"):
            if _FINDS_TORCH.search(build.text) and not _OF_LUA_TORCH.search(build.text):
                yield build.path
        for folder in ("torch/", "ATen/", "THC/") if sources_too else ():
            sources = map(project.files.__getitem__, project.paths_mentioning(folder, "cpp"))
            yield from (source.path for source in sources if includes.uses_torch(project, source))

    def _matters(self, path: str) -> bool:
        """Whether the target's build may use a file that was skipped."""
        files, name = self._project.files, posixpath.basename(path)
        language = files.languages.get(path)
        # macOS puts a binary ._name beside each file that it packs.
        if language == "recipe" or name.startswith("._"):
            return False
        if language in ("batch", "msbuild") and not self._project.target.windows:
            return False
        if language == "python" and not name.endswith("setup.py"):
            if not any(word in files.data(path) for word in _PYTHON_BUILDERS):
                return False
        return self._is_built(path)
