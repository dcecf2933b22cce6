"""Spin locks for kernels. A lock is the int32 field `lock` of any record, and 0 means unlocked."""

import ctypes
import sys
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

SPINS_PER_YIELD = 1024  # after which the holder has probably been preempted
YIELD_SYMBOL = "miai_yield_thread"
INT32 = ir.IntType(32)

if sys.platform == "win32":
    _yield_thread = ctypes.windll.kernel32.SwitchToThread
else:
    _yield_thread = ctypes.CDLL(None).sched_yield
binding.add_symbol(YIELD_SYMBOL, ctypes.cast(_yield_thread, ctypes.c_void_p).value)


def _get_lock_pointer(builder: Any, record_type: Any, record: Any) -> Any:
    return cgutils.get_record_member(builder, record, record_type.offset("lock"), INT32)


@intrinsic
def acquire_lock(_: Any, record: Any) -> Any:
    """Block until the calling thread holds `record.lock`. The lock is not reentrant."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        pointer = _get_lock_pointer(builder, record, arguments[0])
        yield_thread = cgutils.get_or_insert_function(builder.module, ir.FunctionType(INT32, []), YIELD_SYMBOL)
        attempt, contended, acquired = (builder.append_basic_block() for _ in range(3))
        builder.branch(attempt)
        builder.position_at_end(attempt)
        previous = builder.atomic_rmw("xchg", pointer, INT32(1), "acquire")
        builder.cbranch(cgutils.is_null(builder, previous), acquired, contended)
        builder.position_at_end(contended)
        with cgutils.for_range(builder, INT32(SPINS_PER_YIELD), intp=INT32):
            with builder.if_then(cgutils.is_null(builder, builder.load_atomic(pointer, "monotonic", 4))):
                builder.branch(attempt)
        builder.call(yield_thread, [])
        builder.branch(attempt)
        builder.position_at_end(acquired)

    return types.void(record), generate


@intrinsic
def release_lock(_: Any, record: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        builder.store_atomic(INT32(0), _get_lock_pointer(builder, record, arguments[0]), "release", 4)

    return types.void(record), generate
