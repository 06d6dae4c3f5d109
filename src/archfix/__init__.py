"""Makes old CUDA, CMake and PyTorch-extension projects build on your toolchain.

The names in `__all__` are the public API. Each is imported on first use, to keep start-up short.
"""

from importlib import import_module

# Not typing's: under `python -m archfix` the project's folder is still first on sys.path here.
TYPE_CHECKING = False
__version__ = "0.1.0"
__all__ = [
    "ArchfixError",
    "Cause",
    "Change",
    "Diagnosis",
    "Finding",
    "Options",
    "Report",
    "Target",
    "apply",
    "apply_patch",
    "check",
    "diagnose",
    "revert",
]

if TYPE_CHECKING:
    from archfix.api import apply, apply_patch, check, diagnose, revert
    from archfix.config import Options
    from archfix.errors import ArchfixError
    from archfix.logs.causes import Cause, Diagnosis
    from archfix.results import Finding, Report
    from archfix.toolchain.target import Target
    from archfix.workspace.changes import Change
else:

    def __getattr__(name):
        if name in __all__:
            for home in ("errors", "config", "results", "logs.causes", "workspace.changes", "api"):
                if found := getattr(import_module(f"archfix.{home}"), name, None):
                    return found
        raise AttributeError(f"module 'archfix' has no attribute '{name}'")
