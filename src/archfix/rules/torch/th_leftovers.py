"""TH and THC names that have no mechanical successor."""

from collections.abc import Iterator

from archfix.project import Project, includes
from archfix.text.faults import Fault
from archfix.text.source import Source

_TYPES = "Float|Double|Half|Long|Int|Short|Char|Byte"
_TENSOR = rf"\bTH(?:Cuda(?:{_TYPES})?|{_TYPES}|C)(?:Tensor|Storage)\w*"
_ADVICE = {
    _TENSOR: "take an at::Tensor, and use its methods",
    r"\bTHCudaBlas_(?![SD]gem[mv])\w+": "call cuBLAS with at::cuda::getCurrentCUDABlasHandle()",
    r"\bTHCNumerics\b": (
        "use the plain operators, and at::numeric_limits from <ATen/cuda/NumericLimits.cuh>"
    ),
}


def check(source: Source, project: Project) -> Iterator[Fault]:
    code = project.code(source)
    for pattern, advice in _ADVICE.items():
        first = next(code.find(pattern), None)
        if first and not includes.defines(project, source, first[0]):
            yield Fault(source, first.start(), f"{first[0]} is gone: {advice}")
