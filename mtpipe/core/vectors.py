"""Reading many values in one step, for which Numba has no words. A short loop of uneven length is slow, because the
processor cannot guess where it ends."""

import random
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

LANES = 16  # int32 values that one step reads
LOWEST = -64  # of the values that have a short code
_PAIRS, _HALVES = 0xF000, 0x3F003F  # the first code of a pair, and the bits that a pair may have
_I32, _I64, _BYTES = ir.IntType(32), ir.IntType(64), ir.IntType(8).as_pointer()
_MASK, _SHORT, _NARROW, _WIDE = (ir.VectorType(ir.IntType(bits), LANES) for bits in (1, 16, 32, 64))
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


def _all(value: int) -> Any:
    return _NARROW([value] * LANES)


@extending.intrinsic
def shorten_lanes(typing: Any, data: Any, at: Any, values: Any, start: Any, length: Any) -> Any:
    """Writes LANES codes of two bytes, and says whether the first `length` values all have one.

    A value has one if it is small, from LOWEST on, or if both its halves are under 64, as a link's are.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = _load(builder, _address(context, builder, values, *arguments[2:4]), arguments[4])
        plain = builder.sub(lanes, _all(LOWEST))
        is_plain = builder.icmp_unsigned("<", plain, _all(_PAIRS))
        is_pair = builder.icmp_unsigned("==", builder.and_(lanes, _all(~_HALVES)), _all(0))
        pair = builder.or_(builder.or_(lanes, builder.lshr(lanes, _all(10))), _all(_PAIRS))
        address = builder.bitcast(_address(context, builder, data, *arguments[:2]), _SHORT.as_pointer())
        builder.store(builder.trunc(builder.select(is_plain, plain, pair), _SHORT), address, align=1)
        return _call(builder, f"llvm.vector.reduce.and.v{LANES}i1", _MASK.element, builder.or_(is_plain, is_pair))

    return types.boolean(data, types.int64, values, types.int64, types.int64), emit


@extending.intrinsic
def lengthen_lanes(typing: Any, data: Any, at: Any, values: Any, start: Any) -> Any:
    """Turns LANES codes back into values."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(_address(context, builder, data, *arguments[:2]), _SHORT.as_pointer())
        codes = builder.zext(builder.load(address, align=1), _NARROW)
        pair = builder.and_(builder.or_(codes, builder.shl(codes, _all(10))), _all(_HALVES))
        lanes = builder.select(builder.icmp_unsigned("<", codes, _all(_PAIRS)), builder.add(codes, _all(LOWEST)), pair)
        address = builder.bitcast(_address(context, builder, values, *arguments[2:]), _NARROW.as_pointer())
        builder.store(lanes, address, align=4)

    return types.void(data, types.int64, values, types.int64), emit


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
