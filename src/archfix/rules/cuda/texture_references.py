"""Texture and surface references. Porting them changes kernel signatures, so they are listed."""

import re
from collections.abc import Iterator

from archfix.cpp.declarations import Declaration
from archfix.project import Project, includes
from archfix.project.symbols import Symbols
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

_HOST_NAMES = (
    r"\bcuda(?:(?:Bind|Unbind)(?:Texture|Surface)\w*|Get(?:Texture|Surface)Reference"
    r"|GetTextureAlignmentOffset)(?=\s*\()|(?<![\w.>])(?:texture|surface)Reference(?=\s*[*&])"
)
_SETTING = r"(?<![\w.>])({})\.(?:addressMode|filterMode|normalized|sRGB|maxAnisotropy)\b"
_FETCH = r"\b((?:tex|surf)(?:[123]D|Cubemap)\w*)\s*(?:<[^;()]*>\s*)?\((?:[^;(),]*,)??\s*({})\s*,"


def check(source: Source, project: Project) -> Iterator[Fault]:
    code = project.code(source)
    for kind, declared in _references(project, source):
        if includes.compiled_by_nvcc(project, source):
            message = (
                f"declaration of '{declared.name}': remove it, and give each kernel that "
                f"uses it a cuda{kind.capitalize()}Object_t parameter"
            )
            yield Fault(source, declared.type_span.start, message)
    for use in code.find(_HOST_NAMES):
        if Symbols(project, source).owner(Span(*use.span())) != "project":
            yield Fault(source, use.start(), _advice_for(use[0]))
    types = {
        declared.name: _fetched_type(declared.type.partition("<")[2][:-1])
        for path in includes.downwards(project, source.path)
        if re.search(rb"(?:texture|surface)\s*<", project.files.data(path))
        for _, declared in _references(project, project.files[path])
    }
    if not types:
        return
    for fetch in code.find(_FETCH.format("|".join(types))):
        advice = f"pass the object, and name the type, as in {fetch[1]}<{types[fetch[2]]}>(...)"
        yield Fault(source, fetch.start(), f"fetch from '{fetch[2]}': {advice}")
    for setting in code.find(_SETTING.format("|".join(types))):
        message = f"setting of '{setting[1]}': put it into the object's cudaTextureDesc"
        yield Fault(source, setting.start(), message)


def _references(project: Project, source: Source) -> Iterator[tuple[str, Declaration]]:
    symbols = Symbols(project, source)
    for name in symbols.code.find(r"(?<![\w:.])(?:texture|surface)(?=\s*<)"):
        found = symbols.scopes.declared_with(name.start())
        if found and symbols.owner(Span(*name.span())) != "project":
            yield from ((name[0], declared) for declared in found)


def _advice_for(name: str) -> str:
    kind = "Surface" if "surface" in name.lower() else "Texture"
    if name.startswith("cudaBind"):
        return (
            f"binding with {name}: fill a cudaResourceDesc and call cudaCreate{kind}Object instead"
        )
    if name.startswith("cudaUnbind"):
        return f"{name} is gone: call cudaDestroy{kind}Object instead"
    return f"{name} is gone: keep the cuda{kind}Object_t instead"


def _fetched_type(arguments: str) -> str:
    element = arguments.partition(",")[0].strip()
    if "NormalizedFloat" in arguments or element == "void":
        return "float" + element[-1] * (element[-1] in "24")
    return element
