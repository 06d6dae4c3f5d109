"""The CUDA samples' helper headers, and the stand-in that archfix has for a part of them."""

import re
from collections.abc import Iterator
from functools import cache

from archfix.cpp.code import Include, mask
from archfix.project import Project, includes
from archfix.resources import shipped_text
from archfix.text.source import Source

STAND_IN = "archfix_samples.h"
_COVERED = re.compile(
    r"helper_(?:cuda|functions|timer|string)\.h|cutil(?:_inline(?:_runtime)?)?\.h"
)
_HELPERS_NAME = re.compile(
    r"\b(?:sdk[A-Z]\w+|cut[A-Z]\w+|cutil[A-Z]\w+|CUT_[A-Z_]+|gpu(?:DeviceInit|GetMaxGflopsDeviceId)"
    r"|_ConvertSMVer2\w+|_cudaGetErrorEnum|checkCudaCapabilities|compareData)(?=\s*[(<])"
)


@cache
def stand_in_text() -> str:
    return shipped_text("cuda", STAND_IN)


def missing_includes(project: Project) -> list[tuple[Source, Include]]:
    """Of the headers that the stand-in covers."""
    return [
        (source, include)
        for source in _may_use_helpers(project)
        for include in project.code(source).includes
        if _COVERED.fullmatch(include.header.rpartition("/")[2])
        and not includes.resolve(project, include.header.rpartition("/")[2], source.folder)
    ]


def uncovered_names(project: Project, users: list[Source]) -> Iterator[str]:
    """The helpers that these files and their includers call, and that the stand-in lacks."""
    covered = set(re.findall(r"\w+", mask(stand_in_text())))
    for path in sorted({path for user in users for path in includes.upwards(project, user.path)}):
        source = project.files[path]
        names = _HELPERS_NAME.findall(project.code(source).text)
        yield from (n for n in names if n not in covered and not project.scopes(source).outer(n))


def _may_use_helpers(project: Project) -> list[Source]:
    sources = [*project.mentioning("helper_", "cpp"), *project.mentioning("cutil", "cpp")]
    return list(dict.fromkeys(sources))
