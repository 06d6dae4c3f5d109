"""Texture and surface references. Porting them changes kernel signatures, so they are listed."""

import re
from collections.abc import Iterator

from archfix.project import Project, includes
from archfix.project.symbols import Symbols
from archfix.text.faults import Fault
from archfix.text.source import Source, Span

_DECLARATION = (
    r"(?<![\w:.])(texture|surface)\s*<(?P<arguments>\s*\w[^;{}()]{0,200})>\s*(?P<name>\w+)"
)
_HOST_NAMES = (
    r"\bcuda(?:(?:Bind|Unbind)(?:Texture|Surface)\w*|Get(?:Texture|Surface)Reference"
    r"|GetTextureAlignmentOffset)(?=\s*\()|(?<![\w.>])(?:texture|surface)Reference(?=\s*[*&])"
)
_SETTING = r"(?<![\w.>])({})\.(?:addressMode|filterMode|normalized|sRGB|maxAnisotropy)\b"
_FETCH = r"\b((?:tex|surf)(?:[123]D|Cubemap)\w*)\s*(?:<[^;()]*>\s*)?\((?:[^;(),]*,)??\s*({})\s*,"


def check(source: Source, project: Project) -> Iterator[Fault]:
    code = project.code(source)
    for declaration in code.find(_DECLARATION):
        kind = declaration[1].capitalize()
        own_type = Symbols(project, source).owner(Span(*declaration.span(1))) == "project"
        if not own_type and includes.compiled_by_nvcc(project, source):
            message = (
                f"declaration of '{declaration['name']}': remove it, and give each kernel that "
                f"uses it a cuda{kind}Object_t parameter"
            )
            yield Fault(source, declaration.start(), message)
    for use in code.find(_HOST_NAMES):
        if Symbols(project, source).owner(Span(*use.span())) != "project":
            yield Fault(source, use.start(), _advice_for(use[0]))
    types = {
        declaration["name"]: _fetched_type(declaration["arguments"])
        for path in includes.downwards(project, source.path)
        if re.search(rb"(?:texture|surface)\s*<", project.files.data(path))
        for declaration in project.code(project.files[path]).find(_DECLARATION)
    }
    if not types:
        return
    for fetch in code.find(_FETCH.format("|".join(types))):
        advice = f"pass the object, and name the type, as in {fetch[1]}<{types[fetch[2]]}>(...)"
        yield Fault(source, fetch.start(), f"fetch from '{fetch[2]}': {advice}")
    for setting in code.find(_SETTING.format("|".join(types))):
        message = f"setting of '{setting[1]}': put it into the object's cudaTextureDesc"
        yield Fault(source, setting.start(), message)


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
