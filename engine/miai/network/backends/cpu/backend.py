"""Evaluate a graph on the CPU, in the calling thread. For a large network, idle cores help."""

import threading
from dataclasses import dataclass

from miai.errors import InputError
from miai.go.coordinates import MAX_AREA, BoardSize
from miai.jit import Array
from miai.network.backends.cpu.emitter import HOST_FEATURES
from miai.network.backends.cpu.executor import Executor
from miai.network.backends.cpu.instruction import allocate_aligned
from miai.network.backends.cpu.matrices import MAX_ROWS
from miai.network.backends.cpu.program import ConstantPool, Program, is_winograd_conv
from miai.network.backends.cpu.winograd import count_tiles
from miai.network.backends.interface import Batch, SynchronousBackend
from miai.network.evaluation import get_output_dtype, store_outputs
from miai.network.graph import Graph

PRECISIONS = ("float32", "int16")
DEFAULT_PRECISION = "int16" if "+avx2" in HOST_FEATURES else "float32"  # NEON multiplies int16 no faster than floats
MAX_BATCH_SIZE = 12
MIN_SHARED_PARAMETERS = 5_000_000  # a smaller network's evaluation is too short to be worth sharing


@dataclass(eq=False)
class CpuBatch(Batch):
    program: Program
    scratch: Array


class CpuBackend(SynchronousBackend):
    """`threads` is the number of cores that the back end may keep busy, the calling threads included."""

    name = "cpu"

    def __init__(self, graph: Graph, threads: int = 1, precision: str | None = None) -> None:
        precision = precision or DEFAULT_PRECISION
        if precision not in PRECISIONS:
            raise InputError(f"the precision is {precision!r}, expected one of {', '.join(PRECISIONS)}")
        super().__init__()
        self.output_dtype, self.precision = get_output_dtype(graph), precision
        self._graph, self._constants, self._lowering_lock = graph, ConstantPool(), threading.Lock()
        self._has_winograd = any(map(is_winograd_conv, graph.layers))
        self._threads = threads if graph.parameter_count >= MIN_SHARED_PARAMETERS else 1
        self._executor = Executor(self._threads)
        self.allocate_batch(BoardSize(*graph.fixed_size or (2, 2)))  # compiles the kernels and packs the weights

    def get_batch_size(self, size: BoardSize, threads: int = 1) -> int:
        """Enough rows in each product to reuse its weights, and few enough to stay in the cache."""
        return min(MAX_ROWS // count_tiles(*size) if self._has_winograd else MAX_AREA // size.area, MAX_BATCH_SIZE)

    def allocate_batch(self, size: BoardSize) -> CpuBatch:
        batch = super().allocate_batch(size)
        with self._lowering_lock:
            program = Program(self._graph, self._constants, size, batch.inputs, self.precision, self._threads)
        return CpuBatch(size, batch.inputs, batch.outputs, program, allocate_aligned(program.scratch_size))

    def evaluate_batch(self, batch: Batch, count: int) -> None:
        assert isinstance(batch, CpuBatch) and count <= len(batch.inputs)
        self._executor.run_program(batch.program, batch.scratch, count)
        results = {name: result[:count].reshape(count, -1) for name, result in batch.program.results.items()}
        store_outputs(results, batch.outputs[:count], batch.size.area)
