"""Options and a library that are gone, and static cuBLAS, which is split."""

import re
from collections.abc import Iterator

from archfix.builds.editing import insert_word_after, remove_words
from archfix.builds.statements import Statement, Word
from archfix.project import Project
from archfix.project.build import links
from archfix.project.build.heeding import heeds_readers
from archfix.project.build.products import is_library_made
from archfix.project.build.readers import Readers
from archfix.text.faults import Fault
from archfix.text.source import Edit, Source

_PTXAS = ("-Xptxas", "--ptxas-options")
_OPENCC = re.compile(
    r"""(?:-Xopencc|--opencc-options)(?:=|[ \t]+)(["']?)"""
    r"(-(?:[A-Z]{2,6}:[\w=:,.+-]+|O\d?|W[\w,-]+))\1"
)
_REGISTERS = re.compile(r"-po[ \t]+(?=maxrregcount=)")
_NO_ABI = re.compile(r",-abi=no\b|-abi=no,")


@heeds_readers
def check(source: Source, project: Project) -> Iterator[Fault]:
    cuda = project.target.cuda
    # Under a condition, either is an option that a plain build does not take.
    for statement in (s for s in project.flag_statements(source) if not s.guard):
        for index, word in enumerate(statement.words):
            if word.text == "-lcublas_device":
                edits = remove_words(statement, [word])
                message = "the cublas_device library is gone; kernels can no longer call cuBLAS"
                yield Fault(source, word.start, message, edits)
            elif word.text == "-lcublas_static" and _lacks_cublas_lt(source, project):
                edit = insert_word_after(statement, word, "-lcublasLt_static")
                stays = Readers.of(project, statement).takes_out(word) is False
                doubt = "" if stays else "unless the build takes cuBLAS out of this list"
                message = "static cuBLAS needs cuBLASLt beside it"
                yield Fault(source, word.start, message, [edit], doubt=doubt)
            elif words := _for_open64(statement, index):
                edits = remove_words(statement, words)
                yield Fault(source, word.start, "nvcc no longer runs Open64", edits)
            elif word.text == "-po" and (option := _REGISTERS.match(source.text, word.start)):
                edit = source.replace(option.span(), "-")
                yield Fault(
                    source, word.start, "nvcc has no -po; it takes -maxrregcount itself", [edit]
                )
            elif cuda and cuda.major >= 12 and (edits := _without_abi(statement, index, word)):
                yield Fault(source, word.start, "ptxas no longer takes -abi=no", edits)


def _for_open64(statement: Statement, index: int) -> list[Word]:
    """Only with a value of Open64's, as a script may name the option without passing it."""
    words = statement.words[index : index + 2]
    found = _OPENCC.match(statement.source.text, words[0].start)
    whole = [word for word in words if found and word.end <= found.end()]
    return whole if found and whole and whole[-1].end >= found.end(2) else []


def _lacks_cublas_lt(source: Source, project: Project) -> bool:
    cuda, family = project.target.cuda, project.analysis(links.family, source)
    is_split = cuda and cuda >= (10, 1) and not is_library_made(project, "cublas_static")
    return bool(is_split) and not any("cublasLt" in member.text for member in family)


def _without_abi(statement: Statement, index: int, word: Word) -> list[Edit]:
    source, before = statement.source, statement.words[index - 1]
    if among_others := _NO_ABI.search(source.text, *word.span):
        return [source.replace(among_others.span(), "")]
    if word.text == "-abi=no" and before.text in _PTXAS and word.item.inner.end == word.end:
        return remove_words(statement, [before, word])
    alone = word.text in (f"{option}=-abi=no" for option in _PTXAS)
    return remove_words(statement, [word]) if alone else []
