"""Picks the reader for a file. Parsers are imported only when a file needs them."""

from archfix.builds.cmake_statements import read_cmake
from archfix.builds.make import read_make
from archfix.builds.msbuild import read_msbuild
from archfix.builds.scripts import read_batch, read_shell
from archfix.builds.statements import Statement
from archfix.text.source import Source
from archfix.toolchain.target import Target


def read_statements(source: Source, target: Target) -> list[Statement]:
    if source.language == "cmake":
        return source.view(read_cmake, target).statements
    if source.language == "python":
        from archfix.builds.setup_py import read_python

        return source.view(read_python, target)
    readers = {"make": read_make, "batch": read_batch, "msbuild": read_msbuild}
    return source.view(readers.get(source.language, read_shell), target)
