"""Reading many values in one step, for which Numba has no words. A short loop of uneven length is slow, because the
processor cannot guess where it ends."""

import random
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

LANES = 16  # int32 values that one step reads
_I32, _I64, _BYTES = ir.IntType(32), ir.IntType(64), ir.IntType(8).as_pointer()
_NARROW, _WIDE, _MASK = (ir.VectorType(ir.IntType(bits), LANES) for bits in (32, 64, 1))
_FACTORS = ir.Constant(_WIDE, [random.Random(lane).getrandbits(63) | 1 for lane in range(LANES)])


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(context.make_array(kind)(context, builder, array).data, [index]), _BYTES)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _load(builder: Any, address: Any, length: Any) -> Any:
    """Lanes from `length` on are 0, and their memory is not touched."""
    one = builder.insert_element(_NARROW(None), builder.trunc(length, _I32), _I32(0))
    mask = builder.icmp_signed("<", _NARROW(list(range(LANES))), builder.shuffle_vector(one, one, _NARROW(None)))
    return _call(builder, f"llvm.masked.load.v{LANES}i32.p0", _NARROW, address, _I32(4), mask, _NARROW(None))


@extending.intrinsic
def digest_lanes(typing: Any, values: Any, start: Any, length: Any) -> Any:
    """The sum of the first `length` values from `start`, or of LANES if that is less, each times a random factor."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = _load(builder, _address(context, builder, values, *arguments[:2]), arguments[2])
        products = builder.mul(builder.zext(lanes, _WIDE), _FACTORS)
        return _call(builder, f"llvm.vector.reduce.add.v{LANES}i64", _I64, products)

    return types.uint64(values, types.int64, types.int64), emit


@extending.intrinsic
def same_lanes(typing: Any, values: Any, one: Any, other: Any, length: Any) -> Any:
    """Whether the first `length` values from two places are equal, or the first LANES if that is less."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, *starts, count = arguments
        lanes = [_load(builder, _address(context, builder, values, array, start), count) for start in starts]
        return _call(builder, f"llvm.vector.reduce.and.v{LANES}i1", _MASK.element, builder.icmp_signed("==", *lanes))

    return types.boolean(values, types.int64, types.int64, types.int64), emit


@extending.intrinsic
def load_eight(typing: Any, data: Any, at: Any) -> Any:
    """Eight bytes as one integer."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(builder.bitcast(_address(context, builder, data, *arguments), _I64.as_pointer()), align=1)

    return types.int64(data, types.int64), emit


@extending.intrinsic
def store_eight(typing: Any, data: Any, at: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(_address(context, builder, data, *arguments[:2]), _I64.as_pointer())
        builder.store(arguments[2], address, align=1)

    return types.void(data, types.int64, types.int64), emit
