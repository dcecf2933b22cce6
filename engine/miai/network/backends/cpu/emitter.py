"""A small language, embedded in Python, that emits LLVM IR with explicit SIMD vectors.

A function that takes an Emitter runs once, at compile time. Its Python loops are therefore unrolled, while
`Emitter.range`, `Emitter.loop_while` and `Emitter.when` emit control flow. Nothing is bounds-checked.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from types import SimpleNamespace
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features

HOST_FEATURES = get_host_cpu_features()
LANES = 16 if "+avx512bw" in HOST_FEATURES else 8  # floats in a vector; LLVM splits it where registers are narrower
FLOAT, INT16, INT32, INT64, POINTER = ir.FloatType(), ir.IntType(16), ir.IntType(32), ir.IntType(64), ir.PointerType()
FIELD_TYPES = {"float32": FLOAT, "int64": INT64, "uint64": POINTER}
PREFETCH_LOCALITY = 2  # the second-level cache


def _get_element_type(value_type: Any) -> Any:
    return value_type.element if isinstance(value_type, ir.VectorType) else value_type


def _create_constant(value_type: Any, number: float) -> Any:
    return value_type([number] * value_type.count if isinstance(value_type, ir.VectorType) else number)


def _define_operator(integer: str, floating: str = "", is_reflected: bool = False) -> Callable[[Any, Any], "Value"]:
    def apply_operator(self: "Value", other: Any) -> "Value":
        operands = (self.ir, self.coerce(other))[:: -1 if is_reflected else 1]
        if self.is_float:
            return self.wrap(getattr(self.builder, floating)(*operands, flags=("contract",)))
        return self.wrap(getattr(self.builder, integer)(*operands))

    return apply_operator


def _define_comparison(operator: str) -> Callable[[Any, Any], "Value"]:
    def compare(self: "Value", other: Any) -> "Value":
        instruction = self.builder.fcmp_ordered if self.is_float else self.builder.icmp_signed
        return self.wrap(instruction(operator, self.ir, self.coerce(other)))

    return compare


class Value:
    """A scalar or a vector. The right operand may be a Python number, or a scalar that is broadcast."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.ir = builder, value

    __add__ = __radd__ = _define_operator("add", "fadd")
    __mul__ = __rmul__ = _define_operator("mul", "fmul")
    __sub__, __rsub__ = _define_operator("sub", "fsub"), _define_operator("sub", "fsub", is_reflected=True)
    __truediv__, __rtruediv__ = _define_operator("", "fdiv"), _define_operator("", "fdiv", is_reflected=True)
    __floordiv__, __mod__ = _define_operator("udiv"), _define_operator("urem")  # for non-negative integers
    __and__, __or__, __lshift__ = _define_operator("and_"), _define_operator("or_"), _define_operator("shl")
    __lt__, __le__, __gt__, __ge__ = map(_define_comparison, ("<", "<=", ">", ">="))
    equals, differs_from = map(_define_comparison, ("==", "!="))

    def __bool__(self) -> bool:
        raise TypeError("a Value is not known at compile time: use Emitter.when or Value.select")

    @property
    def is_float(self) -> bool:
        return _get_element_type(self.ir.type) == FLOAT

    def wrap(self, value: Any) -> "Value":
        return Value(self.builder, value)

    def coerce(self, other: Any) -> Any:
        """`other` as IR of this value's type."""
        if not isinstance(other, Value):
            return _create_constant(self.ir.type, other)
        return other.ir if other.ir.type == self.ir.type else other.broadcast(self.ir.type.count).ir

    def broadcast(self, lanes: int = LANES) -> "Value":
        vector = self.builder.insert_element(ir.VectorType(self.ir.type, lanes)(None), self.ir, INT32(0))
        return self.wrap(vector).shuffle([0] * lanes)

    def shuffle(self, lanes: Sequence[int]) -> "Value":
        return self.wrap(self.builder.shuffle_vector(self.ir, self.ir, ir.VectorType(INT32, len(lanes))(list(lanes))))

    def get_lane(self, lane: int) -> "Value":
        return self.wrap(self.builder.extract_element(self.ir, INT32(lane)))

    def reduce(self, combine: Callable[["Value", "Value"], "Value"]) -> "Value":
        """Combine the lanes, whose number is a power of two, into a scalar."""
        if not (half := self.ir.type.count // 2):
            return self.get_lane(0)
        return combine(self.shuffle(range(half)), self.shuffle(range(half, 2 * half))).reduce(combine)

    def select(self, if_true: Any, if_false: Any) -> Any:
        """Choose by this condition. `if_true` is a Value or a Pointer."""
        return if_true.wrap(self.builder.select(self.ir, if_true.ir, if_true.coerce(if_false)))

    def maximum(self, other: Any) -> "Value":
        return (self > other).select(self, other)

    def minimum(self, other: Any) -> "Value":
        return (self < other).select(self, other)

    def sqrt(self) -> "Value":
        suffix = f"v{self.ir.type.count}f32" if isinstance(self.ir.type, ir.VectorType) else "f32"
        return self.wrap(call_intrinsic(self.builder, f"llvm.sqrt.{suffix}", self.ir.type, self.ir))

    def count_trailing_zeros(self) -> "Value":
        return self.wrap(call_intrinsic(self.builder, "llvm.cttz.i64", INT64, self.ir, cgutils.true_bit))

    def convert(self, element_type: Any) -> "Value":
        """Convert signed integers to floats or to wider integers."""
        is_vector = isinstance(self.ir.type, ir.VectorType)
        result_type = ir.VectorType(element_type, self.ir.type.count) if is_vector else element_type
        return self.wrap((self.builder.sitofp if element_type == FLOAT else self.builder.sext)(self.ir, result_type))

    def reinterpret(self, element_type: Any, lanes: int = LANES) -> "Value":
        return self.wrap(self.builder.bitcast(self.ir, ir.VectorType(element_type, lanes)))


class Pointer:
    """An address. `+` and `[]` count elements of `element_type`; `[]` reads and writes scalars."""

    def __init__(self, builder: Any, value: Any, element_type: Any = FLOAT) -> None:
        self.builder, self.ir, self.element_type = builder, value, element_type

    def wrap(self, value: Any) -> "Pointer":
        return Pointer(self.builder, value, self.element_type)

    def coerce(self, other: "Pointer") -> Any:
        return other.ir

    def cast(self, element_type: Any) -> "Pointer":
        return Pointer(self.builder, self.ir, element_type)

    def __add__(self, offset: Value | int) -> "Pointer":
        index = offset.ir if isinstance(offset, Value) else INT64(offset)
        return self.wrap(self.builder.gep(self.ir, [index], source_etype=self.element_type))

    def __getitem__(self, offset: Value | int) -> Value:
        return Value(self.builder, self.builder.load((self + offset).ir, typ=self.element_type))

    def __setitem__(self, offset: Value | int, value: Value | float) -> None:
        self.builder.store(value.ir if isinstance(value, Value) else self.element_type(value), (self + offset).ir)

    def load(self, offset: Value | int = 0, lanes: int = LANES) -> Value:
        vector_type = ir.VectorType(self.element_type, lanes)
        return Value(self.builder, self.builder.load((self + offset).ir, typ=vector_type, align=4))

    def store(self, offset: Value | int, vector: Value) -> None:
        self.builder.store(vector.ir, (self + offset).ir, align=4)

    def prefetch(self, offset: Value | int) -> None:
        arguments = ((self + offset).ir, INT32(0), INT32(PREFETCH_LOCALITY), INT32(1))
        call_intrinsic(self.builder, "llvm.prefetch.p0", ir.VoidType(), *arguments)

    def load_atomic(self) -> Value:
        return Value(self.builder, self.builder.load_atomic(self.ir, "acquire", 8, typ=INT64))

    def increment_atomic(self) -> Value:
        """Return the previous value."""
        return Value(self.builder, self.builder.atomic_rmw("add", self.ir, INT64(1), "acq_rel"))

    def load_record(self, dtype: np.dtype[Any]) -> Any:
        """The scalar fields of a record, as attributes. A uint64 field is a pointer to floats."""
        record = SimpleNamespace()
        for name, (field_dtype, offset, *_) in (dtype.fields or {}).items():
            value = (self.cast(ir.IntType(8)) + offset).cast(FIELD_TYPES[field_dtype.name])[0]
            setattr(record, name, Pointer(self.builder, value.ir) if field_dtype == np.uint64 else value)
        return record


class Variable:
    """A Value that loops and branches may assign."""

    def __init__(self, initial: Value) -> None:
        self._builder, self._slot = initial.builder, cgutils.alloca_once(initial.builder, initial.ir.type)
        self.value = initial

    @property
    def value(self) -> Value:
        return Value(self._builder, self._builder.load(self._slot))

    @value.setter
    def value(self, value: Value) -> None:
        self._builder.store(value.ir, self._slot)


class Emitter:
    """Emits the body of one function."""

    def __init__(self, function: Any) -> None:
        self.builder = ir.IRBuilder(function.append_basic_block())

    def wrap(self, value: Any) -> Any:
        return Pointer(self.builder, value) if value.type == POINTER else Value(self.builder, value)

    def create_integer(self, number: Value | int) -> Value:
        return number if isinstance(number, Value) else self.wrap(INT64(number))

    def create_vector(self, number: float, element_type: Any = FLOAT) -> Value:
        return self.wrap(_create_constant(ir.VectorType(element_type, LANES), number))

    def when(self, condition: Value) -> AbstractContextManager[None]:
        return self.builder.if_then(condition.ir)

    def loop_while(self, get_condition: Callable[[], Value]) -> Iterator[None]:
        """Use it in a `for` statement, whose body becomes the loop's body."""
        body, end = self.builder.append_basic_block(), self.builder.append_basic_block()
        self.builder.cbranch(get_condition().ir, body, end)
        self.builder.position_at_end(body)
        yield
        self.builder.cbranch(get_condition().ir, body, end)
        self.builder.position_at_end(end)

    def range(self, start: Value | int, stop: Value | int, step: Value | int = 1) -> Iterator[Value]:
        """A loop like the built-in `range`, for a positive `step`."""
        counter = Variable(self.create_integer(start))
        for _ in self.loop_while(lambda: counter.value < stop):
            yield counter.value
            counter.value += step

    def return_value(self, value: Value | int) -> None:
        self.builder.ret(self.create_integer(value).ir)


def call_intrinsic(builder: Any, name: str, result_type: Any, *arguments: Any) -> Any:
    function_type = ir.FunctionType(result_type, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), arguments)
