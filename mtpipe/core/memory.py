"""Ways to reach an array's memory that Numba has no words for. None checks its index."""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

BLOCK = 16  # elements that `copy_block` moves
AHEAD = 16  # how many rows before it needs one a loop should `prefetch` it
_BYTE, _I32, _I64 = map(ir.IntType, (8, 32, 64))


def pointer_into(context: Any, builder: Any, kind: Any, array: Any, index: Any, to: Any = _BYTE) -> Any:
    """For intrinsics: the address of an element of a flat array, as a pointer to any type."""
    element = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    return builder.bitcast(element, to.as_pointer())


def call_llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """For intrinsics: calls one of LLVM's own functions."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@extending.intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Starts loading an element of a flat array into the cache. Any index is safe."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, read, keep, data = pointer_into(context, builder, array, *arguments), _I32(0), _I32(3), _I32(1)
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), address, read, keep, data)

    return types.void(array, types.int64), emit


@extending.intrinsic
def copy_block(typing: Any, to: Any, at: Any, origin: Any, start: Any) -> Any:
    """`to[at : at + BLOCK] = origin[start : start + BLOCK]`, with no loop."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        written = pointer_into(context, builder, to, *arguments[:2])
        read = pointer_into(context, builder, origin, *arguments[2:])
        cgutils.raw_memcpy(builder, written, read, _I64(BLOCK), to.dtype.bitwidth // 8)

    return types.void(to, types.int64, origin, types.int64), emit


@extending.intrinsic
def load_eight(typing: Any, data: Any, at: Any) -> Any:
    """Eight bytes as one integer."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(pointer_into(context, builder, data, arguments[0], arguments[1], _I64), align=1)

    return types.int64(data, types.int64), emit


@extending.intrinsic
def store_eight(typing: Any, data: Any, at: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], pointer_into(context, builder, data, arguments[0], arguments[1], _I64), align=1)

    return types.void(data, types.int64, types.int64), emit
