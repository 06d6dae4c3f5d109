"""`and`, `or` and `not`, which MSVC knows only in its conforming mode."""

import re
from collections.abc import Iterator

from archfix.cpp.code import Code
from archfix.project import Project, includes
from archfix.project.build.model import Build
from archfix.project.build.owners import is_compiled
from archfix.project.symbols import Symbols, macros
from archfix.project.symbols.macros import Place
from archfix.text.branches import reachable
from archfix.text.faults import Fault
from archfix.text.source import Source, Span
from archfix.text.word_search import WordSearch

_SIGNS = {
    "and": "&&",
    "or": "||",
    "not": "!",
    "xor": "^",
    "not_eq": "!=",
    "bitand": "&",
    "bitor": "|",
    "compl": "~",
}
# With the word boundary tested last, the search skips ahead by first letter.
_NAME = re.compile("|".join(rf"{name}\b(?<!\w{name})" for name in _SIGNS))
_SPACED = WordSearch(f"{gap}{name}".encode() for name in _SIGNS for gap in " \t\n()]")
_NAME_IN_BYTES = re.compile(_NAME.pattern.encode())
_PROVIDERS = re.compile(r"ciso646|iso646\.h")


def _may_be_in_code(data: bytes) -> bool:
    """Comments are full of these words. A rough look at each is quicker than reading the file."""
    code_from = 0
    for gap in _SPACED.starts_in(data):
        if gap < code_from or not _NAME_IN_BYTES.match(data, gap + 1):
            continue
        line = data[data.rfind(b"\n", 0, gap + 1) + 1 : gap + 1]
        if line.count(b'"') % 2 or b"//" in line.rpartition(b'"')[2] or b"#error" in line:
            continue
        opened = data.rfind(b"/*", code_from, gap)
        own_line = opened >= 0 and not data[data.rfind(b"\n", 0, opened) + 1 : opened].strip()
        if not own_line or (code_from := data.find(b"*/", opened)) < gap:
            return True
    return False


def check(source: Source, project: Project) -> Iterator[Fault]:
    if source.path.endswith(".c") or not _may_be_in_code(source.data):
        return
    code = project.code(source)
    for name in _NAME.finditer(code.masked):
        directive = code.directive_at(name.start())
        in_condition = (
            directive and directive.name in ("if", "elif") and reachable(directive.arms[:-1])
        )
        if not in_condition and code.text[name.start()] == " ":
            continue
        if not is_compiled(project, source):
            return
        # In C these words are plain names.
        if "c" in Build(project, source).languages:
            return
        # A macro that begins with it is for the assembler.
        macro = project.scopes(source).macro_at(name.start())
        if macro and code.trimmed(*macro.body.inside).start == name.start() and name[0] != "not":
            continue
        place = Place(code, Span(*name.span()))
        if not _has_operands(code, name) or macros.is_only_text(project, place):
            continue
        provided = includes.sees_header(project, source.path, _PROVIDERS)
        if provided or Symbols(project, source).defines(name[0]):
            return
        conforming = project.mentioning("/permissive-", "cmake", "python", "make")
        if conforming and not includes.compiled_by_nvcc(project, source):
            return
        unary = name[0] in ("not", "compl") and source.text[name.end() : name.end() + 1] == " "
        # `a bitand&b` must not become `a &&b`.
        follows = source.text[name.end() + unary : name.end() + unary + 1]
        gap = " " * (source.text[name.start() - 1] in "&|")
        sign = gap + _SIGNS[name[0]] + " " * (follows in ("&", "|", "="))
        edit = source.replace((name.start(), name.end() + unary), sign)
        # A check prints its condition only as it fails.
        callee, _, _ = macros.argument_at(code, name.start()) or ("", 0, None)
        is_check = in_condition or re.search("(?i)assert|check", callee)
        is_quoted = not is_check and macros.is_only_text(project, place, at_all=True)
        caveat = "; a macro also prints this text" * is_quoted
        yield Fault(
            source, name.start(), f"MSVC does not know '{name[0]}'{caveat}", [edit], is_quoted
        )


def _has_operands(code: Code, name: re.Match[str]) -> bool:
    """Alone in a macro's argument, or beside `##`, it is a piece of a name."""
    before = code.masked[max(name.start() - 80, 0) : name.start()].rstrip()
    after = code.masked[name.end() : name.end() + 80].lstrip()
    is_first = before.endswith(("(", ",", ";", ":", "{")) and name[0] not in ("not", "compl")
    return not (is_first or before.endswith("#") or after.startswith((",", ")", "##")))
