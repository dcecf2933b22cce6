"""Compile emitted kernels to machine code, with a cache of object files on disk."""

import ctypes
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite.binding as llvm
from llvmlite import ir

from miai import kernel_cache
from miai.network.backends.cpu.emitter import HOST_FEATURES, INT64, POINTER, Emitter

# Every kernel is `int64 kernel(record *instruction, float *scratch, int64 count, int64 start, int64 stop)`.
KERNEL_TYPE = ir.FunctionType(INT64, [POINTER, POINTER, INT64, INT64, INT64])
KERNEL_PROTOTYPE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p, *[ctypes.c_int64] * 3)
KERNEL_NAME = "kernel"
_compiler_lock = threading.Lock()
_engines: list[Any] = []  # they own the machine code


class CompiledKernel(NamedTuple):
    address: int
    call: Callable[..., int]  # releases the GIL


def emit_module(target_machine: Any, emit: Callable[..., None], *options: Any) -> Any:
    """The LLVM module of `emit(emitter, *the kernel's arguments, *options)`. The kernel returns 0 by default."""
    module = ir.Module()
    module.triple, module.data_layout = target_machine.triple, str(target_machine.target_data)
    function = ir.Function(module, KERNEL_TYPE, KERNEL_NAME)
    function.attributes.add("nounwind")
    code = Emitter(function)
    emit(code, *map(code.wrap, function.args), *options)
    code.return_value(0)
    parsed = llvm.parse_assembly(str(module))
    parsed.verify()
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()  # the IR is already vectorised and unrolled, so it only needs its variables in registers
    passes.add_simplify_cfg_pass()
    passes.run(parsed, llvm.create_pass_builder(target_machine, llvm.create_pipeline_tuning_options()))
    return parsed


def _create_host_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(llvm.get_host_cpu_name(), HOST_FEATURES, jit=True)


@cache
def compile_kernel(emit: Callable[..., None], *options: Any) -> CompiledKernel:
    """`options` are the compile-time constants that `emit` takes after the kernel's arguments."""
    source_hashes = [kernel_cache.hash_sources(Path(path)) for path in (emit.__code__.co_filename, __file__)]
    file_name = kernel_cache.create_file_name(emit.__name__, source_hashes, options)
    with _compiler_lock:
        target_machine = _create_host_machine()
        if not (object_code := kernel_cache.read_cache_file(file_name)):
            object_code = target_machine.emit_object(emit_module(target_machine, emit, *options))
            kernel_cache.write_cache_file(file_name, object_code)
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine)
        engine.add_object_file(llvm.ObjectFileRef.from_data(object_code))
        engine.finalize_object()
        _engines.append(engine)
        address = engine.get_function_address(KERNEL_NAME)
    return CompiledKernel(address, KERNEL_PROTOTYPE(address))
