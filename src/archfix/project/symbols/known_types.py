"""What is known of types without a declaration in the tree: those of C++, CUDA and torch."""

import re
from dataclasses import dataclass, replace

from archfix.cpp.blocks import Block

# By rank in arithmetic. Where long is narrower than int64_t, it comes first.
_INTEGERS = (
    "int", "unsigned", "long", "ptrdiff_t", "int64_t", "long long", "unsigned long", "size_t",
    "uint64_t", "unsigned long long",
)  # fmt: skip
_NUMBERS = (*_INTEGERS, "float", "double", "long double")
_PROMOTED = re.compile(r"bool|(?:unsigned |signed )?(?:char|short)|u?int(?:8|16)_t|ushort")
_SAME = {"int32_t": "int", "CUdevice": "int", "uint32_t": "unsigned", "uint": "unsigned"}
_SEQUENCES = re.compile(r"\w*(?:vector|array|Array(?:Ref)?|deque|list|span|_ptr|optional)")
_VECTOR = re.compile(r"(u?)(int|float|double)[1-4]|dim3")
_TENSOR_TYPE = "at::DeprecatedTypeProperties"


@dataclass(frozen=True)
class Type:
    name: str
    """Without qualifiers, template arguments or `std::`."""
    levels: int = 0
    """How many stars and array bounds it has."""
    arguments: tuple["Type | None", ...] = ()
    body: Block | None = None
    """The block of one of the project's classes."""
    is_placeholder: bool = False
    """A template's parameter."""

    @property
    def short_name(self) -> str:
        return self.name.rpartition("::")[2]

    @property
    def namespace(self) -> str:
        return self.name.partition("::")[0] if "::" in self.name else ""

    @property
    def number(self) -> str | None:
        """Its name in arithmetic, if it is a number."""
        name = "int" if _PROMOTED.fullmatch(self.name) else _SAME.get(self.name, self.name)
        return name if name in _NUMBERS and not self.levels and not self.body else None

    @property
    def is_integer(self) -> bool:
        return self.number in _INTEGERS


def built_in(words: list[str]) -> str:
    """One spelling for each type that is made of keywords."""
    longs = ["long"] * words.count("long")
    base = [word for word in ("void", "bool", "char", "short", "float", "double") if word in words]
    sign = ["unsigned"] if "unsigned" in words else []
    return " ".join(sign + longs + base) or "int"


def literal_type(text: str) -> Type | None:
    if text in ('""', "''"):
        return Type("char", levels=int(text == '""'))
    if whole := re.fullmatch(r"(?i)(?:0x[\da-f']+|0b[01']+|[\d']+)([ul]*)", text):
        suffix = whole[1].lower()
        return Type(built_in(["long"] * suffix.count("l") + ["unsigned"] * suffix.count("u")))
    if real := re.fullmatch(r"(?i)[\d.']+(?:e[-+]?\d+)?([fl]?)", text):
        return Type({"": "double", "f": "float", "l": "long double"}[real[1].lower()])
    return None


def common_type(operands: list[Type | None]) -> Type | None:
    known = [operand for operand in operands if operand]
    if len(known) < len(operands) or not known:
        return None
    if len(set(known)) == 1 and (len(known) == 1 or not (known[0].number or known[0].levels)):
        return known[0] if len(known) == 1 or known[0].is_placeholder else None
    others = [operand for operand in known if not operand.is_integer]
    if len(others) == 1 and others[0].levels:
        return others[0]
    numbers = [operand.number for operand in known if operand.number]
    return Type(max(numbers, key=_NUMBERS.index)) if len(numbers) == len(known) else None


def element_of(container: Type | None) -> Type | None:
    """What `*x`, `x[i]` or `x->` gives."""
    if not container or container.levels:
        return container and replace(container, levels=container.levels - 1)
    if container.short_name == "TensorList":
        return Type("at::Tensor")
    if container.short_name in ("map", "unordered_map"):
        return next(iter(container.arguments[1:]), None)
    is_sequence = _SEQUENCES.fullmatch(container.short_name)
    return next(iter(container.arguments), None) if is_sequence else None


def vendor_name(name: str) -> Type | None:
    """The type of a variable or of a function's result."""
    if name in ("threadIdx", "blockIdx", "blockDim", "gridDim"):
        return Type("dim3")
    if name in ("warpSize", "cudaCpuDeviceId", "CU_DEVICE_CPU", "current_device"):
        return Type("int")
    if name in ("true", "false"):
        return Type("bool")
    if name in ("getCurrentDeviceProperties", "getDeviceProperties"):
        return Type("cudaDeviceProp", levels=1)
    if name in ("cudaDeviceProp", "cudaPointerAttributes", "cudaMemLocation", "CUmemLocation"):
        return Type(name)
    return Type(_TENSOR_TYPE) if name in ("CUDA", "CPU") else None


def vendor_member(receiver: Type | None, name: str, has_arguments: bool) -> Type | None:
    """Where the receiver cannot be told, only the members that are peculiar to torch count."""
    kind = receiver.short_name if receiver else "Tensor"
    if vector := _VECTOR.fullmatch(kind):
        return Type("unsigned" if vector[1] or kind == "dim3" else vector[2])
    if "Tensor" in kind or kind == "Variable":
        if name == "numel" or (name in ("size", "stride") and has_arguments):
            return Type("int64_t")
        if name == "item":
            return Type("at::Scalar")
        if name == "type" and not has_arguments:
            return Type(_TENSOR_TYPE)
    if receiver and kind in ("DeprecatedTypeProperties", "Type"):
        return receiver if name in ("toScalarType", "toBackend", "cpu", "cuda") else None
    if name == "toScalar":
        return Type("at::Scalar")
    if name in ("at", "front", "back", "value"):
        return element_of(receiver)
    if name in ("get", "data") and (element := element_of(receiver)):
        return replace(element, levels=element.levels + 1)
    return vendor_name(name) if name.endswith("DeviceProperties") else None
