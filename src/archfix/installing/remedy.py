"""One change to how a source is built, which is no part of its patch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from archfix.engine.running import Command
from archfix.installing.nodes import Node
from archfix.installing.requirements import Wanted, requirements_in
from archfix.installing.sources import Tree
from archfix.text.source import decode, encode

PYTHON = "{python}"
"""In a command, the Python that builds."""
_MOST_SECONDS = 300
"""Today's Cython never ends on some old sources, and the next remedy may take those."""


@dataclass(frozen=True)
class Remedy:
    note: str
    """Tells the user, and tells one remedy from another."""
    tools: Sequence[str] = ()
    """These replace the build's other tools of the same name."""
    variables: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[Path, str] = field(default_factory=dict)
    commands: Sequence[Sequence[str]] = ()

    def refusal_among(self, refused: Mapping[str, str]) -> str:
        """What to tell the user where its main tool cannot be had."""
        lines = (tool.line for tool in requirements_in(self.tools[:1]) if tool.line in refused)
        return next(
            (f"Its build might pass with {x}, but pip says: {refused[x]}" for x in lines), ""
        )

    def prepare(self, folder: Path, python: str, build: Command) -> None:
        """If a command fails, so will the build, whose log then holds both."""
        for path, text in self.files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(encode(text))
        for program, *arguments in self.commands:
            words = [python if program == PYTHON else program, *arguments]
            replace(build, words=words, seconds=_MOST_SECONDS).run(folder, lambda _: None)


def tools_with(declared: Sequence[str], remedies: Sequence[Remedy]) -> list[Wanted]:
    tools = list(requirements_in(declared))
    for tool in requirements_in(tool for remedy in remedies for tool in remedy.tools):
        tools = [*(other for other in tools if other.name != tool.name), tool]
    return tools


def admits(node: Node, tool: str, release: str) -> bool:
    """Whether what the source declares for its build allows this release of a tool."""
    declared = requirements_in(node.declared.tools)
    return all(wanted.admits(release) for wanted in declared if wanted.name == tool)


def script_of(tree: Tree) -> str:
    script = tree.package / "setup.py"
    return decode(script.read_bytes()) if script.is_file() else ""
