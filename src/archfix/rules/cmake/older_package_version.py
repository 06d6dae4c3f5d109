"""A `find_package` that the log shows to have refused a newer major version."""

import re
from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.project.build.variables import Variables
from archfix.text.faults import Fault


def fix_build_from_log(hit: Hit, project: Project) -> Iterator[Fault]:
    package, installed = hit.fields["package"].lower(), int(hit.fields["major"])
    for source in project.mentioning("REQUIRED", "cmake"):
        for command in project.cmake(source).live("find_package"):
            name, version, *rest = [*command.texts, "", ""]
            # Where the package is optional, the project has its own way without it.
            if name.lower() != package or "REQUIRED" not in rest or "EXACT" in rest:
                continue
            values = [version]
            if variable := re.fullmatch(r"\$\{(\w+)\}", version):
                writers = Variables.around(project, source).writers(variable[1])
                values = [word.text for writer in writers for word in writer.words[:1]]
            asked = [re.fullmatch(r"(\d{1,4})(?:\.\d+)*", value) for value in values]
            if asked and all(major and int(major[1]) < installed for major in asked):
                first, second = command.arguments[:2]
                edit = source.replace((first.item.outer.end, second.item.outer.end), "")
                message = f"{name} {installed} is installed, and does not pass for {values[0]}"
                yield Fault(source, command.span.start, message, [edit])
