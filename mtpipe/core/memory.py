"""Two machine operations that Numba has no words for."""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

BLOCK = 16  # elements that `copy_block` moves
_BYTES, _I32 = ir.IntType(8).as_pointer(), ir.IntType(32)


def _element(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])


@extending.intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Starts loading an element of a flat array into the cache. Any index is safe."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [_BYTES, _I32, _I32, _I32])
        address = builder.bitcast(_element(context, builder, array, *arguments), _BYTES)
        read, keep, data = _I32(0), _I32(3), _I32(1)
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, read, keep, data]
        )

    return types.void(array, types.int64), emit


@extending.intrinsic
def copy_block(typing: Any, to: Any, at: Any, origin: Any, start: Any) -> Any:
    """`to[at : at + BLOCK] = origin[start : start + BLOCK]`, with no loop and no check."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        places = _element(context, builder, to, *arguments[:2]), _element(context, builder, origin, *arguments[2:])
        cgutils.raw_memcpy(builder, *places, context.get_constant(types.int64, BLOCK), to.dtype.bitwidth // 8)

    return types.void(to, types.int64, origin, types.int64), emit
