"""Adds a flag for MSVC to the build that compiles a file, in a way that leaves Linux as it was."""

import re

from archfix.builds.cmake import Command
from archfix.builds.nvcc import FORWARD, FORWARD_COMMENT
from archfix.project import Project
from archfix.project.build import links
from archfix.project.build.script_helpers import MSVC_HELPER
from archfix.text.source import Edit, Source

_HELPER = """\
def {name}(args):
    flags = [{flag}]
    if sys.platform != "win32":
        return args
    args = args if isinstance(args, dict) else {{"cxx": args, "nvcc": args}}
    return {{
        "cxx": args.get("cxx", []) + flags,
        "nvcc": args.get("nvcc", []) + ["-Xcompiler=" + flag for flag in flags],
    }}

"""


def adding_msvc_flag(project: Project, build: Source, flag: str) -> list[Edit]:
    """`flag` is MSVC's own, such as `/utf-8`, or a `-D` that every compiler may get."""
    if build.language == "python":
        return _add_to_script(build, flag)
    if build.language == "msbuild":
        return _add_to_project_file(build, flag)
    return _add_to_cmake(project, build, flag) if build.name == "CMakeLists.txt" else []


def _add_to_cmake(project: Project, build: Source, flag: str) -> list[Edit]:
    command = next(project.cmake(build).live("project"), None)
    if not command or len(project.analysis(links.ancestors, build)) > 1:
        return []
    if flag.startswith("-D"):
        return _for_msvc(build, command, [f"{command.cased('add_definitions')}({flag})"])
    family = " ".join(member.text for member in links.descendants(project, build))
    forward = FORWARD if "CUDA" in family else ""
    lines = [f"{command.cased('add_compile_options')}({forward}{flag})"]
    if forward and FORWARD_COMMENT not in build.text:
        lines.insert(0, FORWARD_COMMENT)
    if re.search(r"(?i)cuda_add_(?:library|executable)", family):
        lines.append(f"{command.cased('list')}(APPEND CUDA_NVCC_FLAGS -Xcompiler={flag})")
    return _for_msvc(build, command, lines)


def _for_msvc(build: Source, command: Command, lines: list[str]) -> list[Edit]:
    block = "\n  ".join([f"{command.cased('if')}(MSVC)", *lines]) + f"\n{command.cased('endif')}()"
    return [build.insert_line_after(command.span.end, block)]


def _add_to_project_file(build: Source, flag: str) -> list[Edit]:
    edits = []
    for tool in re.finditer(r"(?s)<(ClCompile|CudaCompile)>(.*?)</\1>", build.text):
        text = flag if tool[1] == "ClCompile" or flag.startswith("-D") else f"-Xcompiler={flag}"
        if options := re.compile(r"<AdditionalOptions>").search(build.text, *tool.span(2)):
            edits.append(build.insert(options.end(), f"{text} "))
        else:
            element = f"<AdditionalOptions>{text} %(AdditionalOptions)</AdditionalOptions>"
            indent = build.indent_at(tool.start())
            edits.append(build.insert(tool.start(2), f"\n{indent}  {element}"))
    return edits


def _add_to_script(build: Source, flag: str) -> list[Edit]:
    from archfix.project.build.script_flow import extension_calls
    from archfix.python.editing import add_keyword, extend_keyword, keyword_value
    from archfix.python.file import PythonFile

    file = build.view(PythonFile)
    is_macro = flag.startswith("-D")
    listed = re.search(rf"def {MSVC_HELPER}\(args\):\n +flags = \[", build.text)
    if listed and not is_macro:
        return [build.insert(listed.end(), f'"{flag}", ')]
    calls, edits = list(extension_calls(file)), []
    for call in calls:
        if is_macro:
            name, equals, value = flag[2:].partition("=")
            pair = f"({file.quoted(name)}, {file.quoted(value) if equals else None})"
            edits += extend_keyword(file, call, "define_macros", pair)
        elif given := keyword_value(call, "extra_compile_args"):
            edits.append(build.replace(file.span(given), f"{MSVC_HELPER}({file.text(given)})"))
        elif not any(argument.star for argument in call.args):
            edits.append(add_keyword(file, call, "extra_compile_args", f"{MSVC_HELPER}([])"))
    if edits and not is_macro:
        start = file.span([calls[0], *file.ancestors(calls[0])][-2]).start
        if file.shadows("sys", start):
            return []
        decorated = build.text[:start].rstrip().rpartition("\n")[2].startswith("@")
        if decorated:
            start = build.text.rfind("\n\n", 0, start) + 2
        edits += file.add_import("import sys", "sys", start)
        # A replacement, so that a second flag waits for the next pass and joins this helper.
        helper = _HELPER.format(name=MSVC_HELPER, flag=f'"{flag}"')
        edits.append(build.replace((start, start + 1), f"{helper}\n{build.text[start]}"))
    return edits
