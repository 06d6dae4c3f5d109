"""What cuDNN 8 and 9 removed. A generated header supplies what has a direct successor."""

import re
from collections.abc import Iterable, Iterator

from archfix.cpp.preprocessor import Macros
from archfix.project import Project
from archfix.project.wrapper_headers import Library, refused_names, supply, uses_of
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

_QUERIES = (
    r"cudnnGetConvolution(?:Forward|BackwardData|BackwardFilter)Algorithm"
    r"|cudnnConvolution(?:Fwd|BwdData|BwdFilter)Preference_t"
    r"|CUDNN_CONVOLUTION_(?:FWD|BWD_DATA|BWD_FILTER)_"
    r"(?:NO_WORKSPACE|PREFER_FASTEST|SPECIFY_WORKSPACE_LIMIT)"
)
_ONLY_WITH_8 = r"cudnn[SG]etRNNDescriptor"
_GONE_IN_9 = (
    r"cudnn(?:Ops|Cnn|Adv)(?:Infer|Train)VersionCheck|cudnnRNN[SG]etClip"
    r"|cudnn(?:RNNPaddingMode|AttnQueryMap)_t"
)
CUDNN = Library("cudnn", f"{_QUERIES}|{_ONLY_WITH_8}|{_GONE_IN_9}")
# Gone in cuDNN 9. Their successors take other descriptors, so there is no wrapper.
_SUCCESSORS = {
    r"cudnnSetRNN(?:Descriptor(?:_v[56])?|(?:Bias|Padding)Mode|MatrixMathType|ProjectionLayers)": (
        "cudnnSetRNNDescriptor_v8"
    ),
    r"cudnnGetRNN(?:Descriptor(?:_v6)?|(?:Bias|Padding)Mode|MatrixMathType|ProjectionLayers)": (
        "cudnnGetRNNDescriptor_v8"
    ),
    r"cudnnRNNForward(?:Inference|Training)(?:Ex)?": "cudnnRNNForward",
    r"cudnnRNNBackwardData(?:Ex)?": "cudnnRNNBackwardData_v8",
    r"cudnnRNNBackwardWeights(?:Ex)?": "cudnnRNNBackwardWeights_v8",
    r"cudnnGetRNN(?:Workspace|TrainingReserve)Size": "cudnnGetRNNTempSpaceSizes",
    r"cudnnGetRNNParamsSize": "cudnnGetRNNWeightSpaceSize",
    r"cudnnGetRNNLinLayer(?:Matrix|Bias)Params": "cudnnGetRNNWeightParams",
    r"cudnn(?:Create|Set|Destroy)PersistentRNNPlan": "cudnnBuildRNNDynamic",
}
_VERSION_8: Macros = {"CUDNN_MAJOR": 8, "CUDNN_VERSION": 8000}
_VERSION_9: Macros = {"CUDNN_MAJOR": 9, "CUDNN_VERSION": 90000}
_MESSAGE = (
    f"{{names}}: gone; {CUDNN.header} supplies the old names, and its queries may choose another "
    "algorithm than cuDNN 7 did"
)


def check_all(sources: Iterable[Source], project: Project) -> Iterator[Fault]:
    """CUDA 11 and 12 have cuDNN 8 or 9, and CUDA 13 has only 9."""
    assert project.target.cuda
    uses: dict[Source, list[Span]] = {}
    for source in sources:
        if project.target.cuda.major >= 13 or _log_shows_9(project, source):
            gone, versions = f"{_QUERIES}|{_GONE_IN_9}", [_VERSION_9]
            yield from _without_wrapper(project, source)
        else:
            gone, versions = f"{_QUERIES}|{_ONLY_WITH_8}", [_VERSION_8, _VERSION_9]
        uses[source] = uses_of(project, source, CUDNN, gone, versions)
    yield from supply(project, CUDNN, uses, _MESSAGE)


def _log_shows_9(project: Project, source: Source) -> bool:
    pattern = re.compile("|".join([_GONE_IN_9, *_SUCCESSORS]))
    names = filter(pattern.fullmatch, refused_names(project, source))
    return any(not re.fullmatch(rf"{_ONLY_WITH_8}(?:_v5)?", name) for name in names)


def _without_wrapper(project: Project, source: Source) -> Iterator[Fault]:
    for names, successor in _SUCCESSORS.items():
        for use in uses_of(project, source, CUDNN, names, [_VERSION_9]):
            if not project.code(source).has_alternative(use.start, successor):
                yield Fault(source, use.start, f"{source[use]} is gone in cuDNN 9: use {successor}")
