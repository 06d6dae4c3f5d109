"""Calls an extension's C functions with torch's tensors, and answers their requests to TH.

Each build copies this file into the package that it writes, beside the library.
"""

import copy
import ctypes
import re
import threading
from pathlib import Path

import torch

NUMBERS = {
    "bool": ctypes.c_bool,
    "char": ctypes.c_byte,
    "unsigned char": ctypes.c_ubyte,
    "short": ctypes.c_short,
    "unsigned short": ctypes.c_ushort,
    "int": ctypes.c_int,
    "unsigned": ctypes.c_uint,
    "long": ctypes.c_long,
    "unsigned long": ctypes.c_ulong,
    "long long": ctypes.c_longlong,
    "unsigned long long": ctypes.c_ulonglong,
    "size_t": ctypes.c_size_t,
    "ptrdiff_t": ctypes.c_ssize_t,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
    **{f"int{bits}_t": getattr(ctypes, f"c_int{bits}") for bits in (8, 16, 32, 64)},
    **{f"uint{bits}_t": getattr(ctypes, f"c_uint{bits}") for bits in (8, 16, 32, 64)},
}
ELEMENTS = {
    "Byte": (torch.uint8, ctypes.c_uint8),
    "Char": (torch.int8, ctypes.c_int8),
    "Short": (torch.int16, ctypes.c_int16),
    "Int": (torch.int32, ctypes.c_int32),
    "Long": (torch.int64, ctypes.c_int64),
    "Float": (torch.float32, ctypes.c_float),
    "Double": (torch.float64, ctypes.c_double),
}
TENSORS = {
    **{f"TH{name}Tensor*": (dtype, "cpu") for name, (dtype, _) in ELEMENTS.items()},
    **{f"THCuda{name}Tensor*": (dtype, "cuda") for name, (dtype, _) in ELEMENTS.items()},
    "THCudaTensor*": (torch.float32, "cuda"),
}
SIZES = ctypes.POINTER(ctypes.c_int64)


def is_supported(kind):
    """A pointer to a number is passed as ctypes passes one."""
    return kind in TENSORS or re.sub(r"\*+$", "", kind) in (*NUMBERS, "void")


def c_type(kind):
    return NUMBERS.get(kind, ctypes.c_char_p if kind == "char*" else ctypes.c_void_p)


class View(ctypes.Structure):
    """archfix_th_tensor of TH/TH.h. It keeps its tensor alive while C has a reference."""

    _fields_ = (
        ("size", SIZES),
        ("stride", SIZES),
        ("nDimension", ctypes.c_int),
        ("is_contiguous", ctypes.c_int),
        ("device", ctypes.c_int),
        ("data", ctypes.c_void_p),
    )

    def refresh(self):
        tensor = self.tensor
        # TH had no scalars, and gave an empty tensor no dimensions.
        size, stride = (tensor.shape, tensor.stride()) if tensor.dim() else ((1,), (1,))
        self.size, self.stride = sizes_for_c(size), sizes_for_c(stride)
        self.nDimension = 0 if size == (0,) else len(size)
        self.is_contiguous, self.device = tensor.is_contiguous(), tensor.get_device()
        self.data = tensor.data_ptr()


def sizes_for_c(sizes):
    return (ctypes.c_int64 * len(sizes))(*sizes)


class Request(ctypes.Structure):
    """archfix_th_request of TH/TH.h."""

    _fields_ = (
        ("operation", ctypes.c_char_p),
        ("kind", ctypes.c_char_p),
        *((name, ctypes.c_void_p) for name in ("self", "first", "second", "value")),
        ("count", ctypes.c_int),
        ("sizes", SIZES),
        ("result", ctypes.c_void_p),
    )


class Library:
    def __init__(self, name):
        self._library = ctypes.CDLL(str(Path(__file__).with_name(name)))
        self._library.archfix_th_message.restype = ctypes.c_char_p
        self._views = {}
        self._failure = threading.local()
        self._callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(Request))(self._on_request)
        self._library.archfix_th_connect(self._callback)

    def function(self, name, result, parameters):
        entry = getattr(self._library, f"archfix_call_{name}")
        entry.argtypes = [ctypes.c_void_p, *map(c_type, parameters)]

        def call(*arguments):
            if len(arguments) != len(parameters):
                raise TypeError(f"{name} takes {len(parameters)} arguments, not {len(arguments)}")
            lent, returned = {}, c_type(result)()
            try:
                passed = [self._pass(a, parameters[i], lent) for i, a in enumerate(arguments)]
                if entry(ctypes.byref(returned), *passed):
                    message = self._library.archfix_th_message().decode(errors="replace")
                    raise vars(self._failure).pop("error", None) or RuntimeError(message)
                return self._receive(returned.value, result)
            finally:
                for address in lent.values():
                    self._views[address].is_lent = False
                    self._release(address)

        call.__name__ = name
        return call

    def _pass(self, argument, kind, lent):
        if kind not in TENSORS or argument is None:
            return argument
        is_tensor = isinstance(argument, torch.Tensor)
        if not is_tensor or (argument.dtype, argument.device.type) != TENSORS[kind]:
            given = argument.type() if is_tensor else type(argument).__name__
            raise TypeError(f"expected a {kind[:-1]}, but got {given}")
        if id(argument) not in lent:
            lent[id(argument)] = self._hold(argument, is_lent=True)
        return lent[id(argument)]

    def _receive(self, value, kind):
        if kind not in TENSORS or value is None:
            return None if kind == "void" else value
        tensor = self._views[value].tensor
        self._release(value)
        return tensor

    def _hold(self, tensor, is_lent=False):
        view = View()
        view.tensor, view.references, view.is_lent = tensor, 1, is_lent
        view.refresh()
        self._views[ctypes.addressof(view)] = view
        return ctypes.addressof(view)

    def _release(self, address):
        view = self._views[address]
        # Some extensions free their own arguments, which are still the caller's.
        view.references = max(view.references - 1, view.is_lent)
        if not view.references:
            del self._views[address]

    def _on_request(self, pointer):
        """An exception cannot cross C, so it waits here until the call has ended."""
        try:
            with torch.no_grad():
                pointer.contents.result = self._answer(pointer.contents)
            return 0
        except BaseException as error:
            self._failure.error = error
            return 1

    def _answer(self, request):
        operation, sizes = request.operation.decode(), request.sizes[: request.count]
        if operation == "stream":
            return torch.cuda.current_stream().cuda_stream
        if operation == "new":
            dtype, device = TENSORS[f"{request.kind.decode()}*"]
            return self._hold(torch.empty(sizes or [0], dtype=dtype, device=device))
        if operation == "free":
            return request.self and self._release(request.self)
        view = self._views[request.self]
        if operation == "retain":
            view.references += 1
        elif operation == "contiguous":
            return self._hold(view.tensor.contiguous())
        elif operation == "clone":
            return self._hold(view.tensor.clone(memory_format=torch.contiguous_format))
        else:
            operands = [self._views[at].tensor for at in (request.first, request.second) if at]
            element = dict(ELEMENTS.values())[view.tensor.dtype]
            value = element.from_address(request.value).value if request.value else None
            change(view.tensor, operation, operands, sizes, value)
            view.refresh()
        return None


def change(tensor, operation, operands, sizes, value):
    """TH paired the elements of two tensors in order, whatever their shapes; it never broadcast."""
    if operation in ("resize", "resize_as", "add", "multiply"):
        shape = operands[0].shape if operands else tuple(sizes)
        if tensor.shape != shape:
            tensor.resize_(shape)
    if operation == "fill":
        tensor.fill_(value)
    elif operation == "fill_storage":
        tensor.new_empty(0).set_(tensor.untyped_storage()).fill_(value)
    elif operation == "copy":
        tensor.copy_(operands[0].reshape(tensor.shape))
    elif operation == "add":
        tensor.copy_(operands[0].add(operands[1].reshape(tensor.shape), alpha=value))
    elif operation == "multiply":
        tensor.copy_(operands[0] * value)


class InstanceFunction:
    """torch.autograd.Function as it was before 1.0: `Scale(2)(x)`, with the state in `self`."""

    def __call__(self, *inputs):
        return _Call.apply(self, *inputs)

    def save_for_backward(self, *tensors):
        self._context.save_for_backward(*tensors)

    def mark_dirty(self, *tensors):
        self._context.mark_dirty(*tensors)

    def mark_non_differentiable(self, *tensors):
        self._context.mark_non_differentiable(*tensors)


class _Call(torch.autograd.Function):
    @staticmethod
    def forward(context, instance, *inputs):
        instance._context, instance.needs_input_grad = context, context.needs_input_grad[1:]
        try:
            outputs = instance.forward(*inputs)
        finally:
            del instance._context
        # A copy, since the instance may be called again before backward. Its tensors are detached,
        # as an output that is kept here would keep its own graph alive for ever.
        context.instance = copy.copy(instance)
        for name, value in vars(instance).items():
            if isinstance(value, torch.Tensor):
                setattr(context.instance, name, value.detach())
        return outputs

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context, *gradients):
        instance = copy.copy(context.instance)
        instance.saved_tensors = instance.saved_variables = context.saved_tensors
        results = instance.backward(*gradients)
        return (None, *(results if isinstance(results, tuple) else [results]))
