"""Which releases the indexes have for this Python."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

import httpx2
from packaging.version import InvalidVersion, Version
from unearth import Link, PackageFinder

from archfix.installing.index import past_malformed_releases
from archfix.installing.requirements import Wanted

# An old release of these takes long to fail, or needs a toolchain or a download of its own.
NOT_WORTH_A_BUILD = re.compile(
    r"torch(?:vision|audio)?|numpy|scipy|pandas|matplotlib|pillow|scikit-(?:learn|image)|numba|"
    r"llvmlite|grpcio|onnx|opencv-(?:contrib-)?python(?:-headless)?|pyarrow|tokenizers"
)


class Releases:
    def __init__(self, finder: PackageFinder, constraints: Sequence[Wanted]) -> None:
        self._finder, self._constraints = finder, constraints
        # A page may list thousands of files.
        self._files = cache(self._look_up)

    def has(self, wanted: Wanted) -> bool:
        return bool(self._fitting(wanted))

    def wheels(self, wanted: Wanted) -> list[Version]:
        """Those that need no build here and that no constraint rules out, oldest first."""
        limits = [limit for limit in self._constraints if limit.name == wanted.name]
        found = {release for release, link in self._fitting(wanted) if link.is_wheel}
        found = {release for release in found if wanted.exact or not release.is_prerelease}
        return sorted(r for r in found if all(limit.admits(str(r)) for limit in limits))

    def wheels_after(self, name: str, version: str) -> list[Version]:
        with suppress(InvalidVersion):
            return [release for release in self.wheels(Wanted(name)) if release > Version(version)]
        return []

    def _fitting(self, wanted: Wanted) -> list[tuple[Version, Link]]:
        """As with pip, only an exact pin gets a release that is withdrawn."""
        return [
            (release, link)
            for release, link in self._files(wanted.name)
            if wanted.specifier.contains(release, prereleases=True)
            and (wanted.exact or not link.is_yanked)
        ]

    def _look_up(self, name: str) -> list[tuple[Version, Link]]:
        """An index that does not answer has none."""
        with suppress(httpx2.HTTPError), past_malformed_releases():
            files = self._finder.find_all_packages(name, allow_yanked=True)
            return [(Version(file.version), file.link) for file in files if file.version]
        return []
