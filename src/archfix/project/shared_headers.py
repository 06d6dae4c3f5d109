"""Where a header goes that archfix writes, so that the files of one build share a single copy."""

import posixpath
from collections.abc import Iterable

from archfix.project import Project, includes
from archfix.project.build.model import Build
from archfix.text.source import Source


def built_together(project: Project, source: Source, others: Iterable[Source]) -> list[Source]:
    """Those of the others that are units of the same nearest build as a file."""
    nearest = Build(project, source).files[:1]
    units = (other for other in others if includes.is_unit(other.path))
    return [other for other in units if Build(project, other).files[:1] == nearest]


def shared_header(source: Source, users: list[Source], name: str) -> tuple[str, str]:
    """The header's path in the tree, and the one by which a file includes it."""
    path = posixpath.join(posixpath.commonpath([user.folder for user in (source, *users)]), name)
    return path, source.path_to(path)
