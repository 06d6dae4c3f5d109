"""Routines that left cuSPARSE. Their successors need descriptors, so they are listed."""

from collections.abc import Iterator

from archfix.project import Project, includes
from archfix.text.faults import Fault
from archfix.text.source import Source

# By the first CUDA without them; each name follows the letter of its element type, or X.
_SUCCESSORS = {
    11: {
        "csrmv|csrmv_mp|hybmv": "cusparseSpMV",
        "csrmm|csrmm2": "cusparseSpMM",
        "csrgemm(?:Nnz)?": "cusparseSpGEMM",
        "csrsv_(?:analysis|solve)": "cusparseSpSV",
        "csrsm_(?:analysis|solve)": "cusparseSpSM",
        "csr2csc": "cusparseCsr2cscEx2",
        "csr2hyb|dense2hyb": "the CSR format",
        "dotc?i": "cusparseSpVV",
        "csrgeam(?:Nnz)?": "the csrgeam2 routines",
        "gtsv(?:_nopivot|StridedBatch)?": "the gtsv2 routines",
        "csri(?:c|lu)0": "the csric02 and csrilu02 routines",
    },
    12: {
        r"csrgemm2\w*": "cusparseSpGEMM",
        r"csrsv2_\w+": "cusparseSpSV",
        r"csrsm2_\w+": "cusparseSpSM",
        "dense2cs[rc]": "cusparseDenseToSparse",
        "cs[rc]2dense": "cusparseSparseToDense",
        "gemmi": "cusparseSpMM",
        "axpyi": "cusparseAxpby",
        "gthrz?": "cusparseGather",
        "sctr": "cusparseScatter",
        "roti": "cusparseRot",
    },
}


def check(source: Source, project: Project) -> Iterator[Fault]:
    code, cuda = project.code(source), project.target.cuda
    gone = (table for major, table in _SUCCESSORS.items() if cuda and cuda.major >= major)
    for names, successor in (entry for table in gone for entry in table.items()):
        for use in code.find(rf"cusparse[SDCZX](?:{names})\b"):
            chooses = code.has_alternative(use.start(), successor)
            if not chooses and not includes.defines(project, source, use[0]):
                yield Fault(source, use.start(), f"{use[0]} is gone: use {successor}")
