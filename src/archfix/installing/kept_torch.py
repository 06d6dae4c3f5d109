"""What else has to stay as it is, for a torch that is kept to go on working."""

import re
from dataclasses import replace

from archfix.installing.environment import Environment
from archfix.installing.requirements import Wanted, requirements_in

# Those for another major version of CUDA have other names, but write the same files.
_COMES_WITH_TORCH = re.compile(r"nvidia-.*-cu\d+|(?:pytorch-)?triton")


def comes_with_torch(wanted: Wanted) -> bool:
    """`pip freeze` lists these beside the torch that brought them."""
    return bool(wanted.exact and _COMES_WITH_TORCH.fullmatch(wanted.name))


def bounds_of_torch(environment: Environment) -> list[Wanted]:
    """Its requirements that are met now, as pip takes them for constraints."""
    needs = requirements_in(environment.installed["torch"].requires, needed_by="torch")
    return [
        replace(need, extras=frozenset(), marker=None)
        for need in needs
        if need.specifier and need.applies(environment.markers) and environment.has(need)
    ]
