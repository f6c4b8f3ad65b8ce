"""Lends arrays to the C API: NumPy's, or through DLPack those of CuPy, PyTorch and others, where they lie."""

import math
import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from . import _core
from ._axes import Axes
from ._errors import InputError

NULL = _core.Loan()
T = TypeVar("T")

# DLPack's device types: plain and pinned host memory, and by backend, device and managed memory.
_HOST_MEMORY = (1, 3, 11)
_DEVICE_MEMORY = {"cuda": (2, 13), "hip": (10,)}
_SINGLE = {"complex128": "complex64", "float64": "float32"}


def _is_foreign(array: object) -> bool:
    return hasattr(array, "__dlpack__") and not isinstance(array, np.ndarray)


@dataclass(frozen=True)
class Widened:
    """Stands for a result in single precision. The C API writes into `double`, which is then rounded into `single`."""

    loan: _core.Loan
    double: Any
    single: Any

    @property
    def shape(self) -> list[int]:
        return self.loan.shape


Lent = _core.Loan | Widened


def call_with(function: Callable[..., T], arguments: Sequence[object]) -> T:
    result = function(*(each.loan if isinstance(each, Widened) else each for each in arguments))
    for each in arguments:
        if isinstance(each, Widened):
            each.single[...] = each.double
    return result


@dataclass(frozen=True)
class Lender:
    """For one context. `name` is that of an argument, and `axes` are those of one field."""

    backend: str
    stream: int

    def read(self, array: Any, name: str, axes: Axes, count: int | None = 1, dtype: str = "complex128") -> _core.Loan:
        """A `count` of None takes a batch of any length. NumPy's arrays are converted if that loses nothing."""
        if not _is_foreign(array):
            array = np.asarray(array)
            if not np.can_cast(array.dtype, dtype):
                raise InputError(f"`{name}` holds {array.dtype}; give {dtype}")
            array = np.require(array, dtype, ["C", "A"])
        elif _is_single(array, dtype):
            array = _in_double(array, dtype)
        return self._checked(_core.lend(self._exported(array, name)), name, axes, count, dtype)

    def write(self, array: Any, name: str, axes: Axes, count: int = 1, dtype: str = "complex128") -> Lent:
        if not _is_foreign(array) and not (
            isinstance(array, np.ndarray) and array.flags.writeable and array.dtype in (dtype, _SINGLE[dtype])
        ):
            raise InputError(f"`{name}` takes a result; give a writable array of {dtype} or {_SINGLE[dtype]}")
        if _is_single(array, dtype):
            double = _in_double(array, dtype)
            loan = _core.lend_writable(self._exported(double, name))
            return Widened(self._checked(loan, name, axes, count, dtype), double, array)
        return self._checked(_core.lend_writable(self._exported(array, name)), name, axes, count, dtype)

    def _exported(self, array: Any, name: str) -> object:
        if not _is_foreign(array):
            return array
        device = int(array.__dlpack_device__()[0])
        if device in _HOST_MEMORY:
            return array.__dlpack__()
        if device not in _DEVICE_MEMORY.get(self.backend, ()):
            raise InputError(f"`{name}` lies on a device that the backend {self.backend} cannot reach; copy it")
        return array.__dlpack__(stream=self.stream)  # Its owner then orders all earlier work before ours.

    @staticmethod
    def _checked(loan: _core.Loan, name: str, axes: Axes, count: int | None, dtype: str) -> _core.Loan:
        shape, size = tuple(loan.shape), axes.size
        if loan.dtype != dtype:
            raise InputError(f"`{name}` holds {loan.dtype}; give {dtype}")
        if size not in [math.prod(shape[axis:]) for axis in range(len(shape))] or 0 in shape:
            raise InputError(f"`{name}` has the shape {shape}; its last axes must hold {size} numbers together")
        if count not in (None, math.prod(shape) // size):
            raise InputError(f"`{name}` has the shape {shape}; give {count} times {size} numbers")
        if not axes.admit(shape):
            doubt = (
                f"`{name}` has the shape {shape}, and a field is {axes.names}, of which neighbouring axes may be joined"
            )
            if axes.admit_reordered(shape):
                raise InputError(f"{doubt}; {axes.remedy}")
            warnings.warn(f"{doubt}; its numbers are taken in that order", stacklevel=2)
        if not loan.contiguous:
            raise InputError(f"`{name}` is not contiguous in C order; give a copy that is")
        return loan


def _is_single(array: Any, dtype: str) -> bool:
    """PyTorch calls its type torch.complex64."""
    return str(getattr(array, "dtype", "")).rpartition(".")[2] == _SINGLE.get(dtype)


def _in_double(array: Any, dtype: str) -> Any:
    double = empty_like(array, array.shape, dtype)
    with np.errstate(invalid="ignore"):  # An array that is to take a result may hold any bits.
        double[...] = array
    return double


def empty_like(array: Any, shape: Sequence[int], dtype: str = "complex128") -> Any:
    """An array of the same library, on the same device."""
    if not _is_foreign(array):
        return np.empty(shape, dtype)
    library = sys.modules[type(array).__module__.partition(".")[0]]
    if hasattr(array, "new_empty"):
        return array.new_empty(tuple(shape), dtype=getattr(library, dtype))
    if hasattr(library, "empty"):
        return library.empty(tuple(shape), dtype=getattr(library, dtype))
    raise InputError(f"cannot make an array like a {type(array).__name__} for the result; give `out`")
