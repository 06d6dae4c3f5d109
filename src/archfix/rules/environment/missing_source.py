"""A source that the build names by its path on the author's machine."""

from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.project.build.absent_paths import spellings_of
from archfix.text.faults import Fault


def fix_build_from_log(hit: Hit, project: Project) -> Iterator[Fault]:
    if not (moved := _moved_folder(project, hit.fields.get("file", ""))):
        return
    old, own = moved
    for build, span in spellings_of(project, old, then="/|"):
        here = build.path_to(own)
        if build.language == "cmake":
            here = f"${{CMAKE_CURRENT_LIST_DIR}}/{here}".removesuffix("/.")
        message = f"{old} is where its author kept this tree"
        yield Fault(build, span.start, message, [build.replace(span, here)])


def _moved_folder(project: Project, absent: str) -> tuple[str, str] | None:
    """The author's folder and the tree's, if one file of the tree ends most like the absent one."""
    parts = absent.split("/")
    for start in range(2, len(parts)) if absent.startswith("/") else ():
        ending = "/" + "/".join(parts[start:])
        if found := [path for path in project.paths("cpp") if f"/{path}".endswith(ending)]:
            own = f"/{found[0]}".removesuffix(ending).lstrip("/")
            return ("/".join(parts[:start]), own) if len(found) == 1 else None
    return None
