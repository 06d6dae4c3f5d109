"""The parts that Python files play in a build."""

from archfix.project.tree import Project
from archfix.text.source import Source

_TORCH_BUILDER = "cpp_extension"


def builds_with_torch(script: Source) -> bool:
    """Whether a Python file uses torch's extension builder, ahead of time or as it runs."""
    return _TORCH_BUILDER in script.text


def torch_scripts(project: Project) -> list[Source]:
    return project.mentioning(_TORCH_BUILDER, "python")
