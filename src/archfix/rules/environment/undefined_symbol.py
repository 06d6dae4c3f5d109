"""One of CUDA's libraries that the link lacks, or names before the objects that need it."""

import re
from collections.abc import Iterator

from archfix.logs.hits import Hit
from archfix.project import Project
from archfix.project.build.libraries import linking
from archfix.text.faults import Fault

_LIBRARY = re.compile(r"(cublasLt|cublas|curand|cufft|cusparse|cusolver|nvrtc|cuda|cu)[A-Z]")
_NAMED_OTHERWISE = {"cuda": ("cudart", "cudart"), "cu": ("cuda", "cuda_driver")}


def fix_build_from_log(hit: Hit, project: Project) -> Iterator[Fault]:
    prefix = _LIBRARY.match(hit.fields.get("symbol", "").lstrip("_"))
    if prefix and "undefined reference" in hit.evidence:
        library, target = _NAMED_OTHERWISE.get(prefix[1], (prefix[1], prefix[1]))
        yield from linking(project, library, target)
