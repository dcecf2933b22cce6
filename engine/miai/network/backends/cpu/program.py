"""Lower a graph to instructions over preallocated memory."""

import math
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np

from miai.go.coordinates import BoardSize
from miai.jit import Array, concatenate_records
from miai.network.backends.cpu import attention, elementwise, matrices, stem, winograd
from miai.network.backends.cpu.compiler import compile_kernel
from miai.network.backends.cpu.instruction import (
    CACHE_LINE_FLOATS,
    PANEL,
    allocate_aligned,
    create_instruction,
    pad_channels,
    pad_columns,
    round_up,
)
from miai.network.features.groups import GROUP_COUNT
from miai.network.graph import GLOBALS, PLANES, Graph, Layer
from miai.network.ops import AttentionShape, compute_rope_tables, get_pool_factors
from miai.network.passes import Step, fuse_layers

MIN_INT16_CHANNELS = 64  # a 1x1 convolution with fewer outputs gains less than quantising its input costs
MAX_ATTENTION_PARTS = 4  # each part of a head packs the keys again
CONSTANT_CHUNK_FLOATS = 2**22  # NumPy asks for huge pages for arrays of this size
TASKS_PER_THREAD = 4  # for each instruction, to balance the load


def is_winograd_conv(layer: Layer) -> bool:
    return layer.op == "conv" and layer.inputs != (PLANES,) and len(layer.weights["kernel"]) == 3


class ConstantPool:
    """The packed weights of a graph, shared by all of its programs. The caller serialises access."""

    def __init__(self) -> None:
        self._arrays: dict[Hashable, Array] = {}
        self._free = allocate_aligned(0)

    def get_address(self, key: Hashable, create_array: Callable[[], Any]) -> int:
        if key not in self._arrays:
            array = np.asarray(create_array(), np.float32)
            if len(self._free) < array.size:
                self._free = allocate_aligned(max(4 * array.size, CONSTANT_CHUNK_FLOATS))
            self._arrays[key] = self._free[: array.size]
            self._arrays[key][:] = array.ravel()
            self._free = self._free[round_up(array.size, CACHE_LINE_FLOATS) :]
        return self._arrays[key].ctypes.data


class Program:
    """The instructions and the memory that evaluate `graph` on the records of `inputs`, for one board size."""

    def __init__(
        self, graph: Graph, constants: ConstantPool, size: BoardSize, inputs: Array, precision: str, threads: int
    ) -> None:
        self._graph, self._constants, self._size, self._inputs = graph, constants, size, inputs
        self._precision, self._threads = precision, threads
        self._max_stride = max(pad_channels(layer.channels) for layer in graph.layers)
        self._zeros = allocate_aligned(self._max_stride)
        max_size = max(self._count_points(layer) * pad_channels(layer.channels) for layer in graph.layers)
        self._buffer_size = len(inputs) * max_size + PANEL  # kernels may read up to a panel past a value
        self._all_buffers: list[Array] = []
        self._free_buffers: list[Array] = []
        self._buffers: dict[int, Array] = {}  # by layer, for the values that are live
        self._records: list[Array] = []
        self.scratch_size = 0

        winograd_layers = [layer for layer in graph.layers if is_winograd_conv(layer)]
        channels = max((max(layer.weights["kernel"].shape[2:]) for layer in winograd_layers), default=0)
        self._frequency_stride = winograd.get_frequency_stride(
            len(inputs) * winograd.count_tiles(*size), pad_channels(channels)
        )
        self._spectrum = allocate_aligned(winograd.FREQUENCIES * self._frequency_stride)

        self._lower_globals()
        for step in fuse_layers(graph):
            if step.computes_source:
                LOWERINGS[graph.layers[step.source].op](self, step, graph.layers[step.source])
            else:
                self._lower_epilogue(step, step.source)
            self._release_buffers(*step.expired)
        self.instructions = concatenate_records(self._records)
        self.results = {name: self._view_output(index) for name, index in graph.outputs.items()}

    def _count_points(self, layer: Layer) -> int:
        return self._size.area if layer.is_spatial else 1

    def _view_output(self, index: int) -> Array:
        """[position, point, channel]"""
        layer = self._graph.layers[index]
        shape = (len(self._inputs), self._count_points(layer), pad_channels(layer.channels))
        return self._buffers[index][: math.prod(shape)].reshape(shape)[..., : layer.channels]

    def _allocate_buffer(self, index: int) -> int:
        """Give layer `index` the most recently released buffer, which is the likeliest to be in the cache."""
        if not self._free_buffers:
            self._all_buffers.append(allocate_aligned(self._buffer_size))
            self._free_buffers.append(self._all_buffers[-1])
        self._buffers[index] = self._free_buffers.pop()
        return self._buffers[index].ctypes.data

    def _release_buffers(self, *indices: int) -> None:
        self._free_buffers += [self._buffers.pop(index) for index in indices if index in self._buffers]

    def _append_instruction(self, kernel: tuple[Any, ...], scratch_size: int = 0, **fields: int) -> None:
        """`kernel` is an emitting function and its options."""
        if "units_per_task" not in fields:
            unit_count = fields.get("fixed_units") or fields["units_per_position"]
            fields["units_per_task"] = max(unit_count // (TASKS_PER_THREAD * self._threads), 1)
        fields |= {
            "kernel": compile_kernel(*kernel).address,
            "height": self._size.height,
            "width": self._size.width,
            "zeros": self._zeros.ctypes.data,
            "spectrum": self._spectrum.ctypes.data,
            "frequency_stride": self._frequency_stride,
        }
        self._records.append(create_instruction(fields))
        self.scratch_size = max(self.scratch_size, scratch_size)

    def _describe_source(self, index: int) -> dict[str, int]:
        channels = self._graph.channels(index)
        address = self._buffers[index].ctypes.data
        return {"source": address, "source_channels": channels, "source_stride": pad_channels(channels)}

    def _describe_input_field(self, name: str, index: int) -> dict[str, int]:
        address, stride = self._inputs[name].ctypes.data, self._inputs.itemsize // self._zeros.itemsize
        return {"source": address, "source_channels": self._graph.channels(index), "source_stride": stride}

    def _describe_shape(self, layer: Layer) -> dict[str, int]:
        return {"points": self._count_points(layer), "channels": layer.channels, "stride": pad_channels(layer.channels)}

    def _describe_operand(self, index: int, layer: Layer) -> dict[str, int]:
        """The value `index` as the second operand of an element-wise operation whose result is shaped like `layer`."""
        stride_field = "operand_row_stride" if self._graph.layers[index].is_spatial else "operand_position_stride"
        return {"operand": self._buffers[index].ctypes.data, stride_field: pad_channels(layer.channels)}

    def _plan_epilogue(self, step: Step) -> dict[str, int]:
        """Allocate the results of `step`, and return the fields that describe them and its epilogue."""
        layer = self._graph.layers[step.total]
        fields = self._describe_shape(layer) | {"operand": self._zeros.ctypes.data}
        if step.addend is not None:
            fields |= self._describe_operand(step.addend, layer)
            if step.addend in step.expired and self._graph.layers[step.addend].is_spatial == layer.is_spatial:
                self._release_buffers(step.addend)  # each element is read before it is overwritten
        if step.activation is None:
            op, weights = "identity", {}
            fields["result"] = fields["activated"] = self._allocate_buffer(step.total)
        else:
            op, weights = self._graph.layers[step.activation].op, self._graph.layers[step.activation].weights
            needs_total = step.total not in step.expired and step.total not in self._buffers
            total_address = self._allocate_buffer(step.total) if needs_total else None
            fields["activated"] = self._allocate_buffer(step.activation)
            fields["result"] = total_address or fields["activated"]
        fields["activation"] = list(elementwise.ACTIVATION_FUNCTIONS).index(op)
        for name, default in (("scale", np.ones(self._max_stride)), ("bias", self._zeros)):
            key, array = ((step.activation, name), weights[name]) if name in weights else (name, default)
            fields[name] = self._constants.get_address(key, partial(pad_columns, array))
        return fields

    def _lower_epilogue(self, step: Step, source: int, combine: str = "add", **operand: int) -> None:
        fields = self._describe_source(source) | self._plan_epilogue(step) | operand
        self._append_instruction((elementwise.emit_elementwise, combine), units_per_position=fields["points"], **fields)

    def _lower_unfused(self, step: Step, kernel: tuple[Any, ...], scratch_size: int = 0, **fields: int) -> None:
        """Append a kernel that has no epilogue, and then the epilogue of `step`, if any."""
        layer = self._graph.layers[step.source]
        fields |= self._describe_source(layer.inputs[0]) | self._describe_shape(layer)
        self._append_instruction(kernel, scratch_size, result=self._allocate_buffer(step.source), **fields)
        self._lower_remainder(step)

    def _lower_remainder(self, step: Step) -> None:
        if step.addend is not None or step.activation is not None:
            self._lower_epilogue(step, step.source)

    def _lower_globals(self) -> None:
        fields = self._describe_input_field("globals", GLOBALS) | self._describe_shape(self._graph.layers[GLOBALS])
        self._append_instruction(
            (stem.emit_globals,), units_per_position=1, result=self._allocate_buffer(GLOBALS), **fields
        )

    def lower_conv(self, step: Step, layer: Layer) -> None:
        kernel = layer.weights["kernel"]
        if layer.inputs == (PLANES,):
            self._lower_stem(step, layer)
        elif is_winograd_conv(layer):
            self._lower_winograd(step, layer)
        else:
            is_wide = layer.is_spatial and layer.channels >= MIN_INT16_CHANNELS
            precision = self._precision if is_wide else "float32"
            self._lower_product(step, lambda: kernel[0], precision, self._describe_source(layer.inputs[0]))

    def _lower_stem(self, step: Step, layer: Layer) -> None:
        kernel, stride = layer.weights["kernel"], pad_channels(layer.channels)
        self._append_instruction(
            (stem.emit_stem, len(kernel), stem.get_block_vectors(stride)),
            stem.get_scratch_size(self._size.area, self._graph.channels(PLANES), stride),
            units_per_position=1,
            weights=self._constants.get_address(step.source, lambda: pad_columns(kernel)),
            **self._describe_input_field("planes", PLANES) | self._plan_epilogue(step),
        )

    def _lower_winograd(self, step: Step, layer: Layer) -> None:
        fields = self._describe_source(layer.inputs[0])
        fields["weights"] = self._constants.get_address(
            step.source,
            lambda: matrices.pack_matrices(winograd.transform_kernel(layer.weights["kernel"]), self._precision),
        )
        if layer.inputs[0] in step.expired and layer.inputs[0] != step.addend:
            self._release_buffers(layer.inputs[0])  # the source is not read after the input transform
        fields |= self._plan_epilogue(step)
        scratch_size = winograd.get_scratch_size(max(fields["source_stride"], fields["stride"]))
        tile_count = winograd.count_tiles(*self._size)
        for kernel, units in (
            ((winograd.emit_input_transform, False), {"units_per_position": tile_count}),
            ((winograd.emit_spectrum_product, self._precision), {"fixed_units": winograd.FREQUENCIES}),
            ((winograd.emit_output_transform,), {"units_per_position": tile_count}),
        ):
            self._append_instruction(kernel, scratch_size, **fields, **units)

    def _lower_product(
        self, step: Step, get_matrix: Callable[[], Array], precision: str, source: dict[str, int]
    ) -> None:
        fields = source | self._plan_epilogue(step)
        rows_per_thread = round_up(max(len(self._inputs) * fields["points"] // self._threads, 1), matrices.BLOCK_ROWS)
        self._append_instruction(
            (matrices.emit_pointwise_conv, precision),
            matrices.get_product_scratch_size(fields["source_stride"]) + matrices.MAX_ROWS * fields["stride"],
            units_per_position=fields["points"],
            units_per_task=min(rows_per_thread, matrices.MAX_ROWS),
            weights=self._constants.get_address(step.source, lambda: matrices.pack_matrices(get_matrix(), precision)),
            **fields,
        )

    def lower_dense(self, step: Step, layer: Layer) -> None:
        """A product whose row is a whole position of the source, padding included."""
        depth, kernel = self._size.area * PANEL, layer.weights["kernel"].reshape(-1, 1, layer.channels)
        source = self._describe_source(layer.inputs[0]) | {"source_channels": depth, "source_stride": depth}
        self._lower_product(
            step, lambda: np.pad(kernel, [(0, 0), (0, PANEL - 1), (0, 0)]).reshape(1, depth, -1), "float32", source
        )

    def lower_multiply(self, step: Step, layer: Layer) -> None:
        operand = self._describe_operand(layer.inputs[1], layer)
        self._lower_epilogue(Step(step.source, True, step.source), layer.inputs[0], "mul", **operand)
        self._lower_remainder(step)

    def lower_point_bias(self, step: Step, layer: Layer) -> None:
        self._lower_epilogue(
            Step(step.source, True, step.source),
            layer.inputs[0],
            operand=self._constants.get_address(step.source, lambda: pad_columns(layer.weights["bias"])),
            operand_row_stride=PANEL,
            operand_position_stride=-self._size.area * PANEL,
        )
        self._lower_remainder(step)

    def lower_pool(self, step: Step, layer: Layer) -> None:
        area = self._size.area
        factors = [1] if layer.op == "total" else np.array([1, *get_pool_factors(area)]) / area
        weights = self._constants.get_address((layer.op, area), lambda: factors)
        kernel = (elementwise.emit_pool, layer.op == "pool")
        self._lower_unfused(step, kernel, 2 * self._max_stride, units_per_position=1, weights=weights)

    def lower_group_pool(self, step: Step, layer: Layer) -> None:
        planes = self._describe_input_field("planes", PLANES)
        self._lower_unfused(
            step,
            (elementwise.emit_group_pool,),
            GROUP_COUNT * pad_channels(layer.channels),
            units_per_position=1,
            operand=planes["source"],
            operand_position_stride=planes["source_stride"],
        )

    def lower_rms_norm(self, step: Step, layer: Layer) -> None:
        epsilon, is_spatial = layer.attributes["epsilon"], layer.attributes["spatial"]
        unit_count = 1 if is_spatial else self._count_points(layer)
        self._lower_unfused(step, (elementwise.emit_rms_norm, epsilon, is_spatial), units_per_position=unit_count)

    def lower_swiglu(self, step: Step, layer: Layer) -> None:
        self._lower_unfused(step, (elementwise.emit_swiglu,), units_per_position=self._count_points(layer))

    def lower_attention(self, step: Step, layer: Layer) -> None:
        shape, size = AttentionShape(**layer.attributes), self._size
        part_count = min(self._threads // math.gcd(self._threads, shape.query_heads), MAX_ATTENTION_PARTS)
        self._lower_unfused(
            step,
            (attention.emit_attention, shape, self._precision),
            attention.get_scratch_size(shape, size.area),
            units_per_position=shape.query_heads * part_count,
            units_per_task=1,
            weights=self._constants.get_address(
                (step.source, size), lambda: compute_rope_tables(layer.weights["frequencies"], *size)
            ),
        )


# `add` and the activations are the epilogue of a step.
LOWERINGS: dict[str, Callable[[Program, Step, Layer], None]] = {
    "conv": Program.lower_conv,
    "multiply": Program.lower_multiply,
    "pool": Program.lower_pool,
    "value_pool": Program.lower_pool,
    "total": Program.lower_pool,
    "group_pool": Program.lower_group_pool,
    "point_bias": Program.lower_point_bias,
    "dense": Program.lower_dense,
    "rms_norm": Program.lower_rms_norm,
    "swiglu": Program.lower_swiglu,
    "attention": Program.lower_attention,
}
