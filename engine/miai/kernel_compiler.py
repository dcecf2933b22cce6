"""Compile kernels as whole programs.

Numba optimises every function and emits its machine code, then repeats both in each caller that links it.
Here a *callee*, a kernel called by another kernel, stays LLVM bitcode. Only an *entry*, a kernel called from
Python, is optimised and emitted, together with its callees.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import llvmlite.binding as llvm
from numba import types
from numba.core import compiler, compiler_machinery, lowering, typed_passes, typing
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import CPUDispatcher

from miai.kernel_cache import KernelCache, read_cache_file, write_cache_file

OPTIONS = {
    "nopython": True,
    "nogil": True,
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "fastmath": {"contract", "reassoc", "nsz"},
}


class CalleeLibrary(JITCodeLibrary):
    """A module that is only ever linked into others."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class EntryLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """Make callees private, so that LLVM may specialise them and cached entries share no symbols."""
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = llvm.Linkage.internal
        super()._optimize_final_module()


class EntryCompiler(compiler.Compiler):
    def __init__(self, typing_context: Any, target_context: Any, _library: None, *arguments: Any) -> None:
        library = EntryLibrary(target_context.codegen(), "entry")
        library.enable_object_caching()
        super().__init__(typing_context, target_context, library, *arguments)


class UnsignedIndexLower(lowering.Lower):
    """Treats a variable array index as unsigned, which removes Numba's test for a negative index."""

    def lower_getitem(self, result_type: Any, expression: Any, array: Any, index: Any, signature: Any) -> Any:
        return super().lower_getitem(result_type, expression, array, index, self._make_index_unsigned(signature))

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        return super().lower_setitem(array, index, value, self._make_index_unsigned(signature))

    def _make_index_unsigned(self, signature: Any) -> Any:
        array, index, *rest = signature.args
        is_scalar_index = isinstance(array, types.Array) and isinstance(index, types.Integer)
        return signature.replace(args=(array, types.uintp, *rest)) if is_scalar_index else signature


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class UnsignedIndexLowering(typed_passes.NativeLowering):
    _name = "miai_unsigned_index_lowering"
    lowering_class = UnsignedIndexLower


class NoWraparoundCompiler(compiler.Compiler):
    """For the callees of a module that sets `WRAPAROUND = False`, in which no index may be negative."""

    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (UnsignedIndexLowering if step is typed_passes.NativeLowering else step, description)
            for step, description in pipeline.passes
        ]
        return [pipeline]


class Callee(NamedTuple):
    signature: Any
    descriptor: Any
    bitcode: bytes


class KernelDispatcher(CPUDispatcher):
    def __init__(self, function: Callable[..., Any], *_pickled_options: Any) -> None:
        super().__init__(function, targetoptions=OPTIONS, pipeline_class=EntryCompiler)
        self._cache = KernelCache(function)
        self._callee_signatures: dict[tuple[Any, ...], Any] = {}

    def get_call_template(self, argument_types: Any, keyword_types: Any) -> Any:
        """Type a call from another kernel. Integers widen to int64, to avoid one compilation per width and literal."""
        widened = [types.int64 if isinstance(kind, types.Integer) else types.unliteral(kind) for kind in argument_types]
        python_signature, folded = self._compiler.fold_argument_types(widened, keyword_types)
        if folded not in self._callee_signatures:
            self._register_callee(folded)
        template = typing.make_concrete_template(self.__name__, self.__name__, [self._callee_signatures[folded]])
        return template, python_signature, folded, {}

    def get_overload(self, argument_types: Any) -> Any:
        """The key under which `_register_callee` registered the implementation."""
        return self, tuple(argument_types)

    def _register_callee(self, argument_types: tuple[Any, ...]) -> None:
        file_name = self._cache.get_file_name(argument_types, "callee")
        if not (callee := read_cache_file(file_name)):
            write_cache_file(file_name, callee := self._compile_callee(argument_types))
        library = CalleeLibrary(self.targetctx.codegen(), self.__name__)
        library._final_module, library._finalized = llvm.parse_bitcode(callee.bitcode), True
        self.targetctx.insert_user_function(self.get_overload(argument_types), callee.descriptor, [library])
        self._callee_signatures[argument_types] = callee.signature

    def _compile_callee(self, argument_types: tuple[Any, ...]) -> Callee:
        flags, library = compiler.Flags(), CalleeLibrary(self.targetctx.codegen(), self.__name__)
        self.targetdescr.options.parse_as_flags(flags, self.targetoptions)
        flags.no_compile = flags.no_cpython_wrapper = True
        pipeline = compiler.Compiler if self.py_func.__globals__.get("WRAPAROUND", True) else NoWraparoundCompiler
        with self._compiling_counter:  # by which Numba recognises a recursive call
            result = compiler.compile_extra(
                self.typingctx, self.targetctx, self.py_func, argument_types, None, flags, {}, library, pipeline
            )
        result.fndesc.typemap = result.fndesc.calltypes = None  # large, and not always picklable
        return Callee(result.signature, result.fndesc, library.serialize_using_bitcode()[-1])
