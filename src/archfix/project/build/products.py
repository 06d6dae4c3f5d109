"""The headers, libraries and PTX that a build makes for itself."""

import re
from fnmatch import fnmatchcase

from archfix.project import includes
from archfix.project.build.listings import listings_of
from archfix.project.tree import Project
from archfix.text.source import Source

RUNTIME_HEADERS = ("cuda_runtime.h", "cuda_runtime_api.h")
# What stands before the path that a command writes.
_WRITES = (
    r"(?:>|(?<!\S)-o|OUTPUT|\b(?:WRITE|APPEND|TOUCH|touch)\s|(?i:configure_file)\s*\(\s*\S+\s"
    r"|\bar\s+-?\w+\s|\$[({]AR[)}]\s+\S+\s"
    r"|\b(?:cp|ln|mv|copy(?:_if_different)?|create_symlink|COPY_FILE|CREATE_LINK)(?:\s+-\w+)*\s+[^\s-]\S*\s)"
)
_PLAINLY_NAMED_HEADER = re.compile(
    r"/(?:(?:builtin|device|driver|library|surface|texture|vector)_types|host_(?:config|defines)"
    r"|(?:common|device|driver|math|vector)_functions|math_constants|cuComplex|mma"
    r"|cuda_(?:fp16|bf16|fp8))\.h$"
)
_COMPUTED_HEADER = re.compile(r"(?:[)}]|%(?=[^\n:=]*:))(_\w+\.(?:h|hpp|cuh))\b")
_FOR_ANY_HEADER = re.compile(r"(?m)^(?:[^\s:=]*/)?%\.h *:")
_PLAIN_RULE = re.compile(r"(?m)^([\w./-]+) *:([^=\n]+)$")


def is_made(project: Project, name: str) -> bool:
    """Whether a command of a build writes a file of this name, or a rule is for one."""
    file = rf"(?<![\w-]){re.escape(name)}(?!\w|\.[a-z])"
    made = re.compile(rf"{_WRITES}\s*\S*{file}|{file}\s*:")
    builds = project.mentioning(name, "make", "cmake", "shell")
    opened = re.compile(rf"""{file}["']\)*(?:, *(?:mode=)?["']w|\.write_text)""")
    scripts = project.mentioning(name, "python")
    is_written = any(made.search(file.text) for file in (*builds, *scripts))
    is_written |= any(fnmatchcase(name, made) for made in project.analysis(_made_by_a_pattern))
    return is_written or any(opened.search(script.text) for script in scripts)


def _made_by_a_pattern(project: Project) -> set[str]:
    """The names of headers that a build computes in part, as `%_table.h` or `${kind}_table.h`."""
    builds = project.mentioning(".h", "make", "cmake")
    found = (made for build in builds for made in _COMPUTED_HEADER.findall(build.text))
    return {f"*{ending}" for ending in found}


def may_make_any_header(project: Project) -> bool:
    return any(_FOR_ANY_HEADER.search(file.text) for file in project.mentioning("%.h", "make"))


def is_library_made(project: Project, name: str) -> bool:
    """For the name that follows `-l`. A pattern rule may make it from a source of that name."""
    if any(path.endswith((f"/{name}.c", f"/{name}.cpp")) for path in project.paths("cpp")):
        return True
    return any(is_made(project, f"lib{name}{suffix}") for suffix in (".a", ".so"))


def shipped_library(project: Project, name: str) -> str:
    """The path of a compiled library in the tree, for the name that follows `-l`."""
    file = re.compile(rf"(?:^|/)lib{re.escape(name)}\.(?:a|so)$")
    return next(filter(file.search, project.files.unread), "")


def makes_runtime_header(project: Project) -> bool:
    """Whether a build writes its own stand-in for the toolkit's main header."""
    return any(is_made(project, name) for name in RUNTIME_HEADERS)


def toolkit_namesakes(project: Project) -> list[str]:
    """The project's headers that the toolkit's would hide, if they came first on the path."""
    namesakes = filter(_PLAINLY_NAMED_HEADER.search, project.paths("cpp"))
    return [header for header in namesakes if users_by_search_path(project, header)]


def makes_a_namesake(project: Project) -> bool:
    """Whether a build writes such a header."""
    named = {
        header for path in project.paths("cpp") for header in includes.headers_of(project, path)
    }
    return any(is_made(project, h) for h in named if _PLAINLY_NAMED_HEADER.search(f"/{h}"))


def users_by_search_path(project: Project, header: str) -> list[str]:
    """Those that give its bare name. Quotes find a header beside the file before any such path."""
    folder, _, name = header.rpartition("/")
    users = project.include_graph.includers(header)
    elsewhere = (user for user in users if user.rpartition("/")[0] != folder)
    return [user for user in elsewhere if name in includes.headers_of(project, user)]


def shipped_product(project: Project, source: Source) -> str:
    """What Make would build again once a file is newer, with tools that a user need not have."""
    if source.name == "setup.py" or not source.path.endswith((".py", ".cu")):
        return ""
    product = project.analysis(_shipped_products).get(source.path, "")
    listings = project.analysis(listings_of, source.path) if product.endswith(".ptx") else ()
    rules = (listing.statement.rule or listing.statement for listing in listings)
    return product if all(product in rule.text for rule in rules) else ""


def _shipped_products(project: Project) -> dict[str, str]:
    shipped = {path for path in project.files.descriptions if path.endswith(".ptx")}
    return {
        makefile.beside(needed): product
        for makefile in map(project.files.__getitem__, project.paths("make"))
        for product, needs in _PLAIN_RULE.findall(makefile.text)
        for needed in needs.split()
        if makefile.beside(product) in (project.files.languages if ".py" in needed else shipped)
    }
