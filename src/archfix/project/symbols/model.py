"""The questions that rules ask about the names in a C++ file."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Literal

from archfix.cpp.code import Call, Code
from archfix.cpp.declarations import Declaration
from archfix.cpp.scopes import Function
from archfix.cpp.tokens import shape_of, tokens_in
from archfix.project import Project, includes
from archfix.project.symbols import foreign, lookup, macros, sight
from archfix.project.symbols.known_types import Type
from archfix.project.symbols.macros import Place
from archfix.project.symbols.types import Types
from archfix.text.branches import conditions_around
from archfix.text.source import Source, Span

Owner = Literal["project", "vendor", "unknown"]
Space = Literal["host", "device", "both"]


class Symbols:
    def __init__(self, project: Project, source: Source) -> None:
        self.project, self.source = project, source
        self.scopes = project.scopes(source)
        self.code = self.scopes.code
        self.types = Types(project, self.code)

    def is_member(self, use: Span) -> bool:
        return bool(
            re.search(r"(?:(?<!\.)\.|->)(?:\s*template)?\Z", self.code.before(use.start, 20))
        )

    def declarations(self, use: Span) -> list[Declaration]:
        """What a name or a member refers to, in the project. There are several for overloads."""
        if not self.is_member(use):
            return lookup.declarations_of(self.project, self.code, use)
        receiver = self.types.receiver_of(use)
        return self.types.holder(receiver, self.code[use])[1] if receiver else []

    def variable(self, expression: Span) -> Declaration | None:
        """The one variable or parameter that an expression is the bare name of."""
        found = self.declarations(expression) if self.code[expression].isidentifier() else []
        is_one = len(found) == 1 and found[0].kind in ("variable", "parameter")
        return found[0] if is_one else None

    def owner(self, use: Span, common: bool = False) -> Owner:
        """Whose name it is. A `common` name is one that other libraries give to things too."""
        if self.is_member(use):
            return self._owner_of_member(use, common)
        if self.is_own(use):
            return "unknown" if self.has_only_stubs(use) else "project"
        span = lookup.last_name(self.code, use)
        if qualifiers := lookup.qualifiers_of(self.code, span):
            return self._owner_of_scope(qualifiers[0])
        is_unsure = self._may_be_hidden(span) or (common and self._may_be_foreign(span))
        return "unknown" if is_unsure or self._may_be_linked(span) else "vendor"

    def has_only_stubs(self, use: Span) -> bool:
        """Whether a name is the project's in a build without CUDA, and CUDA's in any other."""
        found, around = self.declarations(use), set(self.code.arms_at(use.start))
        beside = (arm for entry in found for arm in entry.code.arms_at(entry.name_span.start))
        is_among_them = any(arm.is_own_choice and arm in around for arm in beside)
        return bool(found) and not is_among_them and all(map(foreign.is_a_stub, found))

    def _may_be_linked(self, name: Span) -> bool:
        """C calls a function of another unit with no declaration in sight."""
        is_c_call = self.source.path.endswith(".c") and self.code.call(name) is not None
        return is_c_call and self.project.analysis(sight.is_defined_in_a_unit, self.code[name])

    def is_own(self, use: Span) -> bool:
        """Whether the project owns a name. That is quicker to tell than that the vendor does."""
        if self.is_member(use):
            return self._owner_of_member(use, common=False) == "project"
        project, span = self.project, lookup.last_name(self.code, use)
        name, qualifiers = self.code[span], lookup.qualifiers_of(self.code, span)
        tested = conditions_around(self.code.arms_at(use.start))
        return (
            any(
                entry.kind != "import" or not foreign.VENDOR_NAMESPACES.issuperset(entry.owners[:1])
                for entry in self.declarations(span)
            )
            or any(re.search(rf"defined[\s(]+{name}\b", condition) for condition in tested)
            or project.analysis(sight.defined_by_a_build, name)
            or project.analysis(macros.makes, self.source.path, name)
            or macros.is_only_text(project, Place(self.code, use))
            or bool(qualifiers and self._owner_of_scope(qualifiers[0]) == "project")
            or bool(qualifiers and self._is_added_to(self.code[qualifiers[-1]], name))
        )

    def _is_added_to(self, namespace: str, name: str) -> bool:
        """Through a macro such as `CUB_NAMESPACE_BEGIN`, or a directive in that namespace."""
        project, path = self.project, self.source.path
        for entry in sight.all_in_sight(project, path, name):
            if home := lookup.home_of(project, entry):
                if home[-1] in project.analysis(lookup.opened_in, path, namespace):
                    return True
            elif f"{namespace.upper()}_NAMESPACE_BEGIN" in entry.code.text:
                if macros.may_open_a_block(project, entry.code, entry.name_span.start):
                    return True
        return False

    def _may_be_foreign(self, name: Span) -> bool:
        opened = lookup.opened_namespaces(self.project, self.code, name.start)
        unseen = (other for other in opened - foreign.VENDOR_NAMESPACES if not self.defines(other))
        return any(unseen) or self.sees_unknown_header()

    def _owner_of_scope(self, scope: Span) -> Owner:
        if self.project.analysis(foreign.is_vendored, self.source.path, self.code[scope]):
            return "project"
        # Anyone may add to a namespace, but an alias or a class puts another in its place.
        found = self.declarations(scope)
        others = [entry for entry in found if entry.kind != "namespace" or entry.type]
        if any(entry.kind in ("namespace", "macro") for entry in others):
            return "unknown"
        return "project" if others else "vendor"

    def _may_be_hidden(self, name: Span) -> bool:
        """Arguments bring their namespaces' functions in, and a macro is used in any scope."""
        found = sight.all_in_sight(self.project, self.source.path, self.code[name])
        found = [entry for entry in found if entry.kind != "import"]
        if self.code.directive_at(name.start):
            others = self.code.uses(self.code[name])
            return bool(found) or any(map(self.scopes.declared_at, others))
        call = self.code.call(name)
        types = [self.type_of(argument) for argument in (call.arguments if call else ())]
        is_free = any(e.kind == "function" and e.statement.block.kind != "class" for e in found)
        if any(
            entry and entry.namespace not in ("", *foreign.VENDOR_NAMESPACES) for entry in types
        ):
            return not re.match(r"cu(?:da)?[A-Z]|TH|AT_", self.code[name])
        return is_free and any(not (entry and entry.number) for entry in types)

    def _owner_of_member(self, use: Span, common: bool) -> Owner:
        name, receiver = self.code[use], self.types.receiver_of(use)
        if receiver and not receiver.is_placeholder:
            return "project" if self.types.holder(receiver, name)[0].body else "vendor"
        own = lookup.members_named(self.project, self.source.path, name)
        return "unknown" if own or (common and self.sees_unknown_header()) else "vendor"

    def sees_unknown_header(self) -> bool:
        return self.project.analysis(foreign.sees_unknown_header, self.source.path)

    def may_have_c_linkage(self) -> bool:
        """Whether a file is included inside `extern "C"`, at any depth."""
        return any(there.scopes.block_at(at).kind == "linkage" for there, at in self._inclusions())

    def is_enclosed_without(self, header: str) -> bool:
        """Whether a file is included in a namespace, class or function, before a header is."""
        return any(
            there.scopes.block_at(at).kind not in ("file", "linkage")
            and not any(
                i.header == header and i.directive.span.end < at for i in there.code.includes
            )
            for there, at in self._inclusions()
        )

    def is_global(self, entry: Declaration) -> bool:
        """Whether no namespace is around it, not even one that a macro or an includer opens."""
        places = [(self, entry.name_span.start), *self._inclusions()]
        return not entry.owners and not any(
            there.scopes.block_at(at).kind not in ("file", "linkage")
            or macros.may_open_a_block(self.project, there.code, at)
            for there, at in places
        )

    def is_declared_before(self, entry: Declaration, offset: int) -> bool:
        """Whether every build that compiles an offset has read a declaration by then."""
        home, around = entry.code.source.path, self.code.arms_at(offset)

        def always_reads(code: Code, at: int) -> bool:
            return all(arm.taken or arm.guards_file or arm in around for arm in code.arms_at(at))

        if not always_reads(entry.code, entry.name_span.start):
            return False
        if home == self.source.path:
            return entry.name_span.start < offset
        return any(
            home in includes.resolve(self.project, include.header, self.source.folder)
            for include in self.code.includes
            if (start := include.directive.span.start) < offset and always_reads(self.code, start)
        )

    def _inclusions(self) -> Iterator[tuple["Symbols", int]]:
        """The includes that lead to this file."""
        project, paths = self.project, includes.upwards(self.project, self.source.path)
        for source in (project.files[path] for path in paths[1:]):
            for include in project.code(source).includes:
                if set(includes.resolve(project, include.header, source.folder)) & set(paths):
                    yield Symbols(project, source), include.directive.span.start

    def parameter_types(self, function: Declaration) -> list[str]:
        """As in `["const double*", "int"]`. A parameter's own `const` is no part of its type."""
        return [
            " ".join([*sorted(p.qualifiers - (set() if p.levels else {"const"})), p.type])
            + "*" * p.levels
            if p
            else ""
            for p in self.parameters(function)
        ]

    def defines(self, name: str) -> bool:
        """Whether the project declares a name anywhere in this file's sight."""
        found = sight.all_in_sight(self.project, self.source.path, name)
        return bool(found) or self.project.analysis(sight.defined_by_a_build, name)

    def is_macro(self, name: str) -> bool:
        is_defined = bool(sight.macros_in_sight(self.project, self.source.path, name))
        return is_defined or self.project.analysis(sight.defined_by_a_build, name)

    def type_of(self, expression: Span) -> Type | None:
        return self.types.of(expression)

    def holder_of(self, member: Span) -> Type | None:
        """The class that declares the member behind a `.` or `->`."""
        receiver = self.types.receiver_of(member)
        holder = receiver and self.types.holder(receiver, self.code[member])[0]
        if receiver and receiver.body and holder and not holder.body:
            # A macro may give the project's class a member that hides that of its base.
            if macros.makes(self.project, receiver.body.code.source.path, self.code[member]):
                return receiver
        return holder

    def space_at(self, offset: int) -> Space | None:
        """Where the code at an offset runs. `None` outside the body of any function."""
        for block in self.scopes.block_at(offset).outwards():
            if block.kind == "lambda":
                marks = shape_of(block.head).rpartition("[] ")[2].split()
                if (space := self._space(marks)) != "host":
                    return space
            elif block.kind == "function":
                header = [token.text for token in block.head]
                return self._space(header)
        return None

    def _space(self, words: list[str]) -> Space:
        spelled = " ".join(words)
        for name in (word for word in words if word.isupper() and len(word) > 1):
            found = sight.macros_in_sight(self.project, self.source.path, name)
            values = [macro.code[macro.initializer] for macro in found]
            spelled = spelled.replace(name, " ".join(values)) if values else spelled
        if not re.search(r"__(?:global|device)__|DEVICE(?:_[A-Z]+)?\b", spelled):
            return "host"
        return "both" if re.search(r"__host__|HOST", spelled) else "device"

    def parameters(self, function: Declaration) -> list[Declaration | None]:
        is_function = function.kind == "function"
        return self.project.scopes(function.code.source).parameters(function) if is_function else []

    def functions_named(self, name: str) -> Iterator[Function]:
        """Those that this file defines."""
        return filter(None, map(self.scopes.function_of, self.scopes.outer(name)))

    def mentions_of(self, function: Declaration) -> Iterator[tuple["Symbols", Call]]:
        """A function's calls, launches and declarations, in the whole tree.

        A call of that name counts too if nothing in its sight declares it.
        """
        home, is_static = lookup.home_of(self.project, function), _is_private(function)
        for source in self.project.mentioning(function.name, "cpp"):
            if is_static and source.path != function.code.source.path:
                continue
            there = Symbols(self.project, source)
            for name, call in _calls_named(there.code, function.name):
                declared = there.scopes.declared_at(name)
                found = [declared] if declared else there.declarations(name)
                homes = {lookup.home_of(self.project, e) for e in found if e.kind == "function"}
                if home in homes or not (found or (there.is_member(name) and not home)):
                    yield there, call

    def callers_of(self, function: Declaration) -> Iterator[tuple["Symbols", Call]]:
        for there, call in self.mentions_of(function):
            name = Span(call.span.start, call.span.start + len(function.name))
            if not there.scopes.declared_at(name):
                yield there, call


def _is_private(function: Declaration) -> bool:
    in_unit = includes.is_unit(function.code.source.path)
    return in_unit and "static" in function.qualifiers and function.statement.block.kind != "class"


def _calls_named(code: Code, name: str) -> Iterator[tuple[Span, Call]]:
    for match in code.find(rf"{name}(?<!\w{name})\b"):
        tokens = tokens_in(code, Span(match.start(), match.end() + 600))[1:3]
        between = takewhile(lambda token: token.text in ("<>", "<<<>>>"), tokens)
        end = max((token.end for token in between), default=match.end())
        if call := code.call(Span(match.start(), end)):
            yield Span(*match.span()), call
