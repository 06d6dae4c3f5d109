"""Which C++ files include which, read from their bytes without parsing.

Dead branches and some comments therefore count too.
"""

import posixpath
import re
from collections import defaultdict
from functools import cache, cached_property

from archfix.graphs import closure, nearest
from archfix.project.files import Files
from archfix.text.source import decode

_INCLUDE = re.compile(rb'#(?<![*/] #)(?<!//#)[ \t]*include[ \t]*[<"]([^>"\n]+)')


class IncludeGraph:
    """Works each answer out once, so it holds only while no file's includes change."""

    def __init__(self, files: Files, headers: dict[str, list[str]]) -> None:
        self._files, self._headers = files, headers
        self.included = cache(self._included)
        self.includers = cache(self._includers)
        self.holders_of = cache(self._holders_of)
        self.including = cache(self._including)
        self.seeing = cache(self._seeing)
        self._ending_in = cache(self._find_ending_in)
        self._includers_of_name = cache(self._find_includers_of_name)

    def headers_of(self, path: str) -> list[str]:
        if path not in self._headers:
            self._headers[path] = _headers_in(self._files.data(path))
        return self._headers[path]

    def resolve(self, header: str, folder: str) -> list[str]:
        header = header.replace("\\", "/")
        matches = self._ending_in(header)
        # One file of that path, or none, is the answer from every folder.
        if len(matches) < 2 and "./" not in header and "//" not in header:
            return matches
        beside = posixpath.normpath(posixpath.join(folder, header))
        if beside in self._files.languages:
            return [beside]
        return nearest(matches, posixpath.dirname(beside))

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for path in self._files.paths("cpp"):
            index[path.rpartition("/")[2].removesuffix(".in")].append(path)
        return index

    def _find_ending_in(self, header: str) -> list[str]:
        if not (named := self._by_name.get(header.rpartition("/")[2])):
            return []
        tail = "/" + re.sub(r"^(?:\.\.?/)+", "", header)
        return [path for path in named if f"/{path}".removesuffix(".in").endswith(tail)]

    def _included(self, path: str) -> list[str]:
        folder = path.rpartition("/")[0]
        return [found for header in self.headers_of(path) for found in self.resolve(header, folder)]

    @cached_property
    def _by_header(self) -> dict[str, list[str]]:
        """The files that have each include, as it is spelled."""
        index = defaultdict(list)
        for path in self._files.paths("cpp"):
            for header in self.headers_of(path):
                index[header].append(path)
        return index

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for header in self._by_header:
            index[header.rpartition("/")[2]].append(header)
        return index

    def _includers(self, path: str) -> list[str]:
        name = path.rpartition("/")[2].removesuffix(".in")
        return self._includers_of_name(name).get(path, [])

    def _find_includers_of_name(self, name: str) -> dict[str, list[str]]:
        """For all files of one name at once, as every folder may have its own `common.h`."""
        index = defaultdict(list)
        uses = ((path, h) for h in self._spellings.get(name, ()) for path in self._by_header[h])
        for path, header in sorted(uses):
            for found in self.resolve(header, path.rpartition("/")[0]):
                index[found].append(path)
        return index

    def _holders_of(self, pattern: re.Pattern[str]) -> set[str]:
        """The files that themselves include a matching header."""
        return {path for h in filter(pattern.match, self._by_header) for path in self._by_header[h]}

    def _including(self, pattern: re.Pattern[str]) -> set[str]:
        """The files that include a matching header at any depth."""
        return set(closure(self.holders_of(pattern), self.includers))

    def _seeing(self, pattern: re.Pattern[str]) -> set[str]:
        """Those files, and all that is compiled with one of them."""
        return set(closure(self.including(pattern), self.included))


class Includes:
    """Keeps the graph from one pass to the next, as most edits change no include."""

    def __init__(self, files: Files) -> None:
        self._files, self._edits_seen = files, len(files.edited)
        self._headers: dict[str, list[str]] = {}
        self._graph = IncludeGraph(files, self._headers)

    def current(self) -> IncludeGraph:
        files = self._files
        edited, self._edits_seen = files.edited[self._edits_seen :], len(files.edited)
        now = {p: _headers_in(files.data(p)) for p in edited if files.languages[p] == "cpp"}
        if any(self._headers.get(path) != headers for path, headers in now.items()):
            self._headers.update(now)
            self._graph = IncludeGraph(files, self._headers)
        return self._graph


def _headers_in(data: bytes) -> list[str]:
    return list(map(_spelling, _INCLUDE.findall(data)))


@cache
def _spelling(header: bytes) -> str:
    return decode(header).replace("\\", "/")
