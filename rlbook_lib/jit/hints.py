"""Hints to the optimiser and the processor, which have no effect on a result."""

from typing import Any

from numpy.typing import NDArray

from rlbook_lib.jit.cache_key import record_source
from rlbook_lib.jit.intrinsics import define_intrinsic


def mark_cold_path() -> None:
    """Declare that the enclosing branch is rarely taken, so the others get the registers."""


def prefetch_entry(array: NDArray, index: int) -> None:
    """Start loading `array[index]`, without waiting for it. `index` may be out of range."""


def _get_none_type(*argument_types: Any) -> Any:
    from numba import types

    return types.none


def _lower_cold_call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """`llvm.sideeffect` survives optimisation, and generates no instruction."""
    from llvmlite import ir

    function_type = ir.FunctionType(ir.VoidType(), [])
    function = builder.module.declare_intrinsic("llvm.sideeffect", fnty=function_type)
    builder.call(function, []).attributes = ir.FunctionAttributes(["cold"])
    return context.get_dummy_value()


def _lower_prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    from llvmlite import ir
    from numba import types
    from numba.core import cgutils

    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    address = builder.bitcast(builder.gep(array.data, [index]), cgutils.voidptr_t)
    # A read, to be kept in all cache levels, of data.
    options = [cgutils.int32_t(option) for option in (0, 3, 1)]
    function_type = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
    function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
    builder.call(function, [address, *options])
    return context.get_dummy_value()


record_source(__name__)
define_intrinsic(mark_cold_path, _get_none_type, _lower_cold_call)
define_intrinsic(prefetch_entry, _get_none_type, _lower_prefetch)
