"""The project's own `-Werror`, once a compiler has stopped at a warning."""

import re
from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.text.faults import Fault

# nvcc's own -Werror takes a value, and has no such opposite.
_NOT_NVCCS = (
    r"(?![\s=;\"',]+(?:all-warnings|cross-execution|reorder|deprecated-decl|default-stream))"
)


def fix_build_from_log(hit: Hit, project: Project) -> Iterator[Fault]:
    warning = hit.fields["warning"]
    flag = re.compile(rf"(?<![\w-])-W(?=error(?:={re.escape(warning)}|{_NOT_NVCCS})(?![\w=-]))")
    for build in (build for build in project.build_files() if "-Werror" in build.text):
        for statement in project.flag_statements(build):
            # A test of what the compiler takes must still fail on a warning.
            if re.search(r"(?i)check_|try_|REQUIRED_FLAGS", statement.command + statement.variable):
                continue
            for word in statement.words:
                if found := flag.search(build.text, word.start, statement.span.end):
                    if word.span.holds(found.start()):
                        message = "-Werror stops the build at a warning; it becomes -Wno-error"
                        edit = build.replace(found.span(), "-Wno-")
                        yield Fault(build, word.start, message, [edit])
