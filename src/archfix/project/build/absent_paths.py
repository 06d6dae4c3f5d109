"""Finds where a build spells out a program or a folder that a log shows to be absent."""

import re
from collections.abc import Iterator

from archfix.project import Project
from archfix.project.build.effects import effects_of
from archfix.text.source import Source, Span


def spellings_of(project: Project, text: str, then: str = "") -> Iterator[tuple[Source, Span]]:
    """The places that choose what the build uses. `then` is a pattern for what may follow."""
    spelt = re.compile(
        rf"(?:(?<=-[IL])|(?<![\w)}}/.+$({{-])){re.escape(text)}(?={then}[\s\"';)]|$)"
    )
    for build in project.mentioning(text, "make", "cmake"):
        for statement in project.flag_statements(build):
            for word in statement.words:
                for match in spelt.finditer(build.text, word.start, word.end):
                    if effects_of(project, statement, match.start()) == {"builds"}:
                        yield build, Span(*match.span())
