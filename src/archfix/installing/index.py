"""pip's settings for where packages come from, and a finder that follows them."""

import logging
import os
import ssl
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from packaging.tags import Tag
from unearth import PackageFinder, TargetPython
from unearth.auth import MultiDomainBasicAuth
from unearth.fetchers import Fetcher, PyPIClient

_TRUE = ("1", "true", "yes", "on", "y", "t")
_LISTS = {
    "extra_index_urls": "extra-index-url",
    "find_links": "find-links",
    "trusted_hosts": "trusted-host",
    "no_binary": "no-binary",
    "only_binary": "only-binary",
}
_SWITCHES = ("no_index", "pre", "prefer_binary", "require_hashes")
_SECONDS = 15
# It would print each name that an index lacks, which the report says better.
logging.getLogger("unearth").addHandler(logging.NullHandler())


@dataclass
class IndexSettings:
    configured: Mapping[str, str] = field(default_factory=dict)
    """What pip's files and variables say. pip reads those again by itself."""
    given: dict[str, list[str]] = field(default_factory=dict)
    """What flags and requirements files add, by the name of pip's option."""

    def add(self, options: Mapping[str, Any], folder: Path) -> None:
        """Takes one line of options, in the parser's names."""
        if url := options.get("index_url"):
            self.given["index-url"] = [url]
        for key, option in _LISTS.items():
            for value in options.get(key) or ():
                is_near = key == "find_links" and os.path.exists(folder / value)
                place = str((folder / value).resolve()) if is_near else value
                self.given.setdefault(option, []).append(place)
        self.given.update((key.replace("_", "-"), []) for key in _SWITCHES if options.get(key))

    def is_on(self, option: str) -> bool:
        return option in self.given or self.configured.get(option, "").lower() in _TRUE

    def listed(self, option: str) -> list[str]:
        return self.configured.get(option, "").split() + self.given.get(option, [])

    def flags(self) -> Iterator[str]:
        """For pip, which is never left to build anything."""
        for option, values in self.given.items():
            if not option.endswith("-binary") or option == "prefer-binary":
                yield from [f"--{option}={value}" for value in values] or [f"--{option}"]
        yield "--only-binary=:all:"

    def finder(self, python: tuple[int, ...], tags: list[Tag]) -> PackageFinder:
        def names(option: str) -> list[str]:
            return [name for value in self.listed(option) for name in value.split(",")]

        finder = PackageFinder(
            cast(Fetcher, self._session()),
            index_urls=self.listed("index-url")[-1:],
            target_python=_Python(python, tags),
            no_binary=names("no-binary"),
            only_binary=names("only-binary"),
            prefer_binary=[":all:"] if self.is_on("prefer-binary") else [],
        )
        # These are set afterwards, as any of them would replace the finder's default index.
        for url in self.listed("extra-index-url"):
            finder.add_index_url(url)
        if self.is_on("no-index"):
            finder.sources.clear()
        for place in map(os.path.expanduser, self.listed("find-links")):
            if "://" in place or os.path.exists(place):
                finder.add_find_links(place)
        return finder

    def _session(self) -> PyPIClient:
        certificates = ssl.create_default_context(cafile=self.configured.get("cert"))
        if own := self.configured.get("client-cert"):
            certificates.load_cert_chain(own)
        timeout = self.configured.get("timeout") or self.configured.get("default-timeout")
        session = PyPIClient(
            trusted_hosts=self.listed("trusted-host"),
            verify=certificates if {"cert", "client-cert"} & self.configured.keys() else True,
            timeout=float(timeout or _SECONDS),
            proxy=self.configured.get("proxy") or None,
            follow_redirects=True,
        )
        indexes = self.listed("index-url") + self.listed("extra-index-url")
        session.auth = MultiDomainBasicAuth(prompting=False, index_urls=indexes)
        return session


@contextmanager
def past_malformed_releases() -> Iterator[None]:
    """unearth warns of each old release whose Requires-Python is malformed."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        yield


class _Python(TargetPython):
    def __init__(self, version: tuple[int, ...], tags: list[Tag]) -> None:
        super().__init__(version)
        self._tags = tags

    def supported_tags(self) -> list[Tag]:
        return self._tags
