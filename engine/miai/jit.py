"""Kernels and records: how miai uses Numba.

A *kernel* is a compiled function that releases the GIL and allocates nothing. Its state is a *record*:
a block of fixed-size fields that is passed as one pointer and copied by one `memcpy`.
Until compilation has finished, kernels can run as plain Python.
"""

import threading
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self, cast

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

from miai.kernel_compiler import KernelDispatcher

Array = NDArray[Any]
COPY_CHUNK_BYTES = 128  # LLVM inlines such a copy as vector moves, which beat the C library's on a few kB

_interpreting = threading.Event()
_thread_state = threading.local()


def set_interpreted(is_interpreted: bool) -> None:
    """Choose whether kernels run as plain Python."""
    _interpreting.set() if is_interpreted else _interpreting.clear()


def use_compiled_kernels_in_this_thread() -> None:
    """Exempt the calling thread from `set_interpreted`, so that it can load the kernels."""
    _thread_state.is_exempt = True


class Kernel(KernelDispatcher):
    def __call__(self, *arguments: Any) -> Any:
        if _interpreting.is_set() and not getattr(_thread_state, "is_exempt", False):
            return self.py_func(*arguments)
        return super().__call__(*arguments)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    return cast(Function, Kernel(function))


def field(kind: Any, *shape: int) -> Any:
    """Declare a record field of `kind`, a NumPy type or another record, with `shape` if it is an array."""
    return np.dtype((kind.dtype if issubclass(kind, Record) else kind, shape))


class Record:
    """Subclasses declare fields; `new` and `array` create zeroed instances."""

    dtype: ClassVar[np.dtype[Any]]

    def __init_subclass__(cls) -> None:
        fields = [(name, kind) for name, kind in vars(cls).items() if isinstance(kind, np.dtype)]
        cls.dtype = np.dtype((np.record, np.dtype(fields, align=True)))

    @classmethod
    def array(cls, length: int) -> Array:
        return np.zeros(length, cls.dtype)

    @classmethod
    def new(cls) -> Self:
        return cast(Self, cls.array(1)[0])


def view_as_bytes(records: Array) -> Array:
    """A [record, byte] view. NumPy copies records field by field with the GIL held, and bytes in bulk without it."""
    return records[:, None].view(np.uint8)


def concatenate_records(parts: Sequence[Array]) -> Array:
    return np.concatenate([view_as_bytes(part) for part in parts]).view(parts[0].dtype)[:, 0]


def take_records(records: Array, rows: Array) -> Array:
    return view_as_bytes(records).take(rows, 0).view(records.dtype)[:, 0]


def copy(target: Any, source: Any) -> None:
    """Overwrite the record `target` with `source`, which has the same type."""
    memoryview(target.__array__()).cast("B")[:] = source.tobytes()


@intrinsic
def _copy_bytes(_: Any, target: Any, source: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        def copy_range(start: Any, length: int) -> None:
            pointers = [cgutils.pointer_add(builder, record, start) for record in arguments]
            cgutils.raw_memcpy(builder, *pointers, cgutils.intp_t(length), 1)

        chunk_count, remainder = divmod(target.size, COPY_CHUNK_BYTES)
        with cgutils.for_range(builder, cgutils.intp_t(chunk_count)) as loop:
            copy_range(builder.mul(loop.index, cgutils.intp_t(COPY_CHUNK_BYTES)), COPY_CHUNK_BYTES)
        copy_range(cgutils.intp_t(target.size - remainder), remainder)

    return types.void(target, target), generate


@overload(copy, jit_options={"_nrt": False})
def _compiled_copy(target: Any, source: Any) -> Any:
    def implementation(target: Any, source: Any) -> None:
        _copy_bytes(target, source)

    return implementation
