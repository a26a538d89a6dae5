"""Reading many values in one step, for which Numba has no words. A short loop of uneven length is slow, because the
processor cannot guess where it ends."""

import random
from typing import Any

from llvmlite import ir
from numba import extending, types

from mtpipe.core.memory import call_llvm, pointer_into

LANES = 16  # int32 values that one step reads
LOWEST = -64  # of the values that have a short code
_PAIRS, _HALVES = 0xF000, 0x3F003F  # the first code of a pair, and the bits that a pair may have
_PAIR_SHIFT = 10  # brings the six bits of its upper half next to those of its lower
_I32, _I64 = ir.IntType(32), ir.IntType(64)
_SHORT, _NARROW, _WIDE = (ir.VectorType(ir.IntType(bits), LANES) for bits in (16, 32, 64))
_FACTORS = ir.Constant(_WIDE, [random.Random(lane).getrandbits(63) | 1 for lane in range(LANES)])


def _load(builder: Any, address: Any, length: Any) -> Any:
    """Lanes from `length` on are 0, and their memory is not touched."""
    one = builder.insert_element(_NARROW(None), builder.trunc(length, _I32), _I32(0))
    mask = builder.icmp_signed("<", _NARROW(list(range(LANES))), builder.shuffle_vector(one, one, _NARROW(None)))
    return call_llvm(builder, f"llvm.masked.load.v{LANES}i32.p0", _NARROW, address, _I32(4), mask, _NARROW(None))


def _in_every_lane(builder: Any, holds: Any) -> Any:
    return call_llvm(builder, f"llvm.vector.reduce.and.v{LANES}i1", ir.IntType(1), holds)


@extending.intrinsic
def digest_lanes(typing: Any, values: Any, start: Any, length: Any) -> Any:
    """The sum of the first `length` values from `start`, or of LANES if that is less, each times a random factor."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = _load(builder, pointer_into(context, builder, values, *arguments[:2]), arguments[2])
        products = builder.mul(builder.zext(lanes, _WIDE), _FACTORS)
        return call_llvm(builder, f"llvm.vector.reduce.add.v{LANES}i64", _I64, products)

    return types.uint64(values, types.int64, types.int64), emit


@extending.intrinsic
def same_lanes(typing: Any, values: Any, one: Any, other: Any, length: Any) -> Any:
    """Whether the first `length` values from two places are equal, or the first LANES if that is less."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, *starts, count = arguments
        lanes = [_load(builder, pointer_into(context, builder, values, array, start), count) for start in starts]
        return _in_every_lane(builder, builder.icmp_signed("==", *lanes))

    return types.boolean(values, types.int64, types.int64, types.int64), emit


def _all(value: int) -> Any:
    return _NARROW([value] * LANES)


@extending.intrinsic
def shorten_lanes(typing: Any, data: Any, at: Any, values: Any, start: Any, length: Any) -> Any:
    """Writes LANES codes of two bytes, and says whether the first `length` values all have one.

    A value has one if it is small, from LOWEST on, or if both its halves are under 64, as a link's are.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = _load(builder, pointer_into(context, builder, values, *arguments[2:4]), arguments[4])
        plain = builder.sub(lanes, _all(LOWEST))
        is_plain = builder.icmp_unsigned("<", plain, _all(_PAIRS))
        is_pair = builder.icmp_unsigned("==", builder.and_(lanes, _all(~_HALVES)), _all(0))
        pair = builder.or_(builder.or_(lanes, builder.lshr(lanes, _all(_PAIR_SHIFT))), _all(_PAIRS))
        address = pointer_into(context, builder, data, arguments[0], arguments[1], _SHORT)
        builder.store(builder.trunc(builder.select(is_plain, plain, pair), _SHORT), address, align=1)
        return _in_every_lane(builder, builder.or_(is_plain, is_pair))

    return types.boolean(data, types.int64, values, types.int64, types.int64), emit


@extending.intrinsic
def lengthen_lanes(typing: Any, data: Any, at: Any, values: Any, start: Any) -> Any:
    """Turns LANES codes back into values."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = pointer_into(context, builder, data, arguments[0], arguments[1], _SHORT)
        codes = builder.zext(builder.load(address, align=1), _NARROW)
        pair = builder.and_(builder.or_(codes, builder.shl(codes, _all(_PAIR_SHIFT))), _all(_HALVES))
        lanes = builder.select(builder.icmp_unsigned("<", codes, _all(_PAIRS)), builder.add(codes, _all(LOWEST)), pair)
        address = pointer_into(context, builder, values, arguments[2], arguments[3], _NARROW)
        builder.store(lanes, address, align=4)

    return types.void(data, types.int64, values, types.int64), emit
